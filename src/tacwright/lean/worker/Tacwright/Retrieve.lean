import Tacwright.Describe
import Tacwright.LemmaIndex
import Tacwright.Session

/-! Lemmas for a goal, each with the ways in which it seems to fit. See `core/goal.py` for the fields. -/

namespace Tacwright
open Lean Meta Matching

structure Use where
  /-- "apply", "rewrite", "rewrite_back" or "have". -/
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
  deriving ToJson

structure Suggestion where
  name : String
  similarity : Float
  /-- How much the proofs of similar theorems earlier in the file rely on it, up to 1. -/
  precedent : Float
  own : Bool
  behind : Option Nat
  simp : Bool
  grindable : Bool
  constructor : Bool
  uses : Array Use
  deriving ToJson

private structure Scene where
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

/-- The lemma applied to what a match found, or `none` if some argument cannot be written. -/
private def instantiate? (name : String) (rule : Rule) (found : Match) (met : Array (Nat × String)) :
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
    else if binder.isPremise then break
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

private def Scene.of (goal : MVarId) : MetaM Scene := do
  let env ← getEnv
  let target := (← instantiateMVars (← goal.getType)).cleanupAnnotations.headBeta
  let facts ← (← visibleHypotheses).reverse.filterMapM fun hyp => do
    return if (← isProp hyp.type) && (← isClass? hyp.type).isNone then some (toString hyp.userName, hyp.type) else none
  let mut parts : Std.HashMap Name (Array (Expr × Option String)) := {}
  for (place, term) in #[(none, target)] ++ (facts.take 8).map fun (name, fact) => (some name, fact) do
    for part in subterms env term do
      parts := parts.alter part.getAppFn.constName fun known => (known.getD #[]).push (part, place)
  return { env, target, facts, parts }

/-- Whether it is one of the lemmas from which tactics build their proofs. -/
private def isLogic (env : Environment) (name : Name) : Bool :=
  (env.getModuleIdxFor? name).any fun index =>
    [`Init.Prelude, `Init.Core, `Init.SimpLemmas, `Init.PropLemmas].contains env.header.moduleNames[index.toNat]!

/-- Votes for the lemmas that the proofs of the nearest earlier theorems of this file use. -/
private def precedents (env : Environment) (near : Array (Lemma × Float)) : Std.HashMap Name Float :=
  (near.filter (!env.isImportedConst ·.1.name)).take 8 |>.foldl (init := {}) fun votes (neighbour, similarity) =>
    let used := (env.find? neighbour.name >>= (·.value? (allowOpaque := true))).elim #[] (·.getUsedConstants)
    used.foldl (init := votes) fun votes name =>
      -- `simp` cites a lemma through a helper named after it.
      let name := if name.isStr && name.getString!.startsWith "_simp" then name.getPrefix else name
      if isLogic env name then votes else votes.insert name (min 1 (votes.getD name 0 + similarity / 2))

private initialize grindable : IO.Ref (Std.HashMap (Name × UInt64) Bool) ← IO.mkRef {}

/-- Whether `grind [name]` would find a pattern for the lemma, in one of the ways that it tries. -/
def isGrindable (name : Name) : MetaM Bool := do
  let key := (name, (← getConstVal name).type.hash)
  if let some known := (← grindable.get)[key]? then return known
  let priorities ← Grind.getGlobalSymbolPriorities
  let result ← [Grind.EMatchTheoremKind.default false, .bwd false, .fwd, .rightLeft, .leftRight].anyM fun kind =>
    (Grind.mkEMatchTheoremForDecl name kind priorities *> pure true) <|> pure false
  grindable.modify (·.insert key result)
  return result

def retrieve (session : Session) (index : LemmaIndex) (own : Array Lemma) (goal : MVarId) (count : Nat) :
    MetaM (Array Suggestion) := withNamedContext goal fun _ => do
  let scene ← Scene.of goal
  let env := scene.env
  let mut symbols : Std.HashMap Name Float := {}
  for hyp in ← visibleHypotheses do
    for symbol in symbolsOf hyp.type do symbols := symbols.insert symbol 0.7
  for symbol in symbolsOf scene.target do symbols := symbols.insert symbol 1
  let near := index.nearest own symbols 600
  let votes := precedents env near
  let cited := votes.toArray.filterMap fun (name, _) => do
    guard (!near.any (·.1.name == name))
    return (← Lemma.of? env (← env.find? name), 0.0)
  let mut scored := #[]
  for (entry, similarity) in near ++ cited, rank in 0...* do
    let rule := Rule.of entry.type
    let shown := toString (privateToUserName entry.name)
    -- Spelling names and terms is slow, so fits are first looked for without it.
    let fits := !(applications scene shown rule).isEmpty || (sides? rule.conclusion).any fun (left, right) =>
      [left, right].any fun side => (scene.parts.getD (normalize side).getAppFn.constName #[]).any fun (part, _) =>
        (extend env side part rule.binders.size rule.unmatched).isSome
    let precedent := votes.getD entry.name 0
    let isOwn := !env.isImportedConst entry.name
    if fits || rank < 120 || isOwn || precedent > 0 then
      scored := scored.push (similarity + (if fits then 0.25 else 0) + (if isOwn then 0.15 else 0) + precedent / 4, entry, rule, similarity)
  let simpLemmas ← getSimpTheorems
  let line? (name : Name) := guard (!env.isImportedConst name) *> (declarationRange? env name).map (·.pos.line)
  let lines := own.filterMap (line? ·.name)
  let mut suggestions := #[]
  let mut stated : Std.HashSet Expr := {}
  for (_, entry, rule, similarity) in scored.qsort (fun a b => a.1 > b.1 || a.1 == b.1 && a.2.1.name.lt b.2.1.name) do
    if suggestions.size ≥ count then break
    if !env.contains entry.name || Linter.isDeprecated env entry.name || (← session.objection? env #[entry.name]).isSome then continue
    if stated.contains entry.type then continue
    stated := stated.insert entry.type
    let name ← spell entry.name
    suggestions := suggestions.push {
      name, similarity, precedent := votes.getD entry.name 0, own := !env.isImportedConst entry.name,
      behind := (line? entry.name).map fun line => lines.countP (· > line),
      simp := simpLemmas.isLemma (.decl entry.name), grindable := ← pure (decide (suggestions.size < 24)) <&&> isGrindable entry.name,
      constructor := env.isConstructor entry.name,
      uses := applications scene name rule ++ (← rewrites scene name rule) ++ (← consequences scene name rule) }
  return suggestions

/-- The lemmas of this file that `simp` or `grind` would use unasked, but that a proof may not. -/
def barredLemmas (session : Session) (own : Array Lemma) : MetaM (Array String × Array String) := do
  let simpLemmas ← getSimpTheorems
  let grindLemmas := (Grind.grindExt.getState (← getEnv)).ematch
  let barred (isRegistered : Name → Bool) : MetaM (Array String) := do
    let names ← (own.map (·.name)).filterM fun name =>
      pure (isRegistered name) <&&> return (← session.objection? (← getEnv) #[name]).isSome
    (names.qsort Name.lt).mapM spell
  return (← barred (simpLemmas.isLemma <| .decl ·), ← barred (grindLemmas.contains <| .decl ·))

end Tacwright
