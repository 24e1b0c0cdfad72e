import Tacwright.Uses
import Tacwright.Session

/-! Selects lemmas for a goal, in several ways at once. See `core/goal.py` for the fields. -/

namespace Tacwright
open Lean Meta Matching

structure Query where
  count : Nat
  /-- The name of the theorem that is being proved, without its namespace. -/
  name : String
  /-- Lemmas that proofs used at states like this one, each with a weight. -/
  hints : Array (String × Float)
  /-- Whether to go beyond the lemmas that share the goal's constants. -/
  wide : Bool
  deriving FromJson

structure Suggestion where
  name : String
  full_name : String
  similarity : Float
  /-- How much the proofs of similar theorems earlier in the file rely on it, up to 1. -/
  precedent : Float
  hops : Nat
  selected : Option Nat
  own : Bool
  behind : Option Nat
  simp : Bool
  grindable : Bool
  constructor : Bool
  size : Nat
  premises : Nat
  rewrites : Bool
  uses : Array Use
  deriving ToJson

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

/--
Lemmas that are reached through the constants of those in `accepted`, as in Meng and Paulson's
relevance filter. Each must have a constant that has just become relevant.
-/
private def further (index : LemmaIndex) (own : Array Lemma) (accepted : Array Lemma) (symbols : Std.HashMap Name Float) :
    Nat → Array (Lemma × Float × Nat)
  | 0 => #[]
  | left + 1 =>
    let new := (accepted.flatMap (·.symbols)).filter (!symbols.contains ·)
    if new.isEmpty then #[] else
    let widened := new.foldl (·.insert · 0.6) symbols
    let found := (index.nearest own widened 150).filter (·.1.symbols.any new.contains) |>.take 30
    let beyond := further index own ((found.take 4).map (·.1)) widened left
    found.map (fun (entry, score) => (entry, score, 3 - left)) ++ beyond.filter fun (entry, _) => !found.any (·.1.name == entry.name)

/--
Lean's own Sine Qua Non selector, which came with 4.26. In a module, it fails if its index leads to
a theorem that cannot be seen from there.
-/
private def sineQuaNon (goal : MVarId) : MetaM (Array Name) := by
  first
  | exact (·.map (·.name)) <$> LibrarySuggestions.sineQuaNonSelector 1.5 goal { maxSuggestions := 48 }
  | exact pure #[]

private structure Candidate where
  entry : Lemma
  similarity : Float
  hops : Nat
  score : Float := 0
  fits : Bool := false

def retrieve (session : Session) (index : LemmaIndex) (own : Array Lemma) (goal : MVarId) (query : Query) :
    MetaM (Array Suggestion) := withNamedContext goal fun _ => do
  let scene ← Scene.of goal
  let (env, symbols) := (scene.env, ← goalSymbols goal)
  let near := index.nearest own symbols (if query.wide then 600 else 300)
  let votes := if query.wide || query.hints.isEmpty then precedents env near else {}
  let hints : Std.HashMap Name Float := query.hints.foldl (init := {}) fun hints (written, weight) =>
    ([written.toName, mkPrivateName env written.toName].find? fun name => env.contains name && !isLogic env name).elim hints (hints.insert · weight)
  let selected ← if query.wide then sineQuaNon goal <|> pure #[] else pure #[]
  let namesakes := (index.named.getD query.name #[] ++ own.filter (lastPart ·.name == query.name)).map (·.name)
  let weighed (entry : Lemma) (similarity : Float) (hops : Nat) : Candidate :=
    let fits := scene.mayFit (Rule.of entry.type)
    let bonus := (if fits then 0.25 else 0) + (if env.isImportedConst entry.name then 0 else 0.15) +
      (if namesakes.contains entry.name then 0.5 else 0)
    { entry, similarity, hops, fits, score := similarity + bonus + votes.getD entry.name 0 / 4 + min 0.5 (0.7 * (hints.getD entry.name 0).sqrt) }
  let mut candidates := near.map fun (entry, similarity) => weighed entry similarity 1
  let mut seen : Std.HashSet Name := .ofArray (near.map (·.1.name))
  for name in votes.keysArray ++ hints.keysArray ++ namesakes ++ selected do
    if seen.contains name then continue
    seen := seen.insert name
    let some entry := env.find? name >>= Lemma.of? env (anywhere := hints.getD name 0 ≥ 0.25 || namesakes.contains name) | continue
    candidates := candidates.push (weighed entry (index.likeness entry symbols) 0)
  let inOrder (some : Array Candidate) := some.qsort fun a b => a.score > b.score || a.score == b.score && a.entry.name.lt b.entry.name
  candidates := inOrder candidates
  if query.wide then
    -- The wider ways get places of their own, since their scores do not compare with the others.
    let (first, rest) := (candidates.take (query.count - query.count / 4), candidates.extract (query.count - query.count / 4))
    let isNew (entry : Lemma) := !first.any (·.entry.name == entry.name)
    let reached := (further index own (((first.filter (·.fits)).take 8).map (·.entry)) symbols 2).filter (isNew ·.1)
    let reached := inOrder (reached.map fun (entry, similarity, hops) => weighed entry similarity hops)
    candidates := first ++ reached.take (query.count / 6) ++ (rest.filter (selected.contains ·.entry.name)).take (query.count / 12) ++ rest
  let variants ← scene.commutations ((candidates.filter (·.fits)).map fun { entry, .. } => (entry.name, entry.type))
  let simpLemmas ← getSimpTheorems
  let line? (name : Name) := guard (!env.isImportedConst name) *> (declarationRange? env name).map (·.pos.line)
  let lines := own.filterMap (line? ·.name)
  let mut suggestions := #[]
  let mut stated : Std.HashSet Expr := {}
  for { entry, similarity, hops, .. } in candidates do
    if suggestions.size ≥ query.count then break
    if !env.contains entry.name || Linter.isDeprecated env entry.name || (← session.objection? env #[entry.name]).isSome then continue
    if stated.contains entry.type then continue
    stated := stated.insert entry.type
    let (name, rule) := (← spell entry.name, Rule.of entry.type)
    let uses ← scene.uses name rule
    let commuted := if uses.any (·.kind == "apply") then none else scene.commutedUse? variants name rule
    suggestions := suggestions.push {
      name, full_name := toString (privateToUserName entry.name), similarity, precedent := votes.getD entry.name 0, hops,
      selected := selected.idxOf? entry.name, own := !env.isImportedConst entry.name,
      behind := (line? entry.name).map fun line => lines.countP (· > line),
      simp := simpLemmas.isLemma (.decl entry.name),
      grindable := ← pure (query.wide || decide (suggestions.size < 24)) <&&> isGrindable entry.name,
      constructor := env.isConstructor entry.name, size := entry.symbols.size, premises := rule.binders.countP (·.isPremise),
      rewrites := (sides? rule.conclusion).any fun (left, right) => !loops env rule left right,
      uses := uses ++ commuted.toArray }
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
