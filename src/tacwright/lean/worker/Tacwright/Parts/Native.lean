import Tacwright.Worker
-- Optional part: without it, imported tactics are interpreted even after `doctor --native`.

/-!
Loads the machine code of imported modules, which Lean's interpreter then calls in place of their
definitions. It finds that code by name alone, so none is loaded for a module that is not imported.
-/

namespace Tacwright.Native
open Lean

private structure Library where
  module : String
  path : String
  needs : Array String
  deriving FromJson

private initialize loadedModules : IO.Ref NameSet ← IO.mkRef {}

/-- The modules come each after its imports. One that cannot be loaded stays interpreted. -/
private def loadFor (libraries : NameMap Library) (env : Environment) : IO Unit := do
  for module in env.header.moduleNames do
    let some library := libraries.find? module | continue
    if library.needs.all ((← loadedModules.get).contains ·.toName) then
      if let .ok () ← (loadDynlib library.path).toBaseIO then loadedModules.modify (·.insert module)

/-- The imports' names are known at this point of an import, and none of their code has run. -/
private unsafe def beforeInitializers (action : Environment → IO Unit) : IO Unit := do
  let preceded := { regularInitAttr.ext with
    addImportedFn := fun entries => do action (← read).env; regularInitAttr.ext.addImportedFn entries }
  persistentEnvExtensionsRef.modify <| Array.map fun extension =>
    if extension.name == preceded.name then unsafeCast preceded else extension

initialize serve "offerNative" do
  -- Else a text could have the name of a loaded function stand for that function's code.
  if Compat.ownSymbols?.isSome then
    let offered ← field (Array Library) "libraries"
    unsafe beforeInitializers (loadFor (offered.foldl (fun all each => all.insert each.module.toName each) {}))
  return json% {}

initialize serve "native" do
  let env := (← loaded).env
  let tactics := (Elab.Tactic.tacticElabAttribute.ext.getState env).table.fold (init := 0) fun count _ entries =>
    count + (entries.filter fun entry => !entry.isBuiltin && entry.declName.getRoot != `Lean).length
  return json% { loaded: $((← loadedModules.get).size), tactics: $tactics }

end Tacwright.Native
