"""A model that cannot be used says why."""

import json
import os
import subprocess
import sys
import threading
from contextlib import aclosing
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
import torch
from safetensors.torch import load_file, save_file
from support.tiny_models import Tiny

from tacwright.core.errors import ModelUnavailable
from tacwright.core.models import Sampling
from tacwright.core.usage import Usage
from tacwright.models.local import load_model, load_scorer
from tacwright.models.local.device import Device, choose_device

LOAD = """
import asyncio, sys
from tacwright.core.errors import ModelUnavailable
from tacwright.models.local import load_model
assert "torch" not in sys.modules and "transformers" not in sys.modules
{before}
try:
    asyncio.run(load_model("nobody/nothing", lambda _: None))
except ModelUnavailable as error:
    print(error)
"""


async def refusal(name, load=load_model):
    with pytest.raises(ModelUnavailable) as caught:
        await load(str(name), lambda _: None)
    assert str(caught.value).startswith(f"{name}: ")
    return str(caught.value)


def configure(folder, **changes):
    path = folder / "config.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | changes))


def load_in_new_process(before="", **environment):
    command = [sys.executable, "-c", LOAD.format(before=before)]
    done = subprocess.run(command, env=os.environ | environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


def test_without_the_extra():
    assert "pip install 'tacwright[local]'" in load_in_new_process("sys.modules['torch'] = None")


def test_a_name_that_the_hub_does_not_know(tmp_path):
    class EmptyHub(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(404)
            self.send_header("X-Error-Code", "RepoNotFound")
            self.send_header("Content-Length", "0")
            self.end_headers()

        do_HEAD = do_GET

    with HTTPServer(("127.0.0.1", 0), EmptyHub) as hub:
        threading.Thread(target=hub.serve_forever, daemon=True).start()
        try:
            said = load_in_new_process(
                HF_ENDPOINT=f"http://127.0.0.1:{hub.server_port}",
                HF_HOME=str(tmp_path),
                HF_HUB_DISABLE_TELEMETRY="1",
                no_proxy="127.0.0.1",
            )
        finally:
            hub.shutdown()
    assert said.startswith("nobody/nothing: there is no such folder, and no such model on the hub")


async def test_paths_that_hold_no_model(tmp_path):
    assert "no such folder" in await refusal(tmp_path / "absent")
    assert "no config.json" in await refusal(tmp_path)
    (tmp_path / "config.json").write_text("{")
    assert "not a valid JSON" in await refusal(tmp_path)
    assert "it is a file" in await refusal(tmp_path / "config.json")


@pytest.mark.parametrize("load", [load_model, load_scorer])
async def test_a_checkpoints_own_code_is_not_run(tmp_path, load):
    Tiny(tmp_path)
    configure(tmp_path, model_type="homemade", auto_map={"AutoConfig": "own.Config"})
    (tmp_path / "own.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w')")
    assert "Serve it instead" in await refusal(tmp_path, load)
    assert not (tmp_path / "ran").exists()


async def test_a_critic_needs_a_trained_head(tmp_path):
    Tiny(tmp_path)
    assert "no trained scalar head" in await refusal(tmp_path, load_scorer)
    configure(tmp_path, num_labels=1)
    assert "no trained scalar head" in await refusal(tmp_path, load_scorer)


async def test_a_critic_is_no_policy(tmp_path):
    Tiny(tmp_path, scorer=True, tie_word_embeddings=True)
    assert "is it a critic?" in await refusal(tmp_path)


async def test_damaged_checkpoints(tmp_path):
    Tiny(tmp_path)
    path = tmp_path / "model.safetensors"
    weights = {name: tensor.clone() for name, tensor in load_file(path).items()}
    del weights["model.norm.weight"]
    save_file(weights, path)
    assert "model.norm.weight is missing" in await refusal(tmp_path)
    path.write_bytes(path.read_bytes()[:1000])
    assert "cannot be loaded" in await refusal(tmp_path)
    path.unlink()
    assert "model.safetensors" in await refusal(tmp_path)


@pytest.mark.parametrize("kind", ["llama", "gpt2", "t5"])
async def test_a_missing_tokenizer(tmp_path, kind):
    Tiny(tmp_path, kind)
    for path in tmp_path.glob("tokenizer*"):
        path.unlink()
    assert "its tokenizer" in await refusal(tmp_path)


async def test_weights_too_large_for_the_machine(tmp_path):
    Tiny(tmp_path)
    configure(tmp_path, intermediate_size=1 << 36)
    assert "its weights need 49152.0 GiB" in await refusal(tmp_path)


async def test_safetensors_are_preferred_to_a_pickle_and_nothing_is_printed(tmp_path, capfd):
    async def greedy():
        async with aclosing(await load_model(str(tmp_path), told.append)) as model:
            return await model.generate("abc", Sampling(temperature=0, max_tokens=4), Usage())

    tiny, told = Tiny(tmp_path), []
    capfd.readouterr()
    (tmp_path / "pytorch_model.bin").write_text("not to be read")
    expected = await greedy()
    (tmp_path / "model.safetensors").unlink()
    torch.save(tiny.model.state_dict(), tmp_path / "pytorch_model.bin")
    assert await greedy() == expected
    assert told == [f"Loading {tmp_path}"] * 2
    assert capfd.readouterr() == ("", "")


@pytest.mark.parametrize(("native", "dtype"), [(True, torch.bfloat16), (False, torch.float32)])
def test_a_gpu_is_chosen_where_there_is_one(monkeypatch, native, dtype):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch.cuda, "is_bf16_supported", lambda including_emulation: native)
    assert choose_device() == Device("cuda", torch.float32)
    monkeypatch.delenv("TACWRIGHT_FLOAT32")
    assert choose_device() == Device("cuda", dtype)


async def test_bfloat16_weights_give_nearly_the_same_log_probabilities(tmp_path, monkeypatch):
    half = Device("cpu", torch.bfloat16)
    monkeypatch.setattr("tacwright.models.local.loading.choose_device", lambda: half)
    tiny = Tiny(tmp_path)
    async with tiny.loaded() as model:
        completions = await model.generate("abc", Sampling(8, max_tokens=4, seed=0), Usage())
    errors = [abs(each.logp - tiny.logp("abc", tiny.reply_tokens(each))) for each in completions]
    assert 1e-4 < max(errors) < 0.3
