"""Where a model runs, and how much of the machine it may take."""

import os
from dataclasses import dataclass

import torch

from tacwright.machine import GIB, usable_cores, usable_memory

_TORCH_THREADS = torch.get_num_threads()


@dataclass(frozen=True, slots=True)
class Limits:
    """The most that one batch may hold."""

    rows: int
    cache_bytes: int
    scored_tokens: int
    """Padding included."""


@dataclass(frozen=True, slots=True)
class Device:
    kind: str
    dtype: torch.dtype

    def free_bytes(self) -> int:
        if self.kind == "cuda":
            return torch.cuda.mem_get_info()[0]
        return usable_memory()

    def limits(self) -> Limits:
        """To be asked once the weights are in place."""
        if self.kind == "cuda":
            return Limits(256, self.free_bytes() // 2, 16_384)
        # Lean's workers start later and live in the same memory.
        return Limits(64, min(self.free_bytes() // 4, 4 * GIB), 2048)


def choose_device() -> Device:
    if not torch.cuda.is_available():
        return Device("cpu", torch.float32)
    # cuDNN's attention makes a plan for each new shape, and here nearly every batch has one.
    torch.backends.cuda.enable_cudnn_sdp(False)
    # Never float16: T5 and other models that were trained in bfloat16 overflow in it.
    native = torch.cuda.is_bf16_supported(including_emulation=False)
    halves = native and not os.environ.get("TACWRIGHT_FLOAT32")
    return Device("cuda", torch.bfloat16 if halves else torch.float32)


def leave_cores_to_lean() -> None:
    """Limits the calling thread's torch to half of the cores, unless the user chose a number."""
    if "OMP_NUM_THREADS" in os.environ:
        return
    torch.get_num_threads()  # A thread's first use of torch would undo an earlier setting.
    torch.set_num_threads(max(1, min(usable_cores() // 2, _TORCH_THREADS)))


def release() -> None:
    """Hands back what a model took, once nothing refers to its weights."""
    torch.set_num_threads(_TORCH_THREADS)  # The last setting is also that of new threads.
    torch.cuda.empty_cache()


def is_out_of_memory(error: Exception) -> bool:
    """On the CPU, and from CUDA's libraries, torch has no exception class for it."""
    signs = ("DefaultCPUAllocator", "out of memory", "ALLOC_FAILED")
    return isinstance(error, torch.OutOfMemoryError | MemoryError) or (
        isinstance(error, RuntimeError) and any(sign in str(error) for sign in signs)
    )
