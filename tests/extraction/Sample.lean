namespace Sample
open Nat
variable {p q : Prop}

def double : Nat → Nat
  | 0 => 0
  | n + 1 => double n + 2

theorem double_zero : double 0 = 0 := rfl

theorem by_dsimp (f : Nat → Nat) : f (double 0) = f 0 := by dsimp only [double_zero]

/-- A docstring. -/
@[simp] theorem double_eq (n : Nat) : double n = 2 * n := by
  induction n with
  | zero => rfl -- the base
  | succ n ih =>
    /- the step -/
    rw [double,
      ih]
    omega

theorem bullets (hp : p) (hq : q) : p ∧ q ∧ p := by
  refine ⟨?_, ?_⟩
  · exact hp
  · constructor <;> assumption

theorem semicolons : p → q → p := by intro hp _; first | rfl | exact hp

theorem tags (h : p ∨ q) : q ∨ p := by
  cases h
  case inr hq => exact .inl hq
  next hp => right; exact hp

theorem inner (a b : Nat) (h : a < b) : a ≤ b + 1 := by
  have step : a ≤ b := by
    apply Nat.le_of_lt
    exact h
  suffices a < b + 2 by omega
  omega

theorem arms (a : Option Nat) (b : Bool) : a = a ∧ b = b := by
  match a with
  | none | some 0 => simp
  | some (_ + 1) => cases b with | _ => simp

theorem branches (n : Nat) : n = 0 ∨ 0 < n := by
  if h : n = 0 then
    exact .inl h
  else
    right; omega

theorem chain (a b : Nat) : a + b + 0 = b + a := by
  calc a + b + 0 = a + b := by rfl
    _ = b + a := by rw [Nat.add_comm]

theorem either (r : Prop) : r ∨ ¬r := by
  classical
  by_cases h : r
  · left
    exact h
  · right
    exact h

theorem decided (r : Prop) : ∃ _ : Decidable r, True := by
  classical
  refine ⟨inferInstance, ?_⟩
  trivial

theorem scopes (xs : List Nat) : xs ++ [] = xs ∧ True := by
  open List in
  set_option maxRecDepth 99 in
  constructor
  · exact append_nil xs
  · trivial

theorem unfocused (hp : p) : p ∧ p := by
  constructor
  all_goals exact hp

theorem witness : ∃ n : Nat, n + 1 = 3 := by
  apply Exists.intro
  rotate_left
  · exact 2
  · rfl

theorem needs_its_block : 2 + 0 = 2 := by
  suffices _ = 2 by exact this
  rfl

theorem term (a b : Nat) : a + b = b + a :=
  -- a comment
  Nat.add_comm
    a b

theorem hanging : p → p ∨ q := fun hp =>
  Or.inl hp

theorem dotted : q → p ∨ q := (Or.inr ·)

theorem implicit : ∀ {n : Nat}, n + 0 = n := rfl

theorem fields (hp : p) : p ∧ p where
  left := hp
  right := hp

theorem equations : ∀ b : Bool, (b && b) = b
  | true => rfl
  | false => by simp

theorem recursive : ∀ n, double n % 2 = 0
  | 0 => rfl
  | n + 1 => by
    have := recursive n
    simp

theorem with_helper : 1 + 1 = 2 := helper
where helper : 1 + 1 = 2 := rfl

theorem through_simp (n : Nat) : double n + 0 = 2 * n ∧ n ≤ n + 1 := by simp

theorem sorried : 1 = 2 := sorry
theorem on_sorry : 2 = 1 := sorried.symm
axiom made_up : False
theorem on_axiom : 3 = 4 := made_up.elim
theorem wrong : 5 = 6 := by simp
set_option debug.skipKernelTC true in
theorem unchecked : 10 < 2 := by decide +kernel

mutual
theorem one : 1 = 1 := rfl
theorem two : 2 = 2 := rfl
end

private theorem last : True := by trivial
end Sample
