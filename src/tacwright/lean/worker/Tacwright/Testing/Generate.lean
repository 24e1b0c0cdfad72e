import Tacwright.Testing.Evaluate

/-! Makes values of a type: the smallest ones in order, larger ones at random, and smaller versions of one. -/

namespace Tacwright.Testing
open Lean

/-- How many values a quantifier over an infinite type tries. -/
private def fewValues := 12
private def largestFinite := 64

private def fin (n : Nat) : Value := .wrap [] n

private def alphabet : EvalM (Array Value) :=
  return (#['a', 'b'] ++ (← (← read).program.get).characters ++ #['A', '0', ' ']).map .char

private partial def typeDigest (type : Value) : EvalM UInt64 := do
  let .sort .. := type | return type.digest
  match ← force type with
  | (.inductive name arguments, env) =>
    arguments.foldlM (init := name.hash) fun digest argument => mixHash digest <$> do typeDigest (← eval env argument)
  | (.arrow domain codomain, env) => mixHash <$> typeDigest (← eval env domain) <*> typeDigest (← eval (.erased :: env) codomain)
  | (.prop, _) => return 17
  | _ => throw .stuck

/-- Whether the fields in `env` give a value of the type that has these indices. -/
private def fits (maker : Maker) (env : List Value) (indices : Array Value) : EvalM Bool :=
  (maker.indices.zip indices).allM fun (code, index) => return (← eval env code).equal? index != some false

private def made (maker : Maker) (env : List Value) : Value :=
  .ctor maker.name maker.tag (env.take maker.fields.size).reverse.toArray

/-- The values of at most that depth, the smallest first, and whether there are no others. -/
private partial def upToDepth (type : Value) (depth : Nat) : EvalM (Array Value × Bool) := do
  spend
  let (formula, env) ← force type
  match formula with
  | .prop => return (#[.prop false, .prop true], true)
  | .arrow _ codomain =>
    return ((← upToDepth (← eval (.erased :: env) codomain) depth).1.map (.table #[] #[]), false)
  | .inductive name arguments =>
    let arguments ← arguments.mapM (eval env)
    match name with
    | ``Nat => return ((Array.range (depth + 1)).map .nat, false)
    | ``Fin => let n := arguments[0]!.number; return ((Array.range (min n largestFinite)).map fin, n ≤ largestFinite)
    | ``Char => return ((← alphabet).take (depth + 2), false)
    | ``String => return (((← alphabet).take (depth + 1)).map (.string <| .list [·]) |>.push (.string (.list [])), false)
    | _ =>
    let (parameters, makers) ← makersFor name
    let (found, complete) ← makers.foldlM (init := (#[], true)) fun (found, complete) maker => do
      if depth == 0 && maker.isRecursive.any id then return (found, false)
      let mut (envs, complete) := (#[(arguments.take parameters).toList.reverse], complete)
      for field in maker.fields, isProof in maker.isProof, isRecursive in maker.isRecursive do
        let mut longer := #[]
        for env in envs do
          let type ← eval env field
          if isProof then
            if ← (← read).oracle type then longer := longer.push (.erased :: env)
          else
            let (values, all) ← upToDepth type (if isRecursive || maker.isRecursive.any id then depth - 1 else depth)
            longer := longer ++ values.map (· :: env)
            complete := complete && all
        complete := complete && longer.size ≤ largestFinite
        envs := (longer.insertionSort fun a b => weight a < weight b).take (if complete then largestFinite else fewValues)
      return (found ++ (← envs.filterM (fits maker · (arguments.drop parameters))).map (made maker), complete)
    let sorted := found.insertionSort (·.size < ·.size)
    return (if complete then sorted else sorted.take fewValues, complete)
  | _ => throw .stuck
where weight (env : List Value) : Nat := env.foldl (· + ·.size) 0

def smallest (type : Value) : EvalM (Array Value × Bool) := do
  let (key, machine) := (← typeDigest type, ← read)
  if let some known := (← machine.smallest.get)[key]? then return known
  let found ← withFuel 20000 do upToDepth type (if (← force type).1 matches .inductive ``Nat _ then 6 else 3)
  machine.smallest.modify (·.insert key found)
  return found

private def drawNat (size : Nat) : EvalM Nat := do
  let numbers := (← (← read).program.get).numbers
  if size > 3 && !numbers.isEmpty && (← random 6) == 0 then return (← pick numbers) + (← random 3) - 1
  random (size + 2)

/-- A value with at most about `size` constructors. `scale` bounds the numbers in it. -/
partial def draw (type : Value) (size : Nat) (scale := size) : EvalM (Option Value) := do
  spend
  let (formula, env) ← force type
  match formula with
  | .prop => return some (.prop ((← random 2) == 0))
  | .arrow domain codomain =>
    let domain ← eval env domain
    let inputs := (← smallest domain).1.take (scale + 2) |>.filter fun input => input.equal? input == some true
    let output (input : Value) : OptionT EvalM Value := do OptionT.mk (draw (← eval (input :: env) codomain) (min size 2) scale)
    OptionT.run do return .table inputs (← inputs.mapM output) (← output (inputs[0]?.getD .erased))
  | .inductive name arguments =>
    let arguments ← arguments.mapM (eval env)
    match name with
    | ``Nat => return some (.nat (← drawNat scale))
    | ``Fin =>
      let n := arguments[0]!.number
      let small ← drawNat scale
      if n == 0 then return none
      return some (fin (← pick #[small % n, small % n, n - 1 - small % n, ← random n]))
    | ``Char => return some (← pick ((← alphabet).take (2 * scale + 2)))
    | ``String =>
      let letters := (← alphabet).take (2 * scale + 2)
      return some (.string (.list (← (List.range (← random (size + 1))).mapM fun _ => pick letters)))
    | _ =>
    let (parameters, makers) ← makersFor name
    let (branches, leaves) := makers.partition (·.isRecursive.any id)
    for attempt in [0:8] do
      let grows := leaves.isEmpty || !branches.isEmpty && (size > 0 || attempt > 3) && (← random (size + 2)) != 0
      if makers.isEmpty then break
      let maker ← pick (if grows then branches else leaves)
      let some env ← fill maker (arguments.take parameters).toList.reverse size scale | continue
      if ← fits maker env (arguments.drop parameters) then return some (made maker env)
    return none
  | _ => throw .stuck
where
  fill (maker : Maker) (env : List Value) (size scale : Nat) : EvalM (Option (List Value)) := do
    let mut (env, room, waiting) := (env, size - 1, maker.isRecursive.count true)
    for field in maker.fields, isProof in maker.isProof, isRecursive in maker.isRecursive do
      let type ← eval env field
      if isProof then
        unless ← (← read).oracle type do return none
        env := .erased :: env
        continue
      let share ← if !isRecursive then pure (if maker.isRecursive.any id then size / 2 else size)
        else if waiting == 1 then pure room else random (room + 1)
      if isRecursive then (room, waiting) := (room - share, waiting - 1)
      let some value ← draw type share scale | return none
      env := value :: env
    return some env

/-- Values of the same type that are a little smaller. -/
partial def shrink : Value → EvalM (Array Value)
  | .nat n => return ([0, n / 2, n - 1].eraseDups.filter (· < n)).toArray.map .nat
  | .ctor ``Fin.mk _ fields => return (← shrink fields[0]!).map (fin ·.number)
  | .ctor ``String _ fields => return (← shrink fields[0]!).map .string
  | .ctor name tag fields => do
    let some maker := (← makersFor name.getPrefix).2[tag]? | return #[]
    if maker.isProof.any id || !maker.indices.isEmpty || name == ``Sigma.mk then return #[]
    let parts := (fields.zip maker.isRecursive).filterMap fun
      | (part@(.ctor inner ..), true) => if inner.getPrefix == name.getPrefix then some part else none
      | _ => none
    fields.zipIdx.foldlM (init := parts) fun found (field, index) =>
      return found ++ (← shrink field).map fun smaller => .ctor name tag (fields.set! index smaller)
  | .table inputs outputs otherwise =>
    return (Array.range inputs.size).map fun index => .table (inputs.eraseIdx! index) (outputs.eraseIdx! index) otherwise
  | _ => return #[]

end Tacwright.Testing
