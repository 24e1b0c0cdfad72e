"""The memory that a Lean process holds by itself, without the libraries that it has mapped."""

import ctypes
import sys
from functools import cache

import psutil

_ON_MACOS = sys.platform == "darwin"


class _Usage(ctypes.Structure):
    """`rusage_info_v0` of macOS's <sys/resource.h>."""

    _fields_ = (
        ("uuid", ctypes.c_uint8 * 16),
        ("times_wakeups_and_pageins", ctypes.c_uint64 * 5),
        ("wired_size", ctypes.c_uint64),
        ("resident_size", ctypes.c_uint64),
        ("phys_footprint", ctypes.c_uint64),
        ("start_and_exit", ctypes.c_uint64 * 2),
    )


@cache
def _system_library() -> ctypes.CDLL:
    return ctypes.CDLL(None)


def private_memory(process: psutil.Process) -> int:
    """In bytes. Mathlib's files alone are gigabytes, which all workers share. May raise as psutil.

    On macOS, psutil can tell the two apart only for root, so the kernel is asked for the process's
    footprint, which leaves out clean pages of files.
    """
    if _ON_MACOS:
        usage = _Usage()
        if _system_library().proc_pid_rusage(process.pid, 0, ctypes.byref(usage)):
            raise psutil.NoSuchProcess(process.pid)
        return int(usage.phys_footprint)
    memory = process.memory_info()
    return int(memory.rss - getattr(memory, "shared", 0))
