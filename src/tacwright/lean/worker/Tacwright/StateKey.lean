import Lean

/-! When two states are equal, and when goals can be solved apart. -/

namespace Tacwright
open Lean Meta

private structure Hashing where
  /-- Variables and metavariables go by order of appearance, since their names are arbitrary. -/
  numbers : Std.HashMap Name UInt64 := {}
  cache : Std.HashMap USize UInt64 := {}
  /-- Keeps hashed terms alive, so that no address in `cache` is used again. -/
  held : Array Expr := #[]

private abbrev HashM := ReaderT Environment (StateRefT Hashing MetaM)

private def numberOf (id : Name) : HashM UInt64 := modifyGet fun state =>
  match state.numbers[id]? with
  | some number => (number, state)
  | none =>
    let number := state.numbers.size.toUInt64
    (number, { state with numbers := state.numbers.insert id number })

private def hashName (name : Name) : UInt64 := mixHash name.eraseMacroScopes.hash (hash name.hasMacroScopes)

private def hashLevel : Level → HashM UInt64
  | .zero => pure 1
  | .succ a => mixHash 2 <$> hashLevel a
  | .max a b => return mixHash 3 (mixHash (← hashLevel a) (← hashLevel b))
  | .imax a b => return mixHash 4 (mixHash (← hashLevel a) (← hashLevel b))
  | .param name => pure (mixHash 5 name.hash)
  | .mvar id => mixHash 6 <$> numberOf id.name

/-- `Expr.hash` has 32 bits and ignores binder names, which `intro` can see, so it will not do. -/
private partial def hashExpr (e : Expr) : HashM UInt64 := do
  let address := unsafe ptrAddrUnsafe e
  if let some known := (← get).cache[address]? then return known
  let mix (tag : UInt64) (parts : List Expr) : HashM UInt64 :=
    parts.foldlM (init := tag) fun acc part => mixHash acc <$> hashExpr part
  let result ← match e with
    | .app f a => pure (mixHash (← hashExpr f) (← hashExpr a))
    | .bvar index => pure (mixHash 11 (hash index))
    | .fvar id => mixHash 12 <$> numberOf id.name
    | .mvar id => do mix (mixHash 13 (← numberOf id.name)) [← instantiateMVars (← id.getType)]
    | .sort level => mixHash 14 <$> hashLevel level
    | .const name levels => do
      let tag ← levels.foldlM (init := name.hash) fun acc level => mixHash acc <$> hashLevel level
      -- Different tactics can give one name to different helpers.
      if (← read).isImportedConst name || (← read).toKernelEnv.constants.contains name then pure tag
      else mix tag (((← getEnv).find? name).elim [] fun info => info.type :: info.value?.toList)
    | .lam name type body info => mix (mixHash 15 (mixHash (hashName name) (hash info))) [type, body]
    | .forallE name type body info => mix (mixHash 16 (mixHash (hashName name) (hash info))) [type, body]
    | .letE name type value body nondep => mix (mixHash (17 + nondep.toUInt64) (hashName name)) [type, value, body]
    | .lit (.natVal n) => pure (mixHash 19 (toString n).hash)
    | .lit (.strVal s) => pure (mixHash 20 s.hash)
    | .mdata _ inner => hashExpr inner
    | .proj _ index inner => mix (mixHash 21 (hash index)) [inner]
  modify fun state => { state with cache := state.cache.insert address result, held := state.held.push e }
  return result

/-- A digest of `goals` that is the same for equal states of a problem whose environment is `root`. -/
def stateKey (root : Environment) (goals : List MVarId) : MetaM UInt64 := do
  let digest : HashM UInt64 := goals.foldlM (init := 0) fun acc goal => do
    let decl ← goal.getDecl
    let mut acc := mixHash acc (← numberOf goal.name)
    -- A tag can choose among several goals, but says nothing about one alone.
    if goals.length > 1 then acc := mixHash acc (hashName decl.userName)
    for hyp in decl.lctx do
      acc := mixHash (mixHash acc (← numberOf hyp.fvarId.name)) (mixHash (hashName hyp.userName) (hash hyp.kind.ctorIdx))
      acc := mixHash acc (← hashExpr (← instantiateMVars hyp.type))
      if let some value := hyp.value? then acc := mixHash acc (← hashExpr (← instantiateMVars value))
    for inst in decl.localInstances do acc := mixHash acc (← hashExpr inst.fvar)
    return mixHash acc (← hashExpr (← instantiateMVars decl.type))
  let key ← (digest.run root).run' {}
  let isClassical (env : Environment) := (instanceExtension.getState env).instanceNames.contains ``Classical.propDecidable
  return if isClassical (← getEnv) && !isClassical root then mixHash key 22 else key

/-- The goal itself, and the metavariables in it that a tactic could assign. -/
private def assignable (goal : MVarId) : MetaM NameSet := do
  let decl ← goal.getDecl
  let mut found : NameSet := NameSet.empty.insert goal.name
  let mut todo := decl.lctx.foldl (init := #[decl.type]) fun todo hyp => todo.push hyp.type ++ hyp.value?.toArray
  while let some term := todo.back? do
    todo := todo.pop
    let term ← instantiateMVars term
    unless term.hasMVar do continue
    for id in (collectLevelMVars {} term).result do
      if ← isLevelMVarAssignable id then found := found.insert id.name
    for id in ← getMVars term do
      if found.contains id.name || !(← id.isAssignable) then continue
      found := found.insert id.name
      todo := todo.push (← id.getType)
  return found

/-- Cuts `goals` into runs, in order, such that no two runs share a metavariable. -/
def independentGroups (goals : List MVarId) : MetaM (Array (List MVarId)) := do
  if goals.length ≤ 1 then return if goals.isEmpty then #[] else #[goals]
  let mut groups : Array (List MVarId × NameSet) := #[]
  for goal in goals do
    let own ← assignable goal
    let first := (groups.findIdx? fun (_, other) => own.any other.contains).getD groups.size
    let merged := (groups.drop first).foldr (init := ([goal], own)) fun (earlier, ids) (later, all) =>
      (earlier ++ later, ids.foldl NameSet.insert all)
    groups := (groups.take first).push merged
  return groups.map (·.1)

end Tacwright
