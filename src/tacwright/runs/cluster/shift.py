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
from tacwright.provers import open_crew
from tacwright.runs.cluster import teams
from tacwright.runs.cluster.dispatch import Dispatcher
from tacwright.runs.cluster.likeness import Paths, Place
from tacwright.runs.cluster.models import Formats, NodeModels
from tacwright.runs.cluster.subgoals import Change, Mirror
from tacwright.runs.cluster.wire import Peer, Request
from tacwright.runs.local import LocalCase
from tacwright.runs.records import Result
from tacwright.runs.site import Site
from tacwright.runs.trace import Trace, pack
from tacwright.search.memo import Memo

T = TypeVar("T")


@dataclass(frozen=True, slots=True)
class Brief:
    """All that a host needs to make the driver's prover, without the driver's files."""

    shift: int
    settings: ProverSettings
    formats: Formats
    plan: str | None
    """The text of the file of plans."""
    subgoals: list[Change]
    room: int


@dataclass(frozen=True, slots=True)
class Docket:
    """An open problem."""

    number: int
    problem: Problem
    """Without its `source`."""
    place: Place | None


@dataclass(slots=True)
class _Open:
    case: LocalCase
    memos: dict[int, Memo] = field(default_factory=dict)
    """For each pass that runs on another host and sends errands here."""


class Shift:
    def __init__(
        self, brief: Brief, site: Site, paths: Paths, peer: Peer, models: Dispatcher, notify: Notify
    ) -> None:
        self._brief, self._site, self._paths, self._peer = brief, site, paths, peer
        self._cases: dict[int, _Open] = {}
        self._gate = asyncio.Semaphore(brief.room)
        self._stack = AsyncExitStack()
        self.mirror = Mirror(brief.subgoals, lambda c: peer.tell("subgoals", brief.shift, c))
        self._opening = asyncio.create_task(self._open(models, notify))

    async def _open(self, dispatcher: Dispatcher, notify: Notify) -> None:
        brief, settings = self._brief, self._brief.settings
        if settings.plan and brief.plan is not None:
            folder = self._stack.enter_context(tempfile.TemporaryDirectory())
            copy = Path(folder, settings.plan.name)
            copy.write_text(brief.plan, "utf-8")
            settings = settings.model_copy(update={"plan": copy})
        models = NodeModels(settings, notify, brief.formats, dispatcher, self._peer, brief.shift)
        crew = await self._stack.enter_async_context(
            open_crew(settings, notify, self.mirror, models)
        )
        if planned := teams.planned_in(crew.prover):
            self.mirror.cache, self._team = planned.cache, planned.team
            crew = replace(crew, prover=teams.spanning(crew.prover, self._peer, brief.shift))
        self._crew = crew
        self._site.pool.share(brief.room)

    def end(self) -> asyncio.Task[None]:
        async def close() -> None:
            self._opening.cancel()
            await asyncio.gather(self._opening, return_exceptions=True)
            for number in list(self._cases):
                self.close_case(number)
            await self._stack.aclose()

        return asyncio.create_task(close())

    async def _case(self, docket: Docket) -> _Open:
        if not self._opening.done():
            await asyncio.wait([self._opening])
        self._opening.result()
        if docket.number not in self._cases:
            problem = docket.problem
            if docket.place:
                problem = replace(problem, source=self._paths.file(docket.place))
            self._cases[docket.number] = _Open(LocalCase(self._site, self._crew, problem))
        return self._cases[docket.number]

    def close_case(self, number: int) -> None:
        if opened := self._cases.pop(number, None):
            opened.case.close()

    async def attempt(
        self, request: Request, docket: Docket, number: int
    ) -> tuple[Result, bytes | None]:
        """The trace is packed here, where there are cores to spare."""
        case = (await self._case(docket)).case
        teams.ATTEMPT.set((docket.number, number))
        async with self._gate:
            result, trace = await case.attempt(number, request.stopped.done, _changes(request.say))
        return result, None if trace == Trace() else pack(trace)

    async def errand(self, request: Request, docket: Docket, number: int, errand: bytes) -> bytes:
        opened = await self._case(docket)
        memo = opened.memos.setdefault(number, Memo())
        return await teams.run(errand, self._team, await opened.case.posed(), memo, request.stopped)


def _changes(say: Callable[[T], None]) -> Callable[[T], None]:
    last: list[T] = []

    def watch(news: T) -> None:
        if last != [news]:
            last[:] = [news]
            say(news)

    return watch
