"""A planned prover on real Lean, whose inner prover knows just two tactics."""

import sqlite3
from dataclasses import dataclass, field

from support.servers import ScriptedServer

from tacwright.core.problem import Problem
from tacwright.core.settings import ProverSettings
from tacwright.core.states import Candidate, TacticBudget
from tacwright.core.usage import Usage
from tacwright.lean.targets import ProblemTarget
from tacwright.models.registry import Models
from tacwright.planning.cache import SubgoalCache
from tacwright.planning.chat import ChatPlanner
from tacwright.planning.given import GivenPlans
from tacwright.planning.parse import read_steps
from tacwright.planning.planner import PlannerConfig
from tacwright.planning.prover import PlannedProver
from tacwright.planning.store import SubgoalTables
from tacwright.planning.team import Team
from tacwright.search.attempt import Pass
from tacwright.search.best_first import SearchSettings
from tacwright.search.tactic_prover import TacticProver

CLIMB = Problem(
    "climb",
    "def Rises (f : Nat → Nat) : Prop := ∀ n, f n < f (n + 1)\n",
    "theorem climb (f : Nat → Nat) (hf : Rises f) : f 0 + 2 ≤ f 2 := by",
    "climb",
)
FIRST, SECOND = "have h1 : f 0 < f 1", "have h2 : f 1 < f 2"
GOOD = f"{FIRST}\n{SECOND}"
AMPLE_SECONDS = 3600.0


@dataclass
class TwoTactics:
    asked: list = field(default_factory=list)
    """The target of each goal that was searched."""

    async def propose(self, session, state, random, usage):
        self.asked.append((await session.goals(state))[0].rpartition("⊢ ")[2])
        for tactic in ("omega", "exact hf _"):
            yield Candidate(tactic, -1.0)


def searcher(policy):
    return TacticProver(lambda _: policy, SearchSettings(tactic=TacticBudget(200_000, 600)))


def in_order(*replies):
    """A server's script. It repeats its last reply."""
    left = list(replies)
    return lambda _: left.pop(0) if len(left) > 1 else left[0]


class Rig:
    def __init__(self, pool, context):
        self.pool, self.context = pool, context
        self.database = sqlite3.connect(":memory:", isolation_level=None)
        self.cache = SubgoalCache(SubgoalTables(self.database))
        self.policy = TwoTactics()
        self.team = Team([searcher(self.policy)])
        self.requests, self.seen = [], []

    async def attempt(
        self, script=None, *, plan=None, problem=CLIMB, turn=None, spread=False, **limits
    ):
        """`script` is the planner's, and `plan` stands for the file."""
        target = ProblemTarget(self.pool, self.context, problem)
        given = plan and GivenPlans({"": read_steps(plan, code=True)})
        turn = Pass(**{"seconds": AMPLE_SECONDS, "watch": self.seen.append, **(turn or {})})
        with ScriptedServer(script) as server:
            self.server, self.requests = server, server.requests
            async with Models(ProverSettings(), print) as models:
                planner = script and PlannerConfig(
                    ChatPlanner(await models.language_model(server.spec())),
                    "m",
                    **{"replans": 3, "requests": 12, "tokens": 200_000, **limits},
                )
                prover = PlannedProver(self.team, self.cache, planner, given, spread)
                return await prover.attempt(target, turn, Usage())

    def stored(self):
        return dict(self.database.execute("SELECT statement, status FROM subgoals"))


def statuses(plan):
    return [str(subgoal.status) for subgoal in plan.subgoals]
