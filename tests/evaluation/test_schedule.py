"""Which attempts are made, with a scripted prover in place of Lean."""

import asyncio
import tracemalloc
from contextlib import asynccontextmanager
from types import SimpleNamespace

import pytest
from support.commands import write_records
from support.projects import write_files
from support.runs import LETTERS

from tacwright import TacwrightError, evaluate_async, report
from tacwright.core.errors import ModelUnavailable
from tacwright.core.outcomes import Verdict
from tacwright.core.states import Proof
from tacwright.lean.locate import Locator
from tacwright.lean.pool import ImportFailure
from tacwright.provers import ProverBundle
from tacwright.search.attempt import Attempt


def records(*names, split="test"):
    return [
        {"id": name, "split": split, "formal_statement": f"theorem {name} : True := by"}
        for name in names
    ]


@pytest.fixture
def bench(tmp_path, monkeypatch):
    """`bench.script(id, turn)` gives a letter of `LETTERS`, or raises."""
    bench = SimpleNamespace(made=[], script=lambda name, turn: "t", folder=tmp_path / "run")
    bench.dataset = write_records(tmp_path / "set.jsonl", records("a", "b", "c"))

    async def attempt(target, turn, usage):
        name = (await target.problem(None)).id
        bench.made.append(f"{name}{turn.number}")
        await asyncio.sleep(0)
        letter = bench.script(name, turn)
        letter = await letter if asyncio.iscoroutine(letter) else letter
        return Attempt(Verdict(LETTERS[letter]), Proof("trivial") if letter in "PD" else None)

    @asynccontextmanager
    async def open_prover(settings, *_):
        yield ProverBundle(
            SimpleNamespace(attempt=attempt), SimpleNamespace(describe=dict), settings
        )

    async def run(**options):
        bench.made.clear()
        return await evaluate_async(bench.dataset, run=bench.folder, **{"jobs": 1, **options})

    monkeypatch.setattr("tacwright.executors.local.open_prover", open_prover)
    bench.run = run
    return bench


async def test_every_pass_runs_and_more_passes_extend_the_run(bench):
    bench.script = lambda name, turn: "P"
    assert (await bench.run(passes=2))["attempts"] == 6
    assert bench.made == ["a0", "a1", "b0", "b1", "c0", "c1"]
    assert (await bench.run(passes=2))["attempts"] == 6
    assert bench.made == []
    summary = await bench.run(passes=3, concurrency=5)
    assert (summary["attempts"], summary["passes"], len(summary["sittings"])) == (9, 3, 2)
    assert sorted(bench.made) == ["a2", "b2", "c2"]
    with pytest.raises(TacwrightError, match="--passes was 3 and is now 2"):
        await bench.run(passes=2)


async def test_passes_share_a_charged_memo_with_their_own_problem_only(bench):
    turns = {}
    bench.script = lambda name, turn: turns.setdefault((name, turn.number), turn) and "t"
    await bench.run(passes=2, seed=7, timeout=3)
    assert turns["a", 0].memo is turns["a", 1].memo is not turns["b", 0].memo
    assert {(t.seed, t.seconds, t.memo.charged) for t in turns.values()} == {(7, 3, True)}


async def test_the_passes_of_few_problems_run_side_by_side(bench):
    everyone = asyncio.Barrier(12)

    async def script(name, turn):
        await asyncio.wait_for(everyone.wait(), 300)
        return "t"

    bench.script = script
    assert (await bench.run(passes=4, concurrency=12))["attempts"] == 12


async def test_stop_early_leaves_a_settled_problem(bench):
    bench.script = lambda name, turn: {"a": "tPPP", "b": "DDDD", "c": "tttP"}[name][turn.number]
    summary = await bench.run(passes=3, stop_early=True)
    assert bench.made == ["a0", "a1", "b0", "c0", "c1", "c2"]
    assert (summary["complete"], summary["pass_at_k"], summary["proved"]) == (True, None, 1)
    assert (await bench.run(passes=4, stop_early=True))["proved"] == 2
    assert bench.made == ["c3"]


async def test_a_pass_that_stop_early_cuts_short_is_not_recorded(bench):
    async def script(name, turn):
        while not (turn.number or turn.stop()):
            await asyncio.sleep(0)
        return "tP"[turn.number]

    bench.script = script
    summary = await bench.run(passes=2, stop_early=True, concurrency=6)
    assert (summary["outcomes"], summary["complete"]) == ({"proved": 3}, True)


async def test_failures_of_the_machinery_are_replaced(bench):
    bench.script = lambda name, turn: {"a": "P!", "b": "mu", "c": "tt"}[name][turn.number]
    summary = await bench.run(passes=2)
    assert (summary["complete"], summary["infrastructure_failures"]) == (False, 3)
    bench.script = lambda name, turn: "t"
    summary = await bench.run(passes=2)
    assert bench.made == ["a1", "b0", "b1"]
    assert (summary["complete"], summary["outcomes"]) == (True, {"proved": 1, "timeout": 5})


async def test_a_model_that_goes_down_stops_the_run_and_records_nothing_unfinished(bench):
    async def script(name, turn):
        if name == "b":
            await asyncio.Event().wait()
        if name == "c":
            raise ModelUnavailable("it is down")
        return "P"

    bench.script = script
    with pytest.raises(ModelUnavailable):
        await bench.run(concurrency=2)
    (summary,) = report(bench.folder)
    assert (summary["outcomes"], summary["attempts_left"]) == ({"proved": 1}, 2)


async def test_missing_imports_are_an_error_after_the_other_problems(bench):
    def script(name, turn):
        if name != "b":
            raise ImportFailure("no Mathlib")
        return "P"

    bench.script = script
    with pytest.raises(TacwrightError, match="a and 1 more could not be attempted: no Mathlib"):
        await bench.run(passes=2)
    assert report(bench.folder)[0]["outcomes"] == {"proved": 2}


async def test_split_and_limit(bench):
    write_records(bench.dataset, records("a", split="valid") + records("b", "c", "d"))
    with pytest.raises(TacwrightError, match="in --split train; its splits are test, valid"):
        await bench.run(split="train")
    assert (await bench.run(split="Test", limit=2))["problems"] == 2
    assert bench.made == ["b0", "c0"]


async def test_a_changed_dataset_is_refused_and_a_moved_one_is_not(bench):
    await bench.run()
    bench.dataset = bench.dataset.rename(bench.dataset.with_name("moved.jsonl"))
    assert (await bench.run(passes=2))["attempts"] == 6
    write_records(bench.dataset, records("a", "b"))
    with pytest.raises(TacwrightError, match="the dataset's hash was"):
        await bench.run(passes=3)
    assert report(bench.folder)[0]["passes"] == 2


async def test_the_files_of_a_moved_folder_are_located_where_they_now_are(
    bench, tmp_path, monkeypatch, context
):
    asked = []
    monkeypatch.setattr(Locator, "context", lambda _, near: asked.append(near) or context)
    bench.dataset = write_files(tmp_path / "old", {"a.lean": "theorem a : True := sorry"})
    await bench.run()
    bench.dataset = bench.dataset.rename(tmp_path / "new")
    await bench.run(passes=2)
    assert asked[-1] == tmp_path / "new/a.lean"


async def test_a_run_with_no_attempt_takes_new_settings(bench):
    def script(name, turn):
        raise ModelUnavailable("no such model")

    bench.script = script
    with pytest.raises(ModelUnavailable):
        await bench.run(seed=1)
    bench.script = lambda name, turn: "t"
    summary = await bench.run(seed=2, limit=2)
    assert (summary["problems"], summary["attempts"], summary["settings"]["seed"]) == (2, 2, 2)


async def test_memory_does_not_grow_with_the_dataset(bench):
    held = {}

    def script(name, turn):
        bench.made.clear()
        if name in ("t100", "t1100"):
            held[name] = tracemalloc.get_traced_memory()[0]
        return "P"

    bench.script = script
    write_records(bench.dataset, records(*(f"t{n}" for n in range(1101))))
    tracemalloc.start()
    try:
        await bench.run()
    finally:
        tracemalloc.stop()
    assert held["t1100"] - held["t100"] < 100 * 1000
