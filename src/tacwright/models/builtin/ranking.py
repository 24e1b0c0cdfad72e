"""The fitted part of the built-in policy. `tools/ranking/` makes the weights."""

import json
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path

from tacwright.models.builtin.scene import Idea, Scene
from tacwright.models.builtin.traits import Traits, form_of, tactic_traits

WEIGHTS = Path(__file__).with_name("ranking.json")
_LARGEST_SHIFT = 2.0
"""So that no rule is shut out on goals unlike those that the weights were fitted on."""


@dataclass(frozen=True, slots=True)
class Ranking:
    lemmas: Mapping[str, float] = field(default_factory=dict)
    """Towards the log-odds that a proof from here cites a lemma."""
    success: Mapping[str, float] = field(default_factory=dict)
    """What to add to a rule's cost, for how often such tactics lead to a proof."""
    time: Mapping[str, float] = field(default_factory=dict)
    """And for how long they take."""

    def odds(self, traits: Traits) -> float:
        return sum(self.lemmas.get(name, 0.0) * value for name, value in traits.items())

    def corrected(self, scene: Scene, ideas: Iterable[Idea]) -> Iterator[Idea]:
        shifts: dict[tuple[str, str], tuple[float, float]] = {}
        for idea in ideas:
            if (kind := (form_of(idea), idea.origin)) not in shifts:
                traits = tactic_traits(scene, idea)
                shifts[kind] = _shift(self.success, traits), _shift(self.time, traits)
            success, time = shifts[kind]
            likely = max(idea.cost + success, 0.0)
            cost = max(likely + time, 0.0)
            # Once a tactic has run, its time says nothing of the goals that it leaves.
            yield replace(idea, cost=cost, detour=idea.detour + likely - cost)


def _shift(weights: Mapping[str, float], traits: list[str]) -> float:
    total = sum(weights.get(trait, 0.0) for trait in traits)
    return min(max(total, -_LARGEST_SHIFT), _LARGEST_SHIFT)


def read_ranking(path: Path) -> Ranking:
    return Ranking(**json.loads(path.read_text("utf-8")))


@cache
def fitted() -> Ranking:
    return read_ranking(WEIGHTS)
