import Tacwright.Discovery.Claim

/-! The functions and predicates from which conjectures about a goal are built, each at fixed types. -/

namespace Tacwright.Discovery
open Lean Meta Testing

structure Operation where
  /-- A function of its first-order arguments. Types, instances and closed functions are filled in. -/
  template : Expr
  /-- Positions in `Signature.types`. -/
  inputs : Array Nat
  output : Nat
  /-- Whether its head is a definition that lemmas may be missing about. -/
  defined : Bool
  deriving Inhabited

structure Signature where
  /-- `Prop` comes first. -/
  types : Array Expr := #[mkSort .zero]
  operations : Array Operation := #[]
  visited : Array Expr := #[]

def Signature.digest (signature : Signature) : UInt64 := signature.operations.foldl (mixHash · ·.template.hash) (hash signature.types)

def normalType (type : Expr) : MetaM Expr := do transform (← instantiateMVars type) (pre := fun part => return .continue (← whnfR part))

def isClosed (term : Expr) : MetaM Bool :=
  pure (!term.hasLooseBVars && !term.hasMVar) <&&> (collectFVars {} term).fvarIds.allM (isParameter <| .fvar ·)

private abbrev GatherM := StateRefT Signature MetaM

private def typeNumber (type : Expr) : GatherM Nat := do
  let type ← normalType type
  modifyGet fun signature => match signature.types.idxOf? type with
    | some known => (known, signature)
    | none => (signature.types.size, { signature with types := signature.types.push type })

private def add (template : Expr) (arity : Nat) : GatherM Unit := do
  if (← get).operations.any (·.template == template) || (← get).operations.size ≥ 60 || !(← isClosed template) then return
  forallBoundedTelescope (← inferType template) arity fun holes result => do
    let types := (← holes.mapM (inferType ·)).push result
    if holes.size != arity || (← whnfR result).isForall || (← types.pop.anyM fun type => return (← whnfR type).isSort) then return
    unless ← types.allM (isClosed ·) do return
    let defined := isDefined (← getEnv) (template.beta holes)
    let operation := { template, inputs := ← types.pop.mapM typeNumber, output := ← typeNumber result, defined }
    modify fun signature => { signature with operations := signature.operations.push operation }

/-- The arguments of an application that vary: not its types and instances, nor a function that is closed. -/
def holesOf (term : Expr) : MetaM (Array Nat) := do
  if term.nat?.isSome then return #[]
  let info ← getFunInfoNArgs term.getAppFn term.getAppNumArgs
  (Array.range info.paramInfo.size).filterM fun position => do
    let (info, argument) := (info.paramInfo[position]!, term.getArg! position)
    if !info.isExplicit || info.isProp || info.hasFwdDeps || (← isType argument) || (← isProof argument) then return false
    return !((← whnfR (← inferType argument)).isForall && (← isClosed argument))

/-- The application as a function of its holes. -/
private def templateOf (term : Expr) (holes : Array Nat) : MetaM Expr := do
  let types ← holes.mapM fun position => return (`x, ← inferType (term.getArg! position))
  withLocalDeclsDND types fun xs =>
    mkLambdaFVars xs (mkAppN term.getAppFn ((holes.zip xs).foldl (fun arguments (position, x) => arguments.set! position x) term.getAppArgs))

private def controls : List Name := [``Eq, ``Ne, ``Iff, ``And, ``Or, ``Not, ``Exists, ``True, ``False, ``ite, ``dite, ``cond, ``HEq,
  ``GE.ge, ``GT.gt, ``Decidable.decide, ``Nat.succ, ``Nat.zero, ``BEq.beq, ``bne, ``Id.run, ``Bind.bind, ``Pure.pure, ``letFun, ``namedPattern]

private partial def gather (term : Expr) (depth : Nat) : GatherM Unit := do
  let env ← getEnv
  match term with
  | .lam .. => lambdaTelescope term fun _ body => gather body depth
  | .forallE .. => forallTelescope term fun binders body => do
    for premise in (← separate binders).2 do gather premise depth
    gather body depth
  | .letE _ _ value body _ => gather (body.instantiate1 value) depth
  | .mdata _ inner | .proj _ _ inner => gather inner depth
  | .lit _ => add term 0
  | .app .. | .const .. =>
    if (← isProof term) || (← isType term) && !(← isProp term) then return
    if (← whnfR (← inferType term)).isForall then
      let expanded ← etaExpand term
      return ← if expanded == term then pure () else gather expanded depth
    if let .const name levels := term.getAppFn then
      unless controls.contains name || isMatcherCore env name || isAuxRecursor env name || (privateToUserName name).isInternalDetail do
        let holes ← holesOf term
        let template ← templateOf term holes
        add template holes.size
        if isOwn env name && depth < 3 && !(← get).visited.contains template && (← get).visited.size < 40 then
          modify fun signature => { signature with visited := signature.visited.push template }
          let info ← getConstInfo name
          if let some body := (recursion? env name).map (·.body) <|> info.value? then
            lambdaTelescope template fun _ call => gather ((body.instantiateLevelParams info.levelParams levels).beta call.getAppArgs) (depth + 1)
          else if let .inductInfo relation := info then
            for constructor in relation.ctors do
              gather (← instantiateForall (← inferType (.const constructor levels)) (term.getAppArgs.take relation.numParams)) (depth + 1)
    for argument in ← visibleArguments term do gather argument depth
  | _ => pure ()

private def addWith (arity : Array Expr) (build : Array Expr → MetaM Expr) : GatherM Unit := do
  let template? ← withLocalDeclsDND (arity.map (`x, ·)) fun xs => attempt? do instantiateMVars (← mkLambdaFVars xs (← build xs))
  if let some template := template? then add template arity.size

/-- What any statement about values of this type may need. -/
private def addBasics (type : Expr) : GatherM Unit := do
  if type.isSort then return
  if type.isForall then
    if type.isArrow then forallTelescope type fun xs _ => do addWith (#[type] ++ (← xs.mapM (inferType ·))) fun xs => pure (mkAppN xs[0]! (xs.drop 1))
    return
  if type.isConstOf ``Bool then return ← addWith #[type] (mkEq ·[0]! (mkConst ``Bool.true))
  addWith #[type, type] fun xs => mkEq xs[0]! xs[1]!
  if type.isConstOf ``Nat || type.isConstOf ``Int then
    for number in [0, 1] do addWith #[] fun _ => mkNumeral type number
    for operator in [``HAdd.hAdd, ``LE.le, ``LT.lt] do addWith #[type, type] (mkAppM operator ·)
    return
  if let some item := type.app1? ``List then
    addWith #[type, type] (mkAppM ``HAppend.hAppend ·)
    addWith #[type] (mkAppM ``List.reverse ·)
    addWith #[type, item] (mkAppM ``Membership.mem ·)
    let forAll (list : Expr) (claim : Expr → MetaM Expr) : MetaM Expr := withLocalDeclD `y item fun y => do
      mkForallFVars #[y] (← mkArrow (← mkAppM ``Membership.mem #[list, y]) (← claim y))
    let { types, operations, .. } ← get
    for property in types.filter fun other => other.isArrow && other.bindingDomain! == item && other.bindingBody!.isProp do
      addWith #[type, property] fun xs => forAll xs[0]! (pure <| mkApp xs[1]! ·)
    -- What an order says of a list's head and all the rest.
    if operations.any fun other => other.defined && other.inputs.map (types[·]!) == #[type] && (other.output == 0 || types[other.output]!.isConstOf ``Bool) then
      for order in operations.filter fun other => other.output == 0 && other.inputs.map (types[·]!) == #[item, item] && other.template.getLambdaBody.eq?.isNone do
        addWith #[type, item] fun xs => forAll xs[0]! (pure <| order.template.beta #[xs[1]!, ·])
  let .const name levels := type.getAppFn | return
  let some (.inductInfo info) := (← getEnv).find? name | return
  unless isOwn (← getEnv) name || [``List, ``Option, ``Prod].contains name do return
  for constructor in info.ctors.take 8 do
    let partial' := mkAppN (.const constructor levels) (type.getAppArgs.take info.numParams)
    add (← etaExpand partial') (← getConstInfoCtor constructor).numFields

/-- The constants that this file has declared so far, in no order. -/
def declaredHere (env : Environment) : Array ConstantInfo :=
  let all := env.toKernelEnv.constants.map₂.foldl (init := #[]) fun found _ info => found.push info
  (all.filter fun info => !(privateToUserName info.name).isInternalDetail).qsort (·.name.lt ·.name)

/-- A predicate of the file's at one of these types, which may be the invariant that the goal does not state. -/
private def addInvariant (info : ConstantInfo) (types : Array Expr) : GatherM Unit := do
  let result := info.type.getForallBody
  unless isDefined (← getEnv) (mkConst info.name) && (result.isProp || result.isConstOf ``Bool) do return
  for type in types do
    let template? ← withNewMCtxDepth <| withLocalDeclD `x type fun x => attempt? do
      let call ← mkAppM info.name #[x]
      guard !(← inferType call).isForall
      mkLambdaFVars #[x] call
    if let some template := template? then add template 1

/-- In an order that does not depend on the goal, so that goals over the same functions share their banks. -/
private def Signature.sorted (signature : Signature) : Signature :=
  let types := signature.types.take 1 ++ (signature.types.drop 1).qsort (·.hash < ·.hash)
  let moved (type : Nat) := types.idxOf signature.types[type]!
  let rank (operation : Operation) := [operation.inputs.size.min 1, (!operation.defined).toNat, operation.template.hash.toNat]
  let operations := signature.operations.map fun operation => { operation with inputs := operation.inputs.map moved, output := moved operation.output }
  { types, operations := operations.qsort (rank · < rank ·) }

def signatureOf (terms : Array Expr) : MetaM Signature := (·.2.sorted) <$> StateRefT'.run (s := {}) do
  for term in terms do gather term 0
  for x in ← variablesIn terms do
    if (← isData x) && !(← isParameter x) && (← isClosed (← inferType x)) then discard (typeNumber (← inferType x))
  let env ← getEnv
  let structured := (← get).types.filter fun type => type.getAppFn.constName?.any fun name => isOwn env name || name == ``List
  for info in (declaredHere env).take 400 do addInvariant info structured
  for type in (← get).types do addBasics type

end Tacwright.Discovery
