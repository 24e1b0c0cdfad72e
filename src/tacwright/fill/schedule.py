"""Shares files and their holes among parallel runners, for `prove` and for MCP."""

import asyncio
from collections import deque
from typing import Any

from tacwright.core.errors import InputError, LeanFailure, ModelUnavailable
from tacwright.core.outcomes import Diagnostic, Outcome, Verdict
from tacwright.core.plans import Planning
from tacwright.core.settings import ProveSettings
from tacwright.core.tasks import cancel_all, together
from tacwright.fill.hole import HoleProver
from tacwright.fill.job import FileJob
from tacwright.fill.lemmas import with_lemmas
from tacwright.fill.results import FileResult, Progress
from tacwright.fill.source import Source
from tacwright.lean.document import Document, Hole
from tacwright.lean.locate import Context
from tacwright.lean.pool import Pool
from tacwright.provers import ProverBundle

Input = tuple[Source, Context] | FileJob | FileResult
"""A file to elaborate, one that has been, or the result of one that needs no work."""


class HoleScheduler:
    """A runner keeps to one file while it can, since each worker must elaborate what it visits."""

    def __init__(
        self, pool: Pool, bundle: ProverBundle, settings: ProveSettings, progress: Progress
    ) -> None:
        self._pool, self._bundle = pool, bundle
        self._settings, self._progress = settings, progress
        self._unopened: deque[tuple[int, Input]] = deque()
        self._news = asyncio.Event()
        self._conclusions: dict[FileJob, asyncio.Task[None]] = {}
        self._open: dict[FileJob, int] = {}
        self._results: dict[int, FileResult] = {}
        self._lemma_names: set[str] = set()

    async def run(self, inputs: list[Input], stop: asyncio.Event | None = None) -> list[FileResult]:
        """Once `stop` is set the searches end, and what they have proved is audited and kept.

        The same goes if a model becomes unavailable, which the unfinished files' `error` says.
        """
        self._unopened.extend(enumerate(inputs))
        self._pool.share(self._bundle.places(self._pool.jobs))
        runners = max(1, self._bundle.in_flight(self._pool.jobs) // self._settings.passes)
        searching = asyncio.create_task(together(map(self._runner, range(runners))))
        endings: list[asyncio.Task[Any]] = [
            searching,
            *([asyncio.create_task(stop.wait())] if stop else []),
        ]
        try:
            await asyncio.wait(endings, return_when=asyncio.FIRST_COMPLETED)
            await cancel_all(endings)
            try:
                if not searching.cancelled():
                    searching.result()
            except ModelUnavailable as error:
                self._abandon(str(error))
            await together(map(self._conclude, list(self._open)))
        finally:
            await cancel_all([*endings, *self._conclusions.values()])
        return [self._results[index] for index in sorted(self._results)]

    async def _runner(self, number: int) -> None:
        job: FileJob | None = None
        while True:
            if job and job.waiting:
                await self._prove(number, job, job.waiting.popleft())
            elif job and job in self._open and job.settled and job not in self._conclusions:
                self._progress.auditing(number, job.source.path)
                await self._conclude(job)
            elif self._unopened:
                job = await self._begin(number, *self._unopened.popleft())
            elif busy := [other for other in self._open if other.waiting]:
                job = max(busy, key=lambda other: len(other.waiting))
            else:
                self._progress.activity(number, "")
                if all(other.scanned for other in self._open):
                    return
                await self._news.wait()

    def _abandon(self, reason: str) -> None:
        for job in self._open:
            if not job.settled:
                job.error, job.unreached = reason, Verdict(Outcome.MODEL_ERROR, reason)
        for index, item in self._unopened:
            if not isinstance(item, FileResult):
                source = item.source if isinstance(item, FileJob) else item[0]
                item = FileResult(path=source.path, error=reason)
            self._results[index] = item

    async def _conclude(self, job: FileJob) -> None:
        """Is not cut short when its runner is stopped."""

        async def finish() -> None:
            result = await job.audited()
            if self._settings.lemmas:
                result = await with_lemmas(job, result, self._lemma_names)
            self._results[self._open[job]] = job.written(result)
            del self._open[job], self._conclusions[job]

        if job in self._open:
            if job not in self._conclusions:
                self._conclusions[job] = asyncio.create_task(finish())
            await asyncio.shield(self._conclusions[job])

    async def _begin(self, number: int, index: int, item: Input) -> FileJob | None:
        if isinstance(item, FileResult):
            self._results[index] = item
            return None
        if isinstance(item, FileJob):
            self._open[item] = index
            return item
        source, context = item
        job = FileJob(source, Document(self._pool, context, source.text), self._settings)
        self._open[job] = index
        self._progress.activity(number, f"{source.path}: elaborating")
        try:
            async with job.document.lease() as worker:
                async for hole in job.document.scan(worker):
                    self._progress.hole_found()
                    job.waiting.append(hole)
                    self._announce()
        except (InputError, LeanFailure) as error:
            if source.mentions_sorry or not isinstance(error, InputError):
                job.error = f"{source.path}: {error}"
            else:  # It has no hole, so this is like any other error that it had already.
                job.document.errors.append(Diagnostic(1, 0, str(error)))
        job.scanned = True
        self._announce()
        return job

    async def _prove(self, number: int, job: FileJob, hole: Hole) -> None:
        self._progress.proving(number, job.source.path, hole.line, hole.declaration)

        def watch(planning: Planning) -> None:
            job.plannings[hole] = planning
            self._progress.planned(number, planning)

        places = max(1, self._pool.places // self._settings.provers)
        verdict = (
            hole.obstacle
            or await HoleProver(
                job, hole, self._bundle.prover, self._settings, places, watch
            ).prove()
        )
        job.settle(hole, verdict)
        self._progress.hole_settled(filled=verdict.passed)

    def _announce(self) -> None:
        self._news.set()
        self._news = asyncio.Event()
