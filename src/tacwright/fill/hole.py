"""Proves one hole: search, tidying and the offer of an edit, within the hole's time."""

import math
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from random import Random

from tacwright.core.errors import LeanFailure
from tacwright.core.outcomes import Outcome, Verdict
from tacwright.core.settings import ProveSettings
from tacwright.core.states import Proof, TacticBudget
from tacwright.fill.job import FileJob
from tacwright.lean.audit import Allowances
from tacwright.lean.document import Hole
from tacwright.lean.session import LeanSession, open_session
from tacwright.models.builtin import BuiltinPolicy
from tacwright.search.best_first import Attempt, SearchSettings, best_first
from tacwright.search.memo import Memo
from tacwright.search.passes import first_proof
from tacwright.search.script import indent, script
from tacwright.search.tidy import tidy

_UNCONDITIONAL_SHARE = 0.25
"""Of the time, under `assume_sorried`: a proof that assumes nothing is worth looking for first."""
_TACTIC_SHARE = 0.25
"""Of the time: the most that one tactic may take."""
_TIDY_SECONDS = 4.0
_SAMPLING_TEMPERATURE = 0.5


class _Blocked(Exception):
    """The goal's own statement rests on something that a proof may not."""


class HoleProver:
    def __init__(self, job: FileJob, hole: Hole, settings: ProveSettings, jobs: int) -> None:
        self._job = job
        self._hole = hole
        self._settings = settings
        self._waves = math.ceil(settings.passes / jobs)
        self._memo = Memo()
        self._spent = 0.0
        self._found: list[Proof] = []
        """One for each of the hole's goals that is proved so far."""

    async def prove(self) -> Verdict:
        timeout, assume = self._settings.timeout, self._settings.assume_sorried
        try:
            verdict = await self._persevere(
                timeout * (_UNCONDITIONAL_SHARE if assume else 1), False
            )
            if assume and not verdict.passed:
                verdict = await self._persevere(timeout, sorried=True)
        except LeanFailure as error:
            verdict = Verdict(Outcome.CRASHED, str(error))
        return replace(verdict, seconds=self._spent)

    async def _persevere(self, until: float, sorried: bool) -> Verdict:
        """Starts again, on the same memo, whenever a hole before this one gets proved."""
        job, hole = self._job, self._hole
        while True:
            allow = Allowances(self._settings.allow_native, sorried, job.proved_before(hole.start))
            try:
                verdict = await self._prove_goals(until, allow)
            except _Blocked as blocked:
                reason = str(blocked).replace("it ", "its statement ", 1)
                verdict = Verdict(Outcome.EXHAUSTED, f"no proof could pass: {reason}")
            if verdict.passed or self._spent >= until:
                return verdict
            while job.proved_before(hole.start) == allow.filled:
                if not await job.await_earlier(hole):
                    return verdict

    async def _prove_goals(self, until: float, allow: Allowances) -> Verdict:
        while True:
            site = len(self._found)
            seconds = (until - self._spent) / self._waves
            run = partial(self._pass, site, seconds, allow)
            attempts = await first_proof(run, self._settings.passes)
            longest = max(attempt.seconds for attempt in attempts)
            self._spent += min(longest * self._waves, sum(attempt.seconds for attempt in attempts))
            last = attempts[-1]
            if last.proof is None or site + 1 == len(self._hole.goals):
                return last.verdict
            self._found.append(self._tidied)

    async def _pass(self, site: int, seconds: float, allow: Allowances, number: int) -> Attempt:
        job, hole, settings = self._job, self._hole, self._settings
        checked = 0

        def has_new_lemmas() -> bool:
            nonlocal checked
            if checked != job.proved_count and job.proved_before(hole.start) != allow.filled:
                return True
            checked = job.proved_count
            return False

        async with open_session(job.document, hole, site, allow, split=True) as session:
            if session.objection:
                raise _Blocked(session.objection)
            budget = TacticBudget(seconds=max(1.0, settings.timeout * _TACTIC_SHARE))
            is_plain = number == 0 and settings.seed == 0
            return await best_first(
                session,
                BuiltinPolicy(0.0 if is_plain else _SAMPLING_TEMPERATURE),
                partial(self._audit, session, allow),
                SearchSettings(seconds, settings.expansions, lazy=True, tactic=budget),
                random=Random(f"{settings.seed}:{number}"),
                memo=self._memo,
                stop=has_new_lemmas,
            )

    async def _audit(self, session: LeanSession, allow: Allowances, proof: Proof) -> Verdict:
        self._tidied = tidied = await tidy(session, proof, TacticBudget(), _TIDY_SECONDS)
        if len(self._found) + 1 < len(self._hole.goals):
            return Verdict(Outcome.CONDITIONAL, "it waits for the hole's other goals")
        scripts = [*_scripts([*self._found, tidied]), *_scripts([*self._found, proof])]
        distinct = [lines for index, lines in enumerate(scripts) if lines not in scripts[:index]]
        return await self._job.offer(session.worker, self._hole, distinct, allow)


def _scripts(proofs: list[Proof]) -> Iterator[list[str]]:
    """Scripts that may close every goal of a hole, given a proof of each."""
    scripts = [script(proof) for proof in dict.fromkeys(proofs)]
    yield from scripts
    if len(scripts) > 1:
        if all(len(lines) == 1 for lines in scripts):
            yield ["solve " + " ".join(f"| {lines[0]}" for lines in scripts)]
        yield ["solve", *(line for s in scripts for line in [f"| {s[0]}", *indent(s[1:], 2)])]
