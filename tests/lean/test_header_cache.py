"""A problem skips the known part of its header, and is judged as if it had not."""

import pytest
from support.holes import AMPLE, audit_proof

from tacwright.core.outcomes import Outcome
from tacwright.core.problem import Problem
from tacwright.core.states import Proof
from tacwright.core.target import Unworkable
from tacwright.lean.pool import Pool
from tacwright.lean.targets import ProblemTarget


def lemmas(name, count=12):
    return "".join(f"theorem {name}{n} : {n} = {n} := rfl\n" for n in range(count))


@pytest.fixture(scope="module")
async def pool():
    """One worker, so that each text meets the cached headers of those before it."""
    async with Pool(1) as alone:
        yield alone


async def opened(pool, context, header, statement="theorem t : True := by"):
    target = ProblemTarget(pool, context, Problem("t", header, statement))
    await target.hole()
    return target


def commands_read(target):
    return len(target._document.commands)


async def proves(target, tactic):
    async with target.open() as session:
        closes = (await session.run(session.root, tactic, AMPLE)).closes
        assert (await target.audit(session, Proof(tactic))).valid == closes
        return closes


async def test_a_problem_sees_all_before_it_and_nothing_after(pool, context):
    assert commands_read(await opened(pool, context, lemmas("a", 30))) == 32
    statement = "theorem t : 19 = 19 ∧ 20 = 20 := by"
    target = await opened(pool, context, lemmas("a", 20), statement)
    assert commands_read(target) <= 5
    assert (await target.hole()).line == 22
    assert await proves(target, "exact ⟨a19, rfl⟩")
    assert not await proves(target, "exact ⟨rfl, a20⟩")
    async with target.negation().open() as session:
        assert await session.goals(session.root) == ("⊢ ¬(19 = 19 ∧ 20 = 20)",)


async def test_a_header_that_differs_early_is_not_taken_for_a_known_one(pool, context):
    for value in (1, 2, 1):
        header = lemmas("b") + f"def x := {value}\n" + lemmas("c")
        target = await opened(pool, context, header, "theorem t : x = 1 := by")
        assert await proves(target, "rfl") == (value == 1)
        target.close()
    assert commands_read(target) <= 5


async def test_what_follows_a_known_command_can_still_extend_it(pool, context):
    header = lemmas("d") + "def x := 1\n"
    await opened(pool, context, header + lemmas("e"))
    assert await proves(
        await opened(pool, context, header + " + 1\n", "example : x = 2 := by"), "rfl"
    )


async def test_a_command_that_looks_far_ahead_is_not_skipped(pool, context):
    header = (
        'syntax (name := far) "maybe" (atomic((!"never" command)* "never"))? : command\n'
        "@[macro far] def ignore : Lean.Macro := fun _ => `(section)\n"
        f"maybe\n{lemmas('f')}"
    )
    statement = "theorem t : 0 = 0 := by"
    assert await proves(await opened(pool, context, header, statement), "exact f0")
    assert not await proves(await opened(pool, context, header + "never\n", statement), "exact f0")


async def test_a_fault_in_a_header_is_found_every_time(pool, context):
    header = lemmas("g") + "theorem wrong : 1 = 2 := rfl\n" + lemmas("h")
    for _ in range(2):
        with pytest.raises(Unworkable):
            await opened(pool, context, header)
        verdict = await audit_proof(pool, context, header + "theorem t : True := by", " trivial")
        assert (verdict.outcome, verdict.detail[:3]) == (Outcome.BROKEN_STATEMENT, "13:")


async def test_a_proof_cannot_rest_on_a_skipped_sorry(pool, context):
    statement = "theorem bad : False := sorry\n" + lemmas("i") + "theorem t : 1 = 2 := by"
    for _ in range(2):
        verdict = await audit_proof(pool, context, statement, " exact bad.elim")
        assert verdict.detail == "it rests on `bad`, which uses `sorry`"


async def test_a_proof_is_not_skipped_for_being_part_of_a_known_text(pool, context):
    statement, proof = lemmas("j") + "theorem t : True := by", " trivial\n" + lemmas("k")
    await opened(pool, context, statement + proof, "theorem u : True := by")
    verdict = await audit_proof(pool, context, statement, proof + "theorem u : True := trivial")
    assert "followed by text that is not part of it" in verdict.detail


async def test_a_new_process_finds_the_hole_that_its_forerunner_skipped_to(pool, context):
    await opened(pool, context, lemmas("l", 20))
    target = await opened(pool, context, lemmas("l", 15), "theorem t : 14 = 14 := by")
    assert commands_read(target) <= 5
    await pool.workers[-1].close()
    assert await proves(target, "exact l14")


async def test_a_header_outlasts_a_flood_of_other_commands(pool, context, tmp_path):
    tally = f'#eval do (← IO.FS.Handle.mk "{tmp_path / "runs"}" .append).putStr "x"\n'
    header = tally + lemmas("m") + tally
    await opened(pool, context, header)
    await audit_proof(pool, context, "section\nend\n" * 2100 + "example : True := by", " trivial")
    assert await proves(await opened(pool, context, header, "example : 0 = 0 := by"), "exact m0")
    assert (tmp_path / "runs").read_text() == "xx"
