"""Turns the graph of a search that ended in an audited proof into examples.

Steps and DPO's pairs are those of BFS-Prover (arXiv 2502.03438), and the critic's pairs those of
InternLM2.5-StepProver (arXiv 2410.15700).
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations, groupby
from random import Random

from tacwright.core.states import Failure
from tacwright.extraction.records import TacticStep
from tacwright.learning.examples import Comparison, Preference, TacticExample
from tacwright.models.formats import state_text
from tacwright.runs.reader import Run
from tacwright.runs.records import SETTLING, Result
from tacwright.runs.trace import Trace, TracedEdge, TracedNode

NO_GOALS = state_text(())
_Texts = tuple[str, ...]


@dataclass(frozen=True, slots=True)
class _Visit:
    """A node on the proof."""

    node: TracedNode
    edge: TracedEdge
    before: tuple[str, ...]
    above: tuple[str, ...]
    """All that was left to prove, from the root down to its parent."""
    waiting: tuple[str, ...]
    """With goals solved apart, those that are to be proved after its own."""

    @property
    def state(self) -> str:
        return state_text(self.node.goals)

    def beside(self, goals: Iterable[str]) -> str:
        """A critic judges them together with those that are waiting."""
        return state_text([*goals, *self.waiting])


@dataclass(frozen=True, slots=True)
class SearchTree:
    """A search that settled a problem. For a disproof, the root is the negation."""

    theorem: str
    result: Result
    trace: Trace

    def steps(self) -> list[TacticExample]:
        return [
            TacticExample(self.theorem, visit.state, visit.edge.tactic, visit.before, self.name)
            for visit in self._visits()
        ]

    def preferences(self) -> list[Preference]:
        """Only an error loses: a valid tactic off the proof may be good, and a slow one too."""
        return [
            Preference(
                self.theorem, visit.state, visit.edge.tactic, edge.tactic, visit.before, self.name
            )
            for visit in self._visits()
            for edge in visit.node.edges
            if edge.failure is Failure.ERROR
        ]

    def comparisons(self) -> list[Comparison]:
        pairs, nodes = [], self.trace.nodes
        for visit in self._visits():
            if not visit.edge.children:
                pairs += path_pairs(
                    self.theorem, [*visit.above, *map(visit.beside, (visit.node.goals, ()))]
                )
            taken = visit.beside(goal for n in visit.edge.children for goal in nodes[n].goals)
            for edge in visit.node.edges:
                children = [nodes[n] for n in edge.children]
                led_nowhere = not edge.failure and any(child.best is None for child in children)
                if led_nowhere and all(child.goals for child in children):
                    other = visit.beside(goal for child in children for goal in child.goals)
                    pairs.append(Comparison(self.theorem, taken, other, "sibling"))
        return pairs

    @property
    def name(self) -> str:
        return "" if self.trace.name == self.theorem else self.trace.name

    def _visits(self) -> Iterator[_Visit]:
        nodes = self.trace.nodes
        todo: list[tuple[int, _Texts, _Texts, _Texts]] = [(0, (), (), ())] if nodes else []
        while todo:
            index, before, above, waiting = todo.pop()
            node = nodes[index]
            # A state that a given proof passed through was never printed.
            if node.best is None or not node.goals:
                continue
            visit = _Visit(node, node.edges[node.best], before, above, waiting)
            yield visit
            below = (*before, visit.edge.tactic), (*above, visit.beside(node.goals))
            for child in reversed(visit.edge.children):
                todo.append((child, *below, waiting))
                waiting = (*nodes[child].goals, *waiting)


def trees(run: Run, *, shortest: bool = False) -> Iterator[SearchTree]:
    """The searches whose proof passed the audit: all, or each problem's with the shortest."""
    for standing in run.standings():
        best = standing.best
        for result in [best] if shortest and best else standing.results:
            if result.outcome in SETTLING:
                yield SearchTree(
                    standing.id, result, run.trace(standing.number, result.pass_number)
                )


def path_pairs(theorem: str, states: Sequence[str]) -> list[Comparison]:
    """On a proof's path, each state beats every earlier one."""
    return [Comparison(theorem, later, earlier) for earlier, later in combinations(states, 2)]


def pairs_along(steps: Iterable[TacticStep]) -> Iterator[Comparison]:
    """The path pairs of every branch of an extraction's proofs."""
    for theorem, group in groupby(steps, lambda step: step.theorem):
        paths: dict[int, list[str]] = {}
        pairs: dict[Comparison, None] = {}
        for step in group:
            path = paths[step.index] = [*paths.get(step.parent, []), step.state]
            if step.next_state == NO_GOALS:
                pairs |= dict.fromkeys(path_pairs(theorem, [*path, NO_GOALS]))
        yield from pairs


def cleaned(pairs: Iterable[Comparison], no_goals: float, random: Random) -> list[Comparison]:
    """Without repeats, ties or contradictions, and with the share `no_goals` of the easy pairs."""
    distinct: dict[tuple[str, str], Comparison] = {}
    for pair in pairs:
        distinct.setdefault((pair.better, pair.worse), pair)
    sound = [pair for pair in distinct.values() if (pair.worse, pair.better) not in distinct]
    easy = [index for index, pair in enumerate(sound) if NO_GOALS in (pair.better, pair.worse)]
    dropped = set(random.sample(easy, len(easy) - round(no_goals * len(easy))))
    return [pair for index, pair in enumerate(sound) if index not in dropped]
