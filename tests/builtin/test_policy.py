"""Each goal needs one kind of move that no single closer makes."""

import pytest

from tacwright.core.problem import Problem
from tacwright.core.settings import ProverSettings, Settings
from tacwright.core.usage import Usage
from tacwright.lean.locate import Locator
from tacwright.lean.targets import ProblemTarget, proof_text
from tacwright.models.builtin import terms
from tacwright.models.builtin.squares import squares_in
from tacwright.provers import open_crew
from tacwright.search.attempt import Pass

HEADER = """\
def total : List Nat → Nat
  | [] => 0
  | x :: xs => x + total xs
def onto : List Nat → Nat → Nat
  | [], sum => sum
  | x :: xs, sum => onto xs (sum + x)
opaque Good : Nat → Prop
theorem good_of_eq {a b : Nat} (h : a = b) (good : Good a) : Good b := h ▸ good
@[simp] theorem unproved (n : Nat) : total [n, n] = 2 * n := sorry
"""


async def proof_of(pool, context, header, statement):
    target = ProblemTarget(pool, context, Problem("t", header, f"theorem t {statement} := by"))
    async with open_crew(ProverSettings(timeout=600, expansions=40), print) as crew:
        attempt = await crew.prover.attempt(target, Pass(), Usage())
    assert attempt.verdict.valid, attempt.verdict.detail
    return proof_text(attempt.proof)


@pytest.mark.parametrize(
    ("statement", "expected"),
    [
        ("(xs ys : List Nat) : total (xs ++ ys) = total xs + total ys", "induction"),
        ("(xs : List Nat) (n : Nat) : onto xs n = n + total xs", "induction"),
        ("(n : Nat) : total [n, n] = 2 * n", "total"),
        ("(f g : Nat → Nat) (h : ∀ n, f n = g n) : ∃ k, f = k ∧ ∀ n, k n = g n", ""),
        ("(a b : Nat) : Nat.gcd a b ∣ a * b + a", "dvd"),
        ("(n : Nat) : n * n % 4 ≠ 3", "% 4"),
    ],
)
async def test_core_lean(pool, context, statement, expected):
    assert expected in await proof_of(pool, context, HEADER, statement)


@pytest.mark.parametrize(
    "statement",
    [
        "(a b : ℝ) : 6 * a * b ≤ 3 * a ^ 2 + 3 * b ^ 2",
        "(f : ℝ → ℝ) (c : ℝ) (h : ∀ x, f x = c * x + 1) (one : f 2 = 9) : f 3 = 13",
        "(S : Finset ℕ) (h : ∀ n : ℕ, n ∈ S ↔ n ∣ 20) : S.card = 6",
        "(n : ℕ) (h : 3 ≤ n) : 2 * n + 1 ≤ 2 ^ n",
        ": Real.sqrt 49 + 1 = 8",
        "(n : ℕ) (h : n ^ 2 + n = 56) : n = 7",
        "(x : ℝ) (h : |2 * x - 1| < 3) : x ^ 2 < 4",
        "(n : ℕ) : 2 * ∑ k ∈ Finset.range (n + 1), 3 * k = 3 * n * (n + 1)",
    ],
)
async def test_mathlib(pool, mathlib, statement):
    context = Locator(Settings(project=mathlib), print).context()
    assert await proof_of(pool, context, "import Mathlib\n", statement)


def test_terms_are_picked_from_printed_text():
    text = "√(x + √2) / (y - 1) = |x₁ - 3| % 7 ∧ 12 ∣ {n | n > 0}.ncard"
    assert terms.operands(text, "√") == ["(x + √2)", "2"]
    assert terms.operands(text, "/ ") == ["(y - 1)"]
    assert terms.absolutes(text) == ["x₁ - 3"]
    assert terms.moduli(text) == [7, 12]
    assert terms.numerals(text) == [2, 1, 3, 7, 12, 0]


@pytest.mark.parametrize(
    ("relation", "squares"),
    [
        ("12 * x ≤ 4 * x ^ 2 + 9", ["(2 * x - 3)"]),
        ("x ^ 2 + 2 * y' ^ 2 + 1 ≥ 2 * x * y' + 2 * y'", ["(x - y')", "(y' - 1)"]),
        ("x / 2 < x * x", ["(4 * x - 1)"]),
        ("x ^ 3 ≤ x", []),
        ("f x ≤ x ^ 2", []),
        ("x / 0 ≤ x ^ 2", []),
    ],
)
def test_squares_are_completed(relation, squares):
    assert squares_in(relation, ["x", "y'"]) == squares
