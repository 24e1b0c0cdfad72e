import Tacwright.Worker
import Tacwright.Recursion
-- Optional part: without it, the built-in policy has no rule induction and no loop invariants.

open Lean Tacwright

initialize serve "recursion" do return json% { recursion: $(← onMainGoal Recursion.ofGoal) }
