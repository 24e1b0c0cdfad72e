import Tacwright.Compat

/-! A tactic block, suspended with everything that Lean knew at that point. -/

namespace Tacwright
open Lean Elab

structure Frame where
  coreContext : Core.Context
  metaContext : Meta.Context
  termContext : Term.Context
  coreState : Core.State
  metaState : Meta.State
  termState : Term.State
  goals : List MVarId

def Frame.capture : Tactic.TacticM Frame := do
  let goals ← Tactic.getUnsolvedGoals
  return {
    coreContext := ← readThe Core.Context, metaContext := ← readThe Meta.Context,
    termContext := ← readThe Term.Context, metaState := ← getThe Meta.State,
    coreState := { ← getThe Core.State with messages := {}, infoState := { enabled := false } },
    termState := ← getThe Term.State, goals }

def Frame.env (frame : Frame) : Environment := frame.coreState.env

/-- What one request may spend. `heartbeats` is in thousands, like the option `maxHeartbeats`. -/
structure Limits where
  cancel : IO.CancelToken
  heartbeats : Nat

/-- Resumes the block, without error recovery and with a fresh count of heartbeats. -/
def Frame.run (frame : Frame) (limits : Limits) (action : Tactic.TacticM α) :
    BaseIO (Except Exception α) := do
  let context := { frame.coreContext with
    cancelTk? := limits.cancel, initHeartbeats := ← IO.getNumHeartbeats,
    maxHeartbeats := limits.heartbeats * 1000 }
  let action := withOptions (maxHeartbeats.set · limits.heartbeats) action
  (action { elaborator := .anonymous, recover := false }).run' { goals := frame.goals }
    |>.run' { frame.termContext with errToSorry := false } frame.termState
    |>.run' frame.metaContext frame.metaState
    |>.run' context frame.coreState
    |>.toBaseIO

def Frame.runIO (frame : Frame) (limits : Limits) (action : Tactic.TacticM α) : IO α := do
  match ← frame.run limits action with
  | .ok value => return value
  | .error exception => throw <| .userError (← exception.toMessageData.toString)

end Tacwright
