import Tacwright.HeaderCache

/-! A user's file, elaborated once, with the state before each command and at each hole. -/

namespace Tacwright
open Lean Elab

/-- One command of a document, as it was written. -/
structure Command where
  before : Snapshot
  /-- The id of the prefix that it follows. -/
  parent : Nat
  parses : Bool
  after : Prefix
  /-- The byte at which the next command starts. -/
  stop : Nat
  /-- Whether it was passed over, because it stops or kills Lean. -/
  skipped : Bool
  errors : Array Message
  sites : Array Hooks.Site
  /-- Whether Lean warned that one of its declarations uses `sorry`. -/
  isSorried : Bool

def Command.constants (command : Command) : Array ConstantInfo := command.after.constants

structure HoleReport where
  start : Nat
  stop : Nat
  line : Nat
  column : Nat
  isTerm : Bool
  declaration : String
  /-- The column at which the command starts, if the hole is all of a declaration's value. -/
  declarationColumn : Option Nat
  /-- The goals that the `sorry` closes. -/
  goals : Array String
  /-- Set when there is nothing to search for: the outcome, and why. -/
  obstacle : Option (String × String)
  deriving ToJson

/-- A declaration of which Lean warns that it uses `sorry`, and why it might even with its holes filled. -/
structure SorriedReport where
  declaration : String
  line : Nat
  column : Nat
  reason : String
  deriving ToJson

/-- A theorem that is a command by itself. Its statement is the text up to the byte `value`. -/
structure TheoremReport where
  name : String
  written : String
  value : Nat
  deriving ToJson

structure CommandReport where
  line : Nat
  start : Nat
  stop : Nat
  «theorem» : Option TheoremReport
  holes : Array HoleReport
  sorried : Array SorriedReport
  errors : Array Diagnostic
  isLast : Bool
  deriving ToJson

structure Document where
  text : String
  input : Parser.InputContext
  /-- Like `reports`, it starts after the commands that `walk` skipped. -/
  commands : Array Command := #[]
  reports : Array CommandReport := #[]
  current : Prefix
  /-- The constants that have passed the audit, if it is being traced. -/
  proved : PHashSet Name := {}
  walk : Walk
  /-- Those commands of another version of the text that lie before the first difference. -/
  inherited : Array (Command × CommandReport) := #[]

def Command.sitesAt (command : Command) (start : Nat) : Array Hooks.Site :=
  command.sites.filter (·.range.start.byteIdx == start)

private partial def sorryTokens (stx : Syntax) : Array Syntax :=
  if stx.isQuot then #[]
  else if Hooks.isSorryTactic stx || stx.isOfKind ``Parser.Term.sorry then #[stx]
  else stx.getArgs.flatMap sorryTokens

/-- The goal at a site, whether it is a proposition, and whether an error left its mark on it. -/
def examine (site : Hooks.Site) (limits : Limits) : IO (String × Bool × Bool) :=
  site.frame.runIO limits <| Tactic.withMainContext do
    let target ← Tactic.getMainTarget
    return (toString (← Meta.ppGoal (← Tactic.getMainGoal)), ← Meta.isProp target, target.hasSyntheticSorry)

/-- A `sorry` is what a hole is, so it is no error, even where warnings are. -/
private def Command.realErrors (command : Command) : Array Message := command.errors.filter (!isSorryWarning ·)

/-- The full name that `id` declares. -/
def Snapshot.nameOf (before : Snapshot) (id : Syntax) : String :=
  let name := id[0].getId
  toString <| if name.getRoot == `_root_ then name.replacePrefix `_root_ .anonymous
    else before.state.scopes.head!.currNamespace ++ name

/-- The words that admit a goal and are not holes, such as `stop` and the `sorry` of `grind =>`. -/
private partial def admissions (stx : Syntax) : Array (String × Syntax) :=
  if stx.isQuot || Hooks.isSorryTactic stx || stx.isOfKind ``Parser.Term.sorry then #[]
  else match stx with
    | .atom _ word => if ["sorry", "admit", "stop"].contains word then #[(word, stx)] else #[]
    | .ident .. => if stx.getId == ``sorryAx then #[("sorryAx", stx)] else #[]
    | _ => stx.getArgs.flatMap admissions

private def reportSorried (command : Command) (warnings : Array Position) (stx : Syntax)
    (input : Parser.InputContext) : Array SorriedReport :=
  let place? (node : Syntax) := node.getPos?.map input.fileMap.toPosition
  warnings.eraseReps.map fun warning =>
    let id? := stx.find? fun node => node.isOfKind ``Parser.Command.declId && place? node == some warning
    let sorried := (command.constants.filter usesSorry).map (·.name)
    let made? := sorried.find? (fun name => !(privateToUserName name).isInternalDetail) <|> sorried[0]?
    let declaration := (id?.map command.before.nameOf <|> made?.map displayName).getD "example"
    let written? := (admissions stx).findSome? fun (word, node) =>
      ((place? node).filter fun place => !Position.lt place warning).map (word, ·)
    let (position, reason) := match written? with
      | some (word, position) =>
        (position, s!"it uses `sorry` through this `{word}`, and only `sorry` as a term or an ordinary tactic can be filled")
      | none => (warning, "it uses a `sorry` that is not written in it, so there is no hole to fill: " ++
          "look for one in a default value, a macro or an unfolded definition, or for a tactic that gives up, such as `apply?`")
    { declaration, line := position.line, column := position.column, reason }

private def reportHoles (command : Command) (stx : Syntax) (input : Parser.InputContext)
    (limits : Limits) : IO (Array HoleReport) := do
  let firstError? ← command.realErrors[0]?.mapM fun error => return (← Diagnostic.of error).render
  let written := (stx.find? (·.isOfKind ``Parser.Command.declId)).elim "example" command.before.nameOf
  let ranges := ((sorryTokens stx).filterMap (·.getRange?)).qsort (·.start < ·.start) |>.eraseReps
  ranges.filterMapM fun range => do
    let sites := command.sitesAt range.start.byteIdx
    let found ← sites.mapM fun site => examine site limits <|> pure ("", false, true)
    -- With no error to blame, a `sorry` that Lean never reached is an unused alternative.
    if sites.isEmpty && firstError?.isNone then return none
    let obstacle :=
      if sites.isEmpty || found.any (·.2.2) then some ("broken_statement", firstError?.getD "its goal has an error")
      else if found.all (·.2.1) then none
      else if let (some error, true) := (firstError?, found.any (·.1.contains "⊢ ?")) then some ("broken_statement", error)
      else some ("skipped", "it stands for data, not for a proof")
    let position := input.fileMap.toPosition range.start
    let isAllOf (node : Syntax) := node.isOfKind ``Parser.Command.declValSimple &&
      (if node[1].isOfKind ``Parser.Term.byTactic then node[1][1] else node[1]).getRange? == some range
    return some {
      declarationColumn := stx.find? isAllOf *> stx.getPos?.map (input.fileMap.toPosition · |>.column),
      start := range.start.byteIdx, stop := range.stop.byteIdx, line := position.line,
      column := position.column, isTerm := sites.any (·.isTerm), goals := found.map (·.1), obstacle,
      declaration := (sites[0]? >>= (·.frame.termContext.declName?)).elim written displayName }

def statesTheorem (node : Syntax) : Bool := node[0].isToken "theorem" || node[0].isToken "lemma"

/-- The name as written and the value, if the command is one theorem. -/
def theoremIn? (stx : Syntax) : Option (Name × Syntax) := do
  guard (stx.find? (·.isOfKind ``Parser.Command.mutual)).isNone
  let declaration ← stx.find? statesTheorem
  let value ← declaration.getArgs.find? isValue
  guard (value.getTailPos? == stx.getTailPos?)
  return (declaration[1][0].getId, value)

def theoremNamed? (written : Name) (constants : Array ConstantInfo) : Option ConstantInfo :=
  let suffix := written.replacePrefix `_root_ .anonymous
  constants.find? fun info => info matches .thmInfo _ && suffix.isSuffixOf info.name

private def reportTheorem? (command : Command) (stx : Syntax) : Option TheoremReport := do
  guard command.errors.isEmpty
  let (id, value) ← theoremIn? stx
  let info ← theoremNamed? id command.constants
  return { name := toString (privateToUserName info.name), written := toString id, value := (← value.getPos?).byteIdx }

/--
Known commands within the first `skippable?` bytes may be skipped. They have no errors. What `base?`
has elaborated of the same text is not elaborated again, holes and errors included.
-/
def Document.open (imports : Imports) (setup : Setup) (text : String) (skippable? : Option Nat := none)
    (base? : Option Document := none) : IO Document := do
  let input := Parser.mkInputContext text "<input>" (normalizeLineEndings := false)
  let inherited := base?.elim #[] fun base =>
    let common := commonBytes base.text text
    let known := base.commands.zip base.reports ++ base.inherited.drop base.commands.size
    known.takeWhile fun (command, report) => command.stop ≤ common && !report.isLast
  match ← ((← Walk.start setup input skippable?).first imports).run with
  | .ok (walk, current) => return { text, input, current, walk, inherited }
  | .error error => throw <| .userError (← Diagnostic.of error).render

private def Document.push (document : Document) (command : Command) (report : CommandReport) : Document :=
  { document with
    commands := document.commands.push command, reports := document.reports.push report,
    current := command.after, walk := document.walk.push command.after }

/-- Elaborates the next command, or with `skip` passes over it. -/
def Document.advance (document : Document) (skip : Bool) (limits : Limits) : IO Document := do
  let (before, input) := (document.current, document.input)
  let parsed := before.snapshot.parse input
  let (index, parses) := (document.commands.size, parsed.errors.isEmpty)
  if let some (command, report) := document.inherited[index]? then
    -- An error of the parser's can depend on the text that follows.
    let isSettled := parses && command.parses || index + 1 < document.inherited.size
    if isSettled && command.parent == before.id && command.stop == parsed.next.pos.byteIdx && command.skipped == skip then
      return document.push command report
  let start := parsed.stx.getPos?.getD before.snapshot.parser.pos
  let position := input.fileMap.toPosition start
  let isLast := Parser.isTerminalCommand parsed.stx
  -- Holes are seen only while their command is elaborated.
  let isShared := !isLast && (sorryTokens parsed.stx).isEmpty
  let (current, errors, sites) ← (do
    if skip then
      let error : Message := { fileName := "", pos := position, data := "this command stops or kills Lean, so it was passed over" }
      return (← Prefix.fresh { before.snapshot with parser := parsed.next, sorryWarnings := #[] }, #[error], #[])
    if isShared then
      if let some known ← before.next? input parsed then return (known, #[], #[])
    Hooks.holeRange.set (some ⟨before.snapshot.parser.pos, parsed.next.pos⟩)
    let result ← before.snapshot.elaborate input parsed limits (noted := true) <* Hooks.holeRange.set none
    let current ←
      if isShared then before.extend input parsed result limits
      else Prefix.fresh result.after (result.added.flatMap (·.constants))
    return (current, result.errors, result.observed.sites) : IO _)
  let command : Command := {
    before := before.snapshot, parent := before.id, parses, after := current, stop := parsed.next.pos.byteIdx, skipped := skip,
    errors, sites, isSorried := !current.snapshot.sorryWarnings.isEmpty }
  let report : CommandReport := {
    line := position.line, start := start.byteIdx, stop := (parsed.stx.getTailPos?.getD start).byteIdx,
    «theorem» := reportTheorem? command parsed.stx, holes := ← reportHoles command parsed.stx input limits,
    sorried := reportSorried command current.snapshot.sorryWarnings parsed.stx input,
    errors := ← command.realErrors.mapM (Diagnostic.of ·), isLast }
  let document := { document with inherited := #[] }.push command report
  if isLast then document.walk.finish
  return document

end Tacwright
