"""The guide's marks, on real Lean, and the weights that follow from them."""

import pytest

from tacwright.core.problem import Problem
from tacwright.core.settings import Settings
from tacwright.executors.choose import open_executor
from tacwright.selfplay.guide import Marks, guided_weights, marks_of, not_easiest, overlap

HEADER = "def double : Nat → Nat\n  | 0 => 0\n  | n + 1 => double n + 2\n\n"
TARGET = Problem("t", HEADER, "theorem t (a : Nat) : double (double a) = 4 * a := by", "t")
INDUCTION = "induction n with\n| zero => rfl\n| succ n ih => rw [double, ih]; omega"


async def test_lean_gives_the_marks(tmp_path):
    cases = {
        ("(n : Nat) : double n = 2 * n", INDUCTION): Marks(5, False, 0),
        ("(n : Nat) (h : 0 < n) : n ≠ 0", "omega"): Marks(0, False, 0),
        ("(n : Nat) (h : 0 < n) : n ≤ n ∨ n = 3", "exact .inl (Nat.le_refl n)"): Marks(0, True, 1),
        (": double (double 0) = 0", "rfl"): Marks(0, False, 0),
        (": nonesuch", "rfl"): None,
    }
    async with open_executor(Settings(jobs=1), tmp_path, print) as executor:
        for (stated, proof), marks in cases.items():
            conjecture = Problem("c", HEADER, f"theorem c {stated} := by", "c")
            assert await marks_of(executor, TARGET, conjecture, proof, 600) == marks, stated


def test_the_score_is_the_papers():
    assert [Marks(5, False, c).score for c in range(5)] == [8, 7, 6, 0, 0]
    assert [Marks(0, True, 2).score, Marks(3, True, 0).score] == [0, 5]


def test_the_unproved_and_the_easiest_are_dropped():
    rates = [0.9, 0, 0.1, 1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8]
    assert not_easiest(rates, 0.3) == [2, 4, 5, 6, 7, 8, 9]


def test_a_weight_falls_with_the_pass_rate():
    marks = [Marks(5, False, 0), Marks(5, False, 0), Marks(5, False, 0), None]
    assert guided_weights(marks, [0.25, 0.75, 1, 0.5]) == pytest.approx([1.5, 0.5, 0, 0])
    assert guided_weights([None], [0.5]) == [0]


def test_overlap_is_a_share_of_the_conjecture():
    assert [overlap(text, "x.a.b.c.d = y") for text in ("x.a.b.c", "x.a.b.a", "y")] == [1, 0.5, 0]
