"""The figures of each step: for TensorBoard, and now and then for the user."""

import math
import time
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from tacwright.core.errors import InputError, Notify
from tacwright.learning.settings import Kind
from tacwright.learning.training.snapshots import TrainingState

_WAITING_STEPS = 20
"""Reading a figure waits for the GPU, so several steps' are read at once."""
_TELL_SECONDS = 30.0


class Log:
    def __init__(
        self, folder: Path | None, progress: TrainingState, steps: int, kind: Kind, notify: Notify
    ) -> None:
        """With no `folder`, nothing is written."""
        self._progress, self._steps, self._kind, self._notify = progress, steps, kind, notify
        self._pairs = kind != "policy"
        self._waiting: list[tuple[Tensor, float, int]] = []
        self._read = self._told = time.monotonic()
        self._writer: Any = None
        if folder:
            from torch.utils.tensorboard import SummaryWriter

            # TensorBoard hides what a killed invocation logged after its last snapshot.
            self._writer = SummaryWriter(str(folder), purge_step=len(progress.losses) + 1)

    def step(self, figures: Tensor, gradient: Tensor, rate: float, tokens: int) -> None:
        self._waiting.append((torch.cat([figures, gradient[None]]), rate, tokens))
        if len(self._waiting) == _WAITING_STEPS or time.monotonic() > self._read + _TELL_SECONDS:
            self.catch_up()

    def catch_up(self) -> None:
        """Brings the progress up to date."""
        waiting, self._waiting, losses = self._waiting, [], self._progress.losses
        if not waiting:
            return
        rows = torch.stack([figures for figures, _, _ in waiting]).tolist()
        for (loss, accuracy, entropy, gradient), (_, rate, _) in zip(rows, waiting, strict=True):
            if not math.isfinite(loss + gradient):
                raise InputError(
                    f"at step {len(losses) + 1}, the loss or its gradient is not a number. "
                    "Train again, into a new folder, at a lower rate"
                )
            losses.append(loss)
            self._progress.entropies.append(entropy)
            more = {"entropy": entropy} if self._kind != "critic" else {}
            self._write("train", loss, accuracy, rate=rate, gradient=gradient, **more)
        before, self._read = self._read, time.monotonic()
        self._progress.seconds += self._read - before
        speed = sum(tokens for _, _, tokens in waiting) / (self._read - before)
        if self._writer:
            self._writer.add_scalar("train/tokens_per_second", speed, len(losses))
        if self._read > self._told + _TELL_SECONDS:
            self._told, mean = self._read, sum(losses[-len(rows) :]) / len(rows)
            self._notify(
                f"Step {len(losses)} of {self._steps}: loss {mean:.3f}, {speed:,.0f} tokens/s"
            )

    def validation(self, loss: float, accuracy: float) -> None:
        self._write("validation", loss, accuracy)
        said = f"Validation at step {len(self._progress.losses)}: loss {loss:.3f}"
        self._notify(f"{said}, accuracy {accuracy:.1%}" if self._pairs else said)

    def restart_clock(self) -> None:
        """After work that is no step."""
        self._read = time.monotonic()
        if self._writer:
            self._writer.flush()

    def close(self) -> None:
        if self._writer:
            self._writer.close()

    def _write(self, group: str, loss: float, accuracy: float, **more: float) -> None:
        figures = {"loss": loss, **({"accuracy": accuracy} if self._pairs else {}), **more}
        for name, figure in figures.items() if self._writer else ():
            self._writer.add_scalar(f"{group}/{name}", figure, len(self._progress.losses))
