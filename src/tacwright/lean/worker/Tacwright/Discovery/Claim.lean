import Tacwright.Testing.Refute

/-!
A claim is a proposition `∀ variables, premises → conclusion` whose only free variables are the
types and instances of its surroundings. This module makes claims, and writes them out as lemmas.
-/

namespace Tacwright.Discovery
open Lean Meta Testing

private partial def inOrder (x : Expr) (found : Array Expr) : MetaM (Array Expr) := do
  if found.contains x then return found
  let needed := (collectFVars {} (← instantiateMVars (← inferType x))).fvarIds
  return (← needed.foldlM (fun found id => inOrder (.fvar id) found) found).push x

/-- Its variables go in the order in which they appear, so equal claims come out equal. -/
def claimOf? (premises : Array Expr) (conclusion : Expr) : MetaM (Option Expr) := forallTelescope conclusion fun binders conclusion => do
  let premises := premises ++ (← separate binders).2
  let terms := #[conclusion] ++ premises
  let appearing := (terms.foldl collectFVars {}).fvarIds.map Expr.fvar ++ (← variablesIn terms)
  let variables ← (← appearing.foldlM (fun found x => inOrder x found) #[]).filterM (not <$> isParameter ·)
  if ← variables.anyM (·.fvarId!.isLetVar (allowNondep := true)) then return none
  let claim ← instantiateMVars (← mkForallFVars variables (← mkArrowN premises conclusion))
  return if claim.hasMVar then none else some claim

/-- Gives `action` a claim's variables, premises and conclusion. -/
def opening (claim : Expr) (action : Array Expr → Array Expr → Expr → TestM α) : TestM α :=
  forallTelescope claim fun binders conclusion => do
    let (variables, premises) ← separate binders
    action variables premises conclusion

def passes (claim : Expr) (rounds := 100) : TestM Bool := opening claim fun _ premises conclusion => plausible premises conclusion rounds

def attempt? (action : MetaM α) : MetaM (Option α) := observing? action

def sides? (proposition : Expr) : Option (Expr × Expr) := (proposition.eq?.map (·.2)) <|> proposition.iff?

/-- The arguments that a reader sees. -/
def visibleArguments (term : Expr) : MetaM (Array Expr) := do
  if term.nat?.isSome || !term.isApp || term.getAppFn.hasLooseBVars then return if term.nat?.isSome then #[] else term.getAppArgs
  let info ← getFunInfoNArgs term.getAppFn term.getAppNumArgs
  return (term.getAppArgs.zip info.paramInfo).filterMap fun (argument, info) => if info.isExplicit && !info.isProp then some argument else none

/-- The number of symbols that a reader sees. -/
partial def weight : Expr → MetaM Nat
  | .forallE _ domain body _ => do if body.hasLooseBVar 0 then weight body else return (← weight domain) + (← weight body)
  | .lam _ _ body _ | .mdata _ body => weight body
  | term => do (← visibleArguments term).foldlM (fun sum argument => (sum + ·) <$> weight argument) 1

/-- The visible parts of a term that have no bound variables, outermost first. -/
partial def parts (term : Expr) (found : Array Expr := #[]) : MetaM (Array Expr) := do
  match term with
  | .forallE _ domain body _ => parts body (← parts domain found)
  | .lam _ _ body _ | .mdata _ body => parts body found
  | _ =>
    if found.size > 200 || found.contains term then return found
    (← visibleArguments term).foldlM (fun found argument => parts argument found) (if term.hasLooseBVars then found else found.push term)

/-- Whether lemmas about this function may be missing, as those about logic and arithmetic are not. -/
def isDefined (env : Environment) (term : Expr) : Bool :=
  term.getAppFn.constName?.any fun name =>
    !env.isProjectionFn name && !isMatcherCore env name && !isAuxRecursor env name && !(privateToUserName name).isInternalDetail && match env.find? name with
      | some (.defnInfo _) => isOwn env name || (recursion? env name).isSome
      | some (.inductInfo info) => info.type.getForallBody.isProp && (isOwn env name || info.isRec)
      | _ => false

/-- The defined functions and predicates in `terms`, and those that the user's own rest on, as they were written. -/
def symbolsIn (env : Environment) (terms : Array Expr) : Array Name := Id.run do
  let mut (found, next) := ((terms.flatMap (·.getUsedConstants)).toList.eraseDups.toArray, 0)
  while next < found.size && found.size < 300 do
    let name := found[next]!
    next := next + 1
    unless isDefined env (mkConst name) && isOwn env name do continue
    let sources : Array Expr := match env.find? name with
      | some (.inductInfo info) => (info.ctors.toArray.filterMap env.find?).map ConstantInfo.type
      | info => ((recursion? env name).map (·.body) <|> info.bind (·.value?)).toArray
    found := found ++ ((sources.flatMap (·.getUsedConstants)).toList.eraseDups.filter (!found.contains ·))
  return found.filter (isDefined env <| mkConst ·)

/-- Whether `pattern`, whose variables are the `count` loose ones, has `term` as an instance. -/
def covers (env : Environment) (count : Nat) (pattern term : Expr) : Bool :=
  (Matching.extend env pattern term count { bindings := .replicate count none }).isSome

/-- Whether `simp` could rewrite with it for ever. It orders the sides of a law such as commutativity. -/
def loops (env : Environment) (claim : Expr) : Bool :=
  let rule := Matching.Rule.of claim
  let count := rule.binders.size
  (sides? rule.conclusion).any fun (left, right) =>
    !(covers env count left right && covers env count right left) && (left.isBVar || (Matching.subterms env right).any (covers env count left))

structure Conjecture where
  name : String
  /-- Binders, a colon and the conclusion. -/
  signature : String
  /-- The signature of the same equation the other way round. -/
  mirror : String
  /-- The mechanism that came up with it. -/
  source : String
  size : Nat
  loops : Bool
  conditional : Bool
  /-- The functions and predicates that it speaks of. -/
  symbols : Array String
  /-- Digests of its sides that are more than one call, whatever their variables are named. -/
  sides : Array Nat
  /-- `Std.Commutative` or `Std.Associative` with the operation, if that is what it says. -/
  algebra : Option (String × String)
  deriving ToJson

/-- The class and the operation, if the conclusion is commutativity or associativity. -/
def algebra? (env : Environment) (conclusion : Expr) : Option (Name × Expr) := do
  let (_, left, right) ← conclusion.eq?
  let .app (.app operation inner) c := left | none
  guard (isDefined env left && c.isFVar)
  if inner.isFVar && inner != c && right == mkApp2 operation c inner then return (``Std.Commutative, operation)
  let .app (.app same a) b := inner | none
  guard (same == operation && a.isFVar && b.isFVar && a != b && b != c && a != c)
  guard (right == mkApp2 operation a (mkApp2 operation b c))
  return (``Std.Associative, operation)

def mirrored? (premises : Array Expr) (conclusion : Expr) : MetaM (Option Expr) :=
  (sides? conclusion).bindM fun (left, right) => claimOf? premises (mkApp2 conclusion.appFn!.appFn! right left)

private def wishesFor (type : Expr) : MetaM (List String) := do
  let type ← whnfR type
  if ← isProp type then return ["h", "h'", "h₂", "h₃"]
  if type.isForall then return if [mkSort .zero, mkConst ``Bool].contains type.getForallBody then ["p", "q"] else ["f", "g"]
  match type.getAppFn.constName? with
  | none => return ["a", "b", "c"]
  | some ``List | some ``Array => return ["xs", "ys", "zs"]
  | some ``Nat | some ``Int => return ["n", "m", "k", "j", "i"]
  | some name =>
    let initial := name.getString!.front.toLower
    let next (count : Nat) := (Char.ofNat (initial.toNat + count)).toString
    return if initial.isLower && initial ≤ 'w' && !"fgh".contains initial then (List.range 4).map next else ["x", "y", "z"]

private def binderText (xs : Array Expr) : MetaM String := do
  let mut groups : Array (Array String × String × BinderInfo) := #[]
  for x in xs do
    let decl ← x.fvarId!.getDecl
    let type := (← ppExpr decl.type).pretty 1000
    let info := if (← isClass? decl.type).isSome then .instImplicit else BinderInfo.default
    groups := match groups.back? with
      | some (names, last, _) =>
        if last == type && info != .instImplicit then groups.pop.push (names.push s!"{decl.userName}", type, info)
        else groups.push (#[s!"{decl.userName}"], type, info)
      | none => #[(#[s!"{decl.userName}"], type, info)]
  return String.join <| groups.toList.map fun
    | (_, type, .instImplicit) => s!"[{type}] "
    | (names, type, _) => s!"({" ".intercalate names.toList} : {type}) "

private partial def withPlainNames (claim : Expr) (taken : Array Name) (binders : Array Expr) (action : Array Expr → Expr → MetaM α) : MetaM α := do
  let .forallE _ type body _ := claim | action binders claim
  let wishes ← wishesFor type
  let numbered := (List.range' 1 40).map fun n => wishes.head! ++ n.toSubscriptString
  let isFree (name : Name) : MetaM Bool := return !taken.contains name && (← resolveGlobalName name).isEmpty
  let name := (← ((wishes ++ numbered).map Name.mkSimple).findM? isFree).getD `x
  withLocalDeclD name type fun x => withPlainNames (body.instantiate1 x) (taken.push name) (binders.push x) action

private def symbolWord? (term : Expr) : Option String := do
  let name ← term.getAppFn.constName?
  guard (![``Eq, ``Iff, ``OfNat.ofNat, ``Bool.true, ``ite, ``And, ``Or].contains name)
  let .str owner word := privateToUserName name | none
  -- `HAdd.hAdd` is `add`.
  let word := if owner == .mkSimple word.capitalize && word.startsWith "h" then (word.drop 1).copy else word
  guard (word.all fun c => c.isAlphanum || c == '_')
  return word.decapitalize

/-- A name in the library's manner: the symbols of the left side, outermost first. -/
private def nameFor (premises : Array Expr) (conclusion : Expr) : MetaM String := do
  let words (term : Expr) : MetaM (List String) := return ((← parts term).filterMap symbolWord?).toList
  let (left, right) := (sides? conclusion).getD (conclusion, conclusion)
  let (own, other) := (← words left, ← words right)
  let operands := conclusion.getAppArgs.toList.reverse
  let (env, smaller, larger) := (← getEnv, ← words (operands.getD 1 conclusion), ← words (operands.getD 0 conclusion))
  let stem :=
    if [``LE.le, ``LT.lt].any conclusion.isAppOf then smaller.take 2 ++ own.take 1 ++ larger.take (2 - smaller.length)
    else if (sides? conclusion).isNone then own.take 3
    else if let some (kind, _) := algebra? env conclusion then own.take 1 ++ [if kind == ``Std.Commutative then "comm" else "assoc"]
    else if left != right && own == other then own.eraseDups.take 3 ++ ["comm"]
    else if own.length ≥ 2 then own.take 3 else own ++ ["eq"] ++ other.take 1
  let conditions := ((← premises.flatMapM (parts ·)).filter (isDefined env)).filterMap symbolWord? |>.filter (!stem.contains ·)
  let name := "_".intercalate ((if stem.length < 2 then stem ++ ["law"] else stem) ++ conditions[0]?.elim [] (["of", ·]))
  return if (← resolveGlobalName (.mkSimple name)).isEmpty then name else name ++ "'"

private def signatureText (claim : Expr) : MetaM String := do
  withOptions (fun options => options.setBool `pp.funBinderTypes true |>.setBool `pp.coercions.types true) do
  withPlainNames claim (← (← variablesIn #[claim]).mapM (·.fvarId!.getUserName)) #[] fun binders conclusion =>
    return s!"{← binderText binders}: {(← ppExpr conclusion).pretty 1000}"

/-- None if it would not read back. -/
def describeClaim? (source : String) (claim : Expr) : MetaM (Option Conjecture) := forallTelescope claim fun binders conclusion => do
  let (env, signature, (_, premises)) := (← getEnv, ← signatureText claim, ← separate binders)
  if signature.length > 400 || signature.any (['⋯', '✝', '\n'].contains ·) then return none
  let mirror? ← mirrored? premises conclusion
  let sides ← (((sides? conclusion).elim #[conclusion] fun (left, right) => #[left, right]).filterM fun side =>
    return (Matching.subterms env side).countP (isDefined env) > 1)
  let algebra ← ((algebra? env conclusion).filter fun _ => premises.isEmpty).mapM fun (kind, operation) =>
    return (toString kind, parenthesised ((← ppExpr operation).pretty 1000))
  return some {
    name := ← nameFor premises conclusion, signature, mirror := ← mirror?.elim (pure signature) signatureText,
    sides := sides.map fun side => (side.abstract ((collectFVars {} side).fvarIds.map .fvar)).hash.toNat % 2 ^ 32,
    algebra, conditional := !premises.isEmpty, source, size := ← weight claim, loops := loops env claim,
    symbols := (claim.getUsedConstants.filter (isDefined env <| mkConst ·)).map toString }

/-- A goal without the lemmas in its context: its facts, and its target with any binders brought in. -/
def withGoal (goal : MVarId) (action : Array Expr → Expr → TestM α) : TestM α := do
  instantiateMVarDeclMVars goal
  goal.withContext <| forallTelescope (← instantiateMVars (← goal.getType)).cleanupAnnotations fun _ target => do
    let facts ← ((← visibleHypotheses).map (·.type.cleanupAnnotations)).filterM fun fact => do
      isProp fact <&&> (return (← isClass? fact).isNone) <&&> (collectFVars {} fact).fvarIds.anyM fun id => not <$> isParameter (.fvar id)
    action (facts.flatMap conjuncts) target
where conjuncts : Expr → Array Expr
  | .app (.app (.const ``And _) left) right => conjuncts left ++ conjuncts right
  | fact => #[fact]

end Tacwright.Discovery
