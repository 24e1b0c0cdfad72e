import Tacwright.Discovery.Signature

/-!
Enumerates terms over a few variables by size, and keeps one term for each behaviour on a fixed set
of samples, as QuickSpec does.
-/

namespace Tacwright.Discovery
open Lean Meta Testing

/-- Few enough for a set of them to be one machine word. -/
def sampleCount := 56
def everySample : Nat := 2 ^ sampleCount - 1

/-- A value with its digest, which is 0 where the calculation failed. -/
abbrev Observed := Value × Nat

def observed (value : Value) : Observed := (value, (value.digest >>> 2).toNat + 1)

structure Term where
  /-- Variable number `i` is the loose variable `i`. -/
  expr : Expr
  size : Nat
  /-- The set of its variables, other than functions. -/
  variables : Nat
  column : Array Observed
  deriving Inhabited

def Term.digest (term : Term) : UInt64 := term.column.foldl (mixHash · ·.2.toUInt64) 0

def samplesWhere (test : Nat → Bool) : Nat := sampleCount.fold (init := 0) fun index _ set => if test index then set ||| 1 <<< index else set

/-- Where a proposition holds. -/
def Term.truths (term : Term) : Nat := samplesWhere fun index => term.column[index]!.1 matches .ctor _ 1 _

partial def population (set : Nat) : Nat := if set == 0 then 0 else population (set &&& (set - 1)) + 1

structure Bank where
  variables : Array Term
  /-- By size and then by type. -/
  terms : Array (Array (Array Term))
  behaviours : Std.HashSet UInt64
  deriving Inhabited

def Bank.depth (bank : Bank) : Nat := bank.terms.size - 1

def Bank.ofType (bank : Bank) (type : Nat) : Array Term := bank.terms.flatMap (·[type]!)

/-- What the requests about one problem share. -/
structure Memory where
  banks : Std.HashMap UInt64 Bank := {}
  /-- By a digest of the operation and its arguments. -/
  results : Std.HashMap Nat Observed := {}
  /-- By a digest of all that went into the search for them. -/
  laws : Std.HashMap UInt64 (Array Expr) := {}

/-- A signature, ready to be calculated with. -/
structure Theory extends Signature where
  /-- The types and instances, and values that stand for them. -/
  space : Space
  model : List Value
  functions : Array Value
  memory : IO.Ref Memory

def Theory.value? (space : Space) (model : List Value) (term : Expr) : TestM (Option Value) := do
  return (← calculate (eval model (← space.translate term))).toOption

def Theory.of? (signature : Signature) (memory : IO.Ref Memory) : TestM (Option Theory) := do
  let some space ← Space.of? (signature.types ++ signature.operations.map (·.template)) #[] | return none
  let .ok (some { env := model, .. }) ← calculate (space.first? none) | return none
  let functions ← signature.operations.mapM fun operation => (·.getD .erased) <$> Theory.value? space model operation.template
  memory.modify fun memory => if memory.results.size > 400000 || memory.banks.size > 48 then {} else memory
  return some { signature with space, model, functions, memory }

/-- A proposition comes out as its truth. -/
def observe (function : Value) (arguments : Array Value) (isProposition : Bool) : TestM Observed := do
  let calculation : EvalM Value := do
    let value ← apply function arguments 0
    if isProposition then return .prop (← holds value).holds else return value
  return (← calculate calculation 1500).toOption.elim (.erased, 0) observed

def Theory.applyAt (theory : Theory) (operation : Nat) (arguments : Array Term) (sample : Nat) : TestM Observed := do
  let { template, output, .. } := theory.operations[operation]!
  if arguments.any (·.column[sample]!.2 == 0) then return (.erased, 0)
  let key := ((arguments.foldl (mixHash · ·.column[sample]!.2.toUInt64) template.hash) >>> 2).toNat
  if let some known := (← theory.memory.get).results[key]? then return known
  let result ← observe theory.functions[operation]! (arguments.map (·.column[sample]!.1)) (output == 0)
  theory.memory.modify fun memory => { memory with results := memory.results.insert key result }
  return result

/-- None if too many of its calculations fail. -/
def column? (calculation : Nat → TestM Observed) : TestM (Option (Array Observed)) := do
  let mut (column, failures) := (Array.emptyWithCapacity sampleCount, 0)
  for sample in [0:sampleCount] do
    let result ← calculation sample
    if result.2 == 0 then failures := failures + 1
    if 3 * failures > sample + 9 then return none
    column := column.push result
  return column

/-- `term` as a function of its loose variables, which have these types. -/
def Theory.function? (theory : Theory) (types : Array Nat) (term : Expr) : TestM (Option Value) :=
  withLocalDeclsDND (types.map (`x, theory.types[·]!)) fun xs => do
    Theory.value? theory.space theory.model (← mkLambdaFVars xs (term.instantiate xs))

def observeAt (function : Value) (arguments : Array Observed) (isProposition : Bool) : TestM Observed :=
  if arguments.any (·.2 == 0) then return (.erased, 0) else observe function (arguments.map (·.1)) isProposition

/-- What a term over the bank's variables comes to on its samples. -/
def Theory.term? (theory : Theory) (bank : Bank) (types : Array Nat) (expr : Expr) (size : Nat) : TestM (Option Term) := OptionT.run do
  let function ← OptionT.mk (theory.function? types expr)
  let column ← OptionT.mk (column? fun sample => observeAt function (bank.variables.map (·.column[sample]!)) false)
  let variables := bank.variables.zipIdx.foldl (fun set (x, index) => if expr.hasLooseBVar index then set ||| x.variables else set) 0
  return { expr, size, variables, column }

def Theory.build (theory : Theory) (operation : Nat) (arguments : Array Term) : Expr :=
  theory.operations[operation]!.template.beta (arguments.map (·.expr))

/-- Runs `visit` on arguments whose sizes add up to `size`, until it says true. With `linear`, they share no variable. -/
partial def Bank.anyArguments (bank : Bank) (inputs : Array Nat) (size : Nat) (linear : Bool) (visit : Array Term → Nat → TestM Bool) :
    TestM Bool := go #[] size 0
where go (chosen : Array Term) (room variables : Nat) : TestM Bool := do
  let some type := inputs[chosen.size]? | if room == 0 then visit chosen variables else return false
  let later := inputs.size - chosen.size - 1
  for size in [max 1 (room - later * bank.depth):min bank.depth (room - later) + 1] do
    for term in bank.terms[size]![type]! do
      if linear && term.variables &&& variables != 0 then continue
      if ← go (chosen.push term) (room - size) (variables ||| term.variables) then return true
  return false

private def mostOfASize := 450

/-- Adds the terms of the next size. No variable occurs twice in one, which keeps their number down. -/
private def Theory.grow (theory : Theory) (bank : Bank) : TestM Bank := do
  let size := bank.terms.size
  let state ← IO.mkRef (Array.replicate theory.types.size #[], bank.behaviours)
  let keep (type : Nat) (term : Term) : TestM Unit := state.modify fun (level, behaviours) =>
    let digest := mixHash term.digest (hash type)
    if behaviours.contains digest then (level, behaviours) else (level.modify type (·.push term), behaviours.insert digest)
  let candidates ← IO.mkRef 0
  for operation in theory.operations, number in 0...* do
    candidates.set 0
    discard <| bank.anyArguments operation.inputs (size - 1) (linear := true) fun arguments variables => do
      let expr := theory.build number arguments
      if size > 2 && !expr.hasLooseBVars then return false
      if let some column ← column? (theory.applyAt number arguments) then keep operation.output { expr, size, variables, column }
      return (← candidates.modifyGet fun count => (count, count + 1)) * (theory.operations.size / 4 + 1) > 2 * mostOfASize || (← isLate)
  let (level, behaviours) ← state.get
  return { bank with terms := bank.terms.push level, behaviours }

/-- The terms up to `depth` over variables of these types. -/
def Theory.bank? (theory : Theory) (types : Array Nat) (depth : Nat) : TestM (Option Bank) := do
  let key := mixHash theory.digest (hash (types.map (theory.types[·]!)))
  let mut some bank ← (pure (← theory.memory.get).banks[key]?) >>= (·.elim start? (pure <| some ·)) | return none
  while bank.depth < depth do
    bank ← theory.grow bank
    if ← isLate then return none
  theory.memory.modify fun memory => { memory with banks := memory.banks.insert key bank }
  return some bank
where start? : TestM (Option Bank) := OptionT.run do
  let variables ← types.mapIdxM fun index type => do
    let kind ← OptionT.mk (Theory.value? theory.space theory.model theory.types[type]!)
    let column ← OptionT.mk <| column? fun sample => do
      let size := [3, 2, 4, 1, 2, 3, 1][sample % 7]!
      return (← calculate (draw kind size (scale := size - sample % 2))).toOption.join.elim (.erased, 0) observed
    return { expr := .bvar index, size := 1, variables := if theory.types[type]!.isForall then 0 else 1 <<< index, column : Term }
  let blank := Array.replicate theory.types.size #[]
  let behaviours := .ofArray (variables.zipWith (fun term type => mixHash term.digest (hash type)) types)
  let bank ← theory.grow { variables, terms := #[blank], behaviours }
  let own := (variables.zip types).foldl (fun level (term, type) => level.modify type (·.push term)) blank
  return { bank with terms := #[blank, own.zipWith (· ++ ·) bank.terms[1]!] }

end Tacwright.Discovery
