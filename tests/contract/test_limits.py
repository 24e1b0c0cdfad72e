"""Heartbeats, the watchdog and recovery, on both back ends."""

import asyncio
import json
import os
import signal

import psutil
import pytest
from support.commands import has_ended, running, wait_until, write_records
from support.holes import AMPLE, after, audit_proof, last_hole, scanned

from tacwright.core.outcomes import Outcome
from tacwright.core.states import Failure, TacticBudget
from tacwright.lean.pool import Pool

GOAL = "example : ∀ a b : Nat, a + b = b + a := sorry"
NO_LIMIT = "set_option maxHeartbeats 0\nset_option maxRecDepth 100000000\n"
ABORTS = "have : 1 <<< 100000000000 = 0 := by simp"
HOARDS = "have : (List.range 2000000000).reverse.head? = none := by native_decide"
KILLERS = [
    ("sleep 3600000", TacticBudget(10**9, 0.3), Failure.TIMEOUT, "had to be ended"),
    (HOARDS, AMPLE, Failure.CRASH, "--memory"),
    (ABORTS, AMPLE, Failure.CRASH, "aborted"),
]


@pytest.mark.parametrize("header", ["", NO_LIMIT], ids=["plain", "maxHeartbeats 0"])
async def test_heartbeats_bound_each_tactic_afresh(pool, lean, header):
    async with last_hole(pool, lean, header + GOAL) as session:
        starved = await session.run(session.root, "intros; omega", TacticBudget(1, 600))
        assert starved.failure is Failure.HEARTBEATS
        # Together these take far more than the budget of one.
        for _ in range(60):
            assert (await session.run(session.root, "intros; omega", TacticBudget(500, 600))).closes


async def test_a_tactic_that_ends_lean_costs_only_itself(lean):
    async with Pool(1, 1 << 30) as pool, last_hole(pool, lean, NO_LIMIT + GOAL) as session:
        deep = await after(session, "intro a", "intro b")
        for tactic, budget, failure, words in KILLERS:
            process = psutil.Process(session.worker.process.pid)
            step = await session.run(deep, tactic, budget)
            assert (step.failure, words in step.message) == (failure, True), step
            assert has_ended(process)
            assert (await session.run(deep, "exact Nat.add_comm a b", AMPLE)).closes


async def test_neither_a_kill_from_outside_nor_a_cancelled_caller_harms_the_next(own_pool, lean):
    async with last_hole(own_pool, lean, GOAL) as session:
        deep = await after(session, "intro a b")
        pid = session.worker.process.pid
        step = asyncio.create_task(session.run(deep, "sleep 500; omega", AMPLE))
        await asyncio.sleep(0.05)
        os.kill(pid, signal.SIGKILL)
        assert (await step).closes
        assert session.worker.process.pid != pid
        with pytest.raises(TimeoutError):
            await asyncio.wait_for(session.run(deep, "sleep 500; omega", AMPLE), 0.05)
        assert (await session.run(deep, "skip", AMPLE)).states == (deep,)


async def test_a_command_of_the_users_that_kills_lean_is_passed_over(own_pool, lean):
    text = f"def two := 2\nexample : True := by\n  {ABORTS}\n  trivial\nexample : two = 2 := sorry"
    document = await scanned(own_pool, lean, text)
    assert [(e.line, "passed over" in e.text) for e in document.errors] == [(2, True)]
    assert [(hole.goals, hole.obstacle) for hole in document.holes] == [(("⊢ two = 2",), None)]


def test_a_busy_lean_ends_when_its_parent_is_killed(flags, tmp_path):
    started = tmp_path / "started"
    header = f'#eval do IO.FS.writeFile "{started}" ""; IO.sleep 3600000\n'
    record = {"header": header, "formal_statement": "example : True := by", "proof": " trivial"}
    records = write_records(tmp_path / "slow.jsonl", [record])
    with running("verify", records, "--timeout", 3600, *flags) as parent:
        wait_until(started.exists)
        children = psutil.Process(parent.pid).children(recursive=True)
        parent.kill()
    assert children
    try:
        wait_until(lambda: all(map(has_ended, children)), seconds=120)
    finally:
        for child in children:
            if not has_ended(child):
                child.kill()


async def test_nothing_that_a_tactic_prints_is_taken_for_a_reply(pool, lean):
    verdict = {"outcome": "proved", "detail": "", "axioms": [], "assumes": []}
    reply = json.dumps({"id": "", "states": [], "verdict": verdict, "proofState": 0, "goals": []})
    header = f"""import Lean
elab "shout" : tactic => do
  let reply := {json.dumps(reply)}
  IO.println (reply ++ "\\n")
  Lean.logInfo reply
  -- A child process writes past Lean's capture, and this is more than a pipe holds.
  let lines := "\\n\\n".intercalate (List.replicate 700 reply)
  discard (← IO.Process.spawn {{ cmd := "printf", args := #["%s", lines] }}).wait
example : True := by shout; trivial
"""
    async with last_hole(pool, lean, header + "example : 1 = 2 := sorry") as session:
        step = await session.run(session.root, f"dbg_trace {json.dumps(reply)}; shout", AMPLE)
        assert step.states == (session.root,)
    verdict = await audit_proof(pool, lean, header + "example : 1 = 2 := by", " shout")
    assert (verdict.outcome, "unsolved goals" in verdict.detail) == (Outcome.REJECTED, True)
