def dot (xs ys : List Int) : Int := Id.run do
  let mut total := 0
  for (x, y) in xs.zip ys do
    total := total + x * y
  return total

def tally (p : Nat → Bool) (a : Array Nat) : Nat := Id.run do
  let mut seen := 0
  for x in a do
    if p x then seen := seen + 1
  return seen

def runningSums (xs : List Nat) : Array Nat := Id.run do
  let mut total := 0
  let mut out := #[]
  for x in xs do
    total := total + x
    out := out.push total
  return out

def locate (a : Array Nat) (key i : Nat) : Option Nat :=
  if h : i < a.size then if a[i] = key then some i else locate a key (i + 1) else none

def fillFrom (a : Array Nat) (v i : Nat) : Array Nat :=
  if h : i < a.size then fillFrom (a.set i v) v (i + 1) else a
termination_by a.size - i

def copyFrom (a out : Array Nat) (i : Nat) : Array Nat :=
  if h : i < a.size then copyFrom a (out.push a[i]) (i + 1) else out

def bestFrom (a : Array Nat) (best i : Nat) : Nat :=
  if i < a.size then bestFrom a (if a[best]! < a[i]! then i else best) (i + 1) else best

def bisect (a : Array Nat) (key lo hi : Nat) : Nat :=
  if lo < hi then
    if a[(lo + hi) / 2]! < key then bisect a key ((lo + hi) / 2 + 1) hi
    else bisect a key lo ((lo + hi) / 2)
  else lo
termination_by hi - lo

def Ascending (a : Array Nat) : Prop := ∀ i j, i ≤ j → j < a.size → a[i]! ≤ a[j]!

def histogram (n : Nat) (xs : List Nat) : Array Nat :=
  xs.foldl (fun counts x => counts.modify x (· + 1)) (Array.replicate n 0)

/-! ## True statements -/

theorem dot_comm (xs ys : List Int) : dot xs ys = dot ys xs := by
  have (t : Int) : (xs.zip ys).foldl (fun t p => t + p.1 * p.2) t
      = (ys.zip xs).foldl (fun t p => t + p.1 * p.2) t := by
    induction xs generalizing ys t <;> cases ys <;> simp_all [Int.mul_comm]
  simpa [dot] using this 0

theorem tally_eq (p : Nat → Bool) (a : Array Nat) : tally p a = (a.toList.filter p).length := by
  obtain ⟨xs⟩ := a
  have (n : Nat) : (forIn (m := Id) xs n fun x n =>
      if p x then pure (.yield (n + 1)) else pure (.yield n)).run = n + (xs.filter p).length := by
    induction xs generalizing n with
    | nil => simp
    | cons x xs ih => by_cases h : p x <;> simp [h, ih] <;> omega
  simpa [tally] using this 0

theorem size_runningSums (xs : List Nat) : (runningSums xs).size = xs.length := by
  have (s : Nat × Array Nat) :
      (xs.foldl (fun s x => (s.1 + x, s.2.push (s.1 + x))) s).2.size = s.2.size + xs.length := by
    induction xs generalizing s <;> grind
  simpa [runningSums] using this (0, #[])

theorem locate_sound (a : Array Nat) (key i : Nat) (h : locate a key 0 = some i) :
    a[i]? = some key := by
  have (k : Nat) (h : locate a key k = some i) : a[i]? = some key := by
    fun_induction locate a key k <;> grind
  exact this 0 h

theorem locate_complete (a : Array Nat) (key : Nat) (h : locate a key 0 = none) : key ∉ a := by
  have (k : Nat) (h : locate a key k = none) (j : Nat) (_ : k ≤ j) : a[j]? ≠ some key := by
    fun_induction locate a key k <;> grind
  rw [Array.mem_iff_getElem?]
  exact fun ⟨j, e⟩ => this 0 h j (by omega) e

theorem size_fillFrom (a : Array Nat) (v i : Nat) : (fillFrom a v i).size = a.size := by
  fun_induction fillFrom a v i <;> grind

theorem fillFrom_zero (a : Array Nat) (v : Nat) : fillFrom a v 0 = Array.replicate a.size v := by
  have (i j : Nat) : (fillFrom a v i)[j]? = if i ≤ j ∧ j < a.size then some v else a[j]? := by
    fun_induction fillFrom a v i <;> grind
  apply Array.ext_getElem?
  grind

theorem copyFrom_empty (a : Array Nat) : copyFrom a #[] 0 = a := by
  have (out : Array Nat) (i : Nat) : (copyFrom a out i).toList = out.toList ++ a.toList.drop i := by
    fun_induction copyFrom a out i with
    | case1 out i h ih => rw [ih, List.drop_eq_getElem_cons (i := i) (by simpa)]; simp
    | case2 => simp; omega
  exact Array.ext' (by simp [this])

theorem bestFrom_greatest (a : Array Nat) (j : Nat) (h : j < a.size) :
    a[j]! ≤ a[bestFrom a 0 0]! := by
  have (best i : Nat) (_ : j < i → a[j]! ≤ a[best]!) : a[j]! ≤ a[bestFrom a best i]! := by
    fun_induction bestFrom a best i <;> grind
  exact this 0 0 (by omega)

theorem bestFrom_inside (a : Array Nat) (h : 0 < a.size) : bestFrom a 0 0 < a.size := by
  have (best i : Nat) (_ : best < a.size) : bestFrom a best i < a.size := by
    fun_induction bestFrom a best i <;> grind
  exact this 0 0 h

theorem bisect_le (a : Array Nat) (key : Nat) : bisect a key 0 a.size ≤ a.size := by
  have (lo hi : Nat) (_ : lo ≤ hi) : bisect a key lo hi ≤ hi := by
    fun_induction bisect a key lo hi <;> omega
  exact this _ _ (by omega)

theorem bisect_below (a : Array Nat) (key j : Nat) (s : Ascending a)
    (h : j < bisect a key 0 a.size) : a[j]! < key := by
  have (lo hi : Nat) (_ : hi ≤ a.size) (_ : j < lo → a[j]! < key) (_ : j < bisect a key lo hi) :
      a[j]! < key := by
    fun_induction bisect a key lo hi with
    | case1 lo hi => have := s j ((lo + hi) / 2); omega
    | _ => omega
  exact this 0 _ (Nat.le_refl _) (by omega) h

theorem histogram_count (n k : Nat) (xs : List Nat) (h : k < n) :
    (histogram n xs)[k]? = some (xs.count k) := by
  have (c : Array Nat) (m : Nat) (_ : c[k]? = some m) :
      (xs.foldl (fun c x => c.modify x (· + 1)) c)[k]? = some (m + xs.count k) := by
    induction xs generalizing c m with
    | nil => simpa
    | cons x xs ih =>
      rw [List.foldl_cons, ih _ (if x = k then m + 1 else m) (by grind)]
      by_cases e : x = k <;> simp [e]
      omega
  simpa [histogram] using this (Array.replicate n 0) 0 (by grind)

/-! ## False statements -/

theorem bestFrom_lt : ¬ ∀ (a : Array Nat), bestFrom a 0 0 < a.size := by
  intro h
  simpa using h #[]

theorem bisect_finds : ¬ ∀ (a : Array Nat) (key : Nat) (h : key ∈ a),
    a[bisect a key 0 a.size]! = key := by
  intro h
  simpa [bisect] using h #[1, 0] 1

theorem dot_append : ¬ ∀ (xs ys us vs : List Int),
    dot (xs ++ us) (ys ++ vs) = dot xs ys + dot us vs := by
  intro h
  simpa [dot] using h [1] [] [] [1]
