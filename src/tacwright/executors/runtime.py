"""Lean on one machine: its workers, and the context of each file."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path

from tacwright.core.errors import InputError, Notify
from tacwright.core.settings import Settings
from tacwright.lean.locate import Context, Locator
from tacwright.lean.pool import Pool, Worker


class LeanRuntime:
    def __init__(self, locator: Locator, default: Context, pool: Pool) -> None:
        self.locator, self.pool = locator, pool
        self.default = default
        """The context of a text that comes from no file."""
        self._workers: set[Worker] = set()
        self._retired_cpu = 0.0

    async def context(self, source: Path | None) -> Context:
        """As the project is now."""
        if source is None:
            return await self.default.current()
        return await asyncio.to_thread(self._locate, source)

    @property
    def cpu_seconds(self) -> float:
        """Of all workers, those that the pool has retired too."""
        present = set(self.pool.workers)
        self._retired_cpu += sum(worker.cpu_seconds for worker in self._workers - present)
        self._workers = present
        return self._retired_cpu + sum(worker.cpu_seconds for worker in present)

    def _locate(self, source: Path) -> Context:
        if self.default.folder and not source.exists():
            raise InputError(f"{source}: it is gone, and its options with it; put it back")
        return self.locator.context(source)


@asynccontextmanager
async def open_runtime(
    settings: Settings, near: Path | None, notify: Notify, *, keep_warm: bool = False
) -> AsyncIterator[LeanRuntime]:
    """`near` decides the project. `keep_warm` is for work that comes back to the same files."""
    locator = Locator(settings, notify)
    default = await asyncio.to_thread(locator.context, near)
    async with Pool(settings.jobs, settings.memory_bytes, keep_warm=keep_warm) as pool:
        yield LeanRuntime(locator, default, pool)
