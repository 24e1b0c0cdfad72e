import Tacwright.Parts.Lemmas
import Tacwright.Laws
-- Optional part: without it, the built-in policy proves less about the user's own functions.

open Lean Tacwright

private structure Cited where
  names : Std.HashSet Name
  deriving TypeName

initialize serve "laws" do
  let (opened, index, own) := (← session, ← importedLemmas, ← sessionLemmas)
  let cited : Cited ← opened.keep fun _ => pure ⟨Laws.cited opened.session.root.env own⟩
  onMainGoal (Laws.ofGoal opened.session index own cited.names)
