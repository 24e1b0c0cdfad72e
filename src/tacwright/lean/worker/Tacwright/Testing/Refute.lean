import Tacwright.Testing.Test
import Tacwright.Testing.Spell
import Tacwright.Naming

/-! Finds a counterexample to a goal, and suggests the steps that prove it to be one. -/

namespace Tacwright.Testing
open Lean Meta

structure Counterexample where
  /-- Each variable's name, with its value. -/
  values : Array (String × String)
  /-- What to apply the statement to, with `?_` for its hypotheses; none if Lean could not take them. -/
  arguments : Option (Array String)
  /-- False if a hypothesis has a quantifier that could be tried on only some values. -/
  sure : Bool
  deriving ToJson

structure Report where
  passed : Nat := 0
  counterexample : Option Counterexample := none
  deriving ToJson

private def Space.spell (space : Space) (sample : Sample) (plain : Bool) (x : Expr) : MetaM String := do
  if let some (_, term) := space.model.find? (·.1 == x) then
    if term.isLambda && term.getUsedConstants.contains ``Classical.propDecidable then return "by intro; intros; exact Classical.propDecidable _"
    unless (← inferType x).isSort do
      let wanted := (← inferType x).replaceFVars (space.model.map (·.1)) (space.model.map (·.2))
      return ← if !space.faithful || (← synthInstance? wanted).isSome then pure "inferInstance" else toString <$> ppExpr term
    return toString (← ppExpr (if plain then (term.app1? ``ULift).getD term else term))
  let some index := space.variables.idxOf? x | return if ← isParameter x then "inferInstance" else "?_"
  return sample.env[space.variables.size - 1 - index]!.spell (← getEnv) plain

/-- Tests a statement that has no free variables. -/
def testClaim (claim : Expr) (rounds : Nat) : TestM Report := forallTelescopeReducing claim fun binders conclusion => do
  let (variables, _) ← separate binders
  let facts ← (← binders.filterM fun x => isProof x <&&> return !(← isParameter x)).mapM (inferType ·)
  let some space ← Space.of? (variables.push conclusion) facts (lift := true) | return {}
  let { passed, counterexample?, .. } ← space.test conclusion rounds (largest := 32) (inOrder := rounds / 4)
  let some found := counterexample? | return { passed }
  let sample ← space.shrink conclusion found
  let named ← variables.filterM fun x => return (← isClass? (← inferType x)).isNone
  let shown := (← getLCtx).sanitizeNames.run' { options := ← getOptions }
  let values ← named.mapM fun x => return ((shown.getFVar! x).userName.toString (escape := false), ← space.spell sample true x)
  let arguments ← binders.mapM fun x => parenthesised <$> space.spell sample false x
  return { passed, counterexample := some { values, arguments := if space.faithful then arguments else none, sure := sample.sure } }

/-- The bodies of the user's definitions on which `terms` depend. -/
def ownBodies (terms : Array Expr) : MetaM (Array Expr) := do
  let env ← getEnv
  (← definitionsIn (mkConst ``True) terms).filterMapM fun (name, _) =>
    return if isOwn env name then (recursion? env name).map (·.body) <|> (env.find? name >>= (·.value?)) else none

/-- Tests a goal, closed over its hypotheses just as its negation is. -/
def testGoal (goal : MVarId) (rounds : Nat) : TestM Report := goal.withContext do
  let hyps := (← getLCtx).foldl (init := #[]) fun hyps hyp => if hyp.isAuxDecl then hyps else hyps.push hyp.toExpr
  let claim ← instantiateMVars (← mkForallFVars hyps (← goal.getType) (generalizeNondepLet := true))
  if claim.hasMVar || claim.hasFVar || claim.hasSorry || !(← isProp claim) then return {}
  noteLiterals ((← ownBodies #[claim]).push claim)
  withLCtx {} #[] (testClaim claim rounds)

private def truthOf? (proposition : Expr) : TestM (Option Truth) := do
  if proposition.hasFVar then return none
  let code ← translated (translate #[] proposition)
  return (← calculate (do holds (← eval [] code)) (5 * usualFuel)).toOption

/-- The constructor that proves a true proposition, with values for its fields. -/
private def introduction? (target : Expr) : TestM (Option String) := do
  let .const name levels := target.getAppFn | return none
  let .inductInfo info ← getConstInfo name | return none
  let arguments := target.getAppArgs
  info.ctors.findSomeM? fun constructor => do
    let type ← instantiateForall (← inferType (.const constructor levels)) (arguments.take info.numParams)
    forallTelescope type fun fields result => do
      let (variables, premises) ← separate fields
      let indices ← ((arguments.zip result.getAppArgs).drop info.numParams).mapM fun (given, stated) => mkEqHEq given stated
      let some space ← Space.of? variables (indices ++ premises) | return none
      let .ok (some sample) ← calculate (space.first? none) (5 * usualFuel) | return none
      let spelt ← fields.mapM fun x => parenthesised <$> space.spell sample false x
      return " ".intercalate (s!"refine @{← spell constructor}" :: List.replicate info.numParams "_" ++ spelt.toList)

/-- Takes apart the hypothesis that is false, or failing that a derivation with unknowns in it. -/
private def elimination? (hidden : Array Name) : TestM (Option String) := do
  let hyps ← (← visibleHypotheses).reverse.filterM (isProp ·.type)
  let isRelation (hyp : LocalDecl) : MetaM Bool := do isInductive (← expose hyp.type).getAppFn.constName
  let false? ← hyps.findM? fun hyp => return (← truthOf? hyp.type).any (!·.holds)
  let open? ← hyps.findM? fun hyp => pure hyp.type.hasFVar <&&> isRelation hyp <&&>
    (hyp.type.getAppArgs.anyM fun argument => return !argument.isFVar && !(← isType argument))
  let some hyp := false? <|> open? | return none
  let step ← if ← isRelation hyp then pure s!"cases {hyp.userName}" else do
    unless (← whnf hyp.type).isForall do return none
    let some { arguments := some arguments, .. } := (← testClaim hyp.type 200).counterexample | return none
    pure s!"refine absurd ({" ".intercalate (s!"@{hyp.userName}" :: arguments.toList)}) ?_"
  return naming hidden #[hyp.userName] ++ step

/-- A step towards proving a goal about particular values, chosen by evaluating it. -/
def evidence? (goal : MVarId) : TestM (Option String) := withNames goal fun hidden => do
  let target ← expose (← instantiateMVars (← goal.getType))
  if (← whnf target).isForall then return "intro _"
  if (← truthOf? target).any (·.holds) then
    if let some step ← introduction? (← whnf target) then return step
  elimination? hidden

end Tacwright.Testing
