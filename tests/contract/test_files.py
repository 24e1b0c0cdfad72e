"""`prove` and `eval` from the command line, on both back ends."""

import json
import shutil
from pathlib import Path

import pytest
from support.commands import json_lines, tacwright, write_records
from support.stock import stock_complaints

CASES = Path(__file__).parents[1] / "cases" / "files"
EXPECTED = json.loads((CASES / "expected.json").read_text("utf-8"))
FALSE = "false_lemma.lean"
LEFT_OVER = {"data_hole.lean": 2, FALSE: 2, "unrelated_error.lean": 1}
# tests/fill has the worker go through all of them.
NAMES = {"repl": sorted(EXPECTED), "worker": ["calc_steps.lean", FALSE]}
PATIENT = ["--timeout", 900, "--jobs", 1, "--json"]


@pytest.fixture(scope="session")
def filled(backend, flags, tmp_path_factory):
    """The folder of the cases after `prove --write`, and the rows that it printed."""
    folder = shutil.copytree(CASES, tmp_path_factory.mktemp(backend) / "files")
    rows = []
    for names, expansions in ([n for n in NAMES[backend] if n != FALSE], 25), ([FALSE], 1):
        budget = ["--expansions", expansions, *PATIENT]
        rows += json_lines(
            tacwright("prove", *names, "--write", *budget, *flags, cwd=folder).stdout
        )
    return folder, rows


@pytest.mark.parametrize(
    ("backend", "name"),
    [(backend, name) for backend, names in NAMES.items() for name in names],
    indirect=["backend"],
    scope="session",
)
def test_the_expected_holes_are_filled_and_stock_lean_agrees(lean, filled, name):
    folder, rows = filled
    holes = [row for row in rows if row["file"] == name]
    assert len(holes) == EXPECTED[name]["holes"]
    assert sum(hole["outcome"] == "proved" for hole in holes) == EXPECTED[name]["must_prove"], holes
    complaints = stock_complaints(lean, (folder / name).read_bytes().decode())
    assert len(complaints) == LEFT_OVER.get(name, 0), complaints


def test_a_sorried_lemma_is_used_once_proved_or_when_assumed(flags, tmp_path):
    (tmp_path / "A.lean").write_text(
        "opaque f : Nat → Nat\n"
        "@[simp] theorem open_one : f 0 = 1 := sorry\n"
        "theorem leans : f 0 + 1 = 2 := sorry\n"
        "@[irreducible] def g (n : Nat) := n + n\n"
        "@[simp] theorem easy (n : Nat) : g n = 2 * n := by unfold g; sorry\n"
        "theorem next : g 3 = 6 := by have := easy 3; sorry\n"
    )
    budget = ["--expansions", 1, *PATIENT]
    done = tacwright("prove", "A.lean", "--assume-sorried", *budget, *flags, cwd=tmp_path)
    found = {
        row["declaration"]: (row["outcome"], row["assumes"]) for row in json_lines(done.stdout)
    }
    assert found == {
        "open_one": ("exhausted", []),
        "leans": ("conditional", ["open_one"]),
        "easy": ("proved", []),
        "next": ("proved", []),
    }


def test_eval_proves_and_disproves(flags, tmp_path):
    statements = ["(n : Nat) : n < n + 1", ": 3 < 2", ": Flase.elim"]
    records = [
        {"id": f"p{number}", "header": "", "formal_statement": f"theorem p{number} {text} := by"}
        for number, text in enumerate(statements)
    ]
    dataset, run = write_records(tmp_path / "problems.jsonl", records), tmp_path / "run"
    tacwright("eval", dataset, "--run", run, "--disprove", "--expansions", 1, *PATIENT, *flags)
    (report,) = json_lines(tacwright("report", run, "--json").stdout)
    assert (report["problems"], report["proved"], report["disproved"]) == (3, 1, 1)


def test_doctor_reports_the_back_end(backend, flags, tmp_path):
    report = json.loads(tacwright("doctor", "--json", *flags, cwd=tmp_path).stdout)
    assert (report["ok"], report["backend"]) == (True, backend)
    assert report["repl"] == (str(flags[1]) if flags else None)
