import Tacwright.Testing.Value

/-! The functions that the tester calculates directly: Lean defines them too slowly, or not at all. -/

namespace Tacwright.Testing
open Lean

/-- Beyond this many bits, a number is not worth the time. -/
private def maxBits := 4096

structure Primitive where
  /-- How many leading arguments it ignores, and how many it then takes. -/
  skipped : Nat := 0
  arity : Nat
  run : Array Value → Option Value

private def onNats (run : Nat → Nat → Option Value) : Primitive where
  arity := 2
  run | #[.nat a, .nat b] => run a b | _ => none

private def arithmetic (run : Nat → Nat → Nat) : Primitive := onNats fun a b => some (.nat (run a b))

private def unary (run : Value → Option Value) : Primitive := { arity := 1, run := (run ·[0]!) }

private def characters? : Value → Option (Array Value)
  | .ctor ``String _ #[list] => guard list.isSmall *> some list.items
  | _ => none

private def text (items : Array Value) : Value := .string (.list items.toList)

private def ordered (a b : Value) : Option Bool :=
  return List.lex ((← characters? a).toList.map (·.number)) ((← characters? b).toList.map (·.number))

private def bag (list : Value) : Array UInt64 := (list.items.map (·.digest)).qsort (· < ·)

def primitive? : Name → Option Primitive
  | ``Nat.succ => unary fun | .nat n => some (.nat (n + 1)) | _ => none
  | ``Nat.pred => unary fun | .nat n => some (.nat (n - 1)) | _ => none
  | ``Nat.log2 => unary fun | .nat n => some (.nat n.log2) | _ => none
  | ``Nat.add => arithmetic (· + ·)
  | ``Nat.sub => arithmetic (· - ·)
  | ``Nat.div => arithmetic (· / ·)
  | ``Nat.mod => arithmetic (· % ·)
  | ``Nat.gcd => arithmetic Nat.gcd
  | ``Nat.land => arithmetic Nat.land
  | ``Nat.lor => arithmetic Nat.lor
  | ``Nat.xor => arithmetic Nat.xor
  | ``Nat.shiftRight => onNats fun a b => some (.nat (if b > a.log2 then 0 else a >>> b))
  | ``Nat.mul => onNats fun a b => guard (a.log2 + b.log2 < maxBits) *> some (.nat (a * b))
  | ``Nat.pow => onNats fun a b => guard ((a.log2 + 1) * b < maxBits) *> some (.nat (a ^ b))
  | ``Nat.shiftLeft => onNats fun a b => guard (a.log2 + b < maxBits) *> some (.nat (a <<< b))
  | ``Nat.beq => onNats fun a b => Value.bool (a == b)
  | ``Nat.ble | ``Nat.le => onNats fun a b => Value.bool (a ≤ b)
  | ``Nat.decEq | ``instDecidableEqNat => onNats fun a b => Value.decided (a == b)
  | ``Nat.decLe => onNats fun a b => Value.decided (a ≤ b)
  | ``Nat.decLt => onNats fun a b => Value.decided (a < b)
  | ``System.Platform.numBits => some { arity := 0, run := fun _ => some (.nat 64) }
  | ``List.Perm => some { skipped := 1, arity := 2, run := fun lists => Value.bool (bag lists[0]! == bag lists[1]!) }
  | `String.ofList | `String.mk | `List.asString => unary (Value.string ·)
  | `String.toList | `String.data => unary fun value => return .list (← characters? value).toList
  | ``String.length => unary fun value => return .nat (← characters? value).size
  | ``String.isEmpty => unary fun value => return .bool (← characters? value).isEmpty
  | ``String.append => some { arity := 2, run := fun parts => return text (← parts.flatMapM characters?) }
  | ``String.push => some { arity := 2, run := fun parts => return text ((← characters? parts[0]!).push parts[1]!) }
  | ``String.decEq => some { arity := 2, run := fun parts => Value.decided <$> parts[0]!.equal? parts[1]! }
  | `String.decidableLT => some { arity := 2, run := fun parts => Value.decided <$> ordered parts[0]! parts[1]! }
  | _ => none

end Tacwright.Testing
