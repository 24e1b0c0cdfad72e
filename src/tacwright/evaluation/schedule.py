"""Makes the attempts that a run still needs, and commits each as it ends."""

import asyncio
import time
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from tacwright.core.errors import InputError, Notify
from tacwright.core.outcomes import Outcome
from tacwright.core.plans import Planning
from tacwright.core.problem import Problem
from tacwright.core.tasks import together
from tacwright.runs.executor import Case, Executor, Provers
from tacwright.runs.records import SETTLING, Entry, Result
from tacwright.runs.trace import Trace
from tacwright.runs.writer import Writer

Relocate = Callable[[Problem], Problem]
"""Says where a problem's file is now."""

_CAUSES_TOLD = 5


class Watcher:
    """Is told how a run goes. This one shows nothing."""

    def listed(self, problems: int) -> None: ...

    def began(self, run: Writer) -> None:
        """The problems are listed, and attempts are about to start."""

    def started(self, entry: Entry, pass_number: int) -> None: ...

    def planned(self, entry: Entry, pass_number: int, planning: Planning) -> None: ...

    def ended(self, entry: Entry, pass_number: int, outcome: Outcome | None, spared: int) -> None:
        """`outcome` is None if nothing was recorded. `spared` passes are now not needed."""


@dataclass(eq=False)
class _Job:
    """An open problem."""

    entry: Entry
    waiting: deque[int]
    running: int = 0
    stopped: bool = False
    case: Case | None = None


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
    ) -> None:
        self._run, self._executor, self._provers = run, executor, provers
        self._relocate, self._watcher, self._notify = relocate, watcher, notify
        self._stop_early = run.definition.stop_early
        self._unopened = run.unfinished()
        self._open: list[_Job] = []
        self._started, self._cpu_before = time.monotonic(), executor.cpu_seconds
        self._unloadable = 0
        self._causes: dict[str, str] = {}
        """For the first few reasons why imports did not load, the first problem that had it."""

    async def work(self) -> None:
        """Problems whose imports do not load are left unattempted, and raised at the end."""
        await together(self._runner() for _ in range(self._provers.in_flight))
        if self._unloadable:
            cause, first = next(iter(self._causes.items()))
            others = f" and {self._unloadable - 1} more" if self._unloadable > 1 else ""
            raise InputError(f"{first}{others} could not be attempted: {cause}")

    async def _runner(self) -> None:
        job = None
        while job := job if job and job.waiting else self._next_job():
            job.running += 1
            await self._attempt(job, job.waiting.popleft())
            job.running -= 1
            if not (job.running or job.waiting):
                self._close(job)
            await asyncio.sleep(0)  # An attempt that needs no Lean never lets others run.

    def _next_job(self) -> _Job | None:
        if unopened := next(self._unopened, None):
            number, passes = unopened
            self._open.append(_Job(self._run.entry(number), deque(passes)))
            return self._open[-1]
        waiting = [job for job in self._open if job.waiting]
        return max(waiting, key=lambda job: len(job.waiting) / (job.running + 1), default=None)

    def _close(self, job: _Job) -> None:
        self._open.remove(job)
        if job.case:
            job.case.close()

    async def _attempt(self, job: _Job, number: int) -> None:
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
                cpu_seconds = self._executor.cpu_seconds - self._cpu_before
                with self._run.transaction():
                    self._run.record(job.entry.number, result, trace)
                    self._run.clock(time.monotonic() - self._started, cpu_seconds)
            job.stopped |= settles and self._stop_early
        if job.stopped:
            spared = len(job.waiting)
            job.waiting.clear()
        self._watcher.ended(job.entry, number, outcome, spared)

    async def _prove(self, job: _Job, number: int) -> tuple[Result, Trace]:
        if job.entry.fault:
            return Result(number, Outcome.SKIPPED, detail=job.entry.fault), Trace()
        job.case = job.case or self._provers.open(self._relocate(job.entry.problem))
        watch = partial(self._watcher.planned, job.entry, number)
        return await job.case.attempt(number, lambda: job.stopped, watch)

    def _give_up(self, job: _Job, cause: str) -> None:
        self._unloadable += not job.stopped
        job.stopped = True
        if cause not in self._causes and len(self._causes) < _CAUSES_TOLD:
            self._causes[cause] = job.entry.problem.id
            self._notify(f"{job.entry.problem.id}: {cause}")
