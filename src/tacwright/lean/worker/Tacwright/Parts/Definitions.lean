import Tacwright.Worker
import Tacwright.Glossary
-- Optional part: without it, prompts do not spell out the definitions that a goal mentions.

open Lean Tacwright

initialize serve "glossary" do return json% { entries: $(← onMainGoal glossary) }
