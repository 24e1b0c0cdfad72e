import Tacwright.Verify
import Tacwright.Edits
import Tacwright.Printer
import Tacwright.Terms
import Tacwright.Retrieve
import Tacwright.Precedents
import Tacwright.Glossary
import Tacwright.Barriers
import Tacwright.Snippet
import Tacwright.Trace
import Tacwright.Conjecture

/-! The worker's state, and what each request does to it. The client names everything it stores. -/

namespace Tacwright
open Lean Elab

structure OpenSession where
  session : Session
  /-- The state before the command that its hole is in. -/
  before : Snapshot
  /-- The text of its document. -/
  text : String
  own : Thunk (Array Lemma)
  printed : IO.Ref PrintCache
  states : IO.Ref (Std.HashMap Nat Frame)

structure Worker where
  imports : IO.Ref (Option (Imports × Thunk LemmaIndex))
  documents : IO.Ref (Std.HashMap String Document)
  sessions : IO.Ref (Std.HashMap Nat OpenSession)

def Worker.new : BaseIO Worker :=
  return { imports := ← IO.mkRef none, documents := ← IO.mkRef {}, sessions := ← IO.mkRef {} }

private abbrev RequestM := ReaderT Worker (ReaderT Json (ReaderT Limits IO))

private def field (α) [FromJson α] (name : String) : RequestM α := do
  IO.ofExcept (((← readThe Json).getObjValAs? α name).mapError (s!"field `{name}`: {·}"))

private def body (α) [FromJson α] : RequestM α := do IO.ofExcept (fromJson? (← readThe Json))

private def limits : RequestM Limits := readThe Limits

private def known (what : String) (value? : Option α) : RequestM α :=
  value?.getDM (throw <| .userError s!"unknown {what}")

private def loaded : RequestM (Imports × Thunk LemmaIndex) := do known "imports" (← (← read).imports.get)

private def document : RequestM Document := do
  known "document" (← (← read).documents.get)[← field String "document"]?

private def session : RequestM OpenSession := do known "session" (← (← read).sessions.get)[← field Nat "session"]?

private def state : RequestM Frame := do known "state" (← (← session).states.get)[← field Nat "state"]?

private def onMainGoal (action : MVarId → MetaM α) : RequestM α := do
  (← state).runIO (← limits) do action (← Tactic.getMainGoal)

private def printGoals (opened : OpenSession) (frame : Frame) : RequestM (Array String) := do
  frame.runIO { ← limits with heartbeats := 0 } (frame.goals.toArray.mapM (printGoal opened.printed ·))

private def load : RequestM Json := do
  let request ← body ImportRequest
  try
    let imports ← Imports.load request
    let imports := { imports with env := Barriers.install (Shortcuts.install imports.env) }
    (← read).imports.set (some (imports, .mk fun _ => LemmaIndex.ofImports imports.env))
    return json% {}
  catch error => return json% { error: $(toString error) }

private def openDocument : RequestM Json := do
  let (name, setup, text) := (← field String "document", ← field Setup "setup", ← field String "text")
  try
    let opened ← Document.open (← loaded).1 setup text (← field (Option Nat) "skippable")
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

private def traceNext : RequestM Json := do
  let name ← field String "document"
  let (traced, report) ← Trace.next (← document) (← field Allowances "allow") (← limits)
  (← read).documents.modify (·.insert name traced)
  return json% { report: $report }

private def verify : RequestM Json := do
  let claims ← IO.mkRef #[]
  let verdict ← Verify.check (← loaded).1 (← body _) (← limits) claims
  let wanted ← if (← field (Option Bool) "lemmas") == some true then claims.get else pure #[]
  return json% { verdict: $verdict, lemmas: $(wanted.flatMap fun (added, info) => Trace.lemmasOf added info) }

private def command : RequestM Command := do
  known "command" (← document).commands[(← field Nat "command") - (← document).walk.commandsSkipped]?

/-- What a command states, and the signatures of some theorems before it. -/
private def seed : RequestM Json := do
  let (command, limits) := (← command, ← limits)
  let signatures ← (← field (Array String) "names").mapM (Conjecture.signature? command.before · limits)
  return json% { keys: $(Conjecture.keys command.constants), signatures: $signatures }

/-- Checks an untrusted statement in the place of the one that starts at the byte `start`. -/
private def conjecture : RequestM Json := do
  let before := (← command).before
  let lead := String.Pos.Raw.extract (← document).text before.parser.pos ⟨← field Nat "start"⟩
  match ← (Conjecture.check before lead (← field String "statement") (← limits)).run with
  | .ok key => return json% { key: $key }
  | .error reason => return json% { objection: $reason }

private def openSession : RequestM Json := do
  let command ← command
  let site ← known "hole" (command.sitesAt (← field Nat "start"))[← field Nat "site"]?
  let session ← Session.open site.frame (← field Allowances "allow") (← field Bool "negate") (← limits)
  let (key, objection) ← session.root.runIO (← limits) do
    return (← stateKey session.root.env session.root.goals, ← session.objectionTo? #[← Tactic.getMainTarget])
  let opened := {
    session, before := command.before, own := .mk fun _ => ownLemmas session.root.env, printed := ← IO.mkRef {},
    text := (← document).text, states := ← IO.mkRef {(0, session.root)} }
  let id ← field Nat "session"
  (← read).sessions.modify (·.insert id opened)
  return json% { key: $(toString key), objection: $objection }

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

/-- Audits a script as a proof of a session's root, for a goal that stands in no text: a negation. -/
private def judgeScript : RequestM Verdict := do
  let { session, before, .. } ← session
  match ← session.step session.root (← field String "tactic") (apart := false) (quick := false) (← limits) with
  | .failed _ message => return .rejected (← message.toString)
  | .applied after .. =>
    let run : Hooks.Run := { edit := 0, before := session.root, after? := after }
    Edits.judgeRun before run { session.allow with filled := #[] } (← limits)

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
  | "index" => return json% { lemmas: $((← loaded).2.get.lemmas.size) }
  | "snippet" => return json% { report: $(← Snippet.check (← loaded).1 (← body _) (← limits)) }
  | "verify" => verify
  | "document" => openDocument
  | "advance" => advance
  | "trace" => traceNext
  | "seed" => seed
  | "conjecture" => conjecture
  | "audit" => return json% { report: $(← Edits.audit (← document) (← body _) (← limits)) }
  | "session" => openSession
  | "step" => step
  | "judge" => return json% { verdict: $(← judgeScript) }
  | "glossary" => return json% { entries: $(← onMainGoal glossary) }
  | "goals" => return json% { goals: $(← printGoals (← session) (← state)) }
  | "describe" => onMainGoal fun goal =>
    return json% { goal: $(← describe goal), terms: $(← withNamedContext goal fun _ => Terms.ofGoal goal) }
  | "barred" =>
    let opened ← session
    return json% { barred: $(← onMainGoal fun _ => barredLemmas opened.session opened.own.get) }
  | "retrieve" =>
    let (opened, index, count) := (← session, (← loaded).2.get, ← field Nat "count")
    return json% { lemmas: $(← onMainGoal (retrieve opened.session index opened.own.get · count)) }
  | "precedents" =>
    let (opened, index, count) := (← session, (← loaded).2.get, ← field Nat "count")
    let before := String.Pos.Raw.extract opened.text 0 opened.before.parser.pos
    return json% { precedents: $(← onMainGoal (precedentsOf index opened.own.get before · count)) }
  | other => throw <| .userError s!"unknown request `{other}`"

/-- Answers one request. A request that cannot be carried out is answered with `fault`. -/
def Worker.answer (worker : Worker) (request : Json) (cancel : IO.CancelToken) : BaseIO Json := do
  let heartbeats := (request.getObjValAs? Nat "heartbeats").toOption.getD 0
  match ← (dispatch worker request { cancel, heartbeats }).toBaseIO with
  | .ok reply => return reply
  | .error error => return json% { fault: $(toString error) }

end Tacwright
