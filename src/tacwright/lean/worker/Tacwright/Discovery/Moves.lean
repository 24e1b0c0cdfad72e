import Tacwright.Discovery.Subjects

/-! The few inductions and case splits that a goal's definitions call for, as tactics. -/

namespace Tacwright.Discovery
open Lean Meta Testing

structure Moves where
  /-- Brings in the binders of the target, if it has any. -/
  intro : Option String
  /-- The likeliest first. -/
  inductions : Array String
  splits : Array String
  /-- Those of the splits that take a hypothesis apart, and so lose nothing. -/
  inversions : Array String
  /-- What `simp` is to unfold. -/
  simp : Array String
  /-- Definitions that are by cases, or that only look at a call's result. A lemma about one may serve better than its body. -/
  folded : Array String
  grind : Array String
  /-- The constructors of the user's predicates. -/
  rules : Array String
  /-- The defined functions and predicates on which the goal depends. -/
  symbols : Array String
  /-- Whether one of those is the user's own, and recursive. -/
  recursive : Bool
  /-- Whether one of those has an accumulator, as a fold has, or is a `for` loop. -/
  iterative : Bool
  /-- Leaves a goal with only the types and instances in its context, at which lemmas can be stated. -/
  clear : String
  deriving ToJson

private def relation? (type : Expr) : MetaM (Option InductiveVal) := do
  let some (.inductInfo info) := (← getEnv).find? (← whnfR type).getAppFn.constName | return none
  return if isDefined (← getEnv) (mkConst info.name) then some info else none

private def isBranching (env : Environment) (name : Name) : Bool :=
  isOwn env name && (env.find? name >>= (·.value?)).any fun value => (value.find? (isMatcherAppCore env)).isSome

private def namesIn (terms : Array Expr) : MetaM (Array Name) := (terms.foldl collectFVars {}).fvarIds.mapM (·.getUserName)

private def generalising (names : Array Name) : String :=
  if names.isEmpty then "" else " generalizing " ++ " ".intercalate (names.map toString).toList

/-- Scores each variable by the calls that would unfold if it were a constructor. -/
private def inductionsFor (hidden : Array Name) (facts : Array Expr) (target : Expr) : MetaM (Array String) := do
  let env ← getEnv
  let unfolded (term : Expr) := deltaExpand term fun name => isOwn env name && (recursion? env name).isNone && isDefined env (mkConst name)
  let isRecursive (call : Expr) := (recursion? env call.getAppFn.constName).isSome
  let sources : Array (Expr × Nat) := #[(target, 4)] ++ facts.map (·, 2)
  let calls : Array (Expr × Nat) ← sources.flatMapM fun (term, worth) =>
    return ((Matching.subterms env (← unfolded term)).filter isRecursive).map (·, worth)
  let changing ← calls.flatMapM fun (call, _) => return (← changingPositions call.getAppFn.constName).filterMap (call.getAppArgs[·]?)
  let hyps ← visibleHypotheses
  let data ← hyps.filterM fun hyp => isData hyp.toExpr <&&> not <$> isParameter hyp.toExpr
  let others (fixed : Array Expr) (all : Bool) : MetaM (Array Name) := return (← data.filterM fun hyp => do
    return !fixed.any (fun term => term.containsFVar hyp.fvarId || term.isFVar && hyp.type.containsFVar term.fvarId!)
      && (if all then #[target] ++ facts else changing).any (·.containsFVar hyp.fvarId) && (← isClass? hyp.type).isNone).map (·.userName)
  let mut found : Array (String × Nat) := #[]
  for hyp in data do
    let some (.inductInfo info) := env.find? (← whnfR hyp.type).getAppFn.constName | continue
    unless info.isRec && !info.isNested && info.all.length == 1 && (#[target] ++ facts).any (·.containsFVar hyp.fvarId) do continue
    let score := calls.foldl (init := 0) fun score (call, worth) =>
      if ((recursion? env call.getAppFn.constName).bind (·.position?)).any (call.getAppArgs[·]? == some hyp.toExpr) then score + worth else score
    if score == 0 && (info.name == ``Nat && !calls.isEmpty || !target.containsFVar hyp.fvarId) then continue
    let general ← others #[hyp.toExpr, hyp.type] (← (Matching.subterms env target).anyM fun part => pure !part.hasLooseBVars <&&> (·.isSome) <$> relation? part)
    -- Boyer and Moore's flaw: a call that hands the variable on, or adds to it, will not match the induction hypothesis.
    let flaws ← calls.filterM fun (call, _) => do
      let moving ← changingPositions call.getAppFn.constName
      return call.getAppArgs.zipIdx.any fun (argument, position) => argument == hyp.toExpr &&
        (!moving.contains position || accumulates env call.getAppFn.constName && (recursion? env call.getAppFn.constName).any (·.position?.any (· != position)))
    found := found.push (naming hidden (general.push hyp.userName) ++ s!"induction {hyp.userName}{generalising general}",
      2 * (score - flaws.foldl (· + ·.2) 0 / 2) + 1)
  for hyp in hyps.reverse do
    let some info ← relation? hyp.type | continue
    let arguments := (← whnfR hyp.type).getAppArgs
    let indices := arguments.drop info.numParams
    unless info.isRec && info.all.length == 1 && indices.all (·.isFVar) && indices.toList.eraseDups.length == indices.size do continue
    let general ← others arguments true
    let unfolds := calls.any fun (call, _) => call.getAppArgs.any indices.contains
    found := found.push (naming hidden (general.push hyp.userName) ++ s!"induction {hyp.userName}{generalising general}",
      (if isOwn env info.name then 18 else 6) + if unfolds then 8 else 0)
  let visible := (#[target] ++ facts).flatMap (Matching.subterms env ·)
  for call in (visible.toList.eraseDups.filter fun call => isDefined env call && !call.hasLooseBVars && isOwn env call.getAppFn.constName).take 8 do
    let name := call.getAppFn.constName
    let some text ← spellTerm? call | continue
    if (← whnfR (← inferType call)).isForall then continue
    if let some { body, position? } := recursion? env name then
      let targets := (← changingPositions name).filterMap (call.getAppArgs[·]?)
      unless targets.all (·.isFVar) && targets.toList.eraseDups.length == targets.size do continue
      let general ← others #[call] false
      -- Its own scheme is worth more than a variable's where it has more cases than the type.
      let type := position?.bind (call.getAppArgs[·]?)
      let constructors ← type.mapM fun x => return (← getConstInfoInduct (← whnf (← inferType x)).getAppFn.constName).ctors.length
      let cases := (← getEqnsFor? name).elim 0 (·.size)
      let special := constructors != some cases || ((body.find? fun part => part.isIte || part.isDIte).isSome && isOwn env name)
      let score := (found.filter fun (tactic, _) => type.any fun x => hyps.any fun hyp =>
        hyp.toExpr == x && (tactic.splitOn " ").contains (toString hyp.userName)).foldl (max · ·.2) 0
      found := found.push (naming hidden (general ++ (← namesIn #[call])) ++ s!"fun_induction {text}{generalising general}",
        if position?.isNone then 30 else if special then score + 1 else 0)
    else if isBranching env name then
      found := found.push (naming hidden (← namesIn #[call]) ++ s!"fun_cases {text}", if call.getAppArgs.all (·.isFVar) then 20 else 2)
  return ((found.filter (·.2 > 0)).insertionSort (·.2 > ·.2)).map (·.1)

/-- The term that keeps a `match` from choosing its branch. -/
private partial def blocker? (term : Expr) : MetaM (Option Expr) := do
  let term ← whnfCore term
  if let .stuck inner ← reduceMatcher? term then return ← blocker? inner
  let name := term.getAppFn.constName
  let major? ← match (← getEnv).find? name with
    | some (.recInfo info) => pure (some info.getMajorIdx)
    | some _ => pure ((← getCasesInfo? name).map (·.discrPos))
    | none => pure none
  return major?.bind (term.getAppArgs[·]?)

/-- The term that keeps a call of a recursive function from unfolding. -/
private def awaited? (call : Expr) : MetaM (Option Expr) := do
  let .const name levels := call.getAppFn | return none
  let some { body, .. } := recursion? (← getEnv) name | return none
  blocker? ((body.instantiateLevelParams (← getConstInfo name).levelParams levels).beta call.getAppArgs)

/-- That a larger exponent gives a larger power, which arithmetic tactics do not know. -/
private def monotonicity? (hidden : Array Name) (facts : Array Expr) (target : Expr) : TestM (Option String) := do
  let powers := (← (#[target] ++ facts).foldlM (fun found term => parts term found) #[]).filterMap fun part => do
    guard (part.isAppOfArity ``HPow.hPow 6 && (part.getArg! 0).isConstOf ``Nat && part.appArg!.hasFVar)
    let exponent := part.appArg!
    let bare := if exponent.isAppOfArity ``HAdd.hAdd 6 && exponent.appArg!.nat?.isSome then exponent.appFn!.appArg! else exponent
    return (← (part.getArg! 4).nat?.filter (· > 1), bare)
  if facts.any fun fact => fact.isArrow && fact.bindingBody!.isAppOf ``LE.le && (fact.bindingBody!.appArg!).isAppOf ``HPow.hPow then return none
  let powers := powers.toList.eraseDups.take 4
  let pairs := powers.flatMap fun (base, a) => (powers.filter fun (same, b) => same == base && a != b).map (base, a, ·.2)
  let likely ← pairs.filterM fun (_, a, b) => pure (pairs.length ≤ 2) <||> plausible facts (mkNatLE a b) 24
  let lines ← likely.filterMapM fun (base, a, b) => OptionT.run do
    let spelt (term : Expr) : OptionT TestM String := parenthesised <$> OptionT.mk (spellTerm? term)
    return s!"have := @Nat.pow_le_pow_right {base} (by decide) {← spelt a} {← spelt b}"
  if lines.isEmpty then return none
  return naming hidden (← namesIn (likely.toArray.flatMap fun (_, a, b) => #[a, b])) ++ "\n".intercalate lines

private def splitsFor (hidden : Array Name) (facts : Array Expr) (target : Expr) : TestM (Array String) := do
  let env ← getEnv
  let hyps ← visibleHypotheses
  let shows (type : Expr) : MetaM Bool := do
    let some info ← relation? type | return false
    pure (!info.isRec) <||> ((← whnfR type).getAppArgs.drop info.numParams).anyM (isConstructorApp ·)
  let branches (term : Expr) (ifs : Bool) := (term.find? fun part =>
    !part.hasLooseBVars && (isMatcherAppCore env part || ifs && (part.isIte || part.isDIte))).isSome
  let mut found := (← monotonicity? hidden facts target).toArray
  if branches target true then found := found.push "split"
  for hyp in hyps.reverse do
    if ← shows hyp.type then found := found.push (naming hidden #[hyp.userName] ++ s!"cases {hyp.userName}")
    if facts.contains hyp.type && branches hyp.type false then
      found := found.push (naming hidden #[hyp.userName] ++ s!"split at {hyp.userName}")
  if ← shows target then found := found.push "constructor"
  for hyp in hyps.reverse do
    if [``Or, ``And, ``Exists].any hyp.type.isAppOf && facts.any (·.occurs hyp.type) then
      found := found.push (naming hidden #[hyp.userName] ++ s!"cases {hyp.userName}")
  -- A call that has some of the constructors that it needs, and waits for one more.
  for call in (← (#[target] ++ facts).foldlM (fun found term => parts term found) #[]).filter (isDefined env) do
    let some { position?, .. } := recursion? env call.getAppFn.constName | continue
    unless ← (position?.elim call.getAppArgs (call.getAppArgs[·]?.toArray)).anyM (isConstructorApp' ·) do continue
    let some blocker ← awaited? call | continue
    let blocker := ((← awaited? blocker).filter (·.isFVar)).getD blocker
    let some text ← spellTerm? blocker | continue
    let fresh := (← getLCtx).getUnusedName `heq
    let equation := if blocker.isFVar then "" else s!"{fresh} : "
    found := found.push (naming hidden (← namesIn #[blocker]) ++ s!"cases {equation}{text}")
  if target.isAppOf ``And || target.isAppOf ``Iff then found := found.push "constructor"
  return found.toList.eraseDups.toArray

/-- Whether one of its equations applies to its own right side, as that of a loop on `if` does. -/
private def unfoldsForEver (name : Name) : MetaM Bool := do
  if (recursion? (← getEnv) name).isNone then return false
  ((← getEqnsFor? name).getD #[]).anyM fun equation => return loops (← getEnv) (← getConstInfo equation).type

def movesFor (goal : MVarId) : TestM Moves := withNames goal fun hidden => do
  let env ← getEnv
  let named := (← mkFreshExprMVar (← goal.getType)).mvarId!
  let locals := (← (← visibleHypotheses).filterM (not <$> isParameter ·.toExpr)).map (·.userName)
  let clear := naming hidden locals ++ "refine False.elim ?_" ++ String.join (locals.reverse.map (s!"\ntry clear {·}")).toList
  let isOpen := (← instantiateMVars (← goal.getType)).cleanupAnnotations.isForall
  withGoal named fun facts target => do
    let found := symbolsIn env (#[target] ++ facts)
    let (relations, functions) := (found.filter (isOwn env)).partition (isInductiveCore env)
    let unfolded := (← functions.filterM (not <$> isInstance ·)).take 16
    let calls := (#[target] ++ facts).flatMap (Matching.subterms env ·)
    let isFolded (name : Name) : MetaM Bool := do
      let some (.defnInfo { value, .. }) := env.find? name | return false
      let branches := isBranching env name || value.getLambdaBody.isIte || value.getLambdaBody.isDIte
      let isSubject ← calls.anyM fun call => pure (call.isAppOf name) <&&> return (← visibleArguments call).all (·.isFVar)
      let observes ← calls.anyM fun call => pure (call.isAppOf name) <&&>
        return (← visibleArguments call).any fun argument => argument.hasFVar && isDefined env argument && isOwn env argument.getAppFn.constName
      return (if branches then !isSubject else observes) && (recursion? env name).isNone && !value.getUsedConstants.contains ``ForIn.forIn
    let splits ← if isOpen then pure #[] else splitsFor hidden facts target
    let proofs ← (← visibleHypotheses).filterM (isProp ·.type)
    return {
      splits, inversions := splits.filter fun split => proofs.any fun hyp => split.endsWith s!"cases {hyp.userName}",
      intro := if isOpen then some "intros" else none,
      inductions := ← if isOpen then pure #[] else inductionsFor hidden facts target,
      simp := ← (← unfolded.filterM fun name => not <$> (unfoldsForEver name <||> isFolded name)).mapM (spell ·),
      rules := ← ((← relations.flatMapM fun name => return (← getConstInfoInduct name).ctors.toArray).take 24).mapM (spell ·),
      folded := ← (← unfolded.filterM (isFolded ·)).mapM (spell ·),
      grind := ← ((← unfolded.filterM (not <$> isReducible ·)) ++ relations.take 6).mapM (spell ·), symbols := found.map toString, clear,
      iterative := found.any fun name => accumulates env name ||
        isOwn env name && (env.find? name >>= (·.value?)).any (·.getUsedConstants.any [``ForIn.forIn, ``ForIn'.forIn', ``Array.foldl].contains),
      recursive := (found.filter (isOwn env)).any fun name => (recursion? env name).isSome || isInductiveCore env name }

end Tacwright.Discovery
