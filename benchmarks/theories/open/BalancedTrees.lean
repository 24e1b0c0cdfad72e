inductive Color where
  | red | black
  deriving DecidableEq

inductive RB where
  | leaf | node (c : Color) (l : RB) (k : Nat) (r : RB)

def RB.keys : RB → List Nat
  | leaf => []
  | node _ l k r => l.keys ++ k :: r.keys

def RB.height : RB → Nat
  | leaf => 0
  | node _ l _ r => max l.height r.height + 1

def RB.shortest : RB → Nat
  | leaf => 0
  | node _ l _ r => min l.shortest r.shortest + 1

def RB.mirror : RB → RB
  | leaf => leaf
  | node c l k r => node c r.mirror k l.mirror

def balanceLeft : RB → Nat → RB → RB
  | .node .red (.node .red a x b) y c, z, d => .node .red (.node .black a x b) y (.node .black c z d)
  | .node .red a x (.node .red b y c), z, d => .node .red (.node .black a x b) y (.node .black c z d)
  | l, k, r => .node .black l k r

def balanceRight : RB → Nat → RB → RB
  | a, x, .node .red (.node .red b y c) z d => .node .red (.node .black a x b) y (.node .black c z d)
  | a, x, .node .red b y (.node .red c z d) => .node .red (.node .black a x b) y (.node .black c z d)
  | l, k, r => .node .black l k r

def RB.ins (a : Nat) : RB → RB
  | leaf => node .red leaf a leaf
  | node .red l k r =>
    if a < k then node .red (l.ins a) k r else if k < a then node .red l k (r.ins a) else node .red l k r
  | node .black l k r =>
    if a < k then balanceLeft (l.ins a) k r else if k < a then balanceRight l k (r.ins a) else node .black l k r

def RB.blacken : RB → RB
  | leaf => leaf
  | node _ l k r => node .black l k r

def RB.add (t : RB) (a : Nat) : RB := (t.ins a).blacken

def RB.fold {β : Type} (f : β → Nat → β) (start : β) : RB → β
  | leaf => start
  | node _ l k r => r.fold f (f (l.fold f start) k)

def RB.least : RB → Option Nat
  | leaf => none
  | node _ leaf k _ => some k
  | node _ l _ _ => l.least

def perfect : Nat → RB
  | 0 => .leaf
  | n + 1 => .node .black (perfect n) n (perfect n)

inductive Balanced : RB → Color → Nat → Prop where
  | leaf : Balanced .leaf .black 0
  | red : Balanced l .black n → Balanced r .black n → Balanced (.node .red l k r) .red n
  | black : Balanced l c n → Balanced r c' n → Balanced (.node .black l k r) .black (n + 1)

/-! ## True statements -/

private theorem keys_balanceLeft (l r : RB) (k : Nat) :
    (balanceLeft l k r).keys = l.keys ++ k :: r.keys := by
  fun_cases balanceLeft l k r <;> simp [RB.keys]

private theorem keys_balanceRight (l r : RB) (k : Nat) :
    (balanceRight l k r).keys = l.keys ++ k :: r.keys := by
  fun_cases balanceRight l k r <;> simp [RB.keys]

private theorem keys_blacken (t : RB) : t.blacken.keys = t.keys := by
  cases t <;> rfl

private theorem mem_ins (t : RB) (a x : Nat) : x ∈ (t.ins a).keys ↔ x = a ∨ x ∈ t.keys := by
  fun_induction RB.ins a t <;> grind [RB.keys, keys_balanceLeft, keys_balanceRight]

theorem mem_add (t : RB) (a x : Nat) : x ∈ (t.add a).keys ↔ x = a ∨ x ∈ t.keys := by
  rw [RB.add, keys_blacken, mem_ins]

theorem length_ins (t : RB) (a : Nat) : (t.ins a).keys.length ≤ t.keys.length + 1 := by
  fun_induction RB.ins a t <;> grind [RB.keys, keys_balanceLeft, keys_balanceRight]

theorem ordered_ins (t : RB) (a : Nat) (h : t.keys.Pairwise (· < ·)) :
    (t.ins a).keys.Pairwise (· < ·) := by
  fun_induction RB.ins a t <;>
    simp_all [RB.keys, keys_balanceLeft, keys_balanceRight, List.pairwise_append, mem_ins] <;> grind

theorem balanced_unique {t : RB} {c c' : Color} {n n' : Nat} (h : Balanced t c n)
    (h' : Balanced t c' n') : n = n' := by
  induction h generalizing c' n' <;> cases h' <;> grind

theorem balanced_mirror {t : RB} {c : Color} {n : Nat} (h : Balanced t c n) :
    Balanced t.mirror c n := by
  induction h <;> constructor <;> assumption

theorem height_le {t : RB} {c : Color} {n : Nat} (h : Balanced t c n) : t.height ≤ 2 * n + 1 := by
  have : t.height ≤ 2 * n + (if c = .red then 1 else 0) := by
    induction h <;> grind [RB.height]
  grind

theorem height_le_shortest {t : RB} {c : Color} {n : Nat} (h : Balanced t c n) :
    t.height ≤ 2 * t.shortest + 1 := by
  have : n ≤ t.shortest := by
    induction h <;> grind [RB.shortest]
  have := height_le h
  omega

theorem balanced_size {t : RB} {c : Color} {n : Nat} (h : Balanced t c n) :
    2 ^ n ≤ t.keys.length + 1 := by
  induction h <;> grind [RB.keys]

theorem balanced_blacken {t : RB} {c : Color} {n : Nat} (h : Balanced t c n) :
    ∃ m, Balanced t.blacken .black m := by
  cases h with
  | leaf => exact ⟨_, .leaf⟩
  | red l r => exact ⟨_, .black l r⟩
  | black l r => exact ⟨_, .black l r⟩

theorem fold_keys (t : RB) : t.fold (fun seen k => k :: seen) [] = t.keys.reverse := by
  have (start : List Nat) : t.fold (fun seen k => k :: seen) start = t.keys.reverse ++ start := by
    induction t generalizing start <;> simp_all [RB.fold, RB.keys]
  simpa using this []

theorem least_eq_head (t : RB) : t.least = t.keys.head? := by
  fun_induction RB.least t with
  | case3 c l k r _ ih => cases l <;> grind [RB.keys]
  | _ => simp [RB.keys]

theorem least_mirror (t : RB) : t.mirror.least = t.keys.getLast? := by
  have : t.mirror.keys = t.keys.reverse := by
    induction t <;> simp_all [RB.mirror, RB.keys]
  simp [least_eq_head, this]

theorem length_perfect (n : Nat) : (perfect n).keys.length = 2 ^ n - 1 := by
  have : (perfect n).keys.length + 1 = 2 ^ n := by
    induction n <;> grind [perfect, RB.keys]
  omega

/-! ## False statements -/

theorem balanced_ins : ¬ ∀ {t : RB} {c : Color} {n : Nat} (a : Nat) (h : Balanced t c n),
    ∃ c', Balanced (t.ins a) c' n := by
  intro h
  obtain ⟨_, b⟩ := h (t := .node .red .leaf 1 .leaf) 0 (.red .leaf .leaf)
  change Balanced (.node .red (.node .red .leaf 0 .leaf) 1 .leaf) _ _ at b
  cases b with
  | red l _ => cases l

theorem height_add : ¬ ∀ (t : RB) (a : Nat), t.height ≤ (t.add a).height := by
  intro h
  exact absurd (h (.node .black (.node .red (.node .red .leaf 0 .leaf) 0 .leaf) 1 .leaf) 0) (by decide)

theorem add_comm : ¬ ∀ (t : RB) (a b : Nat), (t.add a).add b = (t.add b).add a := by
  intro h
  simpa [RB.add, RB.ins, RB.blacken, balanceLeft, balanceRight] using h .leaf 0 1
