"""Parallel provers, and the cache through which they and other passes share subgoals."""

import asyncio
import sqlite3
from dataclasses import replace

import pytest
from support.plans import CLIMB, FIRST, GOOD, SECOND, in_order, searcher, statuses

from tacwright.core.plans import Status, SubgoalKey
from tacwright.core.settings import ProveSettings
from tacwright.core.states import TacticBudget
from tacwright.planning.store import CACHE_FILE, cached_subgoals
from tacwright.planning.team import Team
from tacwright.provers import open_prover
from tacwright.search.whole_proof import WholeProofProver

KEY = SubgoalKey("exact", "alike")
FOR_EVER = TacticBudget(4_000_000_000, 3600)


def is_subgoal(target):
    return target.negation() is None


class Spinner:
    """Keeps Lean busy on the subgoals that it is told to, until it is cancelled."""

    def __init__(self, other, spins=lambda goal: True):
        self.other, self.spins = other, spins
        self.spinning, self.cancelled = asyncio.Event(), []

    async def attempt(self, target, turn, usage):
        async with target.open() as session:
            goal = (await session.goals(session.root))[0].rpartition("⊢ ")[2]
            if is_subgoal(target) and self.spins(goal):
                self.spinning.set()
                try:
                    await session.run(session.root, "repeat skip", FOR_EVER)
                except asyncio.CancelledError:
                    self.cancelled.append(goal)
                    raise
        return await self.other.attempt(target, turn, usage)


async def test_the_first_proof_of_a_subgoal_cancels_the_other_provers(rig):
    quick = searcher(rig.policy)
    spinner, numbers = Spinner(quick), set()

    class Second:
        async def attempt(self, target, turn, usage):
            numbers.add(turn.number)
            if is_subgoal(target):
                await spinner.spinning.wait()
                spinner.spinning.clear()
            return await quick.attempt(target, turn, usage)

    rig.team = Team([spinner, Second()], lanes=2)
    attempt = await rig.attempt(plan=GOOD, turn={"number": 3})
    assert attempt.verdict.valid and attempt.overlap > 0
    assert spinner.cancelled == ["f 0 < f 1", "f 1 < f 2", "f 0 + 2 ≤ f 2"]
    assert numbers == {7}


async def test_a_proof_from_another_pass_cancels_a_search(rig):
    spinner = Spinner(searcher(rig.policy), lambda goal: goal == "f 0 < f 1")
    quick, rig.team = rig.team, Team([spinner])
    waiting = asyncio.create_task(rig.attempt(plan=GOOD))
    await spinner.spinning.wait()
    assert rig.stored() == {FIRST: "proving", SECOND: "pending", "⊢ f 0 + 2 ≤ f 2": "pending"}
    rig.team = quick
    assert (await rig.attempt(plan=GOOD)).verdict.valid
    attempt = await waiting
    assert attempt.verdict.valid and attempt.planning.plans[0].subgoals[0].recalled
    assert spinner.cancelled == ["f 0 < f 1"]


async def test_spread_provers_take_a_subgoal_each(rig):
    quick, both = searcher(rig.policy), asyncio.Barrier(2)

    class Together:
        async def attempt(self, target, turn, usage):
            if is_subgoal(target) and target.target.link.step:
                await both.wait()
            return await quick.attempt(target, turn, usage)

    rig.team = Team([Together(), Together()], lanes=2)
    assert (await rig.attempt(plan=GOOD, spread=True)).verdict.valid
    assert [rig.policy.asked.count(goal) for goal in ("f 0 < f 1", "f 1 < f 2")] == [1, 1]


async def test_no_subgoal_may_use_up_the_time(rig):
    quick, allowed = searcher(rig.policy), []

    class Greedy:
        async def attempt(self, target, turn, usage):
            allowed.append(turn.seconds)
            return replace(await quick.attempt(target, turn, usage), seconds=turn.seconds)

    rig.team = Team([Greedy()])
    attempt = await rig.attempt(plan=GOOD, turn={"seconds": 1000})
    assert attempt.verdict.valid and len(allowed) == 4 and allowed[0] <= 150
    assert all(share <= (1000 - sum(allowed[:n])) / 2 for n, share in enumerate(allowed))
    assert sum(allowed) <= attempt.seconds <= 1000


async def test_work_that_is_cut_off_resumes_in_the_middle_of_its_plan(rig):
    spinner = Spinner(searcher(rig.policy), lambda goal: goal == "f 1 < f 2")
    quick, rig.team = rig.team, Team([spinner])
    work = asyncio.create_task(rig.attempt(in_order(GOOD)))
    await spinner.spinning.wait()
    work.cancel()
    await asyncio.wait([work])
    rig.team = quick
    attempt = await rig.attempt(in_order("nothing"))
    assert attempt.verdict.valid and rig.requests == []
    assert attempt.planning.plans[0].source == "resumed"
    assert rig.policy.asked.count("f 0 < f 1") == 1


async def test_a_later_pass_starts_from_what_an_earlier_one_proved(rig):
    assert not (await rig.attempt(in_order(FIRST), replans=0)).verdict.valid
    attempt = await rig.attempt(in_order(SECOND), replans=0, turn={"number": 1})
    assert attempt.verdict.valid and FIRST in rig.requests[0].messages[-1]["content"]
    assert rig.policy.asked.count("f 0 < f 1") == 1


async def test_a_plan_that_worked_is_not_paid_for_again(rig):
    first = await rig.attempt(in_order(f"have hard : f 1 + 2 ≤ f 3\n{GOOD}"))
    rig.policy.asked.clear()
    again = await rig.attempt(in_order("nothing"))
    assert again.verdict.valid and again.proof == first.proof
    assert (rig.requests, rig.policy.asked) == ([], ["f 0 + 2 ≤ f 2"])


async def test_a_pass_neither_takes_nor_clears_the_plan_of_another(rig, monkeypatch):
    spinner = Spinner(searcher(rig.policy), lambda goal: goal == "f 1 < f 2")
    quick, rig.team = rig.team, Team([spinner])
    work = asyncio.create_task(rig.attempt(in_order(GOOD)))
    await spinner.spinning.wait()
    work.cancel()
    await asyncio.wait([work])
    rig.team = quick
    other = await rig.attempt(in_order(FIRST), replans=0, turn={"number": 1})
    assert [plan.source for plan in other.planning.plans] == ["planner"]
    # What several plans have left may be longer than any one of them.
    monkeypatch.setattr("tacwright.planning.planner.MOST_STEPS", 1)
    assert (await rig.attempt(in_order("nothing"))).verdict.valid and rig.requests == []


async def test_a_proof_is_found_again_in_another_plan_and_after_an_edit(rig):
    await rig.attempt(plan=FIRST)
    edited = replace(CLIMB, header="-- A remark.\n" + CLIMB.header)
    attempt = await rig.attempt(plan=f"{SECOND}\nhave other : f 0 < f 1", problem=edited)
    assert attempt.verdict.valid and rig.policy.asked.count("f 0 < f 1") == 1


@pytest.mark.parametrize("damage", ["sorry", "exact (", "native_decide", b"\xff", "skip"])
async def test_a_damaged_entry_costs_only_a_search(rig, damage):
    await rig.attempt(plan=GOOD)
    rig.database.execute("UPDATE subgoals SET proof = ?", (damage,))
    attempt = await rig.attempt(plan=GOOD)
    assert attempt.verdict.valid and rig.policy.asked.count("f 0 < f 1") == 2


async def test_a_whole_proof_model_can_serve(rig):
    statements = []

    class Writer:
        async def write(self, problem, count, random, usage):
            statements.append(problem.statement)
            usage.requests += 1
            return ["sorry", "first\n| omega\n| exact hf _"]

    rig.team = Team([WholeProofProver(Writer(), samples=2)])
    attempt = await rig.attempt(plan=GOOD)
    assert attempt.verdict.valid and statuses(attempt.planning.plans[0]) == ["proven"] * 3
    assert statements[2].endswith("(h1 : f 0 < f 1) :\n    f 1 < f 2 := by")
    assert attempt.usage.requests == 4


async def test_every_prover_gets_a_place_and_a_policy(rig, tmp_path):
    (tmp_path / "plan").write_text(GOOD)
    settings = ProveSettings(
        plan=tmp_path / "plan", provers=3, jobs=2, policy=("builtin", "portfolio")
    )
    async with open_prover(settings, print, rig.cache.store) as bundle:
        assert (bundle.in_flight(2), bundle.places(2), bundle.planned.team.lanes) == (1, 3, 2)
        assert [p.settings.lazy for p in bundle.planned.team.provers] == [True, False, True]


def test_the_users_cache_outlives_its_process_and_proven_stays_proven(tmp_path):
    with cached_subgoals(tmp_path, print) as store:
        store.note(KEY, "have h : P", Status.PROVEN, "simp")
        store.note(KEY, "have h : P", Status.PROVING, None)
        store.note(SubgoalKey("newer", "alike"), "have h : P", Status.PROVEN, "omega")
    with cached_subgoals(tmp_path, print) as store:
        assert store.proofs(KEY, 4) == ["simp", "omega"]


def test_a_damaged_cache_is_done_without_once(tmp_path):
    (tmp_path / CACHE_FILE).write_text("not a database" * 100)
    told = []
    for _ in range(2):
        with cached_subgoals(tmp_path, told.append) as store:
            store.note(KEY, "have h : P", Status.PROVEN, "simp")
            assert store.proofs(KEY, 4) == ["simp"]
    assert len(told) == 1 and CACHE_FILE in told[0]
    database = sqlite3.connect(tmp_path / CACHE_FILE)
    assert database.execute("SELECT proof FROM subgoals").fetchall() == [("simp",)]
    database.close()
