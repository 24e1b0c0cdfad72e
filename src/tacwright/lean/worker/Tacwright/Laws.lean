import Tacwright.Retrieve

/-!
What is known of the functions that a goal is made of, also of those inside the user's definitions.
Retrieval asks which lemmas are like the whole goal; this asks which are about its rarest parts.
See `core/laws.py` for the fields.
-/

namespace Tacwright.Laws
open Lean Meta Matching

structure Law where
  name : String
  own : Bool
  subject : String
  hidden : Bool
  strangeness : Float
  premises : Nat
  rewrites : Bool
  backwards : Bool
  simp : Bool
  grind : Bool
  grindable : Bool
  behind : Nat
  unused : Bool
  deriving ToJson

/-- A constant is rare if no more lemmas than this mention it, and bare if hardly any do. -/
private def rareCount := 1200
private def bareCount := 25

private structure View where
  env : Environment
  index : LemmaIndex
  /-- Subterms by their head, each with whether it is only in the body of a definition. -/
  parts : Std.HashMap Name (Array (Expr × Bool))
  facts : Array Expr
  symbols : Std.HashSet Name
  /-- The rare functions and predicates, the rarest first. -/
  subjects : Array Name

private def mentions (index : LemmaIndex) (symbol : Name) : Nat := index.postings[symbol]?.elim 0 (·.size)

private def isLogical (name : Name) : Bool :=
  [``Eq, ``Iff, ``And, ``Or, ``Not, ``Exists, ``ite, ``dite, ``cond, ``Decidable.decide].contains name || name.getRoot == ``Bool

private def isType (env : Environment) (name : Name) : Bool :=
  (env.findConstVal? name).any fun info => info.type.getForallBody.isSort && !info.type.getForallBody.isProp

/-- Whether a constant says what a statement is about, which its proofs, instances and logic do not. -/
private def isContent (env : Environment) (name : Name) : Bool :=
  !isLogical name && !isClass env name && !wasOriginallyTheorem env name && !isInstanceCore env name
    && !(privateToUserName name).isInternalDetail

/-- Operators, literals, sizes and casts say little by themselves, and `grind` knows them well. -/
private def isSubject (env : Environment) (index : LemmaIndex) (name : Name) : Bool :=
  mentions index name ≤ rareCount && isContent env name && !env.isConstructor name
    && !(env.getProjectionFnInfo? name).any (·.fromClass)
    && ![``List.toArray, ``List.length, ``Array.size, ``Nat.cast, ``Int.cast].contains name

private def View.of (index : LemmaIndex) (goal : MVarId) : MetaM View := do
  let env ← getEnv
  let target := (← instantiateMVars (← goal.getType)).cleanupAnnotations.headBeta
  let facts ← ((← visibleHypotheses).map (·.type)).filterM isProp
  let own := ((← definitionsIn target facts).map (·.1)).filter fun name => isOwn env name && !isMatcherCore env name
  let bodies ← ((own.filterMap (source? env)).take 12).mapM (zetaReduce ·.value)
  let mut parts : Std.HashMap Name (Array (Expr × Bool)) := {}
  let mut symbols : Std.HashSet Name := {}
  let mut heads := #[]
  for (term, hidden) in (#[target] ++ facts).map (·, false) ++ bodies.map (·, true) do
    symbols := symbols.insertMany (symbolsOf term)
    for part in subterms env term do
      let head := part.getAppFn.constName
      unless parts.contains head do heads := heads.push head
      parts := parts.alter head fun known => (known.getD #[]).push (part, hidden)
  let subjects := heads.filter (isSubject env index)
  return { env, index, parts, facts, symbols, subjects := subjects.qsort (mentions index · < mentions index ·) }

private structure Trigger where
  subject : Name
  hidden : Bool
  fit : Float
  premises : Nat
  rewrites : Bool
  backwards : Bool

/-- The best match between a part of the lemma that has a rare constant and a part of the goal. -/
private def trigger? (view : View) (rule : Rule) : Option Trigger := Id.run do
  let (conclusion, depth) := (normalize rule.conclusion, rule.binders.size)
  -- Each pattern has its depth, its share of the credit, and the term that it would be rewritten to.
  let mut patterns : Array (Expr × Nat × Float × Option Expr × Bool) := #[]
  if let some (left, right) := sides? conclusion then
    patterns := #[(left, depth, 1, right, false), (right, depth, 0.6, left, true)]
    -- `grind` needs only the call from `f x = a ↔ …`.
    if let some (_, call, _) := (normalize left).eq? then patterns := patterns.push (call, depth, 0.7, none, false)
  else
    let claim := conclusion.not?.getD conclusion
    patterns := #[(claim, depth, 1, none, false)] ++ claim.getAppArgs.map (·, depth, 0.8, none, false)
  for binder in rule.binders, position in 0...* do
    if binder.isPremise then patterns := patterns.push (binder.type, position, 0.5, none, false)
  let mut best : Option Trigger := none
  for (pattern, depth, share, result?, backwards) in patterns do
    -- Of a type, only what it means to be a member is worth knowing.
    let symbols := (symbolsOf pattern).filter fun name =>
      isContent view.env name && (pattern.isAppOf ``Membership.mem || !isType view.env name)
    let some subject := view.subjects.find? symbols.contains | continue
    let some (found, hidden) := (view.parts.getD (normalize pattern).getAppFn.constName #[]).findSome? fun (part, hidden) =>
      (extend view.env pattern part depth rule.unmatched).map (·, hidden) | continue
    let unknowns := rule.binders.zipIdx.countP fun (binder, position) =>
      found.bindings[position]!.isNone && !binder.isPremise && !binder.info.isInstImplicit
        && (binder.type.isBVar || isType view.env binder.type.getAppFn.constName)
    let weight := view.index.weight subject
    -- An equation that makes more terms like its own side would keep `grind` busy for nothing.
    let feeds := result?.any (loops view.env rule pattern)
    let fit := (if feeds then 0.4 else 1) * share * (if hidden then 0.85 else 1) * (weight + 0.6 * (view.index.mass symbols - weight)) - unknowns.toFloat
    if best.any (·.fit ≥ fit) then continue
    let premises := rule.binders.zipIdx.countP fun (binder, position) =>
      binder.isPremise && !view.facts.any (extend view.env binder.type · position found |>.isSome)
    best := some { subject, hidden, fit, premises, backwards, rewrites := result?.isSome && !feeds }
  return best

private def strangeness (view : View) (entry : Lemma) : Float :=
  view.index.mass (entry.symbols.filter fun name => !view.symbols.contains name && isContent view.env name && !isType view.env name)

/-- The best few lemmas of the imports for each rare constant. -/
private def imported (view : View) (isKnown : Name → Bool) : Array (Lemma × Option Trigger) := Id.run do
  let mut seen : Std.HashSet Nat := {}
  let mut found := #[]
  for subject in view.subjects.take 16 do
    for position in view.index.postings.getD subject #[] do
      if seen.contains position then continue
      seen := seen.insert position
      let entry := view.index.lemmas[position]!
      let strange := strangeness view entry
      if strange > 18 || isKnown entry.name then continue
      let some trigger := trigger? view (Rule.of entry.type) | continue
      found := found.push (trigger.fit - 0.25 * strange - 1.5 * trigger.premises.toFloat, entry, trigger)
  let mut taken : Std.HashMap Name Nat := {}
  let mut ranked := #[]
  for (score, entry, trigger) in found.qsort fun a b => a.1 > b.1 || a.1 == b.1 && a.2.1.name.lt b.2.1.name do
    let earlier := taken.getD trigger.subject 0
    taken := taken.insert trigger.subject (earlier + 1)
    ranked := ranked.push (score - 0.6 * earlier.toFloat, entry, some trigger)
  return (ranked.insertionSort (·.1 > ·.1)).take 28 |>.map (·.2)

/-- The library's functions in the goal of which so little is proved that only their bodies help. -/
private def bare (view : View) : MetaM (Array String) := do
  let names ← view.subjects.filterM fun name => do
    unless view.env.find? name matches some (.defnInfo _) do return false
    return !isOwn view.env name && mentions view.index name ≤ bareCount && !view.env.isProjectionFn name
      && !isType view.env name && !isAuxRecursor view.env name && !(← isReducible name) && !(← isIrreducible name)
  (names.take 6).mapM spell

/-- The theorems of the file on which the proofs of its other theorems rest. -/
def cited (env : Environment) (own : Array Lemma) : Std.HashSet Name := Id.run do
  let mut seen : Std.HashSet Name := {}
  let mut todo := own.map (·.name)
  while let some name := todo.back? do
    todo := todo.pop
    for used in (env.find? name >>= (·.value? (allowOpaque := true))).elim #[] (·.getUsedConstants) do
      if env.isImportedConst used || seen.contains used then continue
      seen := seen.insert used
      -- `simp` and `grind` cite lemmas from within helpers of their own.
      if (privateToUserName used).isInternalDetail then todo := todo.push used
  return seen

def ofGoal (session : Session) (index : LemmaIndex) (own : Array Lemma) (used : Std.HashSet Name) (goal : MVarId) :
    MetaM Json := withNamedContext goal fun _ => do
  let view ← View.of index goal
  let env := view.env
  let line (entry : Lemma) := (declarationRange? env entry.name).elim 0 (·.pos.line)
  let latest := ((own.map fun entry => (line entry, entry)).qsort (·.1 > ·.1)).map (·.2)
  let related := (latest.take 60).zipIdx.filterMap fun (entry, behind) =>
    let trigger := trigger? view (Rule.of entry.type)
    if trigger.isSome || behind < 4 || !used.contains entry.name && entry.symbols.any view.subjects.contains
    then some ((entry, trigger), behind) else none
  let (simpLemmas, grindLemmas) := (← getSimpTheorems, (Grind.grindExt.getState env).ematch)
  let isKnown (name : Name) := simpLemmas.isLemma (.decl name) && grindLemmas.contains (.decl name)
  let mut laws : Array Law := #[]
  let mut stated : Std.HashSet Expr := {}
  for ((entry, trigger), behind) in related.take 24 ++ (imported view isKnown).map (·, 0) do
    if stated.contains entry.type || !env.contains entry.name || isInstanceCore env entry.name || Linter.isDeprecated env entry.name then continue
    if (← session.objection? env #[entry.name]).isSome then continue
    stated := stated.insert entry.type
    let (own, grind) := (!env.isImportedConst entry.name, grindLemmas.contains (.decl entry.name))
    laws := laws.push {
      name := ← spell entry.name, own, subject := ← trigger.elim (pure "") (spell ·.subject),
      hidden := trigger.any (·.hidden), strangeness := strangeness view entry,
      premises := trigger.elim 0 (·.premises), rewrites := trigger.any (·.rewrites), backwards := trigger.any (·.backwards),
      simp := simpLemmas.isLemma (.decl entry.name), grind, grindable := ← pure (!grind) <&&> isGrindable entry.name,
      behind, unused := own && !used.contains entry.name }
  return json% { laws: $laws, bare: $(← bare view) }

end Tacwright.Laws
