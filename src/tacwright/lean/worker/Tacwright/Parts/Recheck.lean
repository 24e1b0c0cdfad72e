import Tacwright.Worker
import Tacwright.Verify
import Tacwright.Compiled
-- Optional part: without it, `verify --recheck` cannot be used.

namespace Tacwright
open Lean

/--
The last ledger of a text has all of it but its `example`s. Those have a ledger each, since Lean
discards them and gives them all one name.
-/
private def fullestLedgers (claims : Array (Added × ConstantInfo)) : Array Kernel.Environment :=
  claims.foldr (init := #[]) fun (added, info) found =>
    let holds (ledger : Kernel.Environment) := (ledger.find? info.name).any (termsOf · == termsOf info)
    if found.any holds || !holds added.ledger.env then found else found.push added.ledger.env

initialize serve "compile" do
  let (imports, claims) := (← loaded, ← IO.mkRef #[])
  let verdict ← Verify.check imports (← body _) (← limits) claims
  if verdict.passed then
    saveForRecheck (← field String "folder") imports.header.imports (fullestLedgers (← claims.get))
  return json% { verdict: $verdict }

end Tacwright
