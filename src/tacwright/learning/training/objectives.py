"""What a trainer minimises, over any examples and all processes."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
import torch
from torch import Tensor

from tacwright.learning.settings import Kind
from tacwright.learning.training.batches import share_of
from tacwright.learning.training.encoding import EncodedExample, TokenRow
from tacwright.learning.training.launch import TrainingMonitor
from tacwright.learning.training.losses import dpo_loss, pairwise_loss, weighted_loss
from tacwright.learning.training.passes import Passes
from tacwright.learning.training.processes import ProcessGroup


@dataclass(frozen=True, slots=True)
class Objective:
    kind: Kind
    passes: Passes
    processes: ProcessGroup
    watch: TrainingMonitor
    beta: float
    reference: dict[TokenRow, float] = field(default_factory=dict)
    """For DPO: log-probabilities under the base."""

    def measure(self, items: Sequence[EncodedExample], *, learn: bool) -> Tensor:
        """The loss, and the share of pairs in order. `learn` leaves this process's gradients.

        Every process has all the items, so each pass knows the divisor of the whole step.
        """
        total = float(len(items))
        if self.kind == "policy":
            total = sum(item.weight * item.rows[0].outputs for item in items)
        figures = torch.zeros(2, device=self.processes.device)
        for part in self.passes.room.split(
            share_of(items, self.processes.rank, self.processes.size)
        ):
            self.watch.check()
            with torch.set_grad_enabled(learn):
                loss, ordered = self._part(part, total)
            if learn:
                torch.autograd.backward(loss)
            figures += torch.stack([loss.detach(), ordered])
        self.processes.add_up([figures])
        return figures

    def logps(self, rows: Sequence[TokenRow]) -> Tensor:
        """Under the weights as they are now."""
        numbers = {row: number for number, row in enumerate(rows)}
        logps = torch.zeros(len(rows), device=self.processes.device)
        mine = share_of(
            [EncodedExample((row,)) for row in rows], self.processes.rank, self.processes.size
        )
        for part in self.passes.room.split(mine):
            self.watch.check()
            taken = distinct_rows(part)
            places = self.passes.tensor(np.array([numbers[row] for row in taken]))
            with torch.no_grad():
                logps[places] = self.passes.logps(taken)
        self.processes.add_up([logps])
        return logps.cpu()

    def _part(self, items: list[EncodedExample], total: float) -> tuple[Tensor, Tensor]:
        passes, rows = self.passes, distinct_rows(items)
        numbers = {row: number for number, row in enumerate(rows)}
        sides = passes.tensor(np.array([[numbers[row] for row in item.rows] for item in items]).T)
        outputs = (passes.values(rows) if self.kind == "critic" else passes.logps(rows))[sides]
        if self.kind == "policy":
            weights = passes.tensor(np.array([item.weight / total for item in items]))
            return weighted_loss(outputs[0], weights).sum(), outputs.new_zeros(())
        if self.kind == "critic":
            losses = pairwise_loss(outputs[0], outputs[1])
        else:
            before = passes.tensor(np.array([self.reference[row] for row in rows]))[sides]
            losses = dpo_loss(outputs[0], outputs[1], before[0], before[1], self.beta)
            outputs = outputs - before
        return losses.sum() / total, (outputs[0] > outputs[1]).sum() / total


def distinct_rows(items: Sequence[EncodedExample]) -> list[TokenRow]:
    return list(dict.fromkeys(row for item in items for row in item.rows))
