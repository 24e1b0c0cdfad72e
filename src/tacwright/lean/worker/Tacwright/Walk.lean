import Tacwright.Session
import Tacwright.Printer
import Tacwright.Excerpt

/-!
Runs a proof one step at a time, each from its own text and as a session would run it. So a step
that is recorded has really led from its state to the next, and the proof is elaborated only once.
-/

namespace Tacwright.Walk
open Lean Elab Tactic

structure Step where
  goals : Array String
  tactic : String
  after : Array String
  /-- The step that left its goals. -/
  parent : Option Nat
  /-- Whether it has the name of the theorem, or of one of its `where` clauses. -/
  namesOwn : Bool
  refused : Bool
  deriving ToJson

structure Result where
  goal : String
  /-- The text that proved the goal, if one did. -/
  proof? : Option String := none
  steps : Array Step := #[]
  /-- Whether the proof uses the theorem itself, or one of its `where` clauses. -/
  usesOwn : Bool := false

private structure Context where
  terms : IO.Ref PrintCache
  own : Array Name
  /-- The `open … in` and `set_option … in` around the present tactic. Each step repeats them. -/
  scopes : String := ""

private structure Progress where
  steps : Array Step := #[]
  parent : Option Nat := none
  printed : Std.HashMap (MVarId × Name) String := {}

/-- Catching an error undoes its `Progress`, but not Lean's state. -/
private abbrev WalkM := ReaderT Context (StateT Progress TacticM)

private def print (goals : List MVarId) : WalkM (Array String) :=
  goals.toArray.mapM fun goal => do
    let key := (goal, ← goal.getTag)
    if let some known := (← get).printed[key]? then return known
    let terms := (← read).terms
    let text ← (withCurrHeartbeats (printGoal terms goal) : MetaM _)
    modify fun progress => { progress with printed := progress.printed.insert key text }
    return text

private def parse (text : String) : CoreM Syntax := do ofExcept (parseTactics (← getEnv) (← read) text)

private def run (source : FileMap) (stx : Syntax) : TacticM Unit :=
  withTheReader Core.Context ({ · with fileMap := source, ref := stx }) <| withCurrHeartbeats do
    withoutRecover <| Term.withoutErrToSorry do
      evalTactic stx
      Term.synthesizeSyntheticMVarsNoPostponing
    if (← Core.getMessageLog).hasErrors then throwError "the tactic failed"

private def step (tactic : String) (parsed? : Option (FileMap × Syntax) := none) : WalkM Unit := do
  let (source, stx) ← parsed?.getDM (return (tactic.toFileMap, ← parse tactic))
  let goals ← print (← getUnsolvedGoals)
  run source stx
  -- A goal that it left alone reads as before, unless it shows a metavariable.
  modify fun progress => { progress with printed := progress.printed.filter fun _ text => !text.contains '?' }
  let after ← print (← getUnsolvedGoals)
  let own := (← read).own
  let namesOwn := (stx.find? fun node => node.isIdent && node.getId.components.any own.contains).isSome
  let refused := (Guard.forbidden? stx 0 source.source.utf8ByteSize).isSome
  modify fun progress => { progress with
    steps := progress.steps.push { goals, tactic, after, parent := progress.parent, namesOwn, refused },
    parent := progress.steps.size }

/-- Has `action` close `goal`, with the other goals out of sight. -/
private def branch (goal : MVarId) (action : WalkM Unit) : WalkM Unit := do
  let (others, parent) := ((← getUnsolvedGoals).erase goal, (← get).parent)
  setGoals [goal]
  action
  unless (← getUnsolvedGoals).isEmpty do throwError "unsolved goals"
  setGoals others
  modify ({ · with parent })

/-- The goal that `case` would choose. -/
private def goalTagged (tag : Syntax) : TacticM MVarId := do
  unless tag[0].isIdent do return ← getMainGoal
  let wanted := tag[0].getId.eraseMacroScopes
  for fits in [(· == ·), Name.isSuffixOf, Name.isPrefixOf] do
    let found? ← (← getUnsolvedGoals).findM? fun goal => return fits wanted (← goal.getTag).eraseMacroScopes
    if let some goal := found? then return goal
  throwError "no such case"

mutual

private partial def block (source : FileMap) (stx : Syntax) : WalkM Unit := do
  if stx[0].isOfKind ``Parser.Tactic.tacticSeqBracketed then tactic source stx[0]
  else stx[0][0].getSepArgs.forM (tactic source)

private partial def tactic (source : FileMap) (stx : Syntax) : WalkM Unit := do
  let named (goal : MVarId) (names : Syntax) (body : Syntax) := branch goal do
    unless names.getArgs.isEmpty do step (Excerpt.text source names "rename_i ")
    block source body
  if stx.isOfKind ``cdot then branch (← getMainGoal) (block source stx[1])
  else if stx.isOfKind ``Parser.Tactic.tacticSeqBracketed then
    branch (← getMainGoal) (stx[1].getSepArgs.forM (tactic source))
  else if stx.isOfKind ``Parser.Tactic.paren then block source stx[1]
  else if stx.isOfKind ``Parser.Tactic.«tacticNext_=>_» then named (← getMainGoal) stx[1] stx[3]
  else if stx.isOfKind ``Parser.Tactic.case then
    for case in stx[1].getSepArgs do named (← goalTagged case[0]) case[1] stx[3]
  else
    let scopes := (← read).scopes
    let text := Excerpt.text source stx scopes
    -- Only a tactic of several lines might parse in another way at column 0.
    let whole := step text (if text.contains '\n' || !scopes.isEmpty then none else some (source, stx))
    let (cuts, body) := (Excerpt.cuts stx, stx.getArgs.back?.getD .missing)
    let inParts? : Option (WalkM Unit) :=
      if stx.isOfKind ``Parser.Tactic.classical then
        some do step bareClassical; controlAt TacticM fun run => classical (run (block source body))
      else if stx.isOfKind ``Parser.Tactic.open || stx.isOfKind ``Parser.Tactic.set_option then
        let scope := Excerpt.text source (mkNullNode stx.getArgs.pop)
        some <| withReader ({ · with scopes := s!"{scopes}{scope} " }) (block source body)
      else if cuts.isEmpty then none
      else some (opened source stx cuts)
    let some inParts := inParts? | whole
    let saved ← Tactic.saveState
    try inParts catch _ => saved.restore; whole

/-- Runs a tactic with holes for its blocks, and then each block on the goals that its hole left. -/
private partial def opened (source : FileMap) (stx : Syntax) (cuts : Array Excerpt.Cut) : WalkM Unit := do
  let (text, holes) := Excerpt.withHoles source stx cuts (← read).scopes
  let before ← getUnsolvedGoals
  step text
  let new := (← getUnsolvedGoals).filter (!before.contains ·)
  let origins := (← getThe Term.State).mvarErrorInfos.filter (new.contains ·.mvarId)
  for cut in cuts, hole in holes do
    let goals := new.filter fun goal => origins.any fun origin =>
      origin.mvarId == goal && origin.ref.getPos? == some ⟨hole⟩
    if goals.isEmpty then throwError "a hole left no goal"
    for goal in goals do branch goal (block source cut.block)

end

/-- Proves the main goal with the first of `proofs` that does: in steps, or failing that in one go. -/
def prove (proofs : Array String) (result : IO.Ref (Option Result)) : TacticM Unit := withMainContext do
  -- A session starts from a copy of the goal, which shows in the numbers of later metavariables.
  let root := (← Meta.mkFreshExprSyntheticOpaqueMVar (← instantiateMVars (← (← getMainGoal).getType)) (← getMainTag)).mvarId!
  (← getMainGoal).assign (.mvar root)
  setGoals [root]
  let own := (← getLCtx).foldl (init := #[]) fun own hyp => if hyp.isAuxDecl then own.push hyp else own
  let context := { terms := ← IO.mkRef {}, own := own.map (·.userName.eraseMacroScopes.componentsRev.headD .anonymous) }
  let (goals, start) ← print [root] context {}
  result.set (some { goal := goals[0]! })
  for inSteps in [true, false] do
    for proof in proofs do
      try
        let stx ← parse proof
        let ((), { steps, .. }) ← branch root (if inSteps then block proof.toFileMap stx else run proof.toFileMap stx) context start
        let usesOwn := (← instantiateMVars (.mvar root)).hasAnyFVar fun id => own.any (·.fvarId == id)
        return ← result.set (some { goal := goals[0]!, proof? := proof, steps, usesOwn })
      catch _ => pure ()
  throwError "the proof does not run as tactics"

end Tacwright.Walk
