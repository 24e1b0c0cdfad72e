"""How many cores and how much memory this process may really use."""

import math
import os
from pathlib import Path

import psutil

GIB = 1 << 30
_CGROUP = Path("/sys/fs/cgroup")
TYPICAL_WORKER = 3 * GIB // 2


def _cgroup_numbers(name: str) -> list[int]:
    """The numbers in a container's limit file; none if there is no such limit."""
    try:
        return [int(word) for word in (_CGROUP / name).read_text().split()]
    except (OSError, ValueError):
        return []


def usable_cores() -> int:
    cores = (
        len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    )
    if quota := _cgroup_numbers("cpu.max"):
        cores = min(cores, math.ceil(quota[0] / quota[1]))
    return cores


def usable_memory() -> int:
    return min([int(psutil.virtual_memory().available), *_cgroup_numbers("memory.max")])


def workers_that_fit() -> int:
    return max(1, usable_memory() // TYPICAL_WORKER)


def default_jobs() -> int:
    return min(usable_cores(), workers_that_fit())


def default_memory_limit(jobs: int) -> int:
    """The private resident memory, in bytes, at which a worker is ended."""
    return worker_limit(usable_memory() // jobs)


def worker_limit(share: int) -> int:
    return min(max(share, 2 * GIB), 8 * GIB)
