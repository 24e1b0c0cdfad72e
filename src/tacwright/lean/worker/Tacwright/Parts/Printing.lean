import Tacwright.Worker
import Tacwright.Printer
-- Optional part: without it, goals are printed more slowly.

namespace Tacwright
open Lean

private structure PrintedTerms where
  cache : IO.Ref PrintCache
  deriving TypeName

initialize serve "goals" do
  let printed : PrintedTerms ← (← session).keep fun _ => return ⟨← IO.mkRef {}⟩
  printGoals (printGoal printed.cache)

end Tacwright
