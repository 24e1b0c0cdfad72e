import Tacwright.Discovery.Laws

/-! Chooses the terms that laws are sought about: those that a goal is stuck on, or all the small ones. -/

namespace Tacwright.Discovery
open Lean Meta Testing

/-- The top of a term. `term` has the loose variable `i` in the place of `cuts[i]`. -/
private structure Top where
  term : Expr
  cuts : Array Expr
  symbols : Nat

private def isStructureTerm (term : Expr) : MetaM Bool := do
  let (env, name) := (← getEnv, term.getAppFn.constName)
  if let some (.ctorInfo info) := env.find? name then return isStructure env info.induct
  return (env.getProjectionFnInfo? name).any (!·.fromClass) && term.isApp && term.appArg!.isFVar

/-- The ways to keep the head of `term` and at most `room - 1` symbols below it. -/
private partial def tops (term : Expr) (room : Nat) (cuts : Array Expr) : MetaM (Array Top) := do
  let env ← getEnv
  if room == 0 || !term.getAppFn.isConst || isMatcherAppCore env term || term.isIte || term.isDIte then return #[]
  let mut found := #[(term.getAppArgs, cuts, 1)]
  for position in ← holesOf term do
    let argument := term.getArg! position
    found ← (found.take 40).flatMapM fun (arguments, cuts, symbols) => do
      -- A fold's law depends on what the user's functions in its step do.
      if argument.isLambda && (argument.find? fun part => isDefined env part && isOwn env part.getAppFn.constName).isSome then
        let inner ← (← variablesIn #[argument]).filterM (not <$> isParameter ·)
        let kept := (argument.abstract inner).instantiateRev (inner.mapIdx fun index _ => .bvar (cuts.size + index))
        return #[(arguments.set! position kept, cuts ++ inner, symbols)]
      -- A structure's field is as good as a variable, and so is a structure that is given by its fields.
      let isRecord ← isStructureTerm argument
      let deeper ← if isRecord then pure #[] else tops argument (room - symbols) cuts
      return #[(arguments.set! position (.bvar cuts.size), cuts.push argument, symbols)] ++
        deeper.map fun top => (arguments.set! position top.term, top.cuts, symbols + top.symbols)
  return found.map fun (arguments, cuts, symbols) => { term := mkAppN term.getAppFn arguments, cuts, symbols }

/-- With `shared`, equal parts that were cut off become the same variable. -/
private def Top.subject? (top : Top) (theory : Theory) (shared : Bool) : MetaM (Option Subject) := do
  withLocalDeclsDND (← top.cuts.mapM fun cut => return (`x, ← inferType cut)) fun xs => do
    let xs := if shared then top.cuts.map (xs[top.cuts.idxOf ·]!) else xs
    let term := top.term.instantiate xs
    if xs.isEmpty || !(← isTypeCorrect term) then return none
    theory.subject? term xs.toList.eraseDups.toArray

/-- The positions of a function whose arguments differ in its recursive calls. -/
def changingPositions (name : Name) : MetaM (Array Nat) := do
  let some { body, .. } := recursion? (← getEnv) name | return #[]
  lambdaTelescope body fun parameters body => do
    let calls ← IO.mkRef #[]
    body.forEach fun part => if part.isAppOfArity name parameters.size then calls.modify (·.push part) else pure ()
    let calls ← calls.get
    return (Array.range parameters.size).filter fun position => calls.any (·.getArg! position != parameters[position]!)

private def isPredicate (env : Environment) (name : Name) : Bool :=
  (env.find? name).any fun info => info.type.getForallBody.isProp || info.type.getForallBody.isConstOf ``Bool

/-- Whether a definition or an inversion says all that there is to say about it. -/
private def unfolds (term : Expr) : MetaM Bool := do
  let env ← getEnv
  (Matching.subterms env term).anyM fun call => do
    let name := call.getAppFn.constName
    unless isDefined env call && call.isApp do return false
    -- What a predicate says of a list's head is seldom clear from its definition, which may look deeper.
    if call == term && call.appArg!.isAppOf ``List.cons && call.appArg!.appArg!.isBVar && isPredicate env name then return false
    let deciding := if isInductiveCore env name then call.getAppArgs
      else (((recursion? env name).bind (·.position?)).bind (call.getAppArgs[·]?)).toArray
    return deciding.any fun argument => (argument.getAppFn.constName?.any env.isConstructor) || argument.nat?.isSome

/-- `term` with the body of one of the user's plain definitions folded up again, in each way that there is. -/
def refolded (term : Expr) : MetaM (Array Expr) := do
  let (env, found) := (← getEnv, ← parts term)
  let plain := ((declaredHere env).take 400).filter fun info =>
    info.isDefinition && isDefined env (mkConst info.name) && (recursion? env info.name).isNone
  plain.filterMapM fun info => do
    let body := info.value!.getLambdaBody
    unless body.isApp && found.any (·.getAppFn.constName == body.getAppFn.constName) && body.sizeWithoutSharing > 6 do return none
    let folded ← Meta.transform term (pre := fun part => withNewMCtxDepth do
      unless part.isAppOfArity body.getAppFn.constName body.getAppNumArgs do return .continue
      let levels ← mkFreshLevelMVars info.levelParams.length
      let (arguments, _, pattern) ← lambdaMetaTelescope (info.instantiateValueLevelParams! levels)
      unless ← withReducibleAndInstances (isDefEq pattern part) do return .continue
      let call ← instantiateMVars (mkAppN (.const info.name levels) arguments)
      return if call.hasMVar then .continue else .done call)
    return if folded == term then none else some folded

/-- Generalisations of the calls in `terms`, those likeliest to have a useful law first. -/
def Theory.subjectsIn (theory : Theory) (targets facts : Array Expr) : MetaM (Array Subject) := do
  let env ← getEnv
  let mut found : Array (Subject × Nat) := #[]
  for term in targets ++ facts, place in 0...* do
    for part in ← parts term do
      let isCall := isDefined env part
      unless part.hasFVar && (isCall || part.isAppOf ``Membership.mem || (part.getAppArgs.any (isDefined env) && !(← isProp part)
        && !(← isConstructorApp part) && !env.isProjectionFn part.getAppFn.constName || (← getProjectionFnInfo? part.getAppFn.constName).any (!·.fromClass))) do continue
      for top in ← tops part 4 #[] do
        let calls := (Matching.subterms env top.term).countP (isDefined env)
        let isOwn := top.term.getUsedConstants.any (isOwn env)
        -- The library knows the laws of its own functions, but not what they do with the user's.
        if calls == 0 || (← unfolds top.term) || !isOwn && !top.term.getUsedConstants.any (accumulates env) then continue
        let higherOrder ← top.cuts.anyM fun cut => return (← inferType cut).isForall
        let alone := if top.symbols > 1 || higherOrder || accumulates env part.getAppFn.constName then 0 else 3
        let own := if isOwn then 0 else 1
        for shared in [true, false] do
          let some subject ← top.subject? theory shared | continue
          let cost := 2 * max top.symbols 2 + alone + own + (if place < targets.size then 0 else 3) + (if shared then 0 else 1)
          unless found.any (·.1 == subject) do found := found.push (subject, cost)
  return (found.insertionSort (·.2 < ·.2)).map (·.1)

/-- Each defined function on variables, and on one other operation. -/
def Theory.smallSubjects (theory : Theory) : MetaM (Array Subject) := do
  let env ← getEnv
  let applied {α} [Inhabited α] (operation : Operation) (action : Array Expr → MetaM α) : MetaM α :=
    withLocalDeclsDND (operation.inputs.map (`x, theory.types[·]!)) action
  let mut (plain, nested) := (#[], #[])
  for outer in theory.operations do
    let isMembership := outer.template.getUsedConstants.contains ``Membership.mem
    unless outer.defined || isMembership do continue
    if outer.defined then plain := plain ++ (← applied outer fun xs => theory.subject? (outer.template.beta xs) xs).toArray
    for type in outer.inputs, position in 0...* do
      for inner in theory.operations do
        if inner.output != type || isMembership && !inner.defined then continue
        let subject? ← applied outer fun xs => applied inner fun ys => do
          let (argument, term) := (inner.template.beta ys, outer.template.beta (xs.set! position (inner.template.beta ys)))
          let isConstructor := (← isConstructorApp argument) || argument.nat?.isSome
          unless inner.defined || isConstructor || argument.isAppOf ``HAppend.hAppend || argument.isAppOf ``HAdd.hAdd do return none
          -- On a constructor in the place of its recursion, it just unfolds.
          let recursive := (recursion? env term.getAppFn.constName).bind (·.position?)
          if isConstructor && recursive.all (term.getArg! · == argument) then return none
          theory.subject? term (xs.take position ++ ys ++ xs.drop (position + 1))
        nested := nested ++ subject?.toArray
  return (plain ++ nested.insertionSort (·.types.size < ·.types.size)).filter (!·.types.isEmpty)

end Tacwright.Discovery
