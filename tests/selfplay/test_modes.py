"""The loop's settings, on real Lean, with a scripted model that is never trained."""

from collections import Counter
from contextlib import nullcontext

import pytest
from support.commands import write_records
from support.servers import ScriptedServer

from tacwright.core.settings import Settings
from tacwright.datasets.tables import read_rows
from tacwright.evaluation.schedule import Watcher
from tacwright.evaluation.summary import summarize
from tacwright.learning.examples import Comparison, TextExample
from tacwright.learning.recipe_file import read_recipe
from tacwright.learning.run import learn
from tacwright.learning.training import NothingToLearn
from tacwright.runs.reader import read_run
from tacwright.selfplay.method import SelfPlay
from tacwright.selfplay.recipe import SelfPlayRecipe

EARLIER = "theorem earlier : 5 = 5 := by decide\n"
POOL = [
    {"header": EARLIER, "formal_statement": "theorem easy (n : Nat) : n + 1 = 1 + n := by"},
    {"formal_statement": "theorem hard (p : Prop) : p ∨ ¬p := by"},
]
RECIPE = """
rounds = 1
format = "stp"
pool = {{ dataset = "pool.jsonl" }}
start = {{ model = "." }}
search = {{ samples = 4 }}
conjecture = {{ trivial = 1.0, samples = 3, problems = 9, elegance = 0.0, reweight = false }}
train = {{}}
server = {{ url = "{url}", restart = ["true"], model = "m" }}
"""
TRUE = "(n : Nat) : n + 2 = 2 + n"
CONJECTURES = [TRUE, "(n : Nat) (h : n < 0) : n = 3", ": 2 = 3"]


def whole_proofs(request):
    if request.prompt.endswith("<hard theorem>\n theorem"):
        return [f" c {text} := by" for text in CONJECTURES]
    return ["\n  omega", *["\n  fail"] * 3]


@pytest.fixture
def play(tmp_path, monkeypatch):
    """Returns the report's rounds."""

    async def train(*_, **__):
        raise NothingToLearn("scripted")

    async def require_bases(*_):
        pass

    async def run(script, *changes):
        write_records(tmp_path / "pool.jsonl", POOL)
        with ScriptedServer(script, flavour="vllm") as server:
            (tmp_path / "r.toml").write_text(RECIPE.format(url=server.url))
            recipe = read_recipe(tmp_path / "r.toml", SelfPlayRecipe, changes)
            await learn(
                recipe,
                tmp_path,
                tmp_path / "run",
                Settings(jobs=1),
                lambda loop: SelfPlay(recipe, loop),
                lambda: nullcontext(Watcher()),
                print,
            )
        with read_run(tmp_path / "run") as stored:
            return summarize(stored)["rounds"]

    monkeypatch.setattr("tacwright.learning.loop.train", train)
    monkeypatch.setattr("tacwright.learning.run.require_bases", require_bases)
    return run


def examples(tmp_path, round=1):
    return list(read_rows(tmp_path / f"run/rounds/{round:03d}/policy.parquet", TextExample))


async def test_the_stp_format_learns_no_header_theorem_and_no_disproof(play, tmp_path):
    [told] = await play(whole_proofs, "search.disprove=true")
    funnel = dict(told["funnel"])
    assert [funnel[step] for step in ("tried", "proved", "selected")] == [3, 2, 1]
    assert told["stages"]["trial"]["disproved"] == 1
    statement, proved, conjecture = examples(tmp_path)
    assert statement.prompt.endswith("```lean4\n" + POOL[0]["formal_statement"])
    assert proved.prompt.endswith(f"{TRUE} := by") and proved.completion == "\n  omega\n```"
    assert conjecture.completion == f"\ntheorem c {TRUE} := by\n</hard theorem>"
    assert not any("earlier" in each.prompt for each in (statement, proved, conjecture))


async def test_a_conjecture_that_lacks_its_lemma_can_be_relabelled(play, tmp_path):
    def script(request):
        if request.prompt.endswith("<hard theorem>\n theorem"):
            return f" c {TRUE} := by"
        proof = "exact Nat.add_comm n 1" if "easy" in request.prompt else "omega"
        return [f"\n  {proof}", *["\n  fail"] * 3]

    settings = ("trivial=0", "samples=1", "lemma_cap=1", "relabel=true")
    [told] = await play(script, *(f"conjecture.{setting}" for setting in settings))
    assert [(s["lemma"], s["selected"]) for s in told["samples"]] == [("Nat.add_comm", True)]
    assert "<lemma>\ntheorem true: True\n" in examples(tmp_path)[-1].prompt


async def test_the_guide_starts_from_an_unproved_statement_and_weighs_by_its_marks(play, tmp_path):
    marked = {
        "(n : Nat) : n + 2 = 2 + n": 3,
        "(n : Nat) (h : 0 < n) : n + 3 = 3 + n": 2,
        "(n : Nat) : n = n ∧ n = n ∧ n = n ∧ n ≤ n": 0,
    }

    def script(request):
        if request.prompt.endswith("<hard theorem>\n theorem"):
            assert "theorem hard (p : Prop) : p ∨ ¬p := by\n\n<hard" in request.prompt
            return [f" c {text} := by" for text in marked]
        return ["\n  omega", *["\n  fail"] * 3]

    await play(script, "conjecture.guide={easiest=0}")
    learnt = [each for each in examples(tmp_path) if "<lemma>" in each.prompt]
    assert [each.weight for each in learnt] == pytest.approx([3 / 2.5, 2 / 2.5])
    assert all(text in each.completion for text, each in zip(marked, learnt, strict=False))


async def test_a_tactic_search_is_the_prover_and_teaches_a_critic(play, tmp_path):
    asked = Counter()

    def script(request):
        if request.prompt.endswith("<hard>\n"):
            return TRUE
        asked[request.prompt] += 1
        return "omega" if asked[request.prompt] == 1 else "fail"

    search = "search={ passes = 4, width = 1, expansions = 1, strategy = 'hybrid' }"
    critic = "critic={ no_goals = 1.0, train = {} }"
    [told] = await play(script, "format=bfs-prover", search, critic)
    assert [(s["pass_rate"], s["selected"]) for s in told["samples"]] == [(0.25, True)]
    *steps, conjecture = examples(tmp_path)
    assert [(each.prompt, each.completion) for each in steps] == [
        ("n : Nat\n⊢ n + 1 = 1 + n:::", "omega"),
        ("n : Nat\n⊢ n + 2 = 2 + n:::", "omega"),
    ]
    assert conjecture.prompt.endswith("n + 1 = 1 + n := by\nomega\n<hard>\n")
    assert conjecture.completion == TRUE
    [pair] = read_rows(tmp_path / "run/rounds/001/critic.parquet", Comparison)
    assert (pair.theorem, pair.better) == ("easy", "no goals")


@pytest.mark.parametrize(
    ("changes", "sampled", "learnt"),
    [
        (["train="], [2, 1], None),
        (["retrain={ every = 1, high = 1, train = {} }"], [2, 1], ["easy"]),
        (["retrain={ every = 1, high = 1, train = {} }", "search.retry=1"], [2, 2], ["easy"]),
    ],
    ids=["plain sampling", "expert iteration", "on all statements"],
)
async def test_the_baselines(play, tmp_path, changes, sampled, learnt):
    rounds = await play(whole_proofs, "rounds=2", "conjecture=", *changes)
    assert [each["stages"]["search"]["problems"] for each in rounds] == sampled
    assert [each["tokens"] for each in rounds] == [4 * count for count in sampled]
    assert [(each["proved"], each["conjectures"]) for each in rounds] == [(1, 0), (0, 0)]
    assert {each["kind"] for each in rounds} == {"reset" if learnt else "selfplay"}
    if learnt:
        assert [each.theorem for each in examples(tmp_path, 2)] == learnt
    else:
        assert not any("policy" in each["stages"] for each in rounds)


async def test_the_budget_of_tokens_ends_the_run(play):
    rounds = await play(whole_proofs, "rounds=9", "conjecture=", "tokens=12")
    assert [(each["tokens"], each.get("last")) for each in rounds] == [(8, None), (4, True)]
