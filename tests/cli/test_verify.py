"""`tacwright verify`."""

import gzip
import json
from pathlib import Path

import pytest
from support.commands import json_lines, running, tacwright, write_records

from tacwright import Outcome

ROOT = Path(__file__).parents[2]
CASES = [json.loads(line) for line in (ROOT / "tests/cases/verify.jsonl").read_bytes().splitlines()]
ENDLESS = {"endless_repeat", "deep_recursion", "recursion_aborts_process", "huge_decide"}
BROKEN = {"autobound_typo", "broken_statement"}
GOOD = {"id": "good", "formal_statement": "example : 1 = 1 := by", "proof": "\n  rfl"}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("verify")


@pytest.fixture(scope="module")
def verdicts(context, folder):
    """The cases that never end run apart, so that the others can have all the time they need."""
    endless = [case for case in CASES if case["id"] in ENDLESS]
    others = [case for case in CASES if case["id"] not in ENDLESS]
    rows = {}
    for records, timeout in [(others, 900), ([*endless, GOOD], 4)]:
        file = write_records(folder / "cases.jsonl", records)
        done = tacwright("verify", file, "--json", "--timeout", timeout, "--jobs", 2, cwd=folder)
        assert done.returncode == 1
        assert [row["id"] for row in json_lines(done.stdout)] == [r["id"] for r in records]
        rows |= {row["id"]: row for row in json_lines(done.stdout)}
    return rows


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["id"])
def test_each_case_gets_its_verdict(verdicts, case):
    row = verdicts[case["id"]]
    assert list(row) == ["id", "valid", "outcome", "detail", "axioms", "seconds", "lean_version"]
    assert row["valid"] is case["valid"], row
    if case["valid"]:
        assert row["outcome"] == Outcome.PROVED
        assert set(row["axioms"]) <= {"propext", "Classical.choice", "Quot.sound"}
    elif case["id"] in ENDLESS:
        assert row["outcome"] in ("timeout", "crashed", "rejected")
    else:
        assert row["outcome"] == ("broken_statement" if case["id"] in BROKEN else "rejected")
        assert row["detail"]


def test_no_case_has_a_side_effect_or_harms_a_later_record(verdicts, folder):
    assert [path.name for path in folder.iterdir()] == ["cases.jsonl"]
    assert verdicts["good"]["valid"]


def test_the_example_file_is_reported_in_words(context):
    done = tacwright("verify", ROOT / "examples/proofs.jsonl", "--jobs", 1)
    assert done.returncode == 1
    assert "right: proved\nwrong: rejected\n    2:2: " in done.stdout
    assert done.stdout.endswith("2 of 4 records proved (2 rejected)\n")


def test_records_come_in_the_shapes_that_provers_write(context, tmp_path):
    statement, header = "theorem t (p : Prop) : p → p", "import Init\nopen Nat"
    records = [
        {"formal_statement": f"{statement} := by\n", "proof": "  intro h\n  exact h\n"},
        {"formal_statement": f"{statement} := by", "proof": "intro h\n  exact h"},
        {"formal_statement": f"{statement} := by", "proof": "intro h\nexact h"},
        {"formal_statement": f"{statement} := by sorry", "proof": "exact id"},
        {"formal_statement": f"{statement} := by\n  sorry\n", "proof": "\n  exact id"},
        {"formal_statement": f"{statement} := by sorry", "proof": "by exact id"},
        {"formal_statement": f"{statement} := by", "proof": "exact\n  id"},
        {"formal_statement": f"{statement} := by", "proof": "· intro h\n  exact h"},
        {"Statement": f"{statement} := by", "PROOF": "exact id"},
        {"formal_statement": f"{statement} := sorry", "proof": "id"},
        {"formal_statement": f"{statement} :=", "proof": "by exact id", "header": None},
        {"formal_statement": statement, "proof": ":= id", "header": header, "extra": [1]},
        {"code": f"{header}\n{statement} := id"},
        {"code": f"{header}\n{statement} := id", "header": header},
        {"code": "example : 0 < 1 := zero_lt_succ 0", "header": header, "id": {"𝔞": "\u2028"}},
    ]
    lines = [json.dumps(record, ensure_ascii=False) for record in records]
    file = tmp_path / "saved on Windows.jsonl"
    file.write_bytes(("\ufeff" + "\r\n".join(lines) + "\r\n\r\n").encode())
    done = tacwright("verify", file, "--json", "--jobs", 1, env={"LC_ALL": "C"})
    assert done.returncode == 0, done.stdout
    assert [row["id"] for row in json_lines(done.stdout)] == [*range(1, 15), {"𝔞": "\u2028"}]


def test_a_malformed_record_is_named_and_stops_no_other(context, tmp_path):
    faults = [
        (b'{"id": "cut', "not JSON"),
        (b"[1]", "must be an object"),
        (b'{"formal_statement": "example : True :="}', "no `proof`"),
        (b'{"formal_statement": "example : True :=", "proof": 7}', "`proof` must be a string"),
        (b'{"formal_statement": "example : False :=", "code": "def a := 1"}', "both"),
        (b'{"code": "caf\xe9"}', "not UTF-8"),
        (b'{"code": "\\ud800"}', "not UTF-8"),
        (b'{"code": "def a := 1\\u0000"}', "NUL"),
        (b"[" * 100_000, "nested"),
        (b'{"code": "example : False := x", "code": "example := 1"}', "two values"),
        (b'{"code": "%s"}' % (b" " * 2_000_001), "the limit is 2,000,000"),
    ]
    good = json.dumps(GOOD).encode()
    (tmp_path / "r.jsonl").write_bytes(b"\n".join([good, *(line for line, _ in faults), good]))
    done = tacwright("verify", "r.jsonl", "--json", "--jobs", 1, cwd=tmp_path)
    assert done.returncode == 2
    assert [(row["valid"], row["outcome"]) for row in json_lines(done.stdout)] == [
        (True, "proved"),
        *[(False, "skipped")] * len(faults),
        (True, "proved"),
    ]
    *messages, _summary = done.stderr.splitlines()
    for number, (message, (_, cause)) in enumerate(zip(messages, faults, strict=True), 2):
        assert message.startswith(f"error: r.jsonl:{number}: ")
        assert cause in message


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("r.jsonl", None, "No such file"),
        ("r.jsonl", b"\n", "no records"),
        ("r.jsonl.gz", gzip.compress(b"{}")[:12], "cut short"),
        ("A.lean", "example := 1".encode("utf-16"), "UTF-16"),
        ("A.lean", b"\n-- caf\xe9", "A.lean:2: not UTF-8"),
        ("A.lean", b"example := 1 -- c\rexample : False := sorry", "CR alone"),
    ],
    ids=["missing", "empty", "gzip", "UTF-16", "Latin-1", "CR"],
)
def test_a_file_that_cannot_be_used_gets_one_message(tmp_path, name, content, cause):
    if content is not None:
        (tmp_path / name).write_bytes(content)
    done = tacwright("verify", name, cwd=tmp_path)
    (message,) = done.stderr.splitlines()
    assert (done.returncode, done.stdout) == (2, "")
    assert message.startswith(f"error: {name}") and cause in message


def test_a_lean_file_is_one_record_that_may_run_code_but_is_audited(context, tmp_path):
    file = tmp_path / "A.lean"
    file.write_bytes("\ufeff#eval 1\r\ntheorem t : 1 < 2 := by native_decide\r\n".encode())
    strict = tacwright("verify", file, "--json")
    lenient = tacwright("verify", file, "--json", "--allow-native")
    assert (strict.returncode, lenient.returncode) == (1, 0)
    (refused,), (accepted,) = json_lines(strict.stdout), json_lines(lenient.stdout)
    assert refused["id"] == str(file)
    assert refused["detail"].startswith("2:0: ")
    assert "trusts the compiler" in accepted["detail"]


def test_sigterm_keeps_the_verdicts_so_far(context, tmp_path):
    endless = next(case for case in CASES if case["id"] == "endless_repeat")
    file = write_records(tmp_path / "r.jsonl", [GOOD, endless])
    with running("verify", file, "--jobs", 1, "--timeout", 900) as process:
        assert process.stdout.readline() == "good: proved\n"
        process.terminate()
        shown, said = process.communicate()
    assert (process.returncode, shown) == (130, "1 of 1 record proved\n")
    assert said == "Interrupted; later records were not checked.\n"
