"""Heartbeats, the cancel token and the watchdog, and what is left when a worker dies."""

import asyncio
import json
import os
import signal
import sys
from random import Random

import psutil
import pytest
from support.commands import has_ended, running, wait_until, write_records
from support.holes import AMPLE, after, audit_proof, last_hole, scanned

from tacwright.core.outcomes import Outcome
from tacwright.core.problem import Problem
from tacwright.core.states import Candidate, Failure, TacticBudget
from tacwright.lean import pool as pools
from tacwright.lean import process
from tacwright.lean.memory import private_memory
from tacwright.lean.pool import Pool
from tacwright.lean.process import MissingPart
from tacwright.lean.targets import ProblemTarget, proof_text
from tacwright.search.best_first import SearchSettings, best_first

GOAL = "example : ∀ a b : Nat, a + b = b + a := sorry"
NO_LIMIT = "set_option maxHeartbeats 0\nset_option maxRecDepth 100000000\n"
BRIEF = TacticBudget(heartbeats=10**9, seconds=0.3)
SPINS = "repeat skip"
SLEEPS = "sleep 3600000"
ABORTS = "have : 1 <<< 100000000000 = 0 := by simp"
HOARDS = "have : (List.range 2000000000).reverse.head? = none := by native_decide"

either_header = pytest.mark.parametrize("header", ["", NO_LIMIT], ids=["plain", "maxHeartbeats 0"])


@pytest.fixture
async def own_pool():
    async with Pool(1) as own:
        yield own


@pytest.fixture
def patient_watchdog(monkeypatch):
    """On a busy machine Lean can be slow to notice the cancel token."""
    monkeypatch.setattr(process, "GRACE_SECONDS", 600)


@either_header
async def test_heartbeats_bound_each_tactic_afresh(pool, context, header):
    async with last_hole(pool, context, header + GOAL) as session:
        starved = await session.run(session.root, "intros; omega", TacticBudget(1, 600))
        assert starved.failure is Failure.HEARTBEATS
        # Together these take far more than the budget of one.
        for _ in range(60):
            assert (await session.run(session.root, "intros; omega", TacticBudget(500, 600))).closes


async def test_heartbeats_bound_a_whole_proof_whose_header_lifts_them(
    own_pool, context, monkeypatch
):
    monkeypatch.setattr(pools, "FALLBACK_HEARTBEATS", 200)
    statement = NO_LIMIT + "example (a b : Nat) : a + b = a * b := by"
    verdict = await audit_proof(own_pool, context, statement, " repeat rw [Nat.add_comm]")
    assert verdict.outcome is Outcome.TIMEOUT
    assert "heartbeats" in verdict.detail


@either_header
async def test_the_cancel_token_stops_a_tactic_and_spares_the_process(
    pool, context, header, patient_watchdog
):
    async with last_hole(pool, context, header + GOAL) as session:
        pid = session.worker.process.pid
        assert (await session.run(session.root, SPINS, BRIEF)).failure is Failure.TIMEOUT
        assert (await session.run(session.root, "exact Nat.add_comm", AMPLE)).closes
        assert session.worker.process.pid == pid


async def test_a_cancelled_caller_frees_the_worker(pool, context, patient_watchdog):
    async with last_hole(pool, context, NO_LIMIT + GOAL) as session:
        pid = session.worker.process.pid
        with pytest.raises(TimeoutError):
            await asyncio.wait_for(session.run(session.root, SPINS, TacticBudget(10**9, 3600)), 0.3)
        assert (await session.run(session.root, "exact Nat.add_comm", AMPLE)).closes
        assert session.worker.process.pid == pid


@pytest.mark.parametrize(
    ("tactic", "budget", "failure", "words"),
    [
        (SLEEPS, BRIEF, Failure.TIMEOUT, "had to be ended"),
        (HOARDS, AMPLE, Failure.CRASH, "--memory"),
        (ABORTS, AMPLE, Failure.CRASH, "aborted"),
    ],
    ids=["time", "memory", "abort"],
)
async def test_a_tactic_that_ends_the_worker_costs_only_itself(
    context, tactic, budget, failure, words
):
    async with Pool(1, 600 << 20) as pool, last_hole(pool, context, NO_LIMIT + GOAL) as session:
        deep = await after(session, "intro a", "intro b", "have h : a = a := rfl")
        goals, lean = await session.goals(deep), psutil.Process(session.worker.process.pid)
        step = await session.run(deep, tactic, budget)
        assert step.failure is failure
        assert words in step.message
        assert has_ended(lean)
        assert await session.goals(deep) == goals
        assert (await session.run(deep, "exact Nat.add_comm a b", AMPLE)).closes


async def test_a_kill_from_outside_is_not_blamed_on_the_tactic(own_pool, context):
    async with last_hole(own_pool, context, GOAL) as session:
        deep = await after(session, "intro a", "intro b")
        pid = session.worker.process.pid
        step = asyncio.create_task(session.run(deep, "sleep 500; omega", AMPLE))
        await asyncio.sleep(0.05)
        os.kill(pid, signal.SIGKILL)
        assert (await step).closes
        assert session.worker.process.pid != pid


async def test_a_search_goes_on_past_a_tactic_that_kills_its_worker(own_pool, context):
    class Policy:
        async def propose(self, session, state, random, usage):
            for tactic in [ABORTS, "exact Nat.add_comm a b"] if state.path else ["intro a b"]:
                yield Candidate(tactic, -1.0)

    target = ProblemTarget(own_pool, context, Problem("p", "", GOAL.replace("sorry", "by")))
    async with target.open() as session:
        attempt = await best_first(
            session,
            Policy(),
            lambda proof: target.audit(session, proof),
            SearchSettings(tactic=AMPLE),
            random=Random(0),
        )
    assert attempt.verdict.outcome is Outcome.PROVED
    assert proof_text(attempt.proof) == "\n  intro a b\n  exact Nat.add_comm a b"
    assert Failure.CRASH in [edge.step.failure for edge in attempt.graph.edges]


async def test_a_command_of_the_users_that_kills_lean_is_passed_over(own_pool, context):
    text = f"def two := 2\nexample : True := by\n  {ABORTS}\n  trivial\nexample : two = 2 := sorry"
    document = await scanned(own_pool, context, text)
    assert [(e.line, "passed over" in e.text) for e in document.errors] == [(2, True)]
    assert [(hole.goals, hole.obstacle) for hole in document.holes] == [(("⊢ two = 2",), None)]


def test_a_busy_worker_ends_when_its_parent_is_killed(context, tmp_path):
    started = tmp_path / "started"
    header = f'#eval do IO.FS.writeFile "{started}" ""; IO.sleep 3600000\n'
    record = {"header": header, "formal_statement": "example : True := by", "proof": " trivial"}
    records = write_records(tmp_path / "slow.jsonl", [record])
    with running("verify", records, "--timeout", 3600) as parent:
        wait_until(started.exists)
        (worker,) = psutil.Process(parent.pid).children()
        parent.kill()
    try:
        wait_until(lambda: has_ended(worker), seconds=120)
    finally:
        if not has_ended(worker):
            worker.kill()


async def test_nothing_that_a_tactic_prints_is_taken_for_a_reply(pool, context):
    verdict = {"outcome": "proved", "detail": "", "axioms": [], "assumes": []}
    reply = json.dumps({"id": "", "states": [], "suggestions": [], "verdict": verdict})
    header = f"""import Lean
elab "shout" : tactic => do
  let reply := {json.dumps(reply)}
  IO.println reply
  -- A child process writes past Lean's capture, and this is more than a pipe holds.
  for _ in [0:3] do
    let lines := "\\n".intercalate (List.replicate 500 reply)
    discard (← IO.Process.spawn {{ cmd := "echo", args := #[lines] }}).wait
"""
    async with last_hole(pool, context, header + "example : 1 = 2 := sorry") as session:
        step = await session.run(session.root, f"dbg_trace {json.dumps(reply)}; shout", AMPLE)
        assert step.states == (session.root,)
    verdict = await audit_proof(pool, context, header + "example : 1 = 2 := by", " shout")
    assert verdict.outcome is Outcome.REJECTED
    assert "unsolved goals" in verdict.detail


@pytest.mark.skipif(sys.platform != "linux", reason="the worker has its own heap only there")
async def test_the_memory_that_one_tactic_took_is_given_back(own_pool, context):
    # The list takes 320 MB, and is the same when it is built on pages that were given back.
    hungry = "have : (List.range 10000000).foldl (· + ·) 0 = 49999995000000 := by native_decide"
    async with last_hole(own_pool, context, GOAL) as session:
        (worker,) = own_pool.workers
        lean = psutil.Process(worker.process.pid)
        before = private_memory(lean)
        for word in ("have", "have again"):
            step = await session.run(session.root, hungry.replace("have", word), AMPLE)
            assert step.failure is Failure.REFUSED  # For its axiom, so the sum was right.
            assert private_memory(lean) - before < 220e6


@pytest.mark.skipif(sys.platform != "linux", reason="it is glibc that would keep them")
async def test_requests_that_were_answered_take_no_memory(own_pool, context):
    request = {"op": "unknown", "padding": ["." * length for length in range(500)]}
    async with last_hole(own_pool, context, GOAL):
        (worker,) = own_pool.workers
        lean = psutil.Process(worker.process.pid)
        before = private_memory(lean)
        for _ in range(500):  # These hold 60 MB.
            with pytest.raises(MissingPart):
                await worker.process.call(request, 600)
        assert private_memory(lean) - before < 20e6
