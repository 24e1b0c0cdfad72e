"""`tacwright learn`, on a small project with real Lean."""

import json
import signal
from pathlib import Path
from types import SimpleNamespace

import pytest
from support.benchmarks import benchmark
from support.commands import json_lines, running, tacwright
from support.projects import lake_build, own_cache, write_files

from tacwright.builtin.weights import Weights, read_weights
from tacwright.core.errors import InputError
from tacwright.core.problem import Problem
from tacwright.core.settings import LEARNT_FILE
from tacwright.extraction.records import TacticStep
from tacwright.lean.targets import ProblemTarget
from tacwright.learning import timetable
from tacwright.learning.files import Wish, split_files
from tacwright.learning.iteration.recipe import IterateRecipe
from tacwright.learning.project import result
from tacwright.learning.project.conjectures import conjectures
from tacwright.learning.recipe_file import read_recipe
from tacwright.learning.sets import in_batches, open_set, problems_of
from tacwright.runs.reader import read_run
from tacwright.runs.trace import Trace

RECIPE = Path(result.__file__).with_name("recipe.toml")
OFF = ["grind", "grind-further", "simp-ring-laws", "laws", "lemmas", "premises", "reuse"]
UNTIMED = [
    "minutes=",
    "rounds=1",
    "search.expansions=1",
    "search.width=40",
    f"search.without={OFF}",
    f"evaluate.without={OFF}",
    "search.timeout=600",
    "evaluate.expansions=1",
    "evaluate.width=3",
    "evaluate.timeout=600",
    "conjectures.least_tactics=1",
    "filter.low=0.05",
    "filter.high=0.05",
    "train.rate=0.5",
]
"""A search may try just three tactics, so that what it proves depends on their order alone."""


def module(number):
    """Only `ac_rfl` proves the many. The last is beyond a search, but its inner goal is not."""
    lines = ["import App.Defs", f"theorem barred{number} : 0 ≤ unfinished + {number} := by omega"]
    for n in range(100 * number, 100 * number + 14):
        claim = f"a * b * (c + {n}) = (c + {n}) * (b * a)"
        lines.append(f"theorem fact{n} (a b c : Nat) : {claim} := by ac_rfl")
    lines.append(
        f"theorem hard{number} (n : Nat) : ∃ a, {number}007 * n < a ∧ a % 1009 = 5 := by\n"
        f"  refine ⟨1009 * (n * {number + 1}) + 5, ?_⟩\n  omega"
    )
    return "\n".join(lines) + "\n"


@pytest.fixture(scope="module")
def project(tmp_path_factory, context):
    files = {f"App/M{n}.lean": module(n) for n in range(1, 9)}
    files["App/Defs.lean"] = "def unfinished : Nat := sorry\n"
    files["lakefile.toml"] = 'name = "app"\n[[lean_lib]]\nname = "App"\n'
    folder = write_files(tmp_path_factory.mktemp("learn") / "my app", files)
    lake_build(context, folder, "App.Defs")
    return folder


def test_it_learns_resumes_and_leaves_weights_that_prove_uses(project, tmp_path, monkeypatch):
    (tmp_path / "cache").mkdir()
    monkeypatch.setenv("TACWRIGHT_CACHE", own_cache(tmp_path / "cache")["TACWRIGHT_CACHE"])
    write_files(tmp_path, {"blocked/torch.py": "raise ImportError('torch is not for this')"})
    monkeypatch.setenv("PYTHONPATH", str(tmp_path / "blocked"))
    command = ["learn", project, "--json", *(word for key in UNTIMED for word in ("--set", key))]
    with running(*command) as process:
        next(line for line in process.stderr if line.startswith("Round 1, choice"))
        process.send_signal(signal.SIGINT)
        assert process.wait() == 130
    assert not (project / LEARNT_FILE).exists()
    done = tacwright(*command)
    assert done.returncode == 0 and "Start, " not in done.stderr, done.stderr
    summary, last = json_lines(done.stdout)
    assert last["kept"] and last["before"] < last["after"] <= last["problems"]
    stages = summary["rounds"][0]["stages"]
    assert stages["trial"]["barely_provable"] and stages["pairs"]["pairs"]
    assert 0 < stages["selection"]["kept"] < stages["selection"]["steps"]

    run = Path(last["run"])
    with read_run(run) as pool, open_set(run, "test") as test, open_set(run, "validation") as check:
        files = [{problem.source for problem in problems_of(one)} for one in (pool, test, check)]
        tested = test.entry(1).problem
        assert not any("barred" in problem.id for problem in problems_of(pool))
    assert all(files) and sum(map(len, files)) == len(set.union(*files)) == 8
    shipped, learnt = read_weights(None), read_weights(project / LEARNT_FILE)
    assert learnt.success[: len(shipped.success)] == shipped.success != learnt.success

    (hole := project / "Hole.lean").write_text(f"{tested.statement} sorry\n")
    prove = ("prove", hole, "--expansions", 1, "--width", 3, "--timeout", 600)
    prove += tuple(word for name in OFF for word in ("--without", name))
    assert [tacwright(*prove, *flags).returncode for flags in ([], ["--no-learnt"])] == [0, 1]
    assert "points on the start" in tacwright("report", run).stdout

    learnt, ablated = benchmark("learning", run, "--theorems", 1, "--only", "ranking")
    assert (learnt["after"], ablated["arm"]) == (last["after"], "without ranking")


def test_with_next_to_no_time_it_still_ends_and_keeps_nothing_on_no_evidence(project, tmp_path):
    flags = ("--minutes", 0.01, "--run", tmp_path / "run", "--out", tmp_path / "w.json", "--json")
    done = tacwright("learn", project / "App", *flags)
    last = json_lines(done.stdout)[-1]
    assert done.returncode == 0 and {"problems", "before", "after", "kept"} <= last.keys()
    assert (tmp_path / "w.json").exists() == last["kept"]
    assert last["validation"]["problems"] or not last["kept"]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["A.lean"], "needs theorems in at least 3 files, and there are theorems in 1"),
        (["Missing/Folder"], "Missing/Folder: no such file or folder"),
        ([".", "--minutes", 0], "--minutes 0: it must be a positive number"),
        ([".", "--out", "nowhere/w.json"], "its folder cannot be written"),
        ([".", "--set", "dpo.train.epochs=1"], "dpo: it is for language models"),
    ],
)
def test_bad_input_is_refused_before_any_work(tmp_path, arguments, cause):
    (tmp_path / "A.lean").write_text("theorem t : True := trivial\n-- theorem")
    done = tacwright("learn", *arguments, "--run", "run", cwd=tmp_path)
    assert done.returncode == 2 and cause in done.stderr


def test_a_small_project_keeps_most_of_its_theorems_for_the_pool(tmp_path):
    sizes = {"A": 60, "B": 9, "C": 8, "D": 7, "E": 0}
    texts = {f"{name}.lean": "theorem t : p := h\n" * size for name, size in sizes.items()}
    files = sorted(write_files(tmp_path, texts).iterdir())
    wishes = dict.fromkeys(("pool", "validation", "test"), Wish(200))
    for seed in range(8):
        split = split_files(files, wishes, seed, print)
        assert tmp_path / "A.lean" in split["pool"] and split["test"] and split["validation"]
        assert sorted(file.stem for some in split.values() for file in some) == [*"ABCD"]
    with pytest.raises(InputError, match="at least 3 files"):
        split_files(files[3:], wishes, 0, print)


def test_stages_that_take_all_that_they_may_leave_time_for_the_last_test(monkeypatch):
    now, took = [0.0], {}
    monkeypatch.setattr(timetable.time, "monotonic", lambda: now[0])
    run = SimpleNamespace(stages=lambda: {0: {"sets": {"seconds": 100.0}}})
    journal = SimpleNamespace(run=run, figures=lambda *key: took.get(key, {}))
    recipe = read_recipe(RECIPE, IterateRecipe, ["pool.sources=['.']", "conjectures.each=3"])
    table = timetable.Timetable(recipe, journal)
    for round, stage in [
        *((0, stage) for stage in ("authors", "validation", "test")),
        *((n, stage) for n in (1, 2) for stage in ("search", "trial", "found", "validation")),
    ]:
        again = round and stage == "validation"
        seconds = took[0, stage]["seconds"] if again else table.allowance(round, stage)
        took[round, stage], now[0] = {"seconds": seconds}, now[0] + seconds
    assert took[1, "search"]["seconds"] > 2 * took[1, "trial"]["seconds"] > 2
    assert took[0, "test"]["seconds"] <= table.allowance(2, "test") < 1200 - 100 - now[0]


@pytest.mark.parametrize(
    ("after", "seconds", "kept"), [(6, 99, True), (5, 40, True), (5, 49, False), (4, 1, False)]
)
def test_weights_are_kept_only_if_validation_improves(tmp_path, after, seconds, kept):
    write_files(tmp_path, {"rounds/001/critic/weights.json": Weights().text(), "old": "old"})
    paired = {"problems": 9, "before": 5, "after": after, "seconds_before": 50}
    stages = {"validation": {"paired": {**paired, "seconds_after": seconds}}}
    round = dict.fromkeys(("checkpoint", "best_checkpoint"), "rounds/001/critic")
    summary = {"run": str(tmp_path), "rounds": [{**round, "stages": stages}]}
    assert result.conclude(summary, tmp_path / "old")["kept"] is kept
    assert ((tmp_path / "old").read_text() != "old") is kept
    assert not kept or json.loads((tmp_path / "old").read_text())["format"] == 1


async def test_a_goal_on_the_way_becomes_a_statement_that_elaborates(pool, context):
    seed = Problem("t", "set_option autoImplicit false\n", "theorem t : p := by", "t")
    goal = "case cons\nα : Type u_1\ninst✝ : BEq α\nx✝¹ x✝ : α\nl : List α\n⊢ x✝¹ :: l ≠ [x✝]"
    states = [("⊢ p", ()), (goal, ("cases l",)), (goal, ("skip",)), ("⊢ ?m.1 = 2", ("trans",))]
    steps = [TacticStep("t", 0, state, "", "", before, 0, "") for state, before in states]
    (posed,) = conjectures(seed, steps, Trace())
    async with ProblemTarget(pool, context, posed).open() as session:
        assert (await session.goals(session.root))[0].endswith("⊢ x_₁' :: l ≠ [x_']")


def test_a_search_takes_a_batch_from_each_file_before_it_comes_back_to_one():
    sources = {number: Path("A" if number <= 50 else "B") for number in range(1, 56)}
    order = in_batches(sources, sources)
    assert order == [*range(1, 21), *range(51, 56), *range(21, 51)]
