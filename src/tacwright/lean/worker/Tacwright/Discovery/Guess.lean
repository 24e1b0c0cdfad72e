import Tacwright.Discovery.Clauses
import Tacwright.Discovery.Invariants
import Tacwright.Discovery.Moves

/-! Puts the mechanisms to work on a goal. Each has a name, by which it can be turned off. -/

namespace Tacwright.Discovery
open Lean Meta Testing

/-- Associativity is stated the way that Lean's own class has it. -/
private def standard (claim : Expr) : TestM Expr := opening claim fun _ premises conclusion => do
  let some (left, right) := sides? conclusion | return claim
  unless (algebra? (← getEnv) (mkApp2 conclusion.appFn!.appFn! right left)).any (·.1 == ``Std.Associative) do return claim
  return (← mirrored? premises conclusion).getD claim

/-- Leaves out a law that is a special case of another. -/
private def described (claims : Array (String × Expr)) : TestM (Array Conjecture) := do
  let env ← getEnv
  let claims ← claims.mapM fun (source, claim) => return (source, ← standard claim)
  let general := (claims.map (Matching.Rule.of ·.2)).filter (·.binders.all (!·.isPremise))
  let isSpecial (rule : Matching.Rule) := general.any fun other =>
    covers env other.binders.size other.conclusion rule.conclusion && !covers env rule.binders.size rule.conclusion other.conclusion
  let all ← (claims.filter fun (_, claim) => !isSpecial (.of claim)).filterMapM fun (source, claim) => describeClaim? source claim
  return all.foldl (init := #[]) fun kept one => if kept.any ([one.signature, one.mirror].contains ·.signature) then kept else kept.push one

/-- Commutativity and associativity, of the operations that stand inside themselves in the goal. -/
private def algebraIn (target : Expr) : TestM (Array Expr) := do
  let env ← getEnv
  let operations := (← parts target).filterMap fun
    | call@(.app (.app operation a) b) => if isDefined env call && [a, b].any (operation.occurs ·) then some operation else none
    | _ => none
  operations.toList.eraseDups.toArray.flatMapM fun operation => do
    let .forallE _ type .. ← whnfR (← inferType operation) | return #[]
    withLocalDeclsDND (.replicate 3 (`x, type)) fun xs => do
      let (a, b, c, join) := (xs[0]!, xs[1]!, xs[2]!, mkApp2 operation)
      #[(join (join a b) c, join a (join b c)), (join a b, join b a)].filterMapM fun (left, right) => do
        unless ← isTypeCorrect left <&&> isTypeCorrect right do return none
        (← claimOf? #[] (← mkEq left right)).filterM (passes ·)

/-- A mechanism that fails on a goal only has nothing to say about it. -/
private def carefully (action : TestM (Array α)) : TestM (Array α) := do
  if ← isLate then return #[]
  try action catch _ => pure #[]

/-- Gives `action` at most half of the time that is left. -/
private def sharing (action : TestM α) : TestM α := do
  let now ← IO.monoMsNow
  withReader (fun tester => { tester with deadline := now + (tester.deadline - now) / 2 }) action

private def predicatesIn (theory : Theory) (facts : Array Expr) : Array Name :=
  let own := theory.operations.filter fun operation =>
    operation.defined && operation.inputs.size == 1 && (operation.output == 0 || theory.types[operation.output]!.isConstOf ``Bool)
  own.map (·.template.getLambdaBody.getAppFn.constName) ++
    facts.filterMap fun fact => if fact.eq?.isSome then none else fact.getAppFn.constName?

/-- Lemmas that might get a stuck goal moving. Only those from `sources` are looked for. -/
def guess (goal : MVarId) (sources : Array String) (effort : Nat) (memory : IO.Ref Memory) : TestM (Array Conjecture) :=
  withGoal goal fun facts target => do
    -- `simp` has unfolded what it could, but a law is often about a definition as the user named it.
    let targets := #[target] ++ (← carefully (refolded target)).take 3
    let terms := targets ++ facts
    let signature ← signatureOf terms
    let from' (source : String) (action : TestM (Array Expr)) : TestM (Array (String × Expr)) := do
      if sources.contains source then return (← carefully action).map (source, ·) else return #[]
    let mut found ← from' "generalise" (sharing (generalise signature facts target))
    found := found ++ (← from' "stuck-lemmas" (algebraIn target))
    let mut settled : Array Subject := #[]
    if let some theory ← Theory.of? signature memory then
      let compares := (target.find? fun part => part.isAppOf ``LE.le || part.isAppOf ``LT.lt).isSome
      let wishes := { conditions := predicatesIn theory facts, bounds := compares, terms : Wishes }
      let subjects ← carefully (theory.subjectsIn targets facts)
      for subject in subjects.take (10 + 8 * effort) do
        -- A law about a part of this subject says all that one about the whole would.
        let env ← getEnv
        if settled.any fun known => (Matching.subterms env subject.expr).any (covers env known.types.size known.expr) then continue
        let source := if subject.expr.getUsedConstants.any (accumulates env) then "accumulators" else "stuck-lemmas"
        -- An invariant that the goal does not mention is at first asked only of a loop.
        let unasked := effort > 0 || source == "accumulators"
        let conditions := wishes.conditions.filter fun name => unasked || terms.any (·.getUsedConstants.contains name)
        let laws ← from' source (theory.lawsFor subject { wishes with conditions } effort)
        let rewrites := laws.any fun (_, law) => !loops env law && (Matching.Rule.of law).binders.all (!·.isPremise)
        if rewrites && (← weight subject.expr) > subject.types.size + 1 then settled := settled.push subject
        found := found ++ laws
      found := found ++ (← from' "invariants" (theory.invariants facts target))
    if settled.isEmpty || effort > 0 then found := found ++ (← from' "stuck-lemmas" (clauses facts target))
    described found

/-- The laws about the small terms from number `start` on, and where to go on from, if any are left. -/
def explore (terms : Array Expr) (start count : Nat) (memory : IO.Ref Memory) : TestM (Array Conjecture × Option Nat) := do
  let some theory ← Theory.of? (← signatureOf terms) memory | return (#[], none)
  let subjects ← theory.smallSubjects
  let laws ← (subjects.extract start (start + count)).flatMapM fun subject => carefully do
    (·.take 1) <$> theory.lawsFor subject { conditions := predicatesIn theory #[] } 1
  return (← described (laws.map ("exploration", ·)), if start + count < subjects.size then some (start + count) else none)

/-- The file's own functions and predicates. A type variable in scope stands for theirs, or else `Nat` does. -/
def definedHere : MetaM (Array Expr) := do
  let env ← getEnv
  let types := ((← visibleHypotheses).filter (·.type == mkSort 1)).map (·.toExpr) |>.back?.toArray.push (mkConst ``Nat)
  ((declaredHere env).filter (isDefined env <| mkConst ·.name)).filterMapM fun info => types.findSomeM? fun type => attempt? do
    guard (!(← isInstance info.name) && !isAuxRecursor env info.name && !isNoConfusion env info.name)
    guard (← findDeclarationRanges? info.name).isSome
    let mut term := Lean.mkConst info.name (info.levelParams.map fun _ => .zero)
    repeat
      let .forallE _ domain _ binder ← whnfR (← inferType term) | break
      if domain.isSort && !domain.isProp then term := mkApp term type
      else if binder.isInstImplicit then term := mkApp term (← synthInstance domain)
      else break
    etaExpand term

/-- The hypotheses on which the proof of `goal` rests. One that was only restated does not count. -/
def usedHypotheses (goal : MVarId) : MetaM (Array String) := goal.withContext do
  let proof ← Core.transform (← instantiateMVars (.mvar goal)) (post := fun
    | .letE _ _ _ body _ => return if body.hasLooseBVar 0 then .continue else .done (body.lowerLooseBVars 1 1)
    | term => return if term.isHeadBetaTarget then .done term.headBeta else .continue)
  return ((← visibleHypotheses).filter (proof.containsFVar ·.fvarId)).map (toString ·.userName)

end Tacwright.Discovery
