import Tacwright.Parts.Lemmas
import Tacwright.Retrieve
-- Optional part: without it, the built-in policy is offered no lemmas, and proves less.

open Lean Tacwright

initialize serve "retrieve" do
  let (opened, index, own, query) := (← session, ← importedLemmas, ← sessionLemmas, ← body Query)
  return json% { lemmas: $(← onMainGoal (retrieve opened.session index own · query)) }

initialize serve "barred" do
  let (opened, own) := (← session, ← sessionLemmas)
  return json% { barred: $(← onMainGoal fun _ => barredLemmas opened.session own) }
