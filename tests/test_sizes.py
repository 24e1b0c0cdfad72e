"""Input that is too large is refused, and long input is read in linear time.

Nothing is timed. A reader that is quadratic in one of these texts takes minutes or hours over it.
"""

import gzip
import json
import tracemalloc
from contextlib import aclosing
from pathlib import Path

import pytest

from tacwright.core import limits
from tacwright.core.errors import InputError
from tacwright.core.problem import Problem
from tacwright.core.script import outermost_tactics
from tacwright.core.settings import VerifySettings
from tacwright.core.text import mask
from tacwright.datasets import rows
from tacwright.datasets.declarations import declarations, with_answers
from tacwright.datasets.files import read_text
from tacwright.datasets.fingerprint import statement_key
from tacwright.datasets.problems import header_option, read_problems
from tacwright.datasets.records import Record
from tacwright.evaluation import verify
from tacwright.isabelle.syntax import head_of, name_of
from tacwright.models.replies import continued_proof
from tacwright.models.spec import parse_model
from tacwright.planning.parse import read_steps

MANY = 200_000
RECORD = {"statement": "theorem t : p"}


def test_the_manual_states_each_limit():
    manual = (Path(__file__).parents[1] / "docs/commands.md").read_text("utf-8")
    assert f"{limits.FILE_BYTES:,} bytes" in manual
    assert f"{limits.RECORD_CHARACTERS:,} characters" in manual
    assert f"{limits.PROOF_CHARACTERS:,} characters" in manual


def test_a_file_may_be_as_large_as_the_limit_and_no_larger(tmp_path):
    with (tmp_path / "A.lean").open("wb", buffering=0) as file:
        file.truncate(limits.FILE_BYTES)
        assert len(read_text(tmp_path / "A.lean")) == limits.FILE_BYTES
        file.truncate(limits.FILE_BYTES + 1)
    with pytest.raises(InputError, match=r"A\.lean: it is larger than 16,000,000 bytes"):
        read_text(tmp_path / "A.lean")


def padded(size):
    return json.dumps({**RECORD, "note": "x" * (size - len(json.dumps({**RECORD, "note": ""})))})


@pytest.mark.parametrize("chunk", [7, 64, 4096])
def test_a_record_may_be_as_long_as_the_limit_and_no_longer(tmp_path, monkeypatch, chunk):
    monkeypatch.setattr(rows, "RECORD_CHARACTERS", 200)
    monkeypatch.setattr(rows, "_CHUNK", chunk)
    records = [padded(size) for size in (200, 201, 200, 1000, 200)]
    (tmp_path / "lines").write_text("\n".join(records))
    found = list(read_problems(tmp_path / "lines"))
    assert [isinstance(item, Problem) for item in found] == [True, False, True, False, True]
    assert found[3].place.endswith("lines:4") and "limit for a record" in found[3].cause
    (tmp_path / "array").write_text(f"[{','.join(records)}]")
    fits, refused = read_problems(tmp_path / "array")
    assert isinstance(fits, Problem) and "limit for a record; nothing after" in refused.cause


@pytest.mark.parametrize("opening", ['{"a":"', '[{"a":"'])
def test_an_endless_record_is_never_held_whole(tmp_path, monkeypatch, opening):
    monkeypatch.setattr(rows, "RECORD_CHARACTERS", 100_000)
    (tmp_path / "data").write_bytes(gzip.compress(opening.encode() + b"x" * 10_000_000, 1))
    tracemalloc.start()
    try:
        with pytest.raises(InputError, match="limit for a record"):
            read_problems(tmp_path / "data")
        assert tracemalloc.get_traced_memory()[1] < 2_000_000
    finally:
        tracemalloc.stop()


async def test_verify_reads_less_far_ahead_when_records_are_large(context, monkeypatch):
    monkeypatch.setattr(verify, "_CHARACTERS_PER_JOB", 250)
    records = iter(
        [Record(n, "", "example : True :=".ljust(93), "trivial", True) for n in range(9)]
    )
    async with aclosing(
        verify.verify_records(records, None, VerifySettings(jobs=1), print)
    ) as results:
        assert (await anext(results)).valid
    assert next(records).id == 3


def test_literals_that_never_close():
    for text in ("«" * MANY, '"' + '\\"' * MANY):
        assert mask(text).code == text
    assert set(mask('r#"' * MANY).code) == {"_"}
    assert continued_proof(' exact "' + '\\"' * MANY, False).startswith("exact")


def test_repeated_openings():
    assert with_answers("abbrev a_solution " * MANY) == "abbrev a_solution " * MANY
    assert [one.docstring for one in declarations("/-- a -/" * 50_000 + "def f := 1")] == ["a"]
    assert head_of("theory a imports `b`" * MANY) is None
    assert statement_key("theorem t " + "(f 1 " * 20_000, "t") != statement_key("theorem t", "t")
    assert header_option("open A" + "\\n" * MANY).count("\n") == MANY


def test_long_blanks(tmp_path):
    assert name_of(f'lemma (* {"a" * MANY} *) "p"') == ""
    assert len(read_steps("have h : p" + "\n" * 90_000 + "have g : q")) == 2
    (tmp_path / "data").write_text("\n" * MANY + json.dumps(RECORD))
    assert [problem.id for problem in read_problems(tmp_path / "data")] == ["t"]


def test_a_tactic_of_many_lines():
    assert len(outermost_tactics("simp [" + "a,\n" * MANY + "a]\nrfl")) == 2


@pytest.mark.parametrize("name", ["~\0", "~" * 5000])
def test_a_model_that_no_folder_could_be_named_after(name):
    with pytest.raises(InputError, match="--policy"):
        parse_model(name, "--policy")
