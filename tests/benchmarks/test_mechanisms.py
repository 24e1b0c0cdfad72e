"""Each experiment on the papers' mechanisms runs, at a size at which it shows nothing."""

import json
import subprocess
import sys
from pathlib import Path

import pytest
from support.commands import PATIENCE

BENCHMARKS = Path(__file__).parents[2] / "benchmarks"
ARMS = {
    "critic": "hybrid, 16",
    "filter": "random",
    "reset": "going on",
    "dpo": "plain",
    "selfplay": "guide",
    "reweighting": "equal",
    "planner": "no cache",
}


def run(script, *arguments):
    line = [sys.executable, BENCHMARKS / script, *arguments]
    return subprocess.run(line, capture_output=True, encoding="utf-8", timeout=PATIENCE)


@pytest.mark.parametrize(("name", "arm"), ARMS.items())
def test_an_experiment_runs_and_draws_its_figure(context, tmp_path, name, arm):
    line = ("mechanisms.py", name, "--out", tmp_path, "--seeds", "1", "--scale", "0.03")
    done = run(*line, *(["--set", "search.timeout=1"] if name == "planner" else []))
    assert done.returncode == 0, done.stderr
    figures = json.loads(done.stdout)
    assert figures["arms"][arm]["problems"] >= 2
    assert all(gain["low"] <= gain["rate"] <= gain["high"] for gain in figures["gains"])
    assert "<svg" in (tmp_path / name / "figure.svg").read_text("utf-8")
    if name == "dpo":
        again = run(*line)
        assert (again.stdout, again.stderr) == (done.stdout, "")
        assert "name another --out" in run(*line[:-1], "0.04").stderr


@pytest.mark.skipif(sys.platform != "linux", reason="it reads /proc")
def test_memory_is_measured():
    done = run("memory.py", "--case", "plain", "--scale", "0.25")
    assert done.returncode == 0, done.stderr
    assert 0.5 < json.loads(done.stdout)["ratio"] < 2
