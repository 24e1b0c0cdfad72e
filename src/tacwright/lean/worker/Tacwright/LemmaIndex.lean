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

/-- A project may state its own lemmas in any namespace, as one about Lean's kernel does in `Lean`. -/
private def isFromLibrary (env : Environment) (name : Name) : Bool :=
  (env.getModuleIdxFor? name).any fun index =>
    [`Init, `Std, `Lean, `Lake, `Aesop, `Batteries, `Mathlib, `Qq, `Plausible].contains env.header.moduleNames[index.toNat]!.getRoot

def lastPart : Name → String
  | .str _ last => last
  | _ => ""

/-- With `anywhere`, it may be one that a library keeps for its own use. -/
def Lemma.of? (env : Environment) (info : ConstantInfo) (anywhere := false) : Option Lemma := do
  let imported := env.isImportedConst info.name
  let shown := if imported then info.name else privateToUserName info.name
  guard (!(info matches .defnInfo _) && !(!anywhere && isMachinery shown && isFromLibrary env info.name) && !isGenerated env shown)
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

/-- How much each of a goal's symbols matters. It must run in the goal's context. -/
def goalSymbols (goal : MVarId) : MetaM (Std.HashMap Name Float) := do
  let mut symbols : Std.HashMap Name Float := {}
  for hyp in ← getLCtx do
    unless hyp.isImplementationDetail do
      for symbol in symbolsOf (← instantiateMVars hyp.type) do symbols := symbols.insert symbol 0.7
  for symbol in symbolsOf (← instantiateMVars (← goal.getType)) do symbols := symbols.insert symbol 1
  return symbols

def declarationRange? (env : Environment) (name : Name) : Option DeclarationRange :=
  (declRangeExt.find? (level := .server) env name).map (·.range)

structure LemmaIndex where
  lemmas : Array Lemma := #[]
  /-- For each symbol, the positions in `lemmas` of those that mention it. -/
  postings : Std.HashMap Name (Array Nat) := {}
  /-- For each lemma, the total weight of its symbols. -/
  masses : FloatArray := .empty
  /-- By the last parts of their names. These include the lemmas that a library keeps for its own use. -/
  named : Std.HashMap String (Array Lemma) := {}

namespace LemmaIndex

/-- A symbol's inverse document frequency. -/
def weight (index : LemmaIndex) (symbol : Name) : Float :=
  Float.log ((index.lemmas.size + 50).toFloat / ((index.postings[symbol]?.elim 0 (·.size)) + 10).toFloat)

def mass (index : LemmaIndex) (symbols : Array Name) : Float := symbols.foldl (· + index.weight ·) 0

def ofImports (env : Environment) : LemmaIndex := Id.run do
  let mut lemmas := #[]
  let mut postings : Std.HashMap Name (Array Nat) := {}
  let mut named : Std.HashMap String (Array Lemma) := {}
  for module in env.header.moduleNames, data in env.header.moduleData do
    if module.getRoot == `Lean then continue
    for info in data.constants do
      let some entry := Lemma.of? env info (anywhere := module.getRoot == `Std) | continue
      named := named.alter (lastPart entry.name) fun known => (known.getD #[]).push entry
      if module.getRoot == `Std && isMachinery entry.name then continue
      for symbol in entry.symbols do
        postings := postings.alter symbol fun known => (known.getD #[]).push lemmas.size
      lemmas := lemmas.push entry
  let index : LemmaIndex := { lemmas, postings, named }
  return { index with masses := lemmas.foldl (fun masses entry => masses.push (index.mass entry.symbols)) .empty }

/-- A symbol that only the lemma has tells against it more than one that only the goal has, since lemmas speak of parts of goals. -/
private def score (goalMass shared credited mass : Float) : Float :=
  credited / (shared + 1.2 * (mass - shared) + 0.4 * (goalMass - credited))

private def credit (index : LemmaIndex) (goal : Std.HashMap Name Float) (symbols : Array Name) : Float :=
  symbols.foldl (fun total symbol => total + goal.getD symbol 0 * index.weight symbol) 0

/-- The score that `nearest` would give. -/
def likeness (index : LemmaIndex) (entry : Lemma) (goal : Std.HashMap Name Float) : Float :=
  let common := entry.symbols.filter goal.contains
  if common.isEmpty then 0
  else score (index.credit goal goal.keysArray) (index.mass common) (index.credit goal common) (index.mass entry.symbols)

/--
The `count` lemmas, of the index and of `extra`, that are most like a goal, each with a score up
to 1. `goal` says how much each of its symbols matters.
-/
def nearest (index : LemmaIndex) (extra : Array Lemma) (goal : Std.HashMap Name Float) (count : Nat) :
    Array (Lemma × Float) := Id.run do
  let score := score (index.credit goal goal.keysArray)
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
    if index.mass common > 0.25 * mass then found := found.push (entry, score (index.mass common) (index.credit goal common) mass)
  return (found.qsort fun a b => a.2 > b.2 || a.2 == b.2 && a.1.name.lt b.1.name).take count

end LemmaIndex
end Tacwright
