"""Fits the built-in critic on pairs of states, and finds when a search may give up."""

import zlib
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby
from random import Random

import numpy as np
from scipy.stats import rankdata

from tacwright.builtin.critic import critic_features
from tacwright.builtin.trees import DecisionTree, Forest
from tacwright.builtin.weights import GiveUpRule
from tacwright.learning.examples import Comparison
from tacwright.learning.harvest import NO_GOALS
from tacwright.learning.project.boosting import FeatureRows, boost, fold_of, pairwise
from tacwright.learning.settings import Training

_PAIRS_EACH = 8
"""A theorem's pairs of one kind weigh at most as much as this many, together."""
_OUTCOME_PAIRS = 6
_SHARES = (0.2, 0.3, 0.45, 0.6)
_LOSS = 0.01
"""The share of the pool's proofs that giving up may lose."""
_LEAST_SAVING = 0.05
"""The share of all the time that it must save."""
_LEAST_PROOFS = 100
"""With fewer, that share cannot be estimated, and a search never gives up."""


@dataclass(frozen=True, slots=True)
class Searched:
    theorem: str
    proved: bool
    share: float
    """Of its time limit, what it took."""
    root: str
    """Its first state."""


def outcome_pairs(searches: Sequence[Searched], random: Random) -> Iterator[Comparison]:
    """A problem that was proved beats one that was not.

    Path and sibling pairs compare the states of one problem, so they alone would leave the values
    of different problems on no common scale.
    """
    proved = [search for search in searches if search.proved]
    for failed in (search for search in searches if not search.proved and proved):
        for better in random.choices(proved, k=_OUTCOME_PAIRS):
            yield Comparison(failed.theorem, better.root, failed.root, "outcome")


def fit_critic(pairs: Sequence[Comparison], training: Training) -> tuple[DecisionTree, ...]:
    if not pairs:
        return ()
    theorems = {state: pair.theorem for pair in pairs for state in (pair.better, pair.worse)}
    places = {state: place for place, state in enumerate(theorems)}
    rows = FeatureRows([*map(_features, theorems)], [*theorems.values()])
    better, worse = np.array([(places[pair.better], places[pair.worse]) for pair in pairs]).T
    counts = Counter((pair.theorem, pair.kind) for pair in pairs)
    weights = np.array([min(1, _PAIRS_EACH / counts[pair.theorem, pair.kind]) for pair in pairs])
    folds = np.array([fold_of(pair.theorem) for pair in pairs])
    start = np.zeros(len(places))
    return tuple(
        boost(rows, start, lambda some: pairwise(better, worse, weights * some), folds, training)
    )


def values_of(states: Sequence[str], critic: Sequence[DecisionTree]) -> list[float]:
    return Forest(critic).scores([*map(_features, states)])


def fit_patience(
    searches: Sequence[Searched],
    pairs: Sequence[Comparison],
    critic: Sequence[DecisionTree],
    training: Training,
) -> GiveUpRule | None:
    """The rule that saves most time in `searches`, among those that lose next to no proof.

    `critic` has learnt their outcomes. So the rule is chosen as a quantile, under critics that have
    not, and only then put into the values of `critic`.
    """
    proofs = sum(search.proved for search in searches)
    if proofs < _LEAST_PROOFS:
        return None
    standing = sorted(_quantiles(searches, pairs, training), key=lambda pair: pair[0])
    most, best = _LEAST_SAVING * sum(search.share for search in searches), None
    for share in _SHARES:
        saved, lost = 0.0, 0
        for quantile, group in groupby(standing, lambda pair: pair[0]):
            for _, search in (pair for pair in group if pair[1].share > share):
                lost += search.proved
                saved += 0.0 if search.proved else min(search.share, 1.0) - share
            if lost <= _LOSS * proofs and saved > most:
                most, best = saved, (share, quantile)
    if best is None:
        return None
    values = values_of([search.root for search in searches], critic)
    return GiveUpRule(share=best[0], value=round(float(np.quantile(values, best[1])) + 1e-4, 4))


def _quantiles(
    searches: Sequence[Searched], pairs: Sequence[Comparison], training: Training
) -> Iterator[tuple[float, Searched]]:
    """Where each stands among its half of the searches. Equal values stand at their middle."""
    for half in (0, 1):
        judged = [search for search in searches if zlib.crc32(search.root.encode()) % 2 == half]
        names, roots = {one.theorem for one in judged}, {one.root for one in judged}
        others = [p for p in pairs if p.theorem not in names and p.better not in roots]
        values = values_of([search.root for search in judged], fit_critic(others, training))
        yield from zip((rankdata(values) / (len(judged) + 1)).tolist(), judged, strict=True)


def _features(state: str) -> dict[str, float]:
    return dict(critic_features([] if state == NO_GOALS else state.split("\n\n")))
