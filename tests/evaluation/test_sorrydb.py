"""SorryDB's lists are posed against a checkout, and results are written in its format."""

import json
import subprocess
from pathlib import Path

import pytest
from support.commands import json_lines, tacwright
from support.projects import write_files

import tacwright as api
from tacwright.core.errors import InputError
from tacwright.datasets.problems import read_problems

FAULTS = Path(__file__).parents[1] / "cases" / "faults"
TEXT = """def broken : Nat := true

theorem term (a b : Nat) : a + b = b + a := sorry

theorem inside (𝔞 b : Nat) (h : 𝔞 < b) : 𝔞 ≤ b ∧ b = 0 := by
  constructor
  · have : 𝔞 ≠ b := by sorry
    exact Nat.le_of_lt h
  · sorry

def data : Nat := sorry
"""


def sorry(name, line, column, commit="c1", path="A.lean"):
    location = {
        "path": path,
        "start_line": line,
        "start_column": column,
        "end_line": line,
        "end_column": column + 5,
    }
    return {"repo": {"remote": "somewhere", "commit": commit}, "location": location, "id": name}


SORRIES = [
    sorry(name, line, TEXT.split("\n")[line - 1].index("sorry"))
    for name, line in [("term", 3), ("have", 7), ("false", 9), ("data", 11)]
]


def listed(folder, sorries):
    write_files(
        folder, {"A.lean": TEXT, "list.json": json.dumps({"documentation": "", "sorries": sorries})}
    )
    return folder / "list.json"


def test_a_whole_proof_is_posed_as_its_statement():
    (problem,) = read_problems(FAULTS / "layout_sorrydb.json", checkout=FAULTS)
    assert (problem.id, problem.header, problem.statement) == (
        "x1",
        "",
        "theorem own : 2 + 3 = 5 := by",
    )
    with pytest.raises(InputError, match="--checkout"):
        read_problems(FAULTS / "layout_sorrydb.json")


def test_a_record_that_does_not_fit_the_checkout_is_malformed(tmp_path):
    wrong = [
        sorry("moved", 3, 0),
        sorry("past", 99, 0),
        sorry("gone", 1, 0, path="B.lean"),
        sorry("out", 1, 0, path="../A.lean"),
    ]
    _, *faults = read_problems(listed(tmp_path, [SORRIES[0], *wrong]), checkout=tmp_path)
    causes = ["check out somewhere at c1", "no `sorry` at", "is not there", "inside the checkout"]
    assert [cause in fault.cause for cause, fault in zip(causes, faults, strict=True)] == [True] * 4


@pytest.fixture
def head(tmp_path):
    git = ["git", "-C", tmp_path, "-c", "user.name=test", "-c", "user.email=test@example.invalid"]
    for command in (
        ["init"],
        ["commit", "--allow-empty", "--no-gpg-sign", "-m", "Start"],
        ["rev-parse", "HEAD"],
    ):
        said = subprocess.run([*git, *command], check=True, capture_output=True, text=True).stdout
    return said.strip()


def test_of_a_list_of_many_commits_the_checkouts_own_are_taken(tmp_path, head):
    file = listed(tmp_path, [SORRIES[0], {**SORRIES[1], "repo": {"commit": head}}])
    assert [problem.id for problem in read_problems(file, checkout=tmp_path)] == ["have"]
    with pytest.raises(InputError, match="none of the list's 2 commits"):
        read_problems(listed(tmp_path, [SORRIES[0], sorry("x", 1, 0, "c2")]), checkout=tmp_path)


def test_a_record_of_another_commit_is_skipped_in_any_layout(tmp_path, head):
    own = {**SORRIES[1], "repo": {"commit": head[:10]}}
    with pytest.raises(InputError, match="another commit than the records'; check out c1"):
        read_problems(listed(tmp_path, SORRIES[:1]), checkout=tmp_path)
    for rows in ([SORRIES[0], own], [{"sorry": SORRIES[0]}, {"sorry": own}]):
        write_files(tmp_path, {"array.json": json.dumps(rows)})
        done = tacwright("problems", tmp_path / "array.json", "--checkout", tmp_path, "--json")
        assert (done.returncode, [row["id"] for row in json_lines(done.stdout)]) == (0, ["have"])
        assert f"skipped: it is of commit c1, and the checkout is at {head}" in done.stderr


def test_a_repository_whose_commit_cannot_be_told_is_refused(tmp_path):
    subprocess.run(["git", "init", tmp_path], check=True, capture_output=True)
    with pytest.raises(InputError, match="git cannot tell its commit"):
        read_problems(listed(tmp_path, SORRIES), checkout=tmp_path)


def test_a_hole_within_a_proof_survives_the_output_of_problems(tmp_path):
    done = tacwright("problems", listed(tmp_path, SORRIES), "--checkout", tmp_path, "--json")
    assert ["before_hole" in row for row in json_lines(done.stdout)] == [False, True, True, False]
    write_files(tmp_path, {"again.jsonl": done.stdout})
    again = list(read_problems(tmp_path / "again.jsonl"))[1]
    assert f"{again.header}{again.hole.before}sorry{again.hole.after}" == TEXT


def test_each_proof_takes_the_very_place_of_its_sorry(context, tmp_path):
    run, out = tmp_path / "run", tmp_path / "results.json"
    options = {"checkout": tmp_path, "jobs": 1, "expansions": 1, "timeout": 900}
    api.evaluate(listed(tmp_path, SORRIES), run=run, **options)
    api.report(run, export_sorrydb=out, export_lean=tmp_path / "lean")
    results = json.loads(out.read_bytes())
    assert [result["sorry"] for result in results] == SORRIES
    assert [result["proof_verified"] for result in results] == [True, True, False, False]
    assert (results[3]["proof"], results[3]["feedback"][:7]) == (None, "skipped")
    lines = TEXT.split("\n")
    for result in results[:2]:
        line = result["sorry"]["location"]["start_line"] - 1
        lines[line] = lines[line].replace("sorry", result["proof"])
    write_files(tmp_path, {"Filled.lean": "\n".join(lines[1:])})
    lean = [context.program.toolchain.lean, tmp_path / "Filled.lean"]
    checked = subprocess.run(lean, capture_output=True, text=True)
    assert (checked.returncode, checked.stdout.count("declaration uses")) == (0, 2), checked.stdout
    exported = (tmp_path / "lean" / "term.lean").read_text("utf-8")
    assert exported == TEXT.replace("sorry", results[0]["proof"], 1)
    assert [problem.id for problem in read_problems(out, checkout=tmp_path)] == [
        s["id"] for s in SORRIES
    ]
