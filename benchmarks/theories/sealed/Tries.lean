inductive Trie (α : Type) where
  | empty | fork (here : Option α) (zero one : Trie α)

variable {α : Type}

def Trie.get : Trie α → List Bool → Option α
  | empty, _ => none
  | fork here _ _, [] => here
  | fork _ zero _, false :: key => zero.get key
  | fork _ _ one, true :: key => one.get key

def Trie.put (v : α) : List Bool → Trie α → Trie α
  | [], empty => fork (some v) empty empty
  | [], fork _ zero one => fork (some v) zero one
  | false :: key, empty => fork none (put v key empty) empty
  | true :: key, empty => fork none empty (put v key empty)
  | false :: key, fork here zero one => fork here (put v key zero) one
  | true :: key, fork here zero one => fork here zero (put v key one)

def Trie.join : Option α → Trie α → Trie α → Trie α
  | none, empty, empty => empty
  | here, zero, one => fork here zero one

def Trie.drop : Trie α → List Bool → Trie α
  | empty, _ => empty
  | fork _ zero one, [] => join none zero one
  | fork here zero one, false :: key => join here (zero.drop key) one
  | fork here zero one, true :: key => join here zero (one.drop key)

def Trie.union : Trie α → Trie α → Trie α
  | empty, t => t
  | t, empty => t
  | fork a z o, fork b z' o' => fork (a.or b) (z.union z') (o.union o')

def Trie.descend : Trie α → List Bool → Trie α
  | t, [] => t
  | empty, _ => empty
  | fork _ zero one, bit :: key => if bit then one.descend key else zero.descend key

def Trie.count : Trie α → Nat
  | empty => 0
  | fork here zero one => here.toList.length + zero.count + one.count

def Trie.keys (path : List Bool) : Trie α → List (List Bool)
  | empty => []
  | fork here zero one =>
    (if here.isSome then [path] else []) ++ zero.keys (path ++ [false]) ++ one.keys (path ++ [true])

def Trie.load (pairs : List (List Bool × α)) : Trie α :=
  pairs.foldr (fun pair t => t.put pair.2 pair.1) empty

inductive Pruned : Trie α → Prop where
  | empty : Pruned .empty
  | fork {here zero one} : Pruned zero → Pruned one →
    here ≠ none ∨ zero ≠ .empty ∨ one ≠ .empty → Pruned (.fork here zero one)

/-! ## True statements -/

theorem get_put_same (t : Trie α) (key : List Bool) (v : α) : (t.put v key).get key = some v := by
  fun_induction Trie.put v key t <;> simp_all [Trie.get]

private theorem get_put (t : Trie α) (key other : List Bool) (v : α) :
    (t.put v key).get other = if other = key then some v else t.get other := by
  fun_induction Trie.put v key t generalizing other <;> rcases other with _ | ⟨_ | _, _⟩ <;>
    simp_all [Trie.get]

theorem get_put_other (t : Trie α) (key other : List Bool) (v : α) (h : other ≠ key) :
    (t.put v key).get other = t.get other := by
  simp [get_put, h]

theorem put_put (t : Trie α) (key : List Bool) (v w : α) :
    (t.put v key).put w key = t.put w key := by
  fun_induction Trie.put v key t <;> simp_all [Trie.put]

theorem get_drop (t : Trie α) (key : List Bool) : (t.drop key).get key = none := by
  have (here : Option α) (z o : Trie α) (key : List Bool) :
      (Trie.join here z o).get key = (Trie.fork here z o).get key := by
    fun_cases Trie.join here z o <;> rcases key with _ | ⟨_ | _, _⟩ <;> simp [Trie.get]
  fun_induction Trie.drop t key <;> simp_all [Trie.get]

theorem get_union (s t : Trie α) (key : List Bool) :
    (s.union t).get key = (s.get key).or (t.get key) := by
  fun_induction Trie.union s t generalizing key <;> rcases key with _ | ⟨_ | _, _⟩ <;>
    simp_all [Trie.get]

theorem union_assoc (r s t : Trie α) : (r.union s).union t = r.union (s.union t) := by
  induction r generalizing s t <;> cases s <;> cases t <;> simp_all [Trie.union, Option.or_assoc]

theorem get_descend (t : Trie α) (start key : List Bool) :
    (t.descend start).get key = t.get (start ++ key) := by
  fun_induction Trie.descend t start <;> simp_all [Trie.get]

theorem length_keys (t : Trie α) : (t.keys []).length = t.count := by
  generalize [] = path
  induction t generalizing path with
  | empty => rfl
  | fork here => cases here <;> grind [Trie.keys, Trie.count, Option.toList]

theorem mem_keys (t : Trie α) (key : List Bool) (v : α) (h : t.get key = some v) :
    key ∈ t.keys [] := by
  have (path : List Bool) : path ++ key ∈ t.keys path := by
    fun_induction Trie.get t key generalizing path with
    | case1 => cases h
    | case2 => simp [Trie.keys, h]
    | case3 _ _ _ _ ih => have := ih h (path ++ [false]); simp_all [Trie.keys]
    | case4 _ _ _ _ ih => have := ih h (path ++ [true]); simp_all [Trie.keys]
  exact this []

theorem get_load (pairs : List (List Bool × α)) (key : List Bool) :
    (Trie.load pairs).get key = pairs.lookup key := by
  induction pairs with
  | nil => simp [Trie.load, Trie.get]
  | cons pair pairs ih => obtain ⟨k, v⟩ := pair; grind [Trie.load, get_put]

theorem count_load (pairs : List (List Bool × α)) : (Trie.load pairs).count ≤ pairs.length := by
  have (t : Trie α) (key : List Bool) (v : α) : (t.put v key).count ≤ t.count + 1 := by
    fun_induction Trie.put v key t <;> simp_all [Trie.count] <;> omega
  induction pairs <;> grind [Trie.load, Trie.count]

theorem pruned_drop (t : Trie α) (key : List Bool) (h : Pruned t) : Pruned (t.drop key) := by
  have (here : Option α) (z o : Trie α) (a : Pruned z) (b : Pruned o) :
      Pruned (Trie.join here z o) := by
    fun_cases Trie.join here z o
    · exact .empty
    · exact .fork a b (by grind)
  fun_induction Trie.drop t key <;> cases h <;> grind [Pruned.empty]

/-! ## False statements -/

theorem drop_put : ¬ ∀ (t : Trie Nat) (key : List Bool) (v : Nat) (h : t.get key = none),
    (t.put v key).drop key = t := by
  intro h
  cases h (.fork none .empty .empty) [] 0 rfl

theorem count_union : ¬ ∀ (s t : Trie Nat), (s.union t).count = s.count + t.count := by
  intro h
  exact absurd (h (.fork (some 0) .empty .empty) (.fork (some 0) .empty .empty)) (by decide)
