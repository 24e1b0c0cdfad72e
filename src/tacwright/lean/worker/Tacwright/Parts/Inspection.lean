import Tacwright.Worker
-- Optional part: without it, the MCP tools `goal` and `diagnostics` do not work.

/-! What an editor shows of a command: its messages, and the goals at a position. -/

namespace Tacwright.Inspection
open Lean Elab

/-- Elaborates the command again, with linters and with a record of each step. -/
private def again : RequestM (Array Message × List InfoTree) := do
  let (command, input, limits) := (← command, (← document).input, ← limits)
  if command.skipped then return (command.errors, [])
  let parsed := command.before.parse input
  let state ← IO.mkRef { command.before.state with messages := {}, infoState := { enabled := true } }
  let context : Command.Context := {
    fileName := input.fileName, fileMap := input.fileMap, cmdPos := command.before.parser.pos, snap? := none,
    cancelTk? := limits.cancel, suppressElabErrors := parsed.stx.hasMissing }
  discard (withLogging (Command.elabCommandTopLevel parsed.stx) context state).toBaseIO
  let state ← state.get
  let infos := state.infoState.substituteLazy.get
  return (parsed.errors ++ state.messages.reportedPlusUnreported.toArray.filter (!·.isSilent), infos.trees.toList)

initialize serve "messages" do
  let messages ← (← again).1.mapM fun message =>
    let stop := message.endPos.getD message.pos
    return json% {
      severity: $(message.severity), line: $(message.pos.line), column: $(message.pos.column),
      end_line: $(stop.line), end_column: $(stop.column), text: $(← message.data.toString) }
  return json% { messages: $messages }

private def printed (context : ContextInfo) (goals : List MVarId) : IO (List String) :=
  context.runMetaM {} (goals.mapM fun goal => toString <$> Meta.ppGoal goal)

-- The reply is `null` where Lean shows neither a tactic's goals nor a term's expected type.
initialize serve "goals_at" do
  let (trees, position) := ((← again).2, (⟨← field Nat "position"⟩ : String.Pos.Raw))
  let steps := trees.flatMap (·.goalsAt? (← document).input.fileMap position)
  unless steps.isEmpty do
    let goals ← steps.flatMapM fun { ctxInfo, tacticInfo := info, useAfter, .. } =>
      if useAfter then printed { ctxInfo with mctx := info.mctxAfter } info.goalsAfter
      else printed { ctxInfo with mctx := info.mctxBefore } info.goalsBefore
    return json% { goals: $goals }
  let some found := trees.findSome? (InfoTree.termGoalAt? · position) | return json% { goals: null }
  let .ofTermInfo term := found.info | return json% { goals: null }
  let goal ← term.runMetaM found.ctx do
    let goal ← Meta.mkFreshExprMVar (← instantiateMVars (← term.expectedType?.getDM (Meta.inferType term.expr)))
    toString <$> Meta.ppGoal goal.mvarId!
  return json% { goals: [$goal] }

end Tacwright.Inspection
