import Tacwright.Parts.Lemmas
import Tacwright.Nearby.Index
-- Optional part: without it, the built-in policy borrows nothing from earlier proofs.

open Lean Tacwright Nearby

initialize noteTaker.set <| some fun input stx added infos => (record input stx added infos).map .mk

private def proofsBefore (snapshot : Snapshot) : Array Proof := snapshot.notes.toArray.filterMap (·.get? Proof)

/-- The files of the client's cache that have been read. A file's name fixes its content. -/
private initialize modules : IO.Ref (Std.HashMap String (Array Proof)) ← IO.mkRef {}

private def proofsIn (file : String) : IO (Array Proof) := do
  if let some known := (← modules.get)[file]? then return known
  -- A damaged file costs its own steps, and no more.
  let proofs ← (do IO.ofExcept (Json.parse (← IO.FS.readFile file) >>= fromJson?)) <|> pure #[]
  modules.modify (·.insert file proofs)
  return proofs

initialize serve "save_proofs" do
  IO.FS.writeFile (← field String "file") (toJson (proofsBefore (← document).current.snapshot)).compress
  return json% {}

-- The imported modules under `roots`: first those whose theorems are most like the goal, then the latest.
initialize serve "related_modules" do
  let (index, roots) := (← importedLemmas, ← field (Array String) "roots")
  let names ← onMainGoal fun goal => goal.withContext do
    let env ← getEnv
    let mut scores : Std.HashMap Nat Float := {}
    for (entry, similarity) in index.nearest #[] (← goalSymbols goal) 200 do
      if let some place := env.getModuleIdxFor? entry.name then
        scores := scores.insert place.toNat (scores.getD place.toNat 0 + similarity ^ 4.0)
    let own := env.header.moduleNames.zipIdx.filter fun (name, _) => roots.contains (lastPart name.getRoot)
    let score (place : Nat) := scores.getD place 0
    return ((own.qsort fun a b => score a.2 > score b.2 || score a.2 == score b.2 && a.2 > b.2).take 64).map (·.1)
  return json% { modules: $names }

initialize serve "nearby" do
  let opened ← session
  let imported := (← (← field (Array String) "files").mapM (proofsIn ·)).flatten
  let index ← opened.keep fun _ => pure (Index.of (proofsBefore opened.before) imported)
  let (after, count) := (← field (Option String) "after", ← field Nat "count")
  let (steps, votes) ← onMainGoal (index.nearest · after count)
  return json% { steps: $steps, votes: $votes }
