"""Idle workers that join the search at one hole, until other work wants them."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator
from contextlib import asynccontextmanager, contextmanager
from typing import Self

from tacwright.core.crew import Spares
from tacwright.core.errors import LeanFailure, TacwrightError
from tacwright.core.tasks import cancel_all
from tacwright.lean.document import Document
from tacwright.lean.pool import Worker

DELAY_SECONDS = 0.4
"""Most holes are proved sooner, and are not worth the start of another worker."""
_POLL_SECONDS = 0.05

WarmUp = Callable[[Worker], Awaitable[None]]


class Helpers:
    """They outlast the hole's sessions, of which only one may be open at a time."""

    def __init__(self, document: Document) -> None:
        self._document = document
        self.spares = Spares()
        self._ready: list[Worker] = []
        self._busy: set[Worker] = set()
        self._warm_up: WarmUp | None = None
        self._tasks: list[asyncio.Task[None]] = []

    async def __aenter__(self) -> Self:
        self._tasks.append(asyncio.create_task(self._recruit()))
        return self

    async def __aexit__(self, *_: object) -> None:
        await cancel_all(self._tasks)

    @contextmanager
    def serving(self, warm_up: WarmUp) -> Iterator[None]:
        """While a session is open. Between two, the place that is free is the next one's."""
        self._warm_up = warm_up
        try:
            yield
        finally:
            self._warm_up = None

    @asynccontextmanager
    async def worker(self, own: Worker, cost: Callable[[Worker], int]) -> AsyncIterator[Worker]:
        """The cheapest of those that are free, be it a helper or the session's `own`."""
        while not (free := [each for each in (own, *self._ready) if each not in self._busy]):
            await self.spares.news()
        chosen = min(free, key=cost) if len(free) > 1 else free[0]
        self._busy.add(chosen)
        try:
            yield chosen
        finally:
            self._busy.remove(chosen)
            self.spares.announce()

    def dismiss(self, worker: Worker) -> None:
        """It keeps its lease, so that it is not taken on again."""
        if worker in self._ready:
            self._ready.remove(worker)
            self.spares.count -= 1

    async def _recruit(self) -> None:
        await asyncio.sleep(DELAY_SECONDS)
        while True:
            if self._warm_up and self._document.pool.has_spare_worker:
                self._tasks.append(asyncio.create_task(self._help(self._warm_up)))
            await asyncio.sleep(_POLL_SECONDS)

    async def _help(self, warm_up: WarmUp) -> None:
        try:
            async with self._document.lease() as worker:
                await self._serve(worker, warm_up)
        except (LeanFailure, TacwrightError):
            self._tasks[0].cancel()  # The search does as well without them, only more slowly.

    async def _serve(self, worker: Worker, warm_up: WarmUp) -> None:
        async def join() -> None:
            await warm_up(worker)
            self._ready.append(worker)
            self.spares.count += 1
            self.spares.announce()

        joining = asyncio.create_task(join())
        try:
            while not self._document.pool.is_awaited:
                await asyncio.sleep(_POLL_SECONDS)
                if joining.done():
                    joining.result()
        finally:
            await cancel_all([joining])
            self.dismiss(worker)
        while worker in self._busy:
            await self.spares.news()
