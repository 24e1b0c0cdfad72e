"""Provers and targets on real Lean."""

import asyncio

import pytest

from tacwright.core.outcomes import Outcome
from tacwright.core.problem import Problem
from tacwright.core.script import script
from tacwright.core.settings import ProverSettings
from tacwright.core.states import Proof, TacticBudget
from tacwright.core.usage import Usage
from tacwright.datasets.problems import read_problems
from tacwright.lean.pool import Pool
from tacwright.lean.targets import ProblemTarget
from tacwright.provers import open_prover
from tacwright.search.attempt import Pass
from tacwright.search.tidy import tidy

DOUBLE = "def double : Nat → Nat\n  | 0 => 0\n  | n + 1 => double n + 2\n"


def target(pool, context, statement, header=""):
    return ProblemTarget(pool, context, Problem("t", header, f"theorem t {statement} := by"))


async def attempt(target, turn=None, **options):
    settings = ProverSettings(timeout=600, **{"expansions": 6, **options})
    async with open_prover(settings, print) as bundle:
        return await bundle.prover.attempt(target, turn or Pass(), Usage())


@pytest.mark.parametrize(
    ("header", "statement", "outcome"),
    [
        ("", "(n : Nat) (h : 1 < n) : n < 3", Outcome.DISPROVED),
        # Its conclusion is false, but so is its hypothesis, so the whole is true.
        ("", "(n : Nat) (h : n < 0) : 1 = 2", Outcome.PROVED),
        ("variable (n : Nat) (h : n = 0)\ninclude h\n", ": n = 1", Outcome.DISPROVED),
        ("axiom cheat : False\nopaque p : Prop\n", ": p", Outcome.EXHAUSTED),
        ("", ": nothing 1 = 2", Outcome.BROKEN_STATEMENT),
        ("def broken : Nat := true\n", ": 1 = 1", Outcome.BROKEN_STATEMENT),
    ],
)
async def test_outcomes_with_disprove(pool, context, header, statement, outcome):
    result = await attempt(target(pool, context, statement, header), disprove=True, expansions=3)
    assert result.verdict.outcome is outcome


@pytest.mark.parametrize("cheat", ["sorry", "exact cheat.elim", "intro h", "exact fun h => t h"])
async def test_a_disproof_is_audited_like_a_proof(pool, context, cheat):
    negation = target(pool, context, "(h : False) : 1 = 2", "axiom cheat : False\n").negation()
    async with negation.open() as session:
        assert await session.goals(session.root) == ("⊢ ¬(False → 1 = 2)",)
        assert (await negation.audit(session, Proof(cheat))).outcome is Outcome.REJECTED


async def test_a_seed_and_an_expansion_budget_repeat_a_search(pool, context):
    async def trace(seed):
        false = target(pool, context, "(n : Nat) : double n = 3 * n", DOUBLE)
        result = await attempt(false, Pass(seed=seed), expansions=2, width=10, without="tester")
        return [
            (edge.parent.goals, edge.step.tactic, edge.step.failure) for edge in result.graph.edges
        ]

    assert await trace(1) == await trace(1) != await trace(2)


async def test_the_portfolio_tries_each_closer_once_and_no_more(pool, context):
    hard = target(pool, context, "(n : Nat) : double n = 2 * n", DOUBLE)
    assert (await attempt(hard, policy="portfolio")).verdict.outcome is Outcome.EXHAUSTED
    assert (await attempt(hard)).verdict.valid


async def test_sessions_share_a_worker_and_survive_each_others_crashes(context):
    async def work(number):
        mine = target(pool, context, f"(n : Nat) : n = {number} → n + 1 = {number + 1}")
        async with mine.open() as session:
            state = (await session.run(session.root, "intro h", TacticBudget())).states[0]
            await everyone.wait()
            if number == 0:
                await session.worker.process.close()
            return (await session.run(state, "omega", TacticBudget())).closes

    everyone = asyncio.Barrier(4)
    async with Pool(1) as pool:
        pool.share(4)
        assert await asyncio.gather(*map(work, range(4))) == [True] * 4
        assert [worker.generation for worker in pool.workers] == [2]


async def test_tidying_drops_needless_steps_and_lemmas(pool, context):
    padded = Proof("have k : 1 = 1 := rfl", (Proof("simp [Nat.mul_comm, double, Nat.add_comm]"),))
    async with target(pool, context, ": double 0 = 0", DOUBLE).open() as session:
        assert script(await tidy(session, padded, TacticBudget(), 600)) == ["simp [double]"]


async def test_equal_problems_do_not_close_each_other(pool, context):
    one, other = (target(pool, context, ": 1 + 7 = 8") for _ in range(2))
    await one.hole()
    async with other.open() as session:
        held = set(session.worker.documents)
        one.close()
        one.close()
        assert set(session.worker.documents) == held
        assert (await session.run(session.root, "rfl", TacticBudget(seconds=600))).closes
        other.close()
        assert len(session.worker.documents) == len(held) - 1


async def test_a_theorem_after_an_indented_open_is_proved(pool, context, tmp_path):
    (tmp_path / "a.lean").write_text(
        "section\n  open Nat in -- why\n  set_option maxRecDepth 99 in\n"
        "  theorem t : succ 0 = 1 := sorry\nend\n"
    )
    (problem,) = read_problems(tmp_path)
    assert (await attempt(ProblemTarget(pool, context, problem), policy="portfolio")).verdict.valid


async def test_a_header_that_kills_lean_is_a_crash_and_not_a_broken_statement(context):
    async with Pool(1) as pool:
        doomed = target(pool, context, ": 1 = 1", "#eval (IO.Process.exit 3 : IO Unit)\n")
        assert (await attempt(doomed)).verdict.outcome is Outcome.CRASHED


async def test_a_header_cannot_read_the_key(context, monkeypatch):
    monkeypatch.setenv("TACWRIGHT_API_KEY", "hush")
    header = '#eval show IO Unit from do throw (.userError s!"{← IO.getEnv "TACWRIGHT_API_KEY"}")\n'
    async with Pool(1) as pool:
        verdict = (await attempt(target(pool, context, ": 1 = 1", header))).verdict
    assert verdict.detail == "1:0: none"
