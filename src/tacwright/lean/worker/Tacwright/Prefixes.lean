import Tacwright.Frontend

/-!
Recalls the state after a run of commands that was elaborated before, so that texts which start
alike pay for their common part once. A command must be parsed to be recalled here, since what
follows it can change where it ends.
-/

namespace Tacwright
open Lean

inductive Prefix.Key where
  | imports (setup : Setup) (text : String)
  | command (parent : Nat) (text : String)
  | statement (setup : Setup) (parent? : Option Nat) (text : String)
  deriving BEq, Hashable

open Prefix (Key)

/-- The state after some text. Equal `id`s mean equal texts. -/
structure Prefix where
  id : Nat
  snapshot : Snapshot
  /-- What its last command added. -/
  constants : Array ConstantInfo := #[]
  /-- Set if other texts may share it. -/
  key? : Option Key := none

/-- When `recent` is full it becomes `older`, so what is still in use outlives what is not. -/
private structure Cache where
  recent : Std.HashMap Key Prefix := {}
  older : Std.HashMap Key Prefix := {}
  deriving Nonempty

private def capacity := 2048

private initialize cache : IO.Ref Cache ← IO.mkRef {}
private initialize ids : IO.Ref Nat ← IO.mkRef 0

private def store (key : Key) (known : Prefix) : BaseIO Unit := cache.modify fun cache =>
  if cache.recent.size < capacity then { cache with recent := cache.recent.insert key known }
  else { recent := {(key, known)}, older := cache.recent }

private def recall? (key : Key) : BaseIO (Option Prefix) := do
  if let some known := (← cache.get).recent[key]? then return known
  let some known := (← cache.get).older[key]? | return none
  store key known
  return known

namespace Prefix

def fresh (snapshot : Snapshot) (constants : Array ConstantInfo := #[]) : BaseIO Prefix :=
  return { id := ← ids.modifyGet fun id => (id, id + 1), snapshot, constants }

/-- Puts it back in the cache, from which it may have been dropped. -/
def renew (known : Prefix) : BaseIO Unit := known.key?.forM (store · known)

private def share (new : Prefix) (key : Key) : BaseIO Prefix := do
  let shared := { new with key? := key }
  store key shared
  return shared

def start (imports : Imports) (setup : Setup) (input : Parser.InputContext) : ExceptT Message IO Prefix := do
  let snapshot ← ExceptT.mk (Snapshot.start imports setup input)
  let key := .imports setup (input.extract 0 snapshot.parser.pos)
  if let some known ← recall? key then return known
  (← fresh snapshot).share key

/-- Names the header and statement that end at `stop`. `start?` is a prefix of them, to keep it short. -/
def statementKey (setup : Setup) (input : Parser.InputContext) (start? : Option Prefix) (stop : Nat) : Key :=
  .statement setup (start?.map (·.id)) (input.extract (start?.elim 0 (·.snapshot.parser.pos)) ⟨stop⟩)

/-- The prefix before the last command of such a text. -/
def beforeStatement? (stated : Key) : BaseIO (Option Prefix) := recall? stated

def keepBeforeStatement (header : Prefix) (stated : Key) : BaseIO Unit := store stated header

/--
Lean makes a definition's equations when a proof first asks for them, and has the kernel check them
again for each proof that does. This makes those among `used` a part of the prefix instead.
-/
def withEquations? (header : Prefix) (used : Array ConstantInfo) (limits : Limits) : BaseIO (Option Prefix) := do
  let before := header.snapshot
  let names := (used.map (·.name)).filter (isReservedName before.env)
  if names.isEmpty then return none
  let realize : CoreM Environment := do
    for name in names do
      unless (← getEnv).contains name do executeReservedNameAction name
    getEnv
  let .ok env ← Compat.runCore before.env before.options limits.cancel realize | return none
  let ledger := before.ledger.replay env (addedConstants before.env env) before.options limits.cancel
  unless ledger.refused.isEmpty do return none
  fresh { before with state.env := env, ledger }

private def keyOf (before : Prefix) (input : Parser.InputContext) (command : Parsed) : Key :=
  .command before.id (input.extract before.snapshot.parser.pos command.next.pos)

def next? (before : Prefix) (input : Parser.InputContext) (command : Parsed) : BaseIO (Option Prefix) :=
  if command.errors.isEmpty then recall? (before.keyOf input command) else pure none

/-- The prefix after a trusted command. It is kept for others only if nothing at all went wrong. -/
def extend (before : Prefix) (input : Parser.InputContext) (command : Parsed) (result : Elaborated)
    (limits : Limits) : BaseIO Prefix := do
  let new ← fresh result.after (result.added.flatMap (·.constants))
  if result.errors.isEmpty && result.added.all (·.ledger.refused.isEmpty) && !(← limits.cancel.isSet) then
    new.share (before.keyOf input command)
  else return new

end Prefix
end Tacwright
