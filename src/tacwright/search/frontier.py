"""Which state a search takes next."""

import heapq
import itertools
from dataclasses import dataclass
from typing import Protocol

from tacwright.core.states import Session, State
from tacwright.search.graph import Node


class Order(Protocol):
    async def priority(self, session: Session, state: State, logp: float, depth: int) -> float:
        """Higher goes first. `logp` is the sum over the `depth` tactics of the path."""


@dataclass(frozen=True, slots=True)
class Likelihood:
    """BFS-Prover's order: `logp / depth ** alpha`. A greater `alpha` favours deeper paths."""

    alpha: float = 0.0

    async def priority(self, session: Session, state: State, logp: float, depth: int) -> float:
        return logp / float(max(depth, 1) ** self.alpha)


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
