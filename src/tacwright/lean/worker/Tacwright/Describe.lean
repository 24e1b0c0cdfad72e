import Tacwright.Matching

/-! The structure of a goal, as the built-in policy needs it. See `core/goal.py` for the fields. -/

namespace Tacwright
open Lean Meta

/-- Runs `action` in the goal's context, with a fresh name for each hypothesis that has no usable one. -/
def withNamedContext (goal : MVarId) (action : Array Name → MetaM α) : MetaM α := goal.withContext do
  let original ← getLCtx
  let mut context := original
  let mut hidden := #[]
  for hyp in original do
    if hyp.isImplementationDetail then continue
    let shadowed := (original.findFromUserName? hyp.userName).any (·.fvarId != hyp.fvarId)
    unless hyp.userName.hasMacroScopes || shadowed do continue
    let base := hyp.userName.eraseMacroScopes
    let stem :=
      if ← isProp hyp.type then (if (toString base).startsWith "ih" || (toString base).endsWith "_ih" then `ih else `h)
      else if base.isAtomic && !base.isInternal && (toString base).length ≤ 4 then base else `x
    let name := context.getUnusedName stem
    context := context.setUserName hyp.fvarId name
    hidden := hidden.push name
  withLCtx' context (action hidden)

def spell (name : Name) : MetaM String := toString <$> unresolveNameGlobalAvoidingLocals name

/-- A term on one line, if it is short and can be typed back in. -/
def spellTerm? (term : Expr) : MetaM (Option String) := do
  if term.hasLooseBVars || term.hasExprMVar || term.approxDepth > 24 then return none
  let text := (← ppExpr term).pretty 1000
  return if text.length ≤ 80 && !text.any (['⋯', '✝', '\n'].contains ·) then some text else none

structure Field where
  name : String
  recursive : Bool
  deriving ToJson

structure Constructor where
  name : String
  fields : Array Field
  deriving ToJson

structure Hypothesis where
  name : String
  /-- The connective or relation of a proposition; "variable" for data. -/
  shape : String
  /-- The head of its type. -/
  head : String
  constructors : Array Constructor
  in_target : Bool
  splittable : Bool
  /-- The variables that it mentions. -/
  mentions : Array String
  deriving ToJson

structure Definition where
  name : String
  /-- Whether it comes from this file or its project, and not from a library. -/
  own : Bool
  recursive : Bool
  /-- Whether `fun_cases` has anything to say about it. -/
  branches : Bool
  /-- 0 in the target, 1 in a hypothesis, 2 in the body of another definition. -/
  distance : Nat
  calls : Array String
  reducible : Bool
  deriving ToJson

structure Description where
  shape : String
  head : String
  /-- Names for what `intro` would bring in; empty where the statement gives none. -/
  binders : Array (String × Bool)
  hypotheses : Array Hypothesis
  /-- The names under which `rename_i` would make the inaccessible hypotheses usable, in order. -/
  hidden : Array String
  definitions : Array Definition
  splittable : Bool
  /-- The number types that occur. -/
  numbers : Array String
  nonlinear : Bool
  /-- Propositions worth a case split. -/
  conditions : Array String
  /-- Compound terms of a type such as `Bool` or `Option`, worth a case split. -/
  scrutinees : Array String
  witnesses : Array String
  /-- Whether it has free variables, and the number of distinct subterms of its target. -/
  closed : Bool
  size : Nat
  deriving ToJson

private def shapeOf (type : Expr) : MetaM String := do
  let type := Matching.normalize type
  if type.isForall then return "forall"
  if let some (domain, left, right) := type.eq? then
    if (← whnfR domain).isForall then return "function_eq"
    let isFree (side other : Expr) := side.isFVar && !other.containsFVar side.fvarId!
    return if isFree left right || isFree right left then "variable_eq" else "eq"
  let shapes := [(``And, "and"), (``Or, "or"), (``Iff, "iff"), (``Exists, "exists"), (``Not, "not"),
    (``False, "false"), (``LE.le, "le"), (``LT.lt, "lt")]
  if let some shape := shapes.lookup type.getAppFn.constName then return shape
  let unfolded ← whnfD type
  if unfolded.isAppOf ``Exists then return "exists"
  if unfolded.isForall then return "hidden_forall"
  let some (.inductInfo value) := (← getEnv).find? unfolded.getAppFn.constName | return "other"
  return if value.ctors.length == 1 && !value.isRec then "structure" else if value.isRec then "recursive" else "inductive"

def constructorsOf (type : Expr) : MetaM (Array Constructor) := do
  let some (.inductInfo value) := (← getEnv).find? (← whnfR type).getAppFn.constName | return #[]
  if value.ctors.length > 12 || isClass (← getEnv) value.name then return #[]
  value.ctors.toArray.mapM fun name => do
    let rule := Matching.Rule.of (← getConstInfo name).type
    let fields := (rule.binders.drop value.numParams).filter (·.info.isExplicit) |>.map fun binder =>
      { name := if binder.name.hasMacroScopes then "" else toString binder.name, recursive := binder.type.isAppOf value.name }
    return { name := toString (Name.mkSimple name.getString!), fields }

private def isSplittable (env : Environment) (term : Expr) : Bool :=
  (term.find? fun e => (e.isIte || e.isDIte || e.isAppOfArity ``cond 4 || isMatcherAppCore env e) && !e.hasLooseBVars).isSome

def isOwn (env : Environment) (name : Name) : Bool :=
  (env.getModuleIdxFor? name).all fun index =>
    let root := env.header.moduleNames[index.toNat]!.getRoot
    root == env.mainModule.getRoot && ![`Init, `Std, `Lean, `Mathlib, `Batteries].contains root

private def definition? (name : Name) (distance : Nat) (terms : Array Expr) : MetaM (Option Definition) := do
  let env ← getEnv
  let some (.defnInfo info) := env.find? name | return none
  if (privateToUserName name).isInternalDetail || env.isProjectionFn name || isMatcherCore env name
      || [``Not, ``Ne, ``ite, ``dite, ``GE.ge, ``GT.gt, ``Nat.cast, ``Int.cast].contains name
      || (← isInstance name) || (← isClass? info.type).isSome || isAuxRecursor env name then return none
  let recursive ← isRecursiveDefinition name
  let calls := terms.filter fun term => term.isAppOfArity name info.type.getForallArity && term.isApp
  return some {
    name := ← spell name, own := isOwn env name, recursive, distance, reducible := ← isReducible name,
    branches := recursive || (info.value.find? fun e => e.isIte || e.isDIte || isMatcherAppCore env e).isSome,
    calls := ← (calls.take 3).filterMapM spellTerm? }

/-- A definition's body as it was written, before its recursion was compiled away. -/
structure Source where
  value : Expr
  /-- The functions that were defined together with it, and itself; none if it does not recurse. -/
  group : Array Name

def source? (env : Environment) (name : Name) : Option Source :=
  if let some info := Elab.Structural.eqnInfoExt.find? env name then some ⟨info.value, info.declNames⟩
  else if let some info := Elab.WF.eqnInfoExt.find? env name then some ⟨info.value, info.declNames⟩
  else if let some (.defnInfo info) := env.find? name then some ⟨info.value, #[]⟩
  else none

/-- The definitions that the goal mentions, and those of the user's that they mention in turn. -/
def definitionsIn (target : Expr) (facts : Array Expr) : MetaM (Array (Name × Nat)) := do
  let env ← getEnv
  let mut found := target.getUsedConstants.map (·, 0)
  for name in facts.flatMap (·.getUsedConstants) do
    unless found.any (·.1 == name) do found := found.push (name, 1)
  let mut next := 0
  while next < found.size && found.size < 200 do
    let name := found[next]!.1
    next := next + 1
    unless isOwn env name && !isMatcherCore env name && !isAuxRecursor env name do continue
    let some source := source? env name | continue
    for used in source.value.getUsedConstants do
      if isOwn env used && !found.any (·.1 == used) then found := found.push (used, 2)
  return found

private def witnessesFor (target : Expr) (terms : Array Expr) : MetaM (Array String) := do
  let_expr Exists type _ := ← whnfD target | return #[]
  let candidates := (← getLCtx).foldl (init := #[]) (fun all hyp => if hyp.isImplementationDetail then all else all.push hyp.toExpr)
  let fitting ← (candidates.reverse ++ terms).filterM fun term => do
    if term.hasLooseBVars then return false
    withNewMCtxDepth <| withReducible <| isDefEq (← inferType term) type
  (fitting.take 10).filterMapM spellTerm?

private def isNonlinear (term : Expr) : Bool :=
  let varies (part : Expr) := part.hasFVar || part.hasLooseBVars
  term.isAppOfArity ``HMul.hMul 6 && varies term.appFn!.appArg! && varies term.appArg! ||
    term.isAppOfArity ``HPow.hPow 6 && varies term

private def introducible (target : Expr) : MetaM (Array (String × Bool)) := do
  let target ← if target.isForall then pure target else whnfD target
  forallTelescope target fun variables _ => variables.mapM fun hyp => do
    let decl ← hyp.fvarId!.getDecl
    return (if decl.userName.hasMacroScopes then "" else toString decl.userName, ← isProp decl.type)

def visibleHypotheses : MetaM (Array LocalDecl) := do
  let hyps := (← getLCtx).decls.toArray.filterMap (·.filter (!·.isImplementationDetail))
  hyps.mapM fun hyp => return hyp.setType (← instantiateMVars hyp.type)

def describe (goal : MVarId) : MetaM Description := withNamedContext goal fun hidden => do
  let env ← getEnv
  let target := (← instantiateMVars (← goal.getType)).cleanupAnnotations.headBeta
  let hyps ← visibleHypotheses
  let facts ← (hyps.map (·.type)).filterM isProp
  let own := Matching.subterms env target
  let terms := facts.foldr (fun fact found => Matching.subterms env fact found) own
  let hypotheses ← hyps.filterMapM fun hyp => do
    if hyp.type.getForallBody.isSort || (← isClass? hyp.type).isSome then return none
    let isFact := facts.contains hyp.type
    return some {
      name := toString hyp.userName, shape := ← if isFact then shapeOf hyp.type.cleanupAnnotations else pure "variable",
      head := toString hyp.type.getAppFn.constName, in_target := target.containsFVar hyp.fvarId,
      constructors := ← if isFact then pure #[] else constructorsOf hyp.type, splittable := isFact && isSplittable env hyp.type,
      mentions := ← (collectFVars {} hyp.type).fvarIds.mapM (toString <$> ·.getUserName) }
  let ground := terms.filter (!·.hasLooseBVars)
  let conditions := ground.filterMap fun term => if term.isIte || term.isDIte then some (term.getArg! 1) else none
  let applied := #[target] ++ facts |>.flatMap fun term => Id.run do
    let mut found := #[]
    for part in Matching.subterms env term do
      found := found ++ part.getAppArgs.filter fun arg => arg.isApp && arg.getAppFn.isFVar && !arg.hasLooseBVars
    return found
  let scrutinees ← (applied ++ ground).toList.eraseDups.toArray.filterM fun term => do
    if !term.hasFVar || (← isConstructorApp term) then return false
    return [``Bool, ``Option, ``Ordering].contains (← inferType term).getAppFn.constName
  let constants := (#[target] ++ hyps.map (·.type)).flatMap (·.getUsedConstants)
  return {
    shape := ← shapeOf target, head := toString target.getAppFn.constName, binders := ← introducible target,
    hypotheses, hidden := hidden.map toString, splittable := isSplittable env target,
    definitions := ← (← definitionsIn target facts).filterMapM fun (name, distance) => definition? name distance terms,
    numbers := #[``Nat, ``Int, ``Fin, ``BitVec, `Rat, `Real, `Complex, `NNReal].filter constants.contains |>.map toString,
    nonlinear := terms.any isNonlinear, conditions := ← (conditions.take 4).filterMapM spellTerm?,
    scrutinees := ← (scrutinees.take 4).filterMapM spellTerm?, witnesses := ← witnessesFor target terms,
    closed := !target.hasFVar, size := own.size }

end Tacwright
