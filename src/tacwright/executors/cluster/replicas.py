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
from tacwright.executors.cluster.connect import Node, last_words, start_actor
from tacwright.executors.cluster.fleet import Fleet
from tacwright.executors.cluster.placement import Berth
from tacwright.executors.cluster.replica import Replica, Wanted

CHUNK_BYTES = 16 << 20
_MOST_DEATHS = 3
_POLL_SECONDS = 1.0
_SILENT_POLLS = 30
_FINISH_SECONDS = 10.0

_Spot = tuple[Node, int]
"""A node, and which of its GPUs."""


@dataclass(frozen=True, slots=True)
class _Checkpoint:
    stamp: str | None = None
    """Changes when the files do. None for a hub id, which each node looks up by itself."""
    files: tuple[Path, ...] = ()


def _checkpoint(name: str) -> _Checkpoint:
    folder = Path(name).expanduser()
    if not folder.is_dir():
        return _Checkpoint()
    try:
        files = sorted(path for path in folder.iterdir() if path.is_file())
        marks = [(str(f.resolve()), f.stat().st_size, f.stat().st_mtime_ns) for f in files]
    except OSError as error:
        raise ModelUnavailable(f"{name}: cannot be read: {error.strerror}") from None
    if folder / "config.json" not in files:
        raise ModelUnavailable(f"{name}: not a model's folder, since it has no config.json")
    return _Checkpoint(hashlib.sha256(repr(marks).encode()).hexdigest()[:16], tuple(files))


@dataclass(eq=False)
class _Post:
    number: int
    spot: _Spot
    actor: Any
    started: bool = False
    stamps: set[str] = field(default_factory=set)
    loaded: set[Wanted] = field(default_factory=set)


class Replicas:
    """Actors outlive a search, which spares the next one importing torch. Weights do not."""

    def __init__(self, fleet: Fleet, notify: Notify) -> None:
        self._fleet, self._notify = fleet, notify
        self._posts: dict[_Spot, _Post] = {}
        self._numbers = itertools.count()
        self._users: Counter[Wanted] = Counter()
        self._checkpoints: dict[Wanted, _Checkpoint] = {}
        self._deaths: Counter[_Spot] = Counter()
        self._failures: dict[_Spot, str] = {}
        self._told: tuple[dict[int, Any], str | None] = {}, None
        self._lock = asyncio.Lock()
        fleet.greeters.append(self._greet)
        fleet.spawn(self._tend())

    @asynccontextmanager
    async def serving(self, models: set[Wanted]) -> AsyncIterator[None]:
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
        posts, self._posts = list(self._posts.values()), {}
        finishing = [post.actor.finish.remote() for post in posts if post.started]
        with suppress(TimeoutError):
            await asyncio.wait_for(
                asyncio.gather(*finishing, return_exceptions=True), _FINISH_SECONDS
            )
        for post in posts:
            ray.kill(post.actor)

    def _greet(self, berth: Berth) -> None:
        def lost(number: int) -> None:
            for post in [post for post in self._posts.values() if post.number == number]:
                self._drop(post, f"{berth.name} cannot reach it")

        berth.peer.listeners["replica_lost"] = lost
        berth.peer.tell("replicas", *self._told)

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
            for post in list(self._posts.values()):
                if self._fleet.has_had_gpus and not post.spot[0].gpus:
                    self._drop(post, "Moving to a GPU")
            for spot in self._spots():
                if spot not in self._posts and spot not in self._failures:
                    actor = start_actor(Replica, spot[0], num_cpus=0, num_gpus=min(1, spot[0].gpus))
                    post = self._posts[spot] = _Post(next(self._numbers), spot, actor)
                    self._fleet.spawn(self._watch(post))
            await self._equip([p for p in self._posts.values() if p.started and self._lacks(p)])
            return self._publish()

    def _lacks(self, post: _Post) -> bool:
        return not post.loaded >= self._users.keys()

    def _publish(self) -> bool:
        ready = {p.number: p.actor for p in self._posts.values() if not self._lacks(p)}
        spots, failure = self._spots(), None
        if spots and all(spot in self._failures for spot in spots):
            failure = self._failures[spots[0]]
        if (ready.keys(), failure) != (self._told[0].keys(), self._told[1]):
            self._told = ready, failure
            for berth in self._fleet.placement.berths:
                berth.peer.tell("replicas", ready, failure)
        return bool(ready)

    async def _watch(self, post: _Post) -> None:
        started = post.actor.start.remote(os.environ.get("OMP_NUM_THREADS"))
        if await self._all([post], [started]):
            post.started = True
            await self._all([post], [post.actor.live.remote()])

    async def _equip(self, posts: list[_Post]) -> None:
        """All at once, so that each chunk leaves the driver once and Ray hands it on."""
        wanted = {model: self._checkpoints[model] for model in self._users}
        stamps = {checkpoint.stamp for checkpoint in wanted.values()}
        for post in posts:
            post.stamps &= stamps
        posts = await self._all(posts, [p.actor.keep_only.remote(p.stamps) for p in posts])
        for model, checkpoint in wanted.items():
            if stamp := checkpoint.stamp:
                await self._send(
                    stamp, checkpoint.files, [p for p in posts if stamp not in p.stamps]
                )
            some = [p for p in posts if self._stands(p) and model not in p.loaded]
            for post in await self._all(some, [p.actor.load.remote(model, stamp) for p in some]):
                post.loaded.add(model)

    async def _send(self, stamp: str, files: Iterable[Path], posts: list[_Post]) -> None:
        for path in files if posts else ():
            try:
                with path.open("rb") as file:
                    size = CHUNK_BYTES
                    while size == CHUNK_BYTES:
                        data = await asyncio.to_thread(file.read, CHUNK_BYTES)
                        size, chunk = len(data), await asyncio.to_thread(ray.put, data)
                        calls = [p.actor.receive.remote(stamp, path.name, chunk) for p in posts]
                        posts = await self._all(posts, calls)
            except OSError as error:
                raise ModelUnavailable(f"{path}: cannot be read: {error.strerror}") from None
        for post in posts:
            post.stamps.add(stamp)

    async def _unload(self) -> None:
        """A trainer may want the GPU next."""
        async with self._lock:
            for model in [model for model in self._checkpoints if model not in self._users]:
                posts = [post for post in self._posts.values() if model in post.loaded]
                for post in posts:
                    post.loaded.remove(model)
                await self._all(posts, [post.actor.unload.remote(model) for post in posts])

    async def _all(self, posts: list[_Post], calls: list[Any]) -> list[_Post]:
        """Those whose calls went well."""
        answers = await asyncio.gather(*calls, return_exceptions=True)
        for post, answer in zip(posts, answers, strict=True):
            if isinstance(answer, RayError):
                self._drop(post, last_words(answer))
            elif answer is not None:
                self._drop(post, str(answer), for_good=True)
        return [post for post in posts if self._stands(post)]

    def _stands(self, post: _Post) -> bool:
        return self._posts.get(post.spot) is post

    def _drop(self, post: _Post, cause: str, *, for_good: bool = False) -> None:
        if not self._stands(post):
            return
        del self._posts[post.spot]
        ray.kill(post.actor)
        self._deaths[post.spot] += 1
        told = f"{cause} (the models on {post.spot[0].name})"
        if for_good or self._deaths[post.spot] >= _MOST_DEATHS:
            self._failures[post.spot] = told
        if self._posts or post.spot not in self._failures:
            self._notify(told)
