inductive Token where
  | opening | closing | digit (n : Nat) | star
  deriving DecidableEq

inductive Ast where
  | leaf (n : Nat) | times (a b : Ast)
  deriving DecidableEq

def Ast.print : Ast → List Token
  | leaf n => [.digit n]
  | times a b => .opening :: a.print ++ .star :: b.print ++ [.closing]

def Ast.polish : Ast → List Token
  | leaf n => [.digit n]
  | times a b => .star :: (a.polish ++ b.polish)

def Ast.depth : Ast → Nat
  | leaf _ => 1
  | times a b => max a.depth b.depth + 1

def parse : Nat → List Token → Option (Ast × List Token)
  | _ + 1, .digit n :: rest => some (.leaf n, rest)
  | fuel + 1, .star :: rest =>
    match parse fuel rest with
    | none => none
    | some (a, rest) =>
      match parse fuel rest with
      | none => none
      | some (b, rest) => some (.times a b, rest)
  | _, _ => none

def nested : Nat → List Token → Bool
  | level, [] => level == 0
  | level, .opening :: rest => nested (level + 1) rest
  | 0, .closing :: _ => false
  | level + 1, .closing :: rest => nested level rest
  | level, _ :: rest => nested level rest

inductive Dyck : List Token → Prop where
  | empty : Dyck []
  | wrap : Dyck u → Dyck v → Dyck (.opening :: u ++ .closing :: v)

def lexDigits : List Token → List Nat × List Token
  | .digit n :: rest => (n :: (lexDigits rest).1, (lexDigits rest).2)
  | rest => ([], rest)

def fields (sep : Nat) : List Nat → List Nat → List (List Nat)
  | [], word => [word.reverse]
  | c :: rest, word =>
    if c = sep then word.reverse :: fields sep rest [] else fields sep rest (c :: word)

def glue (sep : Nat) : List (List Nat) → List Nat
  | [] => []
  | [word] => word
  | word :: more => word ++ sep :: glue sep more

/-! ## True statements -/

private theorem parse_prefix (e : Ast) (fuel : Nat) (rest : List Token) (h : e.depth ≤ fuel) :
    parse fuel (e.polish ++ rest) = some (e, rest) := by
  induction e generalizing fuel rest with
  | leaf n => cases fuel <;> simp_all [Ast.depth, Ast.polish, parse]
  | times a b iha ihb =>
    cases fuel <;> simp [Ast.depth, Nat.max_le] at h
    simp [Ast.polish, parse, iha _ _ h.1, ihb _ _ h.2]

theorem parse_polish (e : Ast) : parse e.depth e.polish = some (e, []) := by
  simpa using parse_prefix e _ [] (Nat.le_refl _)

theorem parse_sound (fuel : Nat) (input rest : List Token) (e : Ast)
    (h : parse fuel input = some (e, rest)) : input = e.polish ++ rest := by
  fun_induction parse fuel input generalizing e rest <;> grind [Ast.polish]

theorem parse_consumes (fuel : Nat) (input rest : List Token) (e : Ast)
    (h : parse fuel input = some (e, rest)) : rest.length < input.length := by
  have := parse_sound _ _ _ _ h
  cases e <;> grind [Ast.polish]

theorem polish_injective (a b : Ast) (h : a.polish = b.polish) : a = b := by
  have := parse_prefix a (a.depth + b.depth) [] (by omega)
  have := parse_prefix b (a.depth + b.depth) [] (by omega)
  grind

theorem length_print (e : Ast) : e.print.length + 1 = 2 * e.polish.length := by
  induction e <;> grind [Ast.print, Ast.polish]

theorem nested_print (e : Ast) : nested 0 e.print = true := by
  have (level : Nat) (rest : List Token) : nested level (e.print ++ rest) = nested level rest := by
    induction e generalizing level rest <;> simp_all [Ast.print, nested]
  simpa [nested] using this 0 []

theorem dyck_append {u v : List Token} (a : Dyck u) (b : Dyck v) : Dyck (u ++ v) := by
  induction a with
  | empty => exact b
  | wrap inner _ _ ih => simpa using Dyck.wrap inner ih

theorem dyck_nested {w : List Token} (h : Dyck w) : nested 0 w = true := by
  have (level : Nat) (rest : List Token) : nested level (w ++ rest) = nested level rest := by
    induction h generalizing level rest <;> simp_all [nested]
  simpa [nested] using this 0 []

theorem nested_counts (w : List Token) (h : nested 0 w = true) :
    w.count .opening = w.count .closing := by
  have (level : Nat) (w : List Token) (_ : nested level w = true) :
      level + w.count .opening = w.count .closing := by
    induction w generalizing level with
    | nil => simp_all [nested]
    | cons t w ih => cases t <;> cases level <;> grind [nested]
  simpa using this 0 w h

theorem lexDigits_whole (input : List Token) :
    (lexDigits input).1.map .digit ++ (lexDigits input).2 = input := by
  fun_induction lexDigits input <;> simp_all

theorem glue_fields (sep : Nat) (text : List Nat) : glue sep (fields sep text []) = text := by
  have some (text word : List Nat) : fields sep text word ≠ [] := by
    fun_induction fields sep text word <;> simp_all
  have (word : List Nat) : glue sep (fields sep text word) = word.reverse ++ text := by
    fun_induction fields sep text word <;> simp_all [glue]
  exact this []

theorem fields_clean (sep : Nat) (text word : List Nat) (h : word ∈ fields sep text []) :
    sep ∉ word := by
  have (start : List Nat) (_ : sep ∉ start) : ∀ w ∈ fields sep text start, sep ∉ w := by
    clear h
    fun_induction fields sep text start <;> grind
  exact this [] (by simp) word h

theorem length_fields (sep : Nat) (text : List Nat) :
    (fields sep text []).length = text.count sep + 1 := by
  generalize [] = word
  fun_induction fields sep text word <;> grind

/-! ## False statements -/

theorem fields_glue : ¬ ∀ (sep : Nat) (words : List (List Nat)) (h : ∀ w ∈ words, sep ∉ w),
    fields sep (glue sep words) [] = words := by
  intro h
  exact absurd (h 0 [] (by simp)) (by decide)

theorem counts_nested : ¬ ∀ (w : List Token) (h : w.count .opening = w.count .closing),
    nested 0 w = true := by
  intro h
  exact absurd (h [.closing, .opening] (by decide)) (by decide)

theorem dyck_reverse : ¬ ∀ (w : List Token) (h : Dyck w), Dyck w.reverse := by
  intro h
  exact absurd (dyck_nested (h _ (.wrap .empty .empty))) (by decide)
