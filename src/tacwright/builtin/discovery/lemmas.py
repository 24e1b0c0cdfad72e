"""Statements on their way to being lemmas, and the choice of the next one to work on."""

import heapq
import itertools
import textwrap
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field

from tacwright.builtin.discovery.cases import CaseSolver
from tacwright.builtin.discovery.mechanisms import PLANNER
from tacwright.core.discovery import Conjecture
from tacwright.core.states import State

_COST_OF_A_STEP = 0.6
_COST_OF_A_SECOND = 0.35
_COST_OF_EFFORT = 1.2
_PROMISING, _COST_OF_DISTRACTION = 1.2, 1.0
"""A statement that has an option this cheap should wait for it, and not look for more."""
_COST_OF_GUESSING, _COST_OF_SEARCHING = 0.7, 1.2
"""Over that of an attempt, which takes far less time."""


@dataclass(frozen=True, slots=True)
class Obstacle:
    """A goal at which an attempt got stuck."""

    state: State
    solver: CaseSolver
    context: tuple["Obligation", ...]
    induction: str | None
    sources: tuple[str, ...] = ()
    """The mechanisms to ask for lemmas. With none, it goes to the tactic search."""
    is_whole: bool = False
    """Whether it is the statement itself, only simplified."""


@dataclass(eq=False, slots=True)
class Option:
    """Lemmas that would get a statement past an obstacle, or at least change it."""

    lemmas: tuple["Obligation", ...]
    cost: float
    closes: bool
    induction: str | None = None


@dataclass(eq=False, slots=True)
class Obligation:
    """A statement, proved or not. The goal itself is one too, with no name."""

    conjecture: Conjecture
    name: str
    proof: str | None = None
    needs: tuple["Obligation", ...] = ()
    """What its proof has among its hypotheses."""
    parent: "Obligation | None" = None
    """The statement that first asked for it."""
    joins: "Obligation | None" = None
    """Set if it is the conjunction of its parent and that lemma."""
    options: list[Option] = field(default_factory=list)
    granted: list["Obligation"] = field(default_factory=list)
    """Lemmas that it asked for, and that are proved."""
    obstacles: list[Obstacle] = field(default_factory=list)
    """Those of its last attempt that have not been looked into."""
    induction: str | None = None
    """The one to try first, since lemmas were found for it."""
    attempted: bool = False
    """At this effort, and with all that it has been granted."""
    effort: int = 0
    steps: int = 0
    seconds: float = 0.0
    spent: bool = False

    @property
    def is_goal(self) -> bool:
        return not self.name

    @property
    def mechanism(self) -> str:
        """The one to which the work on it, and a proof that uses it, are credited."""
        return PLANNER if self.is_goal else self.conjecture.source

    @property
    def statement(self) -> str:
        return f"have {self.name} {self.conjecture.signature}"

    def proved_by(self, tactics: str) -> str:
        return f"{self.statement} := by\n{textwrap.indent(tactics, '  ')}"

    @property
    def ancestry(self) -> list["Obligation"]:
        """Itself and those that it is wanted for. To assume one of these would be circular."""
        line: list[Obligation] = [self]
        while (parent := line[-1].parent) and parent not in line:
            line.append(parent)
        return [lemma for lemma in line if lemma.proof is None]

    @property
    def weariness(self) -> float:
        """How much the work on it so far, and the price of its next step, count against more."""
        upcoming = 0.0
        if self.attempted and self.obstacles:
            upcoming = _COST_OF_GUESSING if self.obstacles[0].sources else _COST_OF_SEARCHING
        if any(option.closes and option.cost < _PROMISING for option in self.options):
            upcoming += _COST_OF_DISTRACTION * self.attempted
        return (
            upcoming
            + _COST_OF_A_STEP * self.steps
            + _COST_OF_A_SECOND * self.seconds
            + _COST_OF_EFFORT * self.effort
        )


def algebraic_pairs(lemmas: Iterable[Obligation]) -> list[list[Obligation]]:
    """Associativity and commutativity, for each operation that has both among `lemmas`."""
    laws: dict[str, dict[str, Obligation]] = {}
    for lemma in lemmas:
        if lemma.conjecture.algebra:
            kind, operation = lemma.conjecture.algebra
            laws.setdefault(operation, {})[kind] = lemma
    return [[pair[kind] for kind in sorted(pair)] for pair in laws.values() if len(pair) == 2]


def as_instances(new: Sequence[Obligation], old: Sequence[Obligation] = ()) -> str | None:
    """A tactic that trades such pairs for instances.

    `grind` then decides their equations at once, where it would drown in uses of the two laws.
    """
    lines = []
    for pair in algebraic_pairs([*old, *new]):
        if any(x in new for x in pair):
            lines += [f"have : {' '.join(x.conjecture.algebra or ())} := ⟨{x.name}⟩" for x in pair]
            lines += [f"clear {' '.join(x.name for x in pair)}"]
    return "\n".join(lines) or None


def with_needs(lemmas: Iterable[Obligation]) -> list[Obligation]:
    """Each after all that its proof needs."""
    ordered: dict[Obligation, None] = {}
    for lemma in lemmas:
        ordered |= dict.fromkeys([*with_needs(lemma.needs), lemma])
    return list(ordered)


def wanted(goal: Obligation) -> Iterator[tuple[float, Obligation]]:
    """The unproved statements that would help `goal`, each with its cheapest cost from there."""
    order = itertools.count()
    todo, seen = [(0.0, next(order), goal)], set()
    while todo:
        cost, _, lemma = heapq.heappop(todo)
        if lemma in seen or lemma.proof is not None:
            continue
        seen.add(lemma)
        yield cost, lemma
        for option in lemma.options:
            if not any(needed.spent and not needed.options for needed in option.lemmas):
                for needed in option.lemmas:
                    heapq.heappush(todo, (cost + option.cost, next(order), needed))
