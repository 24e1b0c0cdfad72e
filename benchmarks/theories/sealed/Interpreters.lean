abbrev Store := Nat → Nat

def Store.put (s : Store) (x v : Nat) : Store := fun y => if y = x then v else s y

inductive Term where
  | num (n : Nat) | ref (x : Nat) | plus (a b : Term) | minus (a b : Term)

def Term.value (s : Store) : Term → Nat
  | num n => n
  | ref x => s x
  | plus a b => a.value s + b.value s
  | minus a b => a.value s - b.value s

def Term.replace (x : Nat) (t : Term) : Term → Term
  | num n => num n
  | ref y => if y = x then t else ref y
  | plus a b => plus (replace x t a) (replace x t b)
  | minus a b => minus (replace x t a) (replace x t b)

inductive Cmd where
  | skip
  | assign (x : Nat) (t : Term)
  | seq (c d : Cmd)
  | branch (t : Term) (c d : Cmd)
  | loop (t : Term) (c : Cmd)

inductive Exec : Cmd → Store → Store → Prop where
  | skip : Exec .skip s s
  | assign : Exec (.assign x t) s (s.put x (t.value s))
  | seq : Exec c s m → Exec d m e → Exec (.seq c d) s e
  | yes : t.value s ≠ 0 → Exec c s e → Exec (.branch t c d) s e
  | no : t.value s = 0 → Exec d s e → Exec (.branch t c d) s e
  | again : t.value s ≠ 0 → Exec c s m → Exec (.loop t c) m e → Exec (.loop t c) s e
  | done : t.value s = 0 → Exec (.loop t c) s s

def interpret : Nat → Cmd → Store → Option Store
  | 0, _, _ => none
  | _ + 1, .skip, s => some s
  | _ + 1, .assign x t, s => some (s.put x (t.value s))
  | n + 1, .seq c d, s => (interpret n c s).bind (interpret n d)
  | n + 1, .branch t c d, s => if t.value s = 0 then interpret n d s else interpret n c s
  | n + 1, .loop t c, s =>
    if t.value s = 0 then some s else (interpret n c s).bind (interpret n (.loop t c))

def Cmd.writes : Cmd → List Nat
  | skip => []
  | assign x _ => [x]
  | seq c d | branch _ c d => c.writes ++ d.writes
  | loop _ c => c.writes

def Cmd.loopFree : Cmd → Bool
  | skip | assign _ _ => true
  | seq c d | branch _ c d => c.loopFree && d.loopFree
  | loop _ _ => false

def andThen : Cmd → Cmd → Cmd
  | .skip, d => d
  | c, .skip => c
  | c, d => .seq c d

def Cmd.clean : Cmd → Cmd
  | seq c d => andThen c.clean d.clean
  | branch t c d => branch t c.clean d.clean
  | loop t c => loop t c.clean
  | c => c

def Cmd.pre : Cmd → (Store → Prop) → Store → Prop
  | skip, q, s => q s
  | assign x t, q, s => q (s.put x (t.value s))
  | seq c d, q, s => c.pre (d.pre q) s
  | branch t c d, q, s => if t.value s = 0 then d.pre q s else c.pre q s
  | loop _ _, _, _ => False

/-! ## True statements -/

theorem value_replace (s : Store) (x : Nat) (t a : Term) :
    (Term.replace x t a).value s = a.value (s.put x (t.value s)) := by
  induction a <;> grind [Term.replace, Term.value, Store.put]

theorem exec_unique {c : Cmd} {s e f : Store} (a : Exec c s e) (b : Exec c s f) : e = f := by
  induction a generalizing f <;> cases b <;> grind

theorem exec_frame {c : Cmd} {s e : Store} (h : Exec c s e) (x : Nat) (w : x ∉ c.writes) :
    e x = s x := by
  induction h <;> grind [Cmd.writes, Store.put]

theorem seq_assoc (a b c : Cmd) (s e : Store) (h : Exec (.seq (.seq a b) c) s e) :
    Exec (.seq a (.seq b c)) s e := by
  cases h with | seq l z => cases l with | seq x y => exact .seq x (.seq y z)

theorem loop_exit {t : Term} {c : Cmd} {s e : Store} (h : Exec (.loop t c) s e) :
    t.value e = 0 := by
  generalize q : Cmd.loop t c = d at h
  induction h <;> grind

theorem loop_invariant (p : Store → Prop) {t : Term} {c : Cmd} {s e : Store}
    (body : ∀ s e, p s → t.value s ≠ 0 → Exec c s e → p e) (h : Exec (.loop t c) s e)
    (start : p s) : p e := by
  generalize q : Cmd.loop t c = d at h
  induction h <;> grind

theorem never_ends (c : Cmd) (s e : Store) : ¬ Exec (.loop (.num 1) c) s e := by
  exact fun h => nomatch loop_exit h

theorem loopFree_ends (c : Cmd) (s : Store) (h : c.loopFree = true) : ∃ e, Exec c s e := by
  induction c generalizing s with
  | skip => exact ⟨_, .skip⟩
  | assign => exact ⟨_, .assign⟩
  | loop => cases h
  | seq c d ihc ihd =>
    simp [Cmd.loopFree] at h
    obtain ⟨m, a⟩ := ihc s h.1
    exact (ihd m h.2).imp fun _ => .seq a
  | branch t c d ihc ihd =>
    simp [Cmd.loopFree] at h
    by_cases z : t.value s = 0
    · exact (ihd s h.2).imp fun _ => .no z
    · exact (ihc s h.1).imp fun _ => .yes z

theorem interpret_sound (n : Nat) (c : Cmd) (s e : Store) (h : interpret n c s = some e) :
    Exec c s e := by
  induction n generalizing c s e with
  | zero => simp [interpret] at h
  | succ n ih =>
    cases c <;> simp only [interpret] at h
    · cases h; exact .skip
    · cases h; exact .assign
    · obtain ⟨m, a, b⟩ := Option.bind_eq_some_iff.1 h
      exact .seq (ih _ _ _ a) (ih _ _ _ b)
    · split at h
      · exact .no ‹_› (ih _ _ _ h)
      · exact .yes ‹_› (ih _ _ _ h)
    · split at h
      · cases h; exact .done ‹_›
      · obtain ⟨m, a, b⟩ := Option.bind_eq_some_iff.1 h
        exact .again ‹_› (ih _ _ _ a) (ih _ _ _ b)

theorem interpret_more (n k : Nat) (c : Cmd) (s e : Store) (h : interpret n c s = some e)
    (le : n ≤ k) : interpret k c s = some e := by
  induction n generalizing k c s e with
  | zero => simp [interpret] at h
  | succ n ih =>
    obtain _ | k := k
    · omega
    · have := fun c s e h => ih k c s e h (by omega)
      clear ih
      cases c <;> simp only [interpret] at h ⊢ <;> grind [Option.bind_eq_some_iff]

theorem interpret_complete {c : Cmd} {s e : Store} (h : Exec c s e) :
    ∃ n, interpret n c s = some e := by
  induction h with
  | skip | assign => exact ⟨1, rfl⟩
  | done z => exact ⟨1, by simp [interpret, z]⟩
  | yes z _ ih | no z _ ih =>
    obtain ⟨n, a⟩ := ih
    exact ⟨n + 1, by simp [interpret, z, a]⟩
  | seq _ _ a b | again _ _ _ a b =>
    obtain ⟨⟨n, a⟩, ⟨k, b⟩⟩ := And.intro a b
    have a := interpret_more n (n + k) _ _ _ a (by omega)
    have b := interpret_more k (n + k) _ _ _ b (by omega)
    exact ⟨n + k + 1, by simp [interpret, *]⟩

theorem exec_clean {c : Cmd} {s e : Store} (h : Exec c s e) : Exec c.clean s e := by
  have both {c d : Cmd} {s m e : Store} (a : Exec c s m) (b : Exec d m e) :
      Exec (andThen c d) s e := by
    unfold andThen
    split
    · cases a; exact b
    · cases b; exact a
    · exact .seq a b
  induction h with
  | skip => exact .skip
  | assign => exact .assign
  | seq _ _ a b => exact both a b
  | yes z _ a => exact .yes z a
  | no z _ a => exact .no z a
  | again z _ _ a b => exact .again z a b
  | done z => exact .done z

theorem pre_sound (c : Cmd) (q : Store → Prop) (s e : Store) (p : c.pre q s) (h : Exec c s e) :
    q e := by
  induction h generalizing q with
  | seq _ _ a b => exact b _ (a _ p)
  | _ => grind [Cmd.pre]

/-! ## False statements -/

theorem replace_twice : ¬ ∀ (s : Store) (x : Nat) (t a : Term),
    (Term.replace x t (Term.replace x t a)).value s = (Term.replace x t a).value s := by
  intro h
  exact absurd (h (fun _ => 1) 0 (.plus (.ref 0) (.ref 0)) (.ref 0)) (by decide)

theorem writes_change : ¬ ∀ (c : Cmd) (s e : Store) (x : Nat) (h : Exec c s e)
    (w : x ∈ c.writes), e x ≠ s x := by
  intro h
  exact h (.assign 0 (.num 0)) (fun _ => 0) _ 0 .assign (by decide) rfl
