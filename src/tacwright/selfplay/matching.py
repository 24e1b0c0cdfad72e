"""STP's Wasserstein reweighting, which draws conjectures towards the unproved statements."""

from collections.abc import Sequence
from random import Random

import numpy as np
from numpy.typing import NDArray

_BLOCK = 1 << 25
"""Similarities that are held at once: 128 MiB."""


def reweighted(
    conjectures: NDArray[np.float32],
    statements: NDArray[np.float32],
    shares: Sequence[int],
    cap: float,
    random: Random,
) -> list[float]:
    """A weight for each conjecture. The arrays' rows are embeddings, and are never copied whole.

    In random order, each statement gives an equal amount to as many of its nearest conjectures,
    by cosine, as it has `shares`. One whose weight has passed `cap` takes no more. The weights
    add up to the number of conjectures, unless a statement has more shares than it can place.
    """
    count = len(conjectures)
    if not (count and len(statements)):
        return [1.0] * count
    amount, gifts = count / sum(shares), np.zeros(count, np.int64)
    # A statement's own length does not change which conjectures are nearest to it.
    lengths = np.maximum(np.sqrt(np.einsum("ij,ij->i", conjectures, conjectures)), 1e-12)
    barred = np.zeros(count, np.float32)
    order = random.sample(range(len(statements)), len(statements))
    rows = max(1, _BLOCK // count)
    for start in range(0, len(order), rows):
        block = order[start : start + rows]
        for statement, near in zip(block, statements[block] @ conjectures.T, strict=True):
            near /= lengths
            near += barred
            share = min(shares[statement], count)
            nearest = np.argpartition(near, -share)[-share:] if share > 1 else near.argmax()[None]
            nearest = nearest[barred[nearest] == 0]
            gifts[nearest] += 1
            barred[nearest[gifts[nearest] * amount > cap + 1e-9]] = -np.inf
    return [float(weight) for weight in gifts * amount]
