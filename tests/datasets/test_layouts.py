"""Each benchmark's fields, and its traps."""

import json
from collections import Counter

import pyarrow
import pyarrow.parquet
import pytest
from support.commands import write_records

from tacwright.core.problem import Problem
from tacwright.datasets.layouts import MINIF2F_HEADER, STP_HEADER, WORKBOOK_HEADER
from tacwright.datasets.problems import read_problems

STATEMENT = "theorem t : 1 = 1"
HEADLESS = {
    "InternLM": (
        {"full_name": "t", "statement": STATEMENT, "url": "", "commit": "", "file_path": "V.lean"},
        MINIF2F_HEADER,
    ),
    "STP": (
        {"formal_statement": f"{STATEMENT} := by sorryby", "split": "miniF2F test", "tags": None},
        STP_HEADER,
    ),
    "STP, without nulls": ({"formal_statement": STATEMENT, "split": "miniF2F test"}, STP_HEADER),
    "BFS-V2": (
        {"id": "t", "split": "test", "statement": f"{STATEMENT} := by sorry"},
        MINIF2F_HEADER,
    ),
    "Workbook": (
        {
            "natural_language_statement": "",
            "answer": "1",
            "tags": ["x"],
            "formal_statement": f"{STATEMENT}   :=  by sorry",
            "split": "lean_workbook_plus",
            "proof": ["rfl"],
        },
        WORKBOOK_HEADER,
    ),
    "unknown": ({"name": "t", "split": "test", "formal_statement": STATEMENT}, ""),
    "unknown, with BFS-V2's fields": ({"id": "t", "split": "test", "statement": STATEMENT}, ""),
}


@pytest.fixture
def read(tmp_path):
    def read(*records, **options):
        return list(read_problems(write_records(tmp_path / "data.jsonl", records), **options))

    return read


@pytest.mark.parametrize("layout", HEADLESS)
def test_a_layout_with_no_header_gets_its_own_unless_one_is_given(read, layout):
    record, usual = HEADLESS[layout]
    (problem,) = read(record)
    assert (problem.id, problem.header, problem.statement) == ("t", usual, f"{STATEMENT} := by")
    assert read(record, header="open Nat")[0].header == "open Nat\n"
    assert read(record, header="")[0].header == ""
    assert read({**record, "header": ""}, header="open Nat")[0].header == ""
    assert read({**record, "header": None}, header="open Nat")[0].header == "open Nat\n"


def test_deepseeks_docstring_is_the_informal_text(read):
    record = {
        "name": "first",
        "split": "valid",
        "informal_prefix": "/-- Show that $1=1$.-/\n",
        "formal_statement": f"{STATEMENT} := by\n",
        "goal": "⊢ 1 = 1",
        "header": "import Mathlib\n\n",
    }
    assert read(record) == [
        Problem("first", record["header"], f"{STATEMENT} := by", "t", "valid", "Show that $1=1$.")
    ]


@pytest.mark.parametrize(
    ("given", "split"),
    [
        ("miniF2F test", "test"),
        ("Proofnet valid", "valid"),
        (" Test", "test"),
        ("putnam bench", "putnam bench"),
        ("lean_workbook_plus", "lean_workbook_plus"),
        (2024, "2024"),
        ("", None),
        (None, None),
    ],
)
def test_splits(read, given, split):
    assert read({"statement": STATEMENT, "split": given})[0].split == split


def test_ids_are_distinct_and_do_not_move_when_a_record_is_mended(read):
    def ids(second):
        names = [{"name": "a"}, {"name": "a", "statement": second}, {"id": "a#3"}, {"name": "a"}]
        names += [{"id": 7}, {"id": 8.0}, {}, {"statement": "example : True"}]
        return [item.id for item in read(*({"statement": STATEMENT, **name} for name in names))]

    assert ids(STATEMENT) == ids(None) == ["a", "a#2", "a#3", "a#4", "7", "8", "t", "8#2"]


@pytest.mark.parametrize(
    ("text", "header", "statement"),
    [
        ("-- Too weak.\ntheorem t : p :=", "-- Too weak.\n", "theorem t : p"),
        ("def f := 1\n\nlemma t : f = 1 := sorry", "def f := 1\n\n", "lemma t : f = 1"),
        ("theorem a : p := sorry\ntheorem t : q", "theorem a : p := sorry\n", "theorem t : q"),
        ("open Nat in theorem t : p", "open Nat in\n", "theorem t : p"),
        ("/-- The def. -/\n@[simp]\nprivate theorem t : p", "", "@[simp]\nprivate theorem t : p"),
        ("noncomputable def t : A ≃ B :=", "", "noncomputable def t : A ≃ B"),
        ("  theorem t :\n    p := by sorry\n\nend A", "", "theorem t :\n  p"),
        ('  theorem t :\n-- c\n   s = "\n  "', "", 'theorem t :\n-- c\n s = "\n  "'),
        ("theorem t : let x := 1; x = 1", "", "theorem t : let x := 1; x = 1"),
        ("theorem t (h : p := by simp) : q := h", "", "theorem t (h : p := by simp) : q"),
        ("theorem t : have h : p := by simp; q :=", "", "theorem t : have h : p := by simp; q"),
        ("theorem t : p := by\n  have h : q := by sorry", "", "theorem t : p"),
        ("theorem t : p by sorry", "", "theorem t : p"),
        ("theorem t : ∀ n, p n\n  | 0 => a\n  | _ => b", "", "theorem t : ∀ n, p n"),
        ("theorem t : match n with | 0 => p := x", "", "theorem t : match n with | 0 => p"),
        ("theorem t : p ∧ q where\n  left := sorry", "", "theorem t : p ∧ q"),
        ("theorem t : bind% x := 1 in p := sorry", "", "theorem t : bind% x := 1 in p"),
        ("theorem t : (p := by sorry", "", "theorem t : (p"),
        ("theorem t : sorry_not = nearby", "", "theorem t : sorry_not = nearby"),
    ],
)
def test_a_statement_is_one_declaration_that_ends_in_by(read, text, header, statement):
    (problem,) = read({"header": "import A\n", "formal_statement": text})
    assert (problem.header, problem.statement) == (f"import A\n{header}", f"{statement} := by")
    assert problem.name == "t"


@pytest.mark.parametrize("own", [{}, {"header": "import A\n"}, {"header": ""}])
def test_a_statement_that_is_a_whole_file_has_its_own_header(read, own):
    text = "import A\nopen B\n\n/-- In prose. -/\ntheorem t : p := by\n  sorry\n"
    assert read({"formal_statement": text, **own}, header="import C") == [
        Problem("t", "import A\nopen B\n\n", "theorem t : p := by", "t", None, "In prose.")
    ]


def test_a_statement_in_prose_beside_the_formal_one_is_not_ambiguous(read):
    (problem,) = read({"statement": "Show that one is one.", "formal_statement": STATEMENT})
    assert problem.statement == f"{STATEMENT} := by"


def test_a_record_that_starts_inside_its_docstring_is_mended(read):
    text = "theorem says (so.\n-/\ntheorem t : p :="
    assert read({"name": "says", "formal_statement": text, "informal_prefix": "/-- null-/\n"}) == [
        Problem("t", "", "theorem t : p := by", "t", None, "theorem says (so.")
    ]


def test_the_workbooks_steps_give_one_problem_for_each_id(tmp_path):
    steps = [("a", "p"), ("a", "p"), ("b", "p"), ("a", "p"), ("b", "q"), ("b", "q"), ("c", "r")]
    rows = [
        {
            "id": name,
            "status": "proved",
            "tactic": "simp",
            "state_before": "⊢ p",
            "state_after": "no goals",
            "natural_language_statement": f"Show {claim}.",
            "answer": "",
            "formal_statement": f"theorem {name} : {claim} := by sorry",
        }
        for name, claim in steps
    ]
    pyarrow.parquet.write_table(pyarrow.Table.from_pylist(rows), tmp_path / "w", row_group_size=2)
    a, b, clash, c = read_problems(tmp_path / "w")
    assert a == Problem("a", WORKBOOK_HEADER, "theorem a : p := by", "a", None, "Show p.")
    assert (b.id, c.id) == ("b", "c")
    assert clash.place.endswith("row 5 (b)")
    assert "`formal_statement` is not that of the earlier steps" in clash.cause


MINIF2F = {"valid": 244, "test": 244}
BENCHMARKS = {
    "minif2f-lean4.24.jsonl": MINIF2F,
    "minif2f-deepseek.jsonl": MINIF2F,
    "minif2f-internlm.jsonl": MINIF2F,
    "minif2f-stp.json": MINIF2F,
    "proofnet-deepseek.jsonl": {"valid": 185, "test": 186},
    "putnambench-stp.jsonl": {"putnam bench": 644},
}


@pytest.mark.parametrize("name", BENCHMARKS)
def test_a_published_benchmark_reads_whole(data, name):
    problems = list(read_problems(data / name))
    assert Counter(problem.split for problem in problems) == BENCHMARKS[name]
    assert len({problem.id for problem in problems}) == len(problems)
    text = (data / name).read_text("utf-8")
    records = json.loads(text) if text[0] == "[" else map(json.loads, text.strip().split("\n"))
    for problem, record in zip(problems, records, strict=True):
        assert problem.header.startswith("import Mathlib\n")
        assert problem.header.endswith("\n")
        assert problem.statement.startswith(("theorem ", "def ", "noncomputable def "))
        assert problem.id.partition("#")[0] == problem.name
        assert problem.statement.endswith(" := by")
        assert "sorry" not in problem.statement
        assert "-/" not in problem.informal
        # Nothing but the ending is lost.
        written = record.get("formal_statement") or record["statement"]
        _, kept, lost = written.partition(problem.statement.removesuffix(" := by"))
        assert kept
        assert set(lost.split()) <= {":=", "by", "sorry", "sorryby"}
