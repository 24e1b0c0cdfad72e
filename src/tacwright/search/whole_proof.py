"""Whole-proof sampling. A proof that fails can be repaired, or can open a tactic search."""

from collections import Counter
from dataclasses import dataclass, replace
from functools import partial

from tacwright.core.errors import ModelFailure, PromptTooLong
from tacwright.core.models import ProofWriter, Rejection
from tacwright.core.outcomes import FAILURES, Outcome, Verdict
from tacwright.core.script import outermost_tactics
from tacwright.core.states import Proof, Session
from tacwright.core.target import Target
from tacwright.core.usage import Usage
from tacwright.search.attempt import Attempt, OutOfTime, Pass, Sample, Timer
from tacwright.search.memo import Memo
from tacwright.search.tactic_prover import TacticProver, in_session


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

        written = await timer.wait(self.writer.write(problem, self.samples, random, usage))
        for proof, count in Counter(written).items():
            if samples and timer.left <= 0:
                raise OutOfTime
            if (verdict := await check(proof, count)).passed and not self.tally:
                return verdict
            if turn.stop():
                break
        for sample in [s for s in samples if s.verdict.outcome is Outcome.REJECTED]:
            history = [Rejection(sample.proof, sample.verdict.detail)]
            while len(history) <= self.repairs and not turn.stop():
                try:
                    proof = await timer.wait(
                        self.writer.repair(problem, tuple(history), random, usage)
                    )
                except PromptTooLong:
                    break
                if (verdict := await check(proof)).passed:
                    return verdict
                history.append(Rejection(proof, verdict.detail))
        if not samples:
            return Verdict(Outcome.MODEL_ERROR, "the model sent no completion")
        return _failure(samples) or samples[-1].verdict


def _failure(samples: list[Sample]) -> Verdict | None:
    """A sample that the machinery failed on may have been right, so it outweighs wrong ones."""
    return next((s.verdict for s in reversed(samples) if s.verdict.outcome in FAILURES), None)
