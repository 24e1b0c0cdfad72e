import Tacwright.Worker
import Tacwright.Describe
import Tacwright.Terms
-- Optional part: without it, the built-in policy's rules get no term trees, and prove less.

open Lean Tacwright

initialize serve "terms" do
  return json% { terms: $(← onMainGoal fun goal => withNamedContext goal fun _ => Terms.ofGoal goal) }
