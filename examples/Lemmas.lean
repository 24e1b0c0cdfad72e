/-! Two theorems that need a lemma which the file does not have, and a statement that is false. -/

inductive Tree where
  | leaf
  | node (left : Tree) (key : Nat) (right : Tree)

def Tree.insert (a : Nat) : Tree → Tree
  | leaf => node leaf a leaf
  | node l k r =>
    if a < k then node (l.insert a) k r else if k < a then node l k (r.insert a) else node l k r

def Tree.size : Tree → Nat
  | leaf => 0
  | node l _ r => l.size + 1 + r.size

def build : List Nat → Tree
  | [] => .leaf
  | x :: xs => (build xs).insert x

theorem size_build_le (xs : List Nat) : (build xs).size ≤ xs.length := by
  sorry

theorem size_build (xs : List Nat) : (build xs).size = xs.length := by
  sorry

def sumTo : Nat → Nat → Nat
  | 0, total => total
  | n + 1, total => sumTo n (total + (n + 1))

theorem sumTo_eq (n : Nat) : 2 * sumTo n 0 = n * (n + 1) := by
  sorry
