"""Fits the built-in critic on pairs of states, and finds when a search may give up."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise as neighbours
from random import Random

import numpy as np

from tacwright.builtin.critic import critic_features
from tacwright.builtin.trees import Forest, Tree
from tacwright.builtin.weights import Patience
from tacwright.learning.examples import Comparison
from tacwright.learning.harvest import NO_GOALS
from tacwright.learning.project.boosting import Rows, boost, fold_of, pairwise
from tacwright.learning.settings import Training
from tacwright.models.formats import state_text
from tacwright.runs.trace import Trace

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
    states: tuple[str, ...]
    """Those that it expanded, oldest first."""

    @classmethod
    def of(cls, theorem: str, proved: bool, share: float, trace: Trace) -> "Searched":
        states = tuple(state_text(node.goals) for node in trace.nodes if node.edges)
        return cls(theorem, proved, share, states)


def outcome_pairs(searches: Sequence[Searched], random: Random) -> Iterator[Comparison]:
    """A problem that was proved beats one that was not.

    Path and sibling pairs compare the states of one problem, so they alone would leave the values
    of different problems on no common scale.
    """
    proved = [search for search in searches if search.proved]
    for failed in (search for search in searches if not search.proved and proved):
        for number in range(_OUTCOME_PAIRS):
            worse = random.choice(failed.states) if number % 2 else failed.states[0]
            yield Comparison(failed.theorem, random.choice(proved).states[0], worse, "outcome")


def fit_critic(pairs: Sequence[Comparison], training: Training) -> tuple[Tree, ...]:
    if not pairs:
        return ()
    theorems = {state: pair.theorem for pair in pairs for state in (pair.better, pair.worse)}
    places = {state: place for place, state in enumerate(theorems)}
    rows = Rows([*map(_features, theorems)], [*theorems.values()])
    better, worse = np.array([(places[pair.better], places[pair.worse]) for pair in pairs]).T
    counts = Counter((pair.theorem, pair.kind) for pair in pairs)
    weights = np.array([min(1, _PAIRS_EACH / counts[pair.theorem, pair.kind]) for pair in pairs])
    folds = np.array([fold_of(pair.theorem) for pair in pairs])
    start = np.zeros(len(places))
    return tuple(
        boost(rows, start, lambda some: pairwise(better, worse, weights * some), folds, training)
    )


def values_of(states: Sequence[str], critic: Sequence[Tree]) -> list[float]:
    return Forest(critic).scores([*map(_features, states)])


def fit_patience(
    searches: Sequence[Searched], pairs: Sequence[Comparison], training: Training
) -> Patience | None:
    """The rule that saves most time in `searches`, among those that lose next to no proof.

    Each search is judged by a critic that was fitted without its theorem's pairs.
    """
    proofs = sum(search.proved for search in searches)
    if proofs < _LEAST_PROOFS:
        return None
    long = [search for search in searches if search.share > _SHARES[0]]
    values: dict[Searched, list[float]] = {}
    for half in (0, 1):
        judged = {s.theorem: s for s in long if fold_of(f"half {s.theorem}") % 2 == half}
        roots = {search.states[0] for search in judged.values()}
        others = [p for p in pairs if p.theorem not in judged and p.better not in roots]
        critic = fit_critic(others, training)
        values |= {s: values_of(s.states, critic) for s in long if s.theorem in judged}
    best: tuple[float, Patience | None] = 0.0, None
    spent = sum(search.share for search in searches)
    for share in _SHARES:
        # States are expanded at a roughly even pace.
        standing = [
            (max(own[: max(1, round(len(own) * share / search.share))]), search)
            for search, own in values.items()
            if search.share > share
        ]
        saved, lost = 0.0, 0
        # Proofs come first among equals, since no threshold could spare them.
        standing.sort(key=lambda pair: (pair[0], not pair[1].proved))
        for (value, search), (above, _) in neighbours(standing):
            if (lost := lost + search.proved) > _LOSS * proofs:
                break
            saved += 0.0 if search.proved else min(search.share, 1.0) - share
            if saved > max(best[0], _LEAST_SAVING * spent) and above > value:
                best = saved, Patience(share=share, value=round((value + above) / 2, 4))
    return best[1]


def _features(state: str) -> dict[str, float]:
    return dict(critic_features([] if state == NO_GOALS else state.split("\n\n")))
