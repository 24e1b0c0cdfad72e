inductive Heap where
  | nil | node (l : Heap) (v : Nat) (r : Heap)

def Heap.size : Heap → Nat
  | nil => 0
  | node l _ r => l.size + r.size + 1

def Heap.rank : Heap → Nat
  | nil => 0
  | node _ _ r => r.rank + 1

def Heap.elems : Heap → List Nat
  | nil => []
  | node l v r => v :: (l.elems ++ r.elems)

def Heap.make (a : Heap) (v : Nat) (b : Heap) : Heap :=
  if b.rank ≤ a.rank then node a v b else node b v a

def Heap.meld : Heap → Heap → Heap
  | nil, b => b
  | a, nil => a
  | node l v r, node l' v' r' =>
    if v ≤ v' then make l v (meld r (node l' v' r')) else make l' v' (meld (node l v r) r')

def Heap.add (h : Heap) (a : Nat) : Heap := meld (node nil a nil) h

def Heap.top : Heap → Option Nat
  | nil => none
  | node _ v _ => some v

def Heap.rest : Heap → Heap
  | nil => nil
  | node l _ r => meld l r

def Heap.ofList (xs : List Nat) : Heap := xs.foldl add nil

def Heap.above (a : Nat) : Heap → Bool
  | nil => true
  | node _ v _ => a ≤ v

inductive Ordered : Heap → Prop where
  | nil : Ordered .nil
  | node : l.above v → r.above v → Ordered l → Ordered r → Ordered (.node l v r)

def Heap.Leftist : Heap → Prop
  | nil => True
  | node l _ r => r.rank ≤ l.rank ∧ l.Leftist ∧ r.Leftist

def Heap.braunAdd (a : Nat) : Heap → Heap
  | nil => node nil a nil
  | node l v r => if a ≤ v then node (r.braunAdd v) a l else node (r.braunAdd a) v l

def Heap.braun : Heap → Bool
  | nil => true
  | node l _ r => (l.size == r.size || l.size == r.size + 1) && l.braun && r.braun

/-! ## True statements -/

theorem size_meld (a b : Heap) : (a.meld b).size = a.size + b.size := by
  fun_induction Heap.meld a b <;> grind [Heap.make, Heap.size]

theorem count_meld (x : Nat) (a b : Heap) :
    (a.meld b).elems.count x = a.elems.count x + b.elems.count x := by
  have make (l : Heap) (v : Nat) (r : Heap) :
      (Heap.make l v r).elems.count x = (Heap.node l v r).elems.count x := by
    grind [Heap.make, Heap.elems]
  fun_induction Heap.meld a b <;> grind [Heap.elems]

private theorem mem_meld (x : Nat) (a b : Heap) :
    x ∈ (a.meld b).elems ↔ x ∈ a.elems ∨ x ∈ b.elems := by
  simp only [← List.count_pos_iff, count_meld]
  omega

theorem leftist_meld (a b : Heap) (ha : a.Leftist) (hb : b.Leftist) : (a.meld b).Leftist := by
  fun_induction Heap.meld a b <;> grind [Heap.make, Heap.Leftist]

private theorem ordered_node (l r : Heap) (v : Nat) :
    Ordered (.node l v r) ↔ l.above v ∧ r.above v ∧ Ordered l ∧ Ordered r := by
  grind [Ordered]

private theorem above_meld (x : Nat) (a b : Heap) (ha : a.above x) (hb : b.above x) :
    (a.meld b).above x := by
  fun_cases Heap.meld a b <;> grind [Heap.make, Heap.above]

theorem ordered_meld (a b : Heap) (ha : Ordered a) (hb : Ordered b) : Ordered (a.meld b) := by
  fun_induction Heap.meld a b <;> grind [Heap.make, Heap.above, ordered_node, above_meld]

private theorem above_elems (h : Heap) (o : Ordered h) (m : Nat) (t : h.above m) :
    ∀ x ∈ h.elems, m ≤ x := by
  induction o generalizing m <;> grind [Heap.above, Heap.elems]

theorem top_least (h : Heap) (m x : Nat) (o : Ordered h) (t : h.top = some m) (hx : x ∈ h.elems) :
    m ≤ x := by
  exact above_elems h o m (by cases h <;> grind [Heap.top, Heap.above]) x hx

theorem size_ofList (xs : List Nat) : (Heap.ofList xs).size = xs.length := by
  have (h : Heap) : (xs.foldl Heap.add h).size = h.size + xs.length := by
    induction xs generalizing h <;> grind [Heap.add, size_meld, Heap.size]
  simpa [Heap.ofList, Heap.size] using this .nil

theorem mem_ofList (x : Nat) (xs : List Nat) : x ∈ (Heap.ofList xs).elems ↔ x ∈ xs := by
  have (h : Heap) : x ∈ (xs.foldl Heap.add h).elems ↔ x ∈ h.elems ∨ x ∈ xs := by
    induction xs generalizing h <;> grind [Heap.add, mem_meld, Heap.elems]
  simpa [Heap.ofList, Heap.elems] using this .nil

theorem ordered_ofList (xs : List Nat) : Ordered (Heap.ofList xs) := by
  have (h : Heap) (o : Ordered h) : Ordered (xs.foldl Heap.add h) := by
    induction xs generalizing h with
    | nil => exact o
    | cons x xs ih => exact ih _ (ordered_meld _ _ (.node rfl rfl .nil .nil) o)
  exact this _ .nil

theorem rank_log (h : Heap) (l : h.Leftist) : 2 ^ h.rank ≤ h.size + 1 := by
  induction h with
  | nil => simp [Heap.rank]
  | node a v b iha ihb =>
    have := Nat.pow_le_pow_right (n := 2) (by omega) l.1
    grind [Heap.rank, Heap.size, Heap.Leftist]

theorem length_rest (h : Heap) : h.rest.elems.length = h.size - 1 := by
  have (h : Heap) : h.elems.length = h.size := by
    induction h <;> grind [Heap.elems, Heap.size]
  cases h <;> grind [Heap.rest, size_meld, Heap.size]

theorem braun_add (a : Nat) (h : Heap) (b : h.braun = true) : (h.braunAdd a).braun = true := by
  have (a : Nat) (h : Heap) : (h.braunAdd a).size = h.size + 1 := by
    fun_induction Heap.braunAdd a h <;> grind [Heap.size]
  fun_induction Heap.braunAdd a h <;> grind [Heap.braun, Heap.size]

theorem ordered_braunAdd (a : Nat) (h : Heap) (o : Ordered h) : Ordered (h.braunAdd a) := by
  have added (x a : Nat) (h : Heap) (_ : x ≤ a) (_ : h.above x) : (h.braunAdd a).above x := by
    cases h <;> grind [Heap.braunAdd, Heap.above]
  have lower (x y : Nat) (h : Heap) (_ : x ≤ y) (_ : h.above y) : h.above x := by
    cases h <;> grind [Heap.above]
  induction o generalizing a with
  | nil => exact .node rfl rfl .nil .nil
  | node hl hr ol _ _ ih =>
    unfold Heap.braunAdd
    split
    next le => exact .node (added _ _ _ le (lower _ _ _ le hr)) (lower _ _ _ le hl) (ih _) ol
    next => exact .node (added _ _ _ (by omega) hr) hl (ih _) ol

/-! ## False statements -/

theorem meld_comm : ¬ ∀ (a b : Heap) (ha : Ordered a) (hb : Ordered b), a.meld b = b.meld a := by
  intro h
  have leaf (v : Nat) : Ordered (.node .nil v .nil) := .node rfl rfl .nil .nil
  simpa [Heap.meld, Heap.make, Heap.rank]
    using h _ (.node (.node .nil 0 .nil) 0 .nil) (leaf 0) (.node rfl rfl (leaf 0) .nil)

theorem leftist_heavier : ¬ ∀ (l r : Heap) (v : Nat) (h : (Heap.node l v r).Leftist),
    r.size ≤ l.size := by
  intro h
  simpa [Heap.Leftist, Heap.rank, Heap.size]
    using h (.node .nil 0 .nil) (.node (.node .nil 0 .nil) 0 .nil) 0
