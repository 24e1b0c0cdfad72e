import TacwrightProbe.Text

/-!
Refuses, while untrusted text is elaborated, what no reading of it can find: taking the place of the
audit's hooks, and running code that could take a thing for one of another type.
-/

namespace TacwrightProbe
open Lean Elab Command Tactic

/-- Lean would try a tactic's next elaborator after an ordinary error, but not after this one. -/
def refuse {α : Type} (what : String) : CoreM α := do
  refusal.modify (· <|> some s!"{what} is refused in proof text")
  throwAbortCommand

/-- A slip in the text leaves a `sorry`, and a refusal would hide Lean's error. -/
def screenCode (roots : List Name) : CoreM Unit := do
  let some name ← doubtful? roots | return
  if (← getThe Core.State).messages.hasErrors then throwAbortCommand
  refuse s!"code that rests on `{name}`"

def screenGuard : CommandElab := fun stx => do
  if ← untrusted.get then
    liftTermElabM <| withoutModifyingEnv <| Term.withoutErrToSorry do
      let claim ← Term.elabTermAndSynthesize stx[1] (some (mkConst ``Bool))
      let claim ← instantiateMVars (← Term.ensureHasType (some (mkConst ``Bool)) claim)
      if claim.hasSyntheticSorry then throwAbortCommand
      screenCode (constantsIn [claim])
  throwUnsupportedSyntax

/-- Any of the text's own instances may have a part in deciding the goal. -/
def screenNative : Tactic := fun stx => do
  if (← untrusted.get) && (tokensOf stx #[]).any (fun token => token.startsWith "native" || token == ":=") then
    let own := (← getEnv).constants.map₂.foldl (fun names name _ => name :: names) []
    let instances ← own.filterM (Meta.isInstance ·)
    let decl ← (← getMainGoal).getDecl
    let terms := decl.lctx.foldl (fun terms hyp => if hyp.isAuxDecl then terms else hyp.type :: hyp.value?.toList ++ terms) [decl.type]
    screenCode (constantsIn (← terms.mapM instantiateMVars) ++ instances)
  throwUnsupportedSyntax

/--
Macros are tried before elaborators, so one for an imported command would get round a hook. And an
attribute may run a definition that has one of Lean's own types, such as a parser.
-/
def screenAttribute (isImportedCommand : Name → Bool) (inner : AttributeImpl) : AttributeImpl := { inner with
  add := fun name stx kind => do
    if ← untrusted.get then
      if inner.name == `macro then
        if isImportedCommand (← macroAttribute.defn.evalKey false stx) then refuse "a macro for an imported command"
      if let some info := (← getEnv).find? name then
        if info.type.getForallBody.getAppFn.constName?.any (·.getRoot == `Lean) then screenCode [name]
    inner.add name stx kind
  erase := fun name => do
    if name == `TacwrightProbe.hook then refuse s!"taking an attribute from `{name}`"
    inner.erase name }

def screenAttributes (env : Environment) : Environment :=
  let commands := (Parser.parserExtension.getState env).categories.find? `command
  let screen := screenAttribute fun kind => commands.any (·.kinds.contains kind)
  attributeExtension.modifyState env fun state =>
    { state with map := state.map.toList.foldl (fun map (name, inner) => map.insert name (screen inner)) state.map }

initialize
  barricade.set screenAttributes
  addHook commandElabAttribute `Lean.Parser.Command.guardCmd screenGuard
  addHook tacticElabAttribute `Lean.Parser.Tactic.nativeDecide screenNative
  addHook tacticElabAttribute `Lean.Parser.Tactic.decide screenNative

end TacwrightProbe
