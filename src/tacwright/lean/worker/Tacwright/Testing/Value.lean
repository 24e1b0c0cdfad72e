import Lean

/-!
The values that the tester calculates with, and the small untyped language that calculates them.
Definitions are translated into this language and interpreted with a limit on steps, so a test never
runs code of the user's, and it can evaluate propositions, which Lean's compiler erases.
-/

namespace Tacwright.Testing
open Lean

inductive Value where
  | nat (n : Nat)
  /-- `tag` is the constructor's position in its type. Its parameters are left out. -/
  | ctor (name : Name) (tag : Nat) (fields : Array Value)
  /-- A function whose body is in a slot of the `Program`. -/
  | closure (slot : Nat) (env : List Value)
  /-- A function that was drawn at random. -/
  | table (inputs outputs : Array Value) (otherwise : Value)
  /-- A type or a proposition. It is worked out only when someone asks. -/
  | sort (slot : Nat) (env : List Value)
  /-- A proof. -/
  | erased
  /-- A variable of the search for a derivation. -/
  | unknown (id : Nat)
  deriving Inhabited

namespace Value

def bool (b : Bool) : Value := if b then .ctor ``Bool.true 1 #[] else .ctor ``Bool.false 0 #[]

def prop (b : Bool) : Value := if b then .ctor ``True 1 #[] else .ctor ``False 0 #[]

def decided (b : Bool) : Value :=
  if b then .ctor ``Decidable.isTrue 1 #[.erased] else .ctor ``Decidable.isFalse 0 #[.erased]

def list (items : List Value) : Value :=
  items.foldr (fun head tail => .ctor ``List.cons 1 #[head, tail]) (.ctor ``List.nil 0 #[])

partial def items (value : Value) (found : Array Value := #[]) : Array Value :=
  match value with
  | .ctor _ 1 #[head, tail] => tail.items (found.push head)
  | _ => found

/-- Machine integers and characters wrap a number in structures. -/
def wrap (names : List Name) (n : Nat) : Value :=
  names.foldr (init := .ctor ``Fin.mk 0 #[.nat n, .erased]) fun name inner =>
    .ctor name 0 (if name == ``Char.mk then #[inner, .erased] else #[inner])

def char (c : Char) : Value := wrap [``Char.mk, ``UInt32.ofBitVec, ``BitVec.ofFin] c.toNat

/-- A string is kept as its list of characters. -/
def string (characters : Value) : Value := .ctor ``String 0 #[characters]

/-- The number inside such structures. -/
partial def number : Value → Nat
  | .nat n => n
  | .ctor _ _ fields => fields[0]?.elim 0 number
  | _ => 0

private partial def roomAfter (room : Nat) : Value → Nat
  | .ctor _ _ fields => if room == 0 then 0 else fields.foldl roomAfter (room - 1)
  | _ => room - 1

/-- Values share their parts, so a few steps can build one that would take years to walk through. -/
def isSmall (value : Value) : Bool := roomAfter 4096 value > 0

private partial def same? : Value → Value → Option Bool
  | .nat a, .nat b => some (a == b)
  | .ctor _ tag fields, .ctor _ tag' fields' =>
    if tag != tag' || fields.size != fields'.size then some false
    else fields.size.allM fun i _ => same? fields[i]! fields'[i]!
  | .erased, .erased | .sort .., .sort .. => some true
  | _, _ => none

/-- None if it would take comparing functions, or too long. -/
def equal? (a b : Value) : Option Bool := if a.isSmall then same? a b else none

private partial def hashed : Value → UInt64
  | .nat n => mixHash 3 (if n < 1000000007 then hash n else mixHash (hash n) (hash n.log2))
  | .ctor name _ fields => fields.foldl (mixHash · <| hashed ·) name.hash
  | .table _ outputs otherwise => outputs.foldl (mixHash · <| hashed ·) (mixHash 5 (hashed otherwise))
  | .closure slot _ | .sort slot _ => mixHash 7 (hash slot)
  | .erased => 11
  | .unknown _ => 13

def digest (value : Value) : UInt64 := if value.isSmall then hashed value else 17

partial def size : Value → Nat
  | .nat n => n
  | .ctor _ tag fields => fields.foldl (· + ·.size) (if fields.isEmpty then min tag 1 else 1)
  | .table _ outputs otherwise => outputs.foldl (· + 1 + ·.size) otherwise.size
  | _ => 0

end Value

/-- Variables are numbered from the innermost, as in `Expr`. -/
inductive Code where
  | value (value : Value)
  | var (index : Nat)
  /-- What a slot holds, with no variables in scope. -/
  | global (slot : Nat)
  | lam (slot : Nat)
  | sort (slot : Nat)
  | app (function : Code) (arguments : Array Code)
  | letIn (value body : Code)
  | ctor (name : Name) (tag : Nat) (fields : Array Code)
  | proj (index : Nat) (inner : Code)
  /-- A branch for each constructor, which has its fields in scope if `binds` says so. -/
  | cases (major : Code) (binds : Array Bool) (branches : Array Code)
  | primitive (run : Array Value → Option Value) (arguments : Array Code)
  /-- `Classical.propDecidable`. -/
  | decide (proposition : Code)
  /-- It has no value that can be calculated. -/
  | stuck
  deriving Inhabited

/-- Code, with the variables that must be known before it can run. -/
structure Guarded where
  code : Code
  needs : Array Nat
  deriving Inhabited

/-- A term that can be unified with a value, as far as it is made of constructors. -/
inductive Pattern where
  | value (value : Value)
  | var (index : Nat)
  | ctor (name : Name) (tag : Nat) (fields : Array Pattern)
  | succ (inner : Pattern)
  | computed (term : Guarded)
  deriving Inhabited

/-- A condition on variables. All kinds but `check` can also give them their values. -/
inductive Atom where
  | check (proposition : Guarded)
  | equal (left right : Pattern)
  | append (whole left right : Pattern)
  | member (item list : Pattern)
  | below (number bound : Pattern)
  | call (relation : Name) (arguments : Array Pattern)
  deriving Inhabited

/-- Variables, each with its type, and what must hold of them. -/
structure Clause where
  types : Array Guarded := #[]
  atoms : Array Atom := #[]
  deriving Inhabited

/-- A type or a proposition, one level deep. -/
inductive Formula where
  | not (inner : Code)
  | and (left right : Code)
  | or (left right : Code)
  | iff (left right : Code)
  | equal (left right : Code)
  | exists (clause : Clause)
  | inductive (name : Name) (arguments : Array Code)
  | arrow (domain codomain : Code)
  /-- The type `Prop`. -/
  | prop
  /-- Code that gives another type or proposition, or a `Bool` or `Decidable` for its truth. -/
  | code (code : Code)
  deriving Inhabited

/-- A constructor, as a way to make a value. Each field's type has all before it in scope. -/
structure Maker where
  name : Name
  tag : Nat
  fields : Array Code
  isProof : Array Bool
  isRecursive : Array Bool
  indices : Array Code
  deriving Inhabited

/-- A constructor of a relation. `conclusion` has the clause's variables in scope. -/
structure Inference where
  clause : Clause
  conclusion : Array Pattern
  deriving Inhabited

/-- A term that is translated when it is first needed. -/
structure Pending where
  context : LocalContext
  instances : LocalInstances
  scope : Array Expr
  term : Expr
  /-- Whether it becomes a `Formula`. -/
  isSort : Bool

inductive Slot where
  | pending (source : Pending)
  | code (code : Code)
  | formula (formula : Formula)

instance : Inhabited Slot := ⟨.code .stuck⟩

/-- All that has been translated for one problem. -/
structure Program where
  slots : Array Slot := #[]
  globals : Std.HashMap Name Nat := {}
  makers : Std.HashMap Name (Nat × Array Maker) := {}
  inferences : Std.HashMap Name (Array Inference) := {}
  /-- Those that the user's definitions mention, which are worth trying as inputs. -/
  numbers : Array Nat := #[]
  characters : Array Char := #[]
  /-- Its slots outlive a request, and so must the freshness of their variables. -/
  names : NameGenerator := { namePrefix := `_tester }

end Tacwright.Testing
