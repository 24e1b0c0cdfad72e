inductive Word where
  | push (n : Nat) | pop | dup | swap | add
  deriving DecidableEq

def Word.act : Word → List Nat → Option (List Nat)
  | push n, s => some (n :: s)
  | pop, _ :: s => some s
  | dup, x :: s => some (x :: x :: s)
  | swap, x :: y :: s => some (y :: x :: s)
  | add, x :: y :: s => some ((x + y) :: s)
  | _, _ => none

def perform : List Word → List Nat → Option (List Nat)
  | [], s => some s
  | w :: ws, s =>
    match w.act s with
    | none => none
    | some next => perform ws next

def Word.takes : Word → Nat
  | push _ => 0
  | pop | dup => 1
  | swap | add => 2

def Word.gives : Word → Nat
  | pop => 0
  | push _ | add => 1
  | dup | swap => 2

def check : List Word → Nat → Option Nat
  | [], height => some height
  | w :: ws, height => if w.takes ≤ height then check ws (height - w.takes + w.gives) else none

def needs : List Word → Nat
  | [] => 0
  | w :: ws => w.takes + (needs ws - w.gives)

def fuse : Word → List Word → List Word
  | .push _, .pop :: ws => ws
  | .dup, .pop :: ws => ws
  | .swap, .swap :: ws => ws
  | .swap, .add :: ws => .add :: ws
  | w, ws => w :: ws

def peephole (ws : List Word) : List Word := ws.foldr fuse []

def doubling : Nat → List Word
  | 0 => []
  | n + 1 => doubling n ++ [.dup, .add]

def summing : List Nat → List Word
  | [] => [.push 0]
  | x :: xs => .push x :: summing xs ++ [.add]

def pushes (xs : List Nat) : List Word := xs.map .push

inductive Trace : List Word → List Nat → List Nat → Prop where
  | halt : Trace [] s s
  | next : Word.act w s = some m → Trace ws m e → Trace (w :: ws) s e

/-! ## True statements -/

private theorem perform_append (p q : List Word) (s : List Nat) :
    perform (p ++ q) s = (perform p s).bind (perform q) := by
  fun_induction perform p s <;> simp_all [perform]

theorem trace_iff (ws : List Word) (s e : List Nat) : Trace ws s e ↔ perform ws s = some e := by
  constructor
  · intro h
    induction h <;> simp_all [perform]
  · fun_induction perform ws s <;> grind [Trace.halt, Trace.next]

theorem trace_split (p q : List Word) (s e : List Nat) (h : Trace (p ++ q) s e) :
    ∃ m, Trace p s m ∧ Trace q m e := by
  simpa [trace_iff, perform_append, Option.bind_eq_some_iff] using h

theorem perform_frame (ws : List Word) (s e under : List Nat) (h : perform ws s = some e) :
    perform ws (s ++ under) = some (e ++ under) := by
  have (w : Word) (s m : List Nat) (_ : w.act s = some m) :
      w.act (s ++ under) = some (m ++ under) := by
    cases w <;> rcases s with _ | ⟨x, _ | ⟨y, s⟩⟩ <;> grind [Word.act]
  fun_induction perform ws s <;> grind [perform]

private theorem check_length (ws : List Word) (s : List Nat) :
    check ws s.length = (perform ws s).map List.length := by
  induction ws generalizing s with
  | nil => rfl
  | cons w ws ih =>
    cases w <;> rcases s with _ | ⟨x, _ | ⟨y, s⟩⟩ <;>
      simp [check, perform, Word.act, Word.takes, Word.gives, ← ih]

theorem checked_runs (ws : List Word) (n : Nat) (h : check ws 0 = some n) :
    ∃ e, perform ws [] = some e ∧ e.length = n := by
  simpa [h] using (check_length ws []).symm

theorem check_needs (ws : List Word) (n : Nat) : (check ws n).isSome = true ↔ needs ws ≤ n := by
  fun_induction check ws n <;> grind [needs]

theorem growth (ws : List Word) (e : List Nat) (h : perform ws [] = some e) :
    e.length ≤ ws.length := by
  have one (w : Word) : w.gives ≤ w.takes + 1 := by cases w <;> simp [Word.gives, Word.takes]
  have (ws : List Word) (n k : Nat) (_ : check ws n = some k) : k ≤ n + ws.length := by
    fun_induction check ws n <;> grind
  simpa using this ws 0 e.length (by simpa [h] using check_length ws [])

theorem length_peephole (ws : List Word) : (peephole ws).length ≤ ws.length := by
  have (w : Word) (ws : List Word) : (fuse w ws).length ≤ ws.length + 1 := by
    fun_cases fuse w ws <;> grind
  induction ws <;> grind [peephole]

theorem peephole_sound (ws : List Word) (s e : List Nat) (h : perform ws s = some e) :
    perform (peephole ws) s = some e := by
  have (w : Word) (ws : List Word) (s : List Nat) :
      perform (w :: ws) s = some e → perform (fuse w ws) s = some e := by
    fun_cases fuse w ws <;> rcases s with _ | ⟨x, _ | ⟨y, s⟩⟩ <;>
      simp [perform, Word.act, Nat.add_comm]
  fun_induction perform ws s <;> grind [peephole, perform]

theorem perform_doubling (n x : Nat) : perform (doubling n) [x] = some [2 ^ n * x] := by
  induction n <;> simp_all [doubling, perform, perform_append, Word.act]
  grind

theorem perform_summing (xs : List Nat) : perform (summing xs) [] = some [xs.sum] := by
  have (s : List Nat) : perform (summing xs) s = some (xs.sum :: s) := by
    induction xs generalizing s <;> simp_all [summing, perform, perform_append, Word.act]
    omega
  exact this []

theorem perform_pushes (xs : List Nat) : perform (pushes xs) [] = some xs.reverse := by
  have (s : List Nat) : perform (pushes xs) s = some (xs.reverse ++ s) := by
    induction xs generalizing s <;> simp_all [pushes, perform, Word.act]
  simpa using this []

theorem perform_pops (n : Nat) (s : List Nat) (h : n ≤ s.length) :
    perform (List.replicate n .pop) s = some (s.drop n) := by
  induction n generalizing s <;> cases s <;> simp_all [perform, Word.act, List.replicate_succ]

/-! ## False statements -/

theorem peephole_equal : ¬ ∀ (ws : List Word) (s : List Nat),
    perform (peephole ws) s = perform ws s := by
  intro h
  exact absurd (h [.dup, .pop] []) (by decide)

theorem needs_append : ¬ ∀ (p q : List Word), needs (p ++ q) = max (needs p) (needs q) := by
  intro h
  exact absurd (h [.pop] [.pop]) (by decide)

theorem perform_injective : ¬ ∀ (ws : List Word) (s t e : List Nat) (h : Word.pop ∉ ws)
    (a : perform ws s = some e) (b : perform ws t = some e), s = t := by
  intro h
  exact absurd (h [.add] [0, 1] [1, 0] [1] (by decide) rfl rfl) (by decide)
