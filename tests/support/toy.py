"""A world small enough to solve by hand, for testing search logic. It claims no real proof."""

from contextlib import asynccontextmanager

from tacwright.core.outcomes import Outcome, Verdict
from tacwright.core.problem import Problem
from tacwright.core.states import Candidate, Failure, State, Step


class Toy:
    """Session, policy and target at once. `moves[state][tactic]` is `(logp, states it leaves)`.

    In place of the states there may be a `Failure`. Each tactic takes `cost` on a clock of its own.
    """

    name = "toy"

    def __init__(self, moves, cost=1.0, verdicts=None, opposite=None):
        self.moves, self.cost, self.opposite = moves, cost, opposite
        self.verdicts = verdicts or {}
        self.root = State("root")
        self.now = 0.0
        self.ran, self.expanded, self.audited = [], [], []

    def clock(self):
        return self.now

    async def run(self, state, tactic, budget, *, apart=False):
        self.now += self.cost
        self.ran.append((state.key, tactic))
        _, result = self.moves.get(state.key, {}).get(tactic, (0, Failure.ERROR))
        if isinstance(result, Failure):
            return Step(tactic, (), result, "no", self.cost)
        states = tuple(State(key, 1, state, tactic, i) for i, key in enumerate(result))
        return Step(tactic, states, seconds=self.cost)

    async def goals(self, state):
        return (state.key,)

    async def propose(self, session, state, random, usage):
        self.expanded.append(state.key)
        for tactic, (logp, _) in self.moves.get(state.key, {}).items():
            yield Candidate(tactic, logp)

    @asynccontextmanager
    async def open(self, *, explain=False):
        yield self

    async def problem(self, session):
        return Problem("toy", "", "theorem toy : True := by")

    async def audit(self, session, proof):
        self.now += self.cost
        self.audited.append(proof.tactic)
        return Verdict(self.verdicts.get(proof.tactic, Outcome.PROVED), f"on {proof.tactic}")

    def negation(self):
        return self.opposite
