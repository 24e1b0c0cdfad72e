import Tacwright.Compat

/-! What a term rests on: its axioms, and the declarations that still have a `sorry`. -/

namespace Tacwright
open Lean

/-- What a proof may rest on beyond the standard axioms. -/
structure Allowances where
  /-- The axioms of compiled evaluation. -/
  native : Bool
  /-- Other declarations that have a `sorry`. -/
  sorried : Bool
  /--
  Lines and columns of holes whose proofs are known but not yet in the text. They let a search use
  a lemma without elaborating the file again, and can never lead to the outcome "proved".
  -/
  filled : Array (Nat × Nat)
  deriving FromJson

/-- Whether `term` has a `sorry` other than those of filled holes. -/
def Allowances.hasOpenSorry (allow : Allowances) (env : Environment) (term : Expr) : Bool :=
  let isFilled (e : Expr) : Bool := (Meta.isLabeledSorry? e >>= (·.module?)).any fun place =>
    !e.isSyntheticSorry && place.module == env.mainModule &&
      allow.filled.contains (place.range.pos.line, place.range.pos.column)
  let rest := term.replace fun e => if e.isAppOfArity ``sorryAx 3 && isFilled e then e.getArg! 0 else none
  (rest.find? (·.isConstOf ``sorryAx)).isSome

structure Basis where
  axioms : NameSet := {}
  /-- The constants that have an open `sorry` themselves, and the imported ones that rest on one. -/
  sorried : NameSet := {}
  seen : PHashSet Name := {}

private initialize importedAxioms : IO.Ref (Std.HashMap Name (Array Name)) ← IO.mkRef {}

private def axiomsOfImport (env : Environment) (name : Name) : BaseIO (Array Name) := do
  if let some axioms := (← importedAxioms.get)[name]? then return axioms
  let _ : MonadEnv (StateM Environment) := { getEnv := get, modifyEnv := modify }
  let axioms := (collectAxioms name : StateM Environment _).run' env
  importedAxioms.modify (·.insert name axioms)
  return axioms

def termsOf (info : ConstantInfo) : Array Expr := #[info.type] ++ (info.value? (allowOpaque := true)).toArray

/-- Follows `roots` through `constants`. Imports are trusted to say which axioms they rest on. -/
def Basis.extend (basis : Basis) (env : Environment) (constants : Kernel.Environment)
    (allow : Allowances) (roots : Array Name) : BaseIO Basis := do
  let mut ⟨axioms, sorried, seen⟩ := basis
  let mut todo := roots
  while let some name := todo.back? do
    todo := todo.pop
    if seen.contains name then continue
    seen := seen.insert name
    if env.isImportedConst name then
      let found ← axiomsOfImport env name
      axioms := found.foldl NameSet.insert axioms
      if name != ``sorryAx && found.contains ``sorryAx then sorried := sorried.insert name
    else if let some info := constants.find? name then
      let used := (termsOf info).flatMap (·.getUsedConstants)
      todo := todo ++ used
      match info with
      | .axiomInfo _ => axioms := axioms.insert name
      | .inductInfo value => todo := todo ++ value.ctors.toArray
      | _ => pure ()
      if used.contains ``sorryAx && (termsOf info).any (allow.hasOpenSorry env) then
        sorried := sorried.insert name
  return { axioms, sorried, seen }

/-- A file can declare an axiom of its own under one of these names, so they must be imported. -/
def isStandardAxiom (env : Environment) (name : Name) : Bool :=
  [``propext, ``Classical.choice, ``Quot.sound].contains name && env.isImportedConst name

def isNamedNative (env : Environment) (name : Name) : Bool :=
  name.components.contains `_native ||
    [`Lean.ofReduceBool, `Lean.ofReduceNat, `Lean.trustCompiler].contains name && env.isImportedConst name

/-- The name of the declaration that a constant belongs to, as its author wrote it. -/
def displayName (name : Name) : String :=
  let parts := (privateToUserName name.eraseMacroScopes).components
  let written := parts.takeWhile (!·.isInternalDetail)
  if parts.contains `_example then "example"
  else toString ((if written.isEmpty then parts else written).foldl (· ++ ·) Name.anonymous)

/-- Why a proof may not rest on `basis`, going by the names of its axioms. For `unfinished`, see `judge`. -/
def Basis.objection? (basis : Basis) (env : Environment) (constants : Kernel.Environment)
    (allow : Allowances) (unfinished := false) : Option String := Id.run do
  for name in basis.axioms do
    if isStandardAxiom env name || name == ``sorryAx && env.isImportedConst name then continue
    if !isNamedNative env name then return s!"it rests on the axiom `{name}`"
    if !allow.native then
      return s!"it rests on the axiom `{name}`; --allow-native accepts compiled evaluation"
  if unfinished then return none
  for name in basis.sorried do
    if (constants.find? name).any (termsOf · |>.any (·.hasSyntheticSorry)) then
      return s!"it rests on `{displayName name}`, which has an error"
    unless allow.sorried do return s!"it rests on `{displayName name}`, which uses `sorry`"
  return none

end Tacwright
