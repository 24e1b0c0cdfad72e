import TacwrightProbe.Base

/-!
Keeps untrusted text from running code. The compiler differs too much between releases to hold a
gate, so the text is read instead: it may have no keyword that runs code, and may name nothing that
is unsafe or has side effects, even through a macro of the same file. `Barriers` backs this up.
-/

namespace TacwrightProbe
open Lean Elab

def forbiddenTokens : List String := [
  "run_tac", "run_conv", "by_elab", "run_cmd", "run_elab", "run_meta", "#eval", "#eval!", "idbg",
  "include_str", "initialize", "builtin_initialize", "elab", "elab_rules",
  "binder_predicate", "simproc", "dsimproc", "simproc_decl", "dsimproc_decl", "cbv_simproc",
  "cbv_simproc_decl", "grind_propagator", "extern", "bv_check", "bv_decide?", "polyrith", "#search",
  "#leansearch", "#loogle", "#moogle", "#statesearch", "sudo", "#clear_deprecations", "eval%",
  "plausible", "slim_check", "#sample"]

/-- A text can give one of these kinds a keyword of its own. -/
def forbiddenKinds : List String := [
  "runTac", "byElab", "eval", "evalBang", "runCmd", "runElab", "runMeta", "includeStr", "bvCheck", "bvTrace"]

def forbiddenAttributes : List Name := [`implemented_by, `init, `builtin_init, `csimp]

/-- Options that switch checks off, name a program or a file, or have docstrings run code. -/
def forbiddenOptions : List Name := [
  `debug, `sat.solver, `compiler, `interpreter, `Elab.async, `trace.profiler.output, `leansearch,
  `leansearchclient, `doc.verso]

/-- Whether what is being elaborated is untrusted. -/
initialize untrusted : IO.Ref Bool ← IO.mkRef false

/-- A barrier's first refusal. It is kept here because a tactic can catch the exception. -/
initialize refusal : IO.Ref (Option String) ← IO.mkRef none

/-- Puts the barriers into the environment in which texts start. -/
initialize barricade : IO.Ref (Environment → Environment) ← IO.mkRef id

/-- The probes' own environment, which has all of `Lean`. -/
initialize ownEnvironment : IO.Ref (Option Environment) ← IO.mkRef none

initialize hooks.modify (·.push fun env => do ownEnvironment.set (some env); return env)

def harmlessAxioms : List Name := [
  ``propext, ``Classical.choice, ``Quot.sound, `lcProof, `lcUnreachable, `Quot.lcInv, `Lean.ofReduceBool,
  `Lean.ofReduceNat, `Lean.trustCompiler]

/--
A constant under some code through which it could be mistaken about a type: one that may be false,
or one of the text's under a name by which Lean would find a type or machine code of its own.
-/
def doubtful? (roots : List Name) : CoreM (Option Name) := do
  let env ← getEnv
  let lean? ← ownEnvironment.get
  let mut todo := roots
  let mut seen : NameSet := {}
  repeat
    let name :: rest := todo | break
    todo := rest
    if seen.contains name then continue
    seen := seen.insert name
    let some info := env.find? name | continue
    -- The compiler takes this helper's body for the definition's, and does not compare their types.
    if let some helper := env.find? (.str name "_unsafe_rec") then
      unless isImported env helper.name do
        unless helper.isPartial || helper.isUnsafe do return some helper.name
        todo := helper.name :: todo
    if isImported env name then
      if let some used := (← axiomsOf name).find? (!harmlessAxioms.contains ·) then return some used
    else
      let isNamesake := [`Std, `REPL].contains name.getRoot || lean?.any (isImported · name)
      if isNamesake || info matches .axiomInfo _ then return some name
      todo := (Compiler.getImplementedBy? env name).toList ++ constantsIn (termsOf info) ++ todo
  return none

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

/-- Whether a macro's right-hand sides are quotations, which can be read, and no code. -/
partial def isTemplate (stx : Syntax) (quoted : Bool := false) : Bool :=
  let isQuotation (part : Syntax) := part.isQuot || lastPart part.getKind == "quotSeq"
  let last := lastPart stx.getKind
  last != "antiquotNestedExpr"
    && (quoted || (last != "macroRhs" || isQuotation stx[0]) && (last != "matchAlt" || isQuotation stx[3]))
    && stx.getArgs.all (isTemplate · (quoted || isQuotation stx))

/-- What the text's own macros make of `stx`. -/
def ownExpansions (stx : Syntax) : TermElabM (List Syntax) := do
  let env ← getEnv
  let mut found : List Syntax := []
  for entry in macroAttribute.getEntries env stx.getKind do
    if isImported env entry.declName || !env.contains entry.declName then continue
    try found := (← liftMacroM (entry.value stx)) :: found catch _ => pure ()
  return found

def effectful? (name : Name) (preresolved : List Syntax.Preresolved) : TermElabM (Option String) := do
  let refusal := some s!"code that is unsafe or has side effects (`{name}`)"
  if name.components.any [`IO, `EIO, `BaseIO, `FilePath].contains then return refusal
  let mut constants := (← resolveGlobalName name).map (·.1)
  for known in preresolved do
    if let .decl constant _ := known then constants := constant :: constants
  for constant in constants do
    if ← hasEffects (← getEnv) constant then return refusal
  return none

/-- Lean runs a tactic's configuration, so it may hold no proof and name nothing doubtful. -/
def isDoubtfulConfiguration (stx : Syntax) : TermElabM Bool := do
  unless lastPart stx.getKind == "valConfigItem" || stx[1].isToken "config" do return false
  if (stx.find? fun part => ["by", "sorry"].any (part.isToken ·)).isSome then return true
  (namesIn stx[3] #[]).anyM fun name => do
    return (← doubtful? ((← resolveGlobalName name.eraseMacroScopes).map (·.1))).isSome

/-- Runs `action` with everything in scope that `stx` opens anywhere in itself. -/
def opening {α : Type} (stx : Syntax) (action : TermElabM α) : TermElabM α := do
  let under {β : Type} (opens : List OpenDecl) (inner : TermElabM β) : TermElabM β :=
    withTheReader Core.Context (fun context => { context with openDecls := opens }) inner
  let mut opens ← getOpenDecls
  for name in openedIn stx #[] do
    let spaces ← try under opens (resolveNamespaceCore name.eraseMacroScopes) catch _ => pure []
    opens := spaces.map (OpenDecl.simple · []) ++ opens
  under opens action

/-- `expanded` has the uses of macros that have been followed, so that a recursive one is read once. -/
partial def firstForbidden? (expanded : IO.Ref (Array Syntax)) (inside : Syntax → Bool) (parent : Name)
    (stx : Syntax) : TermElabM (Option String) := do
  match stx with
  | .atom _ token =>
    let isBarred := forbiddenTokens.contains token || lastPart parent == "openPrivate"
      || token == "unsafe" && parent.getRoot == `Lean
      || (token == "export" || token == "macro") && lastPart parent.getPrefix == "Attr"
    return if isBarred && inside stx then some s!"`{token}`" else none
  | .ident _ _ name preresolved => if inside stx then effectful? name.eraseMacroScopes preresolved else return none
  | .node _ kind children =>
    let last := lastPart kind
    let named (part : Syntax) := part.getId.eraseMacroScopes
    if last == "versoCommentBody" && inside stx then return some "a docstring that can hold code"
    if ["set_option", "setOption"].contains last && inside stx[1] then
      -- Any library's option may take its string for a path, as `aesop.stats.file` does.
      let isString := children.any (·.isStrLit?.isSome)
      if !stx[1].isIdent || isString || forbiddenOptions.any (·.isPrefixOf (named stx[1])) then
        return some s!"`set_option {named stx[1]}`"
    if kind == ``Parser.Attr.simple && inside stx[0] then
      let name := named stx[0]
      if !stx[0].isIdent || forbiddenAttributes.contains name || (lastPart name).endsWith "_parser" then
        return some s!"`@[{name}]`"
    -- Lean elaborates and discards these without passing them to the hook on declarations.
    if kind == ``Parser.Command.mutual && inside stx && stx[1].getArgs.any (·[1].isOfKind ``Parser.Command.example) then
      return some "an `example` in `mutual`"
    if inside stx then
      if ← isDoubtfulConfiguration stx then return some "a configuration that rests on an unchecked proof"
    if (last == "macro" || last == "macro_rules") && inside stx && !isTemplate stx then
      return some "a macro that computes its result"
    if let some found ← children.findSomeM? (firstForbidden? expanded inside kind) then return some found
    if kind.getRoot == `Lean && forbiddenKinds.contains last && inside stx then return some s!"`{last}`"
    if (macroAttribute.getEntries (← getEnv) kind).isEmpty || !inside stx then return none
    let expansions ← ownExpansions stx
    if expansions.isEmpty || (← expanded.get).any (·.structEq stx) then return none
    if (← expanded.get).size ≥ 1000 then return some "a macro that goes on expanding"
    expanded.modify (·.push stx)
    expansions.findSomeM? fun expansion => opening expansion (firstForbidden? expanded (fun _ => true) kind expansion)
  | .missing => return none

/-- Why the part of `stx` that lies in one of the ranges of bytes must not be elaborated. -/
def forbidden? (stx : Syntax) (ranges : Array (Nat × Nat)) : TermElabM (Option String) := do
  if ranges.isEmpty then return none
  let inside (part : Syntax) : Bool :=
    match part.getPos?, part.getTailPos? with
    | some start, some stop => ranges.any fun range => stop.byteIdx > range.1 && start.byteIdx < range.2
    | _, _ => false
  let found ← opening stx (firstForbidden? (← IO.mkRef #[]) inside .anonymous stx)
  return found.map (· ++ " is refused in proof text")

end TacwrightProbe
