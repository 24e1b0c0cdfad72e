import Tacwright.Testing.Primitives

/-! Translates terms, propositions and inductive types into the tester's language. -/

namespace Tacwright.Testing
open Lean Meta

abbrev TranslateM := ReaderT (IO.Ref Program) MetaM

structure Recursion where
  /-- The definition as it was written, with its recursive calls. -/
  body : Expr
  /-- The argument that shrinks, if the recursion is structural. -/
  position? : Option Nat

def recursion? (env : Environment) (name : Name) : Option Recursion :=
  ((Elab.Structural.eqnInfoExt.find? env name).map fun info => ⟨info.value, info.recArgPos⟩) <|>
    (Elab.WF.eqnInfoExt.find? env name).map fun info => ⟨info.value, none⟩

private def allot (slot : Slot) : TranslateM Nat := do
  (← read).modifyGet fun program => (program.slots.size, { program with slots := program.slots.push slot })

private def postpone (scope : Array Expr) (term : Expr) (isSort := false) : TranslateM Nat := do
  allot (.pending { context := ← getLCtx, instances := ← getLocalInstances, scope, term, isSort })

private def global (key : Name) (body : Expr) : TranslateM Code := do
  if let some slot := (← (← read).get).globals[key]? then return .global slot
  let slot ← allot (.pending { context := {}, instances := #[], scope := #[], term := body, isSort := false })
  (← read).modify fun program => { program with globals := program.globals.insert key slot }
  return .global slot

private def index? (scope : Array Expr) (term : Expr) : Option Nat := (scope.size - 1 - ·) <$> scope.idxOf? term

private def isSort (term : Expr) : MetaM Bool := return (← whnf (← inferType term)).isSort

/-- A method of a known instance is replaced by its implementation, once and for all. -/
private partial def simplify (term : Expr) : MetaM Expr := do
  let term := term.consumeMData.headBeta
  if let some number := term.nat? then
    if (term.getArg! 0).isConstOf ``Nat then return mkRawNatLit number
  let some method ← unfoldProjInst? term | return term
  simplify method

/-- `fun a => F a (fun a' _ => fix a')`, for the fixed point under Lean's iterators. -/
private def fixpoint : TranslateM Code := do
  let self ← allot default
  let again ← allot (.code (.app (.global self) #[.var 3, .var 1]))
  let recurse ← allot (.code (.lam again))
  let body ← allot (.code (.app (.var 1) #[.var 0, .lam recurse]))
  let outer ← allot (.code (.lam body))
  (← read).modify fun program => { program with slots := program.slots.set! self (.code (.lam outer)) }
  return .global self

mutual

partial def translate (scope : Array Expr) (term : Expr) : TranslateM Code := do
  if let some index := index? scope term then return .var index
  if ← isProof term then return .value .erased
  if ← isSort term then return .sort (← postpone scope term (isSort := true))
  translateHead scope (← simplify term)

partial def translateHead (scope : Array Expr) (term : Expr) : TranslateM Code := do
  match term with
  | .lit (.natVal n) => return .value (.nat n)
  | .lit (.strVal text) => return .value (.string (.list (text.toList.map .char)))
  | .lam name type body info =>
    withLocalDecl name info type fun x => .lam <$> postpone (scope.push x) (body.instantiate1 x)
  | .letE name type value body _ =>
    withLetDecl name type value fun x =>
      return .letIn (← translate scope value) (← translate (scope.push x) (body.instantiate1 x))
  | .proj type index inner => if type == ``String then return .stuck else .proj index <$> translate scope inner
  | .fvar id =>
    if let some index := index? scope term then return .var index
    (← id.getValue? (allowNondep := true)).elim (pure .stuck) (translate scope)
  | .const .. | .app .. =>
    let .const name _ := term.getAppFn | applied scope (← translate scope term.getAppFn) term.getAppArgs
    translateCall scope name term
  | _ => return .stuck

partial def applied (scope : Array Expr) (function : Code) (arguments : Array Expr) : TranslateM Code := do
  if arguments.isEmpty then return function else .app function <$> arguments.mapM (translate scope)

partial def translateCall (scope : Array Expr) (name : Name) (term : Expr) : TranslateM Code := do
  let (env, arguments) := (← getEnv, term.getAppArgs)
  let saturated (arity : Nat) (build : TranslateM Code) : TranslateM Code := do
    if arguments.size ≥ arity then return ← applied scope (← build) (arguments.drop arity)
    let expanded ← etaExpand term
    if expanded == term then return .stuck else translateHead scope expanded
  if name == ``Nat.zero then return .value (.nat 0)
  if let some { skipped, arity, run } := primitive? name then
    return ← saturated (skipped + arity) do
      .primitive run <$> (arguments.extract skipped (skipped + arity)).mapM (translate scope)
  if name == ``Classical.propDecidable then return ← saturated 1 do .decide <$> translate scope arguments[0]!
  if name == `WellFounded.extrinsicFix then
    return ← saturated 6 do applied scope (← fixpoint) (arguments.extract 4 6)
  if let some info ← getCasesInfo? name then return ← saturated info.arity (translateCases scope info arguments)
  match ← getConstInfo name with
  | .ctorInfo info =>
    if info.induct == ``String then return .stuck
    let arity := info.numParams + info.numFields
    saturated arity do .ctor name info.cidx <$> (arguments.extract info.numParams arity).mapM (translate scope)
  | .recInfo info =>
    saturated (info.getMajorIdx + 1) do
      let (major, shared) := (arguments[info.getMajorIdx]!, arguments.take info.getFirstIndexIdx)
      let branches ← info.rules.toArray.mapM fun rule => do
        let function ← global (name ++ rule.ctor) rule.rhs
        if ← isProof major then return .app (← applied scope function shared) (.replicate rule.nfields (.value .erased))
        -- The fields come into scope, and nothing mentions them by name.
        let inner := scope ++ Array.replicate rule.nfields (mkSort .zero)
        return .app (← applied inner function shared) ((Array.range rule.nfields).reverse.map .var)
      if ← isProof major then return branches[0]?.getD .stuck
      return .cases (← translate scope major) (branches.map fun _ => true) branches
  | .defnInfo info =>
    if let some recursion := recursion? env name then return ← applied scope (← global name recursion.body) arguments
    -- `if`, `&&` and their kind must not evaluate all of their arguments.
    if Compiler.hasMacroInlineAttribute env name || env.isProjectionFn name then
      let body := (info.value.instantiateLevelParams info.levelParams term.getAppFn.constLevels!).beta arguments
      return ← translateHead scope (← simplify body)
    applied scope (← global name info.value) arguments
  | .inductInfo _ => if ← isSort term then translate scope term else translateHead scope (← etaExpand term)
  | _ => return .stuck

partial def translateCases (scope : Array Expr) (info : CasesInfo) (arguments : Array Expr) : TranslateM Code := do
  if info.indName == ``String then return .stuck
  let major := arguments[info.discrPos]!
  let alternatives : Array (Expr × CasesAltInfo) := (info.altsRange.toArray.map (arguments[·]!)).zip info.altNumParams
  let erasing (alternative : Expr) (count : Nat) : TranslateM Code := do
    let code ← translate scope alternative
    return if count == 0 then code else .app code (.replicate count (.value .erased))
  if ← isProof major then
    let some (alternative, CasesAltInfo.ctor _ count) := alternatives[0]? | return .stuck
    return ← erasing alternative count
  let otherwise ← match alternatives.back? with
    | some (alternative, .default count) => erasing alternative count
    | _ => pure .stuck
  let branches ← (← getConstInfoInduct info.indName).ctors.toArray.mapM fun constructor => do
    let some (alternative, .ctor _ count) := alternatives.find? fun | (_, .ctor name _) => name == constructor | _ => false
      | return (false, otherwise)
    forallBoundedTelescope (← inferType alternative) count fun fields _ =>
      return (true, ← translate (scope ++ fields) (alternative.beta fields))
  return .cases (← translate scope major) (branches.map (·.1)) (branches.map (·.2))

end

def guarded (scope : Array Expr) (term : Expr) : TranslateM Guarded :=
  return { code := ← translate scope term, needs := (collectFVars {} term).fvarIds.filterMap (index? scope <| .fvar ·) }

private partial def pattern (scope : Array Expr) (term : Expr) : TranslateM Pattern := do
  if let some index := index? scope term then return .var index
  unless (← isProof term) || (← isSort term) do
    let plain ← simplify term
    if let some index := index? scope plain then return .var index
    if let some inner := plain.app1? ``Nat.succ then return .succ (← pattern scope inner)
    if let some (inner, offset) := plain.app2? ``Nat.add then
      if let some count := (← simplify offset).rawNatLit?.filter (· ≤ 8) then
        return count.repeat .succ (← pattern scope inner)
    if let (false, some info) := (plain.isConstOf ``Nat.zero, ← isConstructorApp? plain) then
      if plain.getAppFn.isConstOf info.name then
        return .ctor info.name info.cidx (← (plain.getAppArgs.drop info.numParams).mapM (pattern scope))
  .computed <$> guarded scope term

/-- Unfolds a type or a proposition until it shows a connective, an inductive type or a recursive call. -/
partial def expose (term : Expr) : MetaM Expr := do
  let term ← simplify (← whnfCore term)
  let .const name _ := term.getAppFn | return term
  let env ← getEnv
  if name == ``Not || (recursion? env name).isSome || isMatcherCore env name || isAuxRecursor env name
      || (primitive? name).isSome || Compiler.hasMacroInlineAttribute env name then return term
  (← withTransparency .all (unfoldDefinition? term)).elim (pure term) expose

/-- An order or divisibility is decided by its instance far faster than by its definition. -/
private def decision? (term : Expr) : MetaM (Option Expr) := do
  unless [``LE.le, ``LT.lt, ``GE.ge, ``GT.gt, ``Dvd.dvd].any term.isAppOf do return none
  return (← trySynthInstance (mkApp (mkConst ``Decidable) term)).toOption

private partial def atomsOf (scope : Array Expr) (fact : Expr) : TranslateM (Array Atom) := do
  let fact := fact.consumeMData.headBeta
  let check : TranslateM _ := return #[Atom.check (← guarded scope fact)]
  let exposed ← expose fact
  if let some (small, large) := exposed.app2? ``Nat.le then
    return #[.below (← pattern scope small) (← pattern scope large)]
  if let some (left, right) := exposed.and? then return (← atomsOf scope left) ++ (← atomsOf scope right)
  if let some (type, left, right) := exposed.eq? then
    if (← whnf type) matches .forallE .. | .sort _ then return ← check
    if let some (_, front, back) := (← simplify right).app3? ``List.append then
      return #[.append (← pattern scope left) (← pattern scope front) (← pattern scope back)]
    return #[.equal (← pattern scope left) (← pattern scope right)]
  if let some (_, item, list) := exposed.app3? ``List.Mem then
    return #[.member (← pattern scope item) (← pattern scope list)]
  let .const name _ := exposed.getAppFn | check
  if [``Or, ``Iff, ``Exists, ``HEq].contains name || (primitive? name).isSome || !(← isInductive name)
      || (← decision? fact).isSome then return ← check
  return #[.call name (← exposed.getAppArgs.mapM (pattern scope))]

/-- The clause that gives values to `variables`, so that `facts` hold. -/
def clauseOf (scope variables facts : Array Expr) : TranslateM Clause :=
  return {
    types := ← variables.mapIdxM fun index x => do guarded (scope ++ variables.take index) (← inferType x)
    atoms := ← facts.flatMapM (atomsOf (scope ++ variables)) }

def isData (x : Expr) : MetaM Bool := not <$> isProof x

/-- The data among `binders`, and the statements of the others. -/
def separate (binders : Array Expr) : MetaM (Array Expr × Array Expr) :=
  return (← binders.filterM isData, ← (← binders.filterM isProof).mapM inferType)

private partial def existential (scope variables : Array Expr) (body : Expr) : TranslateM Formula := do
  let_expr Exists type predicate := ← expose body | .exists <$> clauseOf scope variables #[body]
  withLocalDeclD `x type fun x => do
    if ← isProp type then existential scope variables (mkAnd type (predicate.beta #[x]))
    else existential scope (variables.push x) (predicate.beta #[x])

private def formulaOf (scope : Array Expr) (term : Expr) : TranslateM Formula := do
  if let some decision ← decision? term.consumeMData then return .code (← translate scope decision)
  let term ← expose term
  let both (connective : Code → Code → Formula) (left right : Expr) : TranslateM Formula :=
    return connective (← translate scope left) (← translate scope right)
  match term with
  | .sort level => return if level.isZero then .prop else .code .stuck
  | .forallE name domain body info =>
    unless ← isProp term do
      return ← withLocalDecl name info domain fun x =>
        return .arrow (← translate scope domain) (← translate (scope.push x) (body.instantiate1 x))
    if ← isProp domain then
      return ← withLocalDecl name info domain fun x => both .or (mkNot domain) (body.instantiate1 x)
    forallTelescope term fun binders conclusion => do
      let (variables, facts) ← separate binders
      let exception ← clauseOf scope variables (facts.push (conclusion.not?.getD (mkNot conclusion)))
      return .not (.sort (← allot (.formula (.exists exception))))
  | _ =>
  match_expr term with
  | True => return .code (.value (.bool true))
  | False => return .code (.value (.bool false))
  | Not inner => .not <$> translate scope inner
  | And left right => both .and left right
  | Or left right => both .or left right
  | Iff left right => both .iff left right
  | HEq _ left _ right => both .equal left right
  | Exists _ _ => existential scope #[] term
  | Eq type left right =>
    match ← whnf type with
    | .sort _ => both .iff left right
    | .forallE name domain .. =>
      let pointwise ← withLocalDeclD name domain fun x => do mkForallFVars #[x] (← mkEq (left.beta #[x]) (right.beta #[x]))
      .code <$> translate scope pointwise
    | _ => both .equal left right
  | _ =>
    let name := term.getAppFn.constName
    if (primitive? name).isSome || !(← isInductive name) then return .code (← translateHead scope term)
    if ← isProp term then
      let atoms ← atomsOf scope term
      return if atoms matches #[.check _] then .code .stuck else .exists { atoms }
    .inductive name <$> term.getAppArgs.mapM (translate scope)

def Pending.finish (source : Pending) : TranslateM Slot := withLCtx source.context source.instances do
  if source.isSort then .formula <$> formulaOf source.scope source.term else .code <$> translate source.scope source.term

/-- The number of parameters of a type, and its constructors. -/
def makersOf (name : Name) : TranslateM (Nat × Array Maker) := do
  let info ← getConstInfoInduct name
  let makers ← info.ctors.toArray.mapIdxM fun tag constructor => do
    forallTelescopeReducing (← getConstInfo constructor).type fun binders result => do
      let fields := binders.drop info.numParams
      let types ← fields.mapM (inferType ·)
      return {
        name := constructor, tag, isProof := ← fields.mapM (isProof ·),
        fields := ← types.mapIdxM fun index type => translate (binders.take (info.numParams + index)) type,
        isRecursive := types.map fun type => (type.find? fun part => info.all.any part.isConstOf).isSome,
        indices := ← (result.getAppArgs.drop info.numParams).mapM (translate binders) : Maker }
  return (info.numParams, makers)

def inferencesOf (name : Name) : TranslateM (Array Inference) := do
  (← getConstInfoInduct name).ctors.toArray.mapM fun constructor => do
    forallTelescopeReducing (← getConstInfo constructor).type fun binders result => do
      let (variables, facts) ← separate binders
      -- A grammar's `xs ++ ys` is taken apart, where a plain calculation could only be checked.
      let arguments := result.getAppArgs
      let some position ← arguments.zipIdx.findSomeM? fun (argument, position) =>
          return if (← simplify argument).isAppOfArity ``List.append 3 then some position else none
        | return { clause := ← clauseOf #[] variables facts, conclusion := ← arguments.mapM (pattern variables) }
      withLocalDeclD `whole (← inferType arguments[position]!) fun whole => do
        let (variables, facts) := (variables.push whole, facts.push (← mkEq whole arguments[position]!))
        let conclusion ← (arguments.set! position whole).mapM (pattern variables)
        return { clause := ← clauseOf #[] variables facts, conclusion }

end Tacwright.Testing
