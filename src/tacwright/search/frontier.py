"""Which state a search takes next."""

import heapq
import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple, Protocol

from tacwright.core.errors import PromptTooLong
from tacwright.core.models import Critic
from tacwright.core.states import Session, State
from tacwright.core.tasks import together
from tacwright.core.usage import Usage
from tacwright.search.graph import Node


class FrontierEntry(NamedTuple):
    state: State
    logp: float
    """The sum over the `depth` tactics of its path."""
    depth: int
    beside: tuple[State, ...] = ()
    """With goals solved apart, the other states that its path leaves to be proved, in order."""
    expanded: bool = False
    """Whether the policy has been asked about it, in a search that comes back to states."""

    async def goals(self, session: Session) -> tuple[str, ...]:
        """All that is left to prove, as it would be printed had the goals been kept together."""
        states = (self.state, *self.beside)
        return tuple([goal for state in states for goal in await session.goals(state)])


class Order(Protocol):
    async def priorities(
        self, session: Session, entries: Sequence[FrontierEntry], usage: Usage
    ) -> list[float]:
        """One for each entry. Higher goes first."""


class Guide(Order, Protocol):
    """An order that also judges the search as a whole."""

    def gives_up(self, share: float) -> bool:
        """Whether to stop, after this share of the time."""


@dataclass(frozen=True, slots=True)
class Likelihood:
    """BFS-Prover's order: `logp / depth ** alpha`. A greater `alpha` favours deeper paths."""

    alpha: float = 0.0

    async def priorities(
        self, session: Session, entries: Sequence[FrontierEntry], usage: Usage
    ) -> list[float]:
        return [entry.logp / float(max(entry.depth, 1) ** self.alpha) for entry in entries]


@dataclass(frozen=True, slots=True)
class CriticOrder:
    """InternLM2.5-StepProver's order: the critic's value alone. It serves one search."""

    critic: Critic
    _values: dict[tuple[State, tuple[State, ...]], float] = field(default_factory=dict)

    async def priorities(
        self, session: Session, entries: Sequence[FrontierEntry], usage: Usage
    ) -> list[float]:
        async def judge(entry: FrontierEntry, goals: tuple[str, ...]) -> None:
            self._values[entry.state, entry.beside] = await value_of(self.critic, goals, usage)

        self._values.setdefault((session.root, ()), math.inf)
        new = [entry for entry in entries if (entry.state, entry.beside) not in self._values]
        printed = [(entry, await entry.goals(session)) for entry in new]
        await together(judge(*pair) for pair in printed)
        return [self._values[entry.state, entry.beside] for entry in entries]


async def value_of(critic: Critic, goals: tuple[str, ...], usage: Usage) -> float:
    """Goals that are too long for the critic come last."""
    try:
        return await critic.value(goals, usage)
    except PromptTooLong:
        return -math.inf


class Frontier:
    """A priority queue of nodes. Ties go to the earliest, so that a search can be repeated."""

    def __init__(self) -> None:
        self._heap: list[tuple[float, int, Node]] = []
        self._members: dict[Node, tuple[float, int, Node]] = {}
        """The place of each node in the heap. Its other places are out of date."""
        self._arrivals = itertools.count()

    def __bool__(self) -> bool:
        return bool(self._members)

    def __contains__(self, node: Node) -> bool:
        return node in self._members

    def push(self, node: Node, priority: float) -> None:
        """A node that is there already keeps the higher of its two priorities."""
        if node not in self._members or -priority < self._members[node][0]:
            self._members[node] = place = (-priority, next(self._arrivals), node)
            heapq.heappush(self._heap, place)

    def pop(self) -> Node:
        while True:
            place = heapq.heappop(self._heap)
            if self._members.get(place[2]) is place:
                return self._members.pop(place[2])[2]
