"""The folder of a training: interrupted, killed, finished, moved, or wanted for something else."""

import asyncio
import shutil
import threading

import pytest
from filelock import FileLock
from support.commands import running, wait_until
from support.training import PREFERENCES, ROUNDING, STEPS, distance, has_snapshot, logged, trained

from tacwright.core.errors import InputError
from tacwright.datasets.tables import write_rows
from tacwright.learning.examples import TacticExample
from tacwright.learning.settings import Scratch
from tacwright.learning.training import folder, tactic_losses
from tacwright.learning.training.optimiser import Optimiser


async def test_a_killed_command_resumes_to_the_same_weights(tmp_path):
    out, data = tmp_path / "out", tmp_path / "data.parquet"
    write_rows(data, TacticExample, STEPS)
    flags = "--scratch --hidden 12 --layers 1 --batch 2 --epochs 60 --rate 1e-3 --warmup 0"
    with running("train", "policy", data, "--out", out, "--save-every", 0, *flags.split()) as job:
        wait_until(lambda: has_snapshot(out) or job.poll() is not None)
        job.kill()
    assert has_snapshot(out)
    assert not (out / "config.json").exists()

    said, base, settings = [], Scratch(hidden=12, layers=1), {"batch": 2, "epochs": 60}
    resumed = await trained(out, STEPS, base, notify=said.append, **settings)
    whole = await trained(tmp_path / "whole", STEPS, base, **settings)
    assert "resuming after step" in said[-1]
    assert distance(out, tmp_path / "whole") <= ROUNDING
    assert (resumed.loss, resumed.entropy, resumed.tokens) == pytest.approx(
        (whole.loss, whole.entropy, whole.tokens), rel=ROUNDING
    )
    assert not (out / ".unfinished").exists()


@pytest.mark.parametrize(("examples", "lora"), [(STEPS, 2), (PREFERENCES, None)])
async def test_a_cancelled_training_stops_and_resumes(gpt2, tmp_path, monkeypatch, examples, lora):
    out, settings = tmp_path / "out", {"batch": 2, "epochs": 3, "lora": lora, "beta": 0.1}
    loop, step, rates = asyncio.get_running_loop(), Optimiser.step, []

    def cancelling(self, rate):
        rates.append(rate)
        if len(rates) == 4:
            cancelled = threading.Event()
            loop.call_soon_threadsafe(lambda: (task.cancel(), loop.call_later(0.05, cancelled.set)))
            cancelled.wait()
        return step(self, rate)

    monkeypatch.setattr(Optimiser, "step", cancelling)
    task = asyncio.create_task(trained(out, examples, gpt2.folder, **settings))
    with pytest.raises(asyncio.CancelledError):
        await task
    assert len(rates) == 4
    with pytest.raises(InputError, match=r"it was begun with epochs 3\.0, not 4\.0"):
        await trained(out, examples, gpt2.folder, **{**settings, "epochs": 4})

    await asyncio.sleep(1)  # TensorBoard orders its files by names that count whole seconds.
    await trained(out, examples, gpt2.folder, **settings)
    assert len(rates) == 9
    await trained(tmp_path / "whole", examples, gpt2.folder, **settings)
    assert distance(out, tmp_path / "whole") <= ROUNDING
    assert logged(out, "train/loss") == pytest.approx(
        logged(tmp_path / "whole", "train/loss"), rel=ROUNDING
    )


async def test_a_finished_folder_can_move_and_outlives_its_base(llama, tmp_path):
    old, new = tmp_path / "old", tmp_path / "new"
    shutil.copytree(llama.folder, old / "base")
    first = await trained(old / "out", STEPS, str(old / "base"), lora=2)
    old.rename(new)
    assert await trained(new / "out", STEPS, str(new / "base"), lora=2, micro_batch=9) == first
    shutil.rmtree(new / "base")
    assert await trained(new / "out", STEPS, str(new / "base"), lora=2) == first
    assert None not in await tactic_losses(str(new / "out"), "bfs-prover", STEPS)


async def test_a_folder_is_not_used_for_anything_else(llama, tmp_path):
    out, other = tmp_path / "out", tmp_path / "other"
    await trained(out, STEPS, llama.folder)
    await trained(other, STEPS, llama.folder, rate=1e-4)
    before = (out / "model.safetensors").read_bytes()
    for examples, base, changes, cause in [
        (STEPS[1:], llama.folder, {}, "other data"),
        (STEPS, llama.folder, {"seed": 1}, "seed 0, not 1"),
        (STEPS, llama.folder, {"format": "reprover"}, "format bfs-prover, not reprover"),
        (STEPS, str(other), {}, "another base"),
        (STEPS, str(out), {}, "another base"),
        (STEPS, Scratch(), {}, "another base"),
    ]:
        with pytest.raises(InputError, match=f"it was trained with {cause}"):
            await trained(out, examples, base, **changes)
    assert (out / "model.safetensors").read_bytes() == before
    (out / "training.json").unlink()
    with pytest.raises(InputError, match="it holds other files"):
        await trained(out, STEPS, llama.folder)


async def test_one_process_trains_a_folder_at_a_time(llama, tmp_path, monkeypatch):
    monkeypatch.setattr(folder, "_LOCK_SECONDS", 0)
    (tmp_path / "out/.unfinished").mkdir(parents=True)
    with FileLock(tmp_path / "out/.unfinished/lock"), pytest.raises(InputError, match="another"):
        await trained(tmp_path / "out", STEPS, llama.folder)
