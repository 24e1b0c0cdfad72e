"""What makes checking a whole proof quick must not change its verdict."""

import pytest

from tacwright.core.outcomes import Outcome
from tacwright.lean.audit import audit_text
from tacwright.lean.pool import Pool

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
