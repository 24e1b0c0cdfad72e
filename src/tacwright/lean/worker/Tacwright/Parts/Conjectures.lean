import Tacwright.Worker
import Tacwright.Conjecture
-- Optional part: without it, `conjecture` and `selfplay` cannot check a model's conjectures.

open Lean Tacwright

-- What a command states, and the signatures of some theorems before it.
initialize serve "seed" do
  let (command, limits) := (← command, ← limits)
  let signatures ← (← field (Array String) "names").mapM (Conjecture.signature? command.before · limits)
  return json% { keys: $(Conjecture.keys command.constants), signatures: $signatures }

-- Checks an untrusted statement in the place of the one that starts at the byte `start`.
initialize serve "conjecture" do
  let before := (← command).before
  let lead := String.Pos.Raw.extract (← document).text before.parser.pos ⟨← field Nat "start"⟩
  match ← (Conjecture.check before lead (← field String "statement") (← limits)).run with
  | .ok key => return json% { key: $key }
  | .error reason => return json% { objection: $reason }
