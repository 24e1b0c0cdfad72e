"""Proves tests/cases/files, and holds the result to expected.json and to stock Lean."""

import json
import re
import shutil
from pathlib import Path

import pytest
from support.commands import json_lines, tacwright
from support.stock import stock_complaints

CASES = Path(__file__).parents[1] / "cases" / "files"
EXPECTED = json.loads((CASES / "expected.json").read_text("utf-8"))
FALSE = "false_lemma.lean"
LEFT_OVER = {
    "data_hole.lean": ["2: declaration uses `sorry`", "4: declaration uses `sorry`"],
    FALSE: ["1: declaration uses `sorry`", "3: declaration uses `sorry`"],
    "unrelated_error.lean": ["4: Type mismatch"],
}

each_case = pytest.mark.parametrize("name", EXPECTED)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return shutil.copytree(CASES, tmp_path_factory.mktemp("cases") / "files")


@pytest.fixture(scope="module")
def runs(context, folder):
    """By file. The false theorems use up whatever budget there is, so theirs is small."""

    def prove(names, expansions):
        budget = ["--expansions", expansions, "--timeout", 900, "--jobs", 2]
        done = tacwright("prove", *names, "--write", "--json", *budget, cwd=folder)
        return dict.fromkeys(names, done)

    return prove(sorted(EXPECTED.keys() - {FALSE}), 25) | prove([FALSE], 1)


def holes_of(runs, name):
    return [row for row in json_lines(runs[name].stdout) if row["file"] == name]


@each_case
def test_the_expected_holes_are_proved_and_no_others(runs, name):
    holes = holes_of(runs, name)
    assert len(holes) == EXPECTED[name]["holes"]
    assert sum(hole["outcome"] == "proved" for hole in holes) == EXPECTED[name]["must_prove"], holes


@each_case
def test_stock_lean_accepts_the_result(context, runs, folder, name):
    written = (folder / name).read_bytes().decode()
    assert stock_complaints(context, written) == LEFT_OVER.get(name, [])


@each_case
def test_the_file_is_the_original_with_the_reported_proofs_at_the_reported_places(
    runs, folder, name
):
    original = (CASES / name).read_bytes().decode()
    newline = "\r\n" if "\r\n" in original else "\n"
    lines = original.split(newline)
    for hole in reversed(holes_of(runs, name)):
        line, column = lines[hole["line"] - 1], hole["column"]
        assert line[column:].startswith("sorry")
        proof = (hole["proof"] or "sorry").replace("\n", newline)
        lines[hole["line"] - 1] = line[:column] + proof + line[column + len("sorry") :]
    assert (folder / name).read_bytes() == newline.join(lines).encode()


def test_proofs_have_no_search_tactic_and_no_inaccessible_name(runs):
    proofs = [row["proof"] for name in EXPECTED for row in holes_of(runs, name) if row["proof"]]
    assert len(proofs) == sum(case["must_prove"] for case in EXPECTED.values())
    assert not [p for p in proofs if re.search(r"\b(exact|apply|simp|rw|try|grind)\?|✝", p)]


def test_what_is_left_is_reported(runs):
    run = runs["unrelated_error.lean"]
    assert run.returncode == 1
    assert "unrelated_error.lean:4:20: Lean error, left alone: Type mismatch" in run.stderr
    data, claim, _ = holes_of(runs, "data_hole.lean")
    assert (data["declaration"], data["outcome"]) == ("shippingCost", "skipped")
    assert "data" in data["detail"]
    assert "`shippingCost`" in claim["detail"]
    assert [hole["declaration"] for hole in holes_of(runs, "modifiers.lean")][:2] == [
        "Tally.lt_bump",
        "Tally.add_comm",
    ]
