"""What makes a proof or a step quick to check must not change the answer."""

import pytest
from support.holes import AMPLE, last_hole, scanned

from tacwright.core.outcomes import Outcome
from tacwright.core.states import Failure, TacticBudget
from tacwright.lean.audit import audit_text
from tacwright.lean.pool import Pool
from tacwright.lean.session import open_session

DOUBLE = "def double : Nat → Nat\n  | 0 => 0\n  | n + 1 => double n + 2\n"


async def outcome(pool, context, statement, proof):
    verdict = await audit_text(
        pool, context, trusted=statement, untrusted=proof, is_proof=True, seconds=600
    )
    return verdict.outcome


@pytest.mark.parametrize(
    ("proof", "expected"),
    [
        ("first | (left; decide +kernel) | (right; decide)", Outcome.PROVED),
        ("left; decide +kernel", Outcome.REJECTED),
        ("first\n  | · left; omega\n  | · right; omega", Outcome.PROVED),
        (
            "cases Nat.le_total 0 1 with\n  | inl h => left; omega\n  | inr h => omega",
            Outcome.REJECTED,
        ),
    ],
)
async def test_tactics_that_recover_still_do(pool, context, proof, expected):
    assert await outcome(pool, context, "theorem t : 10 < 2 ∨ 1 < 2 := by\n  ", proof) is expected


async def test_one_proof_leaves_nothing_for_the_next(context):
    statement = DOUBLE + "theorem t (n : Nat) : double n = 2 * n := by\n  "
    right = "induction n <;> simp [double] <;> omega"
    proofs = [right, right, "exact t n", "exact t._proof_1", "simp [double]", right]
    async with Pool(1) as pool:
        outcomes = [await outcome(pool, context, statement, proof) for proof in proofs]
    assert [each is Outcome.PROVED for each in outcomes] == [proof == right for proof in proofs]


STEPS = {
    "example (n : Nat) (h : 0 < n) : double n ≠ 0 ∧ n ≤ n * n := sorry": [
        "grind [double]",
        "cases n <;> grind [double, Nat.le_mul_self]",
        "grind only [Nat.le_mul_self, = double.eq_def, Nat.mul_comm]",
        "grind [Nat.zero_lt_one, h]",
        "grind [trivial]",
        "grind [missing]",
        "simp [double, Nat.le_mul_self]",
        "simp only [← Nat.add_zero n] at h ⊢",
        "simp_all [Nat.pos_iff_ne_zero, Nat.le_mul_self]",
        "simp only [Nat.mul_comm, double.eq_def]",
        "rw [double]",
    ],
    "macro_rules | `(tactic| simp) => `(tactic| left)\nexample : 1 = 2 ∨ True := sorry": ["simp"],
}


@pytest.mark.parametrize("text", STEPS)
async def test_a_step_does_what_its_tactic_does(pool, context, text):
    """`first` keeps a tactic from the shortcuts."""
    document = await scanned(pool, context, DOUBLE + text)
    async with open_session(document, document.holes[-1], explain=True) as session:
        for tactic in STEPS[text]:
            quick, plain = [
                await session.run(session.root, way, AMPLE) for way in (tactic, f"first | {tactic}")
            ]
            assert (quick.failure, quick.states) == (plain.failure, plain.states), tactic
            assert quick.message == plain.message, tactic


async def test_grind_that_runs_out_of_heartbeats_says_so(pool, context):
    """It catches that exception itself, and a memo would take a plain error for final."""
    text = (
        "opaque f : Nat → Nat\n"
        "axiom step (a b : Nat) : f a * f b ≤ f (a * b + f (a + b))\n"
        "example (a b c : Nat) (h : f a * f b < f c * f (a * c)) : f (a + b) = c := sorry"
    )
    async with last_hole(pool, context, text) as session:
        for tactic in ("first | grind [step]", "grind [step]"):
            step = await session.run(session.root, tactic, TacticBudget(500, AMPLE.seconds))
            assert step.failure is Failure.HEARTBEATS, tactic
