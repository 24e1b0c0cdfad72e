"""Whole-proof sampling. A proof that fails can be repaired, or can open a tactic search."""

from collections import Counter
from collections.abc import AsyncIterator
from dataclasses import dataclass, replace
from functools import partial
from typing import Protocol

from tacwright.core.drafts import Review
from tacwright.core.errors import ModelFailure, PromptTooLong
from tacwright.core.models import Briefable, ProofWriter, Rejection
from tacwright.core.outcomes import FAILURES, Outcome, Verdict
from tacwright.core.outline import Fault
from tacwright.core.script import outermost_tactics
from tacwright.core.states import Proof, Session
from tacwright.core.target import Target
from tacwright.core.usage import Usage
from tacwright.models.feedback import feedback
from tacwright.search.attempt import Attempt, OutOfTime, Pass, Sample, Timer
from tacwright.search.memo import Memo
from tacwright.search.tactic_prover import TacticProver, in_session

_MOST_MENDED = 4
_MENDING_SHARE, _LAST_MENDING_SHARE = 0.3, 0.75
"""Of the time that is left: if the writer may still repair its proofs, and if not."""


class Reviewer(Protocol):
    """Both methods give None if Lean's back end cannot go on past an error."""

    async def explain(self, session: Session, text: str, timer: Timer) -> Review | None:
        """Finds all of a proof's errors."""

    async def mend(
        self, session: Session, text: str, timer: Timer, turn: Pass, usage: Usage
    ) -> Review | None:
        """Makes a hole of each block that fails, and searches for its proof."""


@dataclass(frozen=True, slots=True)
class WholeProofProver:
    writer: ProofWriter
    samples: int = 1
    """For each pass."""
    repairs: int = 0
    """How often a sample may be sent back with Lean's error."""
    finisher: TacticProver | None = None
    """Searches on from the longest valid prefix of each failed sample."""
    tally: bool = False
    """Whether a proof that passes leaves the other samples to be checked too, for a pass rate."""
    reviewer: Reviewer | None = None
    """It mends failed samples only if there is a `finisher`."""

    async def attempt(self, target: Target, turn: Pass, usage: Usage) -> Attempt:
        return await in_session(target, usage, partial(self._attempt, target, turn, usage))

    async def _attempt(self, target: Target, turn: Pass, usage: Usage, session: Session) -> Attempt:
        timer = Timer(session, usage, turn.seconds)
        samples: list[Sample] = []
        try:
            verdict = await self._sample(target, session, turn, timer, usage, samples)
        except OutOfTime:
            detail = "the time ran out (--timeout) before the next proof"
            verdict = _failure(samples) or Verdict(Outcome.TIMEOUT, detail)
        except PromptTooLong as error:
            verdict = Verdict(Outcome.EXHAUSTED, str(error))
        except ModelFailure as error:
            verdict = Verdict(Outcome.MODEL_ERROR, str(error))
        passed = [sample for sample in samples if sample.verdict.passed]
        best = min(passed, key=lambda sample: len(sample.proof), default=None)
        verdict, proof = (best.verdict, Proof(best.proof)) if best else (verdict, None)
        attempt = Attempt(
            verdict, proof, "whole-proof", None, tuple(samples), 0, timer.spent, usage
        )
        if proof or not self.finisher or timer.left <= 0:
            return attempt
        openings = [outermost_tactics(text) for text in dict.fromkeys(s.proof for s in samples)]
        rest = replace(turn, seconds=timer.left)
        search = await self.finisher.search(target, rest, usage, session, openings)
        if verdict.outcome in FAILURES and not search.proof:
            search = replace(search, verdict=verdict)
        return replace(search, samples=attempt.samples, seconds=attempt.seconds + search.seconds)

    async def _sample(
        self,
        target: Target,
        session: Session,
        turn: Pass,
        timer: Timer,
        usage: Usage,
        samples: list[Sample],
    ) -> Verdict:
        """Adds to `samples` as it goes. Unless it tallies, one that passes is the last."""
        problem = await target.problem(session)
        writer = (
            await self.writer.briefed(session)
            if isinstance(self.writer, Briefable)
            else self.writer
        )
        random, memo = turn.random(session.name, problem.statement), turn.memo or Memo()

        async def check(proof: str, count: int = 1) -> Verdict:
            async def audit() -> Verdict:
                if not proof:
                    return Verdict(Outcome.REJECTED, "the reply held no proof")
                started = timer.spent
                verdict = await target.audit(session, Proof(proof))
                return replace(verdict, seconds=timer.spent - started)

            asked = timer.spent
            verdict = await memo.check_once(session.root, proof, audit)
            if memo.charged:
                # One check's time, whether this pass made it, waited for it or came after it.
                timer.charge(verdict.seconds - (timer.spent - asked))
            samples.append(Sample(proof, verdict, count if self.tally else 1))
            return verdict

        async def mend(proofs: list[str], share: float) -> Verdict | None:
            mending = Timer(session, usage, share * timer.left)
            async for proof in self._mended(session, proofs, mending, turn, usage):
                if (verdict := await check(proof)).passed:
                    return verdict
            return None

        written = await timer.wait(writer.write(problem, self.samples, random, usage))
        for proof, count in Counter(written).items():
            if samples and timer.left <= 0:
                raise OutOfTime
            if (verdict := await check(proof, count)).passed and not self.tally:
                return verdict
            if turn.stop():
                break
        rejected = [s for s in samples if s.verdict.outcome is Outcome.REJECTED]
        share = _MENDING_SHARE if self.repairs else _LAST_MENDING_SHARE
        if mended := await mend([sample.proof for sample in rejected], share):
            return mended
        for sample in rejected:
            proof, verdict, history = sample.proof, sample.verdict, list[Rejection]()
            while len(history) < self.repairs and not turn.stop():
                history.append(await self._rejection(session, proof, verdict, timer))
                try:
                    proof = await timer.wait(writer.repair(problem, tuple(history), random, usage))
                except PromptTooLong:
                    break
                if (verdict := await check(proof)).passed:
                    return verdict
                if mended := await mend([proof], _MENDING_SHARE):
                    return mended
        if not samples:
            return Verdict(Outcome.MODEL_ERROR, "the model sent no completion")
        return _failure(samples) or samples[-1].verdict

    async def _mended(
        self, session: Session, proofs: list[str], timer: Timer, turn: Pass, usage: Usage
    ) -> AsyncIterator[str]:
        """Those with the fewest errors go first, and each gets its share of the time."""
        if not (self.reviewer and self.finisher) or self.tally:
            return
        errors = {}
        for proof in filter(None, proofs):
            if len(proofs) == 1:
                errors[proof] = 0
            elif timer.left > 0 and (review := await self.reviewer.explain(session, proof, timer)):
                errors[proof] = len(review.mistakes) + len(review.gaps)
        best = sorted(errors, key=errors.__getitem__)[:_MOST_MENDED]
        for number, proof in enumerate(best):
            if timer.left > 0 and not turn.stop():
                own = Timer(session, usage, timer.left / (len(best) - number))
                review = await self.reviewer.mend(session, proof, own, turn, usage)
                if review and review.is_complete and review.script != proof:
                    yield review.script

    async def _rejection(
        self, session: Session, proof: str, verdict: Verdict, timer: Timer
    ) -> Rejection:
        review = (
            await self.reviewer.explain(session, proof, timer) if self.reviewer and proof else None
        )
        if not review or review.is_complete:
            return Rejection(proof, verdict.detail)
        gaps = (
            Fault(gap.hole.start, gap.hole.stop, "declaration uses `sorry`") for gap in review.gaps
        )
        faults = tuple(mistake.fault for mistake in review.mistakes) or tuple(gaps)
        return Rejection(proof, feedback(review), faults)


def _failure(samples: list[Sample]) -> Verdict | None:
    """A sample that the machinery failed on may have been right, so it outweighs wrong ones."""
    return next((s.verdict for s in reversed(samples) if s.verdict.outcome in FAILURES), None)
