"""The models of a learning run, round by round, and which of them are kept."""

import shutil
from dataclasses import dataclass, field
from pathlib import Path

from tacwright.runs.records import Figures

_FASTER = 0.95


@dataclass(frozen=True, slots=True)
class RoundModels:
    """The models at the end of a round. One that did not train has those of the round before."""

    model: str
    critic: str | None = None
    rate: float | None = None
    """The share of the validation set that it proved."""
    seconds: float = 0.0
    """What that took, if less time counts as better."""


def improves(paired: Figures) -> bool:
    """Whether a search proved more than the start's, or as many in clearly less time."""
    faster = paired["seconds_after"] < _FASTER * paired["seconds_before"]
    return bool(
        paired["after"] > paired["before"] or (paired["after"] == paired["before"] and faster)
    )


@dataclass
class Checkpoints:
    folder: Path
    rounds: list[RoundModels] = field(default_factory=list)
    """The start first."""
    first: int = 0
    """The earliest round that can count as the best, once it has ended."""

    @property
    def best(self) -> int:
        """The round that did best on validation; of equals, the quickest, and then the latest."""
        rounds = self.rounds
        eligible = range(min(self.first, len(rounds) - 1), len(rounds))
        return max(eligible, key=lambda n: (rounds[n].rate or 0.0, -rounds[n].seconds, n))

    def shown(self, model: str) -> str:
        """Relative to the run's folder if it lies there, since that can be moved."""
        return str(Path(model).relative_to(self.folder)) if self._is_own(model) else model

    def prune(self, others: int) -> None:
        """Keeps the start, the best, the latest, and the newest `others` of the rest."""
        needed = {0, self.best, len(self.rounds) - 1}
        rest = [n for n in reversed(range(len(self.rounds))) if n not in needed]
        kept = {model for n in (*needed, *rest[:others]) for model in self._models(n)}
        for model in {model for n in rest[others:] for model in self._models(n)} - kept:
            if self._is_own(model):
                shutil.rmtree(model, ignore_errors=True)

    def _models(self, round: int) -> list[str]:
        return [model for model in (self.rounds[round].model, self.rounds[round].critic) if model]

    def _is_own(self, model: str) -> bool:
        return Path(model).is_relative_to(self.folder / "rounds")
