import Tacwright.Requests

/-!
The worker: one JSON request a line in, one reply a line out, on two pipes of their own. Standard
output is left to whatever tactics print, and a reply repeats its request's unguessable `id`.
An `id` alone on a line cancels its request.
-/

open Lean Tacwright

private abbrev Inbox := Std.CloseableChannel.Sync (Json × IO.CancelToken)

/-- Those of the requests that have had no answer yet, by their ids. -/
private abbrev Tokens := IO.Ref (Std.HashMap String IO.CancelToken)

private def idOf (request : Json) : String := (request.getObjValAs? String "id").toOption.getD ""

/--
Reads on a thread of its own, so that it can cancel a request, and can end the process
when the pipe closes: that is, when the parent has ended, however it did.
-/
private def listen (requests : IO.FS.Handle) (inbox : Inbox) (tokens : Tokens) : IO Unit := do
  repeat
    let line ← requests.getLine
    match Json.parse line with
    | .error _ => break
    | .ok (.str cancelled) => (← tokens.get)[cancelled]?.forM (·.set)
    | .ok request =>
      let token ← IO.CancelToken.new
      tokens.modify (·.insert (idOf request) token)
      inbox.send (request, token)

private def answerAll (inbox : Inbox) (tokens : Tokens) (replies : IO.FS.Handle) : IO Unit := do
  let worker ← Worker.new
  repeat
    let some (request, cancel) ← inbox.recv | break
    let started ← IO.monoNanosNow
    let reply ← worker.answer request cancel
    let seconds := Json.num ⟨((← IO.monoNanosNow) - started : Nat), 9⟩
    tokens.modify (·.erase (idOf request))
    replies.putStrLn (reply.setObjVal! "id" (idOf request) |>.setObjVal! "seconds" seconds).compress
    replies.flush

/-- The build adds a `main` that imports the optional parts and calls this. -/
def Tacwright.main (arguments : List String) : IO UInt32 := do
  if arguments == ["--check"] then return 0
  if arguments.contains "untrusted" then Guard.trustNothing
  let [requests, replies] := arguments.erase "untrusted"
    | IO.eprintln "usage: worker [untrusted] REQUEST_PIPE REPLY_PIPE"; return 2
  let (requests, replies) := (← IO.FS.Handle.mk requests .read, ← IO.FS.Handle.mk replies .write)
  unsafe Guard.installGate Barriers.soundnessGate
  let inbox ← Std.CloseableChannel.Sync.new
  let tokens : Tokens ← IO.mkRef {}
  discard <| IO.asTask (prio := .dedicated) do
    try listen requests inbox tokens finally IO.Process.forceExit (α := Unit) 0
  try answerAll inbox tokens replies; return 0 finally IO.Process.forceExit (α := Unit) 1
