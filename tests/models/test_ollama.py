"""The real Ollama, with a small real model. Token counts are tiny, for it runs on one core."""

import json
import os
import shutil
import socket
import subprocess
import urllib.request

import psutil
import pytest
from support.commands import json_lines, tacwright, wait_until
from support.llama_cpp import convert
from support.servers import opened

from tacwright.core.errors import ModelUnavailable, PromptTooLong
from tacwright.core.models import Message, Sampling
from tacwright.core.usage import Usage

pytestmark = pytest.mark.skipif(not shutil.which("ollama"), reason="no ollama on PATH")

MODELFILE = '''FROM ./smol.gguf
TEMPLATE """{{ range .Messages }}<|im_start|>{{ .Role }}
{{ .Content }}<|im_end|>
{{ end }}<|im_start|>assistant
"""
PARAMETER num_thread 1
'''


@pytest.fixture(scope="module")
def url(tmp_path_factory):
    folder = tmp_path_factory.mktemp("ollama")
    convert(folder / "smol.gguf")
    (folder / "Modelfile").write_text(MODELFILE)
    with socket.socket() as spare:
        spare.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{spare.getsockname()[1]}"
    env = {**os.environ, "HOME": str(folder), "OLLAMA_HOST": address, "OLLAMA_NO_CLOUD": "1"}
    with (folder / "log").open("wb") as log:
        server = psutil.Popen(["ollama", "serve"], env=env, stdout=log, stderr=log)
    try:
        wait_until(lambda: b"Listening on" in (folder / "log").read_bytes())
        subprocess.run(["ollama", "create", "smol"], cwd=folder, env=env, check=True)
        yield f"http://{address}"
    finally:
        for process in [*server.children(recursive=True), server]:
            process.kill()
        server.wait()
        shutil.rmtree(folder)


@pytest.fixture
async def model(url):
    async with opened() as models:
        yield await models.language_model(f"smol@{url}")
        assert models.describe()["planner"]["server"] == "Ollama"


async def test_a_raw_prompt_stays_raw_and_has_logprobs(model):
    sampling = Sampling(temperature=0, max_tokens=1)
    [reply] = await model.generate("The capital of France is", sampling, Usage())
    assert (reply.text, reply.truncated) == (" Paris", True) and -1.0 < reply.logp < -0.5


async def test_a_chat_gets_more_than_the_default_context(model, url):
    usage, sampling = Usage(), Sampling(2, temperature=0.01, max_tokens=4, stop=("!",))
    replies = await model.generate((Message("user", "Say hi"),), sampling, usage)
    assert len(replies) == usage.requests == 2 and replies[0].text and usage.prompt_tokens > 10
    with urllib.request.urlopen(f"{url}/api/ps") as loaded:
        assert json.load(loaded)["models"][0]["context_length"] == 8192  # All that it has.


async def test_an_over_long_prompt_is_refused_and_never_cut(model):
    with pytest.raises(PromptTooLong):
        await model.generate((Message("user", "word " * 9000),), Sampling(max_tokens=1), Usage())


async def test_a_model_that_was_not_pulled(url):
    with pytest.raises(ModelUnavailable, match="other"):
        async with opened() as models:
            await models.language_model(f"other@{url}")


def test_the_loop_runs_with_it(url, tmp_path):
    """It knows no Lean, so its proofs fail, and that is an ordinary end of the attempt."""
    (tmp_path / "A.lean").write_text("opaque p : Prop\nexample : p := by\n  sorry\n")
    flags = ["--model", f"smol@{url}", "--turns", 2, "--max-tokens", 8, "--context-tokens", 200]
    done = tacwright("prove", tmp_path / "A.lean", *flags, "--expansions", 1, "--jobs", 1, "--json")
    [hole] = json_lines(done.stdout)
    assert (hole["outcome"], hole["requests"]) == ("exhausted", 2) and "--turns" in hole["detail"]
