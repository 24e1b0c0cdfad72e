"""Searches the negation of a statement that could not be proved."""

from dataclasses import dataclass, replace

from tacwright.core.outcomes import FAILURES, Outcome
from tacwright.core.target import Target
from tacwright.core.usage import Usage
from tacwright.search.attempt import Attempt, Pass, Prover

_UNSETTLED = (Outcome.TIMEOUT, Outcome.EXHAUSTED, Outcome.REJECTED)


@dataclass(frozen=True, slots=True)
class Disprover:
    """The negation gets a budget of its own, so asking for it never costs a proof."""

    prover: Prover
    refuter: Prover

    async def attempt(self, target: Target, turn: Pass, usage: Usage) -> Attempt:
        first = await self.prover.attempt(target, turn, usage)
        negation = target.negation()
        if negation is None or first.verdict.outcome not in _UNSETTLED or turn.stop():
            return first
        second = await self.refuter.attempt(negation, turn, usage)
        kept = first
        if second.verdict.valid:
            detail = "its negation was proved"
            kept = replace(
                second, verdict=replace(second.verdict, outcome=Outcome.DISPROVED, detail=detail)
            )
        elif second.verdict.outcome in FAILURES:
            # Were it made again as a failure, the statement would get a second chance at a proof.
            note = f"the negation's search failed: {second.verdict.detail}"
            detail = f"{first.verdict.detail}; {note}"
            kept = replace(first, verdict=replace(first.verdict, detail=detail))
        return replace(
            kept,
            expansions=first.expansions + second.expansions,
            seconds=first.seconds + second.seconds,
            planning=first.planning,
            overlap=first.overlap,
        )
