structure Queue (α : Type) where
  front : List α
  back : List α

def Queue.empty {α : Type} : Queue α := ⟨[], []⟩

def Queue.toList {α : Type} (q : Queue α) : List α := q.front ++ q.back.reverse

def Queue.size {α : Type} (q : Queue α) : Nat := q.front.length + q.back.length

def Queue.Valid {α : Type} (q : Queue α) : Prop := q.back.length ≤ q.front.length

def rotate {α : Type} : List α → List α → List α → List α
  | [], [], acc => acc
  | [], y :: ys, acc => rotate [] ys (y :: acc)
  | x :: xs, [], acc => x :: rotate xs [] acc
  | x :: xs, y :: ys, acc => x :: rotate xs ys (y :: acc)

def Queue.check {α : Type} (q : Queue α) : Queue α :=
  if q.back.length ≤ q.front.length then q else ⟨rotate q.front q.back [], []⟩

def Queue.push {α : Type} (q : Queue α) (a : α) : Queue α := check ⟨q.front, a :: q.back⟩

def Queue.peek {α : Type} (q : Queue α) : Option α := q.front.head?

def Queue.pop {α : Type} (q : Queue α) : Queue α := check ⟨q.front.tail, q.back⟩

def Queue.pushAll {α : Type} (q : Queue α) : List α → Queue α
  | [] => q
  | x :: xs => (q.push x).pushAll xs

def Queue.drain {α : Type} : Nat → Queue α → List α
  | 0, _ => []
  | n + 1, q => match q.peek with
    | none => []
    | some a => a :: drain n q.pop

def Queue.map {α β : Type} (f : α → β) (q : Queue α) : Queue β := ⟨q.front.map f, q.back.map f⟩

inductive Op where
  | push (n : Nat) | pop

def runQueue : List Op → Queue Nat → Queue Nat
  | [], q => q
  | .push n :: ops, q => runQueue ops (q.push n)
  | .pop :: ops, q => runQueue ops q.pop

def runList : List Op → List Nat → List Nat
  | [], xs => xs
  | .push n :: ops, xs => runList ops (xs ++ [n])
  | .pop :: ops, xs => runList ops xs.tail

inductive Reachable : Queue Nat → Prop where
  | empty : Reachable .empty
  | push : Reachable q → Reachable (q.push n)
  | pop : Reachable q → Reachable q.pop

/-! ## True statements -/

private theorem rotate_eq {α : Type} (xs ys acc : List α) :
    rotate xs ys acc = xs ++ ys.reverse ++ acc := by
  fun_induction rotate xs ys acc <;> simp_all

theorem rotate_nil {α : Type} (xs ys : List α) : rotate xs ys [] = xs ++ ys.reverse := by
  simp [rotate_eq]

private theorem toList_check {α : Type} (q : Queue α) : q.check.toList = q.toList := by
  unfold Queue.check
  split <;> simp [Queue.toList, rotate_nil]

private theorem valid_check {α : Type} (q : Queue α) : q.check.Valid := by
  unfold Queue.check
  split <;> simp_all [Queue.Valid]

theorem toList_push {α : Type} (q : Queue α) (a : α) : (q.push a).toList = q.toList ++ [a] := by
  rw [Queue.push, toList_check]
  simp [Queue.toList]

theorem toList_pop {α : Type} (q : Queue α) (h : q.Valid) : q.pop.toList = q.toList.tail := by
  rw [Queue.pop, toList_check]
  obtain ⟨_ | _, back⟩ := q <;> simp_all [Queue.toList, Queue.Valid]

theorem peek_eq_head {α : Type} (q : Queue α) (h : q.Valid) : q.peek = q.toList.head? := by
  obtain ⟨_ | _, back⟩ := q <;> simp_all [Queue.toList, Queue.Valid, Queue.peek]

private theorem size_eq {α : Type} (q : Queue α) : q.size = q.toList.length := by
  simp [Queue.size, Queue.toList]

private theorem toList_pushAll {α : Type} (q : Queue α) (xs : List α) :
    (q.pushAll xs).toList = q.toList ++ xs := by
  induction xs generalizing q <;> simp_all [Queue.pushAll, toList_push]

theorem pushAll_empty {α : Type} (xs : List α) : (Queue.empty.pushAll xs).toList = xs := by
  rw [toList_pushAll]
  simp [Queue.empty, Queue.toList]

theorem size_pushAll {α : Type} (q : Queue α) (xs : List α) :
    (q.pushAll xs).size = q.size + xs.length := by
  simp [size_eq, toList_pushAll]

theorem reachable_valid (q : Queue Nat) (h : Reachable q) : q.Valid := by
  cases h with
  | empty => simp [Queue.Valid, Queue.empty]
  | push => exact valid_check _
  | pop => exact valid_check _

private theorem reachable_runQueue (ops : List Op) (q : Queue Nat) (h : Reachable q) :
    Reachable (runQueue ops q) := by
  fun_induction runQueue ops q <;> grind [Reachable]

theorem reachable_run (ops : List Op) : Reachable (runQueue ops .empty) := by
  exact reachable_runQueue ops _ .empty

private theorem runQueue_valid (ops : List Op) (q : Queue Nat) (h : q.Valid) :
    (runQueue ops q).toList = runList ops q.toList := by
  fun_induction runQueue ops q with
  | case1 => rfl
  | case2 n ops q ih => rw [ih (valid_check _), toList_push, runList]
  | case3 ops q ih => rw [ih (valid_check _), toList_pop q h, runList]

theorem runQueue_refines (ops : List Op) : (runQueue ops .empty).toList = runList ops [] := by
  exact runQueue_valid ops _ (reachable_valid _ .empty)

theorem drain_eq_take {α : Type} (n : Nat) (q : Queue α) (h : q.Valid) :
    q.drain n = q.toList.take n := by
  induction n generalizing q with
  | zero => simp [Queue.drain]
  | succ n ih =>
    rw [Queue.drain, ih q.pop (valid_check _), peek_eq_head q h, toList_pop q h]
    cases q.toList <;> simp

theorem map_push {α β : Type} (f : α → β) (q : Queue α) (a : α) :
    (q.push a).map f = (q.map f).push (f a) := by
  simp only [Queue.push, Queue.check, Queue.map, List.length_cons, List.length_map]
  split <;> simp [rotate_nil]

theorem runQueue_append (first second : List Op) (q : Queue Nat) :
    runQueue (first ++ second) q = runQueue second (runQueue first q) := by
  fun_induction runQueue first q <;> simp_all [runQueue]

/-! ## False statements -/

theorem toList_pop_any : ¬ ∀ (q : Queue Nat), q.pop.toList = q.toList.tail := by
  intro h
  simpa [Queue.pop, Queue.check, Queue.toList, rotate] using h ⟨[], [0]⟩

theorem pop_push_comm : ¬ ∀ {α : Type} (q : Queue α) (a : α) (h : q.Valid),
    (q.push a).pop.toList = (q.pop.push a).toList := by
  intro h
  simpa [Queue.pop, Queue.push, Queue.check, Queue.toList, rotate, Queue.Valid]
    using h (α := Nat) ⟨[], []⟩ 0
