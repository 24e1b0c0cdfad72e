"""The hosts of a cluster: starts them on nodes as those appear, and notices when they are gone."""

import asyncio
import math
import time
from collections import Counter
from collections.abc import Awaitable, Callable, Coroutine
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any

import ray
from ray.exceptions import RayError

from tacwright import machine
from tacwright.core.errors import Notify, SetupError, TacwrightError
from tacwright.runs.cluster.connect import Node, last_words, living_nodes, start_actor
from tacwright.runs.cluster.host import Charter, Host
from tacwright.runs.cluster.placement import Berth, Placement
from tacwright.runs.cluster.wire import Lost, Peer

_JOBS_PER_HOST = 8
"""A host is one Python process, which has to keep up with its workers."""
_POLL_SECONDS = 1.0
_GATHERING_SECONDS = 15.0
"""How long work waits for the other hosts once one is ready. They can still join after that."""
_SILENT_SECONDS = 30.0
_FINISH_SECONDS = 10.0
_MOST_DEATHS = 5
_SOUND_SECONDS = 600.0
"""A host that lives so long shows that its node is sound, whatever died there before."""


@dataclass(eq=False)
class _Station:
    node: Node
    berth: Berth
    actor: Any
    ready: bool = False
    cpu_seconds: float = 0.0
    born: float = field(default_factory=time.monotonic)


class Fleet:
    def __init__(self, charter: Charter, notify: Notify) -> None:
        self.placement = Placement()
        self.nodes: list[Node] = []
        self.greeters: list[Callable[[Berth], None]] = []
        """Are told of each host that becomes ready, before it gets any work."""
        self.jobs = 0
        self.cpu_seconds = 0.0
        self._charter, self._notify = charter, notify
        self._stations: list[_Station] = []
        self._barred: dict[Node, str] = {}
        self._deaths: Counter[Node] = Counter()
        self._told: set[str] = set()
        self._tasks: set[asyncio.Task[None]] = set()
        self._is_working = self._is_closing = False
        self.failure: asyncio.Future[None] = asyncio.get_running_loop().create_future()
        """Gets the error that ends all work."""

    def spawn(self, work: Coroutine[Any, Any, None]) -> None:
        def ended(task: asyncio.Task[None]) -> None:
            self._tasks.remove(task)
            if not task.cancelled() and (error := task.exception()):
                self.fail(error)

        task = asyncio.create_task(work)
        self._tasks.add(task)
        task.add_done_callback(ended)

    def fail(self, error: BaseException) -> None:
        if not self.failure.done():
            self.failure.set_exception(error)

    def working_nodes(self) -> list[Node]:
        return list(dict.fromkeys(station.node for station in self._stations if station.ready))

    async def gather(self) -> None:
        """Returns once there are hosts to work with."""
        self.spawn(self._tend())
        waited = grace = 0.0
        while not self.jobs or (
            grace < _GATHERING_SECONDS and not all(station.ready for station in self._stations)
        ):
            await asyncio.sleep(0.05)
            waited, grace = waited + 0.05, grace + 0.05 * bool(self.jobs)
            if waited > _SILENT_SECONDS and not self.jobs:
                self._tell("Waiting for a node to have its CPUs free and its Lean ready")
        self._is_working = True
        for node, cause in self._barred.items():
            self._tell(f"Leaving out {node.name}: {cause}")

    async def close(self) -> None:
        self._is_closing = True
        stations, self._stations = self._stations, []
        finishing = [
            station.berth.peer.ask("finish").wait() for station in stations if station.ready
        ]
        try:
            with suppress(TimeoutError):
                await asyncio.wait_for(
                    asyncio.gather(*finishing, return_exceptions=True), _FINISH_SECONDS
                )
        finally:
            for task in self._tasks:
                task.cancel()
            for station in stations:
                station.berth.peer.close()
                ray.kill(station.actor)
            await asyncio.gather(*self._tasks, return_exceptions=True)

    def _tell(self, message: str) -> None:
        if message not in self._told:
            self._told.add(message)
            self._notify(message)

    async def _tend(self) -> None:
        while True:
            self.nodes = await living_nodes()
            for station in [
                station for station in self._stations if station.node not in self.nodes
            ]:
                self._lose(station, "it has left the cluster")
            if not self._is_closing:
                self._staff()
            await asyncio.sleep(_POLL_SECONDS)

    def _staff(self) -> None:
        settings = self._charter.settings
        each = settings.memory_bytes or machine.TYPICAL_WORKER
        taken: Counter[Node] = Counter()
        for station in self._stations:
            taken[station.node] += station.berth.jobs
        for node in self.nodes:
            fit = min(node.cpus, node.memory // each)
            if node.cpus and not fit:
                self._bar(node, f"a worker needs {each / machine.GIB:.1f} GiB of memory (--memory)")
            if node in self._barred:
                continue
            jobs = min(fit - taken[node], (settings.jobs or fit + taken.total()) - taken.total())
            hosts = math.ceil(jobs / _JOBS_PER_HOST)
            for number in range(hosts):
                limit = settings.memory_bytes or machine.worker_limit(node.memory // fit)
                self._start(node, (jobs + number) // hosts, each, limit)
            taken[node] += max(0, jobs)
        if not self._stations:
            causes = [f"{node.name}: {self._barred[node]}" for node in self.nodes if node.cpus]
            if causes and not self._is_working:
                raise SetupError("--ray: no node can do the work.\n" + "\n".join(causes))
            self._tell("No node can take work just now; waiting for one to join")

    def _start(self, node: Node, jobs: int, each: int, limit: int) -> None:
        actor = start_actor(Host, node, num_cpus=jobs, memory=jobs * each)
        station = _Station(node, Berth(node.name, jobs, Peer()), actor)
        station.berth.peer.listeners["notice"] = lambda text: self._tell(f"{node.name}: {text}")
        self._stations.append(station)
        self.spawn(self._carry(station, self._post))
        self.spawn(self._carry(station, self._fetch))
        self.spawn(self._admit(station, limit))

    async def _admit(self, station: _Station, limit: int) -> None:
        berth, charter = station.berth, self._charter
        if station.node.cpus > _JOBS_PER_HOST:
            # Each of its hosts would fill all of its memory.
            charter = replace(charter, keep_warm=False)
        try:
            await berth.peer.ask("start", charter, berth.jobs, limit).wait()
        except Lost:
            return
        except TacwrightError as error:
            self._bar(station.node, str(error))
            self._dismiss(station)
            return
        if station in self._stations:
            station.ready = True
            self.jobs += berth.jobs
            for greet in self.greeters:
                greet(berth)
            self.placement.add(berth)
            if self._is_working:
                self._notify(f"{berth.name} has joined; there are {self.jobs} Lean workers")

    async def _carry(self, station: _Station, move: Callable[[_Station], Awaitable[None]]) -> None:
        try:
            while not station.berth.peer.closed:
                await move(station)
        except RayError as error:
            self._lose(station, last_words(error))

    async def _post(self, station: _Station) -> None:
        """One batch at a time keeps them in order, and lets the next one grow."""
        peer = station.berth.peer
        await peer.has_mail.wait()
        await asyncio.sleep(0)
        await station.actor.post.remote(peer.collect())

    async def _fetch(self, station: _Station) -> None:
        messages, cpu_seconds = await station.actor.fetch.remote()
        self.cpu_seconds += cpu_seconds - station.cpu_seconds
        station.cpu_seconds = cpu_seconds
        if not station.berth.peer.closed:
            station.berth.peer.deliver(messages)

    def _lose(self, station: _Station, cause: str) -> None:
        if station in self._stations:
            if time.monotonic() - station.born > _SOUND_SECONDS:
                del self._deaths[station.node]
            self._deaths[station.node] += 1
            if station.ready:
                self._notify(f"Lost {station.node.name}; its work will be done again")
            if self._deaths[station.node] >= _MOST_DEATHS:
                self._bar(station.node, f"Tacwright keeps dying there: {cause}")
        self._dismiss(station)

    def _bar(self, node: Node, cause: str) -> None:
        self._barred.setdefault(node, cause)
        if self._is_working:
            self._tell(f"Leaving out {node.name}: {self._barred[node]}")

    def _dismiss(self, station: _Station) -> None:
        """Whatever it may still send is ignored, so no work counts twice."""
        self.placement.remove(station.berth)
        station.berth.peer.close()
        if station in self._stations:
            self._stations.remove(station)
            self.jobs -= station.berth.jobs * station.ready
            ray.kill(station.actor)
