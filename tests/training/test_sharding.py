"""Two processes under FSDP learn what one does, and snapshots move between any numbers of them."""

import shutil
import socket
import sys
from contextlib import suppress
from pathlib import Path

import pytest
import torch
from support.training import COMPARISONS, PREFERENCES, STEPS, distance, logged, trained

from tacwright.core.errors import InputError, SetupError
from tacwright.learning.settings import Scratch

RELEASED = Path(__file__).parents[1] / "release" / "afa51c8" / "unfinished"
SCRATCH, LONG = Scratch(hidden=12, layers=1), {"batch": 2, "epochs": 4, "save_every": 0}
DIES = """
import os, runpy
from tacwright.learning.training.snapshots import Snapshots
save = Snapshots.save
def last(self, progress):
    save(self, progress)
    if len(progress.losses) == 8:
        os._exit(9)
Snapshots.save = last
runpy.run_module("tacwright.learning.training", run_name="__main__")
"""


def launcher():
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    line = "accelerate launch --multi_gpu --num_processes 2 --main_process_ip 127.0.0.1"
    return [*line.split(), "--main_process_port", str(port)]


@pytest.fixture
def on_cpus(monkeypatch):
    torch.cuda.is_available()  # This process keeps its GPU, if it has one.
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    monkeypatch.setenv("GLOO_SOCKET_IFNAME", "lo0" if sys.platform == "darwin" else "lo")


@pytest.mark.parametrize(
    ("examples", "base", "settings"),
    [
        (STEPS, "llama", {"weight_decay": 0.1, "save_every": 0, "validation": STEPS}),
        (COMPARISONS, "llama", {"lora": 2, "gradient_checkpointing": True, "batch": 3}),
        # Tied embeddings, and more passes in one process than in the other.
        (PREFERENCES, "gpt2", {"beta": 0.1, "batch": 3, "micro_batch": 1}),
    ],
    ids=["policy", "critic", "dpo"],
)
async def test_two_cpu_processes_learn_what_one_does(
    on_cpus, request, tmp_path, examples, base, settings
):
    """A step with a single example leaves a process with none."""
    base, settings = request.getfixturevalue(base).folder, {"batch": 2, "epochs": 2, **settings}
    one, two, said = tmp_path / "one", tmp_path / "two", []
    both = await trained(two, examples, base, launcher=launcher(), notify=said.append, **settings)
    alone = await trained(one, examples, base, **settings)
    assert sum("on 2 × cpu" in message for message in said) == 1
    for name in ("examples", "steps", "parameters", "entropy", "validation_loss"):
        assert (getattr(both, name) or 0) == pytest.approx(getattr(alone, name) or 0, rel=1e-4)
    for tag in ("train/loss", "train/gradient"):
        assert logged(two, tag) == pytest.approx(logged(one, tag), rel=1e-3)
    # Each step moves a weight by about the rate, which is 1e-3.
    assert distance(one, two) < 2e-4


async def test_the_releases_snapshot_is_resumed_by_two_processes_and_theirs_by_one(
    on_cpus, tmp_path
):
    out, said = Path(shutil.copytree(RELEASED, tmp_path / "out")), []
    (tmp_path / "dies.py").write_text("import sys; del sys.argv[1:3]" + DIES)
    dying = [*launcher(), str(tmp_path / "dies.py")]
    with suppress(SetupError):
        await trained(out, STEPS, SCRATCH, launcher=dying, notify=said.append, **LONG)
    assert len(list(out.glob(".unfinished/step-8/*.distcp"))) == 2
    await trained(out, STEPS, SCRATCH, notify=said.append, **LONG)
    await trained(tmp_path / "whole", STEPS, SCRATCH, **LONG)
    resumed = [message.partition("; ")[2] for message in said if "resuming" in message]
    assert resumed == ["resuming after step 4", "resuming after step 8"]
    assert distance(out, tmp_path / "whole") < 1e-4


async def test_a_damaged_snapshot_is_named(tmp_path):
    out = Path(shutil.copytree(RELEASED, tmp_path / "out"))
    (out / ".unfinished/step-4/0.pt").unlink()
    with pytest.raises(InputError, match=r"step-4: cannot be read .* Delete it to start again"):
        await trained(out, STEPS, SCRATCH, **LONG)


@pytest.mark.parametrize("processes", [1, 2])
async def test_gpus_learn_in_bfloat16_nearly_what_they_do_in_float32(
    llama, tmp_path, monkeypatch, processes
):
    if torch.cuda.device_count() < processes:
        pytest.skip(f"it needs {processes} GPUs")
    exact, said = await trained(tmp_path / "exact", STEPS, llama.folder, epochs=9), []
    monkeypatch.delenv("TACWRIGHT_FLOAT32")
    how = {"launcher": launcher() if processes > 1 else (), "notify": said.append}
    halved = await trained(tmp_path / "halved", STEPS, llama.folder, epochs=9, **how)
    assert any(f"on {processes} × cuda" in message for message in said)
    assert halved.loss == pytest.approx(exact.loss, rel=0.05)
