import Tacwright.Testing.Solve

/-! Tests a statement on small values. A test only steers: it takes a proof to call anything false. -/

namespace Tacwright.Testing
open Lean Meta

structure Tester where
  machine : Machine
  /-- In the milliseconds of `IO.monoMsNow`. -/
  deadline : Nat
  /-- The fuel for all its calculations together. -/
  allowance? : Option Nat := none

/-- Whether its time or its fuel has run out. -/
def Tester.isLate (tester : Tester) : BaseIO Bool := do
  return (← IO.monoMsNow) ≥ tester.deadline || tester.allowance?.any (· ≤ (← tester.machine.spent.get))

abbrev TestM := ReaderT Tester MetaM

def translated (action : TranslateM α) : TestM α := fun tester => action tester.machine.program

private partial def withOracle (machine : Machine) : Machine :=
  { machine with oracle := fun proposition => (·.holds) <$> holds proposition (withOracle machine) }

/-- It starts from the same seed each time, so that a search can be repeated. -/
def TestM.start (program : IO.Ref Program) (milliseconds : Nat) (action : TestM α) : MetaM α := do
  let translating (work : TranslateM Unit) : MetaM Unit := withTransparency .default (work program)
  let translating ← (fun context state coreContext coreState =>
    pure fun work => (translating work context state coreContext coreState).adapt fun _ => Halt.stuck : MetaM _)
  let machine := withOracle {
    program, fuel := ← IO.mkRef 0, spent := ← IO.mkRef 0, seed := ← IO.mkRef 1, smallest := ← IO.mkRef {},
    translating, oracle := fun _ => throw .stuck }
  setNGen (← program.get).names
  try action { machine, deadline := (← IO.monoMsNow) + milliseconds }
  finally let names ← getNGen; program.modify ({ · with names })

def isLate : TestM Bool := do
  Core.checkInterrupted
  (← read).isLate

/-- What one test may spend. -/
def usualFuel := 6000

def calculate (action : EvalM α) (fuel := usualFuel) : TestM (Except Halt α) := do
  (withFuel fuel action (← read).machine).toBaseIO

/-- A type, or an instance that has no choice in it: what a lemma takes from its surroundings as it is. -/
partial def isParameter (x : Expr) : MetaM Bool := do
  let type ← instantiateMVars (← inferType x)
  if type.getForallBody.isSort then return !type.getForallBody.isProp
  (return (← isClass? type).isSome) <&&> (collectFVars {} type).fvarIds.allM (isParameter <| .fvar ·)

/-- The variables that `terms` depend on, with the instances that speak only of those, in their order. -/
def variablesIn (terms : Array Expr) : MetaM (Array Expr) := do
  let mut used ← (terms.foldl collectFVars {}).addDependencies
  for { fvar, .. } in ← getLocalInstances do
    let own := (collectFVars {} (← instantiateMVars (← inferType fvar))).fvarIds
    if !own.isEmpty && own.all used.fvarSet.contains && !used.fvarSet.contains fvar.fvarId! then used := used.add fvar.fvarId!
  return (← sortFVarIds used.fvarSet.toArray).map .fvar

/-- Variables, and hypotheses about them. -/
structure Space where
  /-- Data only. -/
  variables : Array Expr
  clause : Clause
  /-- The variables that are not drawn, such as types and instances, with the terms that stand for them. -/
  model : Array (Expr × Expr)
  /-- Whether the model has the universes of the statement, without which it can refute nothing. -/
  faithful : Bool

private def modelTypes : List Expr := [mkConst ``Nat, mkConst ``Int, mkConst ``Bool, mkConst ``Unit]

/-- For `ULift Nat` there are few instances. One that has only operations is made from that for `Nat`. -/
private def liftedInstance? (wanted : Expr) : OptionT MetaM Expr := OptionT.mk <| forallTelescopeReducing wanted fun given type => OptionT.run do
  let existing (type : Expr) : OptionT MetaM Expr := OptionT.mk (return (← trySynthInstance type).toOption)
  if let some proposition := type.app1? ``Decidable then
    return ← mkLambdaFVars given (← existing (.app type.appFn! (← OptionT.mk (unfoldProjInst? proposition)).headBeta))
  let .app (.const name levels) lifted := type | failure
  let some info := getStructureInfo? (← getEnv) name | failure
  let plain ← existing (.app (.const name (levels.map fun _ => .zero)) (← OptionT.mk (pure (lifted.app1? ``ULift))))
  info.fieldNames.foldlM (init := .app (.const (getStructureCtor (← getEnv) name).name levels) lifted) fun made field => do
    let kind := (← whnf (← inferType made)).bindingDomain!
    guard !(← isProp kind)
    let operation : MetaM Expr := forallTelescopeReducing kind fun inputs result => do
      let lowered ← inputs.mapM fun x => do if (← inferType x) == lifted then mkAppM ``ULift.down #[x] else pure x
      let value := mkAppN (← mkProjection plain field) lowered
      mkLambdaFVars inputs (if result == lifted then mkApp2 (.const ``ULift.up lifted.getAppFn.constLevels!) lifted.appArg! value else value)
    return .app made (← operation)

/-- Puts `type` for every type variable, and finds instances for it. With `lift`, universes stay as they are. -/
private def modelWith? (binders : Array Expr) (type : Expr) (lift : Bool) : OptionT MetaM (Array (Expr × Expr)) := do
  let mut model : Array (Expr × Expr) := #[]
  for x in binders do
    let kind ← instantiateMVars (← inferType x)
    let mut inModel := kind.replaceFVars (model.map (·.1)) (model.map (·.2))
    let levels := (collectLevelParams {} inModel).params.toList
    unless lift do inModel := inModel.instantiateLevelParams levels (← mkFreshLevelMVars levels.length)
    if let some value := (← x.fvarId!.getDecl).value? then model := model.push (x, value)
    else if ← pure (kind.getForallBody.isAppOf ``Decidable) <&&> (pure inModel.hasFVar <||> (·.toOption.isNone) <$> trySynthInstance inModel) then
      let classical ← forallTelescope kind fun arguments body =>
        mkLambdaFVars arguments (mkApp (mkConst ``Classical.propDecidable) body.appArg!)
      model := model.push (x, classical)
    else if !(← isParameter x) then continue
    else if let .sort level := kind then
      let lifted ← OptionT.mk (pure level.dec)
      model := model.push (x, if lifted.isZero || !lift then type else mkApp (.const ``ULift [lifted, .zero]) type)
    else
      guard !inModel.hasFVar
      model := model.push (x, ← OptionT.mk (return (← trySynthInstance inModel).toOption) <|> (guard lift *> liftedInstance? inModel))
  return model

def Space.of? (terms facts : Array Expr) (lift := false) : TestM (Option Space) := do
  let binders ← variablesIn (terms ++ facts)
  let variables ← binders.filterM (isData ·)
  let types := (← binders.mapM (inferType ·)).filter (·.isSort)
  let attempts := (if lift then modelTypes.take 1 |>.map (·, true) else []) ++ modelTypes.map (·, false)
  for (type, lifted) in attempts do
    let found? ← try (modelWith? binders type lifted).run catch _ => pure none
    let some model := found? | continue
    let model ← model.filterM (isData ·.1)
    let clause ← translated (clauseOf #[] variables facts)
    let fixed ← model.mapM fun (x, term) => do
      return Atom.equal (.var (variables.size - 1 - variables.idxOf x)) (.computed (← translated (guarded variables (← instantiateMVars term))))
    return some { variables, clause := { clause with atoms := fixed ++ clause.atoms }, model, faithful := lifted || !types.any (·.hasLevelParam) }
  return none

def Space.translate (space : Space) (term : Expr) : TestM Code := translated (Testing.translate space.variables term)

/-- Runs `next` on values that meet the hypotheses, the last variable first, until it says true. -/
def Space.search (space : Space) (size? : Option Nat) (next : List Value → Store → EvalM Bool) : EvalM Bool := do
  let strategy := { size?, gaps := ← IO.mkRef false }
  let (env, store) := Store.declare {} space.clause []
  solve strategy (space.clause.atoms.toList.map ({ atom := ·, env })) store (complete strategy env · next)

structure Sample where
  env : List Value
  /-- Whether the hypotheses hold for certain. -/
  sure : Bool
  deriving Inhabited

def Space.first? (space : Space) (size? : Option Nat) : EvalM (Option Sample) := do
  let found ← IO.mkRef none
  discard <| space.search size? fun env store => do found.set (some ⟨env, store.sure⟩); return true
  found.get

structure Outcome where
  /-- How many different values met the hypotheses and the conclusion. -/
  passed : Nat := 0
  /-- How many met the hypotheses, and could not be shown to meet the conclusion or to refute it. -/
  undecided : Nat := 0
  counterexample? : Option Sample := none

/-- Mostly small, where a wrong case is likeliest to be hit; every eighth grows up to `largest`. -/
private def sizeAt (round rounds largest : Nat) : Nat :=
  if round % 8 == 7 then 4 + (largest - 4) * round / rounds else [1, 2, 3, 2, 4, 3, 5][round % 8]!

/-- With `inOrder`, that many of the smallest values go before the random ones. -/
def Space.test (space : Space) (conclusion : Expr) (rounds : Nat) (largest := 8) (inOrder := 0) : TestM Outcome := do
  let code ← space.translate conclusion
  let (seen, outcome) := (← IO.mkRef ({} : Std.HashSet UInt64), ← IO.mkRef ({} : Outcome))
  let judge (env : List Value) (store : Store) : EvalM Bool := do
    if ← seen.modifyGet (·.containsThenInsert (env.foldl (mixHash · ·.digest) 0)) then return false
    outcome.modify fun outcome => { outcome with undecided := outcome.undecided + 1 }
    let truth ← withFuel (usualFuel * if largest > 8 then 5 else 1) do holds (← eval env code)
    if truth.holds then outcome.modify fun outcome => { outcome with passed := outcome.passed + 1, undecided := outcome.undecided - 1 }
    else if truth.sure then outcome.modify fun outcome =>
      if outcome.counterexample?.isNone || store.sure then { outcome with counterexample? := some ⟨env, store.sure⟩ } else outcome
    return true
  let isSettled : BaseIO Bool := return (← outcome.get).counterexample?.any (·.sure || inOrder == 0)
  if inOrder > 0 then
    let tester ← read
    discard <| calculate (fuel := 4 * usualFuel) <| space.search none fun env store => do
      discard (judge env store)
      return (← isSettled) || (← seen.get).size ≥ inOrder || (← tester.isLate)
  let mut failures := 0
  for round in [0:rounds] do
    if (← isSettled) || (← isLate) then break
    if let .error _ ← calculate (space.search (sizeAt round rounds largest) judge) then failures := failures + 1
    let { passed, undecided, .. } ← outcome.get
    if failures ≥ 6 && 4 * passed < failures || inOrder == 0 && undecided ≥ 8 && passed < undecided then break
  outcome.get

/-- Makes the values smaller, one at a time, for as long as they refute the statement. -/
partial def Space.shrink (space : Space) (conclusion : Expr) (sample : Sample) : TestM Sample := do
  let code ← space.translate conclusion
  let refutes (env : List Value) : EvalM Bool := do
    let truth ← solvable fun strategy => solve strategy (space.clause.atoms.toList.map ({ atom := ·, env })) {}
    return truth.holds && (truth.sure || !sample.sure) && (← holds (← eval env code)) matches ⟨false, true⟩
  let types ← space.variables.mapM (inferType ·)
  let rec go (env : List Value) : TestM (List Value) := do
    for x in space.variables.reverse, value in env, index in 0...* do
      if types.any (·.containsFVar x.fvarId!) && !(← x.fvarId!.getType).isForall || space.model.any (·.1 == x) then continue
      for smaller in (← calculate (Testing.shrink value)).toOption.getD #[] do
        if ← isLate then return env
        if (← calculate (refutes (env.set index smaller)) (5 * usualFuel)) matches .ok true then return ← go (env.set index smaller)
    return env
  return { sample with env := ← go sample.env }

/-- Whether a statement has been tried on enough values, and held on all. -/
def plausible (facts : Array Expr) (conclusion : Expr) (rounds := 100) : TestM Bool := do
  let some space ← Space.of? #[conclusion] facts | return false
  let outcome ← space.test conclusion rounds
  let drawn := space.variables.size - space.model.size
  return outcome.counterexample?.isNone && outcome.passed ≥ min 6 (2 * drawn) && outcome.passed > 2 * outcome.undecided && !(← isLate)

/-- Notes the numerals and characters in `terms`, so that values near them are drawn. -/
def noteLiterals (terms : Array Expr) : TestM Unit := do
  for term in terms do
    term.forEach fun part => do
      (← read).machine.program.modify fun program =>
        let add {α} [BEq α] (known : Array α) (new : α) := if known.contains new || known.size ≥ 12 then known else known.push new
        if let some character := part.app1? ``Char.ofNat >>= (·.rawNatLit?) then
          { program with characters := add program.characters (.ofNat character) }
        else if let some number := part.nat?.filter fun n => 3 < n && n < 100000 then { program with numbers := add program.numbers number }
        else program

/-- Limits `action` by its work, and hides the literals of earlier tests from it, so that a new worker gives the same result. -/
def repeatably (fuel : Nat) (action : TestM α) : TestM α := do
  let program := (← read).machine.program
  let { numbers, characters, .. } ← program.get
  program.modify ({ · with numbers := #[], characters := #[] })
  try withReader ({ · with allowance? := fuel }) action finally program.modify ({ · with numbers, characters })

end Tacwright.Testing
