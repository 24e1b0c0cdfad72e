"""The driver's side of a search: it sends attempts to hosts, and answers what those ask."""

import asyncio
import itertools
import math
import time
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from tacwright.core.errors import ModelUnavailable, Notify, SetupError
from tacwright.core.outcomes import Outcome
from tacwright.core.plans import Planning, SubgoalStore
from tacwright.core.problem import Problem
from tacwright.core.settings import EvalSettings
from tacwright.datasets.files import read_text
from tacwright.executors.cluster import subgoals
from tacwright.executors.cluster.fleet import Fleet
from tacwright.executors.cluster.likeness import Place
from tacwright.executors.cluster.models import DriverModels, for_hosts
from tacwright.executors.cluster.placement import Berth
from tacwright.executors.cluster.replicas import Replicas
from tacwright.executors.cluster.shift import Docket, JobSpec
from tacwright.executors.cluster.wire import Call, Lost, Request
from tacwright.executors.executor import Provers
from tacwright.lean.header import import_header, normalize
from tacwright.provers import ProverBundle, open_prover
from tacwright.runs.records import Result
from tacwright.runs.trace import Trace

MOST_LOSSES = 4
"""Work that is under way each time that a host dies may be what kills them."""
LOST_TOO_OFTEN = f"it was under way on {MOST_LOSSES} nodes that were lost"
SETTLING_SECONDS = 1.0
"""Lost work waits so long, or it might go to the other hosts of a dead node and be lost again."""

_STOP_POLL_SECONDS = 0.2
_SEAT_KEPT_SECONDS = 0.25


class Searches:
    """Those that are open, each under the number of its shift."""

    def __init__(
        self, fleet: Fleet, place: Callable[[Path | None], Place | None], notify: Notify
    ) -> None:
        self.fleet, self.place, self._notify = fleet, place, notify
        self.replicas = Replicas(fleet, notify)
        self._open: dict[int, _Search] = {}
        self._numbers = itertools.count()
        fleet.greeters.append(self._greet)
        for berth in fleet.placement.berths:
            for greet in fleet.greeters:
                greet(berth)
        fleet.spawn(self._tend())

    @asynccontextmanager
    async def open(
        self, settings: EvalSettings, store: SubgoalStore | None
    ) -> AsyncIterator[Provers]:
        models = DriverModels(settings, self._notify)
        async with (
            open_prover(settings, self._notify, store, models) as bundle,
            self.replicas.serving(models.wanted),
        ):
            number = next(self._numbers)
            search = self._open[number] = _Search(self, number, bundle, models)
            berths = self.fleet.placement.berths
            try:
                for berth in berths:
                    search.job_spec(berth)
                    self._make_room(berth)
                yield search
            finally:
                del self._open[number]
                for berth in berths:
                    berth.peer.tell("end_shift", number)
                    self._make_room(berth)

    def _greet(self, berth: Berth) -> None:
        def keep(shift: int, change: subgoals.Change) -> None:
            if search := self._open.get(shift):
                search.keep(berth, change)

        berth.peer.listeners["subgoals"] = keep
        berth.peer.methods.update(
            turn=lambda request, shift, *rest: self._open[shift].turn(request, *rest),
            rove=lambda request, shift, *rest: self._open[shift].rove(berth, request, *rest),
        )
        for search in self._open.values():
            search.job_spec(berth)
        self._make_room(berth)

    def _make_room(self, berth: Berth) -> None:
        rooms = [search.room(berth.jobs) for search in self._open.values()]
        berth.room = max(rooms, default=berth.jobs)
        self.fleet.placement.fill(berth)

    async def _tend(self) -> None:
        jobs = self.fleet.jobs
        while True:
            await asyncio.sleep(_STOP_POLL_SECONDS)
            if jobs != self.fleet.jobs:
                jobs = self.fleet.jobs
                for berth in self.fleet.placement.berths:
                    self._make_room(berth)
            for search in self._open.values():
                for call in [call for call, stop in search.running.items() if stop()]:
                    del search.running[call]
                    call.stop()


class _Search:
    def __init__(
        self, searches: Searches, shift: int, bundle: ProverBundle, models: DriverModels
    ) -> None:
        self.shift, self.placement = shift, searches.fleet.placement
        self.cases: dict[int, _Case] = {}
        self.running: dict[Call, Callable[[], bool]] = {}
        self._searches, self._models, self._settings = searches, models, bundle.settings
        self._numbers = itertools.count()
        self._fleet = searches.fleet
        # A team shares its time out by `jobs`, and may work anywhere.
        self._for_hosts = for_hosts(bundle.settings).model_copy(
            update={"jobs": self._fleet.jobs or 1}
        )
        self._plan = read_text(bundle.settings.plan) if bundle.settings.plan else None
        self._store = bundle.planned.cache.store if bundle.planned else None
        self._singly = replace(bundle, settings=bundle.settings.model_copy(update={"provers": 1}))

    def room(self, jobs: int) -> int:
        """How many searches keep that many workers busy."""
        if concurrency := self._settings.concurrency:
            return math.ceil(concurrency * self._settings.provers * jobs / (self._fleet.jobs or 1))
        return self._singly.in_flight(jobs)

    @property
    def in_flight(self) -> int:
        settings, berths = self._settings, self.placement.berths
        if settings.concurrency:
            return settings.concurrency
        if settings.provers > 1:
            return max(1, sum(berth.room for berth in berths) // settings.provers)
        # Some wait on the driver, so that a host that is free can pick imports that it has loaded.
        return max(1, sum(berth.room + berth.ahead + berth.jobs for berth in berths))

    def describe(self) -> dict[str, Any]:
        return {
            "models": self._models.describe(),
            "nodes": len(self._fleet.working_nodes()),
        }

    def open(self, problem: Problem) -> "_Case":
        place = self._searches.place(problem.source)
        bare = replace(problem, source=None) if problem.source else problem
        number = next(self._numbers)
        self.cases[number] = _Case(self, Docket(number, bare, place))
        return self.cases[number]

    def job_spec(self, berth: Berth) -> None:
        past = subgoals.history(self._store) if self._store else []
        formats, room = self._models.formats, self.room(berth.jobs)
        job_spec = JobSpec(self.shift, self._for_hosts, formats, self._plan, past, room)
        berth.peer.tell("begin_shift", job_spec)

    def keep(self, origin: Berth, change: subgoals.Change) -> None:
        assert self._store
        subgoals.make(change, self._store)
        for berth in self.placement.berths if subgoals.concerns_others(change) else ():
            if berth is not origin:
                berth.peer.tell("subgoals", self.shift, change)

    async def turn(self, request: Request, url: str, slots: int) -> None:
        """It lasts until the host cancels it, or is lost."""
        async with self._models.turn_at(url, slots):
            request.say(None)
            await asyncio.Event().wait()

    async def rove(
        self, home: Berth, request: Request, number: int, pass_number: int, errand: bytes
    ) -> Any:
        """Finds a host for one of a team's provers. If that is its own, it is only told so."""
        case = self.cases[number]
        while True:
            berth = self.placement.squeeze(case.imports, home)
            try:
                if berth is home:
                    request.say(None)
                    await asyncio.Event().wait()
                case.hosts.add(berth)
                call = berth.peer.ask("errand", self.shift, case.docket, pass_number, errand)
                request.stopped.add_done_callback(partial(lambda call, _: call.stop(), call))
                return await call.wait()
            except Lost:
                continue
            finally:
                self.placement.give_back(berth)


class _Case:
    """After a pass it keeps its seat for a moment, so that the next finds the memo."""

    def __init__(self, search: _Search, docket: Docket) -> None:
        self._search, self._placement, self.docket = search, search.placement, docket
        self.imports = import_header(normalize(docket.problem.header + docket.problem.statement))
        self.hosts: set[Berth] = set()
        self._kept: list[tuple[Berth, asyncio.TimerHandle]] = []

    async def attempt(
        self, number: int, stop: Callable[[], bool], watch: Callable[[Planning], None]
    ) -> tuple[Result, Trace | bytes]:
        search = self._search
        for _ in range(MOST_LOSSES):
            berth = await self._seat()
            self.hosts.add(berth)
            sent = time.monotonic()
            call = berth.peer.ask("attempt", search.shift, self.docket, number, hear=watch)
            search.running[call] = stop
            try:
                result, packed = await call.wait()
            except Lost:
                await asyncio.sleep(SETTLING_SECONDS)
                continue
            except (ModelUnavailable, SetupError) as error:
                raise type(error)(f"{berth.name}: {error}") from None
            finally:
                search.running.pop(call, None)
                berth.count(time.monotonic() - sent)
                timer = asyncio.get_running_loop().call_later(_SEAT_KEPT_SECONDS, self._vacate)
                self._kept.append((berth, timer))
            return result, packed or Trace()
        return Result(number, Outcome.CRASHED, detail=LOST_TOO_OFTEN), Trace()

    async def _seat(self) -> Berth:
        while self._kept:
            berth, timer = self._kept.pop()
            timer.cancel()
            if not berth.peer.closed:
                return berth
        return await self._placement.take(self.imports, self.hosts)

    def _vacate(self) -> None:
        berth, timer = self._kept.pop(0)
        timer.cancel()
        self._placement.give_back(berth)

    def close(self) -> None:
        del self._search.cases[self.docket.number]
        for berth in self.hosts:
            berth.peer.tell("close_case", self._search.shift, self.docket.number)
        while self._kept:
            self._vacate()
