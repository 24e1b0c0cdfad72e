"""The actor that runs Lean on a node: an ordinary local executor, fed by the driver."""

import asyncio
import os
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from tacwright.core.errors import SetupError
from tacwright.core.settings import Settings
from tacwright.executors.cluster.dispatch import Dispatcher
from tacwright.executors.cluster.fingerprint import (
    EnvironmentFingerprint,
    Paths,
    Place,
    fingerprint_of,
)
from tacwright.executors.cluster.node_job import JobSpec, NodeJob
from tacwright.executors.cluster.wire import Peer, Request
from tacwright.executors.runtime import LeanRuntime
from tacwright.lean.locate import Context, Locator
from tacwright.lean.pool import Pool
from tacwright.lean.project import is_project

_LINGER_SECONDS = 0.25
"""How long results may wait for company, while there is other work in hand."""


@dataclass(frozen=True, slots=True)
class NodeConfig:
    """How the driver found its Lean. Paths are absolute, and are only a node's first guess."""

    settings: Settings
    root: Path | None
    near: Place | None
    fingerprint: EnvironmentFingerprint
    keep_warm: bool


class Host:
    def __init__(self) -> None:
        self._runtime: LeanRuntime | None = None
        self._node_jobs: dict[int, NodeJob] = {}
        self._ending: set[asyncio.Task[None]] = set()

    @cached_property
    def _peer(self) -> Peer:
        peer = Peer()
        self._loop = asyncio.get_running_loop()
        self._models = Dispatcher(lambda number: peer.tell("replica_lost", number))
        peer.methods.update(
            start=self._start,
            finish=self._finish,
            with_lean=self._with_lean,
            attempt=lambda request, job_id, *rest: self._node_jobs[job_id].attempt(request, *rest),
            remote_task=lambda request, job_id, *rest: self._node_jobs[job_id].remote_task(
                request, *rest
            ),
        )
        peer.listeners.update(
            begin_job=self._begin_job,
            end_job=self._end_job,
            close_case=lambda job_id, case: self._node_jobs[job_id].close_case(case),
            subgoals=lambda job_id, change: self._node_jobs[job_id].mirror.apply(change),
            replicas=self._models.update,
        )
        return peer

    async def post(self, batch: bytes) -> None:
        self._peer.deliver(batch)

    async def exchange(self, batch: bytes) -> bytes:
        """`post`, which then waits until there is something to say."""
        peer = self._peer
        peer.deliver(batch)
        await peer.has_mail.wait()
        with suppress(TimeoutError):
            async with asyncio.timeout(_LINGER_SECONDS):
                while self._has_backlog() and not peer.urgent:
                    peer.has_mail.clear()
                    await peer.has_mail.wait()
        if self._runtime:
            peer.tell("cpu_seconds", self._runtime.cpu_seconds)
        return peer.collect()

    def _has_backlog(self) -> bool:
        return self._runtime is not None and len(self._peer.serving) > 2 * self._runtime.pool.places

    def _notify(self, message: str) -> None:
        self._loop.call_soon_threadsafe(self._peer.tell, "notice", message)

    async def _start(self, _: Request, config: NodeConfig, jobs: int, memory_limit: int) -> None:
        """Raises `SetupError` if this node cannot do the driver's work."""
        locator, default, self._paths = await asyncio.to_thread(self._locate, config)
        self._runtime = LeanRuntime(
            locator, default, Pool(jobs, memory_limit, keep_warm=config.keep_warm)
        )

    def _locate(self, config: NodeConfig) -> tuple[Locator, Context, Paths]:
        given = config.settings
        root = config.root and (_own("PROJECT", config.root) or config.root).resolve()
        if root and not (os.access(root, os.X_OK) and is_project(root)):
            raise SetupError(
                f"it has no Lake project at {root}; name its copy in TACWRIGHT_NODE_PROJECT"
            )
        own = {
            "lean": _own("LEAN", given.lean),
            "repl": given.repl and (_own("REPL", given.repl) or given.repl),
            "project": given.project and root,
        }
        locator = Locator(given.model_copy(update=own), self._notify)
        # Before the worker is built, which takes minutes; but a default Lean may yet give way.
        toolchain = locator.toolchain(root)
        if toolchain.build != config.fingerprint.facts["Lean"] and not (root or own["lean"]):
            toolchain = locator.context().program.toolchain
        if toolchain.build != (wanted := config.fingerprint.facts["Lean"]):
            raise SetupError(f"Lean is {toolchain.build} there and {wanted} here")
        default = locator.context(root)
        if differences := fingerprint_of(default).differences(config.fingerprint):
            raise SetupError("; ".join(differences))
        paths = Paths(toolchain.prefix, root)
        near = paths.file(config.near)
        return locator, locator.context(near) if near else default, paths

    async def _finish(self, _: Request) -> None:
        await asyncio.gather(*self._ending, return_exceptions=True)
        if self._runtime:
            await self._runtime.pool.__aexit__()

    async def _with_lean(
        self, _: Request, work: Callable[[Pool, Context], Awaitable[Any]], place: Place | None
    ) -> Any:
        assert self._runtime
        return await work(self._runtime.pool, await self._runtime.context(self._paths.file(place)))

    def _begin_job(self, job_spec: JobSpec) -> None:
        assert self._runtime
        self._node_jobs[job_spec.job_id] = NodeJob(
            job_spec, self._runtime, self._paths, self._peer, self._models, self._notify
        )

    def _end_job(self, number: int) -> None:
        ending = self._node_jobs.pop(number).end()
        self._ending.add(ending)
        ending.add_done_callback(self._ending.discard)


def _own(name: str, drivers: Path | None) -> Path | None:
    """What this node's environment names; else the driver's path, if it can be read here too."""
    if named := os.environ.get(f"TACWRIGHT_NODE_{name}"):
        return Path(named).expanduser()
    return drivers if drivers and os.access(drivers, os.R_OK) else None
