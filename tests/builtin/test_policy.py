"""Each goal needs one kind of move that no single closer makes."""

import pytest

from tacwright.core.problem import Problem
from tacwright.core.settings import ProverSettings, Settings
from tacwright.core.usage import Usage
from tacwright.lean.locate import Locator
from tacwright.lean.targets import ProblemTarget, proof_text
from tacwright.provers import open_prover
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
    async with open_prover(ProverSettings(timeout=600, expansions=40), print) as bundle:
        attempt = await bundle.prover.attempt(target, Pass(), Usage())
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
        ("(h : ∀ n : Nat, n * n % 4 ≤ 1) (a b : Nat) : (a * a + b * b) % 4 ≠ 3", "h b"),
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
        "(a b c : ℝ) (h : 0 < a ∧ 0 < b ∧ 0 < c) : 8 * (a * b * c) ≤ (a + b) * (b + c) * (c + a)",
        "(x y : ℝ) (hx : 0 < x) (hy : 0 < y) (h : x + y = 3) : x ^ 2 * y ≤ 4",
        "(x : ℝ) (h : 0 < x) : x + 9 / x ≥ 6",
        "(x y : ℝ) (h : x ^ 2 + y ^ 2 = 25) (k : 2 * x = y + 2) (p : 0 < x) : √(x + 13) = y",
        "(a b : ℕ) (h : a * b + 2 * a + b = 33) (k : 1 < a ∧ a < b) : a + b = 9",
        "(a b : ℕ) (h : a * b = 1001) : 90 ≤ a + b",
        "(m n : ℕ) (h : 3 ^ m * 5 ^ n = 675) : m = n + 1",
        "(n : ℕ) : 13 ∣ 3 ^ (n + 2) + 4 ^ (2 * n + 1)",
        "(a b : ℤ) : a ^ 2 + b ^ 2 ≠ 4003",
        "(a b : ℤ) : a - b ∣ a ^ 3 - b ^ 3 + a - b",
        "(n : ℕ) : Nat.gcd (3 * n + 8) (2 * n + 1) ∣ 26",
        "(n : ℕ) (h : Nat.gcd n 18 = 6) (k : Nat.lcm n 18 = 90) : n = 30",
        ": IsLeast {n : ℕ | 0 < n ∧ 100 ∣ n ^ 2 + 19} 9",
        ": IsGreatest {k : ℕ | 6 ^ k ∣ Nat.factorial 50} 22",
        ": ∃ a b : ℕ, 0 < a ∧ a ^ 2 + b ^ 3 = 1772",
        ": ⌊2 * √11⌋ = 6",
        ": √75 - √12 = √27",
        "(S : Finset ℝ) (h : ∀ x, x ∈ S ↔ x ^ 2 + 3 = 4 * x) : ∑ x ∈ S, x = 4",
        "(e : ℝ ≃ ℝ) (h : ∀ x, e.1 x = 3 * x + 1) : e.2 10 = 3",
        "(u : ℕ → ℤ) (h : u 0 = 2 ∧ u 1 = 5) (r : ∀ n, u (n + 2) = u (n + 1) - u n) : u 99 = -2",
        "(n : ℕ) (h : 0 < n) : ∑ k ∈ Finset.Icc 1 n, (2 * (k : ℝ) - 1) = n ^ 2",
        "(x y : ℝ) (h : |x| + |y| = 1) : x ^ 2 + y ^ 2 ≤ 1",
        "(p q : ℝ) (h : ∀ x : ℝ, (x + p) * (x + q) = x ^ 2 + 7 * x + 10) (k : p < q) : p = 2",
        "(a d : ℝ) (h : ∑ k ∈ Finset.range 30, (a + k * d) = 495) (k : a = 2) : d = 1",
        "(t : ℝ) (n : ℕ) (h : 0 ≤ t ∧ t ≤ 1) : 1 - n * t ≤ (1 - t) ^ n",
        "(a b : NNReal) (h : a * b = 6) (k : a = b + 1) : b = 2",
        "(x : ℝ) (h : √(x + 6) = x) : x = 3",
        "(n : ℕ) (h : 4 ≤ n) : 2 ^ n < Nat.factorial n",
        ": ∏ k ∈ Finset.Icc (1 : ℕ) 150, (1 + 1 / (k : ℝ)) = 151",
        "(n : ℕ) (h : 5 ∣ 3 ^ n + 1) : n % 4 = 2",
        "(n : ℤ) (h : Odd n) : 8 ∣ n ^ 2 + 7",
        "(z : ℂ) (h : z * (1 + Complex.I) = 2) : z ^ 2 = -2 * Complex.I",
        "(a b : ℝ) (h : 0 < a ∧ 0 < b) : √(a * b) ≤ (a + b) / 2",
        "(u : ℕ → ℝ) (d : ℝ) (h : ∀ n, u (n + 1) = u n + d) (k : u 500 = u 0 + 1000) : d = 2",
        "(u : ℕ → ℚ) (h : ∀ n, u (n + 1) = 2 * u n) (k : u 200 = 1) : u 100 * u 300 = 1",
        "(u : ℕ → ℤ) n (h : u 0 = 0 ∧ u 1 = 3) (r : ∀ n, u (n + 2) = u n + 6) : u n = 3 * n",
        "(n : ℕ) (h : (7 : ℝ) / 3 < n / 2) (k : (n : ℝ) / 3 < 9 / 5) : n = 5",
    ],
)
async def test_mathlib(pool, mathlib, statement):
    context = Locator(Settings(project=mathlib), print).context()
    assert await proof_of(pool, context, "import Mathlib\n", statement)
