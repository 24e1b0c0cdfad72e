"""Sessions that share a worker queue their steps in it, and none pays for another's."""

import asyncio
from contextlib import AsyncExitStack

import pytest
from support.holes import AMPLE, audit_proof, last_hole

from tacwright.core.states import Failure, TacticBudget
from tacwright.lean import process
from tacwright.lean.pool import Pool

GOAL = "set_option maxHeartbeats 0\nexample : ∀ a b : Nat, a + b = b + a := sorry"
ENDLESS = TacticBudget(heartbeats=10**9, seconds=600)


@pytest.fixture
async def sessions(context):
    async with Pool(1) as pool, AsyncExitStack() as stack:
        pool.share(4)
        yield [await stack.enter_async_context(last_hole(pool, context, GOAL)) for _ in range(3)]


async def queued(*steps):
    """Their tasks, once the process has all of them in hand."""
    tasks = [asyncio.create_task(s.run(s.root, tactic, budget)) for s, tactic, budget in steps]
    await asyncio.sleep(0)
    assert len(steps[0][0].worker.process._queue) == len(steps)
    return tasks


async def test_each_gets_its_own_reply(sessions):
    tactics = ["intro x", "omega", "exact 5"]
    tasks = await queued(*((s, tactic, AMPLE) for s, tactic in zip(sessions, tactics, strict=True)))
    opened, closed, failed = await asyncio.gather(*tasks)
    assert (await sessions[0].goals(opened.states[0]))[0].startswith("x : Nat")
    assert (closed.closes, failed.failure) == (True, Failure.ERROR)


async def test_a_steps_time_runs_only_from_its_turn(sessions):
    slow, quick, _ = sessions
    before = slow.clock(), quick.clock()
    tasks = await queued((slow, "sleep 3000", AMPLE), (quick, "intro x", TacticBudget(seconds=2)))
    assert [step.failure for step in await asyncio.gather(*tasks)] == [None, None]
    assert slow.clock() - before[0] >= 3 > quick.clock() - before[1]


@pytest.mark.parametrize(
    ("tactic", "budget", "failure"),
    [
        ("have : 1 <<< 100000000000 = 0 := by simp", ENDLESS, Failure.CRASH),
        ("sleep 3600000", TacticBudget(seconds=0.3), Failure.TIMEOUT),
    ],
)
async def test_only_the_step_that_ends_the_worker_is_blamed(sessions, tactic, budget, failure):
    first, fatal, last = sessions
    tasks = await queued((first, "omega", AMPLE), (fatal, tactic, budget), (last, "omega", AMPLE))
    assert [step.failure for step in await asyncio.gather(*tasks)] == [None, failure, None]
    assert first.worker.generation == 2


async def test_a_cancelled_step_stops_no_other(sessions, monkeypatch):
    monkeypatch.setattr(process, "GRACE_SECONDS", 600)
    first, cancelled, last = sessions
    tasks = await queued(
        (first, "sleep 300; omega", AMPLE),
        (cancelled, "repeat skip", ENDLESS),
        (last, "omega", AMPLE),
    )
    tasks.pop(1).cancel()
    assert [step.closes for step in await asyncio.gather(*tasks)] == [True, True]
    assert first.worker.generation == 1


async def test_an_audit_waits_for_the_queue(sessions, context):
    (task,) = await queued((sessions[0], "sleep 300; omega", AMPLE))
    pool = sessions[0]._document.pool
    assert (await audit_proof(pool, context, "example : 1 < 2 := by", " decide")).valid
    assert task.result().closes
