"""Orders lemmas, and corrects the rules' costs, by learnt weights."""

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import cache

from tacwright.builtin.context import Fit, Retrieved, RuleContext, Suggestion
from tacwright.builtin.features import lemma_features, state_features, tactic_features, use_features
from tacwright.builtin.registry import RULES
from tacwright.builtin.trees import Features, Forest
from tacwright.builtin.weights import Weights, read_weights
from tacwright.core.goal import Lemma

_LARGEST_SHIFT = 3.0
"""So that no rule is shut out on goals unlike those that the weights were fitted on."""
_TIME_SHARE = 0.25
"""With more, a long search puts off the slow tactics that hard goals need."""
_NEW_STATE = 0.5
"""What it costs to describe a state and rank its tactics, which no tactic's own time shows."""
_PLAINEST = ("assumption", "rfl", "omega", "decide")
_LIBRARY_PACKS = ("reuse", "lemmas", "premises")


def prior_odds(features: Features) -> float:
    """The log-odds that a proof uses a lemma, by rule of thumb and before any tree."""
    cited = math.sqrt(min(features.get("cited nearby", 0), 1))
    return 2 * features.get("similarity", 0) + 2 * cited - 0.5 * features.get("is a use", 0) - 4.5


def _above_zero(cost: float) -> float:
    """It bends towards 0 and never gets there, so that the likeliest tactics keep their order."""
    return cost if cost >= 1 else math.exp(cost - 1)


class Ranking:
    def __init__(self, weights: Weights) -> None:
        self._lemmas = Forest(weights.lemmas)
        self._tactics = Forest([*weights.success, *weights.progress, *weights.time])
        self._ends = len(weights.success), len(weights.success) + len(weights.progress)
        self._rules = frozenset(weights.rules)

    def ranked(self, context: RuleContext, lemmas: Sequence[Lemma]) -> Retrieved:
        rows = lemma_features(context, lemmas)
        uses = [
            (lemma, use, {**row, **use_features(use)})
            for lemma, row in zip(lemmas, rows, strict=True)
            for use in lemma.uses
        ]
        rows += [row for _, _, row in uses]
        shifts = self._lemmas.scores(rows)
        odds = [prior_odds(row) + shift for row, shift in zip(rows, shifts, strict=True)]
        fits = [Fit(*use[:2], odds[place]) for place, use in enumerate(uses, len(lemmas))]
        order = sorted(range(len(lemmas)), key=lambda place: -odds[place])
        return Retrieved(
            tuple(lemmas[place] for place in order),
            tuple(sorted(fits, key=lambda fit: -fit.odds)),
            tuple(odds[place] for place in order),
        )

    def corrected(
        self, context: RuleContext, suggestions: Sequence[Suggestion], *, keep: bool = False
    ) -> list[Suggestion]:
        """With `keep`, each comes back with all the features that it was judged by."""
        if not (self._tactics or keep):
            return list(suggestions)
        shared, rows = state_features(context), tactic_features(context, suggestions)
        leaves, (first, second) = self._tactics.leaves(rows, shared), self._ends
        success, progress, time = (
            part.sum(axis=1).clip(-_LARGEST_SHIFT, _LARGEST_SHIFT).tolist()
            for part in (leaves[:, :first], leaves[:, first:second], leaves[:, second:])
        )
        corrected = []
        for place, one in enumerate(suggestions):
            if self._knows(context, one):
                cost = _above_zero(one.cost - success[place] + _TIME_SHARE * time[place])
                # Once a tactic has run, neither its time nor its risk of failing matters.
                onward = one.cost + one.detour - (0.0 if one.safe else progress[place] - _NEW_STATE)
                one = one.priced(cost, onward - cost)
            corrected.append(replace(one, features={**shared, **rows[place]}) if keep else one)
        return corrected

    def _knows(self, context: RuleContext, suggestion: Suggestion) -> bool:
        # These take no time, and are the proofs that a reader would rather find.
        if suggestion.rule in _PLAINEST and suggestion.cost <= 0.2 and not context.applied:
            return False
        # What works in libraries says little about the arithmetic of competition problems.
        return suggestion.rule in self._rules and (
            not context.is_arithmetic or RULES[suggestion.rule].pack in _LIBRARY_PACKS
        )


@cache
def shipped_ranking() -> Ranking:
    return Ranking(read_weights(None))
