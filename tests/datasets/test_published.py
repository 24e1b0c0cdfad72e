"""Files as people publish them: CSV, miniCTX, FormalMATH and Goedel-Prover-V2."""

import csv
import gzip
import io
from pathlib import Path

import pytest
from support.commands import write_records

from tacwright.core.errors import InputError
from tacwright.datasets.problems import read_problems
from tacwright.datasets.records import Malformed, read_records

FAULTS = Path(__file__).parents[1] / "cases" / "faults"
ROWS = [
    {
        "name": "a",
        "header": "open Nat\n",
        "formal_statement": 'theorem a :\n    (1, "é;") = x := by',
        "proof": "\n  rfl",
    },
    {"name": "b", "header": "", "formal_statement": "theorem b : ∀ n, n ≤ n := by", "proof": ""},
]


def table(**dialect):
    out = io.StringIO()
    writer = csv.DictWriter(out, ROWS[0], **dialect)
    writer.writeheader()
    writer.writerows(ROWS)
    return out.getvalue()


SAVED = {
    "plain": table(lineterminator="\n").encode(),
    "Excel": table().replace("\r\n", "\n").replace("\n", "\r\n").encode("utf-8-sig"),
    "semicolons": ("sep=;\r\n" + table(delimiter=";")).encode(),
    "Unicode text": table(delimiter="\t").encode("utf-16"),
    "title and empty rows": (
        "My problems,,,\n,,,\n" + table(quoting=csv.QUOTE_ALL) + ",,,\n\n"
    ).encode(),
    "spaces after commas": table(quoting=csv.QUOTE_ALL).replace('","', '", "').encode(),
    "two files in one": (table() + table().partition("\n")[0]).encode(),
    "gzip": gzip.compress(table().encode()),
}


@pytest.mark.parametrize("content", SAVED.values(), ids=SAVED)
def test_csv_gives_what_json_gives(tmp_path, content):
    (tmp_path / "table").write_bytes(content)
    lines = write_records(tmp_path / "lines", ROWS)
    assert list(read_problems(tmp_path / "table")) == list(read_problems(lines))
    found, wanted = (
        [(r.id, r.trusted, r.untrusted) for r in read_records(f)]
        for f in (tmp_path / "table", lines)
    )
    assert found == wanted and len(found) == 2


def test_a_csv_row_that_could_be_misread_is_named(tmp_path):
    rows = [
        'a,"theorem a :\n p"',
        "b,theorem b : ∀ n, p",
        "c,theorem c : p",
        'd,"theorem d : p',
        "e,x",
    ]
    (tmp_path / "p.csv").write_text("\n".join(["id,statement", *rows]), "utf-8")
    a, b, c, d = read_problems(tmp_path / "p.csv")
    assert (a.id, c.id) == ("a", "c")
    assert b.place.endswith("p.csv:4") and "double quotes" in b.cause
    assert d.place.endswith("p.csv:6") and "nothing after it" in d.cause


def test_a_csv_file_with_other_columns_is_refused_once(tmp_path):
    (tmp_path / "p.csv").write_text("nr,lean\n1,theorem a : p\n")
    with pytest.raises(InputError, match=r"no row names a column.*'nr,lean'"):
        read_problems(tmp_path / "p.csv")


def test_minictx_is_posed_in_its_context():
    (problem,) = read_problems(FAULTS / "layout_minictx.jsonl")
    assert (problem.id, problem.statement) == (
        "Jar.fill_pos",
        "theorem fill_pos : 0 < fill k := by",
    )
    assert problem.header.startswith("namespace Jar") and "variable (k : Nat)" in problem.header


def test_formalmath_and_goedel_bring_their_imports_with_the_statement(tmp_path):
    text = "import Std\n\nopen Nat\n\ntheorem alg_1 (n : Nat) : n = n := by\n"
    records = [
        {
            "theorem_names": "alg_1",
            "autoformalization": text,
            "refined_statement": "Show it.",
            "solution": "Clear.",
        },
        {"problem_id": "g", "name": "other", "lean4_code": f"{text}  sorry"},
        {"problem_id": "both", "formal_statement": text, "lean4_code": f"{text}  sorry"},
    ]
    found = list(read_problems(write_records(tmp_path / "p.jsonl", records)))
    assert [(p.id, p.informal) for p in found] == [("alg_1", "Show it."), ("g", ""), ("both", "")]
    assert {p.header + p.statement for p in found} == {text.rstrip()}


@pytest.mark.parametrize("name", ["id", "name", "problem_id", "full_name"])
def test_verify_takes_the_ids_that_problems_takes(tmp_path, name):
    file = write_records(
        tmp_path / "r.jsonl", [{name: "x", "statement": "example : p", "proof": "h"}]
    )
    (record,), (problem,) = read_records(file), read_problems(file)
    assert not isinstance(record, Malformed) and record.id == problem.id == "x"


def test_verify_and_problems_want_the_imports_once(tmp_path):
    text = "import Std\nopen Nat\ntheorem t : p := by"
    headers = "import Std\nopen Nat", "import Std\nopen List", "import Lean"
    rows = [{"header": header, "statement": text, "proof": "h"} for header in headers]
    file = write_records(tmp_path / "r.jsonl", rows)
    (repeated, clash, continued), (problem, fault, _) = read_records(file), read_problems(file)
    assert repeated.trusted == problem.header + problem.statement == text
    assert clash.cause == fault.cause and "`statement` has imports" in clash.cause
    assert continued.trusted == f"import Lean\n{text}"


def test_text_that_lean_never_elaborates_is_no_problem(tmp_path):
    (tmp_path / "A.lean").write_text(
        "theorem done : True := trivial\n"
        'macro "make" : command => `(\nnamespace Q\ntheorem quoted : (1 = 1) := sorry)\n'
        'macro "also" : command => `(command|\n  theorem indented : True := sorry)\n'
        "-- #exit\ntheorem real : 1 = 1 := sorry\n#exit\ntheorem late : False := sorry\n"
    )
    assert [problem.id for problem in read_problems(tmp_path / "A.lean")] == ["real"]
