import Tacwright.Worker
import Tacwright.Testing.Refute
-- Optional part: without it, no counterexample is found and no lemma is discovered.

namespace Tacwright
open Lean Testing

private structure Translations where
  program : IO.Ref Program
  deriving TypeName

/-- Runs `action` on a state's main goal, for at most the request's `milliseconds`. -/
def testing (action : MVarId → TestM α) : RequestM α := do
  let { program } : Translations ← (← session).keep fun _ => return ⟨← IO.mkRef {}⟩
  let milliseconds ← field Nat "milliseconds"
  Guard.withUntrusted <| onMainGoal fun goal => TestM.start program milliseconds (action goal)

initialize serve "test" do
  let rounds ← field Nat "rounds"
  let limited := (← field (Option Nat) "fuel").elim id repeatably
  return json% { report: $(← testing fun goal => tryCatchRuntimeEx (limited (testGoal goal rounds)) fun _ => pure {}) }

initialize serve "evidence" do
  return json% { tactic: $(← testing fun goal => tryCatchRuntimeEx (evidence? goal) fun _ => pure none) }

end Tacwright
