"""The parts of the built-in prover that a file of weights makes."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Self

from tacwright.builtin.critic import Guided
from tacwright.builtin.discovery.mechanisms import CRITIC, GIVING_UP, RANKING
from tacwright.builtin.ranking import Ranking, shipped_ranking
from tacwright.builtin.trees import Forest
from tacwright.builtin.weights import read_weights
from tacwright.core.problem import Problem
from tacwright.datasets.fingerprint import statement_key
from tacwright.search.frontier import Guide, Order


@dataclass(frozen=True, slots=True)
class Learnt:
    ranking: Ranking
    guide: Callable[[Order], Guide] | None = None

    @classmethod
    def read(cls, path: Path | None, off: frozenset[str]) -> Self:
        """With no `path`, the shipped weights, which have no critic."""
        if path is None:
            return cls(shipped_ranking())
        weights = read_weights(path)
        ranking = shipped_ranking() if RANKING in off else Ranking(weights)
        if CRITIC in off or not weights.critic:
            return cls(ranking)
        patience = None if GIVING_UP in off else weights.patience
        return cls(ranking, partial(Guided, critic=Forest(weights.critic), patience=patience))


def statement_digest(problem: Problem) -> str:
    """As `Weights.trained_on` has it. It is blind to the names of the theorem and its variables."""
    return statement_key(problem.statement, problem.name)[:12]
