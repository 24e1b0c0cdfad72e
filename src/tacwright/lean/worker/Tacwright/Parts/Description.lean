import Tacwright.Worker
import Tacwright.Describe
-- Optional part: without it, the built-in policy sees only printed goals, and proves less.

open Lean Tacwright

initialize serve "describe" do return json% { goal: $(← onMainGoal describe) }
