"""What a trainer minimises, over any examples and all processes."""

from collections.abc import Iterator, Sequence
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
        """The loss, the share of pairs in order, and the mean entropy at a target's token.

        `learn` leaves the gradients. Every process has all the items, so each pass knows the
        divisor of the whole step.
        """
        total = float(len(items))
        if self.kind == "policy":
            total = sum(item.weight * item.rows[0].outputs for item in items)
        figures = torch.zeros(3, device=self.processes.device)
        for part, counts in self._parts(items):
            with torch.set_grad_enabled(learn):
                loss, ordered, entropy = self._part(part, total)
            if learn:
                # FSDP takes the mean of the processes' gradients, and their sum is wanted.
                torch.autograd.backward(loss * counts * self.processes.size)
            figures += torch.stack([loss.detach(), ordered, entropy]) * counts
        self.processes.add_up(figures)
        figures[2] /= sum(item.rows[0].outputs for item in items)
        return figures

    def logps(self, rows: Sequence[TokenRow]) -> Tensor:
        """Under the weights as they are now."""
        numbers = {row: number for number, row in enumerate(rows)}
        logps = torch.zeros(len(rows), device=self.processes.device)
        for part, counts in self._parts([EncodedExample((row,)) for row in rows]):
            taken = distinct_rows(part)
            places = self.passes.tensor(np.array([numbers[row] for row in taken]))
            with torch.no_grad():
                logps[places] += self.passes.logps(taken) * counts
        self.processes.add_up(logps)
        return logps.cpu()

    def _parts(self, items: Sequence[EncodedExample]) -> Iterator[tuple[list[EncodedExample], int]]:
        """This process's passes, each with 1 if it counts.

        The processes exchange weights in every pass, so one that has fewer adds some that do not.
        """
        mine = share_of(items, self.processes.rank, self.processes.size)
        parts = list(self.passes.room.split(mine))
        for number in range(self.processes.most(len(parts))):
            self.watch.check()
            if number < len(parts):
                yield parts[number], 1
            else:
                yield [min(items, key=lambda item: item.rows[0].length)], 0

    def _part(self, items: list[EncodedExample], total: float) -> tuple[Tensor, Tensor, Tensor]:
        passes, rows = self.passes, distinct_rows(items)
        numbers = {row: number for number, row in enumerate(rows)}
        sides = passes.tensor(np.array([[numbers[row] for row in item.rows] for item in items]).T)
        if self.kind == "critic":
            outputs = passes.values(rows)[sides]
            losses, entropy = pairwise_loss(outputs[0], outputs[1]), outputs.new_zeros(())
        else:
            logps, entropies = passes.predictions(rows)
            outputs, entropy = logps[sides], entropies[sides[0]].sum()
        if self.kind == "policy":
            weights = passes.tensor(np.array([item.weight / total for item in items]))
            return weighted_loss(outputs[0], weights).sum(), outputs.new_zeros(()), entropy
        if self.kind == "dpo":
            before = passes.tensor(np.array([self.reference[row] for row in rows]))[sides]
            losses = dpo_loss(outputs[0], outputs[1], before[0], before[1], self.beta)
            outputs = outputs - before
        return losses.sum() / total, (outputs[0] > outputs[1]).sum() / total, entropy


def distinct_rows(items: Sequence[EncodedExample]) -> list[TokenRow]:
    return list(dict.fromkeys(row for item in items for row in item.rows))
