"""AlphaProof's Monte Carlo tree search, after the pseudocode published with its paper.

It uses only the names that `tacwright` exports, so a copy of this file is a working plug-in.

Values are counted in steps to go. A critic's value is read as minus that count, and without a
critic each goal is guessed to need one step. Four things depart from the pseudocode:

- Equal states share a node, so a descent passes over tactics that lead back to where it has been.
- A tactic that has not been followed is taken to cost `untried` more steps than its state's
  estimate. With a Q of 0, a pass of a few hundred expansions would follow one line to its end.
- A state at which no tactic worked counts as `dead_end` more steps than its estimate.
- Priors are the policy's probabilities, with no temperature.
"""

import math
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

from tacwright import Edge, Node, ProofSearch

_MOST_STEPS = 1_000.0
"""Bounds a critic's value in both directions, since it goes into an exponent."""


@dataclass(frozen=True, slots=True)
class Mcts:
    """A strategy. The first five defaults are AlphaProof's."""

    discount: float = 0.99
    c_init: float = 0.001
    c_base: float = 3200.0
    sampling: float = 0.01
    sampling_power: float = 0.6
    """A node is sampled again while its samplings are at most `sampling * visits ** this`."""
    untried: float = 2.0
    dead_end: float = 8.0

    async def __call__(self, search: ProofSearch) -> None:
        tree = _MctsSearch(self, search)
        while search.may_go_on and (selected := await tree.select()):
            await tree.simulate(*selected)

    def score(self, steps: float, prior: float, visits: int, parent_visits: int) -> float:
        """Q + U, for a tactic by which a proof takes `steps`, itself included."""
        weight = self.c_init + math.log((parent_visits + self.c_base + 1) / self.c_base)
        exploration = weight * prior * math.sqrt(parent_visits) / (visits + 1)
        return math.pow(self.discount, steps - 1) + exploration


@dataclass(slots=True)
class _Tally:
    visits: int = 0
    steps: float = 0.0
    """The mean over the visits."""

    def add(self, steps: float) -> None:
        self.visits += 1
        self.steps += (steps - self.steps) / self.visits


@dataclass(slots=True)
class _Choice:
    """A node on the way down: the tactic taken there, and the next best ones."""

    edge: Edge
    others: Iterator[Edge]


class _MctsSearch:
    def __init__(self, config: Mcts, search: ProofSearch) -> None:
        self.config, self.search = config, search
        self.tallies: defaultdict[Node | Edge, _Tally] = defaultdict(_Tally)
        self.samplings: Counter[Node] = Counter()
        self.estimates: dict[Node, float] = {}

    async def select(self) -> tuple[list[Edge], Node] | None:
        """The way down to the next node to sample, or None if there is no such node."""
        node, way, seen = self.search.root, list[_Choice](), {self.search.root}
        while not self.is_due(node):
            edges = iter(await self.ranked(node))
            while not (edge := next((e for e in edges if seen.isdisjoint(_unproved(e))), None)):
                if not node.spent:
                    return [choice.edge for choice in way], node
                if not way:
                    return None
                back = way.pop()
                node, edges = back.edge.parent, back.others
            way.append(_Choice(edge, edges))
            # Among goals that must all be proved, the hardest decides, so it goes first.
            steps = {child: await self.steps(child) for child in _unproved(edge)}
            node = max(steps, key=steps.__getitem__)
            seen.add(node)
        return [choice.edge for choice in way], node

    def is_due(self, node: Node) -> bool:
        """Progressive sampling, which also covers a node that was never sampled."""
        config, visits = self.config, self.tallies[node].visits
        allowed = config.sampling * math.pow(visits, config.sampling_power)
        return not node.spent and self.samplings[node] <= allowed

    async def ranked(self, node: Node) -> list[Edge]:
        """The tactics that may still lead to a proof, the greatest Q + U first."""
        edges = [edge for edge in node.edges if not edge.dead]
        likeliest = max((edge.logp for edge in edges), default=0.0)
        odds = {e: math.exp(e.logp - likeliest) if e.logp < likeliest else 1.0 for e in edges}
        total, visits = sum(odds.values()), self.tallies[node].visits
        untried = await self.estimate(node) + self.config.untried

        def score(edge: Edge) -> float:
            tally = self.tallies[edge]
            steps = tally.steps if tally.visits else untried
            return self.config.score(steps, odds[edge] / total, tally.visits, visits)

        return sorted(edges, key=score, reverse=True)

    async def simulate(self, way: list[Edge], node: Node) -> None:
        """Samples `node`, and passes what it is worth up to the root."""
        self.samplings[node] += 1
        await self.search.expand(node)
        if not self.search.may_go_on:
            return
        steps = 0.0 if node.proved else await self.estimate(node)
        if all(edge.dead for edge in node.edges):
            steps += self.config.dead_end
        self.tallies[node].add(steps)
        for edge in reversed(way):
            left = [steps if c is node else await self.steps(c) for c in _unproved(edge)]
            node, steps = edge.parent, 1 + max(left, default=0.0)
            self.tallies[edge].add(steps)
            self.tallies[node].add(steps)

    async def steps(self, node: Node) -> float:
        tally = self.tallies[node]
        return tally.steps if tally.visits else await self.estimate(node)

    async def estimate(self, node: Node) -> float:
        if node not in self.estimates:
            value = await self.search.value(node)
            steps = node.state.goal_count if value is None else -value
            self.estimates[node] = min(max(steps, -_MOST_STEPS), _MOST_STEPS)
        return self.estimates[node]


def _unproved(edge: Edge) -> list[Node]:
    return [child for child in edge.children if not child.proved]
