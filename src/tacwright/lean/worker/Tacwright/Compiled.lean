import Lean

/-! Writes what the audit passed as compiled modules, for another checker. See `recheck.py`. -/

namespace Tacwright
open Lean

/-- Module 0 has the imports alone, and each further one has the constants of one ledger. -/
def saveForRecheck (folder : System.FilePath) (imports : Array Import) (ledgers : Array Kernel.Environment) : IO Unit := do
  let own (ledger : Kernel.Environment) := ledger.constants.map₂.foldl (fun all _ info => all.push info) #[]
  for constants in #[#[]] ++ ledgers.map own, number in 0...* do
    let name := s!"TacwrightRecheck{number}"
    saveModuleData (folder / s!"{name}.olean") (.mkSimple name)
      { (default : ModuleData) with imports, constants, constNames := constants.map (·.name) }

end Tacwright
