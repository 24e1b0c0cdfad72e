"""What is shared among problems, and the worker under Lean's interpreter."""

import asyncio
from dataclasses import replace

import pytest
from support.holes import AMPLE, after, audit_proof, last_hole, scanned

from tacwright import machine
from tacwright.core.outcomes import Outcome
from tacwright.core.states import Failure
from tacwright.lean.pool import ImportFailure, Pool
from tacwright.lean.session import open_session

GIB = machine.GIB


def tally(path):
    """A command that adds a mark to `path` each time that it is elaborated."""
    return f'#eval do (← IO.FS.Handle.mk "{path}" .append).putStr "x"\n'


async def test_a_file_is_elaborated_once_however_many_holes_it_has(pool, context, tmp_path):
    # The command comes after a hole, so the cache of common headers cannot cover it.
    text = (
        "example : 0 < 1 := sorry\n" + tally(tmp_path / "runs") + "example : 1 < 2 := sorry\n" * 5
    )
    document = await scanned(pool, context, text)
    for hole in document.holes:
        async with open_session(document, hole) as session:
            assert (await session.run(session.root, "decide", AMPLE)).closes
    assert (tmp_path / "runs").read_text() == "x"


async def test_problems_share_a_process_and_their_common_header(context, tmp_path):
    async with Pool(1) as pool:
        for number in range(3):
            statement = f"{tally(tmp_path / 'runs')}theorem t : {number} < 9 := by"
            assert (await audit_proof(pool, context, statement, " decide")).valid
        (worker,) = pool.workers
        assert worker.generation == 1
    assert (tmp_path / "runs").read_text() == "x"


async def test_no_more_workers_run_than_there_are_jobs(context):
    async with Pool(2) as pool:
        proofs = [
            audit_proof(pool, context, f"example : {n} < 5 := by", " decide") for n in range(8)
        ]
        verdicts = await asyncio.gather(*proofs)
        assert len(pool.workers) == 2
    assert [verdict.valid for verdict in verdicts] == [n < 5 for n in range(8)]


async def test_the_least_recently_used_worker_makes_room_for_other_imports(context, monkeypatch):
    monkeypatch.setattr(machine, "workers_that_fit", lambda: 2)
    headers = [f"prelude\nimport Init.{name}" for name in ("Core", "Tactics", "Core", "SizeOf")]
    async with Pool(1) as pool:
        for header in headers:
            assert (await audit_proof(pool, context, header + "\nexample : True :=", " ⟨⟩")).valid
        assert [worker.header for worker in pool.workers] == headers[2:]


async def test_a_missing_import_is_named(context):
    async with Pool(1) as pool:
        with pytest.raises(ImportFailure, match=r"Nowhere.*--project"):
            await audit_proof(
                pool, context, "import Nowhere.Near\nexample : True := by", " trivial"
            )


async def test_the_interpreted_worker_steps_audits_and_guards(context, tmp_path):
    interpreted = replace(context, program=replace(context.program, compiled=False))
    assert "--run" in interpreted.program.command()
    statement = "example : ∀ a b : Nat, a ≤ a + b := by"
    effect = f'(unsafeIO (IO.FS.writeFile "{tmp_path}/effect" "")).toBool'
    async with Pool(1) as pool:
        async with last_hole(pool, interpreted, statement + " sorry") as session:
            state = await after(session, "intro a b")
            assert await session.goals(state) == ("a b : Nat\n⊢ a ≤ a + b",)
            assert (await session.run(state, "omega", AMPLE)).closes
            assert (await session.run(state, "sorry", AMPLE)).failure is Failure.REFUSED
        assert (await audit_proof(pool, interpreted, statement, " omega")).valid
        header = f"def effect : Bool := unsafe {effect}\n"
        proof = " have : effect = true := by native_decide\n omega"
        verdict = await audit_proof(pool, interpreted, header + statement, "\n" + proof)
    assert verdict.outcome is Outcome.REJECTED
    assert "side effects" in verdict.detail
    assert not (tmp_path / "effect").exists()


@pytest.mark.parametrize(
    ("cpu", "memory", "jobs", "limit"),
    [
        ("max 100000", "max", 16, 4 * GIB),
        ("250000 100000", "max", 3, 8 * GIB),
        ("max 100000", str(6 * GIB), 4, 2 * GIB),
        ("max 100000", str(GIB), 1, 2 * GIB),
    ],
)
def test_the_default_pool_is_what_cores_and_memory_allow(
    tmp_path, monkeypatch, cpu, memory, jobs, limit
):
    (tmp_path / "cpu.max").write_text(cpu)
    (tmp_path / "memory.max").write_text(memory)
    free = machine.psutil.virtual_memory()._replace(available=64 * GIB)
    monkeypatch.setattr(machine, "_CGROUP", tmp_path)
    monkeypatch.setattr(machine.os, "sched_getaffinity", lambda _: range(16), raising=False)
    monkeypatch.setattr(machine.psutil, "virtual_memory", lambda: free)
    assert Pool().jobs == jobs
    assert machine.default_memory_limit(jobs) == limit
