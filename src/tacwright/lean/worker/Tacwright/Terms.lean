import Lean

/-!
A goal's target and hypotheses as trees, which `core/term.py` reads. Nothing is printed or
unfolded, so the cost is linear in the size of the goal.
-/

namespace Tacwright.Terms
open Lean Meta

/-- A tree is cut off at this depth, and after this many nodes. -/
private def maxDepth := 80
private def maxNodes := 600

/-- The state is the number of nodes that the tree may still have. -/
private abbrev ExportM := StateRefT Nat MetaM

private def node (head type : String) (args : Array Json := #[]) (isLocal := false) : Json :=
  .arr #[.str head, .str type, .bool isLocal, .arr args]

private def nameOf (constant : Name) : String := toString ((privateToUserName? constant).getD constant)

private def typeLabel (type : Expr) : MetaM String := do
  match (← whnfR type).getAppFn with
  | .const name _ => return nameOf name
  | .sort level => return if level.isZero then "Prop" else "Type"
  | .forallE .. => return "→"
  | _ => return "_"

/-- A numeral as it is written, unless it is too long to be worth a calculation. -/
private def numeral? (term : Expr) : Option String := do
  if term.isAppOfArity ``OfScientific.ofScientific 5 then
    let digits ← (term.getArg! 2).rawNatLit?
    let places ← (term.getArg! 4).rawNatLit?
    guard (places ≤ 30 && digits.log2 < 1000)
    return s!"{digits}e{if (term.getArg! 3).isConstOf ``true then "-" else ""}{places}"
  let value ← (if term.isAppOfArity ``OfNat.ofNat 3 then term.getArg! 1 else term).rawNatLit?
  guard (value.log2 < 1000)
  return toString value

private def explicitOnly : Expr → List Expr → List Expr
  | .forallE _ _ rest info, arg :: args => (if info.isExplicit then [arg] else []) ++ explicitOnly rest args
  | _, args => args

private def localNode (hyp : FVarId) (type : String) (args : Array Json := #[]) : MetaM Json :=
  return node (toString (← hyp.getUserName)) type args (isLocal := true)

/-- A part that is left out. Its arguments are the variables that it mentions. -/
private def omitted (term : Expr) (type : String) : MetaM Json := do
  let variables ← (collectFVars {} term).fvarIds.mapM fun hyp => do localNode hyp (← typeLabel (← hyp.getType))
  return node "_" type variables

private partial def tree (term : Expr) (depth : Nat := 0) : ExportM Json := do
  let term := term.cleanupAnnotations.headBeta
  let termType ← inferType term
  if ← isProp termType then return node "_" "_"
  let type ← typeLabel termType
  if let some numeral := numeral? term then return node numeral type
  if depth ≥ maxDepth || (← get) == 0 then return ← omitted term type
  modify (· - 1)
  let below (part : Expr) := tree part (depth + 1)
  let arguments : ExportM (Array Json) := do
    (explicitOnly (← inferType term.getAppFn) term.getAppArgs.toList).toArray.mapM below
  -- A bound variable gets a name that nothing in scope has, so a name always means one thing.
  let binder (head : String) (name : Name) (domain body : Expr) : ExportM Json := do
    withLocalDeclD ((← getLCtx).getUnusedName name) domain fun bound =>
      return node head type #[← localNode bound.fvarId! (← typeLabel domain), ← below domain, ← below (body.instantiate1 bound)]
  match term.getAppFn with
  | .fvar hyp => localNode hyp type (← arguments)
  | .const name _ =>
    if isMatcherCore (← getEnv) name then omitted term type else return node (nameOf name) type (← arguments)
  | .lam name domain body _ => binder "fun" name domain body
  | .forallE name domain body info =>
    if !info.isExplicit then binder "∀{}" name domain body
    else if body.hasLooseBVars then binder "∀" name domain body
    else return node "→" type #[← below domain, ← below body]
  | .proj structName index owner =>
    let some field := (getStructureInfo? (← getEnv) structName).bind (·.getProjFn? index) | omitted term type
    return node (nameOf field) type (← (#[owner] ++ term.getAppArgs).mapM below)
  | .sort level => return node (if level.isZero then "Prop" else "_") type
  | _ => omitted term type

/-- The target and the type of each hypothesis in scope, oldest first. -/
def ofGoal (goal : MVarId) : MetaM Json := do
  let whole (term : Expr) : MetaM Json := do (tree (← instantiateMVars term)).run' maxNodes
  let mut hypotheses : Array Json := #[]
  for hyp in ← getLCtx do
    if hyp.isImplementationDetail then continue
    hypotheses := hypotheses.push (.arr #[.str (toString hyp.userName), ← whole hyp.type])
  return Json.mkObj [("target", ← whole (← goal.getType)), ("hypotheses", .arr hypotheses)]

end Tacwright.Terms
