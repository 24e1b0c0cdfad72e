import Tacwright.Frame

/-! A search's step, made ready to run, and the place where `Shortcuts` comes in if it compiles. -/

namespace Tacwright
open Lean Elab Tactic Meta

/-- A parsed step. -/
structure Prepared where
  written : Syntax
  /-- What a search runs in its place, with the same result. -/
  quick : Syntax := written
  /-- The definitions whose equations it will ask for. -/
  unfolds : Array Name := #[]

structure StepShortcuts where
  install : Environment → Environment := id
  prepare : Environment → Core.Context → Syntax → Prepared := fun _ _ written => { written }

instance : Inhabited StepShortcuts := ⟨{}⟩

initialize shortcuts : IO.Ref StepShortcuts ← IO.mkRef {}

/--
By an environment's address and a definition: that environment, which keeps the address from being
used again, and the same with the definition's equations.
-/
abbrev Equations := Std.HashMap (USize × Name) (Environment × Environment)

/-- Lean would state and check the equations again for each tactic that is tried on a state. -/
def withEquations (known : IO.Ref Equations) (frame : Frame) (definitions : Array Name) (limits : Limits) :
    BaseIO Frame :=
  definitions.foldlM (init := frame) fun frame name => do
    let before := frame.env
    let key := (unsafe ptrAddrUnsafe before, name)
    if let some (_, env) := (← known.get)[key]? then return { frame with coreState.env := env }
    let realize : TacticM Environment := do
      unless ← isReducible name do discard (getEqnsFor? name)
      getEnv
    let .ok env ← frame.run limits realize | return frame
    known.modify fun known => (if known.size < 512 then known else {}).insert key (before, env)
    return { frame with coreState.env := env }

end Tacwright
