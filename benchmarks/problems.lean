/-! The problems of the speed benchmarks: definitions, then theorems, with blank lines between. -/

inductive Tree where
  | leaf
  | node (left : Tree) (key : Nat) (right : Tree)

def Tree.size : Tree → Nat
  | leaf => 0
  | node l _ r => l.size + 1 + r.size

def Tree.depth : Tree → Nat
  | leaf => 0
  | node l _ r => max l.depth r.depth + 1

def Tree.mirror : Tree → Tree
  | leaf => leaf
  | node l k r => node r.mirror k l.mirror

def Tree.keys : Tree → List Nat
  | leaf => []
  | node l k r => l.keys ++ k :: r.keys

def total : List Nat → Nat
  | [] => 0
  | x :: xs => x + total xs

def triangle : Nat → Nat
  | 0 => 0
  | n + 1 => triangle n + (n + 1)

def place (a : Nat) : List Nat → List Nat
  | [] => [a]
  | x :: xs => if a ≤ x then a :: x :: xs else x :: place a xs

def Even (n : Nat) : Prop := ∃ k, n = 2 * k

theorem mirror_twice (t : Tree) : t.mirror.mirror = t := by
  induction t with
  | leaf => rfl
  | node l k r ihl ihr =>
    simp only [Tree.mirror]
    rw [ihl, ihr]

theorem size_mirror (t : Tree) : t.mirror.size = t.size := by
  induction t with
  | leaf => rfl
  | node l k r ihl ihr =>
    simp only [Tree.mirror, Tree.size]
    omega

theorem depth_le_size (t : Tree) : t.depth ≤ t.size := by
  induction t with
  | leaf => exact Nat.le_refl _
  | node l k r ihl ihr =>
    unfold Tree.depth Tree.size
    omega

theorem length_keys (t : Tree) : t.keys.length = t.size := by
  induction t with
  | leaf => rfl
  | node l k r ihl ihr =>
    simp [Tree.keys, Tree.size, ihl, ihr]
    omega

theorem total_append (xs ys : List Nat) : total (xs ++ ys) = total xs + total ys := by
  induction xs with
  | nil => simp [total]
  | cons x xs ih =>
    rw [List.cons_append, total, total, ih]
    exact (Nat.add_assoc _ _ _).symm

theorem le_total_of_mem (xs : List Nat) (a : Nat) (h : a ∈ xs) : a ≤ total xs := by
  induction xs with
  | nil => cases h
  | cons x xs ih =>
    rw [total]
    rcases List.mem_cons.mp h with rfl | hx
    · exact Nat.le_add_right _ _
    · have := ih hx
      omega

theorem twice_triangle (n : Nat) : 2 * triangle n = n * (n + 1) := by
  induction n with
  | zero => rfl
  | succ n ih =>
    rw [triangle, Nat.mul_add, ih]
    rw [← Nat.add_mul]
    exact Nat.mul_comm _ _

theorem length_place (a : Nat) (xs : List Nat) : (place a xs).length = xs.length + 1 := by
  induction xs with
  | nil => rfl
  | cons x xs ih =>
    unfold place
    split
    · rfl
    · simp [ih]

theorem mem_place (a b : Nat) (xs : List Nat) : b ∈ place a xs ↔ b = a ∨ b ∈ xs := by
  induction xs with
  | nil => simp [place]
  | cons x xs ih =>
    unfold place
    split
    · simp
    · simp only [List.mem_cons, ih]
      exact or_left_comm

theorem even_add (a b : Nat) (ha : Even a) (hb : Even b) : Even (a + b) := by
  obtain ⟨j, hj⟩ := ha
  obtain ⟨k, hk⟩ := hb
  refine ⟨j + k, ?_⟩
  omega

theorem even_mul (a b : Nat) (ha : Even a) : Even (a * b) := by
  obtain ⟨k, hk⟩ := ha
  refine ⟨k * b, ?_⟩
  rw [hk]
  exact Nat.mul_assoc 2 k b

theorem distribute (p q r : Prop) : p ∧ (q ∨ r) ↔ p ∧ q ∨ p ∧ r := by
  constructor
  · rintro ⟨hp, hq | hr⟩
    · exact Or.inl ⟨hp, hq⟩
    · exact Or.inr ⟨hp, hr⟩
  · rintro (⟨hp, hq⟩ | ⟨hp, hr⟩)
    · exact ⟨hp, Or.inl hq⟩
    · exact ⟨hp, Or.inr hr⟩

theorem compose_injective {α β γ : Type} (f : α → β) (g : β → γ) (hf : ∀ a b, f a = f b → a = b)
    (hg : ∀ a b, g a = g b → a = b) : ∀ a b, g (f a) = g (f b) → a = b := by
  intro a b h
  apply hf
  apply hg
  exact h

theorem divides_combination (d a b x y : Nat) (ha : d ∣ a) (hb : d ∣ b) : d ∣ a * x + b * y := by
  apply Nat.dvd_add
  · exact Nat.dvd_trans ha (Nat.dvd_mul_right a x)
  · exact Nat.dvd_trans hb (Nat.dvd_mul_right b y)

theorem square_grows (a b : Nat) (h : a < b) : a * a < b * b := by
  have h₁ : a * a ≤ a * b := Nat.mul_le_mul_left a (Nat.le_of_lt h)
  have h₂ : 0 < b := by omega
  have h₃ : a * b < b * b := Nat.mul_lt_mul_of_pos_right h h₂
  exact Nat.lt_of_le_of_lt h₁ h₃

theorem below_power (n : Nat) : n + 1 ≤ 2 ^ n := by
  induction n with
  | zero => decide
  | succ n ih =>
    rw [Nat.pow_succ]
    omega

theorem filter_map_length {α β : Type} (f : α → β) (p : β → Bool) (xs : List α) :
    ((xs.map f).filter p).length ≤ xs.length := by
  have h := List.length_filter_le p (xs.map f)
  rw [List.length_map] at h
  exact h

theorem bind_some_exists {α β : Type} (o : Option α) (f : α → Option β) (b : β)
    (h : o.bind f = some b) : ∃ a, o = some a := by
  cases o with
  | none => contradiction
  | some a =>
    refine ⟨a, ?_⟩
    rfl

theorem nearer_middle (x y : Int) (h : x < y) : ∃ m, x ≤ m ∧ m < y ∧ 2 * m ≤ x + y := by
  refine ⟨x, ?_, ?_, ?_⟩
  · exact Int.le_refl x
  · exact h
  · omega

theorem reverse_around {α : Type} (xs ys : List α) (a : α) :
    (xs ++ a :: ys).reverse = ys.reverse ++ a :: xs.reverse := by
  rw [List.reverse_append]
  rw [List.reverse_cons]
  rw [List.append_assoc]
  rfl
