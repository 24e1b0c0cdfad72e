def addRun (c : Nat) : List (Nat × Nat) → List (Nat × Nat)
  | [] => [(1, c)]
  | (n, d) :: runs => if c = d then (n + 1, d) :: runs else (1, c) :: (n, d) :: runs

def encode : List Nat → List (Nat × Nat)
  | [] => []
  | c :: text => addRun c (encode text)

def decode : List (Nat × Nat) → List Nat
  | [] => []
  | (n, c) :: runs => List.replicate n c ++ decode runs

def scan (n c : Nat) : List Nat → List (Nat × Nat)
  | [] => [(n, c)]
  | d :: text => if c = d then scan (n + 1) c text else (n, c) :: scan 1 d text

def total : List (Nat × Nat) → Nat
  | [] => 0
  | (n, _) :: runs => n + total runs

def symbolAt : List (Nat × Nat) → Nat → Option Nat
  | [], _ => none
  | (n, c) :: runs, i => if i < n then some c else symbolAt runs (i - n)

inductive Tight : List (Nat × Nat) → Prop where
  | nil : Tight []
  | one : 0 < n → Tight [(n, c)]
  | cons : 0 < n → c ≠ d → Tight ((m, d) :: runs) → Tight ((n, c) :: (m, d) :: runs)

def deltas (last : Int) : List Int → List Int
  | [] => []
  | x :: xs => (x - last) :: deltas x xs

def undeltas (last : Int) : List Int → List Int
  | [] => []
  | d :: ds => (last + d) :: undeltas (last + d) ds

def stuff : List Nat → List Nat
  | [] => [0, 0]
  | c :: text => if c = 0 then 0 :: 1 :: stuff text else c :: stuff text

def unstuff : List Nat → List Nat
  | 0 :: 0 :: _ => []
  | 0 :: _ :: rest => 0 :: unstuff rest
  | c :: rest => c :: unstuff rest
  | [] => []

def unary : List Nat → List Bool
  | [] => []
  | n :: ns => List.replicate n true ++ false :: unary ns

def readUnary (seen : Nat) : List Bool → List Nat
  | [] => []
  | true :: bits => readUnary (seen + 1) bits
  | false :: bits => seen :: readUnary 0 bits

/-! ## True statements -/

theorem decode_encode (text : List Nat) : decode (encode text) = text := by
  have (c : Nat) (runs) : decode (addRun c runs) = c :: decode runs := by
    fun_cases addRun c runs <;> simp_all [decode, List.replicate_succ]
  induction text <;> simp_all [encode, decode]

theorem encode_injective (a b : List Nat) (h : encode a = encode b) : a = b := by
  rw [← decode_encode a, h, decode_encode]

theorem total_encode (text : List Nat) : total (encode text) = text.length := by
  have (c : Nat) (runs) : total (addRun c runs) = total runs + 1 := by
    fun_cases addRun c runs <;> grind [total]
  induction text <;> simp_all [encode, total]

theorem tight_encode (text : List Nat) : Tight (encode text) := by
  have (c : Nat) (runs) (h : Tight runs) : Tight (addRun c runs) := by
    cases h <;> grind [addRun, Tight.one, Tight.cons]
  induction text with
  | nil => exact .nil
  | cons c _ ih => exact this c _ ih

private theorem encode_run (n c : Nat) (rest : List Nat) (h : ∀ r ∈ (encode rest).head?, r.2 ≠ c) :
    encode (List.replicate (n + 1) c ++ rest) = (n + 1, c) :: encode rest := by
  induction n with
  | zero =>
    show addRun c (encode rest) = _
    generalize encode rest = runs at h
    fun_cases addRun c runs <;> simp_all
  | succ n ih => rw [List.replicate_succ, List.cons_append, encode, ih]; simp [addRun]

theorem encode_replicate (n c : Nat) : encode (List.replicate (n + 1) c) = [(n + 1, c)] := by
  simpa [encode] using encode_run n c [] (by simp [encode])

theorem encode_decode (runs : List (Nat × Nat)) (h : Tight runs) : encode (decode runs) = runs := by
  induction h with
  | nil => rfl
  | @one n c pos =>
    obtain _ | n := n
    · omega
    · simp [decode, encode_replicate]
  | @cons n c d m runs pos ne _ ih =>
    obtain _ | n := n
    · omega
    · rw [decode, encode_run _ _ _ (by simp [ih, ne.symm]), ih]

theorem decode_scan (c : Nat) (text : List Nat) : decode (scan 1 c text) = c :: text := by
  have (n : Nat) : decode (scan n c text) = List.replicate n c ++ text := by
    fun_induction scan n c text <;> simp_all [decode, List.replicate_succ']
  exact this 1

theorem decode_reverse (runs : List (Nat × Nat)) : decode runs.reverse = (decode runs).reverse := by
  have (a b : List (Nat × Nat)) : decode (a ++ b) = decode a ++ decode b := by
    induction a <;> simp_all [decode]
  induction runs <;> simp_all [decode]

theorem symbolAt_encode (text : List Nat) (i : Nat) : symbolAt (encode text) i = text[i]? := by
  have (runs : List (Nat × Nat)) : symbolAt runs i = (decode runs)[i]? := by
    fun_induction symbolAt runs i <;> grind [decode]
  rw [this, decode_encode]

theorem undeltas_deltas (xs : List Int) : undeltas 0 (deltas 0 xs) = xs := by
  generalize (0 : Int) = last
  induction xs generalizing last <;> grind [deltas, undeltas]

theorem unstuff_stuff (text noise : List Nat) : unstuff (stuff text ++ noise) = text := by
  fun_induction stuff text <;> simp_all [unstuff]

theorem readUnary_unary (ns : List Nat) : readUnary 0 (unary ns) = ns := by
  have (n seen : Nat) (bits) :
      readUnary seen (List.replicate n true ++ bits) = readUnary (seen + n) bits := by
    induction n generalizing seen <;> grind [readUnary]
  induction ns <;> simp_all [unary, readUnary]

/-! ## False statements -/

theorem encode_append : ¬ ∀ (a b : List Nat), encode (a ++ b) = encode a ++ encode b := by
  intro h
  exact absurd (h [0] [0]) (by decide)

theorem encode_map : ¬ ∀ (f : Nat → Nat) (text : List Nat),
    (encode (text.map f)).length = (encode text).length := by
  intro h
  exact absurd (h (fun _ => 0) [0, 1]) (by decide)

theorem unary_readUnary : ¬ ∀ (bits : List Bool), unary (readUnary 0 bits) = bits := by
  intro h
  exact absurd (h [true]) (by decide)
