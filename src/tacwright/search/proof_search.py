"""What every tactic search needs: a graph, a policy, budgets and the audit.

A strategy only chooses which state to expand next, so no strategy can call anything proved.
"""

import math
from collections.abc import AsyncGenerator, Awaitable, Callable, Sequence
from dataclasses import dataclass, field
from random import Random

from tacwright.core.errors import LeanFailure, ModelFailure, PromptTooLong
from tacwright.core.models import Critic
from tacwright.core.outcomes import Outcome, Verdict
from tacwright.core.states import Candidate, Failure, Policy, Proof, Session, TacticBudget
from tacwright.core.usage import RuleUsage, Usage
from tacwright.core.wording import counted
from tacwright.search.attempt import Attempt, OutOfTime, Timer
from tacwright.search.frontier import Likelihood, Order, value_of
from tacwright.search.graph import Edge, Graph, Node
from tacwright.search.memo import Memo

Audit = Callable[[Proof], Awaitable[Verdict]]
"""Judges a proof of the root. The search reports its verdict, and never "proved" by itself."""
Strategy = Callable[["ProofSearch"], Awaitable[None]]
"""Expands nodes for as long as the search may go on and it has any to offer."""
_OPENING_BONUS = 0.3
"""In place of a log-probability, so that an opening's furthest state comes first."""


@dataclass(frozen=True, slots=True)
class SearchSettings:
    seconds: float = math.inf
    expansions: int | None = None
    """How often the policy may be asked about a state."""
    width: int | None = None
    """How many tactics are taken from the policy each time."""
    order: Order = field(default_factory=Likelihood)
    lazy: bool = False
    """`order` and `lazy` are for best-first search alone."""
    apart: bool = False
    """Whether independent goals are solved apart."""
    tactic: TacticBudget = field(default_factory=TacticBudget)
    gives_up: Callable[[float], bool] = lambda _: False
    """Given the share of `seconds` that is spent, whether best-first search should stop."""


@dataclass(slots=True)
class Expansion:
    """A node whose tactics are being tried."""

    candidates: AsyncGenerator[Candidate, None]
    taken: int = 0
    ended: bool = False
    tried: set[tuple[str, int | None]] = field(default_factory=set)
    waiting: Candidate | None = None
    bound: float = 0.0
    """No tactic still to come is likelier than this."""


class ProofSearch:
    """One pass's search, as a strategy sees it. Await one of its methods at a time."""

    def __init__(
        self,
        session: Session,
        policy: Policy,
        audit: Audit,
        settings: SearchSettings,
        *,
        random: Random,
        memo: Memo | None = None,
        stop: Callable[[], bool] = lambda: False,
        usage: Usage | None = None,
        critic: Critic | None = None,
    ) -> None:
        self.session, self.random = session, random
        self._policy, self._audit, self._critic = policy, audit, critic
        self._settings, self._memo, self._stop = settings, memo, stop
        self._usage = usage or Usage()
        self._graph = Graph(session.root)
        self.root = self._graph.root
        self._timer = Timer(session, self._usage, settings.seconds)
        self._expansions: dict[Node, Expansion] = {}
        self._asked = self._too_long = 0
        self._gave_up = False
        self._passed: Verdict | None = None
        self._proof: Proof | None = None
        """The last that went to the audit."""
        self._refusal: Verdict | None = None

    @property
    def may_go_on(self) -> bool:
        """False once a proof has passed the audit, a budget is spent, or the root has failed."""
        return self._has_time and not (self._passed or self.root.failed or self._is_at_limit)

    async def expand(self, node: Node) -> list[Edge]:
        """Asks the policy about `node`, runs the new tactics, and returns an edge for each.

        It stops at a tactic that proves the node. Another call goes on down the policy's list, or
        samples again if that has ended. Once there is nothing new, the node is `spent`.
        """
        edges: list[Edge] = []
        if node.spent or node.proved or not self.may_go_on:
            return edges
        expansion = await self._begin(node)
        while not node.proved and self._has_time:
            if (candidate := await self._next_candidate(expansion)) is None:
                if expansion.ended and not edges:
                    self._graph.mark_spent(node)
                break
            edges.append(await self.run(node, candidate))
        return edges

    async def run(self, node: Node, candidate: Candidate) -> Edge:
        """Runs one tactic. A proof that it completes is audited, and retracted if it fails."""
        edge = await self._try(node, candidate, self._settings.apart)
        await self._conclude(edge)
        return edge

    async def value(self, *nodes: Node) -> float | None:
        """What the critic makes of the goals of `nodes` together; None if there is no critic."""
        if self._critic is None:
            return None
        goals = [goal for node in nodes for goal in await self.session.goals(node.state)]
        return await self._timer.wait(value_of(self._critic, tuple(goals), self._usage))

    async def _carry_out(self, work: Awaitable[None]) -> Attempt:
        try:
            await work
            verdict = self._passed or self._give_up()
        except OutOfTime:
            verdict = self._passed or self._give_up()
        except LeanFailure as error:
            verdict = self._passed or Verdict(Outcome.CRASHED, str(error))
        except ModelFailure as error:
            verdict = self._passed or Verdict(Outcome.MODEL_ERROR, str(error))
        finally:
            for expansion in self._expansions.values():
                await expansion.candidates.aclose()
        return Attempt(
            verdict,
            self._proof if verdict.passed else None,
            graph=self._graph,
            expansions=self._asked,
            seconds=self._timer.spent,
            usage=self._usage,
        )

    @property
    def _has_time(self) -> bool:
        return self._timer.left > 0 and not self._stop()

    @property
    def _is_at_limit(self) -> bool:
        return self._asked == self._settings.expansions

    async def _begin(self, node: Node) -> Expansion:
        expansion = self._expansions.get(node)
        if expansion is None or expansion.ended:
            node.goals = await self.session.goals(node.state)
            stream = self._policy.propose(self.session, node.state, self.random, self._usage)
            tried = expansion.tried if expansion else set()
            expansion = self._expansions[node] = Expansion(stream, tried=tried)
        expansion.taken = 0
        self._asked += 1
        return expansion

    async def _next_candidate(self, expansion: Expansion) -> Candidate | None:
        while expansion.taken != self._settings.width:
            try:
                candidate = await self._timer.wait(anext(expansion.candidates, None))
            except PromptTooLong:
                self._too_long += 1
                candidate = None
            if candidate is None:
                expansion.ended = True
                break
            expansion.taken += 1
            if (candidate.tactic, candidate.heartbeats) not in expansion.tried:
                expansion.tried.add((candidate.tactic, candidate.heartbeats))
                return candidate
        return None

    async def _try(self, node: Node, candidate: Candidate, apart: bool) -> Edge:
        limit, tactic, memo = self._settings.tactic, candidate.tactic, self._memo
        budget = TacticBudget(
            min(candidate.heartbeats or limit.heartbeats, limit.heartbeats),
            min(limit.seconds, max(self._timer.left, 0.001)),
        )
        known = memo.recall(node.state, tactic, budget, apart) if memo else None
        step = known or await self.session.run(node.state, tactic, budget, apart=apart)
        if memo and not known:
            memo.remember(node.state, tactic, budget, step, apart)
        elif memo and memo.charged:
            self._timer.charge(step.seconds)
        self._usage.count(candidate.rule, RuleUsage(tries=1, seconds=step.seconds))
        return self._graph.add(
            node,
            step,
            candidate.logp,
            detour=candidate.detour,
            remembered=known is not None,
            rule=candidate.rule,
            features=candidate.features,
        )

    async def _follow(self, openings: Sequence[Sequence[str]]) -> None:
        for opening in openings:
            node, edge = self.root, None
            for tactic in opening:
                if self._passed or not self._has_time:
                    break
                # Its later tactics expect all the goals that its earlier ones leave.
                edge = await self._try(node, Candidate(tactic, _OPENING_BONUS), apart=False)
                if edge.pending is None:
                    break
                node = edge.pending
            await self._conclude(edge)

    async def _conclude(self, last: Edge | None) -> None:
        """A proof found on the last step counts, whatever is left of the budget."""
        while self.root.proved and not self._passed:
            self._proof = self._graph.proof()
            verdict = await self._audit(self._proof)
            if verdict.passed:
                self._passed = verdict
                for edge in self._proof_edges():
                    self._usage.count(edge.rule, RuleUsage(steps=1))
                return
            if self._refusal is None or verdict.outcome is not Outcome.REJECTED:
                self._refusal = verdict
            self._retract(self._blame(last), verdict.detail)

    def _retract(self, edge: Edge, reason: str) -> None:
        self._graph.retract(edge, reason)

    def _blame(self, last: Edge | None) -> Edge:
        """The edge to retract from the root's proof: the newest if it is there, else a leaf."""
        used = self._proof_edges()
        return last if last in used else used[-1]

    def _proof_edges(self) -> list[Edge]:
        todo, used = [self.root], []
        while todo:
            if best := todo.pop().best:
                used.append(best)
                todo += best.children
        return used

    def _give_up(self) -> Verdict:
        edges, refusal = list(self._graph.edges), self._refusal
        effort = f"{counted(len(edges), 'tactic')} on {counted(len(self._expansions), 'state')}"
        if self._too_long:
            effort += f", of which {self._too_long} were too long for the model"
        if refusal and refusal.outcome is not Outcome.REJECTED:
            return Verdict(Outcome.UNAUDITED, f"a proof was found, but: {refusal.detail}")
        if crashes := [edge.step.message for edge in edges if edge.step.failure is Failure.CRASH]:
            if len(crashes) == len(edges):
                return Verdict(Outcome.CRASHED, crashes[0])
            effort += f"; {len(crashes)} of the tactics ended Lean: {crashes[0]}"
        if refusal:
            effort += f"; the audit turned down a proof: {refusal.detail}"
        if self._gave_up:
            flag = "--without giving-up"
            return Verdict(Outcome.EXHAUSTED, f"the critic gave up ({flag}) after {effort}")
        if self._was_cut_short:
            return Verdict(Outcome.TIMEOUT, f"the time ran out (--timeout) after {effort}")
        if self._ran_out_of_expansions:
            return Verdict(
                Outcome.EXHAUSTED, f"the expansions ran out (--expansions) after {effort}"
            )
        return Verdict(Outcome.EXHAUSTED, f"nothing was left to try after {effort}")

    @property
    def _was_cut_short(self) -> bool:
        return not self._has_time

    @property
    def _ran_out_of_expansions(self) -> bool:
        return self._is_at_limit and not self.root.failed


async def search_with(
    strategy: Strategy, search: ProofSearch, openings: Sequence[Sequence[str]] = ()
) -> Attempt:
    """Each of `openings` is a list of tactics, which is first followed for as long as it works."""

    async def work() -> None:
        await search._follow(openings)
        if search.may_go_on:
            await strategy(search)

    return await search._carry_out(work())
