"""Which examples each step learns from, at what rate, and how they go through the model."""

import itertools
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from random import Random

from tacwright.learning.settings import Training
from tacwright.learning.training.encoding import EncodedExample, TokenRow

_BUNDLES = 8
"""The fewest bundles of pairs in a step."""


class BatchPlan:
    """It follows from the settings and the data alone, so every process and invocation has it."""

    def __init__(self, items: Sequence[EncodedExample], settings: Training) -> None:
        self._settings = settings
        self.epoch_steps = math.ceil(len(items) / settings.batch)
        by_epochs = max(1, math.ceil(round(settings.epochs * self.epoch_steps, 6)))
        self.steps = settings.steps or by_epochs
        # Pairs of one theorem share rows, which are computed once if the pairs stay together.
        size = max(1, settings.batch // _BUNDLES) if len(items[0].rows) > 1 else 1
        self._bundles: list[list[EncodedExample]] = []
        for _, group in itertools.groupby(items, lambda item: item.theorem):
            run = list(group)
            self._bundles += [run[start : start + size] for start in range(0, len(run), size)]

    def batches(self) -> Iterator[list[EncodedExample]]:
        """An epoch's steps are equal in size, so that its last does not rest on one example."""
        return itertools.islice(self._endless(), self.steps)

    def rate(self, step: int) -> float:
        """Steps count from 0."""
        settings = self._settings
        share = settings.warmup < 1
        warmup = math.ceil(round(settings.warmup * (self.steps if share else 1), 6))
        if step < warmup:
            return settings.rate * (step + 1) / warmup
        if settings.schedule == "constant":
            return settings.rate
        height = (1 + math.cos(math.pi * (step - warmup) / (self.steps - warmup))) / 2
        return settings.final_rate + (settings.rate - settings.final_rate) * height

    def _endless(self) -> Iterator[list[EncodedExample]]:
        random = Random(self._settings.seed)
        while True:
            bundles = random.sample(self._bundles, len(self._bundles))
            order = list(itertools.chain.from_iterable(bundles))
            edges = [len(order) * n // self.epoch_steps for n in range(self.epoch_steps + 1)]
            yield from (order[start:end] for start, end in itertools.pairwise(edges))


@dataclass(frozen=True, slots=True)
class TokenLimits:
    """What one pass through the model may hold, in tokens. A single example always fits."""

    tokens: int
    padding: int
    """Beyond this, another pass is cheaper."""

    def split(self, items: Sequence[EncodedExample]) -> Iterator[list[EncodedExample]]:
        items = sorted(items, key=lambda item: max(row.length for row in item.rows))
        taken: list[EncodedExample] = []
        rows: set[TokenRow] = set()
        used = width = 0
        for item in items:
            new = set(item.rows) - rows
            used += sum(row.length for row in new)
            width = max([width, *(row.length for row in new)])
            if taken and not self._holds(used, width * (len(rows) + len(new))):
                yield taken
                taken, rows, new = [], set(), set(item.rows)
                used, width = sum(row.length for row in new), max(row.length for row in new)
            taken.append(item)
            rows |= new
        if taken:
            yield taken

    def _holds(self, used: int, padded: int) -> bool:
        return padded <= self.tokens and padded - used <= self.padding


def share_of(
    items: Sequence[EncodedExample], rank: int, processes: int
) -> Sequence[EncodedExample]:
    """Dealt out by length, so that the processes have about as much to do."""
    if processes == 1:
        return items
    return sorted(items, key=lambda item: sum(row.length for row in item.rows))[rank::processes]
