"""The driver's care of the replicas: one for each GPU, or with no GPU one for each node."""

import asyncio
import hashlib
import itertools
import os
from collections import Counter
from collections.abc import AsyncIterator, Iterable
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import ray
from ray.exceptions import RayError

from tacwright.core.errors import ModelUnavailable, Notify
from tacwright.executors.cluster.connect import RayNode, last_words, start_actor
from tacwright.executors.cluster.fleet import Fleet
from tacwright.executors.cluster.placement import HostHandle
from tacwright.executors.cluster.replica import ModelRef, Replica

CHUNK_BYTES = 16 << 20
_MOST_DEATHS = 3
_POLL_SECONDS = 1.0
_SILENT_POLLS = 30
_FINISH_SECONDS = 10.0

_Spot = tuple[RayNode, int]
"""A node, and which of its GPUs."""


@dataclass(frozen=True, slots=True)
class _ModelFiles:
    stamp: str | None = None
    """Changes when the files do. None for a hub id, which each node looks up by itself."""
    files: tuple[Path, ...] = ()


def _checkpoint(name: str) -> _ModelFiles:
    folder = Path(name).expanduser()
    if not folder.is_dir():
        return _ModelFiles()
    try:
        files = sorted(path for path in folder.iterdir() if path.is_file())
        marks = [(str(f.resolve()), f.stat().st_size, f.stat().st_mtime_ns) for f in files]
    except OSError as error:
        raise ModelUnavailable(f"{name}: cannot be read: {error.strerror}") from None
    if folder / "config.json" not in files:
        raise ModelUnavailable(f"{name}: not a model's folder, since it has no config.json")
    return _ModelFiles(hashlib.sha256(repr(marks).encode()).hexdigest()[:16], tuple(files))


@dataclass(eq=False)
class _ReplicaHandle:
    number: int
    spot: _Spot
    actor: Any
    started: bool = False
    stamps: set[str] = field(default_factory=set)
    loaded: set[ModelRef] = field(default_factory=set)


class Replicas:
    """Actors outlive a search, which spares the next one importing torch. Weights do not."""

    def __init__(self, fleet: Fleet, notify: Notify) -> None:
        self._fleet, self._notify = fleet, notify
        self._replicas: dict[_Spot, _ReplicaHandle] = {}
        self._numbers = itertools.count()
        self._users: Counter[ModelRef] = Counter()
        self._checkpoints: dict[ModelRef, _ModelFiles] = {}
        self._deaths: Counter[_Spot] = Counter()
        self._failures: dict[_Spot, str] = {}
        self._told: tuple[dict[int, Any], str | None] = {}, None
        self._lock = asyncio.Lock()
        fleet.on_join.append(self._joined)
        fleet.spawn(self._tend())

    @asynccontextmanager
    async def serving(self, models: set[ModelRef]) -> AsyncIterator[None]:
        """Is entered once one replica has them all. Raises `ModelUnavailable`."""
        if not models:
            yield
            return
        await self._unload()  # What a search that failed has left.
        self._checkpoints.update({wanted: _checkpoint(wanted.name) for wanted in models})
        self._users.update(models)
        self._failures.clear()
        self._deaths.clear()
        try:
            for name in sorted({wanted.name for wanted in models}):
                self._notify(f"Loading {name}")
            while not await self._reconcile():
                if failure := self._told[1]:
                    raise ModelUnavailable(failure)
                await asyncio.sleep(_POLL_SECONDS / 10)
            yield
        finally:
            self._users -= Counter(models)
        await self._unload()

    async def close(self) -> None:
        replicas, self._replicas = list(self._replicas.values()), {}
        finishing = [replica.actor.finish.remote() for replica in replicas if replica.started]
        with suppress(TimeoutError):
            await asyncio.wait_for(
                asyncio.gather(*finishing, return_exceptions=True), _FINISH_SECONDS
            )
        for replica in replicas:
            ray.kill(replica.actor)

    def _joined(self, host: HostHandle) -> None:
        def lost(number: int) -> None:
            for replica in [
                replica for replica in self._replicas.values() if replica.number == number
            ]:
                self._drop(replica, f"{host.name} cannot reach it")

        host.peer.listeners["replica_lost"] = lost
        host.peer.tell("replicas", *self._told)

    async def _tend(self) -> None:
        unserved = 0
        while True:
            await asyncio.sleep(_POLL_SECONDS)
            unserved = 0 if not self._users or await self._reconcile() else unserved + 1
            if unserved == _SILENT_POLLS and self._fleet.has_had_gpus:
                self._notify("The models are waiting for a node with a free GPU")

    def _spots(self) -> list[_Spot]:
        """A lost GPU is waited for. On CPUs, searches would be recorded as out of time."""
        if self._fleet.has_had_gpus:
            return [(node, gpu) for node in self._fleet.nodes for gpu in range(node.gpus)]
        return [(node, 0) for node in self._fleet.working_nodes()]

    async def _reconcile(self) -> bool:
        """Whether any replica is ready."""
        async with self._lock:
            for replica in list(self._replicas.values()):
                if self._fleet.has_had_gpus and not replica.spot[0].gpus:
                    self._drop(replica, "Moving to a GPU")
            for spot in self._spots():
                if spot not in self._replicas and spot not in self._failures:
                    actor = start_actor(Replica, spot[0], num_cpus=0, num_gpus=min(1, spot[0].gpus))
                    replica = self._replicas[spot] = _ReplicaHandle(
                        next(self._numbers), spot, actor
                    )
                    self._fleet.spawn(self._watch(replica))
            await self._equip([p for p in self._replicas.values() if p.started and self._lacks(p)])
            return self._publish()

    def _lacks(self, replica: _ReplicaHandle) -> bool:
        return not replica.loaded >= self._users.keys()

    def _publish(self) -> bool:
        ready = {p.number: p.actor for p in self._replicas.values() if not self._lacks(p)}
        spots, failure = self._spots(), None
        if spots and all(spot in self._failures for spot in spots):
            failure = self._failures[spots[0]]
        if (ready.keys(), failure) != (self._told[0].keys(), self._told[1]):
            self._told = ready, failure
            for host in self._fleet.placement.hosts:
                host.peer.tell("replicas", ready, failure)
        return bool(ready)

    async def _watch(self, replica: _ReplicaHandle) -> None:
        started = replica.actor.start.remote(os.environ.get("OMP_NUM_THREADS"))
        if await self._all([replica], [started]):
            replica.started = True
            await self._all([replica], [replica.actor.live.remote()])

    async def _equip(self, replicas: list[_ReplicaHandle]) -> None:
        """All at once, so that each chunk leaves the driver once and Ray hands it on."""
        wanted = {model: self._checkpoints[model] for model in self._users}
        stamps = {checkpoint.stamp for checkpoint in wanted.values()}
        for replica in replicas:
            replica.stamps &= stamps
        replicas = await self._all(replicas, [p.actor.keep_only.remote(p.stamps) for p in replicas])
        for model, checkpoint in wanted.items():
            if stamp := checkpoint.stamp:
                await self._send(
                    stamp, checkpoint.files, [p for p in replicas if stamp not in p.stamps]
                )
            some = [p for p in replicas if self._stands(p) and model not in p.loaded]
            for replica in await self._all(some, [p.actor.load.remote(model, stamp) for p in some]):
                replica.loaded.add(model)

    async def _send(
        self, stamp: str, files: Iterable[Path], replicas: list[_ReplicaHandle]
    ) -> None:
        for path in files if replicas else ():
            try:
                with path.open("rb") as file:
                    size = CHUNK_BYTES
                    while size == CHUNK_BYTES:
                        data = await asyncio.to_thread(file.read, CHUNK_BYTES)
                        size, chunk = len(data), await asyncio.to_thread(ray.put, data)
                        calls = [p.actor.receive.remote(stamp, path.name, chunk) for p in replicas]
                        replicas = await self._all(replicas, calls)
            except OSError as error:
                raise ModelUnavailable(f"{path}: cannot be read: {error.strerror}") from None
        for replica in replicas:
            replica.stamps.add(stamp)

    async def _unload(self) -> None:
        """A trainer may want the GPU next."""
        async with self._lock:
            for model in [model for model in self._checkpoints if model not in self._users]:
                replicas = [
                    replica for replica in self._replicas.values() if model in replica.loaded
                ]
                for replica in replicas:
                    replica.loaded.remove(model)
                await self._all(
                    replicas, [replica.actor.unload.remote(model) for replica in replicas]
                )

    async def _all(self, replicas: list[_ReplicaHandle], calls: list[Any]) -> list[_ReplicaHandle]:
        """Those whose calls went well."""
        answers = await asyncio.gather(*calls, return_exceptions=True)
        for replica, answer in zip(replicas, answers, strict=True):
            if isinstance(answer, RayError):
                self._drop(replica, last_words(answer))
            elif answer is not None:
                self._drop(replica, str(answer), for_good=True)
        return [replica for replica in replicas if self._stands(replica)]

    def _stands(self, replica: _ReplicaHandle) -> bool:
        return self._replicas.get(replica.spot) is replica

    def _drop(self, replica: _ReplicaHandle, cause: str, *, for_good: bool = False) -> None:
        if not self._stands(replica):
            return
        del self._replicas[replica.spot]
        ray.kill(replica.actor)
        self._deaths[replica.spot] += 1
        told = f"{cause} (the models on {replica.spot[0].name})"
        if for_good or self._deaths[replica.spot] >= _MOST_DEATHS:
            self._failures[replica.spot] = told
        if self._replicas or replica.spot not in self._failures:
            self._notify(told)
