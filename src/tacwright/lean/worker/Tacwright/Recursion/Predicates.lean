import Tacwright.Recursion.Basic

/-! Inductive predicates: those of the user's, hypotheses made of them, and ways to prove one. -/

namespace Tacwright.Recursion
open Lean Meta

structure Predicate where
  name : String
  constructors : Array String
  /-- Those whose conclusion has a computed index, and whose premises fix all of its variables. -/
  computed : Array String
  deriving ToJson

private def predicate? (name : Name) : MetaM (Option InductiveVal) := do
  let some (.inductInfo value) := (← getEnv).find? name | return none
  return if value.type.getForallBody.isProp && !isClass (← getEnv) name then some value else none

private partial def isPattern (env : Environment) (term : Expr) : Bool :=
  match term.getAppFn with
  | .const name _ =>
    match env.find? name with
    | some (.ctorInfo _) | some (.inductInfo _) => term.getAppArgs.all (isPattern env)
    | _ => !term.hasFVar
  | _ => !term.isApp

private def isComputed (constructor : Name) : MetaM Bool := do
  forallTelescope (← getConstInfo constructor).type fun binders conclusion => do
    let premises ← (← binders.mapM inferType).filterM isProp
    let covered ← binders.allM fun binder => return (← isProof binder) || premises.any (·.containsFVar binder.fvarId!)
    return covered && !premises.isEmpty && !conclusion.getAppArgs.all (isPattern (← getEnv))

/-- The user's own, with those that their rules mention, nearest first. -/
def predicates (view : View) : MetaM (Array Predicate) := do
  let env ← getEnv
  let own (names : Array Name) := (names.filter (isOwn env)).filterMapM predicate?
  let near ← own view.constants
  let mentioned := near.flatMap (·.ctors.toArray) |>.filterMap env.find? |>.flatMap (·.type.getUsedConstants)
  ((← own (distinct (near.map (·.name) ++ mentioned))).take 6).mapM fun value => return {
    name := ← spell value.name, constructors := ← value.ctors.toArray.mapM spell,
    computed := ← (← value.ctors.toArray.filterM isComputed).mapM spell }

/-- The user's definitions that the rules of the goal's predicates mention. -/
def ruleDefinitions (view : View) : MetaM (Array String) := do
  let env ← getEnv
  let own ← (view.constants.filter (isOwn env)).filterMapM predicate?
  let used := distinct (own.flatMap (·.ctors.toArray) |>.filterMap env.find? |>.flatMap (·.type.getUsedConstants))
  let definitions ← used.filterM fun name => do
    let some (.defnInfo info) := env.find? name | return false
    return isOwn env name && !view.constants.contains name && !env.isProjectionFn name
      && !(privateToUserName name).isInternalDetail && (← isClass? info.type).isNone && !info.type.isSort
  definitions.mapM spell

structure Evidence where
  name : String
  own : Bool
  /-- Whether `induction` applies to it: the predicate is recursive, but not mutual or nested. -/
  recursive : Bool
  /-- The indices that are not variables of their own, the largest first. -/
  fixed : Array String
  /-- The variables that are indices, and those in its parameters. -/
  indices : Array String
  parameters : Array String
  rules : Nat
  /-- How many of the rules could have proved it. -/
  possible : Nat
  deriving ToJson

/-- Whether two terms have different constructors at the same place. -/
private partial def clash (left right : Expr) : MetaM Bool := do
  let (some (one, fields), some (other, fields')) := (← constructorApp'? left, ← constructorApp'? right) | return false
  if one.name != other.name then return true
  if left.approxDepth > 40 || !left.hasFVar && !right.hasFVar then return false
  ((fields.zip fields').extract one.numParams fields.size).anyM fun (a, b) => clash a b

private def evidence? (fact : LocalDecl) : MetaM (Option Evidence) := do
  let env ← getEnv
  let type ← whnfR fact.type
  let some value ← predicate? type.getAppFn.constName | return none
  unless isOwn env value.name || value.isRec do return none
  let (parameters, indices) := (type.getAppArgs.take value.numParams, type.getAppArgs.extract value.numParams 1000)
  let isFree (index : Expr) := index.isFVar && !parameters.any (·.containsFVar index.fvarId!)
  let fixed := (distinct (indices.filter (!isFree ·))).qsort (·.approxDepth > ·.approxDepth)
  let names (terms : Array Expr) := (terms.foldl collectFVars {}).fvarIds.mapM (toString <$> ·.getUserName)
  let possible ← value.ctors.filterM fun constructor => do
    forallTelescope (← getConstInfo constructor).type fun _ conclusion =>
      (conclusion.getAppArgs.zip type.getAppArgs).allM fun (a, b) => return !(← clash a b)
  return some {
    name := toString fact.userName, own := isOwn env value.name,
    recursive := value.isRec && !value.isNested && value.all.length == 1,
    fixed := ← fixed.filterMapM fun index => do
      let (some term, some type) := (← spellTerm? index, ← spellTerm? (← inferType index)) | return none
      -- On its own, `[]` or `0` would not say what type it has.
      return if index.hasFVar && !index.isAppOf ``List.nil && !(← inferType index).isApp then term else s!"({term} : {type})",
    indices := ← names (indices.filter isFree), parameters := ← names parameters,
    rules := value.ctors.length, possible := possible.length }

def evidence (view : View) : MetaM (Array Evidence) := (view.facts.reverse.take 16).filterMapM evidence?

structure Introduction where
  constructor : String
  premises : Nat
  /-- The variables that the goal leaves open, each with the terms in sight that it might be. -/
  unknowns : Array (String × Array String)
  deriving ToJson

private def guesses (view : View) (type : Expr) : MetaM (Array String) := do
  let terms := view.variables.reverse.map (·.toExpr) ++ view.terms.filter (!·.hasLooseBVars)
  let fitting ← terms.filterM fun term => withNewMCtxDepth <| withReducible do isDefEq (← inferType term) type
  (fitting.take 6).filterMapM spellTerm?

/-- The constructors whose conclusion unifies with the target. -/
def introductions (view : View) : MetaM (Array Introduction) := do
  let target ← whnfR view.target
  let some value ← predicate? target.getAppFn.constName | return #[]
  unless isOwn (← getEnv) value.name || value.isRec do return #[]
  value.ctors.toArray.filterMapM fun name => orElse none do
    let (holes, _, conclusion) ← forallMetaTelescope (← inferType (← mkConstWithFreshMVarLevels name))
    unless ← isDefEq conclusion target do return none
    let unfilled ← holes.filterM fun hole => return !(← hole.mvarId!.isAssigned)
    let unknowns ← unfilled.filterMapM fun hole => do
      let decl ← hole.mvarId!.getDecl
      if ← isProp decl.type then return none
      return some (toString decl.userName, ← if decl.userName.hasMacroScopes then pure #[] else guesses view decl.type)
    return some { constructor := ← spell name, premises := unfilled.size - unknowns.size, unknowns }

/-- If the target is an `∃` over a type of the user's, its constructors with their numbers of fields. -/
def witnessShapes (view : View) : MetaM (Array (String × Nat)) := do
  let_expr Exists type _ := ← whnfR view.target | return #[]
  let family := (← whnfR type).getAppFn.constName
  unless isOwn (← getEnv) family || [``List, ``Option, ``Prod].contains family do return #[]
  return ((← constructorsOf type).take 12).map fun constructor => (constructor.name, constructor.fields.size)

end Tacwright.Recursion
