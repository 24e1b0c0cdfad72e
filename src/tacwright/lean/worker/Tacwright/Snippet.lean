import Tacwright.Verify

/-!
Checks an untrusted text as `Verify` does a whole one, but goes on after a fault, and reports all
that Lean says. The audit's objections are reported in the form of Lean's own messages.
-/

namespace Tacwright.Snippet
open Lean Elab

structure Request where
  setup : Setup
  text : String
  allow : Allowances
  deriving FromJson

structure Note where
  severity : String
  pos : Position
  endPos : Option Position
  data : String
  deriving ToJson

structure Sorry where
  pos : Position
  endPos : Position
  goal : String
  deriving ToJson, BEq

structure Report where
  verdict : Verdict
  messages : Array Note
  sorries : Array Sorry
  /-- Whether the text fails only for having no declaration. -/
  isEmpty : Bool
  deriving ToJson

private structure Findings where
  messages : Array Note := #[]
  sorries : Array Sorry := #[]
  passes : Array Verdict := #[]
  /-- The first. -/
  failure? : Option Verdict := none
  declared : Bool := false
  erred : Bool := false

private abbrev CheckM := StateRefT Findings IO

private def mostNotes := 500
private def longestNote := 20000
private def sorryWarning := "declaration uses `sorry`"

private def shortened (text : String) : String :=
  if text.length ≤ longestNote then text else (text.take longestNote).copy ++ "…"

/-- The first error is kept however much came before it. -/
private def note (note : Note) : CheckM Unit := modify fun found =>
  let isError := note.severity == "error"
  let kept := found.messages.size < mostNotes || isError && !found.erred
  { found with
    messages := if kept then found.messages.push { note with data := shortened note.data } else found.messages,
    erred := found.erred || isError }

private def fail (verdict : Verdict) : CheckM Unit :=
  modify fun found => { found with failure? := found.failure? <|> verdict }

private def pass (message : Message) : CheckM Unit := do
  if message.isSilent then return
  let severity := match message.severity with | .error => "error" | .warning => "warning" | .information => "info"
  note { severity, pos := message.pos, endPos := message.endPos, data := (← message.data.toString).trimAscii.copy }

private def noteSorry (entry : Sorry) : CheckM Unit := modify fun found =>
  if found.sorries.size ≥ mostNotes || found.sorries.contains entry then found
  else { found with sorries := found.sorries.push entry }

private def noteSite (input : Parser.InputContext) (site : Hooks.Site) (limits : Limits) : CheckM Unit := do
  let printed : IO String := site.frame.runIO limits do return toString (← Meta.ppGoal (← Tactic.getMainGoal))
  noteSorry {
    pos := input.fileMap.toPosition site.range.start, endPos := input.fileMap.toPosition site.range.stop,
    goal := shortened (← (printed <|> pure "" : IO _)) }

/-- Why a verdict that failed would have done so even with `sorry` allowed, if it would. -/
private def besidesSorry? (added : Added) (verdict : Verdict) (allow : Allowances) : BaseIO (Option String) := do
  unless verdict.axioms.contains "sorryAx" do return some verdict.detail
  let allow := { allow with sorried := true }
  let basis ← Basis.extend {} added.env added.ledger.env allow (added.constants.map (·.name))
  return basis.objection? added.env added.ledger.env allow

private def checkCommand (before : Snapshot) (input : Parser.InputContext) (command : Parsed)
    (allow : Allowances) (limits : Limits) : CheckM Snapshot := do
  let pos := input.fileMap.toPosition (command.stx.getPos?.getD before.parser.pos)
  let endPos := command.stx.getTailPos?.elim pos input.fileMap.toPosition
  let located (verdict : Verdict) := { verdict with detail := s!"{pos.line}:{pos.column}: {verdict.detail}" }
  let object (verdict : Verdict) : CheckM Unit := do
    fail (located verdict)
    note { severity := "error", pos, endPos, data := s!"audit: {verdict.detail}" }
  command.errors.forM pass
  if let some error := command.errors[0]? then fail (← Verdict.ofError "rejected" error)
  let skipped := { before with parser := command.next }
  if command.stx.isOfKind ``Parser.Command.exit then
    object (.rejected "`#exit` leaves the rest of the text unchecked")
    return skipped
  if command.stx.isOfKind ``Parser.Command.eoi then return skipped
  if let some reason := Guard.forbidden? command.stx 0 input.inputString.utf8ByteSize then
    object (.rejected reason)
    return skipped
  Hooks.holeRange.set (some ⟨before.parser.pos, command.next.pos⟩)
  let result ← Guard.withUntrusted (before.elaborate input command limits) <* Hooks.holeRange.set none
  if let some reason := result.refusal? then
    object (.rejected reason)
    return skipped
  result.messages.reportedPlusUnreported.forM pass
  for site in result.observed.sites do noteSite input site limits
  if let some error := result.errors[0]? then
    fail (← Verdict.ofError "rejected" error)
    unless (← get).erred do pass error
  -- What follows an error may rest on it, and the audit would only say so again.
  if (← get).erred then return result.after
  for added in result.added do
    let some verdict ← Verify.judgeAdded? added allow limits.cancel | continue
    if verdict.passed then
      modify fun found => { found with
        passes := found.passes.push verdict, declared := found.declared || Verify.declares command.stx }
    else if let some detail ← besidesSorry? added verdict allow then
      object { verdict with detail }
    else
      fail (located verdict)
      -- Lean can be made to keep silent, and a `sorry` need not be written as one.
      if (← get).sorries.isEmpty then noteSorry { pos, endPos, goal := "" }
      let warning : Note := { severity := "warning", pos, endPos, data := sorryWarning }
      unless (← get).messages.any (fun other => other.severity == "warning" && other.data == sorryWarning) do
        modify fun found => { found with messages := found.messages.push warning }
  if let some verdict := Verify.unkept? input command result then object verdict
  return result.after

def check (imports : Imports) (request : Request) (limits : Limits) : IO Report := do
  let input := Parser.mkInputContext request.text "<input>" (normalizeLineEndings := false)
  let run : CheckM Unit := do
    match ← Snapshot.start imports request.setup input with
    | .error error => fail (← Verdict.ofError "broken_statement" error); pass error
    | .ok first =>
      let mut snapshot := first
      repeat
        let command := snapshot.parse input
        snapshot ← checkCommand snapshot input command request.allow limits
        if ← limits.cancel.isSet then throw <| .userError "interrupted"
        -- Lean also stops at `#exit` and at a late `import`, which may not spare the rest a verdict.
        let isSettled := command.stx.isOfKind ``Parser.Command.eoi || (← get).failure?.isSome
        if Parser.isTerminalCommand command.stx && isSettled then break
  let ((), found) ← run.run {}
  return {
    verdict := found.failure?.getD (if found.declared then .all found.passes else .rejected "the text has no declaration"),
    messages := found.messages, isEmpty := found.failure?.isNone && !found.declared,
    -- A `sorry` in an alternative that was given up is no part of a proof.
    sorries := if found.failure?.isSome || !found.declared then found.sorries else #[] }

end Tacwright.Snippet
