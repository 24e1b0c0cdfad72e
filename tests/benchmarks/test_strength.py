"""The benchmark of strength, on a file of two theorems."""

import importlib
import json
import subprocess
import sys
from pathlib import Path

import pytest
from support.commands import PATIENCE

BENCHMARKS = Path(__file__).parents[2] / "benchmarks"
SOURCE = """\
opaque secret : Nat

axiom told : secret = 1

theorem easy (a b : Nat) : a + b = b + a := by
  omega

/-- No proof of it rests on the standard axioms alone. -/
theorem unfair : secret = 1 := by
  exact told
"""


@pytest.fixture
def strength(monkeypatch):
    monkeypatch.syspath_prepend(BENCHMARKS)
    return importlib.import_module("strength")


def command(*arguments):
    line = [sys.executable, BENCHMARKS / "strength.py", *arguments]
    return subprocess.run(line, capture_output=True, encoding="utf-8", timeout=PATIENCE)


def test_a_set_is_made_proved_scored_and_resumed(context, tmp_path):
    (tmp_path / "A.lean").write_text(SOURCE, "utf-8")
    made = command("make", tmp_path / "set", tmp_path / "A.lean")
    assert json.loads(made.stdout) == {"files": 1, "holes": 2}
    run = ["holes", tmp_path / "set", "--run", tmp_path / "run", "--timeout", "600"]
    first = command(*run, "--policy", "portfolio")
    totals = json.loads(first.stdout)
    assert [totals[key] for key in ("holes", "claimed", "proved", "errors")] == [2, 1, 1, 0]
    (tmp_path / "run/tacwright.log").unlink()
    assert command(*run, "--policy", "portfolio").stdout == first.stdout
    assert not (tmp_path / "run/tacwright.log").exists()
    assert "run with other flags" in command(*run, "--without", "induction").stderr


def test_the_score_takes_no_cheat(context, strength):
    lean, holed = strength.StockLean(context.program.toolchain), strength.with_holes(SOURCE, 2, 0)
    assert lean.score(holed, {"hole_0": " omega", "hole_1": " exact told"}).proved == ["hole_0"]
    score = lean.score(holed, {"hole_0": " rfl", "hole_1": " sorry\n  #exit"})
    assert not score.proved and len(score.errors) == 2


def test_a_theory_counts_only_what_agrees_with_its_label(context, strength, tmp_path):
    records = [
        {"name": f"T.{name}", "header": "", "formal_statement": f"theorem {name} {claim} := by"}
        for name, claim in (("wrong", ": 1 + 1 = 3"), ("right", ": 1 + 1 = 2"))
    ]
    lean, run = strength.StockLean(context.program.toolchain), strength.Run(tmp_path, {})
    flags = ["--policy", "portfolio", "--disprove", "--timeout", "600", "--jobs", "1"]
    totals = strength.settle(lean, run, records, "false", flags)
    assert totals == {"statements": 2, "disproved": 1, "errors": 1, "by_theory": {"T": 1}}
    assert strength.settled_by(tmp_path) == ["false T.wrong"]


@pytest.mark.parametrize("half", ["open", "sealed"])
def test_each_half_has_the_statements_that_its_readme_counts(strength, half):
    counts = [len(list(strength.problems(half, false=false))) for false in (False, True)]
    assert counts == [100, 20]
