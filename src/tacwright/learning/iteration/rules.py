"""The papers' rules for choosing data, problems and budgets."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

_BINS = 30


def band(losses: Sequence[float], low: float, high: float) -> list[int]:
    """The places of those that remain without the lowest `low` and the highest `high` of them.

    This is BFS-Prover-V2's filter: what the model is sure of teaches it nothing, and what it
    finds least likely is mostly noise.
    """
    order = sorted(range(len(losses)), key=losses.__getitem__)
    start, cut = (math.floor(share * len(order) + 1e-9) for share in (low, high))
    return sorted(order[start : len(order) - cut])


def histogram(losses: Sequence[float], kept: Sequence[int]) -> dict[str, Any]:
    """Of perplexities, in bins of equal width in their logarithm, with the ends of the band."""
    top = max(max(losses), 1e-6)
    counts = [0] * _BINS
    for loss in losses:
        counts[min(int(loss / top * _BINS), _BINS - 1)] += 1
    inside = [losses[place] for place in kept]
    return {
        "edges": [_perplexity(top * n / _BINS) for n in range(_BINS + 1)],
        "counts": counts,
        "band": [_perplexity(min(inside)), _perplexity(max(inside))],
    }


def _perplexity(loss: float) -> float:
    return round(math.exp(min(loss, 50.0)), 4)


def has_plateaued(rates: Sequence[float], patience: int, gain: float) -> bool:
    """Whether each of the last `patience` rates failed to beat the best before it by `gain`.

    `rates` are those on validation since the last restart, its own first.
    """
    latest = range(len(rates) - patience, len(rates))
    return len(rates) > patience and all(rates[n] < max(rates[:n]) + gain - 1e-9 for n in latest)


def growth(new: int, stored: int) -> float:
    return new / stored if stored else math.inf


def grown(start: float, factor: float, rounds: int, most: float) -> float:
    """A budget after it has been raised in each of `rounds`."""
    return max(start, math.exp(min(math.log(start) + rounds * math.log(factor), math.log(most))))


def most_promising(values: Mapping[int, float], share: float) -> list[int]:
    """InternLM2.5-StepProver's re-ranking: the problems that the critic values most, best first."""
    return sorted(values, key=lambda number: -values[number])[: math.ceil(share * len(values))]


def accuracy(margins: Sequence[float]) -> float:
    """How many pairs a critic orders rightly, given better less worse. A tie counts as half."""
    return sum((margin > 0) + (margin == 0) / 2 for margin in margins)
