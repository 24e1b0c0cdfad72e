import Tacwright.Worker
import Tacwright.Verify
-- Optional part: without it, `verify --recheck` cannot be used.

/-! Writes what the audit passed as compiled modules, for another checker. See `recheck.py`. -/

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
    let folder : System.FilePath := ← field String "folder"
    let own (ledger : Kernel.Environment) := ledger.constants.map₂.foldl (fun all _ info => all.push info) #[]
    for constants in #[#[]] ++ (fullestLedgers (← claims.get)).map own, number in 0...* do
      let name := s!"TacwrightRecheck{number}"
      saveModuleData (folder / s!"{name}.olean") (.mkSimple name)
        { (default : ModuleData) with imports := imports.header.imports, constants, constNames := constants.map (·.name) }
  return json% { verdict: $verdict }

end Tacwright
