"""Joins a cluster, or starts one, and makes actors on its nodes."""

import asyncio
import logging
import os
import signal
import socket
import threading
from collections.abc import AsyncIterator, Iterator
from contextlib import ExitStack, asynccontextmanager, contextmanager, suppress
from dataclasses import dataclass, field
from functools import cache
from typing import Any
from urllib.parse import urlsplit

import ray
from ray._private import ray_constants, state, worker
from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

from tacwright import machine
from tacwright.core.errors import InputError, SetupError
from tacwright.core.settings import Settings
from tacwright.executors.cluster.loopback import LoopbackNode

LOCAL = "local"
_CONNECT_SECONDS = 10.0


@dataclass(frozen=True, slots=True)
class RayNode:
    id: str
    name: str
    cpus: int
    memory: int
    gpus: int
    free_cpus: int = field(compare=False)
    free_memory: int = field(compare=False)
    """Both are what Ray had given to nobody when it was asked."""


def living_nodes() -> list[RayNode]:
    """It blocks."""
    free = state.available_resources_per_node()  # type: ignore[no-untyped-call]
    return [
        RayNode(
            node["NodeID"],
            f"node {node['NodeName']} ({node['NodeID'][:6]})",
            *(int(node["Resources"].get(kind, 0)) for kind in ("CPU", "memory", "GPU")),
            *(int(free.get(node["NodeID"], {}).get(kind, 0)) for kind in ("CPU", "memory")),
        )
        for node in ray.nodes()  # type: ignore[no-untyped-call]
        if node["Alive"]
    ]


@cache
def _remote(kind: type) -> Any:
    return ray.remote(kind)


def start_actor(kind: type, node: RayNode, **resources: float) -> Any:
    """It waits until the node has the resources free, and ends when this process does."""
    return (
        _remote(kind)
        .options(
            scheduling_strategy=NodeAffinitySchedulingStrategy(node.id, soft=False),
            max_concurrency=1_000_000,
            enable_task_events=False,
            **resources,
        )
        .remote()
    )


def last_words(error: BaseException) -> str:
    """Ray's errors are long. An actor that could not be made has the cause at the end."""
    lines = str(error).strip().splitlines() or [type(error).__name__]
    return lines[-1].strip()[:300]


@asynccontextmanager
async def connected(settings: Settings) -> AsyncIterator[None]:
    """A program that has called `ray.init` itself keeps its connection."""
    address = settings.ray or LOCAL
    if ray.is_initialized():
        if address == LOCAL:
            raise InputError("--ray local: this process is connected to Ray already; say auto")
        yield
        return
    with ExitStack() as stack:
        if address == LOCAL:
            jobs = settings.jobs or machine.default_jobs()
            # As without Ray, it is for the user to say how many workers the memory will bear.
            each = settings.memory_bytes or machine.TYPICAL_WORKER
            memory = max(jobs * each, machine.usable_memory())
            node = stack.enter_context(LoopbackNode(jobs, memory=memory))
            address = await asyncio.to_thread(node.address)
        host = "" if address == "auto" else await asyncio.to_thread(_reach, address)
        # Whatever `log_to_driver` says, Ray would put its news of nodes among our results.
        stack.callback(setattr, worker, "_worker_logs_enabled", worker._worker_logs_enabled)
        worker._worker_logs_enabled = False
        stack.callback(ray.shutdown)
        with _on_our_terms(loopback=host in ("localhost", "127.0.0.1", "::1")):
            joining = asyncio.ensure_future(asyncio.to_thread(_join, address))
            try:
                await asyncio.shield(joining)
            except asyncio.CancelledError:
                with suppress(SetupError):
                    await joining  # Ray cannot be shut down halfway.
                raise
        yield


def _reach(address: str) -> str:
    """The host. Ray itself would go on trying a wrong address for minutes."""
    try:
        parts = urlsplit(f"//{address}")
        host, port = parts.hostname, parts.port
    except ValueError:
        host = port = None
    if "/" in address or not host or not port:
        raise InputError(f"--ray {address}: give local, auto, or the head node's HOST:PORT")
    try:
        socket.create_connection((host, port), _CONNECT_SECONDS).close()
    except OSError as error:
        cause = error.strerror or error
        raise SetupError(f"--ray {address}: no cluster answers there: {cause}") from None
    return host


def _join(address: str) -> None:
    try:
        ray.init(address, logging_level=logging.CRITICAL, log_to_driver=False)
    except Exception as error:
        raise SetupError(
            f"--ray {address}: the cluster cannot be joined: {last_words(error.__cause__ or error)}"
            "\nRun this on one of its nodes, with the same versions of Python and Ray."
        ) from None


@contextmanager
def _on_our_terms(*, loopback: bool) -> Iterator[None]:
    os.environ["RAY_USAGE_STATS_ENABLED"] = "0"
    routable, copies = ray_constants.ENABLE_RAY_CLUSTER, ray_constants.RAY_ENABLE_UV_RUN_RUNTIME_ENV
    # Otherwise Ray swaps a loopback address for one that has a route to the internet.
    ray_constants.ENABLE_RAY_CLUSTER = routable and not loopback
    # Otherwise, under `uv run`, it uploads the working folder and starts each actor with uv.
    ray_constants.RAY_ENABLE_UV_RUN_RUNTIME_ENV = False
    handler = signal.getsignal(signal.SIGTERM)
    try:
        yield
    finally:
        ray_constants.ENABLE_RAY_CLUSTER = routable
        ray_constants.RAY_ENABLE_UV_RUN_RUNTIME_ENV = copies
        # Ray's native code takes SIGTERM for a crash.
        if handler is not None and threading.current_thread() is threading.main_thread():
            signal.signal(signal.SIGTERM, handler)
