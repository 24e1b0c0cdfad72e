import Tacwright.Worker
import Tacwright.Trace
-- Optional part: without it, `extract` cannot trace proofs.

open Lean Tacwright

initialize serve "trace" do
  let name ← field String "document"
  let (traced, report) ← Trace.next (← document) (← field Allowances "allow") (← limits)
  (← read).documents.modify (·.insert name traced)
  return json% { report: $report }
