import Tacwright.Frame
import Tacwright.Guard

/-!
Elaborators that observe a command while Lean elaborates it. They add no syntax and no constants,
so a file cannot name them, and they leave the command's meaning as it is.
-/

namespace Tacwright.Hooks
open Lean Elab Tactic

/-- One occasion on which Lean elaborated a `sorry`. `a <;> sorry` has one for each goal. -/
structure Site where
  range : Syntax.Range
  isTerm : Bool
  frame : Frame

/-- One run of the tactics that replace a hole. -/
structure Run where
  edit : Nat
  before : Frame
  after? : Option Frame

/-- What the hooks saw during one command. -/
structure Observed where
  sites : Array Site := #[]
  runs : Array Run := #[]
  /-- The environment that each `example` left, before Lean discarded it. -/
  examples : Array Environment := #[]
  /-- The error at which a strict proof stopped. -/
  stoppedAt : Option Message := none
  deriving Nonempty

initialize observed : IO.Ref Observed ← IO.mkRef {}

/-- The bytes in which a `sorry` counts as a hole. -/
initialize holeRange : IO.Ref (Option Syntax.Range) ← IO.mkRef none

def isSorryTactic (stx : Syntax) : Bool :=
  stx.isOfKind ``Parser.Tactic.tacticSorry || stx.isOfKind ``Parser.Tactic.tacticAdmit

private def isWritten (stx : Syntax) : Bool := stx.getHeadInfo matches .original ..

private def recordSite (token : Syntax) (isTerm : Bool) : TacticM Unit := do
  let (some range, some wanted) := (token.getRange?, ← holeRange.get) | return
  let frame ← Frame.capture
  if wanted.includes range && !frame.goals.isEmpty then
    observed.modify fun seen => { seen with sites := seen.sites.push { range, isTerm, frame } }

private def expandSorryTactic : Macro := fun stx => do
  unless isWritten stx do Macro.throwUnsupported
  return mkNullNode #[mkNode `Tacwright.tacticSite #[stx], ← withRef stx `(tactic| sorry)]

/--
A term `sorry` gives way to a `by` block, which Lean runs later, when more is known of its type.
So a spare block is queued beside the `sorry`, and the site is where that block runs.
-/
private def elabSorryTerm : Term.TermElab := fun stx expectedType? => do
  unless isWritten stx && (← holeRange.get).isSome do throwUnsupportedSyntax
  let type ← expectedType?.getDM Meta.mkFreshTypeMVar
  let block := mkNode ``Parser.Term.byTactic #[mkAtomFrom stx "by", mkNode `Tacwright.termSite #[stx]]
  discard <| Term.mkTacticMVar type block .term
  Meta.mkLabeledSorry type (synthetic := false) (unique := true)

private def evalTermSite : Tactic := fun stx => do
  recordSite stx[0] (isTerm := true)
  for goal in ← getUnsolvedGoals do goal.admit (synthetic := false)

private def evalWatched : Tactic := fun stx => do
  let before ← Frame.capture
  let record (after? : Option Frame) : BaseIO Unit := observed.modify fun seen =>
    { seen with runs := seen.runs.push { edit := stx[0].toNat, before, after? } }
  discard <| tryFinally' (Guard.withUntrusted (evalTactic stx[1]) *> Frame.capture) (record ·)

/--
A macro can set an option out of the guard's sight, so the solver is looked at where it is used.
After an ordinary error, Lean would go on to the tactic's own elaborator.
-/
private def screenSolver : Tactic := fun _ => do
  if (← Guard.untrusted.get) && (← getOptions).get `sat.solver "" != "" then
    Guard.refusal.modify (· <|> some "`set_option sat.solver` is refused in proof text")
    throwInterruptException
  throwUnsupportedSyntax

/-- The error that `exception` stands for, unless one was logged before it. -/
def firstError? (exception? : Option Exception) : CoreM (Option Message) := do
  let logged := (← Core.getMessageLog).reportedPlusUnreported.toList
  if let some message := logged.find? (·.severity matches .error) then return message
  let some (.error ref data) := exception? | return none
  let position := (← getFileMap).toPosition (ref.getPos?.getD 0)
  return some { fileName := ← getFileName, pos := position, data }

/-- Runs tactics, and ends the command at the first error: none is undone. -/
private def evalStrict (hasty : Bool) : Tactic := fun stx => do
  let stopOn (exception? : Option Exception) : TacticM Unit := do
    if let some message ← firstError? exception? then
      observed.modify ({ · with stoppedAt := message })
      throwInterruptException
  withOptions (debug.skipKernelTC.set · hasty) do
    for tactic in stx.getArgs do
      -- `TacticM`'s own handler would roll back the errors logged so far.
      let result ← controlAt TermElabM fun run => do
        tryCatchRuntimeEx (run (evalTactic tactic *> pure none)) (run <| pure <| some ·)
      stopOn result
      if let some exception := result then throw exception

/-- Elaborates an `example` as the definition that it is, to get hold of its constants. -/
private def elabExample : Command.CommandElab := fun stx => do
  let (modifiers, body) := (stx[0], stx[1])
  unless body.isOfKind ``Parser.Command.example do throwUnsupportedSyntax
  let name := mkNode ``Parser.Command.declId #[mkIdentFrom body[0] `_example true, mkNullNode]
  let definition := mkNode ``Parser.Command.definition #[body[0], name, body[1], body[2], mkNullNode]
  let hidden := mkNullNode #[mkNode ``Parser.Command.private #[mkAtomFrom body[0] "private" (canonical := true)]]
  let modifiers :=
    if modifiers[2].isNone && (← Command.getScope).isPublic then modifiers.setArg 2 hidden
    else modifiers
  withoutModifyingEnv do
    Command.withScope (fun scope => { scope with opts := scope.opts.set `warn.classDefReducibility false }) do
      Command.elabDeclaration (stx.setArgs #[modifiers, definition])
    let env ← getEnv
    observed.modify fun seen => { seen with examples := seen.examples.push env }

def install (env : Environment) : Environment :=
  let add {γ} (table : KeyedDeclsAttribute γ) (key : Name) (value : γ) (env : Environment) :=
    table.ext.addEntry env { key, declName := `Tacwright.hook, isBuiltin := true, value }
  env
    |> add macroAttribute ``Parser.Tactic.tacticSorry expandSorryTactic
    |> add macroAttribute ``Parser.Tactic.tacticAdmit expandSorryTactic
    |> add Term.termElabAttribute ``Parser.Term.sorry elabSorryTerm
    |> add tacticElabAttribute `Tacwright.tacticSite (fun stx => recordSite stx[0] (isTerm := false))
    |> add tacticElabAttribute `Tacwright.termSite evalTermSite
    |> add tacticElabAttribute `Tacwright.watched evalWatched
    |> add tacticElabAttribute `Tacwright.strict (evalStrict false)
    |> add tacticElabAttribute `Tacwright.hasty (evalStrict true)
    |> add tacticElabAttribute `Lean.Parser.Tactic.bvDecide screenSolver
    |> add tacticElabAttribute `Lean.Parser.Tactic.bvTrace screenSolver
    |> add Command.commandElabAttribute ``Parser.Command.declaration elabExample

/-- Whether a text may have a tactic, such as `decide +kernel`, whose answer is the kernel's. -/
def mayConsultKernel (text : String) : Bool := ["kernel", "Kernel", "native", "bv_"].any (Compat.mentions text)

/--
Makes a sequence of tactics stop at its first error, and likewise those in its bullets and in its
alternatives of `induction` and `cases`, none of which takes an error back.
-/
private partial def strictSequence? (kind : SyntaxNodeKind) (sequence : Syntax) : Option Syntax := do
  let block := sequence[0]
  guard (sequence.isOfKind ``Parser.Tactic.tacticSeq && block.isOfKind ``Parser.Tactic.tacticSeq1Indented)
  let tactics := block[0].getSepArgs.map fun tactic =>
    if [``cdot, ``Parser.Tactic.induction, ``Parser.Tactic.cases].contains tactic.getKind then inside tactic else tactic
  return sequence.setArg 0 (block.setArg 0 (mkNullNode #[mkNode kind tactics]))
where inside (stx : Syntax) : Syntax := stx.modifyArgs <| Array.map fun child =>
  if [nullKind, ``Parser.Tactic.inductionAlts, ``Parser.Tactic.inductionAlt].contains child.getKind then inside child
  else (strictSequence? kind child).getD child

/--
Makes the `by` block that is a declaration's value stop at its first error. With `hasty`, the
lemmas that its tactics add are left for the audit's replay to check, which would do so anyway.
-/
def strict? (value : Syntax) (hasty := false) : Option Syntax := do
  guard (value.isOfKind ``Parser.Command.declValSimple && value[1].isOfKind ``Parser.Term.byTactic)
  let sequence ← strictSequence? (if hasty then `Tacwright.hasty else `Tacwright.strict) value[1][1]
  return value.setArg 1 (value[1].setArg 1 sequence)

/--
Marks the tactics that span exactly `range`, so that their runs are recorded under `edit`. There
are none if the text there does not parse as a unit, but joins up with its surroundings.
-/
partial def watch? (env : Environment) (edit : Nat) (range : Syntax.Range) (stx : Syntax) :
    Option Syntax := do
  let own ← stx.getRange?
  guard (own.includes range (includeSuperStop := true))
  let watched (tactics : Array Syntax) : Syntax :=
    mkNode `Tacwright.watched #[Syntax.mkNatLit edit, mkNullNode tactics]
  let inSequence (index : Nat) : Option Syntax := do
    let items := stx[index].getArgs
    let first ← items.findIdx? (·.getPos? == some range.start)
    let last ← items.findIdx? (·.getTailPos? == some range.stop)
    let tactics := (mkNullNode (items.extract first (last + 1))).getSepArgs
    return stx.setArg index <| mkNullNode (items.take first ++ #[watched tactics] ++ items.drop (last + 1))
  let inChildren (_ : Unit) : Option Syntax := do
    let children := stx.getArgs.map (watch? env edit range)
    guard (children.any (·.isSome))
    return stx.setArgs (children.zipWith Option.getD stx.getArgs)
  if stx.isOfKind ``Parser.Tactic.tacticSeq1Indented then inSequence 0 <|> inChildren ()
  else if stx.isOfKind ``Parser.Tactic.tacticSeqBracketed then inSequence 1 <|> inChildren ()
  else
    let tactics ← (Parser.parserExtension.getState env).categories.find? `tactic
    if own == range && tactics.kinds.contains stx.getKind then watched #[stx] else inChildren ()

end Tacwright.Hooks
