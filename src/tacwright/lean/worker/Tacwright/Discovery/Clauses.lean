import Tacwright.Discovery.Generalise

/-!
Finds how the atoms of a goal depend on each other. If no test has `t.All (· < v)` and `a ∈ t.items`
without `a < v`, then that implication may be the fact that a case analysis lacks.
-/

namespace Tacwright.Discovery
open Lean Meta Testing

private partial def atomsIn (found : Array Expr) (proposition : Expr) : MetaM (Array Expr) := do
  let proposition := Matching.normalize proposition
  if proposition.isArrow then return ← #[proposition.bindingDomain!, proposition.bindingBody!].foldlM atomsIn found
  if [``And, ``Or, ``Iff, ``Not].any proposition.isAppOf then return ← proposition.getAppArgs.foldlM atomsIn found
  if let some branching := proposition.find? fun part => part.isIte && !part.hasLooseBVars then
    let branch (position : Nat) := proposition.replace fun part => if part == branching then branching.getArg! position else none
    return ← if found.size > 24 then pure found else #[branching.getArg! 1, branch 3, branch 4].foldlM atomsIn found
  return if found.contains proposition || !proposition.hasFVar then found else found.push proposition

private structure Tally where
  proposition : Expr
  /-- The set of samples in which it holds. -/
  truths : Nat
  deriving Inhabited

private def samples := 240

private def isCommon (set : Nat) : Bool := (List.range 2).foldl (fun set _ => set &&& (set - 1)) set != 0

/-- Sets of two or three literals that never hold together, though any fewer of them often do. -/
private def conflicts (literals : Array Tally) : Array (Array Tally) := Id.run do
  let mut found := #[]
  for a in literals, i in 0...* do
    for b in literals.take (i - i % 2), j in 0...* do
      let both := a.truths &&& b.truths
      if both == 0 then found := found.push #[b, a]
      unless isCommon both do continue
      for c in literals.take (j - j % 2) do
        if both &&& c.truths == 0 && isCommon (a.truths &&& c.truths) && isCommon (b.truths &&& c.truths) then found := found.push #[c, b, a]
  return found

def clauses (facts : Array Expr) (target : Expr) : TestM (Array Expr) := do
  let env ← getEnv
  let atoms := (← (#[target] ++ (← facts.flatMapM (instancesOf target ·))).foldlM (atomsIn · ·) #[]).take 18
  let isCall (atom : Expr) := (atom.find? (isDefined env)).isSome
  if atoms.countP isCall < 2 then return #[]
  let some space ← Space.of? atoms #[] | return #[]
  let codes ← atoms.mapM space.translate
  let mut (truths, drawn) := (atoms.map fun _ => 0, 0)
  for round in [0:samples] do
    if ← isLate then return #[]
    let .ok (some { env, .. }) ← calculate (space.first? (some (round % 3 + 1))) | continue
    let .ok row ← calculate (codes.mapM fun code => do holds (← eval env code)) | continue
    truths := truths.zipWith (fun set truth => 2 * set + truth.holds.toNat) row
    drawn := drawn + 1
  let literals := (atoms.zip truths).flatMap fun (atom, set) =>
    let others := (2 ^ drawn - 1) ^^^ set
    if isCommon set && isCommon others then #[⟨atom, set⟩, ⟨mkNot atom, others⟩] else #[]
  let given := (← facts.flatMapM (instancesOf target ·)).map Matching.normalize
  let found := conflicts literals
  let apart (conflict : Array Tally) := conflict.partition (isCall ·.proposition)
  -- Of `a < b` and `a ≠ b` as conclusions from the same calls, only the stronger is kept.
  let isWeaker (conflict : Array Tally) := found.any fun other =>
    let ((calls, rest), (calls', rest')) := (apart conflict, apart other)
    calls.map (·.proposition) == calls'.map (·.proposition) && rest.size == 1 && rest'.size == 1 &&
      rest[0]!.truths != rest'[0]!.truths && rest[0]!.truths &&& rest'[0]!.truths == rest[0]!.truths
  let drafts ← ((found.take 200).filter (!isWeaker ·)).filterMapM fun conflict => do
    let all : Array Expr := conflict.map (·.proposition)
    if all.countP isCall < 2 then return none
    let some last := all.find? (·.not?.isSome) <|> all.find? (!isCall ·) <|> all.back? | return none
    -- A conflict that rests on facts of the goal is the likeliest to settle it.
    let cost := (← all.foldlM (fun sum literal => (sum + ·) <$> weight literal) 0) + 8 * (3 - all.countP given.contains)
    return some (all.erase last, last.not?.getD (mkNot last), cost)
  let mut found := #[]
  for (premises, conclusion, _) in (drafts.insertionSort (·.2.2 < ·.2.2)).take 10 do
    let some claim ← claimOf? premises conclusion | continue
    if found.size < 5 && !found.contains claim && (← passes claim 160) then found := found.push claim
  found.flatMapM fun claim => (·.take 1) <$> generalisations claim

end Tacwright.Discovery
