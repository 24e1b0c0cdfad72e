import Tacwright.Compat

/-!
Keeps untrusted text from running code, in two layers.

`forbidden?` reads the syntax before anything is elaborated. The gate sits in Lean's compiler,
which all new code passes through before it can run, however it was spelt: through a macro, a
tactic's configuration or an extension point of some library. `Barriers` backs up both.
-/

namespace Tacwright.Guard
open Lean

/-- Last components of the syntax kinds that run code, read files or call a service. -/
private def forbiddenKinds : List (String × String) := [
  ("runTac", "run_tac"), ("byElab", "by_elab"), ("unsafe", "unsafe"), ("idbg", "idbg"),
  ("doIdbg", "idbg"), ("includeStr", "include_str"), ("eval", "#eval"), ("evalBang", "#eval!"),
  ("runCmd", "run_cmd"), ("runElab", "run_elab"), ("runMeta", "run_meta"),
  ("initialize", "initialize"), ("elab", "elab"), ("elab_rules", "elab_rules"),
  ("bvCheck", "bv_check"), ("bvTrace", "bv_decide?"), ("extern", "@[extern]"),
  ("export", "@[export]")]

def forbiddenAttributes : List Name := [`implemented_by, `init, `builtin_init, `csimp]

/-- Options that switch checks off, name a program or a file, or have docstrings run code. -/
private def isForbiddenOption (name : Name) : Bool :=
  [`debug, `sat.solver, `compiler, `interpreter, `Elab.async, `trace.profiler.output,
    `leansearch, `leansearchclient, `doc.verso].any (·.isPrefixOf name)

def isSetOption (kind : Name) : Bool := kind matches .str _ "set_option" | .str _ "setOption"

/-- What to call this node, if it is forbidden whatever is below it. -/
def describe? (stx : Syntax) : Option String := do
  let kind := stx.getKind
  let .str space last := kind | none
  if [`LeanSearchClient, `Mathlib.Tactic.Polyrith].contains space then
    return "a call to a web service"
  if last.startsWith "commandSudoSet_option" || last.startsWith "termSudoSet_option" then
    return "`sudo set_option`"
  if last.startsWith "command#clear_deprecations" then return "`#clear_deprecations`"
  if isSetOption kind then
    let name := stx[1].getId.eraseMacroScopes
    -- Any library's option may take its string for a path, as `aesop.stats.file` does.
    guard (isForbiddenOption name || stx[3].isStrLit?.isSome)
    return s!"`set_option {name}`"
  if kind == ``Parser.Attr.simple then
    let name := stx[0].getId.eraseMacroScopes
    guard (forbiddenAttributes.contains name)
    return s!"`@[{name}]`"
  guard (kind.getRoot == `Lean && kind != ``Parser.Command.export)
  return s!"`{← forbiddenKinds.lookup last}`"

/-- Why the part of `stx` that reaches into the bytes `start..stop` must not be elaborated. -/
partial def forbidden? (stx : Syntax) (start stop : Nat) : Option String := do
  let .node _ _ children := stx | none
  let found := do
    let what ← describe? stx
    -- `set_option … in` spans the text that it governs, so it is placed by the option's name.
    let range ← (if stx[1].isIdent then stx[1] else stx).getRange?
    guard (range.stop.byteIdx > start && range.start.byteIdx < stop)
    return s!"{what} is refused in proof text"
  found <|> children.findSome? (forbidden? · start stop)

initialize untrusted : IO.Ref Bool ← IO.mkRef false

/-- Whether headers and statements are untrusted too, as they are in a server. -/
initialize trustsNothing : IO.Ref Bool ← IO.mkRef false

/-- For the rest of the process's life. -/
def trustNothing : BaseIO Unit := trustsNothing.set true *> untrusted.set true

/-- The gate's first refusal. It is kept here because a tactic can catch the exception. -/
initialize refusal : IO.Ref (Option String) ← IO.mkRef none

def withUntrusted [Monad m] [MonadLiftT BaseIO m] [MonadFinally m] (action : m α) : m α := do
  let before ← (untrusted.swap true : BaseIO _)
  try action finally (untrusted.set before : BaseIO _)

def takeRefusal : BaseIO (Option String) := refusal.swap none

/-- Notes a refusal, and returns its wording. -/
def refuse (what : String) : BaseIO String := do
  let reason := s!"{what} is refused in proof text"
  refusal.modify (· <|> some reason)
  return reason

/-- Whether a type mentions one of Lean's effectful monads, directly or through type synonyms. -/
partial def mentionsEffects (env : Environment) (type : Expr) : StateM NameSet Bool :=
  type.getUsedConstants.anyM fun name => do
    if [``IO.RealWorld, ``IO, ``EIO, ``BaseIO].contains name then return true
    if (← get).contains name then return false
    modify (·.insert name)
    let some (.defnInfo synonym) := env.find? name | return false
    if synonym.type.getForallBody.isSort then mentionsEffects env synonym.value else return false

/-- A constant that lets `root` act on the world, looking through the constants of this file. -/
private def effectOf? (env : Environment) (root : Name) : Option Name := Id.run do
  let mut todo := #[root]
  let mut seen : NameSet := {}
  let mut pureTypes : NameSet := {}
  while let some name := todo.back? do
    todo := todo.pop
    if seen.contains name then continue
    seen := seen.insert name
    let some info := env.find? name | continue
    if env.isImportedConst name then
      if info.isUnsafe && name != ``lcProof then return some name
    else
      if isExtern env name then return some name
      todo := todo ++ info.getUsedConstantsAsSet.toArray ++ (Compiler.getImplementedBy? env name).toArray
    let (effectful, visited) := (mentionsEffects env info.type).run pureTypes
    if effectful then return some name
    pureTypes := visited
  return none

open Compiler.LCNF in
private def gate : Pass where
  phase := .base
  name := `tacwrightGate
  run decls := do
    if ← untrusted.get then
      let env := (← getEnv).setExporting false
      if let some name := decls.findSome? (effectOf? env ·.name) then
        let culprit := if name.isInternalDetail then "" else s!" (`{name}`)"
        throwError (← refuse s!"code that is unsafe or has side effects{culprit}")
    return decls

open Compiler.LCNF in
/--
Makes the gate and `second` the compiler's first passes. This must come before the imports, since
Lean evaluates some terms in the environment as it was right after them.
-/
unsafe def installGate (second : Pass) : IO Unit := do
  let gated := { passManagerExt with
    addImportedFn := fun entries => do
      let (installers, manager) ← passManagerExt.addImportedFn entries
      return (installers, { manager with basePasses := #[gate, second] ++ manager.basePasses }) }
  persistentEnvExtensionsRef.modify <| Array.map fun extension =>
    if extension.name == passManagerExt.name then unsafeCast gated else extension

end Tacwright.Guard
