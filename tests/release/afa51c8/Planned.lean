def sumFrom (acc : Nat) : List Nat → Nat
  | [] => acc
  | x :: xs => sumFrom (acc + x) xs

theorem sumFrom_zero (l : List Nat) : sumFrom 0 l = l.sum := by
  sorry
