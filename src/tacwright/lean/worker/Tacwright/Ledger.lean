import Tacwright.Compat

/-!
A second kernel environment, which holds the imports and only such constants as the kernel has
accepted from us, with checking on. Whatever elaboration did to its own environment, a theorem
counts only once it stands here.
-/

namespace Tacwright
open Lean

structure Ledger where
  env : Kernel.Environment
  /-- The constants that the kernel refused, with its reasons. -/
  refused : NameMap Kernel.Exception := {}

/-- The constants of `after` that `before` lacks. -/
def addedConstants (before after : Environment) : Array ConstantInfo :=
  let (old, new) := (before.toKernelEnv.constants.map₂, after.toKernelEnv.constants.map₂)
  if unsafe ptrEq old new then #[]
  else new.foldl (init := #[]) fun added name info => if old.contains name then added else added.push info

namespace Ledger

private def declaration? (source : Name → Option ConstantInfo) : ConstantInfo → Option Declaration
  | .axiomInfo value => some (.axiomDecl value)
  | .defnInfo value => some (.defnDecl value)
  | .thmInfo value => some (.thmDecl value)
  | .opaqueInfo value => some (.opaqueDecl value)
  | .quotInfo _ => some .quotDecl
  | .inductInfo value => do
    let types ← value.all.mapM fun name => do
      let .inductInfo type ← source name | none
      let ctors ← type.ctors.mapM fun name => return { name, type := (← source name).type }
      return { name, type := type.type, ctors }
    return .inductDecl value.levelParams value.numParams types (isUnsafe := false)
  -- The kernel makes constructors and recursors afresh from their inductive type.
  | .ctorInfo _ | .recInfo _ => none

private partial def visit (source : Name → Option ConstantInfo) (options : Options)
    (cancel : IO.CancelToken) (name : Name) : StateM (Ledger × NameSet) Unit := do
  let (ledger, seen) ← get
  if ledger.env.constants.contains name || ledger.refused.contains name || seen.contains name then return
  let some info := source name | return
  -- The kernel lets no safe constant use these, so nothing that is proved can rest on them.
  if info.isUnsafe || info.isPartial then return
  let group := if let .inductInfo value := info then value.all else [name]
  modify fun (ledger, seen) => (ledger, group.foldl NameSet.insert seen)
  let some declaration := declaration? source info
    | (if let .recInfo value := info then value.all else info.type.getUsedConstants.toList).forM
        (visit source options cancel)
  declaration.forExprM (·.getUsedConstants.forM (visit source options cancel))
  modify fun (ledger, seen) =>
    match Compat.addChecked ledger.env options declaration cancel with
    | .ok env => ({ ledger with env }, seen)
    | .error reason => ({ ledger with refused := ledger.refused.insert name reason }, seen)

/-- Sends `constants` to the kernel, after whatever they use from `source` that is not here yet. -/
def replay (ledger : Ledger) (source : Environment) (constants : Array ConstantInfo)
    (options : Options) (cancel : IO.CancelToken) : Ledger :=
  let find name := source.toKernelEnv.find? name <|> constants.find? (·.name == name)
  (constants.forM (visit find options cancel ·.name)).run (ledger, {}) |>.2.1

/-- The refusal that kept `name` out: its own, or that of a constant that it uses. -/
partial def cause? (ledger : Ledger) (name : Name) : Option (Name × Kernel.Exception) := do
  let reason ← ledger.refused.find? name
  let .unknownConstant _ missing := reason | return (name, reason)
  { ledger with refused := ledger.refused.erase name }.cause? missing <|> some (name, reason)

end Ledger
end Tacwright
