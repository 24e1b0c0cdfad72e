"""Settles one hole: from memory or by a search, and with leads if it stays open."""

from collections.abc import Callable
from dataclasses import dataclass, replace

from tacwright.core.holes import Hole
from tacwright.core.outcomes import Outcome, Verdict
from tacwright.core.plans import Planning
from tacwright.core.settings import ProveSettings
from tacwright.fill.hole import HoleProver
from tacwright.fill.job import FileJob
from tacwright.fill.leads import find_leads
from tacwright.fill.memory import FailedSearch, Memory
from tacwright.fill.results import Leads
from tacwright.search.attempt import Prover

_GAVE_OUT = (Outcome.TIMEOUT, Outcome.EXHAUSTED)
_NEARLY_ALL = 0.75
_SECOND_SHARE = 0.25
"""Of the time, for a hole that is tried again because a lemma before it has been proved."""


@dataclass(frozen=True, slots=True)
class Settler:
    prover: Prover
    settings: ProveSettings
    memory: Memory | None
    places: int = 1
    """How many passes can run at once."""
    finds_leads: bool = True
    brief: bool = False
    """As for `Pass`."""

    def within(self, seconds: float) -> "Settler":
        return replace(self, settings=self.settings.model_copy(update={"timeout": seconds}))

    async def settle(
        self, job: FileJob, hole: Hole, watch: Callable[[Planning], None] = lambda _: None
    ) -> Verdict:
        verdict = hole.obstacle or await self._search(job, hole, watch)
        job.settle(hole, verdict)
        return verdict

    async def recall_proof(self, job: FileJob, hole: Hole) -> Verdict | None:
        """A remembered proof counts only if it passes the audit here and now."""
        memory, hints = self.memory, job.hints.get(hole, ())
        if memory and (lines := memory.proof(memory.proof_key(hole, hints))):
            async with job.document.lease() as worker:
                verdict = await job.offer(worker, hole, [lines], job.allowances(hole))
            if verdict.passed:
                job.remembered.add(hole)
                return verdict
        return None

    async def _search(self, job: FileJob, hole: Hole, watch: Callable[[Planning], None]) -> Verdict:
        memory, hints, key = self.memory, job.hints.get(hole, ()), ""
        seconds = 0.0  # What was left when the last of the lemmas before the hole was proved.
        is_second = job.lemmas_seen.pop(hole, None) is not None
        job.remembered.discard(hole)

        async def recall() -> Verdict | None:
            nonlocal key, seconds
            if memory is None:
                return None
            if (present := memory.failure_key(job, hole, hints)) != key:
                key, seconds = present, settings.timeout - prover.spent
            if verdict := await self.recall_proof(job, hole):
                return verdict
            if failed := memory.failure(key, self.settings.timeout):
                job.leads[hole] = failed.leads
                job.remembered.add(hole)
                return Verdict(failed.outcome, failed.detail)
            return None

        settings = self.within(self.settings.timeout * (_SECOND_SHARE if is_second else 1)).settings
        prover = HoleProver(
            job, hole, self.prover, settings, self.places, watch, recall, brief=self.brief
        )
        verdict = await prover.prove()
        is_new = hole not in job.remembered
        if verdict.passed and memory and is_new:
            memory.keep_proof(memory.proof_key(hole, hints), job.scripts[hole])
        if verdict.outcome in _GAVE_OUT:
            job.lemmas_seen[hole] = prover.lemmas_seen
            if self.finds_leads and is_new:
                job.leads[hole] = await find_leads(job, hole, prover.graph, self.settings)
            # A chat model goes on from the lemmas that it has proved.
            if memory and is_new and not self.settings.model:
                about = verdict.outcome, verdict.detail, job.leads.get(hole, Leads())
                whole = self.settings.timeout
                seconds = whole if seconds > _NEARLY_ALL * whole else seconds
                memory.keep_failure(key, FailedSearch(seconds, *about))
        return verdict
