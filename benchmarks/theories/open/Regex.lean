inductive Re (α : Type) where
  | none | eps | char (c : α) | alt (a b : Re α) | seq (a b : Re α) | star (a : Re α)

inductive Matches {α : Type} : Re α → List α → Prop where
  | eps : Matches .eps []
  | char : Matches (.char c) [c]
  | left : Matches a w → Matches (.alt a b) w
  | right : Matches b w → Matches (.alt a b) w
  | seq : Matches a u → Matches b v → Matches (.seq a b) (u ++ v)
  | stop : Matches (.star a) []
  | more : Matches a u → Matches (.star a) v → Matches (.star a) (u ++ v)

def Re.nullable {α : Type} : Re α → Bool
  | none | char _ => false
  | eps | star _ => true
  | alt a b => a.nullable || b.nullable
  | seq a b => a.nullable && b.nullable

def Re.inhabited {α : Type} : Re α → Bool
  | none => false
  | eps | char _ | star _ => true
  | alt a b => a.inhabited || b.inhabited
  | seq a b => a.inhabited && b.inhabited

def Re.letters {α : Type} : Re α → List α
  | none | eps => []
  | char c => [c]
  | alt a b | seq a b => a.letters ++ b.letters
  | star a => a.letters

def Re.reverse {α : Type} : Re α → Re α
  | alt a b => alt a.reverse b.reverse
  | seq a b => seq b.reverse a.reverse
  | star a => star a.reverse
  | r => r

def Re.map {α β : Type} (f : α → β) : Re α → Re β
  | none => none
  | eps => eps
  | char c => char (f c)
  | alt a b => alt (a.map f) (b.map f)
  | seq a b => seq (a.map f) (b.map f)
  | star a => star (a.map f)

def literal {α : Type} : List α → Re α
  | [] => .eps
  | c :: w => .seq (.char c) (literal w)

def Re.deriv (c : Nat) : Re Nat → Re Nat
  | none | eps => none
  | char d => if c = d then eps else none
  | alt a b => alt (a.deriv c) (b.deriv c)
  | seq a b => if a.nullable then alt (seq (a.deriv c) b) (b.deriv c) else seq (a.deriv c) b
  | star a => seq (a.deriv c) (star a)

def accepts (r : Re Nat) : List Nat → Bool
  | [] => r.nullable
  | c :: w => accepts (r.deriv c) w

/-! ## True statements -/

theorem nullable_iff {α : Type} (r : Re α) : r.nullable = true ↔ Matches r [] := by
  constructor
  · intro h
    induction r with
    | seq a b iha ihb =>
      simp [Re.nullable] at h
      exact .seq (iha h.1) (ihb h.2)
    | _ => grind [Re.nullable, Matches.eps, Matches.left, Matches.right, Matches.stop]
  · generalize e : [] = w
    intro h
    induction h <;> grind [Re.nullable, List.nil_eq_append_iff]

theorem inhabited_of_matches {α : Type} {r : Re α} {w : List α} (h : Matches r w) :
    r.inhabited = true := by
  induction h <;> simp_all [Re.inhabited]

theorem exists_match {α : Type} (r : Re α) (h : r.inhabited = true) : ∃ w, Matches r w := by
  induction r with
  | none => cases h
  | eps => exact ⟨_, .eps⟩
  | char => exact ⟨_, .char⟩
  | star => exact ⟨_, .stop⟩
  | alt a b iha ihb =>
    simp [Re.inhabited] at h
    exact h.elim (fun h => (iha h).imp fun _ => .left) (fun h => (ihb h).imp fun _ => .right)
  | seq a b iha ihb =>
    simp [Re.inhabited] at h
    obtain ⟨⟨_, u⟩, ⟨_, v⟩⟩ := And.intro (iha h.1) (ihb h.2)
    exact ⟨_, .seq u v⟩

theorem letters_of_matches {α : Type} {r : Re α} {w : List α} (h : Matches r w) :
    ∀ c ∈ w, c ∈ r.letters := by
  induction h <;> grind [Re.letters]

theorem star_append {α : Type} {a : Re α} {u v : List α} (hu : Matches (.star a) u)
    (hv : Matches (.star a) v) : Matches (.star a) (u ++ v) := by
  generalize e : Re.star a = r at hu
  induction hu <;> cases e
  · exact hv
  next first _ _ ih => exact List.append_assoc .. ▸ .more first (ih rfl)

theorem star_star {α : Type} {a : Re α} {w : List α} (h : Matches (.star (.star a)) w) :
    Matches (.star a) w := by
  generalize e : Re.star (.star a) = r at h
  induction h <;> cases e
  · exact .stop
  next first _ _ ih => exact star_append first (ih rfl)

theorem star_flatten {α : Type} (a : Re α) (ws : List (List α)) (h : ∀ w ∈ ws, Matches a w) :
    Matches (.star a) ws.flatten := by
  induction ws with
  | nil => exact .stop
  | cons w ws ih => exact .more (h w (by simp)) (ih (by grind))

theorem matches_reverse {α : Type} {r : Re α} {w : List α} (h : Matches r w) :
    Matches r.reverse w.reverse := by
  induction h with
  | eps => exact .eps
  | char => exact .char
  | left _ ih => exact .left ih
  | right _ ih => exact .right ih
  | seq _ _ a b => exact List.reverse_append ▸ .seq b a
  | stop => exact .stop
  | more _ _ a b => simpa [Re.reverse] using star_append b (.more a .stop)

theorem matches_map {α β : Type} (f : α → β) {r : Re α} {w : List α} (h : Matches r w) :
    Matches (r.map f) (w.map f) := by
  induction h with
  | eps => exact .eps
  | char => exact .char
  | left _ ih => exact .left ih
  | right _ ih => exact .right ih
  | seq _ _ a b => exact List.map_append ▸ .seq a b
  | stop => exact .stop
  | more _ _ a b => exact List.map_append ▸ .more a b

theorem matches_literal {α : Type} (u w : List α) : Matches (literal u) w ↔ w = u := by
  induction u generalizing w with
  | nil => exact ⟨fun h => by cases h; rfl, by rintro rfl; exact .eps⟩
  | cons c u ih =>
    refine ⟨fun h => ?_, by rintro rfl; exact .seq .char ((ih u).2 rfl)⟩
    cases h with
    | seq a b => cases a; simp [(ih _).1 b]

theorem deriv_sound (c : Nat) (r : Re Nat) (w : List Nat) (h : Matches (r.deriv c) w) :
    Matches r (c :: w) := by
  fun_induction Re.deriv c r generalizing w with
  | case3 => cases h; exact .char
  | case5 a b iha ihb =>
    cases h with
    | left h => exact .left (iha _ h)
    | right h => exact .right (ihb _ h)
  | case6 a b n iha ihb =>
    cases h with
    | left h => cases h with | seq u v => exact .seq (iha _ u) v
    | right h => exact .seq ((nullable_iff a).1 n) (ihb _ h)
  | case7 a b _ ih => cases h with | seq u v => exact .seq (ih _ u) v
  | case8 a ih => cases h with | seq u v => exact .more (ih _ u) v
  | _ => cases h

theorem accepts_sound (r : Re Nat) (w : List Nat) (h : accepts r w = true) : Matches r w := by
  induction w generalizing r with
  | nil => exact (nullable_iff r).1 h
  | cons c w ih => exact deriv_sound c r w (ih _ h)

theorem accepts_alt (a b : Re Nat) (w : List Nat) :
    accepts (.alt a b) w = (accepts a w || accepts b w) := by
  induction w generalizing a b <;> simp_all [accepts, Re.nullable, Re.deriv]

/-! ## False statements -/

theorem star_alt : ¬ ∀ (a b : Re Nat) (w : List Nat) (h : accepts (.star (.alt a b)) w = true),
    accepts (.alt (.star a) (.star b)) w = true := by
  intro h
  exact absurd (h (.char 0) (.char 1) [0, 1] (by decide)) (by decide)

theorem matches_seq_self : ¬ ∀ {α : Type} (r : Re α) (w : List α) (h : Matches r w),
    Matches (.seq r r) w := by
  intro h
  have := h (.char 0) [0] .char
  generalize e : [0] = w at this
  cases this with
  | seq u v => cases u; cases v; cases e

theorem reverse_same : ¬ ∀ (r : Re Nat) (w : List Nat), accepts r.reverse w = accepts r w := by
  intro h
  exact absurd (h (.seq (.char 0) (.char 1)) [0, 1]) (by decide)
