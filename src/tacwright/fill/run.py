"""Shares the files and holes of a run among parallel runners."""

import asyncio
import os
from collections import deque
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from tacwright.core.errors import InputError, LeanFailure, ModelUnavailable, Notify
from tacwright.core.outcomes import Outcome, Verdict
from tacwright.core.plans import Planning
from tacwright.core.settings import ProveSettings
from tacwright.fill.hole import HoleProver
from tacwright.fill.job import FileJob
from tacwright.fill.results import FileResult, Progress
from tacwright.fill.source import Source, lean_files, read_source
from tacwright.lean.document import Document, Hole
from tacwright.lean.locate import Context, Locator
from tacwright.lean.pool import Pool
from tacwright.provers import open_prover
from tacwright.search.attempt import Prover

Input = tuple[Source, Context] | FileResult
"""A file to work on, or the result of one that needs no work or cannot be read."""


def read_inputs(paths: Iterable[Path], locator: Locator) -> list[Input]:
    """Lake is asked about every file before any is written, which would outdate its importers."""
    inputs: list[Input] = []
    seen = set()
    for given in paths:
        try:
            files = lean_files(given)
        except InputError as error:
            inputs.append(FileResult(path=given, error=str(error)))
            continue
        for path in files:
            # Before Python 3.13, `Path.resolve` raises on a loop of links.
            if (real := os.path.realpath(path)) not in seen:
                seen.add(real)
                inputs.append(_read_input(path, locator))
    return inputs


def _read_input(path: Path, locator: Locator) -> Input:
    try:
        source = read_source(path)
    except InputError as error:
        return FileResult(path=path, error=str(error))
    if not source.may_have_holes:
        return FileResult(path=path, original=source.original, edited=source.original)
    return source, locator.context(path)


async def prove_inputs(
    inputs: list[Input],
    settings: ProveSettings,
    progress: Progress,
    stop: asyncio.Event,
    notify: Notify,
) -> list[FileResult]:
    """Once `stop` is set the searches end, and what they have proved is still audited and kept.

    The same goes if a model becomes unavailable, which the unfinished files' `error` then says.
    """
    async with (
        open_prover(settings, notify) as bundle,
        Pool(settings.jobs, settings.memory_bytes) as pool,
    ):
        in_flight = bundle.in_flight(pool.jobs)
        pool.share(bundle.places(pool.jobs))
        run = _Run(pool, bundle.prover, inputs, settings, progress)
        runners = [
            asyncio.create_task(run.runner(n)) for n in range(max(1, in_flight // settings.passes))
        ]
        finished = asyncio.ensure_future(asyncio.gather(*runners))
        stopped = asyncio.create_task(stop.wait())
        try:
            endings: list[asyncio.Future[Any]] = [finished, stopped]
            await asyncio.wait(endings, return_when=asyncio.FIRST_COMPLETED)
            if finished.done():
                finished.result()
        except ModelUnavailable as error:
            run.abandon(str(error))
        finally:
            for task in (*runners, stopped):
                task.cancel()
            await asyncio.gather(finished, *runners, return_exceptions=True)
        await asyncio.gather(*map(run.conclude, list(run.open)))
        return [run.results[index] for index in sorted(run.results)]


class _Run:
    """A runner keeps to one file while it can, since each worker must elaborate what it visits."""

    def __init__(
        self,
        pool: Pool,
        prover: Prover,
        inputs: list[Input],
        settings: ProveSettings,
        progress: Progress,
    ) -> None:
        self._pool = pool
        self._prover = prover
        self._settings = settings
        self._progress = progress
        self._unopened = deque(enumerate(inputs))
        self._news = asyncio.Event()
        self._conclusions: dict[FileJob, asyncio.Task[None]] = {}
        self.open: dict[FileJob, int] = {}
        self.results: dict[int, FileResult] = {}

    async def runner(self, number: int) -> None:
        job: FileJob | None = None
        while True:
            if job is not None and job.waiting:
                await self._prove(number, job, job.waiting.popleft())
            elif (
                job is not None
                and job in self.open
                and job.settled
                and job not in self._conclusions
            ):
                self._progress.activity(number, f"{job.source.path}: auditing")
                await self.conclude(job)
            elif self._unopened:
                job = await self._open(number, *self._unopened.popleft())
            elif busiest := max((j for j in self.open if j.waiting), key=_backlog, default=None):
                job = busiest
            else:
                self._progress.activity(number, "")
                if all(other.scanned for other in self.open):
                    return
                await self._news.wait()

    def abandon(self, reason: str) -> None:
        for job in self.open:
            if not job.settled:
                job.error, job.unreached = reason, Verdict(Outcome.MODEL_ERROR, reason)
        for index, item in self._unopened:
            self.results[index] = (
                item
                if isinstance(item, FileResult)
                else FileResult(path=item[0].path, error=reason)
            )

    async def conclude(self, job: FileJob) -> None:
        """Is not cut short when its runner is cancelled."""

        async def finish() -> None:
            self.results[self.open[job]] = await job.conclude()
            del self.open[job], self._conclusions[job]

        if job in self.open:
            if job not in self._conclusions:
                self._conclusions[job] = asyncio.create_task(finish())
            await asyncio.shield(self._conclusions[job])

    async def _open(self, number: int, index: int, item: Input) -> FileJob | None:
        if isinstance(item, FileResult):
            self.results[index] = item
            return None
        source, context = item
        job = FileJob(source, Document(self._pool, context, source.text), self._settings)
        self.open[job] = index
        self._progress.activity(number, f"{source.path}: elaborating")
        try:
            async with job.document.lease() as worker:
                async for hole in job.document.scan(worker):
                    self._progress.hole_found()
                    job.waiting.append(hole)
                    self._announce()
        except (InputError, LeanFailure) as error:
            job.error = f"{source.path}: {error}"
        job.scanned = True
        self._announce()
        return job

    async def _prove(self, number: int, job: FileJob, hole: Hole) -> None:
        self._progress.activity(number, f"{job.source.path}:{hole.line}: {hole.declaration}")

        def watch(planning: Planning) -> None:
            job.plannings[hole] = planning
            self._progress.planned(number, planning)

        places = max(1, self._pool.places // self._settings.provers)
        verdict = (
            hole.obstacle
            or await HoleProver(job, hole, self._prover, self._settings, places, watch).prove()
        )
        job.settle(hole, verdict)
        self._progress.hole_settled(filled=verdict.passed)

    def _announce(self) -> None:
        self._news.set()
        self._news = asyncio.Event()


def _backlog(job: FileJob) -> int:
    return len(job.waiting)
