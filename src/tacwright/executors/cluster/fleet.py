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
from tacwright.core.tasks import cancel_all
from tacwright.executors.cluster.connect import (
    LOCAL,
    RayNode,
    last_words,
    living_nodes,
    start_actor,
)
from tacwright.executors.cluster.host import Host, NodeConfig
from tacwright.executors.cluster.placement import HostHandle, Placement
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
class _HostActor:
    node: RayNode
    host: HostHandle
    actor: Any
    ready: bool = False
    cpu_seconds: float = 0.0
    born: float = field(default_factory=time.monotonic)
    listening: asyncio.Event = field(default_factory=asyncio.Event)
    """Set while an exchange waits for the host to speak."""
    carriers: list[asyncio.Task[None]] = field(default_factory=list)


def allot(
    nodes: Iterable[RayNode], taken: Counter[RayNode], each: int, most: int | None
) -> list[int]:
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
    def __init__(self, config: NodeConfig, notify: Notify) -> None:
        self.placement = Placement()
        self.nodes: list[RayNode] = []
        self.has_had_gpus = False
        self.on_join: list[Callable[[HostHandle], None]] = []
        """Are told of each host that becomes ready, before it gets any work."""
        self.jobs = 0
        self.cpu_seconds = 0.0
        self._config, self._notify = config, notify
        self._members: list[_HostActor] = []
        self._barred: dict[RayNode, str] = {}
        self._deaths: Counter[RayNode] = Counter()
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

    def working_nodes(self) -> list[RayNode]:
        return list(dict.fromkeys(member.node for member in self._members if member.ready))

    async def gather(self) -> None:
        """Returns once there are hosts to work with."""
        self.spawn(self._tend())
        waited = grace = 0.0
        while not self.jobs or (
            grace < _GATHERING_SECONDS and not all(member.ready for member in self._members)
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
        members, self._members = self._members, []
        finishing = [member.host.peer.ask("finish").wait() for member in members if member.ready]
        try:
            with suppress(TimeoutError):
                await asyncio.wait_for(
                    asyncio.gather(*finishing, return_exceptions=True), _FINISH_SECONDS
                )
        finally:
            for member in members:
                member.host.peer.close()
                ray.kill(member.actor)
            await cancel_all(self._tasks)

    def _tell(self, message: str) -> None:
        if message not in self._told:
            self._told.add(message)
            self._notify(message)

    async def _tend(self) -> None:
        while True:
            self.nodes = await asyncio.to_thread(living_nodes)
            self.has_had_gpus |= any(node.gpus for node in self.nodes)
            for member in [member for member in self._members if member.node not in self.nodes]:
                self._lose(member, "The node has left the cluster.")
            if not self._is_closing:
                self._staff()
            await asyncio.sleep(_POLL_SECONDS)

    def _staff(self) -> None:
        settings = self._config.settings
        each = settings.memory_bytes or machine.TYPICAL_WORKER
        taken: Counter[RayNode] = Counter()
        for member in self._members:
            taken[member.node] += member.host.jobs
        offering = [node for node in self.nodes if node.cpus]
        for node in offering:
            if node.memory < each:
                self._bar(node, f"a worker needs {each / machine.GIB:.1f} GiB of memory (--memory)")
        usable = [node for node in offering if node not in self._barred]
        # What a host that is starting has taken may still be reported as free.
        starting = {member.node for member in self._members if not member.ready}
        nodes = [node for node in usable if node not in starting]
        for node, jobs in zip(nodes, allot(nodes, taken, each, settings.jobs), strict=True):
            share = node.memory // min(node.cpus, node.memory // each)
            limit = settings.memory_bytes or machine.worker_limit(share)
            hosts = math.ceil(jobs / _JOBS_PER_HOST)
            for number in range(hosts):
                self._start(node, (jobs + number) // hosts, each, limit)
        if self._members or (usable and not self._is_working):
            return
        if not usable and (settings.ray == LOCAL or (offering and not self._is_working)):
            causes = [f"{node.name}: {self._barred[node]}" for node in offering]
            raise SetupError("\n".join(["--ray: no node can do the work.", *causes]))
        self._tell("No node can take work just now; waiting for one")

    def _start(self, node: RayNode, jobs: int, each: int, limit: int) -> None:
        actor = start_actor(Host, node, num_cpus=jobs, memory=jobs * each)
        member = _HostActor(node, HostHandle(node.name, jobs, Peer()), actor)
        member.host.peer.listeners["notice"] = lambda text: self._tell(f"{node.name}: {text}")
        member.host.peer.listeners["cpu_seconds"] = partial(self._charge, member)
        self._members.append(member)
        member.carriers = [
            self.spawn(self._carry(member, move)) for move in (self._post, self._exchange)
        ]
        self.spawn(self._admit(member, limit))

    async def _admit(self, member: _HostActor, limit: int) -> None:
        host, config = member.host, self._config
        if member.node.cpus > _JOBS_PER_HOST:
            # Each of its hosts would fill all of its memory.
            config = replace(config, keep_warm=False)
        try:
            await host.peer.ask("start", config, host.jobs, limit).wait()
        except Lost:
            return
        except Exception as error:
            is_ours = isinstance(error, TacwrightError)
            self._bar(member.node, str(error) if is_ours else f"{type(error).__name__}: {error}")
            self._dismiss(member)
            return
        if member in self._members:
            member.ready = True
            self.jobs += host.jobs
            for joined in self.on_join:
                joined(host)
            self.placement.add(host)
            if self._is_working:
                self._notify(f"{host.name} has joined; there are {self.jobs} Lean workers")

    async def _carry(
        self, member: _HostActor, move: Callable[[_HostActor], Awaitable[None]]
    ) -> None:
        try:
            while not member.host.peer.closed:
                await move(member)
        except ActorUnavailableError:
            self._lose(member, "The connection to it broke.")
        except RayError as error:
            self._lose(member, last_words(error))

    async def _post(self, member: _HostActor) -> None:
        """For mail that no exchange is about to take. One batch at a time lets the next grow."""
        peer = member.host.peer
        await peer.has_mail.wait()
        await asyncio.sleep(0)
        await member.listening.wait()
        if peer.has_mail.is_set():
            await member.actor.post.remote(peer.collect())

    async def _exchange(self, member: _HostActor) -> None:
        """The work that follows a result goes with the call for the next, which saves a call."""
        peer = member.host.peer
        reply = member.actor.exchange.remote(peer.collect())
        member.listening.set()
        peer.deliver(await reply)
        member.listening.clear()
        for _ in range(_ANSWERING_TURNS):
            await asyncio.sleep(0)

    def _charge(self, member: _HostActor, cpu_seconds: float) -> None:
        self.cpu_seconds += cpu_seconds - member.cpu_seconds
        member.cpu_seconds = cpu_seconds

    def _lose(self, member: _HostActor, cause: str) -> None:
        if member in self._members:
            node = member.node
            if time.monotonic() - member.born > _SOUND_SECONDS:
                del self._deaths[node]
            self._deaths[node] += 1
            if member.ready:
                jobs = f"{member.host.jobs} of the Lean workers on {node.name}"
                self._notify(f"Lost {jobs}; their work will be done again. {cause}")
            if self._deaths[node] >= _MOST_DEATHS * math.ceil(node.cpus / _JOBS_PER_HOST):
                self._bar(node, f"Tacwright keeps dying there: {cause}")
        self._dismiss(member)

    def _bar(self, node: RayNode, cause: str) -> None:
        self._barred.setdefault(node, cause)
        if self._is_working:
            self._tell(f"Leaving out {node.name}: {self._barred[node]}")

    def _dismiss(self, member: _HostActor) -> None:
        """Whatever it may still send is ignored, so no work counts twice."""
        self.placement.remove(member.host)
        member.host.peer.close()
        if member in self._members:
            self._members.remove(member)
            self.jobs -= member.host.jobs * member.ready
            ray.kill(member.actor)
            for carrier in member.carriers:
                carrier.cancel()
