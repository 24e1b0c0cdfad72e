import Tacwright.Parts.Lemmas
import Tacwright.Precedents
-- Optional part: without it, the built-in policy borrows nothing from earlier proofs in a file.

open Lean Tacwright

initialize serve "precedents" do
  let (opened, index, own, count) := (← session, ← importedLemmas, ← sessionLemmas, ← field Nat "count")
  let before := String.Pos.Raw.extract opened.text 0 opened.before.parser.pos
  return json% { precedents: $(← onMainGoal (precedentsOf index own before · count)) }
