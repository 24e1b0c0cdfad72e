"""Length-normalised best-first search, after BFS-Prover (arXiv 2502.03438).

Two things go beyond the paper. A step may leave several independent states, all of which must be
proved. And a lazy search goes back to the frontier after each tactic, which suits a policy that
ranks many tactics where a language model samples a few.
"""

import math
from collections.abc import AsyncGenerator, Awaitable, Callable, Sequence
from dataclasses import dataclass, field
from random import Random

from tacwright.core.errors import LeanFailure, ModelFailure, PromptTooLong
from tacwright.core.outcomes import Outcome, Verdict
from tacwright.core.states import Candidate, Failure, Policy, Proof, Session, TacticBudget
from tacwright.core.usage import Usage
from tacwright.search.attempt import Attempt, OutOfTime, Timer
from tacwright.search.frontier import Entry, Frontier, Likelihood, Order
from tacwright.search.graph import Edge, Graph, Node
from tacwright.search.memo import Memo

Audit = Callable[[Proof], Awaitable[Verdict]]
"""Judges a proof of the root. The search reports its verdict, and never "proved" by itself."""
_OPENING_BONUS = 0.3
"""In place of a log-probability, so that an opening's furthest state comes first."""


@dataclass(frozen=True, slots=True)
class SearchSettings:
    seconds: float = math.inf
    expansions: int | None = None
    """How many states the policy may be asked about."""
    width: int | None = None
    """How many tactics are taken from the policy for each state."""
    order: Order = field(default_factory=Likelihood)
    lazy: bool = False
    apart: bool = False
    """Whether independent goals are solved apart."""
    tactic: TacticBudget = field(default_factory=TacticBudget)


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
    usage: Usage | None = None,
    openings: Sequence[Sequence[str]] = (),
) -> Attempt:
    """Searches until a proof passes `audit`, a budget runs out, or `stop` says so.

    Each of `openings` is a list of tactics, which is first followed for as long as it works.
    """
    search = _Search(session, policy, audit, settings, random, memo, stop, usage or Usage())
    try:
        verdict = await search.run(openings)
    except OutOfTime:
        verdict = search.give_up()
    except LeanFailure as error:
        verdict = Verdict(Outcome.CRASHED, str(error))
    except ModelFailure as error:
        verdict = Verdict(Outcome.MODEL_ERROR, str(error))
    finally:
        for expansion in search.expansions.values():
            await expansion.candidates.aclose()
    return Attempt(
        verdict,
        search.graph.proof() if verdict.passed else None,
        graph=search.graph,
        expansions=len(search.expansions),
        seconds=search.timer.spent,
        usage=search.usage,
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
    usage: Usage

    def __post_init__(self) -> None:
        self.graph = Graph(self.session.root)
        self.frontier = Frontier()
        self.unranked: dict[Node, None] = {}
        """Nodes on their way to the frontier. A critic can score them all at once."""
        self.expansions: dict[Node, _Expansion] = {}
        self.timer = Timer(self.session, self.usage, self.settings.seconds)
        self.out_of_expansions = False
        self.too_long = 0
        self.refusal: Verdict | None = None

    @property
    def may_go_on(self) -> bool:
        return self.timer.left > 0 and not self.stop()

    async def run(self, openings: Sequence[Sequence[str]]) -> Verdict:
        self.wake(self.graph.root)
        for opening in openings:
            if verdict := await self.conclude(await self.follow(opening)):
                return verdict
        while (self.frontier or self.unranked) and self.may_go_on:
            await self.rank()
            if verdict := await self.conclude(await self.visit(self.frontier.pop())):
                return verdict
        return self.give_up()

    async def conclude(self, last: Edge | None) -> Verdict | None:
        """A proof found on the last step counts, whatever is left of the budget."""
        while self.graph.root.proved:
            verdict = await self.audit(self.graph.proof())
            if verdict.passed:
                return verdict
            if self.refusal is None or verdict.outcome is not Outcome.REJECTED:
                self.refusal = verdict
            self.graph.retract(self.blame(last), verdict.detail)
            self.wake(self.graph.root)
        return None

    async def follow(self, opening: Sequence[str]) -> Edge | None:
        node, edge = self.graph.root, None
        for tactic in opening:
            if not self.may_go_on:
                break
            # Its later tactics expect all the goals that its earlier ones leave.
            edge = await self.try_tactic(node, Candidate(tactic, _OPENING_BONUS), apart=False)
            if edge.pending is None:
                break
            node = edge.pending
        return edge

    def blame(self, last: Edge | None) -> Edge:
        """The edge to retract from the root's proof: the newest if it is there, else a leaf."""
        todo, used = [self.graph.root], []
        while todo:
            if best := todo.pop().best:
                used.append(best)
                todo += best.children
        return last if last in used else used[-1]

    def give_up(self) -> Verdict:
        edges = list(self.graph.edges)
        effort = f"{len(edges)} tactics on {len(self.expansions)} states"
        if self.too_long:
            effort += f", of which {self.too_long} were too long for the model"
        if self.refusal and self.refusal.outcome is not Outcome.REJECTED:
            return Verdict(Outcome.UNAUDITED, f"a proof was found, but: {self.refusal.detail}")
        if crashes := [edge.step.message for edge in edges if edge.step.failure is Failure.CRASH]:
            if len(crashes) == len(edges):
                return Verdict(Outcome.CRASHED, crashes[0])
            effort += f"; {len(crashes)} of the tactics ended Lean: {crashes[0]}"
        if self.refusal:
            effort += f"; the audit turned down a proof: {self.refusal.detail}"
        if self.frontier or self.unranked or self.timer.left <= 0:
            return Verdict(Outcome.TIMEOUT, f"the time ran out (--timeout) after {effort}")
        if self.out_of_expansions:
            return Verdict(
                Outcome.EXHAUSTED, f"the expansions ran out (--expansions) after {effort}"
            )
        return Verdict(Outcome.EXHAUSTED, f"nothing was left to try after {effort}")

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
        if not node.spent and node not in self.frontier:
            self.unranked[node] = None

    async def rank(self) -> None:
        entries = [
            Entry(node.state, node.logp + expansion.bound, node.depth + 1)
            if (expansion := self.expansions.get(node))
            else Entry(node.state, node.logp, node.depth)
            for node in self.unranked
        ]
        if len(self.expansions) == self.settings.expansions and not self.settings.lazy:
            priorities = [0.0] * len(entries)  # None will be expanded, so a critic need not look.
        else:
            ranking = self.settings.order.priorities(self.session, entries, self.usage)
            priorities = await self.timer.wait(ranking)
        for node, priority in zip(self.unranked, priorities, strict=True):
            self.frontier.push(node, priority)
        self.unranked.clear()

    async def visit(self, node: Node) -> Edge | None:
        """Tries a node's tactics: all of them, or in a lazy search the next. Returns the last."""
        if node.spent or not self.graph.is_wanted(node):
            return None
        if node not in self.expansions:
            if len(self.expansions) == self.settings.expansions:
                self.out_of_expansions = True
                return None
            node.goals = await self.session.goals(node.state)
            self.expansions[node] = _Expansion(
                self.policy.propose(self.session, node.state, self.random, self.usage)
            )
        expansion, edge = self.expansions[node], None
        while not node.proved and self.may_go_on:
            candidate = expansion.waiting or await self.next_candidate(expansion)
            if candidate is None:
                self.graph.mark_spent(node)
                self.unranked.pop(node, None)
                break
            if self.settings.lazy and candidate.logp < expansion.bound:
                expansion.waiting, expansion.bound = candidate, candidate.logp
                break
            expansion.waiting = None
            edge = await self.try_tactic(node, candidate, self.settings.apart)
            if self.settings.lazy:
                break
        if not node.proved:
            self.queue(node)
        return edge

    async def next_candidate(self, expansion: _Expansion) -> Candidate | None:
        while expansion.taken != self.settings.width:
            try:
                candidate = await self.timer.wait(anext(expansion.candidates, None))
            except PromptTooLong:
                self.too_long += 1
                break
            if candidate is None:
                break
            expansion.taken += 1
            if (candidate.tactic, candidate.heartbeats) not in expansion.tried:
                expansion.tried.add((candidate.tactic, candidate.heartbeats))
                return candidate
        return None

    async def try_tactic(self, node: Node, candidate: Candidate, apart: bool) -> Edge:
        limit, tactic, memo = self.settings.tactic, candidate.tactic, self.memo
        budget = TacticBudget(
            min(candidate.heartbeats or limit.heartbeats, limit.heartbeats),
            min(limit.seconds, max(self.timer.left, 0.001)),
        )
        known = memo.recall(node.state, tactic, budget, apart) if memo else None
        step = known or await self.session.run(node.state, tactic, budget, apart=apart)
        if memo and not known:
            memo.remember(node.state, tactic, budget, step, apart)
        elif memo and memo.charged:
            self.timer.charge(step.seconds)
        edge = self.graph.add(
            node, step, candidate.logp, detour=candidate.detour, remembered=known is not None
        )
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
