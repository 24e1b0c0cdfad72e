import Tacwright.Discovery.Signature

/-!
Boyer and Moore's generalisations, each kept only if it survives testing: use the induction
hypothesis and throw it away, put variables for terms, rename occurrences apart, and drop premises.
-/

namespace Tacwright.Discovery
open Lean Meta Testing

private def replaced (old new term : Expr) : Expr := term.replace fun part => if part == old then some new else none

private def passing? (premises : Array Expr) (conclusion : Expr) : TestM (Option Expr) := do
  let some claim ← claimOf? premises conclusion | return none
  if (sides? conclusion).any (fun (left, right) => left == right) || premises.contains conclusion then return none
  return if ← isTypeCorrect claim <&&> plausible premises conclusion then some claim else none

/-- A premise that fixes or bounds a variable gives way to that value. -/
private partial def substituted (claim : Expr) : TestM Expr := opening claim fun _ premises conclusion => do
  for premise in premises, index in 0...* do
    let some (left, right) := (premise.eq?.map (·.2)) <|> ((premise.app4? ``LE.le).map (·.2.2)) <|> premise.iff? <|>
      ((premise.app3? ``List.Perm).map (·.2)) | continue
    for (x, value) in [(right, left), (left, right)] do
      if !x.isFVar || value.containsFVar x.fvarId! then continue
      if let some simpler ← passing? ((premises.eraseIdx! index).map (·.replaceFVar x value)) (conclusion.replaceFVar x value) then
        return ← substituted simpler
  return claim

private def trimmed (claim : Expr) : TestM Expr := opening claim fun _ premises conclusion => do
  if premises.isEmpty then return claim
  if let some bare ← passing? #[] conclusion then return bare
  let weighed ← premises.mapM fun premise => return (premise, ← weight premise)
  let mut (kept, claim) := (premises, claim)
  for (premise, _) in weighed.insertionSort (·.2 > ·.2) do
    if kept.size == 1 then break
    if let some smaller ← passing? (kept.erase premise) conclusion then (kept, claim) := (kept.erase premise, smaller)
  return claim

/-- The terms for which a variable might stand, the largest first. -/
private def cuttable (premises : Array Expr) (conclusion : Expr) : MetaM (Array Expr) := do
  let own ← (← parts conclusion).filterM fun part => do
    if part.isFVar || part.isConstOf ``Bool.true || part.isConstOf ``Bool.false || (← isType part) || (← isProof part) then return false
    if (← whnfR (← inferType part)).isForall && (← isClosed part) then return false
    return !(sides? conclusion).any (fun (left, right) => part == left || part == right) || premises.any (part.occurs ·)
  let weighed ← own.mapM fun part => return (part, ← weight part)
  return ((weighed.insertionSort (·.2 > ·.2)).map (·.1)).take 14

/-- `term` with its occurrence number `wanted` of `old` replaced. The state counts them. -/
private partial def replacedOnce (old new : Expr) (wanted : Nat) (term : Expr) : StateM Nat Expr := do
  if term == old then return if (← getModify (· + 1)) == wanted then new else old
  let .app function argument := term | return term
  return .app (← replacedOnce old new wanted function) (← replacedOnce old new wanted argument)

/-- One step more general, if there is such a claim that passes the tests. -/
private def widened? (claim : Expr) : TestM (Option Expr) := opening claim fun variables premises conclusion => do
  for part in ← cuttable premises conclusion do
    let wider? ← withLocalDeclD `x (← inferType part) fun x => passing? (premises.map (replaced part x)) (replaced part x conclusion)
    if let some wider := wider? then return some wider
  let some (left, right) := sides? conclusion | return none
  let equate (left right : Expr) := mkApp2 conclusion.appFn!.appFn! left right
  -- What both sides do alike to different arguments.
  if left.getAppFn == right.getAppFn && left.getAppNumArgs == right.getAppNumArgs then
    if let #[(a, b)] := (left.getAppArgs.zip right.getAppArgs).filter fun (a, b) => a != b then
      if let some equation ← attempt? (mkEq a b) then
        if let some inner ← passing? premises equation then return some inner
  for old in variables ++ (← cuttable #[] conclusion).filter (!·.hasFVar) do
    let count (side : Expr) := ((replacedOnce old old 0 side).run 0).2
    if count left == 0 || count right == 0 || count left + count right < 3 || premises.any (old.occurs ·) then continue
    let apart? ← withLocalDeclD `x (← inferType old) fun x =>
      (List.range (min (count left) 3)).findSomeM? fun i => (List.range (min (count right) 3)).findSomeM? fun j =>
        passing? premises (equate ((replacedOnce old x i left).run' 0) ((replacedOnce old x j right).run' 0))
    if let some apart := apart? then return some apart
  return none

private def height (env : Environment) (term : Expr) : Nat :=
  if !isDefined env term then 0 else match env.find? term.getAppFn.constName with
    | some (.defnInfo info) => (if isOwn env info.name then 1000 else 1) + info.hints.getHeightEx.toNat
    | _ => 1

/-- Turns an equation so that `simp` gets rid of the function that was defined last. -/
private def oriented (claim : Expr) : TestM Expr := opening claim fun _ premises conclusion => do
  let some (left, right) := sides? conclusion | return claim
  let env ← getEnv
  if (algebra? env conclusion).isSome then return claim
  let highest (side : Expr) : MetaM Nat := return (← parts side).foldl (max · <| height env ·) 0
  let rank (side : Expr) : MetaM (List Nat) :=
    return [(collectFVars {} side).fvarIds.size, ← highest side, (symbolsIn env #[side]).size, height env side, ← weight side]
  if (← rank right) ≤ (← rank left) then return claim
  return (← claimOf? premises (mkApp2 conclusion.appFn!.appFn! right left)).getD claim

/-- A claim that passes the tests, as general as it can be made; and then as it was after the first step. -/
def generalisations (claim : Expr) : TestM (Array Expr) := do
  let mut steps := #[]
  let mut current := claim
  for _ in [0:6] do
    let some wider ← widened? current | break
    current ← substituted wider
    steps := steps.push current
  let mut widest ← trimmed current
  if widest != current then
    for _ in [0:3] do widest := (← widened? widest).getD widest
  (#[widest] ++ (← (steps.pop.take 1).mapM trimmed)).mapM oriented

/-- A universal fact, at the terms of the target that it speaks of. A bounded one stays as it is. -/
def instancesOf (target fact : Expr) : MetaM (Array Expr) := do
  unless fact.isForall && !fact.isArrow do return #[fact]
  let env ← getEnv
  let rule := Matching.Rule.of fact
  let count := (rule.binders.takeWhile (!·.isPremise)).size
  let mut found := #[]
  for pattern in (Matching.subterms env rule.conclusion).filter (isDefined env) do
    for part in ← parts target do
      let some { bindings, .. } := Matching.extend env pattern part rule.binders.size rule.unmatched | continue
      let some values := (bindings.take count).mapM id | continue
      let instance' ← instantiateForall fact values
      if !found.contains instance' && (← isTypeCorrect instance') then found := found.push instance'
  return if found.isEmpty && count < rule.binders.size then #[fact] else found.take 2

/-- The goal as it is, and with each equation among its facts used and thrown away. -/
private def fertilised (facts : Array Expr) (target : Expr) : Array (Array Expr × Expr) := Id.run do
  let mut found := #[]
  for fact in facts do
    let some (left, right) := sides? fact | continue
    for (old, new) in [(left, right), (right, left)] do
      unless old.isApp && old.hasFVar && old.occurs target do continue
      let oneSide := (sides? target).elim #[] fun (a, b) =>
        #[mkApp2 target.appFn!.appFn! (replaced old new a) b, mkApp2 target.appFn!.appFn! a (replaced old new b)]
      for result in #[replaced old new target] ++ oneSide do
        if result != target && !found.any (·.2 == result) then found := found.push (facts.erase fact, result)
  return #[(facts, target)] ++ found.take 3

/--
A call that no variable can replace may give way to one that has an invariant. That takes two
claims: the goal given the invariant, and that the call has it.
-/
private def throughInvariants (signature : Signature) (facts : Array Expr) (target : Expr) : TestM (Array Expr) := do
  let env ← getEnv
  for call in (← cuttable facts target).filter fun part => isDefined env part || !part.hasFVar do
    let type ← normalType (← inferType call)
    for operation in signature.operations do
      let output := signature.types[operation.output]!
      unless operation.defined && operation.inputs.map (signature.types[·]!) == #[type] && (output.isProp || output.isConstOf ``Bool) do continue
      let invariant (value : Expr) : MetaM Expr :=
        if output.isProp then pure (operation.template.beta #[value]) else mkEq (operation.template.beta #[value]) (mkConst ``Bool.true)
      if facts.contains (← invariant call) || target == (← invariant call) then continue
      let some established ← passing? facts (← invariant call) | continue
      let used? ← withLocalDeclD `x type fun x => do
        let (premises, conclusion) := (facts.map (replaced call x), replaced call x target)
        if ← plausible premises conclusion then return none
        let premises := premises.push (← invariant x)
        -- A relation that its rules can only build up is hard to test in a conclusion, so it need only go unrefuted.
        let isKept := output.isProp && conclusion.getAppFn == (← invariant x).getAppFn
        let some space ← Space.of? #[conclusion] premises | return none
        if isKept && (← space.test conclusion 24).counterexample?.isNone then claimOf? premises conclusion else passing? premises conclusion
      if let some used := used? then return (← generalisations used).take 1 |>.push (← trimmed established)
  return #[]

/-- What a hypothesis needs before it can be used, as far as the other facts seem to give it. -/
private def missingPremises (facts : Array Expr) : TestM (Array Expr) := do
  let env ← getEnv
  let (rules, plain) := facts.partition (·.isForall)
  let wanted := (rules.filter (·.isArrow)).map (·.bindingDomain!) |>.filter fun premise =>
    !plain.contains premise && (premise.find? (isDefined env)).isSome
  (wanted.take 2).flatMapM fun premise => do (← passing? plain premise).elim (pure #[]) (Array.take (i := 1) <$> generalisations ·)

/-- Two facts that never hold together, in a case for which no values can be found. -/
private def contradictions (facts : Array Expr) : TestM (Array Expr) := do
  let env ← getEnv
  let calls := (facts.filter fun fact => !fact.isForall && (fact.find? (isDefined env)).isSome).take 5
  if calls.size < 2 then return #[]
  let some space ← Space.of? calls calls | return #[]
  if (← space.test (mkConst ``True) 16).passed > 0 then return #[]
  let pairs := calls.zipIdx.flatMap fun (b, index) => (calls.take index).filterMap fun a =>
    if (collectFVars {} a).fvarIds.any b.containsFVar then some (a, b) else none
  let found? ← pairs.findSomeM? fun (a, b) => [(a, b), (b, a)].findSomeM? fun (given, denied) =>
    passing? #[given] (denied.not?.getD (mkNot denied))
  found?.elim (pure #[]) (Array.take (i := 1) <$> generalisations ·)

/-- The two directions of an equivalence with a relation on one side, which need different inductions. -/
private def directions (facts : Array Expr) (target : Expr) : TestM (Array Expr) := do
  let (env, some (left, right)) := (← getEnv, target.iff?) | return #[]
  unless [left, right].any fun side => isDefined env side && isInductiveCore env side.getAppFn.constName do return #[]
  if facts.any fun fact => fact.getForallBody.iff?.isSome then return #[]
  #[(left, right), (right, left)].filterMapM fun (given, wanted) => do (← passing? (facts.push given) wanted).mapM (substituted ·)

/-- Claims from which the goal follows. -/
def generalise (signature : Signature) (facts : Array Expr) (target : Expr) : TestM (Array Expr) := do
  let facts := (← facts.flatMapM (instancesOf target ·)).take 8
  let needed := (← contradictions facts) ++ (← missingPremises facts) ++ (← directions facts target)
  let invariant ← throughInvariants signature facts target
  let general ← (fertilised facts target).flatMapM fun (premises, conclusion) => do
    -- Needless premises can mislead the generalisation, but they may also be what allows it.
    let bare ← if premises.isEmpty then pure #[] else (← passing? #[] conclusion).elim (pure #[]) generalisations
    let bare ← (bare.take 1).filterM fun claim => return (← weight claim) < (← weight conclusion)
    return bare ++ (← (← passing? premises conclusion).elim (pure #[]) generalisations)
  return needed ++ general ++ invariant

/-- Two claims as one about a variable that they share, so that one induction can prove both. -/
def conjoined? (first second : Expr) : TestM (Option Expr) :=
  forallTelescope first fun xs left => forallTelescope second fun ys right => do
    let pairs ← (xs.flatMap fun x => ys.map (x, ·)).filterMapM fun (x, y) => do
      let type ← inferType x
      let some (.inductInfo info) := (← getEnv).find? type.getAppFn.constName | return none
      let fits := info.isRec && type == (← inferType y) && (← isClosed type) && (← isData x)
      return if fits then some (x, y, (info.name == ``Nat).toNat) else none
    let some (x, y, _) := (pairs.insertionSort (·.2.2 < ·.2.2))[0]? | return none
    claimOf? #[] (mkAnd (← mkForallFVars (xs.erase x) left) ((← mkForallFVars (ys.erase y) right).replaceFVar y x))

end Tacwright.Discovery
