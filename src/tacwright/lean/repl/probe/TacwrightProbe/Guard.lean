import TacwrightProbe.Base

/-!
Keeps untrusted text from running code. The compiler differs too much between releases to hold a
gate, so the text is read instead: it may have no keyword that runs code, and may name nothing that
is unsafe or has side effects.
-/

namespace TacwrightProbe
open Lean

/-- A macro is here because it can build syntax that nobody has read. -/
def forbiddenTokens : List String := [
  "run_tac", "run_conv", "by_elab", "run_cmd", "run_elab", "run_meta", "#eval", "#eval!", "idbg",
  "include_str", "initialize", "builtin_initialize", "elab", "elab_rules", "macro", "macro_rules",
  "binder_predicate", "simproc", "dsimproc", "simproc_decl", "dsimproc_decl", "cbv_simproc",
  "cbv_simproc_decl", "grind_propagator", "extern", "bv_check", "bv_decide?", "polyrith", "#search",
  "#leansearch", "#loogle", "#moogle", "#statesearch"]

def forbiddenAttributes : List Name := [`implemented_by, `init, `builtin_init, `csimp]

/-- Options that switch checks off, name a program to start or name a file to write. -/
def forbiddenOptions : List Name := [
  `debug, `sat.solver, `compiler, `interpreter, `Elab.async, `trace.profiler.output, `leansearch,
  `leansearchclient]

def effectNames : List Name := [`IO, `EIO, `BaseIO, `IO.RealWorld, `System.FilePath]

/-- Imported types that are known to hold no effect. -/
initialize pureTypes : IO.Ref NameSet ← IO.mkRef {}

/-- Whether a type mentions an effectful monad, directly, through synonyms or in fields. -/
def mentionsEffects (env : Environment) (type : Expr) : IO Bool := do
  let known ← pureTypes.get
  let mut todo := constantsIn [type]
  let mut seen : NameSet := {}
  let mut cleared := known
  repeat
    let name :: rest := todo | break
    todo := rest
    if known.contains name || seen.contains name then continue
    if effectNames.contains name then return true
    seen := seen.insert name
    if isImported env name then cleared := cleared.insert name
    match env.find? name with
    | some (.defnInfo info) =>
      if info.type.getForallBody.isSort then todo := constantsIn [info.value] ++ todo
    | some (.inductInfo info) => todo := info.ctors ++ todo
    | some (.ctorInfo info) => todo := constantsIn [info.type] ++ todo
    | _ => pure ()
  pureTypes.set cleared
  return false

/-- Whether `root` can act on the world, looking through the definitions of the text. -/
def hasEffects (env : Environment) (root : Name) : IO Bool := do
  let mut todo := [root]
  let mut seen : NameSet := {}
  repeat
    let name :: rest := todo | break
    todo := rest
    if seen.contains name then continue
    seen := seen.insert name
    let some info := env.find? name | continue
    if let .thmInfo _ := info then continue
    if isImported env name then
      if info.isUnsafe && name != `lcProof || name.getRoot == `TacwrightProbe then return true
      if info.type.getForallBody.isSort && (← mentionsEffects env (mkConst name)) then return true
    else
      if isExtern env name then return true
      todo := (Compiler.getImplementedBy? env name).toList ++ constantsIn (termsOf info) ++ todo
    if ← mentionsEffects env info.type then return true
  return false

partial def namesIn (stx : Syntax) (found : Array Name) : Array Name :=
  if stx.isIdent then found.push stx.getId else stx.getArgs.foldl (fun all part => namesIn part all) found

/-- The namespaces that `stx` opens anywhere in itself, as they are written. -/
partial def openedIn (stx : Syntax) (found : Array Name) : Array Name :=
  let found :=
    if lastPart stx.getKind == "open" then namesIn stx[1] found
    else if stx.isOfKind ``Parser.Command.declId then
      let parts := stx[0].getId.getPrefix.components
      (parts.foldl (fun (all, space) part => (all.push (space ++ part), space ++ part)) (found, Name.anonymous)).1
    else found
  stx.getArgs.foldl (fun all part => openedIn part all) found

partial def firstForbidden? (inside : Syntax → Bool) (parent : Name) (stx : Syntax) : CoreM (Option String) := do
  match stx with
  | .atom _ token =>
    let isBarred := forbiddenTokens.contains token || token == "unsafe" && parent.getRoot == `Lean
      || token == "export" && parent != ``Parser.Command.export
      || lastPart parent == "openPrivate"
    return if isBarred && inside stx then some s!"`{token}`" else none
  | .ident _ _ name _ =>
    unless inside stx do return none
    let refusal := some s!"code that is unsafe or has side effects (`{name}`)"
    if name.components.any [`IO, `EIO, `BaseIO, `FilePath].contains then return refusal
    for (constant, _) in ← resolveGlobalName name do
      if ← hasEffects (← getEnv) constant then return refusal
    return none
  | .node _ kind children =>
    if lastPart kind == "set_option" && inside stx[1] && forbiddenOptions.any (·.isPrefixOf stx[1].getId) then
      return some s!"`set_option {stx[1].getId}`"
    if kind == ``Parser.Attr.simple && inside stx[0] && forbiddenAttributes.contains stx[0].getId then
      return some s!"`@[{stx[0].getId}]`"
    children.findSomeM? (firstForbidden? inside kind)
  | .missing => return none

/-- Why the part of `stx` that lies in one of the ranges of bytes must not be elaborated. -/
def forbidden? (stx : Syntax) (ranges : Array (Nat × Nat)) : CoreM (Option String) := do
  if ranges.isEmpty then return none
  let inside (leaf : Syntax) : Bool :=
    match leaf.getPos?, leaf.getTailPos? with
    | some start, some stop => ranges.any fun range => stop.byteIdx > range.1 && start.byteIdx < range.2
    | _, _ => false
  let mut opens ← getOpenDecls
  let opening {α : Type} (opens : List OpenDecl) (action : CoreM α) : CoreM α :=
    withReader (fun context => { context with openDecls := opens }) action
  for name in openedIn stx #[] do
    let spaces ← try opening opens (resolveNamespaceCore name) catch _ => pure []
    opens := spaces.map (OpenDecl.simple · []) ++ opens
  let found ← opening opens (firstForbidden? inside .anonymous stx)
  return found.map (· ++ " is refused in proof text")

end TacwrightProbe
