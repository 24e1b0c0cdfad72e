"""Workers that outlive their processes, and a pool that lends them out."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from contextlib import asynccontextmanager
from typing import Self, TypeVar

from tacwright import machine
from tacwright.core.errors import InputError, LeanFailure
from tacwright.core.usage import Stopwatch
from tacwright.lean.loading import Loader
from tacwright.lean.locate import Context
from tacwright.lean.process import Cause, Process, Reply, Unanswered
from tacwright.lean.repl.process import ReplProcess
from tacwright.lean.repl.program import ReplProgram

T = TypeVar("T")

FALLBACK_HEARTBEATS = 4_000_000
"""Stands in for `maxHeartbeats 0`: twenty times Lean's default."""
_OUTSIDE_KILLS = 12
_SPARE_WORKERS = 3


class ImportFailure(InputError):
    """Lean could not load a text's imports."""


async def _start(context: Context, memory_limit: int) -> Process:
    program = context.program
    if isinstance(program, ReplProgram):
        return await ReplProcess.launch(program, context.search_path, context.folder, memory_limit)
    return await Process.start(program, context.folder, memory_limit, context.variables)


class Worker:
    """A Lean with one set of imports. When its process dies, the next request starts another."""

    def __init__(
        self,
        context: Context,
        header: str,
        memory_limit: int,
        cores: asyncio.Semaphore,
        has_a_core: Callable[[], bool],
    ) -> None:
        """`has_a_core` says whether no more workers are in use than may run at once."""
        self.context = context
        self.header = header
        self.memory_limit = memory_limit
        self.process: Process | None = None
        self.loader = Loader(context, header)
        self._loaded = False
        self._import_error = ""
        self._cpu_before = 0.0
        self._cores, self._has_a_core = cores, has_a_core
        self._lock = asyncio.Lock()
        self._holder: asyncio.Task[object] | None = None
        self._queued = 0
        self.users = 0
        self.generation = 0
        """Counts processes. What one of them stored is lost to the next."""
        self.documents: dict[str, int] = {}
        """How many commands of each document the process holds."""
        self.indexed = False
        self.busy = Stopwatch()
        self.setup = Stopwatch()
        """Time spent on getting ready, and not on any one problem."""
        self._garbage: dict[str, list[object]] = {}

    @property
    def cpu_seconds(self) -> float:
        if self.process is None:
            return self._cpu_before
        self.process.sample()
        return self._cpu_before + self.process.cpu_seconds

    @property
    def would_be_faster_anew(self) -> bool:
        """A document that it holds might only make the next one give up its machine code too."""
        return self.loader.has_interpreted_enough and not self.documents

    @property
    def is_mine(self) -> bool:
        return self._holder is asyncio.current_task()

    @asynccontextmanager
    async def turn(self) -> AsyncIterator[None]:
        """Keeps its other users out. A task that has the turn may take it again."""
        if self.is_mine:
            yield
            return
        async with self._lock, self._cores:
            if self._queued and self.process:
                await self.process.settle()
            self._holder = asyncio.current_task()
            try:
                yield
            finally:
                self._holder = None

    async def persist(self, action: Callable[[], Awaitable[T]]) -> T:
        """Runs `action` on a ready process, and again if that is killed from outside."""
        kills = 0
        async with self.turn():
            while True:
                try:
                    await self._prepare()
                    return await action()
                except Unanswered as error:
                    kills += 1
                    if error.cause is not Cause.OUTSIDE or kills > _OUTSIDE_KILLS:
                        raise

    async def call(self, request: Reply, seconds: float, *, interruptible: bool = True) -> Reply:
        """Sends one request to the present process. It belongs inside `persist`."""
        if self.process is None:
            raise LeanFailure("the worker is closed")
        with self.busy:
            reply = await self.process.call(
                self._complete(request), seconds, interruptible=interruptible
            )
        if self.loader.hands_over(reply):
            await self.close()
            raise Unanswered(Cause.OUTSIDE, "the verdict is for Lean's interpreter to give")
        return reply

    @property
    def can_queue(self) -> bool:
        """Whether it has other users, whose requests one can wait behind inside the process."""
        is_worker = not isinstance(self.process, ReplProcess)
        return self.users > 1 and is_worker and not self.is_mine and self._has_a_core()

    async def queue(self, request: Reply, seconds: float, generation: int) -> Reply:
        """One request without a turn, so that Lean has it in hand while Python is at other work.

        It is for the process of that `generation`. The reply has the `seconds` that it took.
        """
        async with self._lock:
            process = self.process
            if process is None or generation != self.generation:
                raise Unanswered(Cause.OUTSIDE, "the worker had ended")
            sent = process.send(self._complete(request), seconds)
        self._queued += 1
        try:
            with self.busy:
                return await process.reply_to(sent)
        finally:
            self._queued -= 1

    def _complete(self, request: Reply) -> Reply:
        self.loader.has_worked(self.busy.seconds)
        request = {"heartbeats": FALLBACK_HEARTBEATS, **request}
        if self._garbage:
            request["release"], self._garbage = self._garbage, {}
        return request

    def release(self, kind: str, name: object) -> None:
        """Has the process drop one of its documents, sessions or states, with the next request."""
        self._garbage.setdefault(kind, []).append(name)

    async def close(self) -> None:
        if self.process is not None:
            process, self.process = self.process, None
            await process.close()
            self._cpu_before += process.cpu_seconds

    async def _prepare(self) -> None:
        if self._import_error:
            raise ImportFailure(self._import_error)
        if self.process is not None and self._loaded:
            with self.setup:
                await self.process.settle()
            if self.process.alive:
                return
        with self.setup:
            error = await self.loader.load(self._restart)
        if error:
            cause = error.strip().partition("\n")[0]
            is_in_project = self.context.folder is not None
            mend = "run `lake build`" if is_in_project else "name its Lake project with --project"
            self._import_error = f"an import cannot be loaded: {cause}; {mend}"
            await self.close()
            raise ImportFailure(self._import_error)
        self._loaded = True

    async def _restart(self) -> Process:
        await self.close()
        self.generation += 1
        self.documents, self._garbage = {}, {}
        self._loaded = self.indexed = False
        self.process = await _start(self.context, self.memory_limit)
        return self.process


class Pool:
    """Lets `jobs` workers run at once, and keeps a few more warm for other imports."""

    def __init__(
        self, jobs: int | None = None, memory_limit: int | None = None, *, keep_warm: bool = False
    ) -> None:
        """With `keep_warm`, it keeps as many as fit in the memory."""
        self.jobs = jobs or machine.default_jobs()
        self._memory_limit = memory_limit or machine.default_memory_limit(self.jobs)
        fit = machine.workers_that_fit()
        self._capacity = max(self.jobs, fit if keep_warm else min(self.jobs + _SPARE_WORKERS, fit))
        self._cores = asyncio.Semaphore(self.jobs)
        self._places = asyncio.Semaphore(self.jobs)
        self.places = self.jobs
        """How many leases can be held at once. Beyond `jobs`, they share workers."""
        self._leases = 0
        self._returned = asyncio.Event()
        self.workers: list[Worker] = []
        """The least recently used first."""

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await asyncio.gather(*(worker.close() for worker in self.workers))

    def share(self, places: int) -> None:
        """Allows that many leases, so that Lean has work while some of them wait for a model."""
        for _ in range(self.places, places):
            self._places.release()
        self.places = max(self.places, places)

    @asynccontextmanager
    async def lease(self, context: Context, header: str, *documents: str) -> AsyncIterator[Worker]:
        """A worker for these imports as they are on disk now, however old `context` is.

        If possible, it is the one that has most of the first of `documents`, or of the next.
        """
        async with self._place():
            context = await context.for_imports(header)
            await self.retire(lambda w: context.outdates(w.context) or w.would_be_faster_anew)
            while (worker := self._choose(context, header, documents)) is None:
                await self._returned.wait()
            worker.users += 1
            try:
                if len(self.workers) > self._capacity:
                    retired = next(other for other in self.workers if not other.users)
                    self.workers.remove(retired)
                    await retired.close()
                yield worker
            finally:
                worker.users -= 1
                self.workers.remove(worker)
                self.workers.append(worker)
                self._returned.set()
                self._returned = asyncio.Event()

    @property
    def has_spare_worker(self) -> bool:
        """Whether a lease now would wait for nothing, and have a core to itself."""
        return self._leases < self.jobs

    @property
    def is_awaited(self) -> bool:
        """Whether some lease waits for a worker, or shares one."""
        return self._leases > self.jobs

    @asynccontextmanager
    async def _place(self) -> AsyncIterator[None]:
        self._leases += 1
        try:
            async with self._places:
                yield
        finally:
            self._leases -= 1

    async def retire(self, is_unwanted: Callable[[Worker], bool]) -> None:
        """Ends those of the idle workers."""
        if retired := [w for w in self.workers if not w.users and is_unwanted(w)]:
            self.workers[:] = [worker for worker in self.workers if worker not in retired]
            await asyncio.shield(asyncio.gather(*(worker.close() for worker in retired)))

    def _choose(self, context: Context, header: str, documents: Sequence[str]) -> Worker | None:
        fitting = [w for w in self.workers if w.header == header and w.context == context]
        best = max(
            reversed(fitting),
            key=lambda w: (
                -w.users,
                [w.documents.get(d, -1) for d in documents],
                -len(w.documents),
            ),
            default=None,
        )
        in_use = self._in_use()
        if best is not None and (not best.users or in_use >= self.jobs):
            return best
        if in_use >= self._capacity:
            return None
        self.workers.append(
            Worker(context, header, self._memory_limit, self._cores, self._has_cores_for_all)
        )
        return self.workers[-1]

    def _in_use(self) -> int:
        return sum(worker.users > 0 for worker in self.workers)

    def _has_cores_for_all(self) -> bool:
        return self._in_use() <= self.jobs
