"""Given scripts are laid out in their holes and audited there, by real Lean."""

import asyncio
from dataclasses import replace
from pathlib import Path

import pytest
from support.holes import scanned
from support.stock import stock_complaints

from tacwright.core.outcomes import Outcome, Verdict
from tacwright.core.settings import ProveSettings
from tacwright.core.states import Proof
from tacwright.fill.job import FileJob
from tacwright.fill.results import Progress
from tacwright.fill.schedule import HoleScheduler, Located
from tacwright.fill.source import Source
from tacwright.lean.audit import Allowances
from tacwright.lean.pool import Pool
from tacwright.provers import open_prover
from tacwright.search.attempt import Attempt

TWO_STEPS = "refine ⟨?_, ?_⟩\nall_goals decide"
BOTH = "1 < 2 ∧ 2 < 3"
LONG = "exact " + "id <| " * 14 + "trivial"

LAYOUTS = {
    "own line": (
        f"example : {BOTH} := by\n    sorry -- to do",
        f"example : {BOTH} := by\n    refine ⟨?_, ?_⟩\n    all_goals decide -- to do",
    ),
    "after by": (
        f"example :\n    {BOTH} := by sorry",
        f"example :\n    {BOTH} := by \n  refine ⟨?_, ?_⟩\n  all_goals decide",
    ),
    "term": (
        f"example : {BOTH} := sorry",
        f"example : {BOTH} := by\n  refine ⟨?_, ?_⟩\n  all_goals decide",
    ),
    "have": (
        f"example : True := by\n  · have : {BOTH} := sorry\n    trivial",
        f"example : True := by\n  · have : {BOTH} := by\n      refine ⟨?_, ?_⟩\n"
        "      all_goals decide\n    trivial",
    ),
    "bullet": (
        f"example : {BOTH} := by\n  · sorry",
        f"example : {BOTH} := by\n  · refine ⟨?_, ?_⟩\n    all_goals decide",
    ),
    "argument": (
        f"example : {BOTH} :=\n  id sorry",
        f"example : {BOTH} :=\n  id (by\n    refine ⟨?_, ?_⟩\n    all_goals decide)",
    ),
    "goals behind it": (
        f"example : ({BOTH}) ∧ 3 < 4 := by\n  constructor\n  sorry\n  decide",
        f"example : ({BOTH}) ∧ 3 < 4 := by\n  constructor\n  · refine ⟨?_, ?_⟩\n"
        "    all_goals decide\n  decide",
    ),
    "after a combinator": (
        f"example : {BOTH} := by\n  skip <;> sorry",
        f"example : {BOTH} := by\n  skip <;> (refine ⟨?_, ?_⟩\n            all_goals decide)",
    ),
}


async def fill(pool, context, text, *scripts, **options):
    """Offers each hole its script, unless that is None."""
    source, settings = Source(Path("A.lean"), text), ProveSettings(**options)
    job = FileJob(source, await scanned(pool, context, source.text), settings)
    allow = Allowances(settings.allow_native, settings.assume_sorried)
    for hole, script in zip(job.document.holes, scripts, strict=True):
        if script is not None:
            async with job.document.lease() as worker:
                job.settle(hole, await job.offer(worker, hole, [script.split("\n")], allow))
    return await job.conclude()


@pytest.mark.parametrize(("before", "after"), LAYOUTS.values(), ids=LAYOUTS)
async def test_a_block_is_indented_to_fit(pool, context, before, after):
    assert (await fill(pool, context, before, TWO_STEPS)).edited == after


def test_stock_lean_accepts_those_layouts(context):
    assert stock_complaints(context, "\n".join(after for _, after in LAYOUTS.values())) == []


@pytest.mark.parametrize(
    "script", ["-- First.\nconstructor -- Last.", "/- a /- b -/ -/ constructor\n/- c -/\n"]
)
async def test_comments_around_a_script_are_left_out(pool, context, script):
    result = await fill(pool, context, "example : True := id sorry", script)
    assert result.edited == "example : True := id (by constructor)"


async def test_a_tactic_too_long_for_its_line_gets_the_next(pool, context):
    result = await fill(pool, context, "theorem t : True := sorry", LONG)
    assert result.edited == f"theorem t : True := by\n  {LONG}"


async def test_two_blocks_on_one_line_do_not_disturb_each_other(pool, context):
    text = f"theorem 𝔱 : ({BOTH}) ∧ ({BOTH}) := ⟨sorry, sorry⟩\n"
    result = await fill(pool, context, text, TWO_STEPS, TWO_STEPS)
    assert [hole.complete for hole in result.holes] == [True, True]
    assert stock_complaints(context, result.edited) == []


@pytest.mark.parametrize(
    ("text", "script", "words"),
    [
        ("example : 2 < 1 := sorry", "decide", "false"),
        ("example : 2 < 1 := by sorry", "skip", "unsolved goals"),
        ("example : 2 < 1 := by sorry", "admit", "sorry"),
        ("theorem l : 2 < 1 := sorry\nexample : 2 < 1 := sorry", "exact l", "`l`"),
        ("theorem l : 2 < 1 := rfl\nexample : 2 < 1 := sorry", "exact l", "has an error"),
        ("theorem t (n : Nat) : 2 < 1 := sorry", "exact t n", "termination"),
        ("example : 1 < 2 := sorry", "native_decide", "--allow-native"),
        ("example : 1 < 2 := sorry", "set_option debug.skipKernelTC true in decide", "refused"),
        ("example : 1 < 2 := by\n  sorry", "decide\naxiom a : False", "where its declaration ends"),
        (
            "example : 1 < 2 ∧ 2 < 1 := ⟨sorry, by decide⟩",
            "decide, by sorry⟩ --",
            "declaration ends",
        ),
        ("example : 1 < 2 ∧ True ∧ True := ⟨sorry, trivial⟩", "decide, trivial", "as a unit"),
        (
            "set_option debug.skipKernelTC true\nexample : 2 < 1 := sorry",
            "decide +kernel",
            "kernel refuses",
        ),
        (
            "variable (h : 0 < 5)\ndef x : Fin 5 := ⟨0, sorry⟩",
            "exact h",
            "changes the signature of `x`",
        ),
    ],
)
async def test_an_edit_that_fails_the_audit_is_not_made(pool, context, text, script, words):
    result = await fill(pool, context, text, *[None] * (text.count("sorry") - 1), script)
    assert (result.holes[-1].outcome, result.holes[-1].proof) == (Outcome.REJECTED, None)
    assert words in result.holes[-1].detail
    assert result.edited == text


async def test_a_hole_is_judged_apart_from_the_sorry_and_the_error_beside_it(pool, context):
    text = (
        "theorem a : 2 < 1 ∧ 1 < 2 := ⟨sorry, sorry⟩\n"
        "theorem b : 2 < 1 ∧ 1 < 2 := ⟨by decide, sorry⟩\n"
        "theorem c : 0 < 1 ∧ 1 < 2 := ⟨by decide, sorry⟩\n"
    )
    result = await fill(pool, context, text, None, "decide", "decide", "decide")
    assert [(hole.outcome, hole.complete) for hole in result.holes[1:]] == [
        (Outcome.PROVED, False),
        (Outcome.PROVED, False),
        (Outcome.PROVED, True),
    ]


async def test_an_edit_that_breaks_later_text_is_dropped_and_the_rest_kept(pool, context):
    text = (
        "theorem a : 0 < 1 := sorry\ntheorem b : 1 < 2 := sorry\ntheorem c : 2 < 3 := sorry\n"
        "/-- info: 'b' depends on axioms: [sorryAx] -/\n#guard_msgs in #print axioms b\n"
    )
    result = await fill(pool, context, text, "decide", "decide", "decide")
    assert [hole.outcome for hole in result.holes] == ["proved", "rejected", "proved"]
    assert "breaks later text" in result.holes[1].detail
    assert stock_complaints(context, result.edited) == ["2: declaration uses `sorry`"]


async def test_a_proof_falls_with_the_dropped_edit_that_it_rests_on(pool, context):
    text = (
        "theorem a : 1 < 2 := sorry\ntheorem b : 1 < 2 := sorry\n"
        "/-- info: 'a' depends on axioms: [sorryAx] -/\n#guard_msgs in #print axioms a\n"
    )
    result = await fill(pool, context, text, "decide", "exact a")
    assert [hole.outcome for hole in result.holes] == ["rejected", "rejected"]
    assert result.edited == text


async def test_a_hole_is_tried_again_once_a_lemma_before_it_has_been_proved(context, tmp_path):
    """The lemma's search is held up until that of its user has run out of time."""
    text = (
        "opaque G : {n : Nat // n = 0} := ⟨0, rfl⟩\n"
        "theorem zero : G.1 = 0 := sorry\ntheorem user : G.1 = 0 := sorry\n"
    )
    failed, tries = asyncio.Event(), []

    class Slow:
        async def attempt(self, target, turn, usage):
            tries.append(name := target.hole.declaration)
            if name == "zero":
                await failed.wait()
            elif not failed.is_set():
                return Attempt(Verdict(Outcome.TIMEOUT), seconds=turn.seconds)
            proof = Proof("exact G.2" if name == "zero" else "exact zero")
            async with target.open() as session:
                return Attempt(await target.audit(session, proof), proof)

    class Watching(Progress):
        def searched(self, *_):
            failed.set()

    settings = ProveSettings(jobs=2, expansions=1, policy="portfolio")
    async with open_prover(settings, print) as bundle, Pool(2) as pool:
        scheduler = HoleScheduler(pool, replace(bundle, prover=Slow()), settings, Watching())
        (result,) = await scheduler.run([Located(Source(tmp_path / "A.lean", text), context)])
    assert [hole.outcome for hole in result.holes] == [Outcome.PROVED] * 2
    assert sorted(tries) == ["user", "user", "zero"]
