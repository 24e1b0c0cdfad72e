"""Every stage, with real Lean and a real model, on a pool that a tiny model can learn."""

import asyncio
import json
import shutil
from contextlib import nullcontext
from functools import partial

import pyarrow.parquet as pq
import pytest
from support.commands import write_records

from tacwright import evaluate, report
from tacwright.core.errors import InputError
from tacwright.core.settings import Settings
from tacwright.evaluation.schedule import Watcher
from tacwright.learning.iteration.method import ExpertIteration
from tacwright.learning.iteration.recipe import IterateRecipe
from tacwright.learning.recipe_file import read_recipe
from tacwright.learning.run import learn
from tacwright.learning.training.sources import gather
from tacwright.runs.reader import read_run
from tacwright.runs.writer import Writer

SEARCH = "{width = 6, expansions = 3, temperature = 1.3, max_tokens = 12%s}"
RECIPE = f"""
rounds = 3
format = "bfs-prover"
keep = 0
pool = {{dataset = "set.jsonl", split = "train"}}
validation = {{take = 3}}
test = {{dataset = "set.jsonl", split = "test"}}
evaluate = {SEARCH % ", strategy = 'hybrid', passes = 2"}
tests.builtin = {{builtin = true, strategy = "critic", expansions = 2}}
search = {SEARCH % ", problems = 10, disprove = true, strategy = 'critic'"}
easy = {{beam = true, width = 2, expansions = 1, max_tokens = 12}}
growth = {{expansions = 5, timeout = 600}}
shorten = {{length = 2, problems = 2}}
filter = {{}}
train = {{rate = 1e-4}}
dpo = {{below = 0, last_round = true, train = {{rate = 1e-4}}}}
reset = {{every = 2, train = {{start_from = "start", rate = 1e-4}}}}
critic = {{top = 0.5, no_goals = 1, train = {{rate = 1e-3, batch = 8}}}}

[start]
extract = ["Known.lean"]
scratch = {{vocabulary = 330, hidden = 64, layers = 1, heads = 2, context = 128}}
train = {{epochs = 50, batch = 16, rate = 5e-3}}
"""
HELD_OUT = "(a : Nat) : a + 777 = 777 + a"
OTHER_HELD_OUT = "(a : Nat) : a + 888 = 888 + a"


def one_step(n):
    return f"(a : Nat) : a + {n} = {n} + a"


def two_steps(n):
    return f"(a : Nat) : ∃ b, b = a + {n} + 1 ∧ a < b"


def write_inputs(home):
    known = [f"theorem one{n} {one_step(n)} := by omega" for n in range(2, 10)]
    known += [
        f"theorem two{n} {two_steps(n)} := by\n  refine ⟨_, rfl, ?_⟩\n  omega" for n in range(2, 12)
    ]
    known += [
        "theorem renamed (x : Nat) : x + 777 = 777 + x := by omega",
        f"theorem second {OTHER_HELD_OUT} := by omega",
        "theorem reworded : ∀ x : Nat, x + 888 = 888 + x := by omega",
        f"theorem in_pool {one_step(21)} := by simp +arith",
    ]
    (home / "Known.lean").write_text("\n".join(known) + "\n")
    pool = [one_step(n) for n in range(20, 28)] + [two_steps(n) for n in range(20, 40)]
    pool += ["(z : Nat) : z + 777 = 777 + z", "(a : Nat) : a + Nat.gone = 1"]
    records = [(f"p{n}", statement, "train") for n, statement in enumerate(pool)]
    records += [("first", HELD_OUT, "test"), ("second", OTHER_HELD_OUT, "test")]
    records += [("third", two_steps(999), "test")]
    write_records(
        home / "set.jsonl",
        [
            {"name": name, "formal_statement": f"theorem {name} {text} := by", "split": split}
            | {"header": ""}
            for name, text, split in records
        ],
    )
    (home / "recipe.toml").write_text(RECIPE)


async def iterate(home, folder, *changes):
    recipe = read_recipe(home / "recipe.toml", IterateRecipe, changes)
    method, watch = partial(ExpertIteration, recipe), lambda: nullcontext(Watcher())
    await learn(recipe, home, folder, Settings(jobs=1), method, watch, lambda _: None)
    return report(folder)[0]


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    folder = tmp_path_factory.mktemp("learning")
    write_inputs(folder)
    return folder


@pytest.fixture(scope="module")
async def summary(home):
    return await iterate(home, home / "run")


def rows(home, pattern):
    return [row for path in home.glob(pattern) for row in pq.read_table(path).to_pylist()]


def proved_in(folder):
    with read_run(folder) as run:
        return {standing.id for standing in run.standings() if standing.outcome == "proved"}


def test_each_kind_of_round_proves_and_trains(summary):
    assert summary["complete"]
    assert [round["kind"] for round in summary["rounds"]] == ["inner", "reset", "dpo"]
    assert all(round["proved"] and round["examples"] for round in summary["rounds"])
    first, reset, last = (round["stages"] for round in summary["rounds"])
    assert summary["proved"] == sum(
        stages[name]["proved"] for stages in (first, last) for name in ("easy", "search")
    )
    assert (first["choice"]["expansions"], last["choice"]["expansions"]) == (3, 5)
    assert reset["resynthesis"]["problems"] == first["search"]["proved"]
    assert all("gain" in stages["test"] for stages in (first, reset, last))
    assert last["test"]["critic_accuracy"]["all"]["pairs"]
    assert last["test-builtin"]["proved"] >= 2
    json.dumps(summary, allow_nan=False)


def test_held_out_statements_are_never_learnt(home, summary):
    learnt = rows(home, "run/rounds/*/*.parquet")
    names = {row["theorem"] for row in learnt}
    with read_run(home / "run/sets/validation") as run:
        validation = {standing.id for standing in run.standings()}
    assert len(validation) == 3
    assert proved_in(home / "run/rounds/003/test-builtin") >= {"first", "second"}
    assert {row["name"] for row in rows(home, "run/extracted/theorems/*")} >= {
        "renamed",
        "reworded",
    }
    assert {"one2", "two2"} < names
    assert not names & {*validation, "first", "second", "third", "renamed", "reworded", "in_pool"}
    assert not [row for row in learnt if any(n in str(row) for n in ("777", "888", "999"))]
    assert summary["problems"] == 30 - 3 - 1
    with read_run(home / "run/rounds/003/test-builtin") as run:
        assert run.definition.settings["borrow"] is False


def test_the_proofs_of_easy_problems_are_thrown_away(home, summary):
    easy = set().union(*map(proved_in, home.glob("run/rounds/*/easy")))
    found = set().union(*map(proved_in, home.glob("run/rounds/*/search")))
    learnt = {row["theorem"] for row in rows(home, "run/rounds/00[1-3]/policy.parquet")}
    assert easy
    assert learnt <= found
    assert not found & easy


def test_only_the_start_the_best_and_the_latest_are_kept(home, summary):
    kept = {str(p.parent.relative_to(home / "run")) for p in home.glob("run/*/*/policy/*.safet*")}
    last = summary["rounds"][-1]
    assert kept == {summary["start"]["checkpoint"], last["checkpoint"], last["best_checkpoint"]}


async def test_a_run_that_is_cut_off_in_every_stage_ends_the_same(home, summary, monkeypatch):
    cut, end_stage = set(), Writer.end_stage

    def end_at_the_second_try(run, round, name, figures):
        # Of the stages that each round has, one round's will do.
        if name not in cut:
            cut.add(name)
            raise asyncio.CancelledError
        end_stage(run, round, name, figures)

    monkeypatch.setattr(Writer, "end_stage", end_at_the_second_try)
    again = None
    while again is None:
        task = asyncio.create_task(iterate(home, home / "cut"))
        await asyncio.wait([task])
        again = None if task.cancelled() else task.result()
    assert cut >= {"sets", "search", "selection", "policy", "critic", "resynthesis", "end"}
    for key in ("proved", "attempts", "outcomes"):
        assert again[key] == summary[key]
    weights = "rounds/003/policy/model.safetensors"
    assert (home / "cut" / weights).read_bytes() == (home / "run" / weights).read_bytes()


async def test_a_run_can_be_moved_and_extended_but_not_changed(home, summary, tmp_path):
    folder = shutil.copytree(home / "run", tmp_path / "moved")
    with pytest.raises(InputError, match=r"search\.width was 6 and is now 5"):
        await iterate(home, folder, "search.width=5")
    with pytest.raises(InputError, match=r"terms: \[easy\] is gone\. Repeat"):
        await iterate(home, folder, "easy=")
    with pytest.raises(InputError, match=r"tests\.builtin has begun"):
        await iterate(home, folder, "tests.builtin.expansions=3")
    with pytest.raises(InputError, match="it has reached round 3"):
        await iterate(home, folder, "rounds=2")
    with pytest.raises(InputError, match="it is a learning run"):
        evaluate(home / "set.jsonl", run=folder)
    longer = await iterate(home, folder, "rounds=4", "reset.train.micro_batch=64")
    assert longer["complete"]
    assert longer["rounds"][:3] == summary["rounds"]
    assert longer["rounds"][3]["kind"] == "reset"


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ("critic.model=./", r"critic\.model: .* it has no config\.json"),
        ("test.split=tset", r"\[test\]: .* is in split tset; its splits are test, train"),
        ("test={library=['Init.Gone']}", r"\[test\]: library Init\.Gone: no such module"),
        ("start.extract=['Known.lean', 'Init.Gone']", r"start\.extract: Init\.Gone: no such"),
    ],
)
async def test_a_slip_does_not_wait_for_the_extraction(home, tmp_path, change, message):
    with pytest.raises(InputError, match=message):
        await iterate(home, tmp_path / "run", change)
    assert not (tmp_path / "run/extracted").exists()


def test_a_learning_run_is_not_data_for_train(home, summary):
    with pytest.raises(InputError, match=r"name those, as in .*rounds/\*/search"):
        gather("policy", [home / "run"], [], 0, print)


def test_the_pools_proofs_can_be_exported(home, summary, tmp_path):
    report(home / "run", export_parquet=tmp_path / "proofs.parquet", html=tmp_path / "page.html")
    assert pq.read_table(tmp_path / "proofs.parquet").num_rows >= summary["proved"]
    page = (tmp_path / "page.html").read_text()
    for text in ("Held-out problems proved", "accuracy", "Perplexity, round 1", 'id="reset"'):
        assert text in page
