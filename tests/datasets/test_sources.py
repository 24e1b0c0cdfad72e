"""Folders of Lean files, and LeanDojo's records."""

import json

import pytest

from tacwright.core.errors import InputError
from tacwright.core.problem import Problem
from tacwright.datasets.problems import read_problems

PUTNAM = """import Mathlib

open Set

noncomputable abbrev putnam_x_solution : ℕ → ℝ := sorry
-- fun n => (1 + √3) / n
/--
Find the theorem's $g$.
-/
theorem putnam_x
(r : ℕ → ℝ)
: r = putnam_x_solution :=
sorry
"""

LIBRARY = """namespace List

def two := 2 -- «é»

/-- Two is two. -/
@[simp] protected theorem two_eq (n : Nat := 1) :
    two = 2 := by
  rfl

theorem later : True := trivial
"""


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(text.encode() if isinstance(text, str) else text)
    return folder


@pytest.mark.parametrize(("mark", "newline"), [("", "\n"), ("\ufeff", "\r\n"), ("", "\r")])
def test_putnambenchs_answer_takes_the_place_of_its_sorry(tmp_path, mark, newline):
    text = mark + PUTNAM.replace("\n", newline)
    assert list(read_problems(write(tmp_path, {"putnam_x.lean": text}))) == [
        Problem(
            "putnam_x",
            "import Mathlib\n\nopen Set\n\n"
            "noncomputable abbrev putnam_x_solution : ℕ → ℝ := fun n => (1 + √3) / n\n",
            "theorem putnam_x\n(r : ℕ → ℝ)\n: r = putnam_x_solution := by",
            "putnam_x",
            informal="Find the theorem's $g$.",
            source=tmp_path / "putnam_x.lean",
        )
    ]


def test_a_folder_gives_ids_and_splits_in_a_fixed_order(tmp_path):
    files = {
        "Valid/b.lean": "theorem main : q := by simp",
        "Test/a.lean": "theorem main : p := sorry",
        "Test/c.lean": "example : r := by sorry",
        "Test/d.lean": "def iso : A ≃ B := sorry",
        "All.lean": "import Test.a\ndef helper := 1",
        "lakefile.lean": "theorem no : p := sorry",
        ".lake/X.lean": "theorem no : p := sorry",
    }
    assert [(p.id, p.split) for p in read_problems(write(tmp_path, files))] == [
        ("main", "test"),
        ("Test/c", "test"),
        ("iso", "test"),
        ("main#2", "valid"),
    ]


def test_a_theorem_of_a_mutual_block_is_posed_in_front_of_it(tmp_path):
    block = "mutual\n  theorem a : p := sorry\n  theorem b : q := sorry\nend\n"
    text = f"namespace N\n{block}theorem c : r := sorry\n"
    found = read_problems(write(tmp_path, {"a.lean": text}) / "a.lean")
    assert [(p.id, p.header) for p in found] == [
        ("N.a", "namespace N\n"),
        ("N.b", "namespace N\n"),
        ("N.c", f"namespace N\n{block}"),
    ]


def test_open_theorems_are_the_problems_and_stay_out_of_each_others_way(tmp_path):
    text = (
        "namespace A.B\nsection S\nlemma helper : h := by simp\n\n"
        "/-- Doc. -/\ntheorem one : p := by\n  sorry\n\nend S\n"
        "-- theorem no : x := sorry\ntheorem two : q := sorry\nend A.B\n"
        "open X in\ntheorem three : r := sorry\n"
        "theorem four : f A.B.two := by\n  intro x\n  sorry\n"
    )
    one, two, three, four = read_problems(write(tmp_path, {"a.lean": text}) / "a.lean")
    assert [p.id for p in (one, two, three, four)] == ["A.B.one", "A.B.two", "three", "four"]
    assert one.header == "namespace A.B\nsection S\nlemma helper : h := by simp\n\n"
    assert two.header == one.header + "end S\n-- theorem no : x := sorry\n"
    assert three.header == two.header + "theorem two : q := sorry\nend A.B\nopen X in\n"
    assert four.header == three.header + "theorem three : r := sorry\n"
    assert four.statement == "theorem four : f A.B.two := by"


@pytest.mark.parametrize(
    ("before", "header"),
    [
        ("  open A\n  open B in ", "  open A\nopen B in\n"),
        ("  open A\n    B in\n  include h in\n  ", "open A\n    B in\ninclude h in\n"),
        ("  open A -- in\n/-\n  open B in -/\n", "  open A -- in\n/-\n  open B in -/\n"),
    ],
)
def test_what_opens_a_theorems_command_moves_to_the_margin_with_it(tmp_path, before, header):
    (problem,) = read_problems(write(tmp_path, {"a.lean": before + "theorem t : p := sorry"}))
    assert problem.header == header


def test_a_file_with_nothing_open_gives_all_of_its_theorems(tmp_path):
    first, second = read_problems(write(tmp_path, {"a.lean": LIBRARY}))
    assert (first.id, second.id) == ("List.two_eq", "List.later")
    assert second.header + "theorem later : True := trivial\n" == LIBRARY


def test_a_given_header_is_for_files_with_no_imports(tmp_path):
    files = {"a.lean": "open B\ntheorem a : p := sorry", "b.lean": "import C\nexample : p := sorry"}
    headers = [p.header for p in read_problems(write(tmp_path, files), header="import A")]
    assert headers == ["import A\nopen B\n", "import C\n"]


def test_an_unreadable_file_stops_no_other(tmp_path):
    files = {"a.lean": b"\n-- \xe9", "b.lean": "theorem b : p := sorry"}
    bad, good = read_problems(write(tmp_path, files))
    assert (bad.id, bad.place, good.id) == ("a", f"{tmp_path / 'a.lean'}:2", "b")
    assert bad.cause.startswith("not UTF-8")


def test_a_folder_with_no_theorem_is_refused(tmp_path):
    with pytest.raises(InputError, match="no theorem in any"):
        read_problems(write(tmp_path, {"a.lean": "def a := 1", "b.jsonl": "{}"}))


def dojo(tmp_path, *changes):
    record = {
        "url": "",
        "commit": "abc",
        "file_path": "Lib/A.lean",
        "full_name": "List.two_eq",
        "start": [5, 1],
        "end": [8, 6],
        "traced_tactics": [{"tactic": "rfl", "state_before": "⊢ p", "state_after": "no goals"}],
    }
    records = json.dumps([record, *({**record, **change} for change in changes)])
    write(tmp_path, {"repo/Lib/A.lean": LIBRARY, "test.json": records})
    return tmp_path / "test.json"


def test_leandojos_records_are_read_from_the_checkout(tmp_path):
    later = {"full_name": "List.later", "start": [10, 1], "end": [10, 32]}
    first, second = read_problems(dojo(tmp_path, later), checkout=tmp_path / "repo")
    assert first == Problem(
        "List.two_eq",
        "namespace List\n\ndef two := 2 -- «é»\n\n",
        "@[simp] protected theorem two_eq (n : Nat := 1) :\n    two = 2 := by",
        "two_eq",
        "test",
        "Two is two.",
        tmp_path / "repo/Lib/A.lean",
    )
    assert second.header + second.statement == LIBRARY.replace("trivial\n", "by")


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"full_name": "List.other"}, "check out the record's `commit`"),
        ({"start": [90, 1], "end": [91, 1]}, "is not where `List.two_eq` is declared"),
        ({"start": [0, 0]}, "`start` must be [line, column]"),
        ({"end": None}, "`end` must be [line, column]"),
        ({"file_path": "Lib/B.lean"}, "B.lean is not there"),
        ({"file_path": "x" * 300}, "is not there"),
        ({"file_path": "../test.json"}, "must lie inside the checkout"),
    ],
)
def test_a_record_that_does_not_fit_the_checkout_is_malformed(tmp_path, change, cause):
    _, bad = read_problems(dojo(tmp_path, change), checkout=tmp_path / "repo")
    assert "record 2 (List." in bad.place
    assert cause in bad.cause


def test_leandojos_records_need_a_checkout(tmp_path):
    with pytest.raises(InputError, match="with --checkout"):
        read_problems(dojo(tmp_path))
    with pytest.raises(InputError, match="no such folder"):
        read_problems(dojo(tmp_path), checkout=tmp_path / "none")
