import Tacwright.Worker
import Tacwright.Edits
import Tacwright.Barriers
import Tacwright.Snippet
import Tacwright.Statements

/-!
The requests that every worker answers. The client names everything that it stores. Whatever this
module imports is required; the optional parts add their requests with `serve`.
-/

namespace Tacwright
open Lean Elab

private def load : RequestM Json := do
  let request ← body ImportRequest
  try
    let imports ← Imports.load request
    (← read).imports.set (some { imports with env := Barriers.install ((← shortcuts.get).install imports.env) })
    return json% {}
  catch error => return json% { error: $(toString error) }

private def openDocument : RequestM Json := do
  let (name, setup, text) := (← field String "document", ← field Setup "setup", ← field String "text")
  try
    let base? := (← field (Option String) "base").bind (← (← read).documents.get).get?
    let opened ← Document.open (← loaded) setup text (← field (Option Nat) "skippable") base?
    (← read).documents.modify (·.insert name opened)
    return json% {}
  catch error => return json% { error: $(toString error) }

/-- Reports on a command, elaborating it first if it is the next. Asking twice does no harm. -/
private def advance : RequestM Json := do
  let (name, skipped) := (← field String "document", (← document).walk.commandsSkipped)
  if (← field Nat "command") < skipped then return json% { report: { skipped: $skipped } }
  let index := (← field Nat "command") - skipped
  if index == (← document).reports.size then
    let advanced ← (← document).advance (← field Bool "skip") (← limits)
    -- An interrupted command has not had its true effect, so it is not kept.
    if ← (← limits).cancel.isSet then throw <| .userError "interrupted"
    (← read).documents.modify (·.insert name advanced)
  return json% { report: $(← known "command" (← document).reports[index]?) }

private def verify : RequestM Json := do
  let claims ← IO.mkRef #[]
  let verdict ← Verify.check (← loaded) (← body _) (← limits) claims
  let wanted ← if (← field (Option Bool) "lemmas") == some true then claims.get else pure #[]
  return json% { verdict: $verdict, lemmas: $(wanted.flatMap fun (added, info) => lemmasOf added info) }

private def openSession : RequestM Json := do
  let command ← command
  let site ← known "hole" (command.sitesAt (← field Nat "start"))[← field Nat "site"]?
  OpenSession.open site.frame command.before (← document).text (← field Nat "session")

/-- Runs a tactic. The states that it leaves are stored under `into`, `into + 1` and so on. -/
private def step : RequestM Json := do
  let opened ← session
  match ← opened.session.step (← state) (← field String "tactic") (← field Bool "apart") (quick := true) (← limits) with
  | .failed kind message =>
    let text ← if kind == "refused" || (← field Bool "explain") then message.toString else pure ""
    return json% { failed: $kind, message: $text }
  | .applied _ states suggestions =>
    let into ← field Nat "into"
    for (frame, _) in states, id in into...* do opened.states.modify (·.insert id frame)
    return json% { states: $(states.map fun (frame, key) => (toString key, frame.goals.length)), suggestions: $suggestions }

/--
Audits a script as a proof of a session's root, for a goal that stands in no text: a negation. With
`provisional`, it is for a hole whose edit is audited later, and holes that are filled count as proved.
-/
private def judgeScript : RequestM Verdict := do
  let { session, before, .. } ← session
  match ← session.step session.root (← field String "tactic") (apart := false) (quick := false) (← limits) with
  | .failed _ message => return .rejected (← message.toString)
  | .applied after .. =>
    let run : Hooks.Run := { edit := 0, before := session.root, after? := after }
    let isProvisional := (← field (Option Bool) "provisional") == some true
    Edits.judgeRun before run (if isProvisional then session.allow else { session.allow with filled := #[] }) (← limits)

/-- Any request can carry the names of things that the client has no more use for. -/
private def release : RequestM Unit := do
  let (worker, request) := (← read, ← readThe Json)
  let listed (α) [FromJson α] (kind : String) : Array α :=
    ((request.getObjValD "release").getObjValAs? (Array α) kind).toOption.getD #[]
  for name in listed String "documents" do worker.documents.modify (·.erase name)
  for id in listed Nat "sessions" do worker.sessions.modify (·.erase id)
  for (id, state) in listed (Nat × Nat) "states" do
    if let some opened := (← worker.sessions.get)[id]? then opened.states.modify (·.erase state)

private def dispatch : RequestM Json := do
  release
  match ← field String "op" with
  | "load" => load
  | "snippet" => return json% { report: $(← Snippet.check (← loaded) (← body _) (← limits)) }
  | "verify" => verify
  | "document" => openDocument
  | "advance" => advance
  | "audit" => return json% { report: $(← Edits.audit (← document) (← body _) (← limits)) }
  | "session" => openSession
  | "step" => step
  | "judge" => return json% { verdict: $(← judgeScript) }
  | op =>
    if let some answer := (← optionalRequests.get)[op]? then answer
    else if op == "goals" then printGoals fun goal => toString <$> Meta.ppGoal goal
    else return json% { missing: $op }

/-- Answers one request. A request that cannot be carried out is answered with `fault`. -/
def Worker.answer (worker : Worker) (request : Json) (cancel : IO.CancelToken) : BaseIO Json := do
  let heartbeats := (request.getObjValAs? Nat "heartbeats").toOption.getD 0
  nearLimit.set false
  match ← (dispatch worker request { cancel, heartbeats }).toBaseIO with
  | .ok reply => return if ← nearLimit.get then reply.setObjVal! "nearLimit" true else reply
  | .error error => return json% { fault: $(toString error) }

end Tacwright
