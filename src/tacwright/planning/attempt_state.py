"""One attempt's accounts: its time, its searches and what it has planned."""

import time
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from dataclasses import replace

from tacwright.core.outcomes import FAILURES, Verdict
from tacwright.core.plans import Plan, Planning
from tacwright.core.states import Proof, Session, Step
from tacwright.core.target import Target
from tacwright.core.usage import Usage
from tacwright.planning.chain import Chain
from tacwright.planning.team import Race, Team
from tacwright.search.attempt import Attempt, Pass, Timer
from tacwright.search.graph import Graph
from tacwright.search.memo import Memo

_REPLAY_SHARE = 0.5


class _WallClock:
    def clock(self) -> float:
        return time.monotonic()


class AttemptState:
    def __init__(self, target: Target, team: Team, turn: Pass, usage: Usage) -> None:
        self.target, self.team, self.usage = target, team, usage
        # A goal may be searched again for longer, and must not pay twice for the same tactics.
        self.turn = turn if turn.memo and not turn.memo.charged else replace(turn, memo=Memo())
        self.spent = 0.0
        self.chain: Chain | None = None
        """The plan in hand."""
        self.failure: Verdict | None = None
        """Set once the machinery has failed, after which "no proof" would say too much."""
        self._overlap = 0.0
        self._plans = list(turn.planned.plans) if turn.planned else []
        self._in_hand = 0
        self._graph: Graph | None = None
        self._attempts: list[Attempt] = []

    @property
    def left(self) -> float:
        return self.turn.seconds - self.spent

    @property
    def may_go_on(self) -> bool:
        return self.left > 0 and not self.turn.stop()

    @asynccontextmanager
    async def session(self) -> AsyncIterator[Session]:
        """For a moment only: the provers need its place."""
        async with self.target.open(explain=True) as session:
            self._graph = self._graph or Graph(session.root)
            started = session.clock()
            try:
                yield session
            finally:
                self.spent += session.clock() - started

    def timer(self, session: Session | None, seconds: float) -> Timer:
        return Timer(session or _WallClock(), self.usage, seconds)

    def replay_timer(self, session: Session) -> Timer:
        """For running known proofs again, which is usually quick, but not if they are stale."""
        return self.timer(session, self.left * _REPLAY_SHARE)

    def pay(self, races: Sequence[Race]) -> None:
        """For races that were run side by side."""
        costs = [cost for race in races for cost in race.costs]
        self.spent += self.team.elapsed(costs)
        self._overlap += sum(costs) - self.team.elapsed(costs)
        for attempt in (attempt for race in races for attempt in race.attempts):
            self._attempts.append(replace(attempt, graph=None))
            if attempt.verdict.outcome in FAILURES:
                self.failure = attempt.verdict
            if attempt.graph:
                self._graft(attempt.graph)

    def record(self, plan: Plan, chain: Chain | None = None) -> None:
        """With a `chain`, this is the plan in hand from now on."""
        self._plans = list(self.planning.plans)
        self._plans.append(plan)
        if chain:
            self.chain, self._in_hand = chain, len(self._plans) - 1
        self.show()

    def note_closes(self, closes: bool) -> None:
        self._plans[self._in_hand] = replace(self._plans[self._in_hand], closes=closes)

    @property
    def planning(self) -> Planning:
        plans = list(self._plans)
        if self.chain is None:
            return Planning(tuple(plans), self.turn.planned.sketch if self.turn.planned else None)
        plans[self._in_hand] = replace(plans[self._in_hand], subgoals=self.chain.subgoals())
        return Planning(tuple(plans), self.chain.sketch())

    def show(self) -> None:
        self.turn.watch(self.planning)

    def trace(self, chain: Chain) -> None:
        """Puts a plan into the attempt's one graph, so that searches of subgoals hang from it."""
        graph = self._graph
        assert graph is not None
        for link in chain.live:
            node = graph.nodes[link.before]
            tactic, states = link.after.tactic, tuple(dict.fromkeys([link.after, link.goal]))
            if link.step and not any(e.step.states == states and not e.dead for e in node.edges):
                graph.add(node, Step(tactic, states), 0.0)
            if link.proof and not graph.nodes[link.goal].proved:
                graph.add(graph.nodes[link.goal], Step(link.proof), 0.0, remembered=link.recalled)

    def _graft(self, part: Graph) -> None:
        for node in part.nodes.values():
            if self._graph and (own := self._graph.nodes.get(node.state)):
                own.goals = own.goals or node.goals
                known = {(edge.step.tactic, edge.step.failure) for edge in own.edges}
                for edge in node.edges:
                    if (edge.step.tactic, edge.step.failure) not in known:
                        self._graph.add(
                            own, edge.step, edge.logp, remembered=edge.remembered, rule=edge.rule
                        )

    def attempt(self, verdict: Verdict, proof: Proof | None = None, strategy: str = "") -> Attempt:
        planning = replace(self.planning, sketch=None) if proof else self.planning
        last = next((a.strategy for a in reversed(self._attempts) if a.strategy), "")
        return Attempt(
            verdict,
            proof,
            strategy or ("planned" if self.chain else last),
            self._graph if self._attempts or self.chain else None,
            tuple(sample for attempt in self._attempts for sample in attempt.samples),
            sum(attempt.expansions for attempt in self._attempts),
            self.spent,
            self.usage,
            planning=planning if planning.plans else None,
            overlap=self._overlap,
        )
