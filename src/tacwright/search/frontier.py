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


class Entry(NamedTuple):
    state: State
    logp: float
    """The sum over the `depth` tactics of its path."""
    depth: int


class Order(Protocol):
    async def priorities(
        self, session: Session, entries: Sequence[Entry], usage: Usage
    ) -> list[float]:
        """One for each entry. Higher goes first."""


@dataclass(frozen=True, slots=True)
class Likelihood:
    """BFS-Prover's order: `logp / depth ** alpha`. A greater `alpha` favours deeper paths."""

    alpha: float = 0.0

    async def priorities(
        self, session: Session, entries: Sequence[Entry], usage: Usage
    ) -> list[float]:
        return [logp / float(max(depth, 1) ** self.alpha) for _, logp, depth in entries]


@dataclass(frozen=True, slots=True)
class CriticOrder:
    """InternLM2.5-StepProver's order: the critic's value alone. It serves one search."""

    critic: Critic
    _values: dict[State, float] = field(default_factory=dict)

    async def priorities(
        self, session: Session, entries: Sequence[Entry], usage: Usage
    ) -> list[float]:
        async def judge(state: State, goals: tuple[str, ...]) -> None:
            try:
                self._values[state] = await self.critic.value(goals, usage)
            except PromptTooLong:
                self._values[state] = -math.inf

        self._values.setdefault(session.root, math.inf)
        new = [entry.state for entry in entries if entry.state not in self._values]
        printed = [(state, await session.goals(state)) for state in new]
        await together(judge(*pair) for pair in printed)
        return [self._values[entry.state] for entry in entries]


class Frontier:
    """A priority queue of nodes. Ties go to the earliest, so that a search can be repeated."""

    def __init__(self) -> None:
        self._heap: list[tuple[float, int, Node]] = []
        self._members: set[Node] = set()
        self._arrivals = itertools.count()

    def __bool__(self) -> bool:
        return bool(self._heap)

    def __contains__(self, node: Node) -> bool:
        return node in self._members

    def push(self, node: Node, priority: float) -> None:
        self._members.add(node)
        heapq.heappush(self._heap, (-priority, next(self._arrivals), node))

    def pop(self) -> Node:
        node = heapq.heappop(self._heap)[2]
        self._members.remove(node)
        return node
