"""An attempt, as a run records it."""

from collections.abc import Callable

from tacwright.core.plans import Planning
from tacwright.core.script import outermost_tactics
from tacwright.core.states import Proof
from tacwright.lean.targets import proof_text
from tacwright.runs.records import SETTLING, Result
from tacwright.search.attempt import Attempt


def result_of(
    number: int, attempt: Attempt, written: Callable[[Proof], str] = proof_text
) -> Result:
    verdict, usage, planning = attempt.verdict, attempt.usage, attempt.planning or Planning()
    proof = attempt.proof if verdict.outcome in SETTLING else None
    return Result(
        number,
        verdict.outcome,
        attempt.strategy,
        verdict.detail,
        written(proof) if proof else None,
        _length(proof) if proof else None,
        verdict.axioms,
        attempt.expansions,
        attempt.seconds + attempt.overlap,
        min(usage.seconds, attempt.seconds + attempt.overlap),
        usage.requests,
        usage.prompt_tokens,
        usage.completion_tokens,
        len(planning.accepted),
        planning.replans,
        planning.tokens,
    )


def _length(proof: Proof) -> int:
    """A whole proof is one step, so tactics are counted within steps too."""
    return max(1, len(outermost_tactics(proof.tactic))) + sum(map(_length, proof.children))
