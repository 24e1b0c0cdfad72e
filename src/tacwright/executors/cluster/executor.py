"""The executor whose Lean is on a cluster. Problems are listed, and runs written, here."""

import asyncio
import time
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import AbstractAsyncContextManager, asynccontextmanager
from functools import lru_cache
from pathlib import Path
from typing import TypeVar, cast

from tacwright.core.errors import LeanFailure, Notify, SetupError
from tacwright.core.plans import SubgoalStore
from tacwright.core.settings import EvalSettings, Settings
from tacwright.executors.cluster.connect import connected
from tacwright.executors.cluster.fingerprint import Paths, Place, fingerprint_of
from tacwright.executors.cluster.fleet import Fleet
from tacwright.executors.cluster.host import NodeConfig
from tacwright.executors.cluster.provers import (
    LOST_TOO_OFTEN,
    MOST_LOSSES,
    SETTLING_SECONDS,
    ClusterJobs,
)
from tacwright.executors.cluster.wire import Lost
from tacwright.executors.executor import Executor, Provers
from tacwright.executors.runtime import LeanRuntime
from tacwright.lean.header import import_header, normalize
from tacwright.lean.locate import Context
from tacwright.lean.pool import Pool

T = TypeVar("T")


@asynccontextmanager
async def open_cluster(
    settings: Settings, runtime: LeanRuntime, near: Path | None, notify: Notify, *, keep_warm: bool
) -> AsyncIterator[Executor]:
    default = runtime.default
    paths = Paths(default.program.toolchain.prefix, default.folder)

    @lru_cache(maxsize=256)
    def place(source: Path | None) -> Place | None:
        return paths.place(source, settings.project) if source else None

    # The driver's own Lean is the best guess, even if it was not named.
    named = {"lean": default.program.toolchain.prefix}
    named |= {"repl": settings.repl.absolute()} if settings.repl else {}
    config = NodeConfig(
        settings.model_copy(update=named),
        default.folder,
        place(near) if near and near.suffix == ".lean" else None,
        await asyncio.to_thread(fingerprint_of, default),
        keep_warm,
    )
    async with connected(settings), _supervised(Fleet(config, notify)) as fleet:
        await fleet.gather()
        searches = ClusterJobs(fleet, place, notify)
        try:
            yield ClusterExecutor(runtime, notify, searches)
        finally:
            await searches.replicas.close()


@asynccontextmanager
async def _supervised(fleet: Fleet) -> AsyncIterator[Fleet]:
    """An error in the fleet's background is raised in the body, wherever that is waiting."""
    try:
        async with asyncio.timeout(None) as scope:

            def interrupt(_: object) -> None:
                scope.reschedule(0)

            fleet.failure.add_done_callback(interrupt)
            try:
                yield fleet
            finally:
                fleet.failure.remove_done_callback(interrupt)
    except TimeoutError:
        if not scope.expired():
            raise
    finally:
        await fleet.close()
    if scope.expired():
        fleet.failure.result()


class ClusterExecutor(Executor):
    def __init__(self, runtime: LeanRuntime, notify: Notify, searches: ClusterJobs) -> None:
        super().__init__(runtime, notify)
        self._fleet, self._searches, self._place = searches.fleet, searches, searches.place

    @property
    def jobs(self) -> int:
        return max(1, self._fleet.jobs)

    @property
    def cpu_seconds(self) -> float:
        return self.runtime.cpu_seconds + self._fleet.cpu_seconds

    def provers(
        self, settings: EvalSettings, subgoals: SubgoalStore | None = None
    ) -> AbstractAsyncContextManager[Provers]:
        return self._searches.open(settings, subgoals)

    async def with_lean(
        self, work: Callable[[Pool, Context], Awaitable[T]], text: str, source: Path | None = None
    ) -> T:
        imports, place = import_header(normalize(text)), self._place(source)
        placement = self._fleet.placement
        for _ in range(MOST_LOSSES):
            host = await placement.take(imports)
            sent = time.monotonic()
            try:
                return cast(T, await host.peer.ask("with_lean", work, place).wait())
            except Lost:
                await asyncio.sleep(SETTLING_SECONDS)
            except SetupError as error:
                raise SetupError(f"{host.name}: {error}") from None
            finally:
                host.count(time.monotonic() - sent)
                placement.give_back(host)
        raise LeanFailure(LOST_TOO_OFTEN)
