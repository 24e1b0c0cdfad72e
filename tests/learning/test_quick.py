"""Whole recipes, as a user runs them."""

import hashlib
from pathlib import Path

import pytest
from support.commands import json_lines, running, tacwright, wait_until

MINIATURE = Path(__file__).parents[1] / "cases" / "recipes"


@pytest.mark.parametrize(
    ("name", "killed_at"),
    [("bfs-prover-v2", "rounds/001/search/run.sqlite"), ("stepprover", None)],
)
def test_every_round_proves_and_trains(tmp_path, name, killed_at):
    command = ("iterate", MINIATURE / f"{name}.toml", "--run", "run", "--json")
    if killed_at:
        with running(*command, cwd=tmp_path) as process:
            wait_until(
                lambda: (tmp_path / "run" / killed_at).exists() or process.poll() is not None
            )
            assert process.poll() is None, process.stderr.read()
        (partial,) = json_lines(tacwright("report", "run", "--json", cwd=tmp_path).stdout)
        assert not partial["complete"]
    done = tacwright(*command, cwd=tmp_path)
    assert done.returncode == 0, done.stderr
    (summary,) = json_lines(done.stdout)
    assert summary["complete"]
    assert len(summary["rounds"]) >= 2
    assert all(round["proved"] and round["examples"] for round in summary["rounds"])
    weights = tmp_path.glob("run/rounds/*/policy/model.safetensors")
    distinct = {hashlib.sha256(path.read_bytes()).digest() for path in weights}
    assert len(distinct) == len(summary["rounds"]) + 1
