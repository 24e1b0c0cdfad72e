import Tacwright.Verify
-- Optional part: without it, a statement is elaborated again for each of its proofs.

/-!
Has Lean take a declaration's elaborated header from an earlier proof of it, as it does while a
proof is typed in an editor. Lean itself compares the two headers. Nothing of a proof is kept.
-/

namespace Tacwright.StatementCache
open Lean Elab Language

private def capacity := 64

private initialize kept : IO.Ref (Std.HashMap Verify.StatementKey (SyntaxGuarded (SnapshotTask DynamicSnapshot))) ← IO.mkRef {}

/-- None if a header had anything to say, since that would not be said again. -/
private partial def headersOnly? (snapshot : DynamicSnapshot) : Option DynamicSnapshot := do
  if let some expanded := snapshot.toTyped? Command.MacroExpandedSnapshot then
    let next ← expanded.next.mapM fun task => .finished none <$> headersOnly? task.get
    return .ofTyped { expanded with next }
  let some parsed := snapshot.toTyped? DefsParsedSnapshot | return default
  let defs ← parsed.defs.mapM fun one => do
    let header ← one.headerProcessedSnap.get
    guard (header.diagnostics.msgLog.reportedPlusUnreported.isEmpty && header.moreSnaps.isEmpty)
    let bare := { header with tacStx? := none, tacSnap? := none, bodyStx := .missing, bodySnap := .finished none none }
    return { one with headerProcessedSnap := .finished none (some bare) }
  return .ofTyped { parsed with defs }

private def reusing (key : Verify.StatementKey) (stx : Syntax) (action : Command.CommandElabM Unit) : Command.CommandElabM Unit := do
  let (old?, new) := ((← kept.get)[key]?, ← IO.Promise.new)
  try withReader ({ · with snap? := some { old?, new } }) action
  finally
    new.resolve default
    let snapshot := new.result!.get
    -- Lean moves its messages into the snapshots as it goes.
    let moved := (toSnapshotTree snapshot).getAll.foldl (· ++ ·.diagnostics.msgLog) MessageLog.empty
    modify fun state => { state with messages := moved ++ state.messages }
    let isWhole := (← Guard.refusal.get).isNone && !(← (← read).cancelTk?.toList.anyM (·.isSet))
    if let (none, true, some headers) := (old?, isWhole, headersOnly? snapshot) then
      kept.modify fun all => (if all.size < capacity then all else {}).insert key ⟨stx, .finished none headers⟩

initialize Verify.statementReuse.set reusing

end Tacwright.StatementCache
