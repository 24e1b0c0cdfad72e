import Tacwright.Describe
import Tacwright.Nearby.Record

/-! The steps of earlier proofs whose states are nearest to a goal. See `core/nearby.py` for the fields. -/

namespace Tacwright.Nearby
open Lean Meta

private structure Entry where
  step : Step
  proof : Proof
  /-- How many proofs of the file follow it; none if it is imported. -/
  behind : Option Nat
  deriving Inhabited

structure Index where private mk ::
  private entries : Array Entry
  private postings : Std.HashMap Feature (Array Nat)
  private masses : FloatArray := .empty
  /-- How many steps have each tactic. -/
  private counts : Std.HashMap String Nat
  /-- One place for each of the tactics that most often end a branch, and name no hypothesis. -/
  private habits : Array Nat := #[]
  deriving TypeName

/-- Rare features count most, and those of the target more than those of hypotheses. -/
private def Index.weight (index : Index) (feature : Feature) : Float :=
  let rarity := Float.log ((index.entries.size + 20).toFloat / ((index.postings[feature]?.elim 0 (·.size)) + 4).toFloat)
  if feature % 2 == 1 then rarity else 0.4 * rarity

private def Index.mass (index : Index) (features : Array Feature) : Float := features.foldl (· + index.weight ·) 0

/-- `own` are the file's proofs, the latest first. -/
def Index.of (own imported : Array Proof) : Index := Id.run do
  let placed := own.mapIdx (fun behind proof => (proof, some behind)) ++ imported.map (·, none)
  let entries : Array Entry := placed.flatMap fun (proof, behind) => proof.steps.map ({ step := ·, proof, behind })
  let mut postings : Std.HashMap Feature (Array Nat) := {}
  let mut counts : Std.HashMap String Nat := {}
  let mut closers := #[]
  for entry in entries, place in 0...* do
    for feature in entry.step.features do postings := postings.alter feature fun known => (known.getD #[]).push place
    counts := counts.alter entry.step.tactic fun count => some (count.getD 0 + 1)
    if counts.getD entry.step.tactic 0 == 2 && entry.step.closes && entry.step.locals.isEmpty then closers := closers.push place
  let count (place : Nat) := counts.getD entries[place]!.step.tactic 0
  let index : Index := { entries, postings, counts }
  return { index with
    masses := entries.foldl (fun masses entry => masses.push (index.mass entry.step.features)) .empty,
    habits := (closers.qsort fun a b => count a > count b || count a == count b && a < b).take 10 }

structure Neighbour where
  «theorem» : String
  tactic : String
  rest : Option String
  follows : Bool
  closes : Bool
  similarity : Float
  behind : Option Nat
  count : Nat
  names : Array (String × String)
  unmatched : Nat
  lacks : Array String
  adds : Array String
  deriving ToJson

structure Vote where
  name : String
  cited : Float := 0
  used : Float := 0
  deriving ToJson

/-- Pairs each hypothesis that a step names with the one here that is most like it, the surest pairs first. -/
private def counterparts (there here : Array Local) : Array (String × String) :=
  let pairs := there.zipIdx.flatMap fun (old, i) => here.zipIdx.filterMap fun (new, j) => do
    guard (old.head == new.head || old.name == new.name)
    let shared := old.features.countP new.features.contains
    let alike := shared.toFloat / (old.features.size + new.features.size - shared + 1).toFloat
    -- Among equals, they are paired in their order.
    return (alike + (if old.name == new.name then 0.3 else 0) - 0.001 * (i + j).toFloat, old.name, new.name)
  (pairs.qsort (·.1 > ·.1)).foldl (init := #[]) fun chosen (_, old, new) =>
    if chosen.any fun pair => pair.1 == old || pair.2 == new then chosen else chosen.push (old, new)

private def tally (near : Array (Entry × Float)) : Array Vote := Id.run do
  let mut votes : Std.HashMap String Vote := {}
  let mut counted : Std.HashSet String := {}
  for (entry, similarity) in near do
    let weight := similarity * similarity
    for name in entry.step.cited do
      let vote := votes.getD name { name }
      votes := votes.insert name { vote with cited := vote.cited + weight }
    if counted.contains entry.proof.name then continue
    counted := counted.insert entry.proof.name
    for name in entry.proof.lemmas do
      let vote := votes.getD name { name }
      votes := votes.insert name { vote with used := vote.used + weight }
  let total (vote : Vote) := 2 * vote.cited + vote.used
  return (votes.valuesArray.qsort fun a b => total a > total b || total a == total b && a.name < b.name).take 96

/-- Up to `count` steps and the file's habits, and the lemmas that their proofs use. `after` led to the goal. -/
def Index.nearest (index : Index) (goal : MVarId) (after : Option String) (count : Nat) :
    MetaM (Array Neighbour × Array Vote) := withNamedContext goal fun _ => do
  let target ← instantiateMVars (← goal.getType)
  let outline := Outline.of (← getEnv) ((← visibleHypotheses).map fun hyp => (hyp.userName, hyp.type)) target
  let (mass, symbols) := (index.mass outline.features, symbolsOf target)
  let mut shared : FloatArray := ⟨.replicate index.entries.size 0⟩
  for feature in outline.features do
    let weight := index.weight feature
    for place in index.postings.getD feature #[] do shared := shared.set! place (shared[place]! + weight)
  let similarity (place : Nat) := shared[place]! / max 1 (mass + index.masses[place]! - shared[place]!)
  let scored := index.entries.mapIdx fun place entry =>
    let recency := entry.behind.elim 0 fun behind => 0.15 / (behind + 1).toFloat.sqrt
    (similarity place + recency + (if entry.step.after == after then 0.06 else 0), place)
  let least := 0.3 * scored.foldl (max · ·.1) 0
  let order := ((scored.filter (·.1 ≥ least)).qsort fun a b => a.1 > b.1 || a.1 == b.1 && a.2 < b.2).map (·.2)
  let mut chosen := #[]
  let mut repeats : Std.HashMap String Nat := {}
  for place in order do
    if chosen.size ≥ count then break
    let tactic := index.entries[place]!.step.tactic
    if repeats.getD tactic 0 < 3 then chosen := chosen.push place
    repeats := repeats.insert tactic (repeats.getD tactic 0 + 1)
  chosen := chosen ++ index.habits.filter fun place => !repeats.contains index.entries[place]!.step.tactic
  let without (these those : Array Name) := (these.filter (!those.contains ·)).map toString
  let neighbours := chosen.map fun place =>
    let { step, proof, behind } := index.entries[place]!
    let names := counterparts step.locals outline.locals
    { «theorem» := proof.name, tactic := step.tactic, rest := step.rest, follows := step.after == after,
      closes := step.closes, similarity := similarity place, behind, count := index.counts.getD step.tactic 0,
      names := names.filter fun (old, new) => old != new, unmatched := step.locals.size - names.size,
      lacks := without step.symbols symbols, adds := without symbols step.symbols }
  return (neighbours, tally ((order.take 48).map fun place => (index.entries[place]!, similarity place)))

end Tacwright.Nearby
