import Tacwright.Requests

/-!
The worker: one JSON request a line in, one reply a line out, on two pipes of their own. Standard
output is left to whatever tactics print, and a reply repeats its request's unguessable `id`.
-/

open Lean Tacwright

private abbrev Inbox := Std.CloseableChannel.Sync (Json × IO.CancelToken)

/--
Reads on a thread of its own, so that it can cancel the request in hand, and can end the process
when the pipe closes: that is, when the parent has ended, however it did.
-/
private def listen (requests : IO.FS.Handle) (inbox : Inbox) : IO Unit := do
  let mut current ← IO.CancelToken.new
  repeat
    let line ← requests.getLine
    if line == "cancel\n" then current.set; continue
    let .ok request := Json.parse line | break
    current ← IO.CancelToken.new
    inbox.send (request, current)

private def answerAll (inbox : Inbox) (replies : IO.FS.Handle) : IO Unit := do
  let worker ← Worker.new
  repeat
    let some (request, cancel) ← inbox.recv | break
    let reply ← worker.answer request cancel
    replies.putStrLn (reply.setObjVal! "id" (request.getObjValD "id")).compress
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
  discard <| IO.asTask (prio := .dedicated) do
    try listen requests inbox finally IO.Process.forceExit (α := Unit) 0
  try answerAll inbox replies; return 0 finally IO.Process.forceExit (α := Unit) 1
