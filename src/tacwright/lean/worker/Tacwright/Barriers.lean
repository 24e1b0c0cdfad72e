import Tacwright.Guard
import Tacwright.Basis

/-!
Closes the ways round `Guard`. A macro can compute syntax that no reading of the text would find,
so what is forbidden is looked for again where it is elaborated. And code with no side effects in
its type can still have some, if it is taken for a thing of another type.
-/

namespace Tacwright.Barriers
open Lean Elab

/-- Lean checks the type of much that it runs by name alone, and a text can take a name that it has not imported. -/
private def posesAsLeanType (env : Environment) (info : ConstantInfo) : Bool :=
  info.name.getRoot == `Lean && !info.type.getForallBody.getAppFn.constName?.any fun head =>
    env.isImportedConst head && (head.getRoot == `Lean || isInductiveCore env head)

/-- The constants under a piece of code. -/
private structure Footing where
  own : Array ConstantInfo := #[]
  imported : Array Name := #[]

/-- Fails with a constant through which the code could be mistaken about a type. -/
private def footing (env : Environment) (root : Name) : Except Name Footing := do
  let mut found : Footing := {}
  let mut todo := #[root]
  let mut seen : NameSet := {}
  while let some name := todo.back? do
    todo := todo.pop
    if seen.contains name then continue
    seen := seen.insert name
    let some info := env.find? name | continue
    -- The compiler takes this helper's body for the definition's, and does not compare their types.
    if let some helper := env.find? (Compiler.mkUnsafeRecName name) then
      unless env.isImportedConst helper.name do
        unless helper.isPartial do throw helper.name
        todo := todo.push helper.name
    if env.isImportedConst name then
      found := { found with imported := found.imported.push name }
    else
      if posesAsLeanType env info then throw name
      found := { found with own := found.own.push info }
      todo := todo ++ info.getUsedConstantsAsSet.toArray ++ (Compiler.isUnsafeRecName? name).toArray
  return found

/-- Something under the code that may be false, and so may prove two types equal. -/
private def Footing.doubt? (footing : Footing) (env : Environment) : BaseIO (Option Name) := do
  if let some info := footing.own.find? (· matches .axiomInfo _) then return some info.name
  -- Lean marks some terms that it evaluates as unsafe, so only what they use counts.
  let isUnsafe (name : Name) := (env.find? name).any (·.isUnsafe)
  if let some name := footing.own.findSome? (·.getUsedConstantsAsSet.toArray.find? isUnsafe) then return some name
  let basis ← Basis.extend {} env env.toKernelEnv ⟨false, false, #[]⟩ footing.imported
  return basis.axioms.toArray.find? fun name => !isStandardAxiom env name && !isNamedNative env name

/-- The lemmas that tactics add may be waiting for the audit's replay, which comes too late for code. -/
private def Footing.unchecked? (footing : Footing) : CoreM (Option Name) := do
  let (env, options, cancel?) := ((← getEnv).toKernelEnv, ← getOptions, (← read).cancelTk?)
  return footing.own.findSome? fun info => do
    let .thmInfo lemma := info | none
    let copy := Declaration.thmDecl { lemma with name := .num lemma.name 0 }
    guard (Compat.addChecked env options copy cancel? matches .error _)
    return lemma.name

open Compiler.LCNF in
/--
Lets no code be made that rests on something doubtful. A definition with a `sorry` is no offence,
and merely goes without code; one that Lean has marked as meant to run now is refused.
-/
def soundnessGate : Pass where
  phase := .base
  name := `tacwrightSoundness
  run decls := do
    unless ← Guard.untrusted.get do return decls
    let env := (← getEnv).setExporting false
    for decl in decls do
      match footing env decl.name with
      | .error name => throwError (← Guard.refuse s!"code that uses a name of Lean's own, `{name}`,")
      | .ok footing =>
        let doubt? ← footing.doubt? env
        if Compat.runsAtOnce env decl.name then
          -- A slip in the text is no offence either, and a refusal would hide Lean's error.
          if footing.own.any (·.value? (allowOpaque := true) |>.any (·.hasSyntheticSorry)) then
            throwError "this cannot be run, because of an earlier error"
          if let some name ← doubt?.elim footing.unchecked? (pure ∘ some) then
            throwError (← Guard.refuse s!"code that rests on `{name}`")
        else if doubt?.isSome then return #[]
      -- Without symbols of its own, only a term that Lean evaluates is sure to have no namesake.
      if Compat.ownSymbols?.isNone && (privateToUserName decl.name).getRoot != `_tmp then return #[]
    return decls

/-- After an ordinary error in a tactic, Lean would go on to the kind's own elaborator. -/
private def screen (stx : Syntax) : CoreM α := do
  -- Libraries' macros switch some of the forbidden options off, which does no harm.
  let switchesOff := Guard.isSetOption stx.getKind && stx[3].isToken "false"
  if (← Guard.untrusted.get) && !switchesOff then
    if let some what := Guard.describe? stx then
      discard (Guard.refuse what)
      throwInterruptException
  throwUnsupportedSyntax

private def screenKinds {γ} (table : KeyedDeclsAttribute γ) (value : γ) (env : Environment) : Environment :=
  (table.ext.getState env).table.fold (init := env) fun env key _ =>
    if Guard.isSetOption key || (Guard.describe? (mkNode key #[])).isSome then
      table.ext.addEntry env { key, declName := `Tacwright.barrier, isBuiltin := true, value }
    else env

/-- Lean elaborates and discards these without passing them to the hook on declarations. -/
private def screenMutual : Command.CommandElab := fun stx => do
  unless (← Guard.untrusted.get) && stx[1].getArgs.any (·[1].isOfKind ``Parser.Command.example) do
    throwUnsupportedSyntax
  throwError (← Guard.refuse "an `example` in `mutual`")

/--
An attribute must not put code with side effects to a new use, nor take one of our hooks away. A
macro would, if it were for one of the imported `commands`: macros are tried before elaborators.
-/
private def screenAttribute (commands : Parser.SyntaxNodeKindSet) (inner : AttributeImpl) : AttributeImpl := { inner with
  add := fun name stx kind => do
    if ← Guard.untrusted.get then
      if (`extern :: `export :: Guard.forbiddenAttributes).contains inner.name then
        throwError (← Guard.refuse s!"`@[{inner.name}]`")
      if inner.name == `macro then
        if commands.contains (← macroAttribute.defn.evalKey false stx) then
          throwError (← Guard.refuse "a macro for an imported command")
      let env := (← getEnv).setExporting false
      let hasEffects (info : ConstantInfo) : Bool :=
        !(info matches .thmInfo _) && ((Guard.mentionsEffects env info.type).run {}).1
      if env.isImportedConst name && (env.find? name).any hasEffects then
        throwError (← Guard.refuse s!"`@[{inner.name}]` on code that has side effects")
    inner.add name stx kind
  erase := fun name => do
    if [`Tacwright.hook, `Tacwright.barrier].contains name then
      throwError (← Guard.refuse s!"taking an attribute from `{name}`")
    inner.erase name }

def install (env : Environment) : Environment :=
  -- Lean prefers its own machine code to a definition's if their symbols agree, whatever their
  -- types.
  let env := Compat.ownSymbols?.elim env (· env)
  let commands := ((Parser.parserExtension.getState env).categories.find? `command).elim {} (·.kinds)
  let env := Command.commandElabAttribute.ext.addEntry env
    { key := ``Parser.Command.mutual, declName := `Tacwright.barrier, isBuiltin := true, value := screenMutual }
  let env := attributeExtension.modifyState env fun state =>
    { state with map := state.map.map fun _ => screenAttribute commands }
  env
    |> screenKinds Term.termElabAttribute (fun stx _ => screen stx)
    |> screenKinds Tactic.tacticElabAttribute (fun stx => screen stx)
    |> screenKinds Tactic.Grind.grindTacElabAttribute (fun stx => screen stx)
    |> screenKinds Command.commandElabAttribute (fun stx => Command.liftCoreM (screen stx))

end Tacwright.Barriers
