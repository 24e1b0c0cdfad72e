"""The processes that train one model: this one alone, or all that a launcher started."""

import gc
import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import timedelta

import torch
import torch.distributed as distributed
from torch import Tensor

from tacwright.core.errors import SetupError
from tacwright.machine import usable_cores
from tacwright.models.local.device import choose_device, release

_OTHER_SHARDING = ("DEEPSPEED", "MEGATRON_LM")
_PATIENCE = timedelta(hours=4)
"""The others wait while the first process downloads the base, and for a slow disk."""
_FEW_WEIGHTS = 1_000_000
"""Below this, threads mostly wait for each other, and on a busy machine they wait long."""


@dataclass(frozen=True, slots=True)
class ProcessGroup:
    device: torch.device
    rank: int = 0
    size: int = 1

    @property
    def leads(self) -> bool:
        return self.rank == 0

    def add_up(self, tensor: Tensor) -> None:
        """It becomes its sum over the processes."""
        if self.size > 1:
            distributed.all_reduce(tensor)

    def most(self, count: int) -> int:
        """The greatest of any process. None goes on before all have asked."""
        if self.size == 1:
            return count
        tensor = torch.tensor(count, device=self.device)
        distributed.all_reduce(tensor, distributed.ReduceOp.MAX)
        return int(tensor)

    def any(self, true: bool) -> bool:
        return bool(self.most(int(true)))

    def meet(self) -> None:
        self.any(False)


def use_cores(weights: int) -> None:
    """All that a model can use, where loading it leaves half to Lean. For the calling thread."""
    chosen = os.environ.get("OMP_NUM_THREADS", "")
    useful = 1 if weights < _FEW_WEIGHTS else usable_cores()
    torch.set_num_threads(max(1, int(chosen)) if chosen.isdecimal() else useful)
    # The gradients of unlikely tokens fall below the normal floats, where a CPU crawls.
    torch.set_flush_denormal(True)


@contextmanager
def alone() -> Iterator[ProcessGroup]:
    try:
        yield ProcessGroup(torch.device(choose_device().kind))
    finally:
        if torch.cuda.is_available():
            gc.collect()  # Adapters and recomputed layers refer to themselves.
        release()


@contextmanager
def joined() -> Iterator[ProcessGroup]:
    for name in _OTHER_SHARDING:
        if os.environ.get(f"ACCELERATE_USE_{name}", "").lower() == "true":
            raise SetupError(f"accelerate is set to use {name}, and Tacwright needs --multi_gpu")
    with alone() as processes:
        if int(os.environ.get("WORLD_SIZE", "1")) == 1:
            yield processes
            return
        from accelerate import PartialState  # type: ignore[import-untyped]

        state = PartialState(cpu=processes.device.type == "cpu", timeout=_PATIENCE)
        device = processes.device if processes.device.type == "cpu" else state.device
        yield ProcessGroup(device, state.process_index, state.num_processes)
        state.destroy_process_group()
