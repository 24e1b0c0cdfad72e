import Tacwright.Frontend
import Tacwright.Prepared
import Tacwright.StateKey

/-! Tactic steps on the states of one problem. Nothing here is trusted: the audit has the last word. -/

namespace Tacwright
open Lean Elab Meta

structure Session where
  root : Frame
  allow : Allowances
  /-- Constants of the root's environment that are known to rest on nothing objectionable. -/
  cleared : IO.Ref (PHashSet Name)
  parses : IO.Ref (Std.HashMap String (Except String Prepared))
  equations : IO.Ref Equations

/-- As a step it stands alone. In a script it takes the lines after it for its block. -/
def bareClassical := "classical"

def parseTactics (env : Environment) (context : Core.Context) (text : String) : Except String Syntax :=
  let input := Parser.mkInputContext (if text == bareClassical then text ++ " skip" else text) "<tactic>"
  let parser := Parser.andthenFn Parser.whitespace Parser.Tactic.tacticSeq.fn
  let state := parser.run input
    { env, options := context.options, currNamespace := context.currNamespace, openDecls := context.openDecls }
    (Parser.getTokenTable env) (Parser.mkParserState input.inputString)
  if !state.allErrors.isEmpty then .error (state.toErrorMsg input)
  else if !input.atEnd state.pos then .error ((state.mkError "end of the tactic").toErrorMsg input)
  else .ok state.stxStack.back

namespace Session

/-- The negation of the main goal, closed over all of its hypotheses, as a goal that has none. -/
private def negatedGoal : Tactic.TacticM Expr := do
  let hyps := (← getLCtx).foldl (init := #[]) fun hyps hyp => if hyp.isAuxDecl then hyps else hyps.push hyp.toExpr
  let claim ← instantiateMVars (← mkForallFVars hyps (← Tactic.getMainTarget) (generalizeNondepLet := true))
  if claim.hasMVar || claim.hasFVar then throwError "the goal is not yet fully known at this place"
  withLCtx {} #[] <| mkFreshExprSyntheticOpaqueMVar (mkNot claim)

/--
Opens the first goal of `frame`, as a `sorry` would close it. Metavariables that exist by now
belong to the text around the hole, so they are put out of the tactics' reach.
-/
def «open» (frame : Frame) (allow : Allowances) (negate : Bool) (limits : Limits) : IO Session := do
  let root ← frame.runIO limits <| Tactic.withMainContext do
    let decl ← (← Tactic.getMainGoal).getDecl
    modifyMCtx (·.incDepth (allowLevelAssignments := false))
    modifyThe Term.State ({ · with pendingMVars := [] })
    let goal ← if negate then negatedGoal else mkFreshExprSyntheticOpaqueMVar (← instantiateMVars decl.type) decl.userName
    Tactic.setGoals [goal.mvarId!]
    Frame.capture
  let root := { root with coreContext.currRecDepth := 0, termContext.macroStack := [] }
  return { root, allow, cleared := ← IO.mkRef {}, parses := ← IO.mkRef {}, equations := ← IO.mkRef {} }

/-- Why a proof may not use `constants`, if it may not. -/
def objection? (session : Session) (env : Environment) (constants : Array Name) : BaseIO (Option String) := do
  let cleared ← session.cleared.get
  let unknown := constants.filter (!cleared.contains ·)
  if unknown.isEmpty then return none
  let known := session.root.env.toKernelEnv
  let basis ← Basis.extend { seen := cleared } env env.toKernelEnv session.allow unknown
  if basis.sorried.any (fun name => !known.constants.contains name && !isReservedName env name) then
    return "it uses `sorry`"
  if let some objection := basis.objection? env env.toKernelEnv session.allow then return objection
  -- Helpers that a tactic added are named afresh on each branch, so only the rest stay cleared.
  session.cleared.set <| (addedConstants session.root.env env).foldl (·.erase ·.name) basis.seen
  return none

def objectionTo? (session : Session) (terms : Array Expr) : CoreM (Option String) := do
  let env ← getEnv
  let constants := terms.flatMap (·.getUsedConstants)
  if constants.contains ``sorryAx && terms.any (session.allow.hasOpenSorry env) then return "it uses `sorry`"
  session.objection? env constants

/-- The pieces of proof that `goals` were given, including those that wait on goals still open. -/
private def assignedTerms (goals : List MVarId) : MetaM (Array Expr) := do
  let mut terms := #[]
  let mut todo := goals.toArray
  while let some goal := todo.back? do
    todo := todo.pop
    if let some delayed ← getDelayedMVarAssignment? goal then
      todo := todo.push delayed.mvarIdPending
    else if ← goal.isAssigned then
      let term ← instantiateMVars (.mvar goal)
      terms := terms.push term
      todo := todo ++ (term.collectMVars {}).result
  return terms

private def parse (session : Session) (text : String) : BaseIO (Except String Prepared) := do
  if let some known := (← session.parses.get)[text]? then return known
  let (env, context) := (session.root.env, session.root.coreContext)
  let result := (← shortcuts.get).prepare env context <$> parseTactics env context text
  session.parses.modify fun parses => (if parses.size < 4096 then parses else {}).insert text result
  return result

inductive Step where
  /-- `kind` is "error", "refused" or "heartbeats". The message is printed only on request. -/
  | failed (kind : String) (message : MessageData)
  /-- The states that remain, with their keys, and what a tactic such as `exact?` suggested. -/
  | applied (after : Frame) (states : Array (Frame × UInt64)) (suggestions : Array String)

private def failure (message : MessageData) : Step :=
  .failed (if message.hasTag (· == `runtime.maxHeartbeats) then "heartbeats" else "error") message

private def suggestions : CoreM (Array String) := do
  let texts ← (← Core.getMessageLog).toArray.mapM (·.data.toString)
  return texts.filter (·.startsWith "Try this:")

/--
With `apart`, each group of independent goals that is left becomes a state of its own. With `quick`,
it takes shortcuts.
-/
def step (session : Session) (frame : Frame) (text : String) (apart quick : Bool) (limits : Limits) : BaseIO Step := do
  let parsed ← match ← session.parse text with
    | .ok parsed => pure parsed
    | .error message => return .failed "error" message
  if let some reason := Guard.forbidden? parsed.written 0 text.utf8ByteSize then return .failed "refused" reason
  let (stx, unfolds) := if quick then (parsed.quick, parsed.unfolds) else (parsed.written, #[])
  let frame ← Guard.withUntrusted (withEquations session.equations frame unfolds limits)
  let asks := text.contains '?'
  -- Most states lead nowhere, so the lemmas that a step adds wait for the audit to be checked.
  let hasty (options : Options) := debug.skipKernelTC.set options (!Hooks.mayConsultKernel text)
  let frame := { frame with coreContext := { frame.coreContext with fileMap := text.toFileMap, ref := stx } }
  let result ← Guard.withUntrusted <| frame.run limits <| withOptions hasty do
    -- `TacticM`'s own handler would roll back the error that explains an abort.
    let thrown? ← controlAt TermElabM fun run => tryCatch
      (run do Tactic.evalTactic stx; Term.synthesizeSyntheticMVarsNoPostponing; pure none) (run <| pure <| some ·)
    if let some error ← Hooks.firstError? none then return failure error.data
    if let some exception := thrown? then throw exception
    if text == bareClassical then addInstance ``Classical.propDecidable .local 10
    if let some objection ← session.objectionTo? (← assignedTerms frame.goals) then
      return .failed "refused" objection
    let goals ← Tactic.getUnsolvedGoals
    let groups ← if apart then independentGroups goals else pure (if goals.isEmpty then #[] else #[goals])
    let after ← Frame.capture
    let states ← groups.mapM fun goals => return ({ after with goals }, ← stateKey session.root.env goals)
    return .applied after states (← if asks then suggestions else pure #[])
  if let some reason ← Guard.takeRefusal then return .failed "refused" reason
  match result with
  | .ok step => return step
  | .error (.error _ message) => return failure message
  | .error _ => return .failed "error" "the tactic failed"

end Session
end Tacwright
