import Lean

/-! Finds the lemmas whose statements use the same constants as a goal, rare ones counting most. -/

namespace Tacwright
open Lean

structure Lemma where
  name : Name
  type : Expr
  symbols : Array Name
  deriving Inhabited

/-- Instances only echo their types, and `a ≥ b` is `b ≤ a`. -/
def symbolsOf (term : Expr) : Array Name :=
  term.foldConsts #[] fun name symbols =>
    let name := match name with
      | ``GE.ge => ``LE.le
      | ``GT.gt => ``LT.lt
      | ``Ne => ``Not
      | name => name
    let isInstance := if let .str _ last := name then last.startsWith "inst" else true
    if isInstance || symbols.contains name then symbols else symbols.push name

/-- Namespaces that serve Lean's own tactics and data structures, and that people do not cite. -/
private def isMachinery : Name → Bool
  | .str .anonymous root => ["Lean", "Lake", "Aesop", "Mathlib", "Qq", "Plausible"].contains root
  | .str parent part =>
    ["Internal", "Linear", "Tactic", "SOM"].contains part || part.startsWith "_" || isMachinery parent
  | _ => true

private def isGenerated (env : Environment) (name : Name) : Bool :=
  match name with
  | .str parent last =>
    name.isInternalDetail || ["sizeOf_spec", "congr_simp", "eq_def", "brecOn"].contains last ||
      last.startsWith "induct" || last.startsWith "fun_cases" ||
      ["inj", "injEq"].contains last && env.isConstructor parent
  | _ => true

def Lemma.of? (env : Environment) (info : ConstantInfo) : Option Lemma := do
  let imported := env.isImportedConst info.name
  let shown := if imported then info.name else privateToUserName info.name
  guard (!(info matches .defnInfo _) && !(imported && isMachinery shown) && !isGenerated env shown)
  let isProof : Bool := match info with
    | .thmInfo _ => true
    -- Under the module system, imported theorems and hidden definitions both look like axioms.
    | .axiomInfo _ => wasOriginallyTheorem env info.name
    | .ctorInfo value => (env.find? value.induct).any (·.type.getForallBody.isProp)
    | _ => false
  guard isProof
  return { name := info.name, type := info.type, symbols := symbolsOf info.type }

/-- The theorems declared in this file before the hole. -/
def ownLemmas (env : Environment) : Array Lemma :=
  env.toKernelEnv.constants.map₂.foldl (init := #[]) fun found name info =>
    if env.contains name && !isReservedName env name then found ++ (Lemma.of? env info).toArray else found

def declarationRange? (env : Environment) (name : Name) : Option DeclarationRange :=
  (declRangeExt.find? (level := .server) env name).map (·.range)

structure LemmaIndex where
  lemmas : Array Lemma := #[]
  /-- For each symbol, the positions in `lemmas` of those that mention it. -/
  postings : Std.HashMap Name (Array Nat) := {}
  /-- For each lemma, the total weight of its symbols. -/
  masses : FloatArray := .empty

namespace LemmaIndex

/-- A symbol's inverse document frequency. -/
def weight (index : LemmaIndex) (symbol : Name) : Float :=
  Float.log ((index.lemmas.size + 50).toFloat / ((index.postings[symbol]?.elim 0 (·.size)) + 10).toFloat)

def mass (index : LemmaIndex) (symbols : Array Name) : Float := symbols.foldl (· + index.weight ·) 0

def ofImports (env : Environment) : LemmaIndex := Id.run do
  let mut lemmas := #[]
  let mut postings : Std.HashMap Name (Array Nat) := {}
  for module in env.header.moduleNames, data in env.header.moduleData do
    if module.getRoot == `Lean then continue
    for info in data.constants do
      let some entry := Lemma.of? env info | continue
      for symbol in entry.symbols do
        postings := postings.alter symbol fun known => (known.getD #[]).push lemmas.size
      lemmas := lemmas.push entry
  let index : LemmaIndex := { lemmas, postings }
  return { index with masses := lemmas.foldl (fun masses entry => masses.push (index.mass entry.symbols)) .empty }

/--
The `count` lemmas, of the index and of `extra`, that are most like a goal, each with a score up
to 1. `goal` says how much each of its symbols matters. A symbol that only the lemma has tells
against it more than one that only the goal has, since lemmas speak of parts of goals.
-/
def nearest (index : LemmaIndex) (extra : Array Lemma) (goal : Std.HashMap Name Float) (count : Nat) :
    Array (Lemma × Float) := Id.run do
  let goalMass := goal.fold (fun total symbol share => total + share * index.weight symbol) 0
  let score (shared credited mass : Float) : Float := credited / (shared + 1.2 * (mass - shared) + 0.4 * (goalMass - credited))
  let mut shared : FloatArray := ⟨.replicate index.lemmas.size 0⟩
  let mut credited := shared
  for (symbol, share) in goal do
    let weight := index.weight symbol
    for position in index.postings.getD symbol #[] do
      shared := shared.set! position (shared[position]! + weight)
      credited := credited.set! position (credited[position]! + share * weight)
  let mut found := #[]
  for position in 0...index.lemmas.size do
    if shared[position]! > 0.4 * index.masses[position]! then
      found := found.push (index.lemmas[position]!, score shared[position]! credited[position]! index.masses[position]!)
  for entry in extra do
    let common := entry.symbols.filter goal.contains
    let mass := index.mass entry.symbols
    let credit := common.foldl (fun total symbol => total + goal[symbol]! * index.weight symbol) 0
    if index.mass common > 0.25 * mass then found := found.push (entry, score (index.mass common) credit mass)
  return (found.qsort fun a b => a.2 > b.2 || a.2 == b.2 && a.1.name.lt b.1.name).take count

end LemmaIndex
end Tacwright
