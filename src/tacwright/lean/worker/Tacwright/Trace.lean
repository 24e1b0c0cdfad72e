import Tacwright.Document
import Tacwright.Statements
import Tacwright.Walk

/-! Elaborates a file for training data: each theorem's proof, its steps and the lemmas that it uses. -/

namespace Tacwright.Trace
open Lean Elab

structure Traced where
  /-- The statement is the text up to this byte. -/
  value : Nat
  written : String
  context : String
  goal : String
  key : String
  proof : String
  isTerm : Bool
  replays : Bool
  usesOwn : Bool
  lemmas : Array String
  steps : Array Walk.Step
  deriving ToJson

structure Report where
  line : Nat
  start : Nat
  isLast : Bool
  error : Option Diagnostic := none
  /-- Set for the theorems that `Document` reports. -/
  name : Option String := none
  «theorem» : Option Traced := none
  /-- Why, for each theorem that is left out: "failed", "unaudited" or "unsupported". -/
  leftOut : Array String := #[]
  deriving ToJson

private initialize walked : IO.Ref (Option Walk.Result) ← IO.mkRef none

private def walkKind := `Tacwright.walk

private def withWalker (env : Environment) : Environment :=
  if !(Tactic.tacticElabAttribute.getEntries env walkKind).isEmpty then env
  else Tactic.tacticElabAttribute.ext.addEntry env {
    key := walkKind, declName := `Tacwright.hook, isBuiltin := true,
    value := fun stx => Walk.prove (stx.getArgs.map (·.getAtomVal)) walked }

/-- A value's termination hints and `where` clauses. -/
private def clauses (value : Syntax) : Array Syntax :=
  if value.isOfKind ``Parser.Command.declValSimple then #[value[2], value[3]]
  else if value.isOfKind ``Parser.Command.declValEqns then #[value[0][1], value[0][2]]
  else #[mkNode ``Parser.Termination.suffix #[mkNullNode, mkNullNode], value[2]]

private def walking (command value : Syntax) (proofs : Array String) : Syntax :=
  let walk := mkNullNode #[mkNode walkKind (proofs.map (mkAtomFrom value ·))]
  -- Before anything but a true block of tactics, Lean would introduce the goal's implicit binders.
  let tactics := mkNode ``Parser.Tactic.tacticSeq #[mkNode ``Parser.Tactic.tacticSeq1Indented #[walk]]
  let block := mkNode ``Parser.Term.byTactic #[mkAtomFrom value "by", tactics]
  let new := mkNode ``Parser.Command.declValSimple (#[mkAtomFrom value ":=", block] ++ clauses value)
  command.replaceM (m := Id) fun node => if isValue node && node.getPos? == value.getPos? then some new.raw else none

private def contextOf (scope : Command.Scope) : String :=
  let line (keyword : String) (words : List String) := if words.isEmpty then [] else [" ".intercalate (keyword :: words)]
  let opened := scope.openDecls.reverse.flatMap fun
    | .simple space [] => [s!"open {space}"]
    | .simple space hidden => line s!"open {space} hiding" (hidden.map toString)
    | .explicit short full => [s!"open {full.getPrefix} renaming {full.componentsRev.headD full} → {short}"]
  let binders := scope.varDecls.toList.filterMap (·.raw.unsetTrailing.reprint.map (·.trimAscii.copy))
  "\n".intercalate <| line "namespace" (if scope.currNamespace.isAnonymous then [] else [toString scope.currNamespace]) ++
    opened ++ line "universe" (scope.levelNames.reverse.map toString) ++ line "variable" binders

private partial def countTheorems (stx : Syntax) : Nat :=
  if stx.isQuot then 0
  else if statesTheorem stx && stx.getArgs.any isValue then 1
  else (stx.getArgs.map countTheorems).sum

private def traceTheorem (before : Snapshot) (input : Parser.InputContext) (parsed : Parsed) (written : Name)
    (value : Syntax) (allow : Allowances) (proved : PHashSet Name) (limits : Limits) (report : Report) :
    IO (Elaborated × Report) := do
  let proofs := Excerpt.valueAsTactics input.fileMap value
  -- The kernel checks the theorem once, in the ledger.
  let unchecked := !Hooks.mayConsultKernel (input.extract before.parser.pos parsed.next.pos)
  walked.set none
  let run ← before.elaborate input { parsed with stx := walking parsed.stx value proofs } limits unchecked
  let run := { run with after := run.after.mapOptions (debug.skipKernelTC.set · (debug.skipKernelTC.get before.options)) }
  let walk? ← walked.swap none
  let accepted := run.added.all fun added => !added.constants.any (added.ledger.refused.contains ·.name)
  let ran := run.errors.isEmpty && accepted
  -- Lean lets `dsimp` use a theorem whose value is spelt `rfl`, so the rest of the file needs that spelling.
  let result ← if ran && !Excerpt.isRfl value[1] then pure run else before.elaborate input parsed limits
  let leaveOut (report : Report) (reason : String) := (result, { report with leftOut := #[reason] })
  unless result.errors.isEmpty do return leaveOut report "failed"
  let some (added, info) := result.added.findSome? fun added => (theoremNamed? written added.constants).map (added, ·)
    | return leaveOut report "unsupported"
  let report := { report with name := toString (privateToUserName info.name) }
  unless (← result.judge allow limits.cancel proved).outcome == "proved" do return leaveOut report "unaudited"
  let some walk := walk? | return leaveOut report "unsupported"
  let traced : Traced := {
    value := (value.getPos?.getD 0).byteIdx, written := toString written, context := contextOf before.state.scopes.head!,
    goal := walk.goal, key := toString (typeKey info.type), proof := walk.proof?.getD proofs[0]!,
    isTerm := !(Excerpt.withoutParentheses value[1]).isOfKind ``Parser.Term.byTactic,
    replays := ran && !walk.usesOwn, usesOwn := walk.usesOwn, lemmas := lemmasOf added info,
    steps := if accepted then walk.steps else #[] }
  return (result, { report with «theorem» := traced })

/-- Elaborates the next command, and keeps no record of it. `allow` must be the same each time. -/
def next (document : Document) (allow : Allowances) (limits : Limits) : IO (Document × Report) := do
  let (before, input) := (document.current.snapshot, document.input)
  let before := { before with state.env := withWalker before.env }
  let parsed := before.parse input
  let start := parsed.stx.getPos?.getD before.parser.pos
  let report : Report := {
    line := (input.fileMap.toPosition start).line, start := start.byteIdx, isLast := Parser.isTerminalCommand parsed.stx }
  let count := countTheorems parsed.stx
  let (result, report) ← match guard (parsed.errors.isEmpty && count > 0) *> theoremIn? parsed.stx with
    | some (written, value) => traceTheorem before input parsed written value allow document.proved limits report
    | none => do
      let result ← before.elaborate input parsed limits
      pure (result, { report with leftOut := .replicate count (if result.errors.isEmpty then "unsupported" else "failed") })
  let passed := if report.theorem.isSome then (result.added.take 1).flatMap (·.constants) else #[]
  let document := { document with
    current := ← Prefix.fresh result.after, proved := passed.foldl (·.insert ·.name) document.proved }
  return (document, { report with error := ← result.errors[0]?.mapM (Diagnostic.of ·) })

end Tacwright.Trace
