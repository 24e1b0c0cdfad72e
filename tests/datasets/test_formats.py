"""The same records give the same problems, however the file was written."""

import gzip
import json
import subprocess
import sys
import tracemalloc

import pyarrow
import pyarrow.parquet
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tacwright.core.errors import InputError
from tacwright.core.problem import Problem
from tacwright.datasets import rows
from tacwright.datasets.problems import dataset_hash, header_option, read_problems
from tacwright.datasets.records import Malformed, Record, read_records

RECORDS = [
    {"name": "a", "split": "valid", "header": "open Nat", "statement": "theorem a :\n  1 ≤ 2 :="},
    {"name": "b", "split": "test", "header": "", "statement": "theorem b : True := by sorry"},
]
PROBLEMS = [
    Problem("a", "open Nat\n", "theorem a :\n  1 ≤ 2 := by", "a", "valid"),
    Problem("b", "", "theorem b : True := by", "b", "test"),
]


def lines(records, between="\n", **options):
    return between.join(json.dumps(record, **options) for record in records)


def parquet(records):
    sink = pyarrow.BufferOutputStream()
    pyarrow.parquet.write_table(pyarrow.Table.from_pylist(records), sink)
    return sink.getvalue().to_pybytes()


WRITERS = {
    "lines": lambda r: lines(r).encode(),
    "raw lines": lambda r: lines(r, ensure_ascii=False).encode(),
    "mark, CRLF, blanks": lambda r: ("\r\n" + lines(r, "\r\n \r\n") + "\r\n").encode("utf-8-sig"),
    "joined files": lambda r: lines(r, "\n\ufeff").encode(),
    "UTF-16": lambda r: lines(r, ensure_ascii=False).encode("utf-16"),
    "array": lambda r: json.dumps(r).encode(),
    "indented array": lambda r: json.dumps(r, indent=2, ensure_ascii=False).encode("utf-8-sig"),
    "indented objects": lambda r: lines(r, indent=2).encode(),
    "key case": lambda r: lines([{k.upper(): v for k, v in one.items()} for one in r]).encode(),
    "parquet": parquet,
}


def read(tmp_path, content, **options):
    path = tmp_path / "data"
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return list(read_problems(path, **options))


@pytest.mark.parametrize("pack", [bytes, gzip.compress], ids=["plain", "gzip"])
@pytest.mark.parametrize("writer", WRITERS)
def test_every_format_gives_the_same_problems(tmp_path, writer, pack):
    assert read(tmp_path, pack(WRITERS[writer](RECORDS))) == PROBLEMS


def test_crlf_and_marks_inside_values_change_nothing(tmp_path):
    records = [{k: "\ufeff" + v.replace("\n", "\r\n") for k, v in r.items()} for r in RECORDS]
    assert read(tmp_path, lines(records)) == PROBLEMS


TERMS = st.recursive(
    st.sampled_from(["x", "1", '":= by sorry"', "'('", '"-- \\""', "«theorem»", "f.def", "|x|"]),
    lambda inner: st.one_of(
        [
            st.builds(form.format, inner, inner)
            for form in (
                "{} ≤ {}",
                "f (n := {}) {}",
                "(let y := {}; {})",
                "let y := ({})\n  {}",
                "{{ a := {}, b := {} }}",
                "{} /- := by sorry /- theorem -/ -/ + {}",
                "{} -- theorem t := (\n  ∧ {}",
                "⟨{}, by exact {}⟩",
            )
        ]
    ),
    max_leaves=6,
)
ENDINGS = st.sampled_from(
    [
        *("", " :=", ":= by", " := by\n", " :=  by sorry", " :=\nsorry\n", " := by sorryby"),
        *(
            " := by sorry\nby",
            " := by\n  sorry -- later",
            " -- c\n := by",
            " := by simp",
            " := rfl",
        ),
    ]
)
CASES = st.lists(
    st.tuples(st.sampled_from(["a", "b", "a#2", "é"]), TERMS, ENDINGS, st.text(max_size=20)),
    min_size=1,
    max_size=5,
)


@settings(max_examples=120)
@given(CASES, st.sampled_from(sorted(WRITERS)), st.integers(1, 80))
def test_any_statement_survives_any_format_and_ending(tmp_path_factory, cases, writer, chunk):
    records = [
        {"id": name, "formal_statement": f"theorem t : {term}{ending}", "note": noise}
        for name, term, ending, noise in cases
    ]
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(rows, "_CHUNK", chunk)
        problems = read(tmp_path_factory.getbasetemp(), WRITERS[writer](records))
    assert [p.statement for p in problems] == [f"theorem t : {case[1]} := by" for case in cases]
    assert len({p.id for p in problems}) == len(cases)
    assert all(p.id.startswith(case[0]) for p, case in zip(problems, cases, strict=True))
    assert {p.header for p in problems} == {""}


@given(
    st.lists(st.tuples(st.text(max_size=5), TERMS), min_size=1, max_size=4),
    st.sampled_from(sorted(WRITERS)),
    st.sampled_from([bytes, gzip.compress]),
)
def test_proofs_to_verify_survive_any_format(tmp_path_factory, cases, writer, pack):
    records = [{"id": id, "formal_statement": "example : p :=", "proof": p} for id, p in cases]
    path = tmp_path_factory.getbasetemp() / "proofs"
    path.write_bytes(pack(WRITERS[writer](records)))
    found = [(record.id, record.trusted, record.untrusted) for record in read_records(path)]
    assert found == [(id, "example : p :=", f" {proof}") for id, proof in cases]


@settings(max_examples=200)
@given(st.sampled_from(sorted(WRITERS)), st.booleans(), st.data())
def test_damage_is_told_and_never_a_crash(tmp_path_factory, writer, packed, data):
    content = WRITERS[writer]([{**record, "proof": "rfl"} for record in RECORDS])
    content = gzip.compress(content, mtime=0) if packed else content
    start = data.draw(st.integers(0, len(content)))
    stop = start + data.draw(st.sampled_from([0, 1, 8, len(content)]))
    path = tmp_path_factory.getbasetemp() / "damaged"
    path.write_bytes(content[:start] + data.draw(st.binary(max_size=4)) + content[stop:])
    for reader, kind in [(read_problems, Problem), (read_records, Record)]:
        try:
            items = list(reader(path))
        except InputError as error:
            assert str(error).startswith(str(path))
        else:
            assert items
            assert all(isinstance(i, kind) or i.place.startswith(str(path)) for i in items)


@given(st.binary(max_size=30).filter(lambda junk: not {10, 13} & set(junk)))
def test_whatever_a_line_holds_the_others_are_read(tmp_path_factory, junk):
    first, second = (json.dumps(record).encode() for record in RECORDS)
    found = read(tmp_path_factory.getbasetemp(), b"\n".join([first, junk, second]))
    assert [item for item in found if isinstance(item, Problem)] == PROBLEMS


@given(
    st.lists(
        st.tuples(TERMS, st.sampled_from(["", "/-- a -/\n", "@[simp] ", "-- theorem x\n"])),
        min_size=1,
        max_size=4,
    ),
    st.sampled_from([" := sorry", " := by sorry", " := by\n  sorry"]),
    st.sampled_from(["\n", "\r\n"]),
)
def test_a_lean_file_gives_its_open_theorems(tmp_path_factory, cases, ending, newline):
    stated = [f"theorem t{number} : {term}" for number, (term, _) in enumerate(cases)]
    commands = [lead + one + ending for one, (_, lead) in zip(stated, cases, strict=True)]
    path = tmp_path_factory.getbasetemp() / "A.lean"
    path.write_text("\n\n".join(["namespace N", *commands, "end N"]), "utf-8", newline=newline)
    problems = list(read_problems(path))
    assert [p.id for p in problems] == [f"N.t{number}" for number in range(len(cases))]
    assert [p.statement.removeprefix("@[simp] ") for p in problems] == [
        f"{one} := by" for one in stated
    ]
    assert not any("theorem t0" in p.header for p in problems)


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        (b'{"statement": "theorem', "not JSON"),
        (b"[1]", "must be an object, not a list"),
        (b"[" * 100_000, "nested too deeply"),
        (b'{"statement": "theorem t : \xe9"}', "`statement` has a NUL, or is not UTF-8"),
        (b'{"statement": 3}', "`statement` must be a string, not a number"),
        (b'{"statement": " "}', "`statement` is empty"),
        (b'{"statement": "1 = 1"}', "`statement` has no `theorem`"),
        (b'{"text": "theorem t : p"}', "no `formal_statement` or `statement`; it has `text`"),
        (b'{"statement": "theorem t : p", "header": ["a"]}', "`header` must be a string"),
        (b'{"statement": "theorem t : p", "id": true}', "`id` must be a string"),
        (b'{"statement": "theorem t : p", "split": "a", "Split": "b"}', "`split` and `Split`"),
        (b'{"statement": "theorem t : p", "statement": "theorem t : q"}', "two values"),
        (
            b'{"statement": "theorem t : p", "formal_statement": "theorem t : q"}',
            "`formal_statement` and `statement` differ",
        ),
        (
            b'{"statement": "import A\\ntheorem t : p", "header": "import B"}',
            "`statement` has imports, and `header` others",
        ),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_record_is_named_and_stops_no_other(tmp_path, line, cause):
    first, second = (json.dumps(record).encode() for record in RECORDS)
    before, bad, after = read(tmp_path, b"\n".join([first, b"", line, second]))
    assert [before, after] == PROBLEMS
    assert (bad.id, bad.place) == ("2", f"{tmp_path / 'data'}:3")
    assert cause in bad.cause


def test_a_bad_first_line_stops_no_other(tmp_path):
    bad, *rest = read(tmp_path, "My benchmark\n" + lines(RECORDS))
    assert isinstance(bad, Malformed)
    assert rest == PROBLEMS


def test_an_array_names_the_line_and_number_of_a_bad_record(tmp_path):
    text = json.dumps([RECORDS[0], {"name": "c", "answer": float("nan")}, RECORDS[1]], indent=1)
    before, bad, after = read(tmp_path, text)
    assert [before, after] == PROBLEMS
    assert (bad.id, bad.place) == ("c", f"{tmp_path / 'data'}:8: record 2 (c)")


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (json.dumps(RECORDS)[:-1], "ends before the array does"),
        (json.dumps(RECORDS)[:-20], "nothing after it can be read"),
        (gzip.compress(lines(RECORDS * 500).encode())[:-20], "damaged or cut short"),
    ],
    ids=["array", "record", "gzip"],
)
def test_a_file_that_is_cut_short_gives_what_it_has_and_says_so(tmp_path, content, cause):
    first, *_, last = read(tmp_path, content)
    assert first == PROBLEMS[0]
    assert cause in last.cause


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "it has no records"),
        (b"\n\n", "it has no records"),
        (b"[ ]", "it has no records"),
        (b"name,statement\na,b\nc,d\n", "none of its 2 records is a problem"),
        (b"x\n" * 5000, "none of its first 1000 records"),
        (b'{"problems": []}', "it has `problems`"),
        (b"\x1f\x8bjunk junk junk", "damaged or cut short"),
        (parquet(RECORDS)[:-30], "damaged or cut short"),
        (parquet([{"text": "x"}]), "row 1: it has no `formal_statement`"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_useless_file_is_refused_by_the_call(tmp_path, content, message):
    (tmp_path / "data").write_bytes(content)
    with pytest.raises(InputError, match=message):
        read_problems(tmp_path / "data")


def test_a_missing_file_is_refused_by_the_call(tmp_path):
    with pytest.raises(InputError, match="cannot be read"):
        read_problems(tmp_path / "none.jsonl")


def many(count):
    return [
        {"id": f"problem_{n}", "statement": f"theorem t : {n} = {n} -- {hash(str(n)):0200}"}
        for n in range(count)
    ]


@pytest.mark.parametrize("writer", ["lines", "array", "parquet"])
def test_memory_does_not_grow_with_the_dataset(tmp_path, writer):
    def peak(count):
        (tmp_path / "data").write_bytes(gzip.compress(WRITERS[writer](many(count)), 1))
        tracemalloc.start()
        try:
            assert sum(1 for _ in read_problems(tmp_path / "data")) == count
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    peak(1)
    # Holding no more than the ids of the extra records would take over 150,000 bytes.
    assert peak(2400) < peak(800) + 100_000


def test_json_needs_no_pyarrow(tmp_path):
    (tmp_path / "data").write_text(lines(RECORDS))
    program = (
        "import pathlib, sys; from tacwright.datasets.problems import read_problems;"
        "print(len(list(read_problems(pathlib.Path('data')))), 'pyarrow' in sys.modules)"
    )
    assert subprocess.check_output([sys.executable, "-c", program], cwd=tmp_path) == b"2 False\n"


def test_a_hash_follows_names_and_contents_but_not_the_place(tmp_path):
    def folder(name, files):
        for relative, text in files.items():
            (tmp_path / name / relative).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name / relative).write_text(text)
        return dataset_hash(tmp_path / name)

    original = folder("a", {"X.lean": "x"})
    assert folder("b", {"X.lean": "x", ".lake/Y.lean": "y", "notes.md": "z"}) == original
    assert len({original, folder("c", {"X.lean": "y"}), folder("d", {"Y.lean": "x"})}) == 3
    assert dataset_hash(tmp_path / "a/X.lean") == dataset_hash(tmp_path / "d/Y.lean")
    assert dataset_hash(tmp_path / "a/X.lean") != dataset_hash(tmp_path / "c/X.lean")


@pytest.mark.parametrize(
    ("text", "header"),
    [
        ("", ""),
        ("import Mathlib", "import Mathlib\n"),
        (r"import Mathlib\nopen Nat", "import Mathlib\nopen Nat\n"),
        (r'-- c\ndef s := "a\nb"\nopen Nat', '-- c\ndef s := "a\\nb"\nopen Nat\n'),
        ("open Nat " * 100, ("open Nat " * 100).strip() + "\n"),
    ],
)
def test_a_header_can_be_lean_text(text, header):
    assert header_option(text) == header


def test_a_header_can_be_a_file(tmp_path):
    (tmp_path / "my header.lean").write_bytes(b"\xef\xbb\xbfimport A\r\nopen B")
    assert header_option(str(tmp_path / "my header.lean")) == "import A\nopen B\n"
    for mistake in ("Mathlib", str(tmp_path / "no such.lean")):
        with pytest.raises(InputError, match="no such file"):
            header_option(mistake)
