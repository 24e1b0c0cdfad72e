"""The fitted part of the built-in policy. `tools/ranking/` makes the weights."""

import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache, cached_property
from pathlib import Path

from tacwright.builtin.context import Fit, Retrieved, RuleContext, Suggestion
from tacwright.builtin.features import Features, form_of, lemma_features, setting_of, use_features
from tacwright.core.goal import Lemma

WEIGHTS = Path(__file__).with_name("ranking.json")
_LARGEST_SHIFT = 2.0
"""So that no rule is shut out on goals unlike those that the weights were fitted on."""


@dataclass(frozen=True)
class Ranking:
    lemmas: Mapping[str, float] = field(default_factory=dict)
    """Towards the log-odds that a proof from here cites a lemma."""
    success: Mapping[str, float] = field(default_factory=dict)
    """What to add to a rule's cost, for how often such tactics lead to a proof."""
    time: Mapping[str, float] = field(default_factory=dict)
    """And for how long they take."""

    def odds(self, features: Features) -> float:
        weights = self.lemmas
        return sum([weights[name] * value for name, value in features.items() if name in weights])

    def ranked(self, lemmas: Sequence[Lemma], cited: Mapping[str, int]) -> Retrieved:
        """`cited` has the number of nearby proofs that each name stands in."""
        odds = {lemma.name: self.odds(lemma_features(lemma, cited)) for lemma in lemmas}
        fits = [
            Fit(lemma, use, odds[lemma.name] + self.odds(use_features(use)))
            for lemma in lemmas
            for use in lemma.uses
        ]
        return Retrieved(
            tuple(sorted(lemmas, key=lambda lemma: -odds[lemma.name])),
            tuple(sorted(fits, key=lambda fit: -fit.odds)),
        )

    def corrected(
        self, context: RuleContext, suggestions: Iterable[Suggestion]
    ) -> Iterator[Suggestion]:
        """Sums the weights of `tactic_features`, once for each form and without spelling them."""
        if not (setting := setting_of(context)):
            yield from suggestions
            return
        sums: dict[str, tuple[float, float]] = {}
        for suggestion in suggestions:
            if (form := form_of(suggestion)) not in sums:
                table = self._by_form.get(form, {})
                pairs = [table[feature] for feature in setting if feature in table]
                sums[form] = sum([pair[0] for pair in pairs]), sum([pair[1] for pair in pairs])
            success, time = sums[form]
            likely = _shifted(suggestion.cost, success + self.success.get(suggestion.origin, 0.0))
            cost = _shifted(likely, time + self.time.get(suggestion.origin, 0.0))
            # Once a tactic has run, its time says nothing of the goals that it leaves.
            yield Suggestion(
                cost,
                suggestion.tactic,
                suggestion.heartbeats,
                suggestion.detour + likely - cost,
                suggestion.origin,
                suggestion.about,
                suggestion.safe,
                suggestion.rule,
            )

    @cached_property
    def _by_form(self) -> dict[str, dict[str, tuple[float, float]]]:
        tables: dict[str, dict[str, tuple[float, float]]] = {}
        for name in {*self.success, *self.time}:
            form, bar, feature = name.partition("|")
            if bar:
                weights = self.success.get(name, 0.0), self.time.get(name, 0.0)
                tables.setdefault(form, {})[feature] = weights
        return tables


def _shifted(cost: float, shift: float) -> float:
    return max(cost + min(max(shift, -_LARGEST_SHIFT), _LARGEST_SHIFT), 0.0)


def read_ranking(path: Path) -> Ranking:
    return Ranking(**json.loads(path.read_text("utf-8")))


@cache
def fitted() -> Ranking:
    return read_ranking(WEIGHTS)
