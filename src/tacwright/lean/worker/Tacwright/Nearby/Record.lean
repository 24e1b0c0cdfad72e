import Tacwright.Document
import Tacwright.Excerpt
import Tacwright.LemmaIndex
import Tacwright.Statements
import Tacwright.Nearby.Features

/-! Notes the steps of a command's proofs, each with its state, as the command is elaborated. -/

namespace Tacwright.Nearby
open Lean Elab

/-- One tactic of a proof. The bodies of its alternatives are written `?_`. -/
structure Step where
  tactic : String
  /-- It and all that follows it on its branch, if that is more, and not too long. -/
  rest : Option String
  /-- The tactic before it on its branch. -/
  after : Option String
  closes : Bool
  features : Array Feature
  /-- The constants of its target. -/
  symbols : Array Name
  /-- The hypotheses that it or `rest` names. -/
  locals : Array Local
  /-- The lemmas that it names. -/
  cited : Array String
  deriving ToJson, FromJson, Inhabited

structure Proof where
  name : String
  steps : Array Step
  /-- All the lemmas of its term, also those that `simp` and `grind` used without their names. -/
  lemmas : Array String
  deriving ToJson, FromJson, Inhabited, TypeName

private def longest := 1500

/-- A step as it is written, before its state is known. -/
private structure Written where
  stx : Syntax
  tactic : String
  rest : Syntax
  after : Option String
  closes : Bool

private partial def written (source : FileMap) (stx : Syntax) (after : Option String := none) : Array Written := Id.run do
  if stx.isQuot then return #[]
  unless stx.isOfKind ``Parser.Tactic.tacticSeq do return stx.getArgs.flatMap (written source · after)
  let listed := if stx[0].isOfKind ``Parser.Tactic.tacticSeqBracketed then stx[0][1] else stx[0][0]
  let mut (found, after) := (#[], after)
  for step in listed.getSepArgs, position in 0...* do
    let last := position + 1 == listed.getSepArgs.size
    if [``cdot, ``Parser.Tactic.case, ``Parser.Tactic.«tacticNext_=>_»].contains step.getKind then
      found := found ++ written source step after
      continue
    let arms := (Excerpt.cuts step).filter (·.arm?.isSome)
    let tactic := (Excerpt.withHoles source step arms).1
    let rest := mkNullNode (listed.getArgs.extract (2 * position))
    found := found.push { stx := step, tactic, rest, after, closes := last && arms.isEmpty }
    if step.isOfKind ``Parser.Tactic.«tactic_<;>_» then
      let first := Excerpt.text source step[0]
      found := found ++ #[
        { stx := step[0], tactic := first, rest := step[0], after, closes := false },
        { stx := step[2], tactic := Excerpt.text source step[2], rest := step[2], after := first, closes := last }]
    found := found ++ written source step tactic
    after := tactic
  return found

/-- The first state that each tactic of the source ran on. -/
private partial def states (assignment : PersistentHashMap MVarId InfoTree) (found : Std.HashMap Syntax.Range TacticInfo) :
    InfoTree → Std.HashMap Syntax.Range TacticInfo
  | .context _ tree => states assignment found tree
  | .hole id => (assignment.find? id).elim found (states assignment found)
  | .node info below =>
    let found := match info with
      | .ofTacticInfo info => (info.stx.getRange? (canonicalOnly := true)).elim found (found.insertIfNew · info)
      | _ => found
    below.foldl (states assignment) found

private def goalOf? (info : TacticInfo) : Option (Array (Name × Expr) × Expr) := do
  let goal ← info.mctxBefore.findDecl? (← info.goalsBefore.head?)
  let known (term : Expr) := (instantiateMVarsCore info.mctxBefore term).1
  let hypotheses := goal.lctx.foldl (init := #[]) fun all hyp =>
    if hyp.isImplementationDetail then all else all.push (hyp.userName, known hyp.type)
  return (hypotheses, known goal.type)

/-- Each part of each name, since a lemma may be cited with or without its namespace. -/
private partial def words (stx : Syntax) (found : Std.HashSet String := {}) : Std.HashSet String :=
  if stx.isIdent then found.insertMany (stx.getId.components.map toString)
  else stx.getArgs.foldl (fun found part => words part found) found

private def admits (stx : Syntax) : Bool :=
  (stx.find? fun part => Hooks.isSorryTactic part || part.isOfKind ``Parser.Term.sorry).isSome

private def Written.step? (step : Written) (env : Environment) (source : FileMap) (lemmas : Array String)
    (hypotheses : Array (Name × Expr)) (target : Expr) : Option Step := do
  guard (step.tactic.utf8ByteSize ≤ longest && !admits step.stx)
  let isShort := step.rest.getRange?.any fun range => range.stop.byteIdx - range.start.byteIdx ≤ longest
  let rest := if !step.closes && isShort && !admits step.rest then some (Excerpt.text source step.rest) else none
  let (outline, named) := (Outline.of env hypotheses target, words step.stx)
  let allNamed := if rest.isSome then words step.rest else named
  return {
    tactic := step.tactic, rest := rest.filter (· != step.tactic), after := step.after, closes := step.closes,
    features := outline.features, symbols := symbolsOf target, locals := outline.locals.filter (allNamed.contains ·.name),
    cited := lemmas.filter fun name => named.contains (name.splitOn ".").getLast! }

def record (input : Parser.InputContext) (stx : Syntax) (added : Array Added) (infos : InfoState) : Option Proof := do
  let (source, first) := (input.fileMap, ← added[0]?)
  let theorem? := (theoremIn? stx).bind fun (name, value) => (theoremNamed? name first.constants).map (·, value)
  let lemmas := theorem?.elim #[] fun (info, _) => lemmasOf first info
  let ran := infos.trees.foldl (states infos.assignment) {}
  let mut steps := (written source stx).filterMap fun step => do
    let (hypotheses, target) ← goalOf? (← ran[← step.stx.getRange?]?)
    step.step? first.env source lemmas hypotheses target
  if let some (info, value) := theorem? then
    -- A proof that is a term counts as one step, from the statement.
    unless (Excerpt.withoutParentheses value[1]).isOfKind ``Parser.Term.byTactic do
      let rule := Matching.Rule.of info.type
      let whole : Written := { stx := value, tactic := (Excerpt.valueAsTactics source value)[0]!, rest := value, after := none, closes := true }
      steps := steps ++ (whole.step? first.env source lemmas (rule.binders.map fun binder => (binder.name, binder.type)) rule.conclusion).toArray
  guard !steps.isEmpty
  return { name := theorem?.elim "" fun (info, _) => toString (privateToUserName info.name), steps, lemmas }

end Tacwright.Nearby
