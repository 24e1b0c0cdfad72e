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
from tacwright.executors.cluster.fingerprint import Place
from tacwright.executors.cluster.fleet import Fleet
from tacwright.executors.cluster.models import DriverModels, for_hosts
from tacwright.executors.cluster.node_job import JobSpec, ProblemRef
from tacwright.executors.cluster.placement import HostHandle
from tacwright.executors.cluster.replicas import Replicas
from tacwright.executors.cluster.wire import Call, Lost, Request
from tacwright.executors.executor import Provers
from tacwright.lean.header import import_header, normalize
from tacwright.models.transcript import Exchange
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


class ClusterJobs:
    """Those that are open, each under the number of its job."""

    def __init__(
        self, fleet: Fleet, place: Callable[[Path | None], Place | None], notify: Notify
    ) -> None:
        self.fleet, self.place, self._notify = fleet, place, notify
        self.replicas = Replicas(fleet, notify)
        self._open: dict[int, _ClusterJob] = {}
        self._numbers = itertools.count()
        fleet.on_join.append(self._joined)
        for host in fleet.placement.hosts:
            for joined in fleet.on_join:
                joined(host)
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
            search = self._open[number] = _ClusterJob(self, number, bundle, models)
            hosts = self.fleet.placement.hosts
            try:
                for host in hosts:
                    search.begin_on(host)
                    self._make_room(host)
                yield search
            finally:
                del self._open[number]
                for host in hosts:
                    host.peer.tell("end_job", number)
                    self._make_room(host)

    def _joined(self, host: HostHandle) -> None:
        def keep(job_id: int, change: subgoals.Change) -> None:
            if search := self._open.get(job_id):
                search.keep(host, change)

        def record(job_id: int, exchange: Exchange) -> None:
            if search := self._open.get(job_id):
                search.account.record(exchange)

        host.peer.listeners.update(subgoals=keep, exchange=record)
        host.peer.methods.update(
            admit=lambda request, job_id, *rest: self._open[job_id].admit(request, *rest),
            turn=lambda request, job_id, *rest: self._open[job_id].turn(request, *rest),
            place_prover=lambda request, job_id, *rest: self._open[job_id].place_prover(
                host, request, *rest
            ),
        )
        for search in self._open.values():
            search.begin_on(host)
        self._make_room(host)

    def _make_room(self, host: HostHandle) -> None:
        rooms = [search.room(host.jobs) for search in self._open.values()]
        host.room = max(rooms, default=host.jobs)
        self.fleet.placement.fill(host)

    async def _tend(self) -> None:
        jobs = self.fleet.jobs
        while True:
            await asyncio.sleep(_STOP_POLL_SECONDS)
            if jobs != self.fleet.jobs:
                jobs = self.fleet.jobs
                for host in self.fleet.placement.hosts:
                    self._make_room(host)
            for search in self._open.values():
                for call in [call for call, stop in search.running.items() if stop()]:
                    del search.running[call]
                    call.stop()


class _ClusterJob:
    def __init__(
        self, searches: ClusterJobs, job_id: int, bundle: ProverBundle, models: DriverModels
    ) -> None:
        self.job_id, self.placement = job_id, searches.fleet.placement
        self.cases: dict[int, _RemoteCase] = {}
        self.running: dict[Call, Callable[[], bool]] = {}
        self._searches, self._models, self._settings = searches, models, bundle.settings
        self._numbers = itertools.count()
        self._fleet = searches.fleet
        # A team shares its time out by `jobs`, and may work anywhere.
        self._for_hosts = for_hosts(bundle.settings).model_copy(
            update={"jobs": self._fleet.jobs or 1}
        )
        self._plan = read_text(bundle.settings.plan) if bundle.settings.plan else None
        weights = bundle.settings.learnt_weights
        self._weights = read_text(weights) if weights else None
        self._store = bundle.cache.store if bundle.cache else None
        self.account = models.account
        self._singly = replace(bundle, settings=bundle.settings.model_copy(update={"provers": 1}))

    def room(self, jobs: int) -> int:
        """How many searches keep that many workers busy."""
        if concurrency := self._settings.concurrency:
            return math.ceil(concurrency * self._settings.provers * jobs / (self._fleet.jobs or 1))
        return self._singly.in_flight(jobs)

    @property
    def in_flight(self) -> int:
        settings, hosts = self._settings, self.placement.hosts
        if settings.concurrency:
            return settings.concurrency
        if settings.provers > 1:
            return max(1, sum(host.room for host in hosts) // settings.provers)
        # Some wait on the driver, so that a host that is free can pick imports that it has loaded.
        return max(1, sum(host.room + host.ahead + host.jobs for host in hosts))

    def describe(self) -> dict[str, Any]:
        return {
            "models": self._models.describe(),
            "nodes": len(self._fleet.working_nodes()),
        }

    def open(self, problem: Problem) -> "_RemoteCase":
        place = self._searches.place(problem.source)
        bare = replace(problem, source=None) if problem.source else problem
        number = next(self._numbers)
        self.cases[number] = _RemoteCase(self, ProblemRef(number, bare, place))
        return self.cases[number]

    def begin_on(self, host: HostHandle) -> None:
        past = subgoals.history(self._store) if self._store else []
        formats, room = self._models.formats, self.room(host.jobs)
        job_spec = JobSpec(
            self.job_id, self._for_hosts, formats, self._plan, past, room, self._weights
        )
        host.peer.tell("begin_job", job_spec)

    def keep(self, origin: HostHandle, change: subgoals.Change) -> None:
        assert self._store
        subgoals.make(change, self._store)
        for host in self.placement.hosts if subgoals.concerns_others(change) else ():
            if host is not origin:
                host.peer.tell("subgoals", self.job_id, change)

    async def turn(self, request: Request, url: str, slots: int) -> None:
        """It lasts until the host cancels it, or is lost."""
        async with self._models.turn_at(url, slots):
            request.say(None)
            await asyncio.Event().wait()

    async def admit(self, request: Request, exchange: Exchange, tokens: int) -> None:
        """As `turn`."""
        async with self.account.admit(exchange, tokens) as admission:
            request.say(admission)
            await asyncio.Event().wait()

    async def place_prover(
        self, home: HostHandle, request: Request, number: int, pass_number: int, remote_task: bytes
    ) -> Any:
        """Finds a host for one of a team's provers. If that is its own, it is only told so."""
        case = self.cases[number]
        while True:
            host = self.placement.squeeze(case.imports, home)
            try:
                if host is home:
                    request.say(None)
                    await asyncio.Event().wait()
                case.hosts.add(host)
                call = host.peer.ask("remote_task", self.job_id, case.ref, pass_number, remote_task)
                request.stopped.add_done_callback(partial(lambda call, _: call.stop(), call))
                return await call.wait()
            except Lost:
                continue
            finally:
                self.placement.give_back(host)


class _RemoteCase:
    """After a pass it keeps its seat for a moment, so that the next finds the memo."""

    def __init__(self, search: _ClusterJob, ref: ProblemRef) -> None:
        self._search, self._placement, self.ref = search, search.placement, ref
        self.imports = import_header(normalize(ref.problem.header + ref.problem.statement))
        self.hosts: set[HostHandle] = set()
        self._kept: list[tuple[HostHandle, asyncio.TimerHandle]] = []

    async def attempt(
        self, number: int, stop: Callable[[], bool], watch: Callable[[Planning], None]
    ) -> tuple[Result, Trace | bytes]:
        search = self._search
        for _ in range(MOST_LOSSES):
            host = await self._seat()
            self.hosts.add(host)
            sent = time.monotonic()
            call = host.peer.ask("attempt", search.job_id, self.ref, number, hear=watch)
            search.running[call] = stop
            try:
                result, packed = await call.wait()
            except Lost:
                await asyncio.sleep(SETTLING_SECONDS)
                continue
            except (ModelUnavailable, SetupError) as error:
                raise type(error)(f"{host.name}: {error}") from None
            finally:
                search.running.pop(call, None)
                host.count(time.monotonic() - sent)
                timer = asyncio.get_running_loop().call_later(_SEAT_KEPT_SECONDS, self._vacate)
                self._kept.append((host, timer))
            return result, packed or Trace()
        return Result(number, Outcome.CRASHED, detail=LOST_TOO_OFTEN), Trace()

    async def _seat(self) -> HostHandle:
        while self._kept:
            host, timer = self._kept.pop()
            timer.cancel()
            if not host.peer.closed:
                return host
        return await self._placement.take(self.imports, self.hosts)

    def _vacate(self) -> None:
        host, timer = self._kept.pop(0)
        timer.cancel()
        self._placement.give_back(host)

    def close(self) -> None:
        del self._search.cases[self.ref.number]
        for host in self.hosts:
            host.peer.tell("close_case", self._search.job_id, self.ref.number)
        while self._kept:
            self._vacate()
