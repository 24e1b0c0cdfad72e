import Tacwright.Prepared
-- Optional part: without it, the steps of a search are slower.

/-!
Spares a search's steps the work that has no bearing on their results. The audit uses none of this.
What a step may spend never depends on the steps before it, so heartbeats stay repeatable.
-/

namespace Tacwright.Shortcuts
open Lean Elab Tactic Meta

/-- Lean works out a lemma's patterns in twelve ways, prints them for an editor, and takes the first. -/
private def firstPatterns? (lemma : Name) (priorities : Grind.SymbolPriorities) : MetaM (Option Grind.EMatchTheorem) := do
  let attempt (kind : Grind.EMatchTheoremKind) (minIndexable : Bool) :=
    Grind.mkEMatchTheoremForDecl lemma kind priorities (minIndexable := minIndexable)
  let ways := [.default false, .bwd false, .fwd, .rightLeft, .leftRight].map (fun kind => attempt kind true <* attempt kind false)
    ++ [attempt (.eqLhs false) false, attempt (.eqRhs false) false]
  ways.findSomeM? fun way => try some <$> way catch _ => pure none

/-- The one constant that a name stands for. -/
private def constant? (env : Environment) (context : Core.Context) (stx : Syntax) : Option ConstantInfo := do
  guard stx.isIdent
  let [(name, [])] := ResolveName.resolveGlobalName env context.options context.currNamespace context.openDecls stx.getId
    | none
  env.find? name

private def addParameter (params : Grind.Params) (parameter : TSyntax ``Parser.Tactic.grindParam) (only : Bool) :
    TermElabM Grind.Params := do
  if let `(Parser.Tactic.grindParam| $id:ident) := parameter then
    if let (some (.thmInfo lemma), none) := (constant? (← getEnv) (← readThe Core.Context) id, ← resolveLocalName id.getId) then
      if let some found ← firstPatterns? lemma.name params.symPrios then
        return { params with extra := params.extra.push found }
  elabGrindParams params #[parameter] only

/-- `grind` with no configuration. Its account of a failure is written only if someone reads it. -/
private def quickGrind : Tactic := fun stx => withMainContext do
  let (goal, only) := (← getMainGoal, !stx[2].isNone)
  let config ← elabGrindConfig stx[1]
  let params ← (getGrindParams ⟨stx⟩).foldlM (init := ← mkGrindParams config only #[] goal) (addParameter · ⟨·⟩ only)
  Grind.withProtectedMCtx config goal fun goal => do
    let result ← Grind.main goal params
    if result.hasFailed then
      -- It catches the end of its heartbeats, and a tag in the account is all that tells of that.
      let ranOut := result.issues.any (·.hasTag (· == `runtime.maxHeartbeats))
      throwError "`grind` failed\n{← if ranOut then result.toMessageData else pure (.ofLazyM result.toMessageData)}"
    replaceMainGoal []

/-- When `simp` loops, Lean runs it again for each of its arguments, to warn of the one to blame. -/
private def quickSimp : Tactic := fun stx => withMainContext do
  let { ctx, simprocs, dischargeWrapper, .. } ← mkSimpContext stx (eraseLocal := false)
  discard <| dischargeWrapper.with (simpLocation ctx simprocs · (expandOptLocation stx[5]))

private def quickSimpAll : Tactic := fun stx => withMainContext do
  let { ctx, simprocs, .. } ← mkSimpContext stx (eraseLocal := true) (kind := .simpAll) (ignoreStarArg := true)
  replaceMainGoal (← simpAll (← getMainGoal) ctx simprocs).1.toList

private def standIns : List (SyntaxNodeKind × Tactic) :=
  [(``Parser.Tactic.grind, quickGrind), (``Parser.Tactic.simp, quickSimp), (``Parser.Tactic.simpAll, quickSimpAll)]

def install (env : Environment) : Environment :=
  standIns.foldl (init := env) fun env (kind, tactic) => tacticElabAttribute.ext.addEntry env
    { key := `Tacwright ++ kind, declName := `Tacwright.hook, isBuiltin := true, value := fun stx => tactic stx[0] }

/-- Whether a stand-in would do just what the tactic does: it is Lean's own, in its plain form. -/
private def isPlain (env : Environment) (options : Options) (stx : Syntax) : Bool :=
  let kind := stx.getKind
  standIns.any (·.1 == kind) && stx[1].getPos?.isNone && (macroAttribute.getEntries env kind).isEmpty
    && (tacticElabAttribute.getEntries env kind).all (·.isBuiltin)
    && (kind != ``Parser.Tactic.grind || stx[4].isNone && !Grind.backward.grind.inferPattern.get options
      && (stx.find? (·.isOfKind ``Parser.Tactic.anchor)).isNone)

/-- Other tactics may look at the syntax that they enclose, so that is left alone. -/
private partial def withStandIns (env : Environment) (options : Options) (stx : Syntax) : Syntax :=
  if isPlain env options stx then mkNode (`Tacwright ++ stx.getKind) #[stx]
  else if [nullKind, ``Parser.Tactic.tacticSeq, ``Parser.Tactic.tacticSeq1Indented, ``Parser.Tactic.«tactic_<;>_»].contains stx.getKind
  then stx.modifyArgs (·.map (withStandIns env options))
  else stx

private partial def unfolded (env : Environment) (context : Core.Context) (stx : Syntax) : Array Name :=
  if [``Parser.Tactic.simpLemma, ``Parser.Tactic.grindLemma, ``Parser.Tactic.rwRule].contains stx.getKind then
    (stx.getArgs.back? >>= constant? env context).toArray.filterMap fun info => guard info.isDefinition *> info.name
  else stx.getArgs.flatMap (unfolded env context)

def prepare (env : Environment) (context : Core.Context) (written : Syntax) : Prepared :=
  { written, quick := withStandIns env context.options written, unfolds := unfolded env context written }

initialize shortcuts.set { install, prepare }

end Tacwright.Shortcuts
