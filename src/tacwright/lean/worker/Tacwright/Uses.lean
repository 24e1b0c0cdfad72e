import Tacwright.Describe
import Tacwright.LemmaIndex

/-! The ways in which a lemma seems to fit a goal. See `core/goal.py` for the fields. -/

namespace Tacwright
open Lean Meta Matching

structure Use where
  /-- "apply", "rewrite", "rewrite_back", "have", "chain_left", "chain_right", "monotone" or "commuted". -/
  kind : String
  /-- The term to use: the lemma, perhaps with arguments or a projection. -/
  term : String
  /-- The hypothesis to rewrite, if not the target. -/
  place : Option String := none
  size : Nat
  /-- Premises that no hypothesis meets, and variables that the match leaves open. -/
  premises : Nat := 0
  unknowns : Nat := 0
  /-- Whether the match is under a binder, where `rw` cannot reach. -/
  bound : Bool := false
  /-- How many more constants the rewritten term has than the matched one. -/
  growth : Int := 0
  /-- Whether `simp` could go on using it for ever. -/
  loops : Bool := false
  /-- The relation that a link of a chain states. -/
  relation : String := ""
  /-- The rewrites that must come first. -/
  swaps : Array String := #[]
  deriving ToJson

structure Scene where
  env : Environment
  target : Expr
  facts : Array (String × Expr)
  /-- Subterms by their head, each with the hypothesis that it stands in. -/
  parts : Std.HashMap Name (Array (Expr × Option String))

def sides? (conclusion : Expr) : Option (Expr × Expr) :=
  conclusion.iff? <|> conclusion.eq?.map (·.2)

private def weigh (term : Expr) : Int := (symbolsOf term).size + term.sizeWithoutSharing / 12

/-- Whether rewriting `source` to `result` makes, or asks about, another term like `source`. -/
def loops (env : Environment) (rule : Rule) (source result : Expr) : Bool :=
  let recurs (term : Expr) := (subterms env term).any (extend env source · rule.binders.size rule.unmatched |>.isSome)
  -- `simp` uses a law such as commutativity in one direction only.
  let permutes := (extend env result source rule.binders.size rule.unmatched).isSome
  !(normalize source).getAppFn.isConst || recurs result && !permutes ||
    rule.binders.any fun binder => binder.isPremise && recurs binder.type

/-- Meets as many premises as possible from the hypotheses; returns them by binder position. -/
private def meetPremises (scene : Scene) (rule : Rule) (found : Match) : Match × Array (Nat × String) :=
  rule.binders.zipIdx.foldl (init := (found, #[])) fun (found, met) (binder, position) =>
    if !binder.isPremise then (found, met) else
    let meeting := scene.facts.findSome? fun (name, fact) => do
      guard (!met.any (·.2 == name))
      return (← extend scene.env binder.type fact position found, met.push (position, name))
    meeting.getD (found, met)

private def mkUse (scene : Scene) (rule : Rule) (found : Match) (kind term : String) : Use :=
  let (found, met) := meetPremises scene rule found
  let unknowns := rule.binders.zipIdx.countP fun (binder, position) =>
    !binder.isPremise && !binder.info.isInstImplicit && !binder.type.isSort && found.bindings[position]!.isNone
  { kind, term, size := found.size, premises := rule.binders.countP (·.isPremise) - met.size, unknowns }

/-- The lemma applied to what a match found, or `none` if some argument cannot be written.
With `holes`, premises that are not met become goals. -/
private def instantiate? (name : String) (rule : Rule) (found : Match) (met : Array (Nat × String)) (holes := false) :
    MetaM (Option String) := OptionT.run do
  let mut text := name
  let mut pending := ""
  for binder in rule.binders, position in 0...* do
    let implied := rule.binders.zipIdx.any fun (later, at') =>
      at' > position && later.type.hasLooseBVar (at' - 1 - position) && (met.any (·.1 == at') || found.bindings[at']!.isSome)
    if let some (_, hypothesis) := met.find? (·.1 == position) then
      (text, pending) := (s!"{text}{pending} {hypothesis}", "")
    else if binder.info.isInstImplicit || implied && !binder.info.isExplicit then continue
    else if implied then pending := pending ++ " _"
    else if let some value := found.bindings[position]! then
      let shown ← OptionT.mk (spellTerm? value)
      let argument :=
        if !binder.info.isExplicit then s!"({binder.name} := {shown})" else if shown.contains ' ' then s!"({shown})" else shown
      (text, pending) := (s!"{text}{pending} {argument}", "")
    else if binder.isPremise then
      if holes then (text, pending) := (s!"{text}{pending} ?_", "") else break
    else if !binder.type.isSort then failure
  return text

private def applications (scene : Scene) (name : String) (rule : Rule) : Array Use := Id.run do
  let depth := rule.binders.size
  let attempt (pattern : Expr) (term : String) (extra : Option Expr) : Option Use := do
    guard ((normalize pattern).getAppFn.isConst)
    let found ← extend scene.env pattern scene.target depth rule.unmatched
    let use := mkUse scene rule found "apply" term
    let met := extra.all fun premise => scene.facts.any (extend scene.env premise ·.2 depth found |>.isSome)
    let (source, result) := (sides? rule.conclusion).getD (rule.conclusion, mkConst ``True)
    return { use with premises := use.premises + (!met).toNat, loops := loops scene.env rule source result }
  let holes := String.join (List.replicate (rule.binders.countP (·.info.isExplicit)) " _")
  let applied := if holes.isEmpty then name else s!"({name}{holes})"
  let mut uses := (attempt rule.conclusion name none).toArray
  if let some (left, right) := rule.conclusion.iff? then
    uses := uses ++ (attempt left s!"{applied}.mpr" right).toArray ++ (attempt right s!"{applied}.mp" left).toArray
  if let (some (left, right), true) := (sides? rule.conclusion, uses.isEmpty) then
    let flipped := mkApp2 rule.conclusion.appFn!.appFn! right left
    uses := (attempt flipped s!"{applied}.symm" none).toArray
  return uses

private def rewrites (scene : Scene) (name : String) (rule : Rule) : MetaM (Array Use) := do
  let some (left, right) := sides? rule.conclusion | return #[]
  let mut uses := #[]
  for (kind, source, result) in [("rewrite", left, right), ("rewrite_back", right, left)] do
    let mut places := #[]
    for (part, place) in scene.parts.getD (normalize source).getAppFn.constName #[] do
      let some found := extend scene.env source part rule.binders.size rule.unmatched | continue
      let earlier := places.count place
      places := places.push place
      if earlier > 2 || earlier > 0 && (place.isSome || part.hasLooseBVars) then continue
      -- `rw` takes the first match, so the others need their arguments spelt out.
      let some term ← if earlier == 0 then pure (some name) else instantiate? name rule found #[] | continue
      uses := uses.push { mkUse scene rule found kind term with
        place, bound := part.hasLooseBVars, growth := weigh result - weigh source,
        loops := loops scene.env rule source result }
  return uses

/-- Facts that the lemma yields from the hypotheses, or about a term that the goal mentions. -/
private def consequences (scene : Scene) (name : String) (rule : Rule) : MetaM (Array Use) := do
  let depth := rule.binders.size
  let mut starts := #[]
  if let some position := rule.binders.findIdx? (·.isPremise) then
    let premise := rule.binders[position]!.type
    if (normalize premise).getAppFn.isConst then
      starts := scene.facts.filterMap (extend scene.env premise ·.2 position rule.unmatched)
  let conclusion := normalize rule.conclusion
  if conclusion.getAppNumArgs ≥ 2 && !conclusion.isAppOf ``Iff then
    let sides := #[conclusion.appFn!.appArg!, conclusion.appArg!]
    let triggers := if conclusion.isEq then (sides.flatMap (subterms scene.env ·)).filter (!sides.contains ·) else sides
    for trigger in triggers.filter (fun trigger => trigger.isApp && trigger.hasLooseBVars) |>.take 3 do
      let found := (scene.parts.getD trigger.getAppFn.constName #[]).filterMap fun (part, _) =>
        if part.hasLooseBVars then none else extend scene.env trigger part depth rule.unmatched
      starts := starts ++ found.take 2
  let mut uses : Array Use := #[]
  for start in starts.take 4 do
    let (found, met) := meetPremises scene rule start
    let use := mkUse scene rule start "have" ""
    if use.unknowns > 0 || use.premises > 0 then continue
    let some term ← instantiate? name rule found met | continue
    unless uses.any (·.term == term) do uses := uses.push { use with term }
  return uses

private def isOrder (name : Name) : Bool := name == ``LE.le || name == ``LT.lt

/-- For a target such as `a ≤ c`: the lemma as `a ≤ b`, as `b ≤ c`, or as a bound on a part of `a` or `c`. -/
private def links (scene : Scene) (name : String) (rule : Rule) : MetaM (Array Use) := do
  let (conclusion, target) := (normalize rule.conclusion, normalize scene.target)
  let (relation, wanted) := (conclusion.getAppFn.constName, target.getAppFn.constName)
  let isTransitive := relation != ``Eq && relation != ``Iff &&
    ([``Dvd.dvd, ``HasSubset.Subset].contains relation || scene.env.contains (relation ++ `trans))
  unless conclusion.getAppNumArgs ≥ 2 && target.getAppNumArgs ≥ 2 &&
    (isOrder relation && isOrder wanted || relation == wanted && isTransitive) do return #[]
  let mut uses := #[]
  for (kind, pattern, side) in [("chain_left", conclusion.appFn!.appArg!, target.appFn!.appArg!), ("chain_right", conclusion.appArg!, target.appArg!)] do
    let link? (kind : String) (part : Expr) : MetaM (Option Use) := OptionT.run do
      let some start := extend scene.env pattern part rule.binders.size rule.unmatched | failure
      let (found, met) := meetPremises scene rule start
      let use := mkUse scene rule start kind ""
      guard (use.unknowns == 0 && use.premises ≤ 1 && (pattern.isApp || !met.isEmpty))
      return { use with term := ← OptionT.mk (instantiate? name rule found met (holes := true)), relation := toString relation }
    uses := uses ++ (← link? kind side).toArray
    if pattern.isApp then
      let inner := (subterms scene.env side).filter fun part => part != side && !part.hasLooseBVars && part.getAppFn.constName == pattern.getAppFn.constName
      if let some use ← (inner.take 3).findSomeM? (link? "monotone") then
        uses := uses.push { use with term := if kind == "chain_left" then use.term else s!"← {use.term}" }
  return uses

def Scene.of (goal : MVarId) : MetaM Scene := do
  let env ← getEnv
  let target := (← instantiateMVars (← goal.getType)).cleanupAnnotations.headBeta
  let facts ← (← visibleHypotheses).reverse.filterMapM fun hyp => do
    return if (← isProp hyp.type) && (← isClass? hyp.type).isNone then some (toString hyp.userName, hyp.type) else none
  let mut parts : Std.HashMap Name (Array (Expr × Option String)) := {}
  for (place, term) in #[(none, target)] ++ (facts.take 8).map fun (name, fact) => (some name, fact) do
    for part in subterms env term do
      parts := parts.alter part.getAppFn.constName fun known => (known.getD #[]).push (part, place)
  return { env, target, facts, parts }

/-- Spelling names and terms is slow, and this does without. -/
def Scene.mayFit (scene : Scene) (rule : Rule) : Bool :=
  !(applications scene "" rule).isEmpty || (sides? rule.conclusion).any fun (left, right) =>
    [left, right].any fun side => (scene.parts.getD (normalize side).getAppFn.constName #[]).any fun (part, _) =>
      (extend scene.env side part rule.binders.size rule.unmatched).isSome

def Scene.uses (scene : Scene) (name : String) (rule : Rule) : MetaM (Array Use) :=
  return applications scene name rule ++ (← rewrites scene name rule) ++ (← consequences scene name rule) ++ (← links scene name rule)

/-- The target with the two sides of some commutative operations swapped, and the rewrites that do it. -/
structure Commuted where
  target : Expr
  swaps : Array String

private def swapped (term : Expr) : Expr := mkApp2 term.appFn!.appFn! term.appArg! term.appFn!.appArg!

/-- Every way to swap up to three terms of the target, by those of `laws` that say `f a b = f b a`. -/
def Scene.commutations (scene : Scene) (laws : Array (Name × Expr)) : MetaM (Array Commuted) := do
  let commutative := laws.filterMap fun (name, type) => do
    let rule := Rule.of type
    let (left, right) ← sides? rule.conclusion
    guard (left.getAppNumArgs ≥ 2 && left.appArg!.isBVar && left.appFn!.appArg!.isBVar && left != right)
    guard (swapped left == right && !rule.binders.any (·.isPremise))
    return (name, rule, left)
  let mut variants : Array Commuted := #[{ target := scene.target, swaps := #[] }]
  -- Outer terms come first, so that each is still there when its turn comes.
  for part in subterms scene.env scene.target do
    if variants.size > 40 || part.hasLooseBVars then continue
    let some (name, rule, found) := commutative.findSome? fun (name, rule, left) =>
      (extend scene.env left part rule.binders.size rule.unmatched).map (name, rule, ·) | continue
    if swapped part == part then continue
    let some rewrite ← instantiate? (← spell name) rule found #[] | continue
    variants := variants ++ (variants.filter (·.swaps.size < 3)).map fun { target, swaps } =>
      { target := target.replace fun term => if term == part then swapped part else none, swaps := swaps.push rewrite }
  return (variants.extract 1).qsort (·.swaps.size < ·.swaps.size)

/-- A lemma's mirror image is often proved by it, after a few swaps. -/
def Scene.commutedUse? (scene : Scene) (variants : Array Commuted) (name : String) (rule : Rule) : Option Use :=
  variants.findSome? fun { target, swaps } => do
    let use ← (applications { scene with target } name rule).find? fun use => use.unknowns == 0 && use.size ≥ 4
    return { use with kind := "commuted", swaps }

end Tacwright
