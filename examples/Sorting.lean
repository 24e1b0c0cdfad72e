/-! Insertion sort keeps the length and the members of a list. -/

def place (a : Nat) : List Nat → List Nat
  | [] => [a]
  | x :: xs => if a ≤ x then a :: x :: xs else x :: place a xs

def sort : List Nat → List Nat
  | [] => []
  | x :: xs => place x (sort xs)

theorem length_place (a : Nat) (xs : List Nat) : (place a xs).length = xs.length + 1 := by
  sorry

theorem length_sort (xs : List Nat) : (sort xs).length = xs.length := by
  sorry

theorem mem_place (a b : Nat) (xs : List Nat) : b ∈ place a xs ↔ b = a ∨ b ∈ xs := by
  sorry

theorem mem_sort (b : Nat) (xs : List Nat) : b ∈ sort xs ↔ b ∈ xs := by
  sorry

def smallest (xs : List Nat) (h : xs ≠ []) : Nat :=
  (sort xs)[0]'sorry
