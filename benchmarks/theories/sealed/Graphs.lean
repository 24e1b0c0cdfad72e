abbrev Graph := List (Nat × Nat)

def successors (g : Graph) (u : Nat) : List Nat :=
  match g with
  | [] => []
  | (a, b) :: rest => if a = u then b :: successors rest u else successors rest u

def transpose : Graph → Graph
  | [] => []
  | (a, b) :: rest => (b, a) :: transpose rest

inductive Reach (g : Graph) : Nat → Nat → Prop where
  | here : Reach g u u
  | edge : (u, v) ∈ g → Reach g v w → Reach g u w

def isWalk (g : Graph) : Nat → List Nat → Bool
  | _, [] => true
  | u, v :: rest => g.contains (u, v) && isWalk g v rest

def endOf : Nat → List Nat → Nat
  | u, [] => u
  | _, v :: rest => endOf v rest

def within (g : Graph) : Nat → Nat → Nat → Bool
  | 0, u, w => u == w
  | n + 1, u, w => u == w || (successors g u).any fun v => within g n v w

def explore (g : Graph) : Nat → List Nat → List Nat → List Nat
  | 0, _, seen => seen
  | _, [], seen => seen
  | fuel + 1, u :: todo, seen =>
    if u ∈ seen then explore g fuel todo seen
    else explore g fuel (successors g u ++ todo) (u :: seen)

def degreeSum (g : Graph) : Nat → Nat
  | 0 => 0
  | n + 1 => degreeSum g n + (successors g n).length

def chain : Nat → Graph
  | 0 => []
  | n + 1 => (n, n + 1) :: chain n

def proper (colour : Nat → Bool) (g : Graph) : Bool := g.all fun e => colour e.1 != colour e.2

/-! ## True statements -/

private theorem mem_successors (g : Graph) (u v : Nat) : v ∈ successors g u ↔ (u, v) ∈ g := by
  fun_induction successors g u <;> grind

theorem reach_trans {g : Graph} {u v w : Nat} (a : Reach g u v) (b : Reach g v w) :
    Reach g u w := by
  induction a with
  | here => exact b
  | edge e _ ih => exact .edge e (ih b)

theorem reach_append (g extra : Graph) (u v : Nat) (h : Reach g u v) : Reach (extra ++ g) u v := by
  induction h with
  | here => exact .here
  | edge e _ ih => exact .edge (by simp [e]) ih

theorem reach_transpose (g : Graph) (u v : Nat) (h : Reach g u v) : Reach (transpose g) v u := by
  have flip (g : Graph) (a b : Nat) (_ : (a, b) ∈ g) : (b, a) ∈ transpose g := by
    fun_induction transpose g <;> grind
  induction h with
  | here => exact .here
  | edge e _ ih => exact reach_trans ih (.edge (flip _ _ _ e) .here)

theorem reach_iff_walk (g : Graph) (u w : Nat) :
    Reach g u w ↔ ∃ p, isWalk g u p = true ∧ endOf u p = w := by
  constructor
  · intro h
    induction h with
    | here => exact ⟨[], rfl, rfl⟩
    | @edge _ v _ e _ ih =>
      obtain ⟨p, a, b⟩ := ih
      exact ⟨v :: p, by simp [isWalk, e, a], b⟩
  · rintro ⟨p, h, rfl⟩
    induction p generalizing u with
    | nil => exact .here
    | cons v p ih =>
      simp [isWalk] at h
      exact .edge h.1 (ih v h.2)

theorem isWalk_append (g : Graph) (u : Nat) (p q : List Nat) :
    isWalk g u (p ++ q) = (isWalk g u p && isWalk g (endOf u p) q) := by
  induction p generalizing u <;> simp_all [isWalk, endOf, Bool.and_assoc]

theorem within_sound (g : Graph) (n u w : Nat) (h : within g n u w = true) : Reach g u w := by
  induction n generalizing u with
  | zero => simp [within] at h; exact h ▸ .here
  | succ n ih =>
    simp [within, mem_successors] at h
    obtain rfl | ⟨v, e, r⟩ := h
    · exact .here
    · exact .edge e (ih v r)

theorem within_complete (g : Graph) (u w : Nat) (h : Reach g u w) :
    ∃ n, within g n u w = true := by
  induction h with
  | here => exact ⟨0, by simp [within]⟩
  | edge e _ ih =>
    obtain ⟨n, r⟩ := ih
    refine ⟨n + 1, ?_⟩
    simp [within, mem_successors]
    exact .inr ⟨_, e, r⟩

theorem explore_nodup (g : Graph) (fuel u : Nat) : (explore g fuel [u] []).Nodup := by
  have (todo seen : List Nat) (_ : seen.Nodup) : (explore g fuel todo seen).Nodup := by
    fun_induction explore g fuel todo seen <;> simp_all
  exact this _ _ .nil

theorem explore_sound (g : Graph) (fuel u w : Nat) (h : w ∈ explore g fuel [u] []) :
    Reach g u w := by
  have (todo seen : List Nat) (h : w ∈ explore g fuel todo seen) :
      w ∈ seen ∨ ∃ v ∈ todo, Reach g v w := by
    clear ‹w ∈ explore g fuel [u] []›
    have : Reach g w w := .here
    have (a b : Nat) (e : b ∈ successors g a) (r : Reach g b w) : Reach g a w :=
      .edge ((mem_successors g a b).1 e) r
    fun_induction explore g fuel todo seen <;> grind
  simpa using this _ _ h

theorem degreeSum_edges (g : Graph) (n : Nat) (h : ∀ e ∈ g, e.1 < n) :
    degreeSum g n = g.length := by
  have empty (n : Nat) : degreeSum [] n = 0 := by
    induction n <;> simp_all [degreeSum, successors]
  have more (a b : Nat) (g : Graph) (n : Nat) :
      degreeSum ((a, b) :: g) n = degreeSum g n + if a < n then 1 else 0 := by
    induction n <;> grind [degreeSum, successors]
  induction g with
  | nil => exact empty n
  | cons e g ih => have := h e (by simp); obtain ⟨a, b⟩ := e; grind

theorem chain_connected (n : Nat) : Reach (chain n) 0 n := by
  induction n with
  | zero => exact .here
  | succ n ih =>
    exact reach_trans (reach_append _ [(n, n + 1)] _ _ ih) (.edge (by simp [chain]) .here)

theorem chain_forward (n u v : Nat) (h : Reach (chain n) u v) : u ≤ v := by
  have (n a b : Nat) (_ : (a, b) ∈ chain n) : a ≤ b := by
    induction n <;> grind [chain]
  induction h <;> grind

theorem closed_walk_even (colour : Nat → Bool) (g : Graph) (u : Nat) (p : List Nat)
    (c : proper colour g = true) (w : isWalk g u p = true) (e : endOf u p = u) :
    p.length % 2 = 0 := by
  have (u : Nat) (p : List Nat) (w : isWalk g u p = true) :
      colour (endOf u p) = colour u ↔ p.length % 2 = 0 := by
    simp [proper] at c
    induction p generalizing u with
    | nil => simp [endOf]
    | cons v p ih =>
      simp [isWalk] at w
      have := c _ _ w.1
      have := ih v w.2
      cases _ : colour u <;> cases _ : colour v <;> grind [endOf]
  exact (this u p w).1 (by rw [e])

/-! ## False statements -/

theorem reach_split : ¬ ∀ (g k : Graph) (u v : Nat) (h : Reach (g ++ k) u v),
    Reach g u v ∨ Reach k u v := by
  intro h
  have one (a b u v : Nat) (r : Reach [(a, b)] u v) : u = v ∨ u = a ∧ v = b := by
    induction r <;> grind
  have := h [(0, 1)] [(1, 2)] 0 2 (.edge (v := 1) (by simp) (.edge (by simp) .here))
  grind

theorem explore_complete : ¬ ∀ (g : Graph) (n u w : Nat) (h : within g n u w = true),
    w ∈ explore g (n + 1) [u] [] := by
  intro h
  exact absurd (h [(0, 0), (0, 1)] 1 0 1 (by decide)) (by decide)
