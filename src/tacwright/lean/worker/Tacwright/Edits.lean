import Tacwright.Document

/-! Audits a document with some of its holes replaced, as the text that will be written. -/

namespace Tacwright.Edits
open Lean Elab Meta

/-- Replaces the bytes `start..stop` by `before ++ tactics ++ after`. -/
structure Edit where
  start : Nat
  stop : Nat
  before : String
  tactics : String
  after : String
  deriving FromJson

structure Request where
  /-- In the order of the text. -/
  edits : Array Edit
  /-- Whether to go on past the last edit, to see that nothing after it breaks. -/
  toEnd : Bool
  allow : Allowances
  deriving FromJson

structure Report where
  /-- One for each edit. -/
  verdicts : Array Verdict := #[]
  /-- For each edit, whether its whole declaration now passes. -/
  complete : Array Bool := #[]
  /-- A new error in a command that has no edit. -/
  broken : Option Diagnostic := none
  /-- The numbers of the commands of which Lean no longer warns that they use `sorry`. -/
  cleared : Array Nat := #[]
  deriving ToJson

/-- An edit, with the place of its tactics in the new text. -/
private structure Placed where
  edit : Edit
  range : Syntax.Range

private def splice (text : String) (edits : Array Edit) : String × Array Placed := Id.run do
  let mut (result, placed, done) := ("", #[], 0)
  for edit in edits do
    result := result ++ String.Pos.Raw.extract text ⟨done⟩ ⟨edit.start⟩ ++ edit.before
    let start := result.rawEndPos
    result := result ++ edit.tactics
    placed := placed.push { edit, range := ⟨start, result.rawEndPos⟩ }
    (result, done) := (result ++ edit.after, edit.stop)
  return (result ++ String.Pos.Raw.extract text ⟨done⟩ text.rawEndPos, placed)

/-- Where a byte of the old text that lies outside all edits has moved to. -/
private def moved (placed : Array Placed) (byte : Nat) : Nat :=
  (placed.findRev? (·.edit.stop ≤ byte)).elim byte fun last =>
    last.range.stop.byteIdx + last.edit.after.utf8ByteSize + (byte - last.edit.stop)

/-- The term that a run gave for its goal, closed over its local context, as a theorem. -/
private def closeOver (goal : MVarId) (before : Frame) : MetaM ConstantInfo := goal.withContext do
  let pending ← withMCtx before.metaState.mctx do
    let types := (← getLCtx).foldl (init := #[← goal.getType]) fun types decl => types.push decl.type
    types.flatMapM getMVars
  if ← (← withMCtx before.metaState.mctx (getMVars (← goal.getType))).anyM (·.isAssigned) then
    throwError "it changes the statement of the goal"
  let value ← instantiateMVars (.mvar goal)
  unless (← getMVars value).all pending.contains do throwError "it leaves part of the proof open"
  let closed ← Closure.mkValueTypeClosure (← goal.getType) value (zetaDelta := true)
  let context ← getLCtx
  if closed.exprArgs.any (fun arg => arg.fvarId?.bind context.find? |>.any (·.isAuxDecl)) then
    throwError "it is recursive, so it stands or falls with its whole declaration"
  let name := Name.num `_hole 0
  return .thmInfo { name, levelParams := closed.levelParams.toList, type := closed.type, value := closed.value }

def judgeRun (snapshot : Snapshot) (run : Hooks.Run) (allow : Allowances) (limits : Limits) : IO Verdict := do
  let (goal :: _, some after) := (run.before.goals, run.after?) | return .rejected "it fails"
  match ← after.run limits (closeOver goal run.before) with
  | .error exception => return .rejected (← exception.toMessageData.toString)
  | .ok hole =>
    let added := addedConstants run.before.env after.env
    let ledger := snapshot.ledger.replay after.env (added.push hole) snapshot.options limits.cancel
    -- Equation lemmas and the like belong to their definitions, whoever first asked for them.
    judge after.env ledger ((added.filter (!isReservedName after.env ·.name)).push hole) allow limits.cancel

private def firstLine (message : Message) : BaseIO String :=
  return (← message.data.toString).takeWhile (· != '\n') |>.copy

/-- The first of `errors` that the command did not have as it was written. -/
private def newError? (original : Command) (errors : Array Message) : BaseIO (Option Message) := do
  let mut known ← original.errors.mapM firstLine
  for error in errors do
    let some index := known.idxOf? (← firstLine error) | return error
    known := known.eraseIdxIfInBounds index
  return none

/-- A definition takes in the section variables that its body uses, so a proof can alter its type. -/
private def changedSignature? (original : Command) (env : Environment) : Option Name :=
  (·.name) <$> original.constants.find? fun old =>
    !(privateToUserName old.name).isInternalDetail &&
      (env.toKernelEnv.find? old.name).any (·.type.getForallArity != old.type.getForallArity)

/-- Elaborates a command that has `edits`, and judges each of them. -/
private def judgeCommand (before : Snapshot) (input : Parser.InputContext) (original : Command) (parsed : Parsed)
    (edits : Array Placed) (allow : Allowances) (limits : Limits) :
    ExceptT Verdict IO (Snapshot × Array Verdict × Bool) := do
  let mut stx := parsed.stx
  if let some error ← newError? original parsed.errors then throw (← Verdict.ofError "rejected" error)
  for placed in edits, index in 0...* do
    let start := placed.range.start.byteIdx - placed.edit.before.utf8ByteSize
    if let some reason := Guard.forbidden? parsed.stx start (placed.range.stop.byteIdx + placed.edit.after.utf8ByteSize) then
      throw (.rejected reason)
    let some watched := Hooks.watch? before.env index placed.range stx
      | throw (.rejected "it does not parse as a unit in this place")
    stx := watched
  let result ← before.elaborate input { parsed with stx } limits
  if let some reason := result.refusal? then throw (.rejected reason)
  if let some error ← newError? original result.errors then throw (← Verdict.ofError "rejected" error)
  if let some name := changedSignature? original result.after.env then
    throw (.rejected s!"it changes the signature of `{displayName name}`")
  let whole ← result.judge allow limits.cancel
  let verdicts ← edits.mapIdxM fun index placed => do
    let runs := result.observed.runs.filter (·.edit == index)
    if runs.isEmpty then return .rejected "Lean does not reach it"
    for error in result.errors do
      if placed.range.contains (input.fileMap.ofPosition error.pos) then return ← Verdict.ofError "rejected" error
    if runs.any (fun run => run.after?.any (·.goals != run.before.goals.tail)) then
      return .rejected "it does not close exactly the goal of the hole"
    let verdict := Verdict.all (← runs.mapM (judgeRun before · allow limits))
    return if !verdict.passed && whole.passed then whole else verdict
  return (result.after, verdicts, whole.outcome == "proved")

def audit (document : Document) (request : Request) (limits : Limits) : IO Report := do
  let (text, placed) := splice document.text request.edits
  let input := Parser.mkInputContext text "<input>" (normalizeLineEndings := false)
  let some first := placed[0]? >>= fun first => document.commands.findIdx? (first.edit.start < ·.stop)
    | throw <| .userError "no edit lies in the part of the document that is elaborated"
  let commands := document.commands.drop first
  let mut snapshot := (commands[0]?.map (·.before)).getD document.current.snapshot
  let mut report : Report := {}
  for original in commands, number in (document.walk.commandsSkipped + first)...* do
    let rest := placed.drop report.verdicts.size
    if rest.isEmpty && !request.toEnd || (← limits.cancel.isSet) then break
    let edits := rest.takeWhile (·.edit.start < original.stop)
    let parsed := snapshot.parse input
    if original.skipped then
      snapshot := { snapshot with parser := parsed.next }
    else if edits.isEmpty then
      let result ← snapshot.elaborate input parsed limits
      if let some error ← newError? original result.errors then
        return { report with broken := ← Diagnostic.of error }
      snapshot := result.after
    else
      let judged ←
        if parsed.next.pos.byteIdx == moved placed original.stop then
          (judgeCommand snapshot input original parsed edits request.allow limits).run
        else pure (.error (.rejected "it changes where its declaration ends"))
      let (verdicts, complete) := match judged with
        | .ok (_, verdicts, complete) => (verdicts, complete)
        | .error verdict => (edits.map fun _ => verdict, false)
      report := { report with
        verdicts := report.verdicts ++ verdicts, complete := report.complete ++ edits.map fun _ => complete }
      -- What follows a failed edit would be judged in a text that will not be written.
      let .ok (after, _) := judged | break
      if verdicts.any (!·.passed) then break
      snapshot := after
    if original.isSorried && snapshot.sorryWarnings.isEmpty then
      report := { report with cleared := report.cleared.push number }
  return report

end Tacwright.Edits
