"""What a killed training resumes from. A snapshot appears whole or not at all."""

import shutil
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

import torch

from tacwright.core.errors import InputError
from tacwright.learning.training.folder import make_durable
from tacwright.learning.training.optimiser import Optimiser
from tacwright.learning.training.processes import ProcessGroup


@dataclass(slots=True)
class TrainingState:
    losses: list[float] = field(default_factory=list)
    """One for each step that was taken."""
    seconds: float = 0.0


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
        state = progress.losses, progress.seconds, self.optimiser.own_state()
        _write(state, staging / f"{self.processes.rank}.pt")
        self.processes.meet()
        if self.processes.leads:
            staging.rename(whole)
            for path in older:
                shutil.rmtree(path)

    def restore(self) -> TrainingState:
        progress = TrainingState()
        for newest in self._all()[-1:]:
            for path in newest.iterdir():
                try:
                    losses, seconds, state = torch.load(path, "cpu", weights_only=True, mmap=True)
                    self.optimiser.restore(state)
                except Exception as error:
                    raise InputError(
                        f"{path}: cannot be read ({error}). Delete {newest} to start again"
                    ) from None
                progress = TrainingState(losses, seconds)
        return progress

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
