"""Shares a run's `minutes` out among its stages, so that it ends on time."""

import math
import time

from tacwright.learning.journal import Journal
from tacwright.learning.recipe import Recipe

_AT_START = {"sets": 0.1, "authors": 0.08, "search": 0.1, "validation": 0.06, "test": 0.2}
"""The most that each stage before the first round may take, as a share of the whole."""
_WITHOUT_HELD_OUT = 2
"""They may take so many times as much, if there is no held-out set to search."""
_IN_A_ROUND = {"resynthesis": 2.0, "shorten": 0.5, "easy": 0.5, "search": 3.0, "trial": 1.0}
"""How the searches of the pool share a round's time, in the order in which they run."""
_FITTING = ("found", "selection", "policy", "pairs", "critic")
_FITTING_SHARE = 0.02
"""Kept back for those stages in each round, until they have been timed."""
_MARGIN = 0.02
_LEAST_SECONDS = 1.0


class Timetable:
    """A stage that was cut off by an interruption counts only for the time since it resumed."""

    def __init__(self, recipe: Recipe, journal: Journal) -> None:
        self._total = math.inf if recipe.minutes is None else 60 * recipe.minutes
        self._rounds, self._journal = recipe.rounds, journal
        self._has_held_out = bool(recipe.validation or recipe.test)
        self._trial = _IN_A_ROUND["trial"] if getattr(recipe, "conjectures", None) else 0.0
        earlier = (f["seconds"] for some in journal.run.stages().values() for f in some.values())
        self._began = time.monotonic() - sum(earlier)

    @property
    def total(self) -> float:
        return self._total

    @property
    def left(self) -> float:
        return self._total - (time.monotonic() - self._began)

    def allowance(self, round: int, stage: str) -> float:
        """The seconds that a stage may take, if it starts now."""
        if math.isinf(self._total):
            return math.inf
        left = self.left - _MARGIN * self._total
        if not round:
            share = _AT_START[stage] * (1 if self._has_held_out else _WITHOUT_HELD_OUT)
            return max(min(share * self._total, left), _LEAST_SECONDS)
        if stage.startswith("test"):
            return max(left, _LEAST_SECONDS)
        left -= self._repeat("test")
        if stage == "validation":
            return max(left, self._repeat("validation"), _LEAST_SECONDS)
        if stage not in _IN_A_ROUND:
            return _FITTING_SHARE * self._total
        rounds = self._rounds - round + 1
        fitting = max(self._took(round - 1, *_FITTING), _FITTING_SHARE * self._total)
        left -= rounds * (self._repeat("validation") + fitting)
        usual = _IN_A_ROUND["search"] + self._trial
        own = _IN_A_ROUND[stage]
        later = {"trial": 0.0, "search": self._trial}.get(stage, usual)
        return max(left * own / (own + later + (rounds - 1) * usual), _LEAST_SECONDS)

    def _repeat(self, stage: str) -> float:
        """What a held-out search should take again. `wall` has the time before a resumption too."""
        return 1.03 * max(
            self._took(0, stage), float(self._journal.figures(0, stage).get("wall", 0))
        )

    def _took(self, round: int, *stages: str) -> float:
        return float(sum(self._journal.figures(round, name).get("seconds", 0) for name in stages))
