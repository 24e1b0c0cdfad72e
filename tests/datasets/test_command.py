"""`tacwright problems`, as a user runs it."""

import pytest
from support.commands import PATIENCE, json_lines, running, tacwright, write_records

RECORDS = [
    {"name": "a", "split": "miniF2F valid", "formal_statement": "theorem a (n : Nat) : n ≤ n :="},
    {"name": "b", "split": "miniF2F test", "formal_statement": "theorem b (m : Nat) : m ≤ m :="},
]


@pytest.fixture
def file(tmp_path):
    return write_records(tmp_path / "data.jsonl", RECORDS)


def test_json_has_four_fields_needs_no_lean_and_can_be_read_again(file, tmp_path):
    done = tacwright("problems", file, "--json", "--header", "open Nat", "--lean", "/no/lean")
    assert (done.returncode, done.stderr) == (0, "2 problems (1 valid, 1 test)\n")
    assert json_lines(done.stdout)[0] == {
        "id": "a",
        "split": "valid",
        "header": "open Nat\n",
        "statement": "theorem a (n : Nat) : n ≤ n := by",
    }
    (tmp_path / "again.jsonl").write_text(done.stdout, "utf-8")
    assert tacwright("problems", tmp_path / "again.jsonl", "--json").stdout == done.stdout


def test_a_split_is_chosen_by_either_spelling(file):
    done = tacwright("problems", file, "--split", "miniF2F test")
    assert done.stdout == "-- b (test)\ntheorem b (m : Nat) : m ≤ m := by\n\n1 problem (1 test)\n"
    done = tacwright("problems", file, "--split", "train")
    assert done.returncode == 2
    assert "its splits are test, valid" in done.stderr


def test_a_bad_record_is_an_error_but_stops_no_other(tmp_path):
    file = write_records(tmp_path / "data.jsonl", [RECORDS[0], {"name": "x"}, RECORDS[1]])
    done = tacwright("problems", file, "--json")
    assert done.returncode == 2
    assert [line["id"] for line in json_lines(done.stdout)] == ["a", "b"]
    assert f"error: {file}:2 (x): it has no `formal_statement`" in done.stderr


def test_a_closed_pipe_ends_it_quietly(tmp_path):
    file = write_records(tmp_path / "data.jsonl", RECORDS * 5000)
    with running("problems", file, "--json") as process:
        assert process.stdout.readline().startswith('{"id": "a"')
        process.stdout.close()
        process.wait(PATIENCE)
        assert process.stderr.read() == ""


def test_a_check_of_one_split_finds_its_duplicates_in_the_others(file):
    done = tacwright("problems", file, "--check", "--json", "--split", "valid", "--jobs", 1)
    assert done.returncode == 1
    assert done.stderr.endswith("1 problem (1 valid); 1 of 1 elaborate; 1 duplicate\n")
    assert json_lines(done.stdout) == [
        {
            "id": "a",
            "split": "valid",
            "header": "",
            "statement": "theorem a (n : Nat) : n ≤ n := by",
            "findings": ["duplicate"],
            "elaborates": True,
            "detail": "",
            "auto_bound": [],
            "duplicate_of": "b",
            "contradiction": None,
        }
    ]


def test_a_clean_check_succeeds_and_a_missing_import_is_told_once(file, tmp_path):
    clean = write_records(tmp_path / "clean.jsonl", RECORDS[:1])
    done = tacwright("problems", clean, "--check", "--jobs", 1)
    assert done.returncode == 0
    assert done.stdout == "1 problem (1 valid); 1 of 1 elaborate; no findings\n"
    done = tacwright("problems", file, "--check", "--jobs", 1, "--header", "import Absent")
    assert done.returncode == 2
    assert done.stderr.count("Absent") == 1
    assert done.stdout.startswith("a (valid): broken_statement\nb (test): broken_statement\n")
