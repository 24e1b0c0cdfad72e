"""What the release stored opens whole, and its runs resume."""

import re
import sqlite3
from contextlib import closing

import pyarrow.parquet as pq
import pytest
from support import release
from support.commands import json_lines, tacwright
from support.projects import own_cache


@pytest.fixture
def read(pinned):
    """A command's JSON lines, once they are seen to have all of the release's fields."""

    def lines(name, output):
        assert release.broken_promises(pinned[f"{name} --json"], release.fields(output)) == []
        return json_lines(output)

    return lines


def rows(run, table):
    columns = {"attempts": "problem, pass_number, sitting, outcome, proof", "stages": "*"}[table]
    with closing(sqlite3.connect(run / "run.sqlite")) as database:
        return set(database.execute(f"SELECT {columns} FROM {table}"))


def test_an_eval_run_that_was_cut_off_resumes_under_its_tacwright_toml(stored, read):
    before = rows(stored / "eval", "attempts")
    report = ("report", "eval", "--json", "--export-lean", "proofs")
    results = release.in_one_process(report, release.EVAL, report, cwd=stored)
    assert [status for status, _ in results] == [0, 0, 0]
    (cut_off,) = json_lines(results[0][1])
    assert (cut_off["complete"], cut_off["attempts"]) == (False, len(before))
    for name, (_, output) in zip(("eval", "report"), results[1:], strict=True):
        (summary,) = read(name, output)
        assert (summary["complete"], summary["attempts"], summary["proved"]) == (True, 12, 5)
    assert before < rows(stored / "eval", "attempts")
    assert len(list((stored / "proofs").rglob("*.lean"))) == 5


def test_learning_runs_resume_and_checkpoints_and_extracted_data_are_used(stored, read):
    """They are one test, since loading torch is most of what each would cost."""
    runs = {name: rows(stored / name, "stages") for name in ("iterate", "selfplay")}
    start = "./iterate/rounds/000/policy"
    (stored / "Hole.lean").write_text("theorem twice (n : Nat) : 2 * n = n + n := by\n  sorry\n")
    prove = ("prove", "Hole.lean", "--policy", start, "--critic", "./critic", "--json")
    results = release.in_one_process(
        ("report", "iterate", "--json", "--no-html"),
        release.ITERATE,
        release.SELFPLAY,
        ("train", "critic", "data", "--base", start, "--out", "new", "--json"),
        (*prove, "--strategy", "critic", "--max-tokens", 8),
        cwd=stored,
    )
    assert [status for status, _ in results] == [0] * 5
    cut_off, iterated, played, trained, proved = (output for _, output in results)
    assert not json_lines(cut_off)[0]["complete"]
    for name, output, rounds in (("iterate", iterated, 2), ("selfplay", played, 1)):
        (summary,) = read(name, output)
        assert (summary["complete"], len(summary["rounds"])) == (True, rounds)
        assert runs[name] < rows(stored / name, "stages")
    read("train", trained)
    assert json_lines(proved)[0]["outcome"] == "proved"


def test_extracting_into_the_release_s_folder_gives_its_rows_again(stored, read):
    tables = [stored / "data" / name / "train.parquet" for name in ("theorems", "steps")]
    before = [pq.read_table(table) for table in tables]
    read("extract", tacwright(*release.EXTRACT, cwd=stored).stdout)
    for old, table in zip(before, tables, strict=True):
        columns = [name for name in old.column_names if name != "file"]
        assert pq.read_table(table).select(columns).to_pylist() == old.select(columns).to_pylist()


def test_the_subgoal_cache_recalls_a_proof(stored, read):
    done = tacwright(*release.PLANNED, cwd=stored, env=own_cache(stored / "cache"))
    (hole,) = read("prove", done.stdout)
    assert hole["outcome"] == "proved" and hole["plans"][0]["subgoals"][0]["recalled"]


def test_no_fixture_names_a_folder_of_the_machine_that_made_it(stored):
    files = [file for file in stored.rglob("*") if file.is_file()]
    assert len(files) > 50
    assert [f for f in files if re.search(rb"/(tmp|home|root|Users)/", f.read_bytes())] == []
