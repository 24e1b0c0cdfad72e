"""Length-normalised best-first search, after BFS-Prover (arXiv 2502.03438).

Two things go beyond the paper. A step may leave several independent states, all of which must be
proved. And a lazy search goes back to the frontier after each tactic, which suits a policy that
ranks many tactics where a language model samples a few. If its session has helping workers, it
keeps one tactic running on each.
"""

import asyncio
from collections import Counter
from collections.abc import Callable, Sequence
from random import Random
from typing import Any

from tacwright.core.crew import Crew, spares_of
from tacwright.core.states import Candidate, Policy, Session
from tacwright.core.usage import Usage
from tacwright.search.attempt import Attempt
from tacwright.search.frontier import Frontier, FrontierEntry, Likelihood
from tacwright.search.graph import Edge, Node
from tacwright.search.memo import Memo
from tacwright.search.proof_search import Audit, ProofSearch, SearchSettings

__all__ = ["Audit", "SearchSettings", "best_first"]


async def best_first(
    session: Session,
    policy: Policy,
    audit: Audit,
    settings: SearchSettings,
    *,
    random: Random,
    memo: Memo | None = None,
    stop: Callable[[], bool] = lambda: False,
    usage: Usage | None = None,
    openings: Sequence[Sequence[str]] = (),
) -> Attempt:
    """Searches until a proof passes `audit`, a budget runs out, or `stop` says so.

    Each of `openings` is a list of tactics, which is first followed for as long as it works.
    """
    search = _BestFirst(
        session, policy, audit, settings, random=random, memo=memo, stop=stop, usage=usage
    )
    return await search.attempt(openings)


class _BestFirst(ProofSearch):
    def __init__(self, *parts: Any, **named: Any) -> None:
        super().__init__(*parts, **named)
        self.frontier = Frontier()
        self.unranked: dict[Node, None] = {}
        """Nodes on their way to the frontier. A critic can score them all at once."""
        self.passed_over = False
        """Whether a node was due, and there was no expansion left for it."""
        self.crew = Crew[Edge | None](spares_of(self.session) if self._settings.lazy else None)
        self.choosing: set[Node] = set()
        """The nodes for which the policy is being asked."""
        self.trying = Counter[Node]()
        """How many of each node's tactics are running."""
        self.cut_off: set[Node] = set()
        """The nodes whose visits were stopped, and may have lost a tactic."""

    async def attempt(self, openings: Sequence[Sequence[str]]) -> Attempt:
        return await self._carry_out(self.work(openings))

    async def work(self, openings: Sequence[Sequence[str]]) -> None:
        self.wake(self.root)
        await self._follow(openings)
        async with self.crew as crew:
            while not self._passed and self.has_work and self._has_time:
                await self.rank()
                if self._settings.gives_up(self._timer.spent / self._settings.seconds):
                    self._gave_up = True
                    break
                if self.frontier and crew.has_room:
                    await crew.start(self.visit(self.frontier.pop()))
                elif not self.unranked:
                    await crew.wait()
                edges = []
                try:
                    edges = crew.results()
                finally:  # One step may have ended the proof while another ran out of time.
                    if self.root.proved:
                        await crew.stop()
                        await self._conclude(next(filter(None, reversed(edges)), None))

    @property
    def has_work(self) -> bool:
        return bool(self.frontier or self.unranked or self.crew.running)

    @property
    def _was_cut_short(self) -> bool:
        return self.has_work or self._timer.left <= 0

    @property
    def _ran_out_of_expansions(self) -> bool:
        return self.passed_over

    def _retract(self, edge: Edge, reason: str) -> None:
        super()._retract(edge, reason)
        self.wake(self.root)

    def wake(self, start: Node) -> None:
        """Queues `start` and whatever is waiting below it, if they have tactics left."""
        todo, seen = [start], {start}
        while todo:
            node = todo.pop()
            if node.proved or node.failed:
                continue
            self.queue(node)
            below = [child for edge in node.edges if (child := edge.pending) and child not in seen]
            seen.update(below)
            todo += below

    def queue(self, node: Node) -> None:
        # A new way to a node may leave fewer goals beside it, and so raise it in the frontier.
        if not node.spent and (node not in self.frontier or self.goals_beside_matter):
            self.unranked[node] = None

    @property
    def goals_beside_matter(self) -> bool:
        return self._settings.apart and not isinstance(self._settings.order, Likelihood)

    def entry(self, node: Node) -> FrontierEntry:
        waiting = self._graph.waiting_for(node) if self.goals_beside_matter else ()
        beside = tuple(other.state for other in waiting)
        if expansion := self._expansions.get(node):
            logp = node.logp + expansion.bound
            return FrontierEntry(node.state, logp, node.depth + 1, beside, expanded=True)
        return FrontierEntry(node.state, node.logp, node.depth, beside)

    async def rank(self) -> None:
        nodes = list(self.unranked)
        entries = [self.entry(node) for node in nodes]
        if self._is_at_limit and not self._settings.lazy:
            priorities = [0.0] * len(entries)  # None will be expanded, so a critic need not look.
        else:
            ranking = self._settings.order.priorities(self.session, entries, self._usage)
            priorities = await self._timer.wait(ranking)
        for node, priority in zip(nodes, priorities, strict=True):
            self.frontier.push(node, priority)
            self.unranked.pop(node, None)

    async def visit(self, node: Node) -> Edge | None:
        """Tries a node's tactics: all of them, or in a lazy search the next. Returns the last."""
        if node.spent or node in self.choosing or not self._graph.is_wanted(node):
            return None
        if node not in self._expansions and self._is_at_limit:
            self.passed_over = True
            return None
        edge = None
        try:
            while candidate := await self.choose(node):
                edge = await self.try_beside_others(node, candidate)
                if self._settings.lazy:
                    break
        except asyncio.CancelledError:
            self.cut_off.add(node)
            self.queue(node)
            raise
        is_waiting_for_others = self.trying[node] and self._expansions[node].ended
        if not (node.proved or is_waiting_for_others):
            self.queue(node)
        return edge

    async def choose(self, node: Node) -> Candidate | None:
        """The node's next tactic, if one is due now."""
        self.choosing.add(node)
        try:
            if node in self.cut_off and (stopped := self._expansions.get(node)):
                await stopped.candidates.aclose()
                stopped.ended = True
                if lost := stopped.waiting:
                    stopped.tried.discard((lost.tactic, lost.heartbeats))
            if node in self.cut_off or node not in self._expansions:
                self.cut_off.discard(node)
                await self._begin(node)
            if node.proved or not self._has_time:
                return None
            expansion = self._expansions[node]
            candidate = expansion.waiting or await self._next_candidate(expansion)
        finally:
            self.choosing.discard(node)
        expansion.waiting = None
        if candidate is None:
            expansion.ended = True
            if not self.trying[node]:
                self._graph.mark_spent(node)
                self.unranked.pop(node, None)
        elif self._settings.lazy and candidate.logp < expansion.bound:
            expansion.waiting, expansion.bound = candidate, candidate.logp
            return None
        return candidate

    async def try_beside_others(self, node: Node, candidate: Candidate) -> Edge:
        if self.crew.is_helped:  # Another worker may take its next tactic meanwhile.
            self.queue(node)
            self.crew.wake()
        self.trying[node] += 1
        try:
            return await self._try(node, candidate, self._settings.apart)
        except asyncio.CancelledError:
            self._expansions[node].tried.discard((candidate.tactic, candidate.heartbeats))
            raise
        finally:
            self.trying[node] -= 1

    async def _try(self, node: Node, candidate: Candidate, apart: bool) -> Edge:
        edge = await super()._try(node, candidate, apart)
        if pending := edge.pending:
            self.wake(pending)
        elif node.proved:
            self.wake_siblings(node)
        return edge

    def wake_siblings(self, proved: Node) -> None:
        """Moves on to the states that were waiting for `proved`, or for what it has proved."""
        todo, seen = [proved], {proved}
        while todo:
            for edge in todo.pop().parents:
                if pending := edge.pending:
                    self.wake(pending)
                elif edge.parent.proved and edge.parent not in seen:
                    seen.add(edge.parent)
                    todo.append(edge.parent)
