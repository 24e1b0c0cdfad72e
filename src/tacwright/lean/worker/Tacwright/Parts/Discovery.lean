import Tacwright.Parts.Tester
import Tacwright.Discovery.Guess
-- Optional part: without it, the built-in prover discovers no lemmas.

open Lean Tacwright Discovery

private structure Banks where
  memory : IO.Ref Memory
  deriving TypeName

private def memory : RequestM (IO.Ref Memory) := return (← (← session).keep fun _ => return Banks.mk (← IO.mkRef {})).memory

initialize serve "moves" do
  return json% { moves: $(← testing fun goal => tryCatchRuntimeEx (some <$> movesFor goal) fun _ => pure none) }

initialize serve "restate" do
  let restated (goal : MVarId) := withGoal goal fun facts target => do (← claimOf? facts target).bindM (describeClaim? "" ·)
  return json% { conjecture: $(← testing fun goal => tryCatchRuntimeEx (restated goal) fun _ => pure none) }

initialize serve "conjoin" do
  let conjoined (goal : MVarId) := withGoal goal fun _ _ => do
    let #[first, second] := ((← visibleHypotheses).reverse.take 2).reverse | return none
    (← conjoined? first.type second.type).bindM (describeClaim? "generalise" ·)
  return json% { conjecture: $(← testing fun goal => tryCatchRuntimeEx (conjoined goal) fun _ => pure none) }

initialize serve "guess" do
  let (sources, effort, memory) := (← field (Array String) "sources", ← field Nat "effort", ← memory)
  return json% { conjectures: $(← testing fun goal => tryCatchRuntimeEx (guess goal sources effort memory) fun _ => pure #[]) }

initialize serve "explore" do
  let (start, count, wholeFile, memory) := (← field Nat "start", ← field Nat "count", ← field Bool "wholeFile", ← memory)
  let (conjectures, next) ← testing fun goal => withGoal goal fun facts target =>
    tryCatchRuntimeEx (do explore (← if wholeFile then definedHere else pure (facts.push target)) start count memory) fun _ => pure (#[], none)
  return json% { conjectures: $conjectures, next: $next }

initialize serve "uses" do
  let (frame, limits) := (← state, ← limits)
  let (.applied after #[] _, goal :: _) := (← (← session).session.step frame (← field String "tactic") false true limits, frame.goals)
    | return json% {}
  return json% { hypotheses: $(← after.runIO limits (usedHypotheses goal)) }
