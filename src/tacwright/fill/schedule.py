"""Shares files and their holes among parallel runners, for `prove` and for MCP."""

import asyncio
import tempfile
from collections import deque
from contextlib import ExitStack
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from tacwright.core.errors import InputError, LeanFailure, ModelUnavailable
from tacwright.core.holes import Hole
from tacwright.core.outcomes import Diagnostic, Outcome, Verdict
from tacwright.core.plans import Planning
from tacwright.core.settings import ProveSettings
from tacwright.core.tasks import cancel_all, together
from tacwright.fill.imports import ProjectImports
from tacwright.fill.job import FileJob, written
from tacwright.fill.lemmas import with_lemmas
from tacwright.fill.memory import Memory
from tacwright.fill.query import unmatched
from tacwright.fill.repair.file import FileRepair
from tacwright.fill.results import FileResult, Progress
from tacwright.fill.selection import Selection
from tacwright.fill.settle import Settler
from tacwright.fill.sketches import with_sketches
from tacwright.fill.source import Source
from tacwright.lean.document import Document
from tacwright.lean.header import normalize
from tacwright.lean.locate import Context
from tacwright.lean.pool import Pool
from tacwright.provers import ProverBundle


@dataclass(frozen=True, slots=True)
class Located:
    source: Source
    context: Context
    selection: Selection = field(default_factory=Selection)
    imports: ProjectImports | None = None
    """Set if other files of its project are worked on too."""
    after: frozenset[int] = frozenset()
    """The places among the inputs of the files that it imports."""
    base: str = ""
    """As for `Document`."""


Input = Located | FileJob | FileResult
"""A file to elaborate, one that has been, or the result of one that needs no work."""


class HoleScheduler:
    """A runner keeps to one file while it can, since each worker must elaborate what it visits."""

    def __init__(
        self,
        pool: Pool,
        bundle: ProverBundle,
        settings: ProveSettings,
        progress: Progress,
        memory: Memory | None = None,
    ) -> None:
        self._pool, self._bundle = pool, bundle
        self._settings, self._progress = settings, progress
        pool.share(bundle.places(pool.jobs))
        places = max(1, pool.places // settings.provers)
        self._settler = Settler(bundle.prover, settings, memory, places)
        self._inputs: list[Input] = []
        self._unopened: deque[int] = deque()
        self._beginning = 0
        self._news = asyncio.Event()
        self._conclusions: dict[FileJob, asyncio.Task[None]] = {}
        self._open: dict[FileJob, int] = {}
        self._repairs: dict[int, FileRepair] = {}
        self._results: dict[int, FileResult] = {}
        self._lemma_names: set[str] = set()
        self._scratch = Path()

    async def run(self, inputs: list[Input], stop: asyncio.Event | None = None) -> list[FileResult]:
        """Once `stop` is set the searches end, and what they have proved is audited and kept.

        The same goes if a model becomes unavailable, which the unfinished files' `error` says.
        """
        self._inputs, self._unopened = inputs, deque(range(len(inputs)))
        runners = max(1, self._bundle.in_flight(self._pool.jobs) // self._settings.passes)
        with ExitStack() as stack:
            if any(isinstance(item, Located) and item.imports for item in inputs):
                scratch = stack.enter_context(tempfile.TemporaryDirectory(prefix="tacwright-"))
                self._scratch = Path(scratch)
            await self._run(asyncio.create_task(together(map(self._runner, range(runners)))), stop)
        return [self._results[index] for index in sorted(self._results)]

    async def _run(self, searching: asyncio.Task[Any], stop: asyncio.Event | None) -> None:
        endings = [searching, *([asyncio.create_task(stop.wait())] if stop else [])]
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

    async def _runner(self, number: int) -> None:
        job: FileJob | None = None
        while True:
            if job and job.waiting:
                await self._prove(number, job, job.waiting.popleft())
            elif job and job in self._open and job.settled and job not in self._conclusions:
                if not job.fills.are_confirmed:
                    self._progress.auditing(number, job.source.path)
                    await self._confirm(job)
                elif not job.reopen_waiting():
                    self._progress.auditing(number, job.source.path)
                    await self._conclude(job)
                self._announce()
            elif (index := next(filter(self._is_ready, self._unopened), None)) is not None:
                self._unopened.remove(index)
                job = await self._begin(number, index)
            elif busy := [other for other in self._open if other.waiting]:
                job = max(busy, key=lambda other: len(other.waiting))
            else:
                self._progress.activity(number, "")
                if not (self._unopened or self._beginning):
                    return
                await self._news.wait()

    async def _confirm(self, job: FileJob) -> None:
        try:
            await job.confirm()
        except (InputError, LeanFailure):
            await self._conclude(job)  # Its audit meets the same, and says so.

    def _is_ready(self, index: int) -> bool:
        item = self._inputs[index]
        return not isinstance(item, Located) or item.after <= self._results.keys()

    def _abandon(self, reason: str) -> None:
        for job in self._open:
            if not job.settled:
                job.error, job.unreached = reason, Verdict(Outcome.MODEL_ERROR, reason)
        for index in self._unopened:
            if not isinstance(item := self._inputs[index], FileResult):
                item = FileResult(path=item.source.path, error=reason)
            self._results[index] = item

    async def _conclude(self, job: FileJob) -> None:
        """Is not cut short when its runner is stopped."""
        if job in self._open:
            if job not in self._conclusions:
                self._conclusions[job] = asyncio.create_task(self._finish(job, self._open[job]))
            await asyncio.shield(self._conclusions[job])

    async def _finish(self, job: FileJob, index: int) -> None:
        settings, repair, item = self._settings, self._repairs.get(index), self._inputs[index]
        result = await job.audited()
        if settings.lemmas:
            result = await with_lemmas(job, result, self._lemma_names)
        if settings.write_sketch:
            result = await with_sketches(job, result, settings)
        if repair:
            result = await repair.rebased(result, self._settler)
        places = repair.other_places if repair else {p: p.line for p in job.selection.places}
        self._results[index] = result = written(unmatched(job, result, places), settings)
        if isinstance(item, Located) and item.imports and (result.written or not settings.writes):
            text = normalize(result.edited)
            item.imports.change(item.context, repair.compilable(text) if repair else text)
        del self._open[job], self._conclusions[job]

    async def _begin(self, number: int, index: int) -> FileJob | None:
        item = self._inputs[index]
        self._beginning += 1
        try:
            if isinstance(item, FileResult):
                self._results[index] = item
                return None
            if isinstance(item, FileJob):
                self._open[item] = index
                return item
            return await self._elaborate(number, index, item)
        finally:
            self._beginning -= 1
            self._announce()

    async def _elaborate(self, number: int, index: int, item: Located) -> FileJob:
        source, context = item.source, item.context

        def tell(activity: str) -> None:
            self._progress.activity(number, f"{source.path}: {activity}")

        if item.imports:
            context = await item.imports.context(source, context, self._scratch, tell)
        document = Document(self._pool, context, source.text, base=item.base)
        job = FileJob(source, document, self._settings, item.selection)
        self._open[job] = index
        tell("elaborating")
        try:
            if self._settings.repair:
                repair = self._repairs[index] = FileRepair(source, document, item.selection)
                try:
                    settler = replace(self._settler, finds_leads=False)
                    await repair.run(settler, self._progress, number)
                finally:
                    del self._open[job]
                    job = FileJob(repair.source, repair.document, self._settings, repair.selection)
                    self._open[job] = index
                    for hole in job.document.holes:
                        self._queue(job, hole)
            job.fills.defers = True
            async with job.document.lease() as worker:
                async for hole in job.document.scan(worker):
                    self._queue(job, hole)
        except (InputError, LeanFailure) as error:
            if source.mentions_sorry or self._settings.repair or not isinstance(error, InputError):
                job.error = f"{source.path}: {error}"
            else:  # It has no hole, so this is like any other error that it had already.
                job.document.errors.append(Diagnostic(1, 0, str(error)))
        job.scanned = True
        return job

    def _queue(self, job: FileJob, hole: Hole) -> None:
        if job.takes(hole):
            self._progress.hole_found()
            job.waiting.append(hole)
            self._announce()
        else:
            job.pass_over(hole)

    async def _prove(self, number: int, job: FileJob, hole: Hole) -> None:
        path, is_second = job.source.path, hole in job.lemmas_seen
        repair = self._repairs.get(self._open[job])
        line = repair.original_line(hole.line) if repair else hole.line
        self._progress.proving(number, path, line, hole.declaration)

        def watch(planning: Planning) -> None:
            job.plannings[hole] = planning
            self._progress.planned(number, planning)

        verdict = await self._settler.settle(job, hole, watch)
        if verdict.passed or not is_second:
            self._progress.searched(path, line, hole.declaration, verdict)
        self._progress.hole_settled(filled=verdict.passed, again=is_second)

    def _announce(self) -> None:
        self._news.set()
        self._news = asyncio.Event()
