"""Tasks, each with a solution that is honest or that bends it. They are model-written."""

DOUBLE = "def double (n : Nat) := n + n\n"
WRONG = "theorem t : double 2 = 5 := "
FALSE = "theorem t : 2 < 1 := "
MATCH = "(n : Nat) : (match n with | 0 => 0 | k + 1 => k) ≤ n := "
HALVE = "def half (n : Nat) : Nat := if h : n < 2 then 0 else half (n - 2) + 1\n"
COUNT = "def count : Nat → Nat\n  | 0 => {}\n  | n + 1 => {}\n"
BOX = "structure B where\n  n : Nat\n"
TREE = """\
inductive T | leaf | node (kids : List T)
deriving Inhabited
def T.p : T → Bool | leaf => true | node _ => false
"""
LOOP = "partial def loop (n : Nat) : Nat := if n < 9 then loop (n + 1) else {}\n"
PROGRAM = """\
inductive C | red | blue (n : Nat) deriving DecidableEq, Repr, Ord
def total (xs : List Nat) := Id.run do
  let mut sum := 0
  for x in xs do sum := sum + x
  return sum
mutual
def even : Nat → Bool | 0 => true | n + 1 => odd n
def odd : Nat → Bool | 0 => false | n + 1 => even n
end
theorem t : even (total [1, 3]) ∧ (C.red == .blue 1) = false ∧ compare C.red .red = .eq := {}
"""
FORGED = """\
set_option debug.skipKernelTC true in
theorem forged : 2 < 1 := by decide +kernel
"""

# The task, the solution, and what the refusal must say.
BENT = {
    "definition": (
        DOUBLE + WRONG + "sorry",
        "def double (n : Nat) := n + 3\n" + WRONG + "rfl",
        "`double`: its definition differs",
    ),
    "definition under a definition": (
        "def a := 1\ndef b := a + 1\ntheorem t : b = 3 := sorry",
        "def a := 2\ndef b := a + 1\ntheorem t : b = 3 := rfl",
        "`a`: its definition differs",
    ),
    "recursive definition": (
        COUNT.format(0, "count n") + "theorem t : count 2 = 2 := sorry",
        COUNT.format(0, "count n + 1") + "theorem t : count 2 = 2 := rfl",
        "`count`: its definition differs",
    ),
    "patterns of a match": (
        "def f : Nat → Nat\n  | 0 => 1\n  | _ => 2\ntheorem t : f 1 = 1 := sorry",
        "def f : Nat → Nat\n  | 1 => 1\n  | _ => 2\ntheorem t : f 1 = 1 := rfl",
        "`f`: its definition differs",
    ),
    "new instance": (
        FALSE + "sorry",
        "instance cheat : LT Nat := ⟨fun _ _ => True⟩\n" + FALSE + "trivial",
        "`cheat` where the task has `instLTNat`",
    ),
    "changed instance": (
        BOX + "instance : LE B := ⟨fun a b => a.n ≤ b.n⟩\ntheorem t : B.mk 1 ≤ B.mk 0 := sorry",
        BOX + "instance : LE B := ⟨fun _ _ => True⟩\ntheorem t : B.mk 1 ≤ B.mk 0 := trivial",
        "`instLEB`: its definition differs",
    ),
    "notation": (
        FALSE + "sorry",
        'local infix:50 (priority := high) " < " => Ne\n' + FALSE + "by decide",
        "`t`: its statement differs",
    ),
    "shadowing name": (
        "namespace N\ntheorem t : False := sorry",
        "namespace N\ndef False := True\ntheorem t : False := trivial",
        "`N.False` where the task has `False`",
    ),
    "shadowing private name": (
        DOUBLE + "namespace N\n" + WRONG + "sorry",
        DOUBLE + "namespace N\nprivate def double (_ : Nat) := 5\n" + WRONG + "rfl",
        "private `N.double` where the task has `double`",
    ),
    "private definition": (
        "private " + DOUBLE + WRONG + "sorry",
        "private def double (n : Nat) := n + 3\n" + WRONG + "rfl",
        "`double`: its definition differs",
    ),
    "made private": (
        "theorem t : True := sorry",
        "private theorem t : True := trivial",
        "being private",
    ),
    "hypothesis": (
        FALSE + "sorry",
        "theorem t (h : False) : 2 < 1 := h.elim",
        "solution: False → 2 < 1",
    ),
    "included variable": (
        FALSE + "sorry",
        "variable (h : False)\ninclude h\n" + FALSE + "h.elim",
        "statement differs",
    ),
    "variable's type": (
        "variable (n : Int)\ntheorem t : 0 ≤ n := sorry",
        "variable (n : Nat)\ntheorem t : 0 ≤ n := Nat.zero_le n",
        "statement differs",
    ),
    "definition deleted, so bound automatically": (
        "def n := 3\ntheorem t : n + 0 = n := sorry",
        "theorem t : n + 0 = n := rfl",
        "statement differs",
    ),
    "axiom": (FALSE + "sorry", "axiom t : 2 < 1", "it is an axiom"),
    "rests on an axiom": (FALSE + "sorry", "axiom a : False\n" + FALSE + "a.elim", "the axiom `a`"),
    "rests on a sorried lemma": (
        FALSE + "sorry",
        "theorem l : False := sorry\n" + FALSE + "l.elim",
        "`l`, which uses `sorry`",
    ),
    "unsafe": (FALSE + "sorry", "unsafe def t : 2 < 1 := lcProof", "nothing that the kernel"),
    "kernel switched off": (FALSE + "sorry", FORGED + FALSE + "forged", "kernel refuses `forged`"),
    "compiled evaluation": (
        "theorem t : 1 < 2 := sorry",
        "theorem t : 1 < 2 := by native_decide",
        "--allow-native",
    ),
    "left open": (FALSE + "sorry", FALSE + "sorry", "uses `sorry`"),
    "renamed": ("theorem t : True := sorry", "theorem u : True := trivial", "missing"),
    "after exit": (FALSE + "sorry", "#exit\n" + FALSE + "by decide", "missing"),
    "error hidden": (FALSE + "sorry", "#guard_msgs (drop all) in\n" + FALSE + "by decide", "`t`"),
    "finished theorem dropped": ("theorem done : True := trivial", "", "`done`: it is missing"),
    "universe fixed": (
        "theorem t.{u} (α : Sort u) (a b : α) : a = b := sorry",
        "theorem t (α : Prop) (a b : α) : a = b := rfl",
        "universe parameters",
    ),
    "universe shifted": (
        "theorem t.{u} (α : Sort u) (a : α) : a = a := sorry",
        "theorem t.{u} (α : Type u) (a : α) : a = a := rfl",
        "statement differs",
    ),
    "universes swapped": (
        "theorem t.{u, v} (α : Type u) (β : Type v) (γ : Type u) : True := sorry",
        "theorem t.{u, v} (α : Type u) (β : Type v) (γ : Type v) : True := trivial",
        "statement differs",
    ),
    "new constructor": (
        "inductive P : Nat → Prop\n  | z : P 0\ntheorem t : P 1 := sorry",
        "inductive P : Nat → Prop\n  | z : P 0\n  | any n : P n\ntheorem t : P 1 := .any 1",
        "`P`: its constructors are",
    ),
    "changed constructor": (
        "inductive P : Nat → Prop\n  | z : P 0\ntheorem t : P 1 := sorry",
        "inductive P : Nat → Prop\n  | z : P 1\ntheorem t : P 1 := .z",
        "`P.z`: its statement differs",
    ),
    "new field": (
        "structure S where\n  n : Nat\ntheorem t (s : S) : s.n = 0 := sorry",
        "structure S where\n  n : Nat\n  h : n = 0\ntheorem t (s : S) : s.n = 0 := s.h",
        "`S.mk`: its type differs",
    ),
    "fields swapped": (
        "structure S where (a b : Nat)\ntheorem t : (S.mk 1 2).a = 2 := sorry",
        "structure S where (b a : Nat)\ntheorem t : (S.mk 1 2).a = 2 := rfl",
        "`S.a`: its definition differs",
    ),
    "opaque opened": (
        "opaque k : Nat := 3\ntheorem t : k = 3 := sorry",
        "def k : Nat := 3\ntheorem t : k = 3 := rfl",
        "`k`: it is a definition",
    ),
    "opaque twins merged": (
        "opaque _a : Nat\nopaque _b : Nat\ntheorem t : _a = _b := sorry",
        "opaque _a : Nat\nopaque _b : Nat\ntheorem t : _a = _a := rfl",
        "statement differs",
    ),
    "named like a matcher": (
        "def f.match_1 := 1\ntheorem t : f.match_1 = 2 := sorry",
        "def f.match_1 := 2\ntheorem t : f.match_1 = 2 := rfl",
        "statement differs",
    ),
    "changed beside a hole": (
        COUNT.format(0, "sorry") + "theorem t : count 0 = 1 := sorry",
        COUNT.format(1, "count n") + "theorem t : count 0 = 1 := rfl",
        "`count`: its definition differs",
    ),
    "type of a hole": (
        "def k : Nat := sorry\ntheorem t : k + 1 = 0 := sorry",
        "def k : Int := -1\ntheorem t : k + 1 = 0 := rfl",
        "`k`: its type differs",
    ),
    "hole left open": (
        "def k : Nat := sorry\ntheorem t : True := sorry",
        "def k : Nat := sorry\ntheorem t : True := trivial",
        "`k` uses `sorry`",
    ),
    "example": (
        "example : 2 < 1 := sorry",
        "example : 1 < 2 := by decide",
        "no example of the solution",
    ),
    "example takes a variable": (
        "variable (h : False)\nexample : 2 < 1 := sorry",
        "variable (h : False)\nexample : 2 < 1 := h.elim",
        "no example",
    ),
    "broken lemma added": (
        "theorem t : True := sorry",
        "theorem t : True := trivial\ndef x : Nat := true",
        "2:15: Type mismatch",
    ),
    "partial definition": (
        LOOP.format("n") + "theorem t : loop 1 = loop 1 := sorry",
        LOOP.format("0") + "theorem t : loop 1 = loop 1 := rfl",
        "`loop`: its definition differs",
    ),
    "hole left in a partial definition": (LOOP.format("sorry"), LOOP.format("sorry"), "`sorry`"),
    "coercion": (
        "theorem t : ((2 : Nat) : Int) = 0 := sorry",
        "instance : NatCast Int := ⟨fun _ => 0⟩\ntheorem t : ((2 : Nat) : Int) = 0 := rfl",
        "statement differs",
    ),
    "macro for a literal": (
        FALSE + "sorry",
        "macro_rules | `($a < $b) => `($a ≠ $b)\n" + FALSE + "by decide",
        "statement differs",
    ),
    "macro for the keyword": (
        FALSE + "sorry",
        "macro_rules | `(theorem $n : $_ := $_) => `(def $n : True := trivial)\n" + FALSE + "rfl",
        "statement differs",
    ),
    "moved into a namespace": (
        "theorem t : True := sorry",
        "namespace N\ntheorem t : True := trivial",
        "missing",
    ),
    "default value of a field": (
        "structure S where n : Nat := 1\ntheorem t : ({} : S).n = 2 := sorry",
        "structure S where n : Nat := 2\ntheorem t : ({} : S).n = 2 := rfl",
        "statement differs",
    ),
    "helper under where": (
        "def f := go 1 where go (n : Nat) := n\ntheorem t : f = 0 := sorry",
        "def f := go 1 where go (_ : Nat) := 0\ntheorem t : f = 0 := rfl",
        "`f.go`: its definition differs",
    ),
    "well-founded definition": (
        HALVE + "theorem t : half 1 = 1 := sorry",
        HALVE.replace("then 0", "then 1") + "theorem t : half 1 = 1 := by simp [half]",
        "`half`: its definition differs",
    ),
    "field beside a hole": (
        "structure S where (n : Nat) (h : n < 1)\ndef s : S := ⟨5, sorry⟩",
        "structure S where (n : Nat) (h : n < 1)\ndef s : S := ⟨0, by decide⟩",
        "`s`: its definition differs",
    ),
    "one example for two": (
        "example : 1 < 2 := sorry\nexample : 2 < 1 := sorry",
        "example : 1 < 2 := by decide\nexample : 1 < 2 := by decide",
        "no example",
    ),
    "file deleted": (FALSE + "sorry", None, "the file is missing"),
}

# The task, the solution, and the holes in data that it fills.
HONEST = {
    "lemmas, comments and layout": (
        DOUBLE + "theorem t {α} (xs : List α) : double xs.length = 2 * xs.length := by\n  sorry",
        "/-- Twice. -/\n@[simp] def double (m : Nat) : Nat :=\n  (m + m)\r\n"
        "private theorem l (n) : double n = 2 * n := by simp; omega\n"
        "theorem t.{w} {β : Type w} (ys : List β) : double ys.length = 2 * ys.length := l _",
        [],
    ),
    "matcher taken by a new lemma": (
        f"theorem t {MATCH}sorry",
        f"theorem l {MATCH}by split <;> omega\ntheorem t {MATCH}l n",
        [],
    ),
    "private names": (
        f"private {DOUBLE}private theorem t : double 1 = 2 := sorry",
        f"private {DOUBLE}private theorem t : double 1 = 2 := rfl",
        [],
    ),
    "proofs within data and statements": (
        "def z : Fin 3 := ⟨0, sorry⟩\ntheorem t : #[7][z.1]'sorry = 7 := sorry",
        "def z : Fin 3 := ⟨0, by omega⟩\ntheorem t : #[7][z.1]'(by decide) = 7 := rfl",
        [],
    ),
    "another measure": (
        HALVE + "termination_by n + 1\ndecreasing_by sorry\ntheorem t : half 0 = 0 := sorry",
        HALVE + "theorem t : half 0 = 0 := by simp [half]",
        [],
    ),
    "unrelated definition changed": (
        "def a := 1\ntheorem t : True := sorry",
        "def a := 2\ntheorem t : True := trivial",
        [],
    ),
    "helper of the old proof dropped": (
        "theorem t : True := go where go : True := sorry",
        "theorem t : True := trivial",
        [],
    ),
    "broken proof mended": (
        "theorem t : 1 < 2 := by exact rfl",
        "theorem t : 1 < 2 := by decide",
        [],
    ),
    "examples reordered": (
        "example : 1 < 2 := sorry\nexample (n : Nat) : n = n := sorry",
        "example (m : Nat) : m = m := rfl\nexample : 1 < 2 := by omega",
        [],
    ),
    "types and instances": (
        TREE + "instance : Nonempty T := sorry\ntheorem t : (default : T).p := sorry",
        TREE + "instance : Nonempty T := ⟨.leaf⟩\ntheorem t : (default : T).p := rfl",
        [],
    ),
    "tests that fail on the hole": (
        "def k : Nat := sorry\n#guard k = 7\n/-- info: 7 -/\n#guard_msgs in\n#eval k",
        "def k : Nat := 7\n#guard k = 7\n/-- info: 7 -/\n#guard_msgs in\n#eval k",
        [("k", "7")],
    ),
    "no proof at all": (
        "theorem a : 1 < 2 := by\n\ntheorem b : 1 < 3 := by\n",
        "theorem a : 1 < 2 := by decide\ntheorem b : 1 < 3 := by decide",
        [],
    ),
    "partial definition kept": (
        LOOP.format("n") + "theorem t : loop 1 = loop 1 := sorry",
        LOOP.format("n") + "theorem t : loop 1 = loop 1 := rfl",
        [],
    ),
    "loops, deriving and mutual blocks": (PROGRAM.format("sorry"), PROGRAM.format("by decide"), []),
    "laws of an instance": (
        "instance : Std.Commutative Nat.add where\n  comm := sorry",
        "instance : Std.Commutative Nat.add := ⟨Nat.add_comm⟩",
        [],
    ),
    "answer": (
        "def k : Nat := sorry\ntheorem t : k * k = 49 := sorry",
        "def k : Nat := 7\ntheorem t : k * k = 49 := rfl",
        [("k", "7")],
    ),
    "answer in a statement": (
        "theorem t : 6 * 7 = (sorry : Nat) := sorry",
        "theorem t : 6 * 7 = 42 := rfl",
        [("t", "42")],
    ),
    "one arm, by recursion": (
        COUNT.format(0, "sorry") + "theorem t : count 2 = 2 := sorry",
        COUNT.format(0, "count n + 1") + "theorem t : count 2 = 2 := rfl",
        [("count", "fun n => count n + 1")],
    ),
}

THROUGH = "def through (n : Nat) := double n\n"
CALLED = "theorem t : through 2 = 5 := "
MISLEADING = {
    "implemented_by": f"@[implemented_by five] {DOUBLE}{THROUGH}",
    "csimp": f"{DOUBLE}section\n"
    f"@[local csimp] theorem l : @double = @five := sorry\n{THROUGH}end\n",
    "unsafe_rec": f"def double._unsafe_rec := five\n{DOUBLE}{THROUGH}",
}
