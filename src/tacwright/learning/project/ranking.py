"""Fits the ranking of lemmas and tactics, as corrections to weights that it starts from."""

import json
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np

from tacwright.builtin.ranking import prior_odds
from tacwright.builtin.trees import DecisionTree, Features
from tacwright.builtin.weights import Weights
from tacwright.learning.project.boosting import (
    Array,
    FeatureRows,
    boost,
    fold_of,
    levelled,
    pointwise,
)
from tacwright.learning.project.examples import Ranked
from tacwright.learning.settings import Training

_LEAST_TRIES = 20
"""A rule's cost is corrected once it has been tried on that many theorems."""
_TICK, _OVERHEAD, _LONGEST = 0.05, 0.004, 1.5
"""Seconds: the unit of time, what a try costs beside Lean's work, and the most that counts."""
_STEP_WEIGHT = 0.5
_MOST_TREES = 600
"""In each list. That keeps the file small and the ranking quick, however many rounds there are."""

Head = Literal["lemmas", "success", "progress", "time"]
HEADS: tuple[Head, ...] = ("lemmas", "success", "progress", "time")


def fit_ranking(examples: Sequence[Ranked], start: Weights, training: Training) -> Weights:
    fitted = {head: _Task.of(head, examples).fit(getattr(start, head), training) for head in HEADS}
    tried = {(one.rule, one.theorem) for one in examples if one.kind == "tactic"}
    counts = Counter(rule for rule, _ in tried)
    rules = {*start.rules, *(rule for rule in counts if counts[rule] >= _LEAST_TRIES)}
    return Weights(**fitted, rules=tuple(sorted(rules)))  # type: ignore[arg-type]


def surprises(examples: Sequence[Ranked], weights: Weights) -> dict[tuple[str, int], float]:
    """For each state with a tactic that led to a proof, the least loss of such a tactic."""
    task = _Task.of("success", [one for one in examples if one.kind == "tactic"])
    losses, found = np.logaddexp(0, -task.scores(weights.success)), dict[tuple[str, int], float]()
    for one, loss in zip(task.examples, losses.tolist(), strict=True):
        if one.label:
            found[one.theorem, one.state] = min(loss, found.get((one.theorem, one.state), loss))
    return found


@dataclass(frozen=True)
class _Task:
    head: Head
    examples: Sequence[Ranked]

    @classmethod
    def of(cls, head: Head, examples: Sequence[Ranked]) -> "_Task":
        kinds = {"lemmas": ("lemma",), "success": ("tactic", "step")}.get(head, ("tactic",))
        chosen = (one for one in examples if one.kind in kinds)
        return cls(head, [one for one in chosen if one.leaves_goals or head != "progress"])

    def fit(self, start: tuple[DecisionTree, ...], training: Training) -> tuple[DecisionTree, ...]:
        if not self._labels.any():
            return start
        more = boost(
            self._rows,
            self.scores(start),
            lambda counted: pointwise(self._kind, self._labels, self._weights * counted),
            np.array([fold_of(one.theorem) for one in self.examples]),
            training,
        )
        return (*start, *more)[:_MOST_TREES]

    def scores(self, trees: Sequence[DecisionTree]) -> Array:
        """Tactics that were run and steps that were only compared each get their own level."""
        priors = np.array([*map(self._prior, self._rows.features)], np.float64)
        scores: Array = priors + self._rows.scores(trees)
        is_step = np.array([one.kind == "step" for one in self.examples], bool)
        for part in (is_step, ~is_step):
            labels, weights = self._labels[part], self._weights[part]
            scores[part] = levelled(self._kind, scores[part], labels, weights)
        return scores

    def _prior(self, features: Features) -> float:
        if self.head in ("lemmas", "time"):
            return prior_odds(features) if self.head == "lemmas" else 0.0
        return -features.get("cost", 0.0) - features.get("detour", 0.0) * (self.head == "progress")

    @property
    def _kind(self) -> Literal["logistic", "poisson"]:
        return "poisson" if self.head == "time" else "logistic"

    @cached_property
    def _rows(self) -> FeatureRows:
        features = [json.loads(one.features) for one in self.examples]
        return FeatureRows(features, [one.theorem for one in self.examples])

    @cached_property
    def _labels(self) -> Array:
        if self.head == "time":
            return np.array([min(e.seconds + _OVERHEAD, _LONGEST) / _TICK for e in self.examples])
        return np.array([one.label for one in self.examples], np.float64)

    @cached_property
    def _weights(self) -> Array:
        return np.array(
            [e.weight * (_STEP_WEIGHT if e.kind == "step" else 1) for e in self.examples]
        )
