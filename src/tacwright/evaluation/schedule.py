"""Makes the attempts that a run still needs, and commits each as it ends."""

import asyncio
import math
import time
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from itertools import groupby

from tacwright.core.errors import InputError, Notify
from tacwright.core.outcomes import Outcome
from tacwright.core.plans import Planning
from tacwright.core.problem import Problem
from tacwright.core.tasks import cancel_all
from tacwright.executors.executor import Case, Executor, Provers
from tacwright.runs.records import SETTLING, Entry, Result
from tacwright.runs.trace import Trace
from tacwright.runs.writer import Writer

Relocate = Callable[[Problem], Problem]
"""Says where a problem's file is now."""

_CAUSES_TOLD = 5
_STAFFING_SECONDS = 0.25
"""How often it looks whether the executor has room for more."""


class Watcher:
    """Is told how a run goes. This one shows nothing."""

    deadline = math.inf
    """When the attempts will be cut short, on the monotonic clock."""

    def listed(self, problems: int) -> None: ...

    def began(self, run: Writer) -> None:
        """The problems are listed, and attempts are about to start."""

    def started(self, entry: Entry, pass_number: int) -> None: ...

    def planned(self, entry: Entry, pass_number: int, planning: Planning) -> None: ...

    def ended(self, entry: Entry, pass_number: int, outcome: Outcome | None, spared: int) -> None:
        """`outcome` is None if nothing was recorded. `spared` passes are now not needed."""


@dataclass(eq=False)
class _OpenProblem:
    """An open problem."""

    entry: Entry
    waiting: deque[int]
    running: int = 0
    stopped: bool = False
    case: Case | None = None


class _Files:
    """The problems that a run still needs, with their passes, in batches that are of one file."""

    def __init__(self, run: Writer) -> None:
        sources = run.sources()
        batches = [deque(own) for _, own in groupby(run.unfinished(), lambda job: sources[job[0]])]
        self._batch_of = {number: batch for batch in batches for number, _ in batch}
        self._batches, self._untouched = batches, deque(batches)

    def take(self, last: int | None) -> tuple[int, list[int]] | None:
        """From the batch of the problem `last`; else from a new one; else from the longest."""
        batch = self._batch_of[last] if last else None
        while not batch and self._untouched:
            batch = self._untouched.popleft()
        batch = batch or max(self._batches, key=len, default=None)
        return batch.popleft() if batch else None


class Schedule:
    """A runner keeps to one problem while it can, since each pass gains from those before it."""

    def __init__(
        self,
        run: Writer,
        executor: Executor,
        provers: Provers,
        relocate: Relocate,
        watcher: Watcher,
        notify: Notify,
        by_file: bool = False,
    ) -> None:
        self._run, self._executor, self._provers = run, executor, provers
        self._relocate, self._watcher, self._notify = relocate, watcher, notify
        self._stop_early = run.definition.stop_early
        self._unopened = run.unfinished()
        self._files = _Files(run) if by_file else None
        self._open: dict[_OpenProblem, None] = {}
        self._unsaved: list[tuple[int, Result, Trace | bytes]] = []
        self._is_drained = False
        self._started, self._cpu_before = time.monotonic(), executor.cpu_seconds
        self._unloadable = 0
        self._causes: dict[str, str] = {}
        """For the first few reasons why imports did not load, the first problem that had it."""

    async def work(self) -> None:
        """Problems whose imports do not load are left unattempted, and raised at the end."""
        await self._staff()
        if self._unloadable:
            cause, first = next(iter(self._causes.items()))
            others = f" and {self._unloadable - 1} more" if self._unloadable > 1 else ""
            raise InputError(f"{first}{others} could not be attempted: {cause}")

    async def _staff(self) -> None:
        """Keeps as many runners going as the executor wants. The first error ends them all."""
        runners: set[asyncio.Task[None]] = set()
        ended: asyncio.Queue[asyncio.Task[None]] = asyncio.Queue()
        try:
            while runners or not self._is_drained:
                for _ in range(0 if self._is_drained else self._provers.in_flight - len(runners)):
                    runner = asyncio.create_task(self._runner())
                    runner.add_done_callback(ended.put_nowait)
                    runners.add(runner)
                try:
                    async with asyncio.timeout(_STAFFING_SECONDS):
                        runner = await ended.get()
                except TimeoutError:
                    continue
                runners.remove(runner)
                runner.result()
        finally:
            await cancel_all(runners)

    async def _runner(self) -> None:
        job = None
        while job := job if job and job.waiting else self._next_job(job):
            job.running += 1
            await self._attempt(job, job.waiting.popleft())
            job.running -= 1
            if not (job.running or job.waiting):
                self._close(job)
        self._is_drained = True

    def _next_job(self, last: _OpenProblem | None) -> _OpenProblem | None:
        previous = last.entry.number if last else None
        if unopened := self._files.take(previous) if self._files else next(self._unopened, None):
            number, passes = unopened
            job = _OpenProblem(self._run.entry(number), deque(passes))
            self._open[job] = None
            return job
        if self._is_drained:
            return None
        waiting = [job for job in self._open if job.waiting]
        return max(waiting, key=lambda job: len(job.waiting) / (job.running + 1), default=None)

    def _close(self, job: _OpenProblem) -> None:
        del self._open[job]
        if job.case:
            job.case.close()

    async def _attempt(self, job: _OpenProblem, number: int) -> None:
        self._watcher.started(job.entry, number)
        outcome, spared = None, 0
        try:
            result, trace = await self._prove(job, number)
        except InputError as error:
            self._give_up(job, str(error))
        else:
            settles = result.outcome in SETTLING
            if settles or not job.stopped:
                outcome = result.outcome
                self._unsaved.append((job.entry.number, result, trace))
            job.stopped |= settles and self._stop_early
        if job.stopped:
            spared = len(job.waiting)
            job.waiting.clear()
        try:
            await asyncio.sleep(0)  # Attempts that end together share a commit.
        finally:
            self._save()
        self._watcher.ended(job.entry, number, outcome, spared)

    def _save(self) -> None:
        attempts, self._unsaved = self._unsaved, []
        if attempts:
            cpu_seconds = self._executor.cpu_seconds - self._cpu_before
            with self._run.transaction():
                for attempt in attempts:
                    self._run.record(*attempt)
                self._run.clock(time.monotonic() - self._started, cpu_seconds)

    async def _prove(self, job: _OpenProblem, number: int) -> tuple[Result, Trace | bytes]:
        if job.entry.fault:
            return Result(number, Outcome.SKIPPED, detail=job.entry.fault), Trace()
        job.case = job.case or self._provers.open(self._relocate(job.entry.problem))
        watch = partial(self._watcher.planned, job.entry, number)
        return await job.case.attempt(number, lambda: job.stopped, watch)

    def _give_up(self, job: _OpenProblem, cause: str) -> None:
        self._unloadable += not job.stopped
        job.stopped = True
        if cause not in self._causes and len(self._causes) < _CAUSES_TOLD:
            self._causes[cause] = job.entry.problem.id
            self._notify(f"{job.entry.problem.id}: {cause}")
