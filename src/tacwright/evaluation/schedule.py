"""Makes the attempts that a run still needs, and commits each as it ends."""

import asyncio
import time
from collections import deque
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from functools import partial

from tacwright.core.errors import InputError, Notify
from tacwright.core.outcomes import Outcome, Verdict
from tacwright.core.plans import Planning
from tacwright.core.problem import Problem
from tacwright.core.script import outermost_tactics
from tacwright.core.settings import EvalSettings
from tacwright.core.states import Proof
from tacwright.core.tasks import together
from tacwright.core.usage import Usage
from tacwright.lean.locate import Context
from tacwright.lean.pool import Pool, Worker
from tacwright.lean.targets import ProblemTarget, proof_text
from tacwright.runs.records import SETTLING, Entry, Result
from tacwright.runs.trace import trace_of
from tacwright.runs.writer import Writer
from tacwright.search.attempt import Attempt, Pass, Prover
from tacwright.search.memo import Memo

Locate = Callable[[Problem], Awaitable[Context]]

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
    target: ProblemTarget | None = None
    memo: Memo = field(default_factory=lambda: Memo(charged=True))


class Schedule:
    """A runner keeps to one problem while it can, since each pass gains from those before it."""

    def __init__(
        self,
        run: Writer,
        pool: Pool,
        prover: Prover,
        locate: Locate,
        settings: EvalSettings,
        watcher: Watcher,
        notify: Notify,
    ) -> None:
        self._run, self._pool, self._prover, self._locate = run, pool, prover, locate
        self._settings, self._watcher, self._notify = settings, watcher, notify
        self._unopened = run.unfinished()
        self._open: list[_Job] = []
        self._started = time.monotonic()
        self._workers: set[Worker] = set()
        self._retired_cpu = 0.0
        self._unloadable = 0
        self._causes: dict[str, str] = {}
        """For the first few reasons why imports did not load, the first problem that had it."""

    async def work(self, runners: int) -> None:
        """Problems whose imports do not load are left unattempted, and raised at the end."""
        await together(self._runner() for _ in range(runners))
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
        if job.target:
            job.target.close()

    async def _attempt(self, job: _Job, number: int) -> None:
        self._watcher.started(job.entry, number)
        outcome, spared = None, 0
        try:
            attempt = await self._prove(job, number)
        except InputError as error:
            self._give_up(job, str(error))
        else:
            settles = attempt.verdict.outcome in SETTLING
            if settles or not job.stopped:
                outcome = attempt.verdict.outcome
                with self._run.transaction():
                    self._run.record(job.entry.number, _result(number, attempt), trace_of(attempt))
                    self._run.clock(time.monotonic() - self._started, self._cpu_seconds())
            job.stopped |= settles and self._settings.stop_early
        if job.stopped:
            spared = len(job.waiting)
            job.waiting.clear()
        self._watcher.ended(job.entry, number, outcome, spared)

    async def _prove(self, job: _Job, number: int) -> Attempt:
        settings, problem = self._settings, job.entry.problem
        if job.entry.fault:
            return Attempt(Verdict(Outcome.SKIPPED, job.entry.fault))
        if job.target is None:
            context = await self._locate(problem)
            # Another pass may have got there meanwhile.
            job.target = job.target or ProblemTarget(
                self._pool, context, problem, allow_native=settings.allow_native
            )
        watch = partial(self._watcher.planned, job.entry, number)
        turn = Pass(number, settings.seed, settings.timeout, job.memo, lambda: job.stopped, watch)
        return await self._prover.attempt(job.target, turn, Usage())

    def _give_up(self, job: _Job, cause: str) -> None:
        self._unloadable += not job.stopped
        job.stopped = True
        if cause not in self._causes and len(self._causes) < _CAUSES_TOLD:
            self._causes[cause] = job.entry.problem.id
            self._notify(f"{job.entry.problem.id}: {cause}")

    def _cpu_seconds(self) -> float:
        """Of all workers, those that the pool has retired too."""
        present = set(self._pool.workers)
        self._retired_cpu += sum(worker.cpu_seconds for worker in self._workers - present)
        self._workers = present
        return self._retired_cpu + sum(worker.cpu_seconds for worker in present)


def _result(number: int, attempt: Attempt) -> Result:
    verdict, usage, planning = attempt.verdict, attempt.usage, attempt.planning or Planning()
    proof = attempt.proof if verdict.outcome in SETTLING else None
    return Result(
        number,
        verdict.outcome,
        attempt.strategy,
        verdict.detail,
        proof_text(proof) if proof else None,
        _length(proof) if proof else None,
        verdict.axioms,
        attempt.expansions,
        attempt.seconds + attempt.overlap,
        min(usage.seconds, attempt.seconds + attempt.overlap),
        usage.requests,
        usage.prompt_tokens,
        usage.completion_tokens,
        len(planning.accepted),
        planning.replans,
        planning.tokens,
    )


def _length(proof: Proof) -> int:
    """A whole proof is one step, so tactics are counted within steps too."""
    return max(1, len(outermost_tactics(proof.tactic))) + sum(map(_length, proof.children))
