"""A plug-in as a prover. Only its proof is taken from it, and never its verdict."""

import time
from dataclasses import dataclass, replace
from functools import partial
from random import Random

from tacwright.core.errors import InputError, LeanFailure, ModelFailure
from tacwright.core.models import Rejection
from tacwright.core.outcomes import Outcome, Verdict
from tacwright.core.problem import Problem
from tacwright.core.script import script
from tacwright.core.states import Proof, Session
from tacwright.core.target import Target, Unworkable
from tacwright.core.usage import Usage
from tacwright.models.replies import proofs_in
from tacwright.plugins import answers
from tacwright.plugins.calling import BadAnswer, UserCode, settled
from tacwright.search.attempt import Attempt, Pass
from tacwright.search.tactic_prover import in_session


@dataclass(frozen=True, slots=True)
class PluginWriter:
    """The plain function: a problem in, whole proofs out. Each is read as a model's reply is."""

    code: UserCode
    can_repair: bool = False

    def __post_init__(self) -> None:
        self.code.require_function("problem", method="attempt")

    async def write(self, problem: Problem, count: int, random: Random, usage: Usage) -> list[str]:
        with self.code.blamed():
            written = answers.texts(await self.code.call((problem,), usage), "a proof's text")
        # To have no proof is an answer, where a model that sends nothing has failed.
        return [proof for text in written for proof in proofs_in(text, problem)] or [""]

    async def repair(
        self, problem: Problem, rejections: tuple[Rejection, ...], random: Random, usage: Usage
    ) -> str:
        return ""


@dataclass(frozen=True, slots=True)
class PluginProver:
    code: UserCode

    async def attempt(self, target: Target, turn: Pass, usage: Usage) -> Attempt:
        started, expansions, seconds = time.monotonic(), 0, 0.0
        proof: Proof | None = None
        try:
            claim = await self._claim(target, turn, usage)
            verdict, expansions, seconds = claim.verdict, claim.expansions, claim.seconds
            if claim.proof:
                verdict = await _audit(target, claim.proof, verdict.outcome is Outcome.DISPROVED)
                proof = claim.proof if _settles(verdict) else None
        except Unworkable as error:
            verdict = error.verdict
        except LeanFailure as error:
            verdict = Verdict(Outcome.CRASHED, str(error))
        except ModelFailure as error:
            verdict = Verdict(Outcome.MODEL_ERROR, str(error))
        seconds = seconds or time.monotonic() - started
        name = str(self.code.name)
        return Attempt(verdict, proof, name, expansions=expansions, seconds=seconds, usage=usage)

    async def _claim(self, target: Target, turn: Pass, usage: Usage) -> Attempt:
        with self.code.blamed(Unworkable, InputError):
            claim = await settled(self.code.object.attempt(target, turn, usage))
            if not isinstance(claim, Attempt) or not isinstance(claim.verdict, Verdict):
                raise answers.wrong(claim, "an Attempt with a Verdict")
            verdict = Verdict(Outcome(claim.verdict.outcome), str(claim.verdict.detail))
            if claim.proof is not None:
                if not isinstance(claim.proof, Proof):
                    raise answers.wrong(claim.proof, "a Proof")
                answers.text("\n".join(script(claim.proof)), "a proof's text")
            elif _settles(verdict):
                raise BadAnswer(f"said `{verdict.outcome}`, and gave no proof")
            return Attempt(
                verdict,
                claim.proof,
                expansions=int(claim.expansions),
                seconds=answers.number(claim.seconds),
            )


def _settles(verdict: Verdict) -> bool:
    return verdict.passed or verdict.outcome is Outcome.DISPROVED


async def _audit(target: Target, proof: Proof, negated: bool) -> Verdict:
    """In a session of our own, so that it is certain what the proof is judged against."""

    async def judge(judged: Target, session: Session) -> Attempt:
        return Attempt(await judged.audit(session, proof))

    judged = target.negation() if negated else target
    if judged is None:
        return Verdict(Outcome.REJECTED, "this goal has no negation to prove")
    verdict = (await in_session(judged, Usage(), partial(judge, judged))).verdict
    if negated and verdict.valid:
        return replace(verdict, outcome=Outcome.DISPROVED, detail="its negation was proved")
    if negated and verdict.passed:
        return Verdict(Outcome.REJECTED, "the proof of the negation rests on `sorry`")
    return verdict
