"""The fitted ranking, and the commands that make it."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

from tacwright.builtin.context import RuleContext, Suggestion
from tacwright.builtin.features import tactic_features
from tacwright.builtin.ranking import WEIGHTS, Ranking, fitted, read_ranking
from tacwright.core.goal import Barred, Goal

TOOLS = Path(__file__).parents[2] / "tools" / "ranking"


def run(*arguments):
    command = [sys.executable, *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, check=False)


def test_corrections_are_bounded_and_time_is_not_inherited():
    goal = Goal("eq", "Eq", (), (), (), (), False, (), False, (), (), (), True, 3)
    context = RuleContext(goal, frozenset(), Barred(), ())
    ranking = Ranking(
        success={"simp 2500|shape eq": -0.5, "ext 2500|": 9.0},
        time={"simp 2500|": 0.25},
    )
    suggestions = [
        Suggestion(1.0, "simp", detour=1.0),
        Suggestion(1.0, "ext"),
        Suggestion(1.0, "omega"),
    ]
    corrected = [
        (suggestion.cost, suggestion.detour)
        for suggestion in ranking.corrected(context, suggestions)
    ]
    assert corrected == [(0.75, 0.75), (3.0, 0.0), (1.0, 0.0)]


def test_a_cost_is_shifted_by_the_very_features_that_are_fitted():
    goal = Goal("eq", "Eq", (), (), (), (), False, ("Nat",), False, (), (), (), True, 3)
    context = RuleContext(goal, frozenset(), Barred(), ("intro h",))
    suggestion = Suggestion(3.0, "rw [← foo] at h", origin="odds -2")
    features = tactic_features(context, suggestion)
    (corrected,) = Ranking(success=dict.fromkeys(features, 0.125)).corrected(context, [suggestion])
    assert corrected.cost == 3.0 + 0.125 * len(features) > 4


def test_the_shipped_weights_are_small():
    assert WEIGHTS.stat().st_size < 1_000_000
    assert all((fitted().lemmas, fitted().success, fitted().time))


def test_fitting_finds_what_works_and_what_is_slow(tmp_path):
    tactics = [(["good"], 1.0, 0.01, True), (["bad"], 1.0, 0.2, False), (["bad"], 2.0, 0.2, False)]
    lemmas = [({"": 1, "near": 1}, True, []), ({"": 1, "far": 1}, False, [])]
    rows = [{"id": str(n), "tactics": tactics * 5, "lemmas": lemmas * 5} for n in range(20)]
    for module in "ABCD":
        (tmp_path / f"{module}.json").write_text(json.dumps(rows))
    done = run(TOOLS / "fit.py", tmp_path, "--out", tmp_path / "weights")
    assert done.returncode == 0, done.stderr
    ranking = read_ranking(tmp_path / "weights")
    assert ranking.success["good"] < 0 < ranking.success["bad"]
    assert ranking.time["good"] < 0 < ranking.time["bad"]
    assert ranking.lemmas["far"] < 0 < ranking.lemmas["near"]


def test_fitting_refuses_what_strength_is_measured_on(tmp_path):
    (tmp_path / "Init.Data.List.Zip.json").write_text("[]")
    done = run(TOOLS / "fit.py", tmp_path, "--out", tmp_path / "weights")
    assert done.returncode == 1
    assert "Init.Data.List.Zip.json: strength is measured on this" in done.stderr


@pytest.mark.usefixtures("context")
def test_rows_are_collected_from_steps_and_searches(tmp_path):
    module, data = "Init.Omega.Logic", tmp_path / "data"
    assert run("-m", "tacwright", "extract", module, "--out", data, "--jobs", 1).returncode == 0
    for kind, flags in (("lemmas", ["--steps", data]), ("tactics", ["--seconds", 10])):
        done = run(TOOLS / "collect.py", module, "--each", 3, "--out", tmp_path / kind, *flags)
        assert done.returncode == 0, done.stderr
        rows = json.loads((tmp_path / kind / f"{module}.json").read_text())
        assert len(rows) == 3
        assert all(row[kind] for row in rows)
