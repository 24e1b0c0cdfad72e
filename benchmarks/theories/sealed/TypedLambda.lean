inductive Ty where
  | unit | arrow (a b : Ty)
  deriving DecidableEq

inductive Tm where
  | star | var (i : Nat) | lam (a : Ty) (body : Tm) | app (f x : Tm)
  deriving DecidableEq

def Tm.lift (cut : Nat) : Tm → Tm
  | star => star
  | var i => if i < cut then var i else var (i + 1)
  | lam a body => lam a (body.lift (cut + 1))
  | app f x => app (f.lift cut) (x.lift cut)

def Tm.subst (k : Nat) (s : Tm) : Tm → Tm
  | star => star
  | var i => if i < k then var i else if i = k then s else var (i - 1)
  | lam a body => lam a (subst (k + 1) (s.lift 0) body)
  | app f x => app (subst k s f) (subst k s x)

def Tm.bounded (n : Nat) : Tm → Bool
  | star => true
  | var i => i < n
  | lam _ body => body.bounded (n + 1)
  | app f x => f.bounded n && x.bounded n

inductive Has : List Ty → Tm → Ty → Prop where
  | star : Has ctx .star .unit
  | var : ctx[i]? = some a → Has ctx (.var i) a
  | lam : Has (a :: ctx) body b → Has ctx (.lam a body) (.arrow a b)
  | app : Has ctx f (.arrow a b) → Has ctx x a → Has ctx (.app f x) b

def infer (ctx : List Ty) : Tm → Option Ty
  | .star => some .unit
  | .var i => ctx[i]?
  | .lam a body => (infer (a :: ctx) body).map (.arrow a)
  | .app f x =>
    match infer ctx f with
    | some (.arrow a b) => if infer ctx x = some a then some b else none
    | _ => none

def Tm.isValue : Tm → Bool
  | star | lam _ _ => true
  | _ => false

inductive Reduces : Tm → Tm → Prop where
  | beta : Reduces (.app (.lam a body) x) (Tm.subst 0 x body)
  | head : Reduces f g → Reduces (.app f x) (.app g x)

/-! ## True statements -/

theorem subst_lift (k : Nat) (s t : Tm) : Tm.subst k s (t.lift k) = t := by
  induction t generalizing k s <;> grind [Tm.subst, Tm.lift]

theorem lift_lift (t : Tm) (k : Nat) : (t.lift k).lift 0 = (t.lift 0).lift (k + 1) := by
  have (j : Nat) (_ : j ≤ k) : (t.lift k).lift j = (t.lift j).lift (k + 1) := by
    induction t generalizing j k <;> grind [Tm.lift]
  exact this 0 (by omega)

theorem lift_closed (t : Tm) (k : Nat) (h : t.bounded 0 = true) : t.lift k = t := by
  have (t : Tm) (n k : Nat) (_ : n ≤ k) (_ : t.bounded n = true) : t.lift k = t := by
    induction t generalizing n k <;> grind [Tm.lift, Tm.bounded]
  exact this t 0 k (by omega) h

theorem has_bounded {ctx : List Ty} {t : Tm} {a : Ty} (h : Has ctx t a) :
    t.bounded ctx.length = true := by
  induction h <;> grind [Tm.bounded]

theorem infer_complete {ctx : List Ty} {t : Tm} {a : Ty} (h : Has ctx t a) :
    infer ctx t = some a := by
  induction h <;> simp_all [infer]

theorem infer_sound (ctx : List Ty) (t : Tm) (a : Ty) (h : infer ctx t = some a) :
    Has ctx t a := by
  fun_induction infer ctx t generalizing a <;> grind [Has.star, Has.var, Has.lam, Has.app,
    Option.map_eq_some_iff]

theorem type_unique {ctx : List Ty} {t : Tm} {a b : Ty} (p : Has ctx t a) (q : Has ctx t b) :
    a = b := by
  simpa [infer_complete p] using infer_complete q

theorem no_self_application (ctx : List Ty) (t : Tm) (a : Ty) : ¬ Has ctx (.app t t) a := by
  intro h
  cases h with
  | app f x =>
    have := congrArg sizeOf (type_unique f x)
    simp at this
    omega

private theorem infer_lift (pre ctx : List Ty) (b : Ty) (t : Tm) :
    infer (pre ++ b :: ctx) (t.lift pre.length) = infer (pre ++ ctx) t := by
  induction t generalizing pre with
  | lam a body ih => simpa [Tm.lift, infer] using congrArg (·.map (Ty.arrow a)) (ih (a :: pre))
  | var i => grind [Tm.lift, infer]
  | _ => simp_all [Tm.lift, infer]

theorem weaken {ctx : List Ty} {t : Tm} {a : Ty} (b : Ty) (h : Has ctx t a) :
    Has (b :: ctx) (t.lift 0) a := by
  exact infer_sound _ _ _ ((infer_lift [] ctx b t).trans (infer_complete h))

private theorem infer_subst (pre ctx : List Ty) (b : Ty) (s t : Tm)
    (h : infer (pre ++ ctx) s = some b) :
    infer (pre ++ ctx) (Tm.subst pre.length s t) = infer (pre ++ b :: ctx) t := by
  induction t generalizing pre s with
  | lam a body ih =>
    have := ih (a :: pre) (s.lift 0) ((infer_lift [] _ a s).trans h)
    simp_all [Tm.subst, infer]
  | var i => grind [Tm.subst, infer]
  | star => rfl
  | app f x ihf ihx => simp only [Tm.subst, infer, ihf pre s h, ihx pre s h]

theorem subject_reduction {ctx : List Ty} {t u : Tm} {a : Ty} (h : Has ctx t a)
    (r : Reduces t u) : Has ctx u a := by
  induction r generalizing a with
  | head _ ih => cases h with | app f x => exact .app (ih f) x
  | beta =>
    cases h with
    | app f x =>
      cases f with
      | lam body =>
        exact infer_sound _ _ _
          ((infer_subst [] _ _ _ _ (infer_complete x)).trans (infer_complete body))

theorem not_stuck {t : Tm} {a : Ty} (h : Has [] t a) : t.isValue = true ∨ ∃ u, Reduces t u := by
  induction t generalizing a with
  | star | lam => exact .inl rfl
  | var => cases h; simp_all
  | app f x ih =>
    cases h with
    | app hf =>
      obtain v | ⟨g, r⟩ := ih hf
      · cases hf <;> first | exact .inr ⟨_, .beta⟩ | cases v
      · exact .inr ⟨_, .head r⟩

theorem reduces_unique {t u v : Tm} (p : Reduces t u) (q : Reduces t v) : u = v := by
  induction p generalizing v <;> cases q <;> grind [cases Reduces]

/-! ## False statements -/

theorem subject_expansion : ¬ ∀ (t u : Tm) (a : Ty) (r : Reduces t u) (h : Has [] u a),
    Has [] t a := by
  intro h
  exact absurd (infer_complete (h (.app (.lam .unit .star) (.var 0)) _ _ .beta .star)) (by decide)

theorem lift_comm : ¬ ∀ (t : Tm) (j k : Nat), (t.lift j).lift k = (t.lift k).lift j := by
  intro h
  exact absurd (h (.var 0) 0 1) (by decide)
