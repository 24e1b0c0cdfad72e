"""`--dry-run`: the recipes at the papers' size, and the estimate against what torch keeps."""

import json
from pathlib import Path

import pytest
import torch
from transformers import AutoConfig, AutoModelForCausalLM
from typer.testing import CliRunner

from tacwright.cli.app import app
from tacwright.core.errors import InputError
from tacwright.datasets.files import read_toml
from tacwright.learning.training.memory import Footprint, Shape

RECIPES = Path(__file__).parents[2] / "recipes"
KEYS = "hidden_size intermediate_size num_hidden_layers num_attention_heads num_key_value_heads"
KEYS = [*KEYS.split(), "vocab_size", "max_position_embeddings", "tie_word_embeddings"]
SHAPES = {
    "Qwen/Qwen2.5-Math-7B": ("qwen2", 3584, 18944, 28, 28, 4, 152064, 4096, False),
    "Qwen/Qwen2.5-1.5B-Instruct": ("qwen2", 1536, 8960, 28, 12, 2, 151936, 32768, True),
    "deepseek-ai/DeepSeek-Prover-V1.5-SFT": ("llama", 4096, 11008, 30, 32, 32, 102400, 4096, False),
}
FULL_SIZE = ("bfs-prover", "bfs-prover-v2", "stepprover", "stp", "stp-search")


@pytest.fixture
def dry_run(tmp_path):
    """Folders that have only the shapes stand in for the recipes' models."""

    def run(name, *more):
        line = ["selfplay" if name.startswith("stp") else "iterate", str(RECIPES / f"{name}.toml")]
        for key, table in read_toml(Path(line[1])).items():
            if key in ("start", "critic"):
                kind, *sizes = SHAPES[table["model"]]
                config = AutoConfig.for_model(kind, **dict(zip(KEYS, sizes, strict=True)))
                config.save_pretrained(tmp_path / key)
                line += ["--set", f"{key}.model={tmp_path / key}"]
        return CliRunner().invoke(app, [*line, "--dry-run", *more])

    return run


@pytest.mark.parametrize("name", FULL_SIZE)
def test_a_full_size_recipe_fits_eight_gpus_and_searches_on_all(dry_run, name):
    done = dry_run(name, "--gpus", "8", "--gpu-memory", "80", "--json")
    assert done.exit_code == 0, done.exception
    stages = {row["stage"]: row for row in map(json.loads, done.stdout.splitlines())}
    assert [stages[key]["gpus"] for key in ("start.train", "train", "search", "evaluate")] == [
        8
    ] * 4
    # Seven billion weights: 16 bytes each over eight GPUs, 4 in the host, and 12 on disk.
    assert 14e9 < stages["train"]["each_gpu_bytes"] < 80e9
    assert stages["train"]["snapshot_bytes"] == 3 * stages["train"]["host_bytes"] > 80e9


def test_what_cannot_fit_is_refused_with_its_stage_and_a_remedy(dry_run):
    done = dry_run("bfs-prover-v2", "--gpus", "8", "--gpu-memory", "80", "--set", "launcher=")
    assert isinstance(done.exception, InputError) and "reset.train" in done.stdout
    first = str(done.exception).splitlines()[0]
    assert first.startswith("start.train needs 1") and "less with a launcher or a lower" in first


def test_the_size_of_gpus_needs_a_dry_run_and_a_run_needs_a_folder():
    line = ["iterate", str(RECIPES / "quick" / "bfs-prover-v2.toml")]
    assert "need --dry-run" in str(CliRunner().invoke(app, [*line, "--gpus", "2"]).exception)
    assert "--run DIR" in str(CliRunner().invoke(app, line).exception)


@pytest.mark.parametrize(("kind", "groups"), [("llama", 4), ("qwen2", 1)])
def test_a_token_is_given_what_torch_keeps_for_the_backward_pass(kind, groups):
    sizes = dict(zip(KEYS, (64, 256, 12, 4, groups, 50, 64, False), strict=True))
    model, kept = AutoModelForCausalLM.from_config(AutoConfig.for_model(kind, **sizes)), {}
    weights = {weight.data_ptr() for weight in model.parameters()}

    def keep(tensor):
        kept[tensor.untyped_storage().data_ptr()] = tensor.untyped_storage().nbytes()
        return tensor

    with torch.autograd.graph.saved_tensors_hooks(keep, lambda tensor: tensor):
        model(torch.zeros(8, 32, dtype=torch.long), use_cache=False)
    measured = sum(size for address, size in kept.items() if address not in weights) / (8 * 32)
    assert measured <= Footprint(Shape.of(model), 4).token <= 1.3 * measured
