"""Length-normalised best-first search, after BFS-Prover (arXiv 2502.03438).

Two things go beyond the paper. A step may leave several independent states, all of which must be
proved. And a lazy search goes back to the frontier after each tactic, which suits a policy that
ranks many tactics where a language model samples a few.
"""

import math
from collections.abc import AsyncGenerator, Awaitable, Callable
from dataclasses import dataclass, field
from random import Random

from tacwright.core.errors import LeanFailure
from tacwright.core.outcomes import Outcome, Verdict
from tacwright.core.states import Candidate, Failure, Policy, Proof, Session, TacticBudget
from tacwright.search.frontier import Frontier, Likelihood, Order
from tacwright.search.graph import Edge, Graph, Node
from tacwright.search.memo import Memo

Audit = Callable[[Proof], Awaitable[Verdict]]
"""Judges a proof of the root. The search reports its verdict, and never "proved" by itself."""


@dataclass(frozen=True, slots=True)
class SearchSettings:
    seconds: float = math.inf
    expansions: int | None = None
    """How many states the policy may be asked about."""
    width: int | None = None
    """How many tactics are taken from the policy for each state."""
    order: Order = field(default_factory=Likelihood)
    lazy: bool = False
    tactic: TacticBudget = field(default_factory=TacticBudget)


@dataclass(frozen=True, slots=True)
class Attempt:
    """One pass at one problem."""

    verdict: Verdict
    proof: Proof | None
    graph: Graph
    expansions: int
    seconds: float
    policy_seconds: float

    @property
    def lean_seconds(self) -> float:
        """The cost of its tactics, with remembered ones charged as when they first ran."""
        return sum(edge.step.seconds for edge in self.graph.edges)


@dataclass(slots=True)
class _Expansion:
    """A node whose tactics are being tried."""

    candidates: AsyncGenerator[Candidate, None]
    taken: int = 0
    tried: set[tuple[str, int | None]] = field(default_factory=set)
    waiting: Candidate | None = None
    bound: float = 0.0
    """No tactic still to come is likelier than this."""


async def best_first(
    session: Session,
    policy: Policy,
    audit: Audit,
    settings: SearchSettings,
    *,
    random: Random,
    memo: Memo | None = None,
    stop: Callable[[], bool] = lambda: False,
) -> Attempt:
    """Searches until a proof passes `audit`, a budget runs out, or `stop` says so."""
    search = _Search(session, policy, audit, settings, random, memo, stop)
    try:
        verdict = await search.run()
    except LeanFailure as error:
        verdict = Verdict(Outcome.CRASHED, str(error))
    finally:
        for expansion in search.expansions.values():
            await expansion.candidates.aclose()
    proof = search.graph.proof() if verdict.passed else None
    seconds = session.clock() - search.started
    return Attempt(
        verdict, proof, search.graph, len(search.expansions), seconds, search.policy_seconds
    )


@dataclass
class _Search:
    session: Session
    policy: Policy
    audit: Audit
    settings: SearchSettings
    random: Random
    memo: Memo | None
    stop: Callable[[], bool]

    def __post_init__(self) -> None:
        self.graph = Graph(self.session.root)
        self.frontier = Frontier()
        self.expansions: dict[Node, _Expansion] = {}
        self.started = self.session.clock()
        self.policy_seconds = 0.0
        self.out_of_expansions = False

    @property
    def seconds_left(self) -> float:
        return self.settings.seconds - (self.session.clock() - self.started)

    async def run(self) -> Verdict:
        await self.wake(self.graph.root)
        refusal = ""
        while self.frontier and self.seconds_left > 0 and not self.stop():
            edge = await self.visit(self.frontier.pop())
            # A proof found on the last step counts, whatever is left of the budget.
            while self.graph.root.proved:
                verdict = await self.audit(self.graph.proof())
                if verdict.passed:
                    return verdict
                refusal = f"; the audit turned down a proof: {verdict.detail}"
                self.graph.retract(self.blame(edge), verdict.detail)
                await self.wake(self.graph.root)
        return self.give_up(refusal)

    def blame(self, last: Edge | None) -> Edge:
        """The edge to retract from the root's proof: the newest if it is there, else a leaf."""
        todo, used = [self.graph.root], []
        while todo:
            if best := todo.pop().best:
                used.append(best)
                todo += best.children
        return last if last in used else used[-1]

    def give_up(self, note: str) -> Verdict:
        edges = list(self.graph.edges)
        effort = f"{len(edges)} tactics on {len(self.expansions)} states"
        if self.frontier or self.seconds_left <= 0:
            return Verdict(Outcome.TIMEOUT, f"the time ran out (--timeout) after {effort}{note}")
        if self.out_of_expansions:
            detail = f"the expansions ran out (--expansions) after {effort}{note}"
            return Verdict(Outcome.EXHAUSTED, detail)
        if edges and all(edge.step.failure is Failure.CRASH for edge in edges):
            return Verdict(Outcome.CRASHED, edges[0].step.message)
        return Verdict(Outcome.EXHAUSTED, f"nothing was left to try after {effort}{note}")

    async def wake(self, start: Node) -> None:
        """Queues `start` and whatever is waiting below it, if they have tactics left."""
        todo, seen = [start], {start}
        while todo:
            node = todo.pop()
            if node.proved or node.failed:
                continue
            await self.queue(node)
            below = [child for edge in node.edges if (child := edge.pending) and child not in seen]
            seen.update(below)
            todo += below

    async def queue(self, node: Node) -> None:
        if node.spent or node in self.frontier:
            return
        logp, depth = node.logp, node.depth
        if expansion := self.expansions.get(node):
            logp, depth = logp + expansion.bound, depth + 1
        priority = await self.settings.order.priority(self.session, node.state, logp, depth)
        self.frontier.push(node, priority)

    async def visit(self, node: Node) -> Edge | None:
        """Tries a node's tactics: all of them, or in a lazy search the next. Returns the last."""
        if not self.graph.is_wanted(node):
            return None
        if node not in self.expansions:
            if len(self.expansions) == self.settings.expansions:
                self.out_of_expansions = True
                return None
            node.goals = await self.session.goals(node.state)
            self.expansions[node] = _Expansion(
                self.policy.propose(self.session, node.state, self.random)
            )
        expansion, edge = self.expansions[node], None
        while not node.proved and self.seconds_left > 0 and not self.stop():
            candidate = expansion.waiting or await self.next_candidate(expansion)
            if candidate is None:
                self.graph.mark_spent(node)
                break
            if self.settings.lazy and candidate.logp < expansion.bound:
                expansion.waiting, expansion.bound = candidate, candidate.logp
                break
            expansion.waiting = None
            edge = await self.try_tactic(node, candidate)
            if self.settings.lazy:
                break
        if not node.proved:
            await self.queue(node)
        return edge

    async def next_candidate(self, expansion: _Expansion) -> Candidate | None:
        started = self.session.clock()
        try:
            while expansion.taken != self.settings.width:
                candidate = await anext(expansion.candidates, None)
                if candidate is None:
                    break
                expansion.taken += 1
                if (candidate.tactic, candidate.heartbeats) not in expansion.tried:
                    expansion.tried.add((candidate.tactic, candidate.heartbeats))
                    return candidate
            return None
        finally:
            self.policy_seconds += self.session.clock() - started

    async def try_tactic(self, node: Node, candidate: Candidate) -> Edge:
        limit, tactic = self.settings.tactic, candidate.tactic
        budget = TacticBudget(
            min(candidate.heartbeats or limit.heartbeats, limit.heartbeats),
            min(limit.seconds, self.seconds_left),
        )
        known = self.memo.recall(node.state, tactic, budget) if self.memo else None
        step = known or await self.session.run(node.state, tactic, budget)
        if self.memo and not known:
            self.memo.remember(node.state, tactic, budget, step)
        edge = self.graph.add(
            node, step, candidate.logp, detour=candidate.detour, remembered=known is not None
        )
        if pending := edge.pending:
            await self.wake(pending)
        elif node.proved:
            await self.wake_siblings(node)
        return edge

    async def wake_siblings(self, proved: Node) -> None:
        """Moves on to the states that were waiting for `proved`, or for what it has proved."""
        todo, seen = [proved], {proved}
        while todo:
            for edge in todo.pop().parents:
                if pending := edge.pending:
                    await self.wake(pending)
                elif edge.parent.proved and edge.parent not in seen:
                    seen.add(edge.parent)
                    todo.append(edge.parent)
