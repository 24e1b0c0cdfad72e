"""The hosts of a cluster: starts them on nodes as those appear, and notices when they are gone."""

import asyncio
import math
import sys
import time
from collections import Counter
from collections.abc import Awaitable, Callable, Coroutine, Iterable
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import ray
from ray.exceptions import ActorUnavailableError, RayError

from tacwright import machine
from tacwright.core.errors import Notify, SetupError, TacwrightError
from tacwright.executors.cluster.connect import LOCAL, Node, last_words, living_nodes, start_actor
from tacwright.executors.cluster.host import Charter, Host
from tacwright.executors.cluster.placement import Berth, Placement
from tacwright.executors.cluster.wire import Lost, Peer

_JOBS_PER_HOST = 8
"""A host is one Python process, which has to keep up with its workers."""
_POLL_SECONDS = 1.0
_GATHERING_SECONDS = 15.0
"""How long work waits for the other hosts once one is ready. They can still join after that."""
_SILENT_SECONDS = 30.0
_FINISH_SECONDS = 10.0
_MOST_DEATHS = 5
"""For each host that a node has room for, since they tend to die together."""
_SOUND_SECONDS = 600.0
"""A host that lives so long shows that its node is sound, whatever died there before."""
_ANSWERING_TURNS = 3
"""Of the event loop: as many as it takes for a result to be followed by more work."""


@dataclass(eq=False)
class _Station:
    node: Node
    berth: Berth
    actor: Any
    ready: bool = False
    cpu_seconds: float = 0.0
    born: float = field(default_factory=time.monotonic)
    listening: asyncio.Event = field(default_factory=asyncio.Event)
    """Set while an exchange waits for the host to speak."""
    carriers: list[asyncio.Task[None]] = field(default_factory=list)


def allot(nodes: Iterable[Node], taken: Counter[Node], each: int, most: int | None) -> list[int]:
    """How many more workers each node gets, if each needs that many bytes.

    What another driver holds is left alone: an actor that waited for it would count against
    `most` while other nodes stood idle.
    """
    left, shares = (most or sys.maxsize) - taken.total(), []
    for node in nodes:
        fit = min(node.cpus, node.memory // each) - taken[node]
        shares.append(max(0, min(fit, node.free_cpus, node.free_memory // each, left)))
        left -= shares[-1]
    return shares


class Fleet:
    def __init__(self, charter: Charter, notify: Notify) -> None:
        self.placement = Placement()
        self.nodes: list[Node] = []
        self.has_had_gpus = False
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

    def spawn(self, work: Coroutine[Any, Any, None]) -> asyncio.Task[None]:
        def ended(task: asyncio.Task[None]) -> None:
            self._tasks.remove(task)
            if not task.cancelled() and (error := task.exception()):
                self.fail(error)

        task = asyncio.create_task(work)
        self._tasks.add(task)
        task.add_done_callback(ended)
        return task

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
            self.nodes = await asyncio.to_thread(living_nodes)
            self.has_had_gpus |= any(node.gpus for node in self.nodes)
            for station in [
                station for station in self._stations if station.node not in self.nodes
            ]:
                self._lose(station, "The node has left the cluster.")
            if not self._is_closing:
                self._staff()
            await asyncio.sleep(_POLL_SECONDS)

    def _staff(self) -> None:
        settings = self._charter.settings
        each = settings.memory_bytes or machine.TYPICAL_WORKER
        taken: Counter[Node] = Counter()
        for station in self._stations:
            taken[station.node] += station.berth.jobs
        offering = [node for node in self.nodes if node.cpus]
        for node in offering:
            if node.memory < each:
                self._bar(node, f"a worker needs {each / machine.GIB:.1f} GiB of memory (--memory)")
        usable = [node for node in offering if node not in self._barred]
        # What a host that is starting has taken may still be reported as free.
        starting = {station.node for station in self._stations if not station.ready}
        nodes = [node for node in usable if node not in starting]
        for node, jobs in zip(nodes, allot(nodes, taken, each, settings.jobs), strict=True):
            share = node.memory // min(node.cpus, node.memory // each)
            limit = settings.memory_bytes or machine.worker_limit(share)
            hosts = math.ceil(jobs / _JOBS_PER_HOST)
            for number in range(hosts):
                self._start(node, (jobs + number) // hosts, each, limit)
        if self._stations or (usable and not self._is_working):
            return
        if not usable and (settings.ray == LOCAL or (offering and not self._is_working)):
            causes = [f"{node.name}: {self._barred[node]}" for node in offering]
            raise SetupError("\n".join(["--ray: no node can do the work.", *causes]))
        self._tell("No node can take work just now; waiting for one")

    def _start(self, node: Node, jobs: int, each: int, limit: int) -> None:
        actor = start_actor(Host, node, num_cpus=jobs, memory=jobs * each)
        station = _Station(node, Berth(node.name, jobs, Peer()), actor)
        station.berth.peer.listeners["notice"] = lambda text: self._tell(f"{node.name}: {text}")
        station.berth.peer.listeners["cpu_seconds"] = partial(self._charge, station)
        self._stations.append(station)
        station.carriers = [
            self.spawn(self._carry(station, move)) for move in (self._post, self._exchange)
        ]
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
        except Exception as error:
            is_ours = isinstance(error, TacwrightError)
            self._bar(station.node, str(error) if is_ours else f"{type(error).__name__}: {error}")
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
        except ActorUnavailableError:
            self._lose(station, "The connection to it broke.")
        except RayError as error:
            self._lose(station, last_words(error))

    async def _post(self, station: _Station) -> None:
        """For mail that no exchange is about to take. One batch at a time lets the next grow."""
        peer = station.berth.peer
        await peer.has_mail.wait()
        await asyncio.sleep(0)
        await station.listening.wait()
        if peer.has_mail.is_set():
            await station.actor.post.remote(peer.collect())

    async def _exchange(self, station: _Station) -> None:
        """The work that follows a result goes with the call for the next, which saves a call."""
        peer = station.berth.peer
        reply = station.actor.exchange.remote(peer.collect())
        station.listening.set()
        peer.deliver(await reply)
        station.listening.clear()
        for _ in range(_ANSWERING_TURNS):
            await asyncio.sleep(0)

    def _charge(self, station: _Station, cpu_seconds: float) -> None:
        self.cpu_seconds += cpu_seconds - station.cpu_seconds
        station.cpu_seconds = cpu_seconds

    def _lose(self, station: _Station, cause: str) -> None:
        if station in self._stations:
            node = station.node
            if time.monotonic() - station.born > _SOUND_SECONDS:
                del self._deaths[node]
            self._deaths[node] += 1
            if station.ready:
                jobs = f"{station.berth.jobs} of the Lean workers on {node.name}"
                self._notify(f"Lost {jobs}; their work will be done again. {cause}")
            if self._deaths[node] >= _MOST_DEATHS * math.ceil(node.cpus / _JOBS_PER_HOST):
                self._bar(node, f"Tacwright keeps dying there: {cause}")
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
            for carrier in station.carriers:
                carrier.cancel()
