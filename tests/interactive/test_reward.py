"""`tacwright.Reward`, on this machine and through a server, and under TRL's own trainer."""

import json
import os
import pickle
import subprocess
import sys
from pathlib import Path

import pytest
from support.commands import PATIENCE
from support.service import FATAL, KEY, serving

import tacwright
from tacwright import TacwrightError

HEADER = "def two := 2\n"
STATEMENT = "theorem t (n : Nat) : n < n + two := by"
RIGHT = "unfold two\n  omega"
SCORED = [
    (f"\n  {RIGHT}", 1.0),
    (f"  {RIGHT}\n```\nThat is all.", 1.0),
    (f"<think>```lean\nsorry\n```</think>Here:\n```lean4\n{STATEMENT}\n  {RIGHT}\n```", 1.0),
    ([{"role": "assistant", "content": f"```lean\n{STATEMENT}\n  {RIGHT}\n```"}], 1.0),
    ("```lean4\ntheorem t (n : Nat) : n = n := by\n  rfl\n```", 0.0),
    (f"```lean4\naxiom no : False\n{STATEMENT}\n  exact no.elim\n```", 0.0),
    ("sorry", 0.0),
    ("I cannot do this.", 0.0),
    ("", 0.0),
    ([], 0.0),
    # A reply that Lean cannot even be given must not escape its mark.
    ("omega\0", 0.0),
    ("omega\ud800", 0.0),
]


@pytest.fixture(scope="module")
def local(context):
    with tacwright.Reward(jobs=1, timeout=900) as reward:
        yield reward


@pytest.fixture(scope="module")
def served(context):
    with serving("--jobs", 1, "--max-queue", 4, key=KEY) as server:
        yield server, f"http://127.0.0.1:{server.port}"


@pytest.fixture(params=["local", "served"])
def reward(request):
    if request.param == "local":
        yield request.getfixturevalue("local")
        return
    _, url = request.getfixturevalue("served")
    with tacwright.Reward(url=url, key=KEY, timeout=900) as remote:
        yield remote


def test_whole_replies_are_judged_against_the_original_statement(reward):
    completions, scores = map(list, zip(*SCORED, strict=True))
    count = len(completions)
    given = reward(
        prompts=["theorem t : True := by"] * count,
        completions=completions,
        formal_statement=[STATEMENT] * count,
        header=[HEADER] * count,
        proof=[RIGHT] * count,
        trainer_state=object(),
    )
    assert given == scores


def test_what_says_nothing_of_the_reply_has_no_score(reward, caplog):
    statements = ["theorem t : Nope.nope := by", FATAL.removesuffix(" simp"), "theorem t : 1 = 1"]
    scores = reward(completions=["simp"] * 3, formal_statement=statements)
    assert scores == [None, None, 1.0]
    assert "broken_statement" in caplog.text and "crashed" in caplog.text


async def test_it_can_be_awaited_and_sent_to_another_process(local):
    assert await local.score_async(None, ["rfl", "skip"], statement="example : 1 = 1") == [1.0, 0.0]
    async with pickle.loads(pickle.dumps(tacwright.Reward(jobs=1, header=HEADER))) as copy:
        assert await copy.score_async(None, [f"  {RIGHT}"], formal_statement=[STATEMENT]) == [1.0]


def test_verl_gets_a_score_and_whether_it_was_judged(local):
    truths = ["example : 1 = 1", {"formal_statement": "example : two = 2", "header": HEADER}]
    scores = local.verl_batch(
        data_sources=["lean"] * 4,
        solution_strs=["skip", "rfl", "rfl", "rfl"],
        ground_truths=[*truths, "example : two = 2", "example : Nope.nope"],
        extra_infos=[None, {"index": 1}, {"header": HEADER}, {}],
    )
    assert [(s["score"], s["judged"]) for s in scores] == [(0, 1), (1, 1), (1, 1), (0, 0)]
    one = local.verl(data_source="lean", solution_str="rfl", ground_truth=truths[0], extra_info={})
    assert one == {"score": 1.0, "judged": 1.0}


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ({"completions": ["rfl"], "text": ["x"]}, "no column `formal_statement`.* it has text"),
        ({"completions": ["rfl"], "formal_statement": ["a", "b"]}, "2 entries, for 1 completions"),
        ({"completions": ["rfl"], "formal_statement": [None]}, r"formal_statement\[0\]"),
        ({"completions": [[1, 2]], "formal_statement": ["a"]}, r"completions\[0\]"),
    ],
)
def test_a_fault_in_the_dataset_is_raised(local, arguments, words):
    with pytest.raises(TacwrightError, match=words):
        local(**arguments)


def test_a_wrong_key_or_address_is_raised_and_a_lost_server_gives_none(served, monkeypatch):
    server, url = served
    for options, words in [
        ({"url": url, "key": "wrong"}, "refuses us"),
        ({"url": f"{url}/v1", "key": KEY}, "no `tacwright serve`"),
        ({"url": url.removeprefix("http://")}, "give the address"),
        ({"url": url, "jobs": 2}, "jobs: with `url`"),
    ]:
        with pytest.raises(TacwrightError, match=words), tacwright.Reward(**options):
            pass
    monkeypatch.setenv("TACWRIGHT_SERVER_KEY", KEY)
    monkeypatch.setattr("tacwright.reward.remote._PAUSES", (0,))
    with tacwright.Reward(url=url) as reward:
        server.process.kill()
        server.process.wait()
        assert reward(completions=["rfl", "skip"], formal_statement="example : 1 = 1") == [None] * 2


def test_the_example_learns_under_trls_own_trainer(context, tmp_path):
    example = Path(__file__).parents[2] / "examples/grpo.py"
    done = subprocess.run(
        [sys.executable, example, tmp_path, "--steps", "10"],
        env={**os.environ, "HF_HUB_OFFLINE": "1"},
        capture_output=True,
        encoding="utf-8",
        timeout=PATIENCE,
    )
    assert done.returncode == 0, done.stderr
    rewards = json.loads(done.stdout.rpartition(": ")[2])
    assert len(rewards) == 10
    assert sum(rewards[-3:]) > sum(rewards[:3]) + 0.5
    assert (tmp_path / "model.safetensors").exists()
