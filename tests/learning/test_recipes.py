from pathlib import Path

import pytest
from support.commands import tacwright

from tacwright.core.errors import InputError
from tacwright.learning.iteration.recipe import IterateRecipe
from tacwright.learning.recipe_file import read_recipe

RECIPES = Path(__file__).parents[2] / "recipes"
QUICK = Path(__file__).parents[1] / "cases" / "recipes" / "bfs-prover-v2.toml"
SHIPPED = sorted(
    path for path in RECIPES.rglob("*.toml") if "\n[conjecture]" not in path.read_text()
)


@pytest.mark.parametrize("path", SHIPPED, ids=lambda path: str(path.relative_to(RECIPES)))
def test_shipped_recipes_are_valid(path):
    assert read_recipe(path, IterateRecipe).rounds >= 1


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ("train.epoch=2", "train.epoch: there is no such key; did you mean epochs?"),
        ("tests.a.widht=2", "tests.a.widht: there is no such key; did you mean width?"),
        ("round=2", "round: there is no such key; did you mean rounds?"),
        ("rounds=0", "rounds: Input should be greater than or equal to 1, not 0"),
        ("rounds=true", "rounds: Input should be a valid integer, not true"),
        ("rounds=", "rounds: it is missing"),
        ("train.rate=nan", "train.rate: Input should be a finite number"),
        ("filter.low=0.95", "filter: low and high together drop everything"),
        ("format=stp", "format: 'stp' is none of bfs-prover"),
        ("search.strategy=critic", "search.strategy: critic needs a [critic] table"),
        ("start.model=gpt2", "start: name either a model or a [start.scratch] table"),
        ("start.scratch.heads=5", "start.scratch: "),
        ("pool.dataset=a.jsonl", "pool: name either a dataset or a library, not both"),
        ("pool.generate=[{}]", "pool: generate takes the place of a dataset, a library or sources"),
        ("start.generate=[{family=2}]", "start.generate.0: `family` is for branching"),
        ("start.generate=[{cuont=2}]", "start.generate.0.cuont: there is no such key; did you"),
        ("rounds.more=1", "rounds is not a table"),
        ("easy=", "the recipe has no easy to remove"),
        ("test={dataset='a.jsonl', split=''}", "test.split: String should have at least 1"),
        ("rounds", "write KEY=VALUE"),
        ("critic={format='internlm-critic', train={}}", "'internlm-critic' is none of plain"),
        ("start.train.lora=4", "start.train.lora: it starts from scratch"),
        ("reset.train={start_from='base', lora=4}", "reset.train.lora: it starts from scratch"),
        ("reset.search.samples=4", "reset.search.samples is for whole proofs"),
        ("growth={expansions=2, timeout=600}", "growth.expansions is below search.expansions"),
        ("growth={expansions=9, timeout=60}", "growth.timeout is below search.timeout, which is 6"),
        ("server={url='localhost:8000', restart=['true']}", "server.url: write it as in http"),
    ],
)
def test_a_slip_is_named(change, message):
    with pytest.raises(InputError) as raised:
        read_recipe(QUICK, IterateRecipe, [change])
    assert message in str(raised.value)


def test_a_hybrid_search_needs_a_pass_for_each_strategy():
    with pytest.raises(InputError, match=r"evaluate\.passes: hybrid needs 2 or more"):
        read_recipe(QUICK.with_name("stepprover.toml"), IterateRecipe, ["evaluate.passes=1"])


def test_a_secret_in_the_servers_url_is_refused_and_not_repeated():
    changes = ["server.url=http://me:secret@localhost/v1", "server.restart=['true']"]
    with pytest.raises(InputError, match="no credentials") as raised:
        read_recipe(QUICK, IterateRecipe, changes)
    assert "secret" not in str(raised.value)


def test_adapters_can_follow_a_start_from_scratch():
    changes = ["train.lora=4", "critic.train={start_from='base', lora=4}"]
    assert read_recipe(QUICK, IterateRecipe, changes).critic.train.lora == 4


def test_a_table_can_be_removed_or_added():
    recipe = read_recipe(QUICK, IterateRecipe, ["filter=", "easy.beam=true"])
    assert recipe.filter is None
    assert recipe.easy.beam


def test_a_recipe_saved_on_windows_reads_the_same(tmp_path):
    path = tmp_path / "recipe.toml"
    path.write_bytes(b"\xef\xbb\xbf" + QUICK.read_bytes().replace(b"\n", b"\r\n"))
    assert read_recipe(path, IterateRecipe) == read_recipe(QUICK, IterateRecipe)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        (["search.widht=2"], "search.widht: there is no such key"),
        (["start.scratch=", "start.model=./gone"], "start.model: ./gone: no such folder"),
        (["test.dataset=gone.jsonl"], "test.dataset: gone.jsonl: no such file"),
        (["launcher=['acelerate', 'launch']"], "launcher: acelerate: no such program"),
        (
            ["server.url=http://localhost:8000", "server.restart=['./gone.sh']"],
            "server.restart: ./gone.sh: no such program",
        ),
    ],
)
def test_nothing_starts_on_a_bad_recipe(tmp_path, changes, message):
    flags = [word for change in changes for word in ("--set", change)]
    done = tacwright("iterate", QUICK, "--run", tmp_path / "run", *flags)
    assert done.returncode == 2
    assert message in done.stderr
    assert not (tmp_path / "run").exists()
