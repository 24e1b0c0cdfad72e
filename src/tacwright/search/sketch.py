"""The best partial proof in the graph of a search that failed."""

import heapq
import itertools
import re
from collections.abc import Iterator
from contextlib import aclosing
from dataclasses import dataclass
from random import Random

from tacwright.core.printed import parse_goal
from tacwright.core.states import Policy, Proof, Session, TacticBudget
from tacwright.core.usage import Usage
from tacwright.search.graph import Edge, Graph, Node

_DEEPEST = 5
_CLOSERS = 16
_BUDGET = TacticBudget(5_000, 0.5)
_TESTING = (300, 0.15)
"""Rounds and seconds."""
_EQUIVALENT = (
    *("intro", "intros", "rintro", "rename_i", "subst", "subst_vars", "funext", "ext", "unfold"),
    *("simp", "simp_all", "dsimp", "norm_num", "split", "split_ifs", "by_cases"),
)
"""If a goal is true, so are those that these tactics leave."""
_CLOSING = ("omega", "grind", "rfl", "assumption", "decide", "contradiction", "trivial")
_BY_CASES = ("induction", "cases", "rcases", "obtain", "fun_induction", "fun_cases")
"""So it is with these, unless they first have to turn a term into a variable."""
_ON_VARIABLES = re.compile(
    r"(?:induction|r?cases) [\w'✝]+(?: (?:using|generalizing|with)\b.*)?|obtain .* := [\w']+"
)
_PAIRING = re.compile(r"constructor|refine ⟨\?_(?:, \?_)+⟩")

_Path = tuple[Edge, ...]


@dataclass(frozen=True, slots=True)
class _Partial:
    proof: Proof
    left: float
    """The share of the work that is still to do, and a little for each step."""


async def best_sketch(
    session: Session, graph: Graph, policy: Policy | None, seconds: float
) -> Proof | None:
    """Its open goals have the tactic `sorry`. None if it would do nothing for the reader.

    No step is taken that could turn a true goal into a false one, as the choice of a witness can.
    `policy` gets a moment for the cases that the search never came to.
    """
    sketcher = _Sketcher(session, graph, session.clock() + seconds)
    await sketcher.close_easy_cases(policy)
    best = sketcher.best(graph.root, _DEEPEST, may_split=True)
    return best.proof if best.left < 1 and not graph.root.proved else None


class _Sketcher:
    def __init__(self, session: Session, graph: Graph, deadline: float) -> None:
        self._session, self._graph, self._deadline = session, graph, deadline
        self._sound: dict[Node, list[Edge]] = {}

    async def close_easy_cases(self, policy: Policy | None) -> None:
        """Goes through the open goals that sound steps lead to, the likeliest first."""
        order = itertools.count()
        waiting = [(0.0, next(order), self._graph.root, _DEEPEST)]
        while waiting and self._session.clock() < self._deadline:
            _, _, node, depth = heapq.heappop(waiting)
            if node in self._sound or node.proved:
                continue
            if policy and not node.edges:
                await self._try_closers(node, policy)
            self._sound[node] = [e for e in node.edges if depth and await self._is_sound(e)]
            for child in (child for edge in self._sound[node] for child in edge.children):
                heapq.heappush(waiting, (-child.logp, next(order), child, depth - 1))

    def best(self, node: Node, depth: int, *, may_split: bool, simps: _Path = ()) -> _Partial:
        """`simps` are the simplifications that lead straight here."""
        if node.proved:
            return _Partial(self._graph.proof(node), 0.0)
        count = node.state.goal_count
        found = [_Partial(Proof("all_goals " * (count > 1) + "sorry", goal_count=count), 1.0)]
        for edge in self._sound.get(node, ()) if depth else ():
            splits = any(_verb(tactic) in (*_BY_CASES, "by_cases") for tactic in _parts(edge))
            if may_split or not splits:
                onward = may_split and not splits
                run = (*simps, edge) if _verb(edge.step.tactic).startswith("simp") else ()
                parts = [
                    self.best(child, depth - 1, may_split=onward, simps=run)
                    for child in edge.children
                ]
                left = sum(part.left for part in parts) / len(parts) * _easing(edge, splits, run)
                proof = Proof(edge.step.tactic, tuple(part.proof for part in parts), count)
                found.append(_Partial(proof, left + 0.03 - 0.02 * min(edge.logp, 0)))
        return min(found, key=lambda partial: partial.left)

    async def _try_closers(self, node: Node, policy: Policy) -> None:
        session, tried = self._session, 0
        node.goals = await session.goals(node.state)
        async with aclosing(policy.propose(session, node.state, Random(0), Usage())) as stream:
            async for candidate in stream:
                step = await session.run(node.state, candidate.tactic, _BUDGET, apart=True)
                tried += 1
                if step.closes:
                    self._graph.add(node, step, candidate.logp)
                if step.closes or tried == _CLOSERS or session.clock() > self._deadline:
                    return

    async def _is_sound(self, edge: Edge) -> bool:
        if edge.step.failure or not edge.children or edge.parent in edge.children:
            return False
        parts, generalises = list(_parts(edge)), False
        for tactic in parts:
            if _PAIRING.fullmatch(tactic) and len(parts) == 1:
                return (await self._session.describe(edge.parent.state)).shape in ("and", "iff")
            if "?_" in tactic or _verb(tactic) not in (*_EQUIVALENT, *_CLOSING, *_BY_CASES):
                return False
            generalises |= _verb(tactic) in _BY_CASES and not _ON_VARIABLES.fullmatch(tactic)
        if any(_verb(tactic) in ("induction", "cases") for tactic in parts):
            # Taking data apart is of use only if a definition then unfolds.
            goal = await self._session.describe(edge.parent.state)
            facts = {one.name for one in goal.hypotheses if one.shape != "variable"}
            is_about_facts = any(facts.intersection(tactic.split()[1:2]) for tactic in parts)
            if not (is_about_facts or any(d.recursive or d.branches for d in goal.definitions)):
                return False
        for child in edge.children if generalises else ():
            if not child.proved:
                result = await self._session.explorer.test(child.state, *_TESTING)
                if result.counterexample or not result.passed:
                    return False
        return True


def _parts(edge: Edge) -> Iterator[str]:
    for line in edge.step.tactic.split("\n"):
        for tactic in re.sub(r"\A\s*\|.*=>(?: \?_)?", "", line).split("<;>"):
            if tactic := re.sub(r"\A(?:\s|try |all_goals )+", "", tactic).strip():
                yield tactic


def _verb(tactic: str) -> str:
    return tactic.partition(" ")[0]


def _easing(edge: Edge, splits: bool, simps: _Path) -> float:
    """A step with one goal left helps if it closed cases on the way, or if it ends `simps` with
    a target that is shorter than all before it."""
    first, *others = edge.children
    if others or not (edge.parent.goals and first.goals):
        return 1.0
    if splits and "<;>" in edge.step.tactic:
        return 0.6
    before = [len(parse_goal(goals[0]).target) for step in simps if (goals := step.parent.goals)]
    return 0.85 if len(parse_goal(first.goals[0]).target) < min(before, default=0) else 1.0
