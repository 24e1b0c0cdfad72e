import Tacwright.Worker
import Tacwright.Against.Judge
-- Optional part: without it, `verify --against` cannot compare a solution with its task.

open Lean Tacwright

initialize serve "export" do return json% { report: $(← Against.exportFile (← loaded) (← body _) (← limits)) }

initialize serve "compare" do return json% { results: $(← Against.judgeSolution (← loaded).env (← body _) (← limits)) }
