"""The guide of Self-Guided Self-Play (arXiv 2604.20209), which marks a conjecture for a target.

The paper's guide is a language model. Here Lean gives the marks.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from textwrap import indent

from tacwright.core.errors import LeanFailure
from tacwright.core.printed import parse_goal
from tacwright.core.problem import Problem
from tacwright.core.states import TacticBudget
from tacwright.core.target import Unworkable
from tacwright.executors.executor import Executor
from tacwright.lean.locate import Context
from tacwright.lean.pool import Pool
from tacwright.lean.targets import ProblemTarget
from tacwright.learning.iteration.rules import band
from tacwright.models.replies import signature

_CLOSERS = ("solve_by_elim", "simp_all", "grind")
_HEARTBEATS = 2_000
_CONNECTIVE = re.compile("[∧∨→↔∀∃]")
_TOKEN = re.compile(r"\w+|[^\w\s.()]")
_RUN = 3
"""Statements are compared by their runs of so many tokens."""
_MOST_RELEVANT, _TOO_COMPLEX, _MOST_COMPLEX = 5, 3, 4


@dataclass(frozen=True, slots=True)
class Marks:
    relevance: int
    """From 0 to 5."""
    redundant: bool
    """Whether it has a premise that its proof does not need."""
    complexity: int
    """Of its conclusion, from 0 to 4."""

    @property
    def score(self) -> int:
        if self.complexity >= _TOO_COMPLEX:
            return 0
        return max(0, self.relevance + (2 - self.complexity) + (1 - self.redundant))


def not_easiest(rates: Sequence[float], share: float) -> list[int]:
    """The places of those that were proved, without the `share` of them with the highest rates."""
    solved = [place for place, rate in enumerate(rates) if rate]
    return [solved[kept] for kept in band([rates[place] for place in solved], 0.0, share)]


def guided_weights(marks: Sequence[Marks | None], rates: Sequence[float]) -> list[float]:
    """score × (1 - pass rate), scaled so that those above 0 have the mean 1, as proofs have."""
    raw = [m.score * (1 - rate) if m else 0.0 for m, rate in zip(marks, rates, strict=True)]
    count, total = sum(map(bool, raw)), sum(raw)
    return [weight and weight * count / total for weight in raw]


def overlap(conjecture: str, target: str) -> float:
    """The share of a conjecture's runs of tokens that the target has too."""

    def runs(text: str) -> set[tuple[str, ...]]:
        tokens = _TOKEN.findall(text)
        return {tuple(tokens[n : n + _RUN]) for n in range(max(1, len(tokens) - _RUN + 1))}

    return len(runs(conjecture) & runs(target)) / len(runs(conjecture))


async def marks_of(
    executor: Executor, target: Problem, conjecture: Problem, proof: str, seconds: float
) -> Marks | None:
    """None if Lean fails on it."""
    work = partial(_marks, target, conjecture, proof, TacticBudget(_HEARTBEATS, seconds))
    try:
        return await executor.with_lean(work, target.header, target.source)
    except LeanFailure:
        return None


async def _marks(
    target: Problem,
    conjecture: Problem,
    proof: str,
    budget: TacticBudget,
    pool: Pool,
    context: Context,
) -> Marks | None:
    own, other = ProblemTarget(pool, context, conjecture), ProblemTarget(pool, context, target)
    replay, name = TacticBudget(seconds=budget.seconds), conjecture.name
    try:
        async with own.open() as session:
            stated = parse_goal((await session.goals(session.root))[0]).target
            hypotheses = (await session.describe(session.root)).hypotheses
            premises = [each.name for each in hypotheses if each.shape != "variable"]
            used = await session.explorer.uses(session.root, proof, replay) if premises else ()
        async with other.open() as session:
            wanted = parse_goal((await session.goals(session.root))[0]).target
            relevance = round((_MOST_RELEVANT - 1) * overlap(stated, wanted))
            given = f"have {name} {signature(conjecture.statement)} := by\n{indent(proof, '  ')}"
            for state in (await session.run(session.root, given, replay)).states[:1]:
                for closer in _CLOSERS:
                    if name in (await session.explorer.uses(state, closer, budget) or ()):
                        relevance = _MOST_RELEVANT
                        break
    except Unworkable:
        return None
    finally:
        own.close()
        other.close()
    redundant = used is not None and not set(premises) <= set(used)
    return Marks(relevance, redundant, min(len(_CONNECTIVE.findall(stated)), _MOST_COMPLEX))
