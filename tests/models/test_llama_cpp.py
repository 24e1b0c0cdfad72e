"""A real server and a real model. Token counts are tiny, for it runs on one core."""

import shutil

import pytest
from support.commands import json_lines, tacwright
from support.llama_cpp import convert, serving
from support.servers import opened

from tacwright.core.errors import ModelUnavailable, PromptTooLong
from tacwright.core.models import Message, Sampling
from tacwright.core.usage import Usage

pytestmark = pytest.mark.skipif(not shutil.which("llama-server"), reason="no llama-server on PATH")

KEY = "key-0123456789abcdef"
FRANCE = "The capital of France is"


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    folder = tmp_path_factory.mktemp("llama")
    convert(folder / "smol.gguf")
    options = ["--parallel", "2", "--ctx-size", "512", "--threads", "1", "--api-key", KEY]
    with serving(folder / "smol.gguf", folder / "log", *options) as url:
        yield f"smol@{url}"
    (folder / "smol.gguf").unlink()


@pytest.fixture
async def model(served, monkeypatch):
    monkeypatch.setenv("TACWRIGHT_API_KEY", KEY)
    async with opened() as models:
        yield await models.language_model(served)
        assert models.describe()["planner"]["server"] == "llama.cpp"


async def test_logprobs_are_the_models_own_at_any_temperature(model):
    [greedy] = await model.generate(FRANCE, Sampling(temperature=0, max_tokens=1), Usage())
    [cool] = await model.generate(FRANCE, Sampling(temperature=0.05, max_tokens=1), Usage())
    assert (greedy.text, greedy.tokens, greedy.truncated) == (" Paris", 1, True)
    assert cool.logp == pytest.approx(greedy.logp, abs=0.05)
    assert -1.0 < greedy.logp < -0.5


async def test_more_samples_than_slots(model):
    usage = Usage()
    found = await model.generate(FRANCE, Sampling(5, 2.0, max_tokens=2, seed=1), usage)
    assert len({completion.text for completion in found}) == 5
    assert all(completion.logp < 0 for completion in found)
    assert (usage.requests, usage.completion_tokens) == (3, sum(c.tokens for c in found))


async def test_a_chat_with_a_stop_string(model):
    sampling = Sampling(temperature=0, max_tokens=4, stop=("!",))
    [reply] = await model.generate((Message("user", "Say hi"),), sampling, Usage())
    assert (reply.text, reply.truncated) == ("Hello", False)


async def test_an_over_long_prompt(model):
    with pytest.raises(PromptTooLong):
        await model.generate("word " * 600, Sampling(max_tokens=1), Usage())


async def test_a_wrong_key(served, monkeypatch):
    monkeypatch.setenv("TACWRIGHT_API_KEY", "wrong")
    with pytest.raises(ModelUnavailable, match="check TACWRIGHT_API_KEY"):
        async with opened() as models:
            await (await models.language_model(served)).generate("a", Sampling(), Usage())


def test_its_tactics_are_tried_in_lean(served, tmp_path):
    """It knows no Lean, so they fail, and that is an ordinary end of the search."""
    (tmp_path / "A.lean").write_text("example : 1 = 2 := by\n  sorry\n")
    flags = ["--policy", served, "--format", "bfs-prover", "--width", 3, "--max-tokens", 3]
    flags += ["--expansions", 1, "--timeout", 600, "--jobs", 1, "--json", "--without", "tester"]
    done = tacwright("prove", tmp_path / "A.lean", *flags, env={"TACWRIGHT_API_KEY": KEY})
    [hole] = json_lines(done.stdout)
    assert (done.returncode, hole["outcome"]) == (1, "exhausted")
    assert "after 0 tactics" not in hole["detail"] and "tactics on 1 state" in hole["detail"]
