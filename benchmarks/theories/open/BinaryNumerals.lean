inductive Bin where
  | nil | o (rest : Bin) | i (rest : Bin)

def Bin.toNat : Bin → Nat
  | nil => 0
  | o b => 2 * b.toNat
  | i b => 2 * b.toNat + 1

def Bin.succ : Bin → Bin
  | nil => i nil
  | o b => i b
  | i b => o b.succ

def Bin.ofNat : Nat → Bin
  | 0 => nil
  | n + 1 => (ofNat n).succ

def Bin.add : Bin → Bin → Bin
  | nil, b => b
  | a, nil => a
  | o a, o b => o (a.add b)
  | o a, i b => i (a.add b)
  | i a, o b => i (a.add b)
  | i a, i b => o (a.add b).succ

def Bin.mul : Bin → Bin → Bin
  | nil, _ => nil
  | o a, b => o (a.mul b)
  | i a, b => b.add (o (a.mul b))

def Bin.double : Bin → Bin
  | nil => nil
  | b => o b

def Bin.normalize : Bin → Bin
  | nil => nil
  | o b => b.normalize.double
  | i b => i b.normalize

def Bin.width : Bin → Nat
  | nil => 0
  | o b | i b => b.width + 1

def Bin.ones : Bin → Nat
  | nil => 0
  | o b => b.ones
  | i b => b.ones + 1

def Bin.flip : Bin → Bin
  | nil => nil
  | o b => i b.flip
  | i b => o b.flip

def powLoop (base acc : Nat) : Bin → Nat
  | .nil => acc
  | .o e => powLoop (base * base) acc e
  | .i e => powLoop (base * base) (acc * base) e

def Bin.bits : Bin → List Bool
  | nil => []
  | o b => b.bits ++ [false]
  | i b => b.bits ++ [true]

def readBits (bits : List Bool) : Nat := bits.foldl (fun n bit => 2 * n + if bit then 1 else 0) 0

inductive Canonical : Bin → Prop where
  | nil : Canonical .nil
  | o : Canonical b → b ≠ .nil → Canonical (.o b)
  | i : Canonical b → Canonical (.i b)

/-! ## True statements -/

private theorem toNat_succ (b : Bin) : b.succ.toNat = b.toNat + 1 := by
  induction b <;> grind [Bin.succ, Bin.toNat]

theorem toNat_ofNat (n : Nat) : (Bin.ofNat n).toNat = n := by
  induction n <;> grind [Bin.ofNat, Bin.toNat, toNat_succ]

theorem toNat_add (a b : Bin) : (a.add b).toNat = a.toNat + b.toNat := by
  fun_induction Bin.add a b <;> grind [Bin.toNat, toNat_succ]

theorem toNat_mul (a b : Bin) : (a.mul b).toNat = a.toNat * b.toNat := by
  induction a <;> grind [Bin.mul, Bin.toNat, toNat_add]

theorem add_swap (a b : Bin) : a.add b = b.add a := by
  induction a generalizing b <;> cases b <;> simp only [Bin.add] <;> grind

private theorem ofNat_double (n : Nat) : Bin.ofNat (2 * n) = (Bin.ofNat n).double := by
  induction n with
  | zero => rfl
  | succ n ih =>
    simp only [Nat.mul_succ, Bin.ofNat, ih]
    cases Bin.ofNat n <;> rfl

theorem ofNat_toNat (b : Bin) : Bin.ofNat b.toNat = b.normalize := by
  have (b : Bin) : b.double.succ = .i b := by cases b <;> rfl
  induction b <;> simp_all [Bin.toNat, Bin.ofNat, Bin.normalize, ofNat_double]

theorem normalize_twice (b : Bin) : b.normalize.normalize = b.normalize := by
  simp [← ofNat_toNat, toNat_ofNat]

theorem canonical_ofNat (n : Nat) : Canonical (Bin.ofNat n) := by
  have (b : Bin) (h : Canonical b) : Canonical b.succ := by
    induction h with
    | nil => exact .i .nil
    | o h => exact .i h
    | @i b _ ih => exact .o ih (by cases b <;> simp [Bin.succ])
  induction n with
  | zero => exact .nil
  | succ n ih => exact this _ ih

theorem canonical_unique (a b : Bin) (ha : Canonical a) (hb : Canonical b)
    (h : a.toNat = b.toNat) : a = b := by
  have (b : Bin) (h : Canonical b) : Bin.ofNat b.toNat = b := by
    rw [ofNat_toNat]
    induction h <;> grind [Bin.normalize, Bin.double]
  rw [← this a ha, h, this b hb]

theorem toNat_flip (b : Bin) : b.flip.toNat = 2 ^ b.width - 1 - b.toNat := by
  have : b.flip.toNat + b.toNat + 1 = 2 ^ b.width := by
    induction b <;> grind [Bin.flip, Bin.toNat, Bin.width]
  omega

theorem ones_add (a b : Bin) : (a.add b).ones ≤ a.ones + b.ones := by
  have (b : Bin) : b.succ.ones ≤ b.ones + 1 := by
    induction b <;> grind [Bin.succ, Bin.ones]
  fun_induction Bin.add a b <;> grind [Bin.ones]

theorem powLoop_one (base : Nat) (e : Bin) : powLoop base 1 e = base ^ e.toNat := by
  have (acc : Nat) : powLoop base acc e = acc * base ^ e.toNat := by
    induction e generalizing base acc <;>
      simp_all [powLoop, Bin.toNat, Nat.pow_succ, Nat.pow_mul] <;> grind
  simp [this]

theorem readBits_bits (b : Bin) : readBits b.bits = b.toNat := by
  induction b <;> simp_all [readBits, Bin.bits, Bin.toNat]

theorem width_ofNat (n : Nat) : (Bin.ofNat n).width ≤ n := by
  have (b : Bin) : b.succ.width ≤ b.width + 1 := by
    induction b <;> grind [Bin.succ, Bin.width]
  induction n <;> grind [Bin.ofNat, Bin.width]

/-! ## False statements -/

theorem ofNat_inverse : ¬ ∀ (b : Bin), Bin.ofNat b.toNat = b := by
  intro h
  cases h (.o .nil)

theorem canonical_mul : ¬ ∀ (a b : Bin) (ha : Canonical a) (hb : Canonical b),
    Canonical (a.mul b) := by
  intro h
  have : Canonical (.o .nil) := h (.i .nil) .nil (.i .nil) .nil
  grind [Canonical]

theorem ones_mul : ¬ ∀ (a b : Bin) (h : 0 < b.toNat), a.ones ≤ (a.mul b).ones := by
  intro h
  exact absurd (h (.ofNat 11) (.ofNat 3) (by decide)) (by decide)
