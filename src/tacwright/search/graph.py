"""The proof graph. Equal states share a node, and an edge holds if all of its children do."""

import heapq
import itertools
import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace

from tacwright.core.states import Failure, Proof, State, Step


@dataclass(eq=False, slots=True)
class Node:
    state: State
    logp: float
    depth: int
    """`logp` and `depth` are those of the first path that reached it."""
    goals: tuple[str, ...] = ()
    """As printed, once it has been expanded or found to lie beside a proof."""
    edges: list["Edge"] = field(default_factory=list)
    parents: list["Edge"] = field(default_factory=list)
    spent: bool = False
    """Whether all of its tactics have been tried."""
    failed: bool = False
    steps_to_proof: float = math.inf
    best: "Edge | None" = None

    @property
    def proved(self) -> bool:
        return self.best is not None


@dataclass(eq=False, slots=True)
class Edge:
    """One tactic tried at a node. Failed edges stay, with their costs, for training."""

    parent: Node
    step: Step
    logp: float
    children: tuple[Node, ...]
    remembered: bool
    """Whether the result came from the memo. `step.seconds` is its original cost either way."""
    rule: str = ""
    """The name of the rule that suggested the tactic, if any did."""
    features: Mapping[str, float] | None = None

    @property
    def dead(self) -> bool:
        return self.step.failure is not None or any(child.failed for child in self.children)

    @property
    def pending(self) -> Node | None:
        """The first child that is not proved. Its later siblings are not worth work before it."""
        return None if self.dead else next((c for c in self.children if not c.proved), None)


class Graph:
    def __init__(self, root: State) -> None:
        self.root = Node(root, 0.0, 0)
        self.nodes = {root: self.root}

    @property
    def edges(self) -> Iterator[Edge]:
        return (edge for node in self.nodes.values() for edge in node.edges)

    def add(
        self,
        parent: Node,
        step: Step,
        logp: float,
        *,
        detour: float = 0.0,
        remembered: bool = False,
        rule: str = "",
        features: Mapping[str, float] | None = None,
    ) -> Edge:
        reached = parent.logp + logp - detour
        children = tuple(
            self.nodes.setdefault(state, Node(state, reached, parent.depth + 1))
            for state in step.states
        )
        edge = Edge(parent, step, logp, children, remembered, rule, features)
        parent.edges.append(edge)
        for child in children:
            child.parents.append(edge)
        self._spread_proof(edge)
        return edge

    def mark_spent(self, node: Node) -> None:
        """Notes that `node` has no more tactics. It fails once all of its edges have."""
        node.spent = True
        todo = [node]
        while todo:
            node = todo.pop()
            if node.spent and not node.failed and all(edge.dead for edge in node.edges):
                node.failed = True
                todo += [edge.parent for edge in node.parents]

    def retract(self, edge: Edge, reason: str) -> None:
        """Turns an edge into a failure, with all that was proved through it."""
        edge.step = replace(edge.step, failure=Failure.AUDIT, message=reason)
        for node in self.nodes.values():
            node.steps_to_proof, node.best = math.inf, None
        for other in self.edges:
            self._spread_proof(other)

    def proof(self, node: Node | None = None) -> Proof:
        """The proof with the fewest steps, of the root or of another node that is proved."""
        node = node or self.root
        if node.best is None:
            raise ValueError("the node is not proved")
        children = tuple(self.proof(child) for child in node.best.children)
        return Proof(node.best.step.tactic, children, node.state.goal_count)

    def is_wanted(self, node: Node) -> bool:
        """Whether proving `node` now would bring a proof of the root nearer."""
        todo, seen = [node], {node}
        while todo:
            node = todo.pop()
            if node.proved or node.failed:
                continue
            if node is self.root:
                return True
            parents = {edge.parent for edge in node.parents if edge.pending is node} - seen
            seen |= parents
            todo += parents
        return False

    def waiting_for(self, node: Node) -> tuple[Node, ...]:
        """What else must be proved once `node` is, on the way from the root that leaves fewest."""
        arrivals = itertools.count(1)
        ways: list[tuple[int, int, Node, tuple[Node, ...]]] = [(0, 0, node, ())]
        seen = set()
        while ways:
            _, _, reached, waiting = heapq.heappop(ways)
            if reached is self.root:
                return waiting
            if reached in seen:
                continue
            seen.add(reached)
            for edge in reached.parents:
                if edge.pending is reached and not edge.parent.proved:
                    later = edge.children[edge.children.index(reached) + 1 :]
                    more = (*waiting, *(child for child in later if not child.proved))
                    heapq.heappush(ways, (len(more), next(arrivals), edge.parent, more))
        return ()

    def _spread_proof(self, edge: Edge) -> None:
        # A node's count only falls, and exceeds each child's, so this ends even on cycles.
        todo = [edge]
        while todo:
            edge = todo.pop()
            steps = 1 + sum(child.steps_to_proof for child in edge.children)
            if edge.step.failure is None and steps < edge.parent.steps_to_proof:
                edge.parent.steps_to_proof, edge.parent.best = steps, edge
                todo += edge.parent.parents
