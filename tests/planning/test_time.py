"""Proofs that run for ever keep to the time, wherever they come from. Lean only says they did."""

from dataclasses import replace
from types import SimpleNamespace

import pytest
from support.plans import FIRST, GOOD, SECOND, searcher

from tacwright.core.outcomes import Outcome
from tacwright.core.states import Failure, Proof, Step
from tacwright.fill.hole import HoleTarget
from tacwright.lean.session import LeanSession
from tacwright.planning.team import Team
from tacwright.search.whole_proof import WholeProofProver

SECONDS = 200


@pytest.fixture
def wasted(monkeypatch):
    """The seconds of each run of `endless`, which puts the clock forward by its whole budget."""
    wasted, run, clock = [], LeanSession.run, LeanSession.clock

    async def pretend(session, state, tactic, budget, **options):
        if "endless" not in tactic:
            return await run(session, state, tactic, budget, **options)
        wasted.append(budget.seconds)
        return Step(tactic, (), Failure.TIMEOUT, "the time ran out", budget.seconds)

    monkeypatch.setattr(LeanSession, "run", pretend)
    monkeypatch.setattr(LeanSession, "clock", lambda session: clock(session) + sum(wasted))
    return wasted


async def test_stale_entries_of_the_cache_leave_time_to_search(rig, wasted):
    await rig.attempt(plan=FIRST)
    for number in range(4):
        rig.database.execute(
            "INSERT INTO subgoals SELECT ?, likeness, '', status, ? FROM subgoals "
            "WHERE statement = ?",
            (number, f"endless {number}", FIRST),
        )
    rig.database.execute("DELETE FROM subgoals WHERE statement = ?", (FIRST,))
    attempt = await rig.attempt(plan=GOOD, turn={"seconds": SECONDS})
    assert attempt.verdict.valid and 0 < sum(wasted) <= SECONDS / 2


async def test_a_models_proof_of_a_subgoal_has_only_the_subgoals_time(rig, wasted):
    class Writer:
        async def write(self, problem, count, random, usage):
            return ["endless" if problem.name == "subgoal" else "skip"]

    rig.team = Team([WholeProofProver(Writer())])
    await rig.attempt(plan=GOOD, turn={"seconds": SECONDS})
    assert 0 < wasted[0] <= SECONDS / 4 and sum(wasted) <= SECONDS


async def test_an_attached_proof_is_paid_for_from_its_subgoals_time(rig, wasted):
    quick, allowed = searcher(rig.policy), []

    class Noting:
        async def attempt(self, target, turn, usage):
            allowed.append(turn.seconds)
            return await quick.attempt(target, turn, usage)

    rig.team = Team([Noting()])
    plan = f"{FIRST} := by endless\n{SECOND}"
    assert (await rig.attempt(plan=plan, turn={"seconds": SECONDS})).verdict.valid
    assert wasted[0] + allowed[1] <= SECONDS / 4


async def test_a_long_proof_of_a_hole_is_not_called_wrong_for_being_slow():
    budgets = []

    async def run_explained(state, tactic, budget):
        budgets.append(budget.heartbeats)
        return Step(tactic, (), Failure.TIMEOUT, "the time ran out")

    session = SimpleNamespace(root=None, run_explained=run_explained)
    target, short = HoleTarget(None, None, None, ()), Proof("omega")
    for proof in (short, replace(short, children=(short,))):
        assert (await target.audit(session, proof)).outcome is Outcome.TIMEOUT
    assert budgets[1] == 2 * budgets[0]
