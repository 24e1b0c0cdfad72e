import Tacwright.Document
import Tacwright.Session

/-! The worker's state, what a request can read of it, and how an optional part adds a request. -/

namespace Tacwright
open Lean Elab

structure OpenSession where
  session : Session
  /-- The state before the command that its hole is in. -/
  before : Snapshot
  /-- The text of its document. -/
  text : String
  states : IO.Ref (Std.HashMap Nat Frame)
  /-- What optional parts keep for as long as it is open, by the names of their types. -/
  kept : IO.Ref (NameMap Dynamic)

/-- The session's value of a type, which `make` gives the first time. The type needs `deriving TypeName`. -/
def OpenSession.keep [TypeName α] (opened : OpenSession) (make : Unit → BaseIO α) : BaseIO α := do
  if let some value := (← opened.kept.get).find? (TypeName.typeName α) >>= (·.get? α) then return value
  let value ← make ()
  opened.kept.modify (·.insert (TypeName.typeName α) (.mk value))
  return value

structure Worker where
  imports : IO.Ref (Option Imports)
  documents : IO.Ref (Std.HashMap String Document)
  sessions : IO.Ref (Std.HashMap Nat OpenSession)

def Worker.new : BaseIO Worker :=
  return { imports := ← IO.mkRef none, documents := ← IO.mkRef {}, sessions := ← IO.mkRef {} }

abbrev RequestM := ReaderT Worker (ReaderT Json (ReaderT Limits IO))

/-- The requests of the optional parts that compiled. -/
initialize optionalRequests : IO.Ref (Std.HashMap String (RequestM Json)) ← IO.mkRef {}

/-- An optional part calls this in an `initialize`, for each request that it answers. -/
def serve (op : String) (answer : RequestM Json) : IO Unit := optionalRequests.modify (·.insert op answer)

def field (α) [FromJson α] (name : String) : RequestM α := do
  IO.ofExcept (((← readThe Json).getObjValAs? α name).mapError (s!"field `{name}`: {·}"))

def body (α) [FromJson α] : RequestM α := do IO.ofExcept (fromJson? (← readThe Json))

def limits : RequestM Limits := readThe Limits

def known (what : String) (value? : Option α) : RequestM α :=
  value?.getDM (throw <| .userError s!"unknown {what}")

def loaded : RequestM Imports := do known "imports" (← (← read).imports.get)

def document : RequestM Document := do
  known "document" (← (← read).documents.get)[← field String "document"]?

def command : RequestM Command := do
  known "command" (← document).commands[(← field Nat "command") - (← document).walk.commandsSkipped]?

def session : RequestM OpenSession := do known "session" (← (← read).sessions.get)[← field Nat "session"]?

def state : RequestM Frame := do known "state" (← (← session).states.get)[← field Nat "state"]?

/-- Opens the first goal of `frame` as the session `id`. -/
def OpenSession.open (frame : Frame) (before : Snapshot) (text : String) (id : Nat) : RequestM Json := do
  let session ← Session.open frame (← field Allowances "allow") (← field Bool "negate") (← limits)
  let (key, objection) ← session.root.runIO (← limits) do
    return (← stateKey session.root.env session.root.goals, ← session.objectionTo? #[← Tactic.getMainTarget])
  let opened := { session, before, text, kept := ← IO.mkRef {}, states := ← IO.mkRef {(0, session.root)} }
  (← read).sessions.modify (·.insert id opened)
  return json% { key: $(toString key), objection: $objection }

def onMainGoal (action : MVarId → MetaM α) : RequestM α := do
  (← state).runIO (← limits) do action (← Tactic.getMainGoal)

/-- The reply to `goals`. Printing is not held to the request's heartbeats. -/
def printGoals (print : MVarId → MetaM String) : RequestM Json := do
  let frame ← state
  let goals ← frame.runIO { ← limits with heartbeats := 0 } (frame.goals.toArray.mapM (print ·))
  return json% { goals: $goals }

end Tacwright
