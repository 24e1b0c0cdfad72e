import Lean

/-!
First-order matching of a lemma's statement against parts of a goal. It unfolds nothing and
ignores instances and universes, so it is a guess, but a thousand times cheaper than a tactic.
-/

namespace Tacwright.Matching
open Lean

structure Binder where
  name : Name
  type : Expr
  info : BinderInfo
  /-- Whether nothing after it mentions it, as with a hypothesis. -/
  isPremise : Bool
  deriving Inhabited

/-- A statement taken apart. The variables of its pieces are loose, and index `binders`. -/
structure Rule where
  binders : Array Binder
  conclusion : Expr
  deriving Inhabited

partial def Rule.of (type : Expr) (binders : Array Binder := #[]) : Rule :=
  match type.consumeMData with
  | .forallE name domain body info =>
    Rule.of body (binders.push { name, type := domain, info, isPremise := info.isExplicit && !body.hasLooseBVar 0 })
  | conclusion => { binders, conclusion }

structure Match where
  bindings : Array (Option Expr)
  /-- How many constants and repeated variables agreed: the more, the less likely by chance. -/
  size : Nat := 0

def Rule.unmatched (rule : Rule) : Match := { bindings := .replicate rule.binders.size none }

def normalize (term : Expr) : Expr :=
  let term := term.consumeMData
  let flipped (name : Name) := mkApp4 (.const name term.getAppFn.constLevels!) (term.getArg! 0) (term.getArg! 1) (term.getArg! 3) (term.getArg! 2)
  if term.isAppOfArity ``GE.ge 4 then flipped ``LE.le
  else if term.isAppOfArity ``GT.gt 4 then flipped ``LT.lt
  else if term.isAppOfArity ``Ne 3 then mkNot (mkAppN (.const ``Eq term.getAppFn.constLevels!) term.getAppArgs)
  else term

/-- Whether an argument of a constant is an instance, going by the constant's type. -/
def isInstanceArgument (env : Environment) (name : Name) (position : Nat) : Bool :=
  (env.findConstVal? name).any fun info => go info.type position
where go : Expr → Nat → Bool
  | .forallE _ _ _ info, 0 => info.isInstImplicit
  | .forallE _ _ body _, position + 1 => go body position
  | _, _ => false

/--
Extends `found` so that `pattern` matches `term`. The pattern stands under the first `depth`
binders of its rule, and under `inner` more of its own.
-/
partial def extend (env : Environment) (pattern term : Expr) (depth : Nat) (found : Match)
    (inner := 0) : Option Match := do
  let (pattern, term) := (normalize pattern, normalize term)
  let agree (found : Match) := { found with size := found.size + 1 }
  match pattern with
  | .bvar index =>
    if index < inner then return found
    let slot := depth - 1 - (index - inner)
    match found.bindings[slot]! with
    | none => return { found with bindings := found.bindings.set! slot term }
    | some bound => guard (bound == term); return if term.isConst then found else agree found
  | .const name _ => guard (term.isConstOf name); return agree found
  | .lit _ => guard (pattern == term); return found
  | .forallE _ domain body _ =>
    let .forallE _ domain' body' _ := term | none
    extend env body body' depth (agree (← extend env domain domain' depth found inner)) (inner + 1)
  | .lam _ _ body _ =>
    let .lam _ _ body' _ := term | guard (body.getAppFn.isBVar); return found
    extend env body body' depth found (inner + 1)
  | .app function argument =>
    let .const name _ := pattern.getAppFn
      | -- A variable applied to something matches an application, or else anything.
        let .app function' argument' := term | return found
        (extend env function function' depth found inner >>= (extend env argument argument' depth · inner)) <|> found
    guard (term.isAppOfArity name pattern.getAppNumArgs)
    let mut found := agree found
    for part in pattern.getAppArgs, part' in term.getAppArgs, position in 0...* do
      unless isInstanceArgument env name position do found ← extend env part part' depth found inner
    return found
  | _ => return found

/-- The applications inside `term`, outermost first, leaving out instances. -/
partial def subterms (env : Environment) (term : Expr) (found : Array Expr := #[]) : Array Expr :=
  match normalize term with
  | .forallE _ domain body _ | .lam _ domain body _ | .letE _ _ domain body _ => subterms env body (subterms env domain found)
  | .proj _ _ inner => subterms env inner found
  | term =>
    if found.size > 400 || found.contains term then found else
    let name? := term.getAppFn.constName?
    term.getAppArgs.zipIdx.foldl (init := if name?.isSome then found.push term else found) fun found (argument, position) =>
      if name?.any (isInstanceArgument env · position) then found else subterms env argument found

end Tacwright.Matching
