inductive Sorted : List Nat → Prop where
  | nil : Sorted []
  | one : Sorted [a]
  | cons : a ≤ b → Sorted (b :: xs) → Sorted (a :: b :: xs)

def merge : List Nat → List Nat → List Nat
  | [], ys => ys
  | xs, [] => xs
  | x :: xs, y :: ys => if x ≤ y then x :: merge xs (y :: ys) else y :: merge (x :: xs) ys

def deal {α : Type} : List α → List α × List α
  | [] => ([], [])
  | x :: xs => (x :: (deal xs).2, (deal xs).1)

def mergeAll : List (List Nat) → List Nat
  | [] => []
  | run :: runs => merge run (mergeAll runs)

def msort (xs : List Nat) : List Nat :=
  if xs.length ≤ 1 then xs
  else merge (msort (xs.take (xs.length / 2))) (msort (xs.drop (xs.length / 2)))
termination_by xs.length
decreasing_by all_goals simp; omega

def qsort : List Nat → List Nat
  | [] => []
  | p :: xs => qsort (xs.filter (· < p)) ++ p :: qsort (xs.filter (p ≤ ·))
termination_by xs => xs.length
decreasing_by all_goals simp; exact Nat.lt_succ_of_le (Nat.le_trans (List.length_filter_le ..) (by simp))

def bubble (a : Nat) : List Nat → List Nat
  | [] => [a]
  | x :: xs => if a ≤ x then a :: bubble x xs else x :: bubble a xs

def select (a : Nat) : List Nat → Nat × List Nat
  | [] => (a, [])
  | x :: xs =>
    if a ≤ x then ((select a xs).1, x :: (select a xs).2)
    else ((select x xs).1, a :: (select x xs).2)

def insertBy {α : Type} (le : α → α → Bool) (a : α) : List α → List α
  | [] => [a]
  | x :: xs => if le a x then a :: x :: xs else x :: insertBy le a xs

def sortBy {α : Type} (le : α → α → Bool) (xs : List α) : List α :=
  xs.foldl (fun done x => insertBy le x done) []

/-! ## True statements -/

theorem sorted_iff_pairwise (xs : List Nat) : Sorted xs ↔ xs.Pairwise (· ≤ ·) := by
  constructor
  · intro h
    induction h <;> simp_all <;> grind
  · intro h
    induction xs with
    | nil => exact .nil
    | cons x xs ih =>
      cases xs with
      | nil => exact .one
      | cons y ys => exact .cons (by simp_all) (ih h.tail)

private theorem mem_merge (a : Nat) (xs ys : List Nat) : a ∈ merge xs ys ↔ a ∈ xs ∨ a ∈ ys := by
  fun_induction merge xs ys <;> grind

theorem sorted_merge (xs ys : List Nat) (hx : Sorted xs) (hy : Sorted ys) :
    Sorted (merge xs ys) := by
  simp only [sorted_iff_pairwise] at *
  fun_induction merge xs ys <;> simp_all [mem_merge] <;> grind

private theorem count_merge (a : Nat) (xs ys : List Nat) :
    (merge xs ys).count a = xs.count a + ys.count a := by
  fun_induction merge xs ys <;> grind

theorem count_msort (a : Nat) (xs : List Nat) : (msort xs).count a = xs.count a := by
  fun_induction msort xs with
  | case1 => rfl
  | case2 xs _ left right => rw [count_merge, left, right, ← List.count_append, List.take_append_drop]

theorem sorted_msort (xs : List Nat) : Sorted (msort xs) := by
  fun_induction msort xs with
  | case1 xs h => match xs with
    | [] => exact .nil
    | [_] => exact .one
  | case2 xs _ left right => exact sorted_merge _ _ left right

theorem mem_mergeAll (a : Nat) (runs : List (List Nat)) :
    a ∈ mergeAll runs ↔ ∃ run ∈ runs, a ∈ run := by
  induction runs <;> simp_all [mergeAll, mem_merge]

theorem deal_balanced {α : Type} (xs : List α) : (deal xs).1.length = (xs.length + 1) / 2 := by
  have : (deal xs).1.length = (xs.length + 1) / 2 ∧ (deal xs).2.length = xs.length / 2 := by
    induction xs <;> grind [deal]
  exact this.1

private theorem mem_qsort (a : Nat) (xs : List Nat) : a ∈ qsort xs ↔ a ∈ xs := by
  induction h : xs.length using Nat.strongRecOn generalizing xs with
  | _ n ih =>
    cases xs with
    | nil => simp [qsort]
    | cons p xs =>
      have part (f : Nat → Bool) := ih _ (by grind [List.length_filter_le]) (xs.filter f) rfl
      simp only [qsort, List.mem_append, List.mem_cons, part]
      grind

theorem qsort_ordered (xs : List Nat) : (qsort xs).Pairwise (· ≤ ·) := by
  induction h : xs.length using Nat.strongRecOn generalizing xs with
  | _ n ih =>
    cases xs with
    | nil => simp [qsort]
    | cons p xs =>
      have part (f : Nat → Bool) := ih _ (by grind [List.length_filter_le]) (xs.filter f) rfl
      simp only [qsort, List.pairwise_append, List.pairwise_cons, part, List.mem_cons, mem_qsort]
      grind

theorem bubble_sorted (a : Nat) (xs : List Nat) (h : Sorted (a :: xs)) : bubble a xs = a :: xs := by
  induction xs generalizing a with
  | nil => rfl
  | cons x xs ih => cases h <;> grind [bubble]

theorem bubble_last (a : Nat) (xs : List Nat) : (bubble a xs).getLast? = some (xs.foldl max a) := by
  fun_induction bubble a xs <;> grind

theorem select_least (a : Nat) (xs : List Nat) : ∀ y ∈ (select a xs).2, (select a xs).1 ≤ y := by
  have le (a : Nat) (xs : List Nat) : (select a xs).1 ≤ a := by
    fun_induction select a xs <;> grind
  fun_induction select a xs <;> grind

private theorem perm_insertBy {α : Type} (le : α → α → Bool) (a : α) (xs : List α) :
    (insertBy le a xs).Perm (a :: xs) := by
  fun_induction insertBy le a xs with
  | case3 x xs _ ih => exact (ih.cons x).trans (.swap ..)
  | _ => rfl

theorem perm_sortBy {α : Type} (le : α → α → Bool) (xs : List α) : (sortBy le xs).Perm xs := by
  have (done : List α) : (xs.foldl (fun done x => insertBy le x done) done).Perm (xs ++ done) := by
    induction xs generalizing done with
    | nil => rfl
    | cons x xs ih =>
      exact (ih _).trans (((perm_insertBy le x done).append_left xs).trans List.perm_middle)
  simpa [sortBy] using this []

theorem length_sortBy {α : Type} (le : α → α → Bool) (xs : List α) :
    (sortBy le xs).length = xs.length := by
  exact (perm_sortBy le xs).length_eq

theorem sorted_sortBy (xs : List Nat) : Sorted (sortBy (fun a b => decide (a ≤ b)) xs) := by
  have step (a : Nat) (ys : List Nat) (h : Sorted ys) :
      Sorted (insertBy (fun a b => decide (a ≤ b)) a ys) := by
    induction h <;> grind [insertBy, Sorted]
  have (done : List Nat) (h : Sorted done) :
      Sorted (xs.foldl (fun done x => insertBy (fun a b => decide (a ≤ b)) x done) done) := by
    induction xs generalizing done <;> grind
  exact this [] .nil

/-! ## False statements -/

theorem merge_comm : ¬ ∀ (xs ys : List Nat), merge xs ys = merge ys xs := by
  intro h
  simpa [merge] using h [1, 0] [1]

theorem bubble_sorts : ¬ ∀ (a : Nat) (xs : List Nat), Sorted (bubble a xs) := by
  intro h
  simpa [bubble, sorted_iff_pairwise] using h 1 [1, 0]

theorem sortBy_twice : ¬ ∀ (le : Nat → Nat → Bool) (xs : List Nat),
    sortBy le (sortBy le xs) = sortBy le xs := by
  intro h
  exact absurd (h (fun _ _ => true) [0, 1]) (by decide)
