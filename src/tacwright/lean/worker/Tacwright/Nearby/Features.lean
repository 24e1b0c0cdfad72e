import Tacwright.Matching

/-! A proof state as a set of features, after those of Tactician (Blaauwbroek, Urban and Geuvers). -/

namespace Tacwright.Nearby
open Lean

/-- A digest. It is odd if it comes from the target, and even if from a hypothesis. -/
abbrev Feature := Nat

private def feature (inTarget : Bool) (digest : UInt64) : Feature := (digest % 0x1000000).toNat * 2 + inTarget.toNat

/-- Without its namespace, so that a state about arrays is like the same state about lists. -/
private def label (term : Expr) : UInt64 :=
  match term.getAppFn with
  | .const (.str _ last) _ => hash last
  | .forallE .. => 1
  | .lam .. => 2
  | .lit (.natVal value) => 3 + (min value 2).toUInt64
  | _ => 0

/-- The subterms that a reader sees. Of an implicit argument that is only a type's name. -/
private def children (env : Environment) (term : Expr) : Array Expr :=
  match term with
  | .forallE _ domain body _ | .letE _ domain _ body _ => #[domain, body]
  | .lam _ _ body _ | .proj _ _ body => #[body]
  | _ => Id.run do
    let some info := term.getAppFn.constName?.bind env.findConstVal? | return term.getAppArgs
    let mut (type, shown) := (info.type, #[])
    for argument in term.getAppArgs do
      match type with
      | .forallE _ domain body kind =>
        if kind.isExplicit || argument.isRawNatLit then shown := shown.push argument
        else if domain.isSort && argument.getAppFn.isConst then shown := shown.push argument.getAppFn
        type := body
      | _ => shown := shown.push argument
    return shown

/-- Each constant, each constant under its parent, and the paths near the top; of the first `most` nodes. -/
private def addTerm (env : Environment) (inTarget : Bool) (most : Nat) (found : Std.HashSet Feature) (term : Expr) :
    Std.HashSet Feature := Id.run do
  let mut (found, queue) := (found, #[(term, (0 : UInt64), (0 : UInt64), 0)])
  for next in 0...most do
    let some (term, parent, path, depth) := queue[next]? | break
    let term := Matching.normalize term
    let (own, path) := (label term, mixHash path (label term))
    found := (found.insert (feature inTarget own)).insert (feature inTarget (mixHash parent own))
    if inTarget && depth < 3 then found := found.insert (feature true (mixHash 7 path))
    for child in children env term, position in 0...* do
      queue := queue.push (child, mixHash own (hash position), mixHash path (hash position), depth + 1)
  return found

/-- A hypothesis, as far as it is needed to find its counterpart in another state. -/
structure Local where
  name : String
  head : Feature
  features : Array Feature
  deriving ToJson, FromJson, Inhabited

structure Outline where
  features : Array Feature
  locals : Array Local

/-- The terms may have loose variables, so that a statement needs no context to be outlined. -/
def Outline.of (env : Environment) (hypotheses : Array (Name × Expr)) (target : Expr) : Outline :=
  let locals := hypotheses.filterMap fun (name, type) => do
    guard (!type.getForallBody.isSort && !isClass env type.getForallBody.getAppFn.constName)
    return { name := toString name, head := feature false (label (Matching.normalize type)),
             features := (addTerm env false 24 {} type).toArray : Local }
  let features := locals.foldl (·.insertMany ·.features) (addTerm env true 160 {} target)
  { features := features.toArray, locals }

end Tacwright.Nearby
