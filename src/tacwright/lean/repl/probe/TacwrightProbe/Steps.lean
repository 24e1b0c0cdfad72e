import TacwrightProbe.Text

/-! Tactics on the REPL's proof states. Nothing here is trusted: the audit has the last word. -/

namespace TacwrightProbe
open Lean Elab Tactic Meta

def termsOfGoal (goal : MVarId) : MetaM (List Expr) := do
  let decl ← goal.getDecl
  let terms := decl.lctx.foldl (fun terms hyp => hyp.type :: hyp.value?.toList ++ terms) [decl.type]
  terms.mapM instantiateMVars

/-- A digest of the goals' expressions, in which a hypothesis goes by its name and its place. -/
def stateKey (goals : List MVarId) : MetaM Json := do
  let env ← getEnv
  let mut key : UInt64 := 0
  for goal in goals do
    let decl ← goal.getDecl
    let hyps := decl.lctx.getFVars
    let mut terms ← termsOfGoal goal
    for term in terms do
      for unknown in ← getMVars term do terms := (← instantiateMVars (← unknown.getType)) :: terms
    for term in terms do key := mixHash key (hash (term.abstract hyps).dbgToString)
    for hyp in decl.lctx do
      key := mixHash key (mixHash (hash hyp.userName.eraseMacroScopes) (hash hyp.userName.hasMacroScopes))
    -- Different tactics can give one name to different helpers.
    for name in constantsIn terms do
      unless isImported env name do
        for term in ((env.find? name).map termsOf).getD [] do key := mixHash key (hash term)
    if goals.length > 1 then key := mixHash key (hash decl.userName.eraseMacroScopes)
  return .arr #[toJson (toString key), toJson goals.length]

/-- What `terms` rest on, short of looking into imports. -/
def leaning (terms : List Expr) : MetaM Json := do
  let env ← getEnv
  let direct := constantsIn terms
  let reached := reachable env direct
  let axioms := reached.filterMap fun info =>
    match info with
    -- Under the module system an imported theorem looks like an axiom.
    | .axiomInfo _ =>
      if isImported env info.name && info.name.getPrefix != `Lean then none
      else some (Json.mkObj (axiomJson env info.name))
    | _ => none
  return Json.mkObj [
    ("sorry", toJson (direct.contains ``sorryAx)), ("axioms", .arr axioms), ("sorried", .arr (sorriedJson env reached))]

/-- The pieces of proof that `goals` were given, including those that wait on goals still open. -/
def assignedTerms (goals : List MVarId) : MetaM (List Expr) := do
  let mut terms : List Expr := []
  let mut todo := goals
  repeat
    let goal :: rest := todo | break
    todo := rest
    if let some delayed ← getDelayedMVarAssignment? goal then
      todo := delayed.mvarIdPending :: todo
    else if ← goal.isAssigned then
      let term ← instantiateMVars (.mvar goal)
      terms := term :: terms
      todo := (term.collectMVars {}).result.toList ++ todo
  return terms

/-- The REPL gives a hole the environment before its command, which lacks the statement's matchers. -/
def completeEnvironment (request : Json) : TacticM Unit := do
  let env ← getEnv
  unless (constantsIn (← termsOfGoal (← getMainGoal))).all (env.contains ·) do
    setEnv (← stored environments request "after")

def examine (request : Json) : TacticM Json := do
  completeEnvironment request
  withMainContext do
    let target ← getMainTarget
    return Json.mkObj [
      ("goal", toJson (toString (← ppGoal (← getMainGoal)))), ("claim", toJson (← isProp target)),
      ("error", toJson target.hasSyntheticSorry)]

/-- Metavariables that exist by now belong to the text around the hole, so they are put out of reach. -/
def openGoal (request : Json) : TacticM Json := do
  completeEnvironment request
  withMainContext do
    let tag ← (← getMainGoal).getTag
    let target ← getMainTarget
    let levels := ((← termsOfGoal (← getMainGoal)).foldl collectLevelParams {}).params.toList
    modifyThe Term.State fun state => { state with levelNames := levels }
    modifyMCtx (·.incDepth)
    let goal ← if has request "negate" then do
        let hyps := (← getLCtx).foldl (fun hyps hyp => if hyp.isAuxDecl then hyps else hyps.push hyp.toExpr) #[]
        let claim ← instantiateMVars (← mkForallFVars hyps target)
        if claim.hasMVar || claim.hasFVar then throwError "the goal is not yet fully known at this place"
        withLCtx {} #[] (mkFreshExprSyntheticOpaqueMVar (mkNot claim))
      else mkFreshExprSyntheticOpaqueMVar target tag
    setGoals [goal.mvarId!]
    return Json.mkObj [
      ("states", .arr #[← stateKey [goal.mvarId!]]), ("leaning", ← leaning [← goal.mvarId!.getType])]

def parseTactics (text : String) : CoreM Syntax := do
  let input := inputOf text
  let env ← getEnv
  let context : Parser.ParserModuleContext :=
    { env := env, options := ← getOptions, currNamespace := ← getCurrNamespace, openDecls := ← getOpenDecls }
  let parser := Parser.andthenFn Parser.whitespace (Parser.andthenFn Parser.Tactic.tacticSeq.fn Parser.eoiFn)
  let state := parser.run input context (Parser.getTokenTable env) (Parser.mkParserState text)
  if state.hasError then throwError (state.toErrorMsg input)
  return state.stxStack.back

/-- Without error recovery, and with a fresh count of heartbeats, whatever the file's options say. -/
def runBounded (stx : Syntax) (text : String) (heartbeats : Nat) : TacticM Unit := do
  let spent ← IO.getNumHeartbeats
  let bound (context : Core.Context) : Core.Context := { context with
    initHeartbeats := spent, maxHeartbeats := heartbeats * 1000, fileMap := FileMap.ofString text, ref := stx }
  let strict (context : Term.Context) : Term.Context :=
    { context with errToSorry := false, declName? := some `_search }
  let limit (options : Options) : Options := options.set `maxHeartbeats heartbeats
  withOptions limit <| withTheReader Core.Context bound <| withTheReader Term.Context strict <| withoutRecover do
    evalTactic stx
    Term.synthesizeSyntheticMVarsNoPostponing
  if let some error := (messagesOf (← getThe Core.State).messages).find? isError then throwError error.data

/-- Goals that have a metavariable or occur in another stay together, with those between them. -/
def independentGroups (goals : List MVarId) : MetaM (List (List MVarId)) := do
  let mut tied : List MVarId := []
  for goal in goals do
    for term in ← termsOfGoal goal do
      if term.hasMVar then tied := goal :: (← getMVars term).toList ++ tied
  let first := goals.takeWhile (!tied.contains ·)
  let rest := (goals.drop first.length).reverse
  let last := rest.takeWhile (!tied.contains ·)
  let middle := (rest.drop last.length).reverse
  return first.map ([·]) ++ (if middle.isEmpty then [] else [middle]) ++ last.reverse.map ([·])

def failure (kind message : String) : Json := Json.mkObj [("failed", toJson kind), ("message", toJson message)]

/-- Runs untrusted tactics. With `judge`, the proof is exhibited instead of a state. -/
def step (request : Json) : TacticM Json := do
  let text ← field String request "tactic"
  let before ← getUnsolvedGoals
  let explain := has request "explain"
  refusal.set none
  try
    let stx ← parseTactics text
    if let some reason ← forbidden? stx #[(0, text.utf8ByteSize)] then return failure "refused" reason
    let heartbeats ← field Nat request "heartbeats"
    let run : TacticM Unit := do
      untrusted.set true
      try runBounded stx text heartbeats finally untrusted.set false
      if (← refusal.get).isSome then throwAbortTactic
    if has request "judge" then
      exhibits.set #[]
      return Json.mkObj [("run", ← closing run)]
    run
  catch error =>
    if let some reason ← refusal.get then return failure "refused" reason
    let message ← if explain then error.toMessageData.toString else pure ""
    return failure (if error.toMessageData.hasTag (· == `runtime.maxHeartbeats) then "heartbeats" else "error") message
  let goals ← getUnsolvedGoals
  let groups ← if has request "apart" && goals.length > 1 then independentGroups goals
    else pure (if goals.isEmpty then [] else [goals])
  let mut said : Array String := #[]
  if text.contains '?' then
    for message in messagesOf (← getThe Core.State).messages do said := said.push (← message.data.toString)
  return Json.mkObj [
    ("states", .arr (← groups.toArray.mapM (stateKey ·))), ("said", toJson said),
    ("leaning", ← leaning (← assignedTerms before))]

initialize tacticProbes.modify fun probes =>
  probes |>.insert `examine examine |>.insert `open openGoal |>.insert `step step

end TacwrightProbe
