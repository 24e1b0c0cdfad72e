import pytest

from tacwright.core.problem import Problem
from tacwright.datasets.fingerprint import fingerprint


def same(first, second, headers=("", "")):
    a = Problem("a", headers[0], f"theorem a {first} := by", "a")
    b = Problem("b", headers[1], f"@[simp] lemma B.b {second} := by", "B.b")
    return fingerprint(a) == fingerprint(b)


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("(a b : Nat) (h₀ : a < b) : a ≠ b", "(y x:Nat)\n  (h : y<x) -- why\n  : y ≠ x"),
        (
            "{α} [inst : C α] (l : List α) : l.length = 0",
            "{β} [i : C β] (k : List β) : k.length = 0",
        ),
        (": ∀ a (b : Nat), ∃! c, a + b <= c", ": ∀ x (y : Nat), ∃! z, x + y ≤ z"),
        (": (∀ x, p x) ∧ ∀ x, q x", ": (∀ y, p y) ∧ ∀ z, q z"),
        (": f = fun x => ∑ i in s, g i x", ": f = λ y ↦ ∑ j in s, g j y"),
        (": {x | p x} = {x : T | q x}", ": {y | p y} = {z : T | q z}"),
        ("(n : Nat) (n : Fin n) : p n", "(m : Nat) (i : Fin m) : p i"),
    ],
)
def test_names_spacing_and_comments_do_not_count(first, second):
    assert same(first, second)


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("(a b : Nat) : a < b", "(a b : Nat) : b < a"),
        ("(a : Nat) : a - 1 < a", "(a : Int) : a - 1 < a"),
        (": (π : ℝ) > 3", ": (e : ℝ) > 3"),
        (": f a b = 0", ": f ab = 0"),
        (": 1 2 = x", ": 12 = x"),
        (': s = "a b"', ': s = "a  b"'),
        ("[Group G] : p G", "[Monoid G] : p G"),
        (": (∀ x, p x) ∧ q x", ": (∀ y, p y) ∧ q y"),
        (": ∀ x ∈ s, p x", ": ∀ x ∈ t, p x"),
        (": {a, b} = s", ": {c, d} = s"),
        ("(l : L) : l.head = 0", "(l : L) : l.last = 0"),
    ],
)
def test_all_else_counts(first, second):
    assert not same(first, second)


def test_the_header_counts_as_far_as_the_statement_depends_on_it():
    base = "import A\ndef g := 1\ndef f :=\n  g\n"
    other = "import B\nopen C\ndef g := 1\ndef unused := 2\ntheorem x : p :=\nsorry\ndef f := g\n"
    assert same(": f = 1", ": f = 1", (base, other))
    assert not same(": f = 1", ": f = 1", (base, base.replace("1", "2")))
    assert not same(": x ≥ 0", ": x ≥ 0", ("variable (x : Nat)\n", "variable (x : Int)\n"))
