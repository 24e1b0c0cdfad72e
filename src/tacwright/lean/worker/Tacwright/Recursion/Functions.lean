import Tacwright.Recursion.Basic

/-! Where the functions of a goal are stuck, and how to induct on mutual and nested types. -/

namespace Tacwright.Recursion
open Lean Meta

structure Blocker where
  term : String
  is_variable : Bool
  /-- How many calls and `match`es wait for it. -/
  blocked : Nat
  /-- How many of those are calls of recursive functions. -/
  recursions : Nat
  own : Bool
  constructors : Array Constructor
  deriving ToJson

/-- The term whose constructor `term`, a `match` at its head, needs to know next. -/
private def stuckOn? : Nat → Expr → MetaM (Option Expr)
  | 0, _ => return none
  | fuel + 1, term => do
    let term ← withReducible (whnfCore term)
    let .const name levels := term.getAppFn | return none
    let env ← getEnv
    match env.find? name with
    | some (.recInfo info) => return term.getAppArgs[info.getMajorIdx]?
    | some (.defnInfo info) =>
      unless isMatcherCore env name || isAuxRecursor env name || (privateToUserName name).isInternalDetail do return none
      stuckOn? fuel ((info.value.instantiateLevelParams info.levelParams levels).beta term.getAppArgs)
    | _ => return none

/-- What a call or a `match` waits for, whether it is a recursive call, and whether it is the user's. -/
private def blocker? (term : Expr) : MetaM (Option (Expr × Bool × Bool)) := do
  let env ← getEnv
  let .const name levels := term.getAppFn | return none
  let (body, recursive, own) ←
    if isMatcherCore env name then pure (term, false, true) else
      let some source := source? env name | return none
      if env.isProjectionFn name || source.group.isEmpty && !isOwn env name then return none
      let value := source.value.instantiateLevelParams (← getConstInfo name).levelParams levels
      pure (value.beta term.getAppArgs, !source.group.isEmpty, isOwn env name)
  let some stuck ← stuckOn? 8 body | return none
  return if stuck.hasFVar && !(← isProof stuck) then some (stuck.consumeMData, recursive, own) else none

def blockers (view : View) : MetaM (Array Blocker) := do
  let found ← ((view.terms.filter (!·.hasLooseBVars)).take 80).filterMapM blocker?
  ((distinct (found.map (·.1))).take 8).filterMapM fun stuck => do
    let some term ← spellTerm? stuck | return none
    let constructors ← constructorsOf (← inferType stuck)
    let waiting := found.filter (·.1 == stuck)
    if constructors.isEmpty then return none
    return some {
      term, is_variable := stuck.isFVar, blocked := waiting.size, constructors,
      recursions := (waiting.filter (·.2.1)).size, own := waiting.any (·.2.2) }

/-- The variables that stand in an argument which some recursive call changes. -/
def varying (view : View) : MetaM (Array String) := do
  let env ← getEnv
  let mut changed : Array Expr := #[]
  for name in distinct (view.terms.map (·.getAppFn.constName)) do
    let some source := source? env name | continue
    if source.group.isEmpty then continue
    let fixed ← lambdaTelescope source.value fun parameters body => do
      let calls := (Matching.subterms env body).filter (source.group.contains ·.getAppFn.constName)
      return parameters.mapIdx fun position parameter => calls.all (·.getAppArgs[position]? == some parameter)
    for call in view.terms.filter (·.isAppOf name) do
      for argument in call.getAppArgs, position in [0:call.getAppNumArgs] do
        unless fixed[position]?.getD false do changed := changed.push argument
  return view.variables.filter (fun hyp => changed.any (·.containsFVar hyp.fvarId)) |>.map (toString ·.userName)

/-- The user's recursive functions that do not begin with a `match`, so that `simp` unfolds them for ever. -/
def endless (view : View) : MetaM (Array String) := do
  let env ← getEnv
  let names ← (view.constants.filter (isOwn env)).filterM fun name => do
    let some source := source? env name | return false
    pure (!source.group.isEmpty) <&&> lambdaTelescope source.value fun _ body =>
      return (body.find? (isMatcherAppCore env)).isNone || body.consumeMData.isIte || body.consumeMData.isDIte
  names.mapM spell

/-- The induction principles of the goal's mutually recursive functions, for a conjunction. -/
def mutualPrinciples (view : View) : MetaM (Array String) := do
  let env ← getEnv
  let groups := view.terms.filterMap fun term => (source? env term.getAppFn.constName).map (·.group)
  (distinct (groups.filter (·.size > 1))).mapM fun group => return (← spell group[0]!) ++ ".mutual_induct"

structure Recursor where
  «variable» : String
  name : String
  «generalizing» : Array String
  /-- What to claim of each other type of the group, by the motive's name. -/
  motives : Array (String × String)
  deriving ToJson

/-- That `claim`, which is about `subject`, holds of all values of its type that `holder` contains. -/
private partial def ofParts? (claim subject holder : Expr) : MetaM (Option Expr) := do
  let type ← whnfR (← inferType holder)
  if ← isDefEq type (← inferType subject) then return claim.replaceFVar subject holder
  if [``List, ``Array, ``Option].any (type.isAppOfArity · 1) then
    withLocalDeclD ((← getLCtx).getUnusedName `x) type.appArg! fun element => do
      let some inner ← ofParts? claim subject element | return none
      some <$> mkForallFVars #[element] (← mkArrow (← mkAppM ``Membership.mem #[holder, element]) inner)
  else if type.isAppOfArity ``Prod 2 then
    let parts ← #[``Prod.fst, ``Prod.snd].filterMapM fun side => do ofParts? claim subject (← mkAppM side #[holder])
    return parts.foldl (fun all part => some (all.elim part (mkAnd · part))) none
  else return none

private def takes (env : Environment) (function family : Name) : Bool :=
  (env.find? function).any fun info => (Matching.Rule.of info.type).binders.any (·.type.isAppOf family)

/--
`claim` about `other`, with each function on `subject`'s type swapped for the one defined with it
that takes `other`'s type. Only the text is kept, so implicit arguments may be left ill-typed.
-/
private def analogue? (claim subject other : Expr) : MetaM (Option Expr) := do
  let env ← getEnv
  let (ours, theirs) := ((← inferType subject).getAppFn.constName, (← inferType other).getAppFn.constName)
  let swapped := claim.replace fun term => do
    let .const name levels := term | none
    guard (takes env name ours)
    return .const (← (← source? env name).group.find? fun sibling => sibling != name && takes env sibling theirs) levels
  return if swapped == claim then none else some (swapped.replaceFVar subject other)

private def recursorsOf (view : View) (hyp : LocalDecl) : MetaM (Array Recursor) := do
  let type ← whnfR hyp.type
  let some (.inductInfo value) := (← getEnv).find? type.getAppFn.constName | return #[]
  unless (value.isNested || value.all.length > 1) && value.numIndices == 0 && isOwn (← getEnv) value.name do return #[]
  let info ← getConstInfoRec (mkRecName value.name)
  let general := view.variables.filter fun other =>
    other.fvarId != hyp.fvarId && !other.isLet && view.target.containsFVar other.fvarId && !other.type.containsFVar hyp.fvarId
  let reverted := general.push hyp
  let facts := view.facts.filter fun fact => reverted.any (fact.type.containsFVar ·.fvarId)
  let claim ← mkForallFVars ((general ++ facts).map (·.toExpr)) view.target
  let levels := Level.zero :: type.getAppFn.constLevels!
  let principle ← instantiateForall (info.type.instantiateLevelParams info.levelParams levels) type.getAppArgs
  let others ← forallBoundedTelescope principle info.numMotives fun motives _ => motives.filterMapM fun motive => do
    let domain := (← inferType motive).bindingDomain!
    if ← isDefEq domain type then return none
    return some (← motive.fvarId!.getUserName, domain)
  let byAnalogy (other : Expr) := analogue? claim hyp.toExpr other
  let byParts (other : Expr) := ofParts? claim hyp.toExpr other
  let choices ← #[(byAnalogy, byParts), (byParts, byAnalogy)].mapM fun (first, second) =>
    others.mapM fun (motive, domain) => do
      let name := (← getLCtx).getUnusedName `ts
      withLocalDeclD name domain fun other => do
        let statement := ((← first other) <|> (← second other)).getD (mkConst ``True)
        let text ← withOptions (·.setBool `pp.fieldNotation.generalized false) (spellStatement? statement)
        return (toString motive, s!"fun {name} => {text.getD "True"}")
  (distinct choices).mapM fun motives => return {
    «variable» := toString hyp.userName, name := (← spell value.name) ++ ".rec", motives,
    «generalizing» := general.map (toString ·.userName) }

/-- For the variables of mutual and nested types, on which plain `induction` fails. -/
def recursors (view : View) : MetaM (Array Recursor) :=
  view.variables.flatMapM fun hyp => orElse #[] (recursorsOf view hyp)

end Tacwright.Recursion
