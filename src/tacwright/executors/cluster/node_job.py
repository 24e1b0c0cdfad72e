"""A host's part in one search: its prover, and the problems that it has open."""

import asyncio
import tempfile
from collections.abc import Callable
from contextlib import AsyncExitStack
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TypeVar

from tacwright.core.errors import Notify
from tacwright.core.problem import Problem
from tacwright.core.settings import ProverSettings
from tacwright.core.tasks import cancel_all
from tacwright.executors.cluster import teams
from tacwright.executors.cluster.dispatch import Dispatcher
from tacwright.executors.cluster.fingerprint import Paths, Place
from tacwright.executors.cluster.models import Formats, NodeModels
from tacwright.executors.cluster.subgoals import Change, SubgoalReplica
from tacwright.executors.cluster.wire import Peer, Request
from tacwright.executors.local import LocalCase
from tacwright.executors.runtime import LeanRuntime
from tacwright.provers import open_prover
from tacwright.runs.records import Result
from tacwright.runs.trace import Trace, pack
from tacwright.search.memo import Memo

T = TypeVar("T")


@dataclass(frozen=True, slots=True)
class JobSpec:
    """All that a host needs to make the driver's prover, without the driver's files."""

    job_id: int
    settings: ProverSettings
    formats: Formats
    plan: str | None
    """The text of the file of plans."""
    subgoals: list[Change]
    room: int
    weights: str | None = None
    """The text of the file of learnt weights."""


@dataclass(frozen=True, slots=True)
class ProblemRef:
    """An open problem."""

    number: int
    problem: Problem
    """Without its `source`."""
    place: Place | None


@dataclass(slots=True)
class _OpenCase:
    case: LocalCase
    memos: dict[int, Memo] = field(default_factory=dict)
    """For each pass that runs on another host and sends tasks here."""


class NodeJob:
    def __init__(
        self,
        job_spec: JobSpec,
        runtime: LeanRuntime,
        paths: Paths,
        peer: Peer,
        models: Dispatcher,
        notify: Notify,
    ) -> None:
        self._job_spec, self._runtime, self._paths, self._peer = job_spec, runtime, paths, peer
        self._cases: dict[int, _OpenCase] = {}
        self._gate = asyncio.Semaphore(job_spec.room)
        self._stack = AsyncExitStack()
        self.mirror = SubgoalReplica(
            job_spec.subgoals, lambda c: peer.tell("subgoals", job_spec.job_id, c)
        )
        self._opening = asyncio.create_task(self._open(models, notify))

    async def _open(self, dispatcher: Dispatcher, notify: Notify) -> None:
        job_spec, settings = self._job_spec, self._job_spec.settings
        for name, text in (("plan", job_spec.plan), ("weights", job_spec.weights)):
            if text is not None:
                folder = self._stack.enter_context(tempfile.TemporaryDirectory())
                copy = Path(folder, getattr(settings, name).name)
                copy.write_text(text, "utf-8")
                settings = settings.model_copy(update={name: copy})
        models = NodeModels(
            settings, notify, job_spec.formats, dispatcher, self._peer, job_spec.job_id
        )
        bundle = await self._stack.enter_async_context(
            open_prover(settings, notify, self.mirror, models)
        )
        self.mirror.cache = bundle.cache
        if planned := bundle.planned:
            self._team = planned.team
            bundle = bundle.replanned(
                team=teams.spanning(planned.team, self._peer, job_spec.job_id)
            )
        self._bundle = bundle
        self._runtime.pool.share(job_spec.room)

    def end(self) -> asyncio.Task[None]:
        async def close() -> None:
            await cancel_all([self._opening])
            for number in list(self._cases):
                self.close_case(number)
            await self._stack.aclose()

        return asyncio.create_task(close())

    async def _case(self, ref: ProblemRef) -> _OpenCase:
        if not self._opening.done():
            await asyncio.wait([self._opening])
        self._opening.result()
        if ref.number not in self._cases:
            problem = ref.problem
            if ref.place:
                problem = replace(problem, source=self._paths.file(ref.place))
            self._cases[ref.number] = _OpenCase(LocalCase(self._runtime, self._bundle, problem))
        return self._cases[ref.number]

    def close_case(self, number: int) -> None:
        if opened := self._cases.pop(number, None):
            opened.case.close()

    async def attempt(
        self, request: Request, ref: ProblemRef, number: int
    ) -> tuple[Result, bytes | None]:
        """The trace is packed here, where there are cores to spare."""
        case = (await self._case(ref)).case
        teams.ATTEMPT.set((ref.number, number))
        async with self._gate:
            result, trace = await case.attempt(number, request.stopped.done, _changes(request.say))
        return result, None if trace == Trace() else pack(trace)

    async def remote_task(
        self, request: Request, ref: ProblemRef, number: int, remote_task: bytes
    ) -> bytes:
        opened = await self._case(ref)
        memo = opened.memos.setdefault(number, Memo())
        return await teams.run(
            remote_task, self._team, await opened.case.posed(), memo, request.stopped
        )


def _changes(say: Callable[[T], None]) -> Callable[[T], None]:
    last: list[T] = []

    def watch(news: T) -> None:
        if last != [news]:
            last[:] = [news]
            say(news)

    return watch
