import Tacwright.Worker
import Tacwright.Verify
-- Optional part: without it, `verify` names only the first fault of a file, and `prove --repair` does not work.

/-! Audits each command of a trusted text, and goes on after those that fail. -/

namespace Tacwright.Survey
open Lean

private structure Entry where
  /-- Empty for a command that declares nothing. -/
  declaration : String
  line : Nat
  column : Nat
  verdict : Verdict
  number : Nat := 0
  /-- Whether a `sorry` stands in the command itself. -/
  sorried : Bool := false
  deriving ToJson

/-- There is none on a command that has no fault and claims nothing. -/
private def verdict? (input : Parser.InputContext) (command : Parsed) (result : Elaborated) (allow : Allowances)
    (cancel : IO.CancelToken) : BaseIO (Option Verdict) := do
  if let some reason := result.refusal? then return some (.rejected reason)
  if let some error := result.errors.find? (!isSorryWarning ·) then return ← Verdict.ofError "rejected" error
  let verdicts ← result.added.filterMapM (Verify.judgeAdded? · allow cancel (unfinished := true))
  let verdicts := verdicts ++ (Verify.unkept? input command result).toArray
  return if verdicts.isEmpty then none else some (.all verdicts)

private def survey (start : Snapshot) (input : Parser.InputContext) (allow : Allowances) (limits : Limits) :
    IO (Array Entry) := do
  let mut snapshot := start
  let mut (entries, number) := (#[], 0)
  repeat
    if ← limits.cancel.isSet then throw <| .userError "interrupted"
    let command := snapshot.parse input
    let id? := command.stx.find? (·.isOfKind ``Parser.Command.declId)
    let { line, column } := input.fileMap.toPosition ((id?.getD command.stx).getPos?.getD snapshot.parser.pos)
    if Parser.isTerminalCommand command.stx then
      let fault? ←
        if let some error := command.errors[0]? then some <$> Verdict.ofError "rejected" error
        else if command.stx.isOfKind ``Parser.Command.eoi then pure none
        else pure (some (.rejected "this command leaves the rest of the text unchecked"))
      return entries ++ (fault?.map ({ declaration := "", line, column, verdict := ·, number })).toArray
    let result ← snapshot.elaborate input command limits
    if let some verdict ← verdict? input command result allow limits.cancel then
      let names := result.added.flatMap (·.constants.map (displayName ·.name))
      let written? := id?.map snapshot.nameOf <|> names.find? verdict.assumes.contains <|> names[0]?
      let declaration := written?.getD (if Verify.declares command.stx then "example" else "")
      let sorried := result.added.any (·.constants.any usesSorry)
      entries := entries.push { declaration, line, column, verdict, number, sorried }
    (snapshot, number) := (result.after, number + 1)
  return entries

initialize serve "survey" do
  let input := Parser.mkInputContext (← field String "text") "<input>" (normalizeLineEndings := false)
  match ← Snapshot.start (← loaded) (← field Setup "setup") input with
  | .error error => throw <| .userError (← Diagnostic.of error).render
  | .ok start => return json% { entries: $(← survey start input (← field Allowances "allow") (← limits)) }

initialize serve "survey_command" do
  let (before, input, limits) := ((← command).before, (← document).input, ← limits)
  let parsed := before.parse input
  let verdict ← verdict? input parsed (← before.elaborate input parsed limits) (← field Allowances "allow") limits.cancel
  return json% { verdict: $verdict }

end Tacwright.Survey
