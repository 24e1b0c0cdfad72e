theorem swap (p q : Prop) (h : p ∧ q) : q ∧ p := by
  constructor
  · exact h.2
  · exact h.1

theorem keep (p q : Prop) : p → q → p := by
  intro a b
  exact a

theorem zero_right (n : Nat) : n + 0 = n := by
  rfl

theorem twice (n : Nat) : 2 * n = n + n := by
  omega

theorem nil_right (xs : List Nat) : xs ++ [] = xs := by
  simp

theorem either (p q : Prop) (h : p) : p ∨ q := by
  left
  exact h
