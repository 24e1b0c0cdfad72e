import Tacwright.Testing.Translate

/-! Runs the tester's language. -/

namespace Tacwright.Testing
open Lean Meta

/-- Why a calculation gave no value. -/
inductive Halt where
  | stuck
  | outOfFuel
  deriving Inhabited

structure Machine where
  program : IO.Ref Program
  /-- Calls that are left. It also bounds the depth of the stack. -/
  fuel : IO.Ref Nat
  /-- The fuel that finished calculations have used. -/
  spent : IO.Ref Nat
  seed : IO.Ref Nat
  /-- The first few values of each type, by its digest, and whether they are all that it has. -/
  smallest : IO.Ref (Std.HashMap UInt64 (Array Value × Bool))
  /-- Runs a translation in the surroundings in which the test began. -/
  translating : TranslateM Unit → EIO Halt Unit
  /-- Decides a proposition, which takes the search in `Solve`. -/
  oracle : Value → EIO Halt Bool

abbrev EvalM := ReaderT Machine (EIO Halt)

@[inline] def spend (amount := 1) : EvalM Unit := do
  let fuel := (← read).fuel
  let left ← fuel.get
  if left < amount then throw .outOfFuel
  fuel.set (left - amount)

/-- Gives `action` fuel of its own. -/
def withFuel (fuel : Nat) (action : EvalM α) : EvalM α := do
  let machine ← read
  let outer ← machine.fuel.swap fuel
  try action finally
    let left ← machine.fuel.swap outer
    machine.spent.modify (· + (fuel - left))

/-- A number below `bound`. -/
def random (bound : Nat) : EvalM Nat := do
  (← read).seed.modifyGet fun seed =>
    let next := ((mixHash seed.toUInt64 0x9E3779B97F4A7C15) >>> 2).toNat
    (next / 8 % max bound 1, next)

def pick [Inhabited α] (choices : Array α) : EvalM α := return choices[← random choices.size]!

def slotAt (index : Nat) : EvalM Slot := do
  let machine ← read
  let slot := (← machine.program.get).slots[index]!
  let .pending source := slot | return slot
  machine.translating do
    let done ← source.finish <|> pure (if source.isSort then .formula (.code .stuck) else .code .stuck)
    machine.program.modify fun program => { program with slots := program.slots.set! index done }
  return (← machine.program.get).slots[index]!

def codeAt (index : Nat) : EvalM Code := do
  let .code code ← slotAt index | throw .stuck
  return code

def makersFor (name : Name) : EvalM (Nat × Array Maker) := do
  let machine ← read
  if let some known := (← machine.program.get).makers[name]? then return known
  machine.translating do
    let makers ← makersOf name
    machine.program.modify fun program => { program with makers := program.makers.insert name makers }
  return (← machine.program.get).makers[name]!

def inferencesFor (name : Name) : EvalM (Array Inference) := do
  let machine ← read
  if let some known := (← machine.program.get).inferences[name]? then return known
  machine.translating do
    let inferences ← inferencesOf name
    machine.program.modify fun program => { program with inferences := program.inferences.insert name inferences }
  return (← machine.program.get).inferences[name]!

mutual

partial def eval (env : List Value) : Code → EvalM Value
  | .value value => return value
  | .var index => return env[index]!
  | .global slot => do spend; eval [] (← codeAt slot)
  | .lam slot => return .closure slot env
  | .sort slot => return .sort slot env
  | .app function arguments => do apply (← eval env function) (← arguments.mapM (eval env)) 0
  | .letIn value body => do eval ((← eval env value) :: env) body
  | .ctor name tag fields => return .ctor name tag (← fields.mapM (eval env))
  | .proj index inner => do
    let .ctor _ _ fields ← eval env inner | throw .stuck
    fields[index]?.getDM (throw .stuck)
  | .cases major binds branches => do
    let (tag, fields) ← match ← eval env major with
      | .ctor _ tag fields => pure (tag, fields)
      | .nat 0 => pure (0, #[])
      | .nat (n + 1) => pure (1, #[.nat n])
      | _ => throw .stuck
    let some branch := branches[tag]? | throw .stuck
    eval (if binds[tag]! then fields.foldl (fun env field => field :: env) env else env) branch
  | .primitive run arguments => do (run (← arguments.mapM (eval env))).getDM (throw .stuck)
  | .decide proposition => do return .decided (← (← read).oracle (← eval env proposition))
  | .stuck => throw .stuck

/-- Applies a function to the arguments from `start` on. -/
partial def apply (function : Value) (arguments : Array Value) (start : Nat) : EvalM Value := do
  let some argument := arguments[start]? | return function
  match function with
  | .closure slot env =>
    let code ← codeAt slot
    if start + 1 == arguments.size then spend; eval (argument :: env) code
    else apply (← eval (argument :: env) code) arguments (start + 1)
  | .table inputs outputs otherwise =>
    let found := inputs.findIdx? (·.equal? argument == some true)
    apply (found.elim otherwise (outputs[·]!)) arguments (start + 1)
  | .erased => return .erased
  | _ => throw .stuck

end

/-- What a type or a proposition says, and the values of the variables in that. -/
partial def force : Value → EvalM (Formula × List Value)
  | .sort slot env => do
    let .formula formula ← slotAt slot | throw .stuck
    let .code code := formula | return (formula, env)
    spend
    force (← eval env code)
  | value => return (.code (.value value), [])

end Tacwright.Testing
