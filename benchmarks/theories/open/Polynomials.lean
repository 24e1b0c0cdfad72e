def eval : List Int → Int → Int
  | [], _ => 0
  | c :: p, x => c + x * eval p x

def padd : List Int → List Int → List Int
  | [], q => q
  | p, [] => p
  | a :: p, b :: q => (a + b) :: padd p q

def scale (k : Int) (p : List Int) : List Int := p.map (k * ·)

def pmul : List Int → List Int → List Int
  | [], _ => []
  | a :: p, q => padd (scale a q) (0 :: pmul p q)

def ppow (p : List Int) : Nat → List Int
  | 0 => [1]
  | n + 1 => pmul p (ppow p n)

def compose : List Int → List Int → List Int
  | [], _ => []
  | a :: p, q => padd [a] (pmul q (compose p q))

def coeff : List Int → Nat → Int
  | [], _ => 0
  | c :: _, 0 => c
  | _ :: p, n + 1 => coeff p n

def horner (x : Int) (p : List Int) : Int := p.foldl (fun acc c => acc * x + c) 0

def evalLoop (x : Int) : List Int → Int → Int → Int
  | [], _, total => total
  | c :: p, power, total => evalLoop x p (power * x) (total + c * power)

def trim : List Int → List Int
  | [] => []
  | c :: p => match trim p with
    | [] => if c = 0 then [] else [c]
    | q => c :: q

def deriv : List Int → List Int
  | [] => []
  | _ :: p => padd p (0 :: deriv p)

def quotient (a : Int) : List Int → List Int
  | [] => []
  | _ :: p => eval p a :: quotient a p

def fromRoots : List Int → List Int
  | [] => [1]
  | r :: rs => pmul [-r, 1] (fromRoots rs)

/-! ## True statements -/

private theorem eval_padd (p q : List Int) (x : Int) : eval (padd p q) x = eval p x + eval q x := by
  fun_induction padd p q <;> simp_all [eval] <;> grind

private theorem eval_scale (k : Int) (p : List Int) (x : Int) : eval (scale k p) x = k * eval p x := by
  induction p <;> simp_all [eval, scale] <;> grind

theorem padd_assoc (p q r : List Int) : padd (padd p q) r = padd p (padd q r) := by
  induction p generalizing q r <;> cases q <;> cases r <;> simp_all [padd, Int.add_assoc]

theorem eval_pmul (p q : List Int) (x : Int) : eval (pmul p q) x = eval p x * eval q x := by
  induction p <;> simp_all [pmul, eval, eval_padd, eval_scale] <;> grind

theorem eval_ppow (p : List Int) (n : Nat) (x : Int) : eval (ppow p n) x = eval p x ^ n := by
  induction n <;> simp_all [ppow, eval, eval_pmul, Int.pow_succ, Int.mul_comm]

theorem eval_compose (p q : List Int) (x : Int) : eval (compose p q) x = eval p (eval q x) := by
  induction p <;> simp_all [compose, eval, eval_padd, eval_pmul]

theorem horner_reverse (p : List Int) (x : Int) : horner x p.reverse = eval p x := by
  induction p <;> simp_all [horner, eval] <;> grind

theorem evalLoop_start (p : List Int) (x : Int) : evalLoop x p 1 0 = eval p x := by
  have (power total : Int) : evalLoop x p power total = total + power * eval p x := by
    induction p generalizing power total <;> simp_all [evalLoop, eval] <;> grind
  simp [this]

theorem eval_trim (p : List Int) (x : Int) : eval (trim p) x = eval p x := by
  fun_induction trim p <;> grind [eval]

theorem trim_trim (p : List Int) : trim (trim p) = trim p := by
  fun_induction trim p <;> grind [trim]

private theorem coeff_padd (p q : List Int) (n : Nat) :
    coeff (padd p q) n = coeff p n + coeff q n := by
  fun_induction padd p q generalizing n <;> cases n <;> simp_all [coeff]

theorem coeff_deriv (p : List Int) (n : Nat) : coeff (deriv p) n = (n + 1) * coeff p (n + 1) := by
  induction p generalizing n <;> cases n <;> simp_all [deriv, coeff, coeff_padd] <;> grind

theorem product_rule (p q : List Int) (x : Int) :
    eval (deriv (pmul p q)) x = eval (deriv p) x * eval q x + eval p x * eval (deriv q) x := by
  have sum (p q : List Int) :
      eval (deriv (padd p q)) x = eval (deriv p) x + eval (deriv q) x := by
    fun_induction padd p q <;> simp_all [deriv, eval, eval_padd] <;> grind
  have scaled (k : Int) (p : List Int) : eval (deriv (scale k p)) x = k * eval (deriv p) x := by
    induction p with
    | nil => simp [scale, deriv, eval]
    | cons c p ih =>
      rw [show scale k (c :: p) = k * c :: scale k p from rfl]
      simp only [deriv, eval, eval_padd, eval_scale, ih]
      grind
  induction p <;> simp_all [pmul, deriv, eval, eval_padd, eval_pmul] <;> grind

theorem remainder (p : List Int) (a x : Int) :
    eval p x = (x - a) * eval (quotient a p) x + eval p a := by
  induction p <;> simp only [eval, quotient] <;> grind

theorem eval_fromRoots (rs : List Int) (r : Int) (h : r ∈ rs) : eval (fromRoots rs) r = 0 := by
  induction h <;> simp_all [fromRoots, eval, eval_pmul, Int.add_left_neg]

/-! ## False statements -/

theorem pmul_comm : ¬ ∀ (p q : List Int), pmul p q = pmul q p := by
  intro h
  exact absurd (h [] [0]) (by decide)

theorem length_trim_padd : ¬ ∀ (p q : List Int),
    (trim (padd p q)).length = max (trim p).length (trim q).length := by
  intro h
  exact absurd (h [1] [-1]) (by decide)
