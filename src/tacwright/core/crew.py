"""Runs the steps of one search side by side, as far as its session has helping workers."""

import asyncio
from collections.abc import Coroutine
from typing import Any, Generic, Self, TypeVar

from tacwright.core.tasks import cancel_all

T = TypeVar("T")


class Spares:
    """How many workers help a session beside its own. All the crews on that session share them."""

    def __init__(self) -> None:
        self.count = 0
        self.crews: set[Crew[Any]] = set()
        self._news = asyncio.Event()

    @property
    def free(self) -> int:
        return self.count - sum(max(len(crew.running) - 1, 0) for crew in self.crews)

    def announce(self, *_: object) -> None:
        self._news.set()
        self._news = asyncio.Event()

    async def news(self) -> None:
        await self._news.wait()


def spares_of(session: object) -> Spares | None:
    """A session that has them takes as many calls at once as it has workers."""
    return getattr(session, "spares", None)


class Crew(Generic[T]):
    """Without spares, each step runs to its end when it is started."""

    def __init__(self, spares: Spares | None) -> None:
        self._spares = spares
        self.running: list[asyncio.Task[T]] = []
        self._results: list[T] = []

    async def __aenter__(self) -> Self:
        if self._spares:
            self._spares.crews.add(self)
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.stop()
        if self._spares:
            self._spares.crews.discard(self)

    @property
    def has_room(self) -> bool:
        return not self.running or (self._spares is not None and self._spares.free > 0)

    @property
    def is_helped(self) -> bool:
        return self._spares is not None and self._spares.count > 0

    async def start(self, step: Coroutine[Any, Any, T]) -> None:
        if self._spares is None:
            self._results.append(await step)
        else:
            self.running.append(asyncio.create_task(step))
            self.running[-1].add_done_callback(self._spares.announce)

    def wake(self) -> None:
        """Ends a `wait`, for a step that has found work for others."""
        if self._spares:
            self._spares.announce()

    async def wait(self) -> None:
        """Until a step ends, a worker joins, or `wake` is called."""
        if self._spares and self.running and not any(task.done() for task in self.running):
            await self._spares.news()

    def results(self) -> list[T]:
        """Of the steps that have ended since it was last asked. Their errors are raised."""
        results, self._results = self._results, []
        for task in [task for task in self.running if task.done()]:
            self.running.remove(task)
            results.append(task.result())
        return results

    async def stop(self) -> None:
        stopped, self.running = self.running, []
        await cancel_all(stopped)
        self.wake()
