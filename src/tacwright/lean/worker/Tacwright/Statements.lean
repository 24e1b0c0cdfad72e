import Tacwright.Frontend

/-! The digest of what a theorem states, and the lemmas that its proof uses. -/

namespace Tacwright
open Lean

def isAuxiliary (name : Name) : Bool := (privateToUserName name).isInternalDetail

/-- Lean's own hash of a term has only 32 bits, and tells universe names apart. -/
partial def typeKey (type : Expr) : UInt64 :=
  let names := (collectLevelParams {} type).params.toList
  digest (type.instantiateLevelParams names (names.mapIdx fun index _ => .param (.num `u index))) |>.run' {}
where digest (term : Expr) : StateM (Std.HashMap Expr UInt64) UInt64 := do
  if let some known := (← get)[term]? then return known
  let mix (seed : UInt64) (parts : List Expr) := parts.foldlM (fun acc part => mixHash acc <$> digest part) seed
  let result ← match term with
    -- Helpers are named after the theorem whose statement they were made for.
    | .const name levels => pure (if isAuxiliary name then 1 else mixHash name.hash (hash levels))
    | .app function argument => mix 2 [function, argument]
    | .forallE _ domain body _ => mix 3 [domain, body]
    | .lam _ domain body _ => mix 4 [domain, body]
    | .letE _ domain value body _ => mix 5 [domain, value, body]
    | .proj _ index inner => mix (mixHash 6 (hash index)) [inner]
    | .mdata _ inner => digest inner
    | _ => pure term.hash
  modify (·.insert term result)
  return result

def lemmasOf (added : Added) (info : ConstantInfo) : Array String := Id.run do
  let env := added.env.setExporting false
  let usedBy (info : ConstantInfo) := (info.value? (allowOpaque := true)).elim #[] (·.getUsedConstants)
  let mut (todo, seen, found) := (usedBy info, NameSet.empty.insert info.name, #[])
  while let some name := todo.back? do
    todo := todo.pop
    if seen.contains name then continue
    seen := seen.insert name
    if isReservedName env name then continue
    if let some own := added.constants.find? (·.name == name) then todo := todo ++ usedBy own
    else if !wasOriginallyTheorem env name then continue
    else if !isAuxiliary name then found := found.push (toString (privateToUserName name))
    else
      let used := (added.ledger.env.find? name).elim #[] usedBy
      -- A module hides its proofs, but `simp`'s form of a lemma is named after the lemma.
      let isSimpForm := name.isStr && name.getString!.startsWith "_simp"
      todo := todo ++ if used.isEmpty && isSimpForm then #[name.getPrefix] else used
  return found.qsort (· < ·)

end Tacwright
