"""The benchmark of recovery, on a file of one theorem."""

import json
import subprocess
import sys
from pathlib import Path

from support.commands import PATIENCE

SCRIPT = Path(__file__).parents[2] / "benchmarks/recovery.py"
SOURCE = """\
def total : List Nat → Nat
  | [] => 0
  | x :: xs => x + total xs

theorem total_append (xs ys : List Nat) : total (xs ++ ys) = total xs + total ys := by
  induction xs with
  | nil => simp [total]
  | cons x xs ih =>
    rw [List.cons_append, total, total, ih]
    omega

#check total_append
"""


def figures(*arguments):
    line = [sys.executable, SCRIPT, *arguments, "--expansions", "1", "--timeout", "600"]
    done = subprocess.run(line, capture_output=True, encoding="utf-8", timeout=PATIENCE)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


def test_a_proof_is_damaged_served_and_recovered(context, tmp_path):
    (tmp_path / "A.lean").write_text(SOURCE, "utf-8")
    made = figures("make", tmp_path / "set", tmp_path / "A.lean", "--policy", "portfolio")
    assert made == {"missing case": 1, "wrong name": 0, "wrong closer": 0, "Lean 3": 0}
    found = figures("run", tmp_path / "set", "--run", tmp_path / "run")
    assert found == {"cases": 1, "claimed": 1, "proved": 1, "missing case": "1 of 1"}
