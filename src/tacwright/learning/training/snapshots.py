"""What a killed training resumes from. A snapshot appears whole or not at all."""

import json
import shutil
import warnings
from collections.abc import Callable
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Literal

import torch

from tacwright.core.errors import InputError
from tacwright.learning.training.folder import make_durable
from tacwright.learning.training.optimiser import Optimiser
from tacwright.learning.training.processes import ProcessGroup
from tacwright.learning.training.sharding import assign
from tacwright.models.local.device import is_out_of_memory

_PROGRESS = "progress.json"


@dataclass(slots=True)
class TrainingState:
    losses: list[float] = field(default_factory=list)
    """One for each step that was taken."""
    seconds: float = 0.0
    entropies: list[float] = field(default_factory=list)
    """Of the latest steps. A snapshot of format 1 has none."""


@dataclass(frozen=True, slots=True)
class Snapshots:
    folder: Path
    optimiser: Optimiser
    processes: ProcessGroup

    def save(self, progress: TrainingState) -> None:
        older, staging = self._all(), self.folder / "next"
        whole = self.folder / f"step-{len(progress.losses)}"
        if whole in older:
            return
        if self.processes.leads:
            shutil.rmtree(staging, ignore_errors=True)
            staging.mkdir()
        self.processes.meet()
        self._exchange("save", staging)
        if self.processes.leads:
            (staging / _PROGRESS).write_text(json.dumps(asdict(progress)))
            make_durable(staging / _PROGRESS)
            staging.rename(whole)
            for path in older:
                shutil.rmtree(path)
        self.processes.meet()

    def restore(self) -> TrainingState:
        """From a snapshot of any number of processes."""
        for newest in self._all()[-1:]:
            self.optimiser.state()  # A lack of memory for it is no fault of the snapshot.
            try:
                if (newest / "0.pt").exists():
                    return self._restore_format_1(newest)
                self._exchange("load", newest)
                return TrainingState(**json.loads((newest / _PROGRESS).read_bytes()))
            except Exception as error:
                if is_out_of_memory(error) or isinstance(error, torch.distributed.DistError):
                    raise
                raise InputError(
                    f"{newest}: cannot be read ({error}). Delete it to start again"
                ) from None
        return TrainingState()

    def _exchange(self, direction: Literal["save", "load"], folder: Path) -> None:
        """Each process writes or reads only its own shards."""
        from torch.distributed import checkpoint

        options = {"checkpoint_id": folder, "no_dist": self.processes.size == 1}
        try:
            with warnings.catch_warnings(action="ignore"):  # It warns of a single process.
                getattr(checkpoint, direction)(self.optimiser.state(), **options)
        except checkpoint.api.CheckpointException as failed:
            error, _ = next(iter(failed.failures.values()))
            # On a full disk, torch fails again as it tidies up.
            raise OSError(error.__context__ or error) from None

    def _restore_format_1(self, folder: Path) -> TrainingState:
        """It has a file for each process, with whole tensors."""
        own = self.optimiser.state()
        for path in folder.glob("*.pt"):
            losses, seconds, state = torch.load(path, "cpu", weights_only=True, mmap=True)
            for name, tensors in state.items():
                for key, target in own.pop(name).items():
                    assign(target, tensors[key])
        if own:
            raise ValueError(f"{next(iter(own))} is missing")
        return TrainingState(losses, seconds)

    def kept(self, name: str, compute: Callable[[], torch.Tensor]) -> torch.Tensor:
        """Computed in the first invocation only."""
        path, staging = self.folder / f"{name}.pt", self.folder / f"{name}.part"
        if not self.processes.any(not path.exists()):
            saved: torch.Tensor = torch.load(path, "cpu", weights_only=True)
            return saved
        tensor = compute()
        if self.processes.leads:
            _write(tensor, staging)
            staging.replace(path)
        return tensor

    def _all(self) -> list[Path]:
        """Oldest first."""
        return sorted(self.folder.glob("step-*"), key=lambda path: int(path.name.split("-")[1]))


def _write(state: object, path: Path) -> None:
    with path.open("wb") as file:
        try:
            torch.save(state, file)
        except RuntimeError as error:  # On a full disk, torch fails again as it tidies up.
            raise error.__context__ or error from None
    make_durable(path)
