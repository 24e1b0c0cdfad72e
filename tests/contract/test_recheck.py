"""`verify --recheck`, the self-test, and what the watchdog counts, on each back end."""

import shlex
import sys

import psutil
import pytest
from support.commands import json_lines, tacwright, write_records
from support.holes import last_hole
from support.projects import lake_build, write_files

from tacwright.core.errors import TacwrightError
from tacwright.core.outcomes import Outcome
from tacwright.lean.recheck import audit_and_recheck
from tacwright.lean.selftest import run_self_test

TRUE = "theorem t : 1 < 2 := by"
WHOLE = """inductive Tree | leaf | node (children : List Tree)
def depth : Nat → Nat | 0 => 0 | n + 1 => depth n + 1
example : "first example".length = 13 := by decide
private theorem hidden (n : Nat) : depth n = n := by induction n <;> simp [depth, *]
example : "second example".length = 14 := by decide
"""


@pytest.fixture
def leanchecker(lean):
    if not lean.program.toolchain.tool("leanchecker").is_file():
        pytest.skip("this Lean has no leanchecker")
    return "leanchecker"


def checker(folder, body):
    """A command whose script finds its module's file in `$file`."""
    script = folder / "my checker.sh"
    script.write_text(f'file="${{LEAN_PATH%%:*}}/$1.olean"\n{body}\n')
    return f"sh {shlex.quote(str(script))}"


async def recheck(pool, lean, command, text=" decide", statement=TRUE, seconds=600):
    texts = {"trusted": statement, "untrusted": text, "is_proof": bool(statement)}
    return await audit_and_recheck(pool, lean, command=command, seconds=seconds, **texts)


def test_leanchecker_confirms_what_passed_in_a_project(lean, flags, leanchecker, tmp_path):
    lakefile = 'name = "demo"\n[[lean_lib]]\nname = "Demo"'
    write_files(tmp_path, {"lakefile.toml": lakefile, "Demo.lean": "def two := 2"})
    lake_build(lean, tmp_path, "Demo")
    stated = {"header": "import Demo\ndef four := two + two\n"}
    stated |= {"formal_statement": "example : four = 4 := by"}
    records = [stated | {"proof": " decide"}, stated | {"proof": " sorry"}]
    file = write_records(tmp_path / "proofs.jsonl", records)
    command = checker(tmp_path, f'{leanchecker} "$1" && echo "$1" >> "{tmp_path}/accepted"')
    done = tacwright("verify", file, "--json", "--jobs", 1, "--recheck", command, *flags)
    rows = json_lines(done.stdout)
    assert (done.returncode, [row["outcome"] for row in rows]) == (1, ["proved", "rejected"])
    assert {row["lean_version"] for row in rows} == {lean.program.toolchain.version}
    assert (tmp_path / "accepted").read_text()


async def test_leanchecker_accepts_a_whole_text(pool, lean, leanchecker):
    verdict = await recheck(pool, lean, leanchecker, WHOLE, "")
    assert (verdict.outcome, verdict.detail) == (Outcome.PROVED, "")


async def test_leanchecker_refuses_a_module_that_was_damaged(pool, lean, leanchecker, tmp_path):
    """So it really judges the theorem: one letter of one side of the equation is changed."""
    damage = (
        "import sys; from pathlib import Path; file = Path(sys.argv[1]); "
        "file.write_bytes(file.read_bytes().replace(b'playwright', b'playwrong!'))"
    )
    command = checker(tmp_path, f'"{sys.executable}" -c "{damage}" "$file"; {leanchecker} "$1"')
    statement = 'theorem t : "play" ++ "wr" ++ "ight" = "playwright" :='
    verdict = await recheck(pool, lean, command, " by decide", statement)
    assert verdict.outcome is Outcome.REJECTED
    assert "sh refuses it" in verdict.detail and "kernel" in verdict.detail


@pytest.mark.parametrize("word", ["children", "first example", "hidden", "second example"])
async def test_every_declaration_reaches_the_checker(pool, lean, tmp_path, word):
    command = checker(tmp_path, f'if grep -q "{word}" "$file"; then echo seen; exit 1; fi')
    verdict = await recheck(pool, lean, command, WHOLE, "")
    assert (verdict.outcome, verdict.detail) == (Outcome.REJECTED, "sh refuses it: seen")


@pytest.mark.parametrize(
    ("body", "words"),
    [("echo other Lean; exit 1", "imports alone: other Lean"), ("kill -9 $$", "signal 9")],
)
async def test_a_checker_that_fails_leaves_the_proof_unaudited(pool, lean, tmp_path, body, words):
    verdict = await recheck(pool, lean, checker(tmp_path, body))
    assert verdict.outcome is Outcome.UNAUDITED and words in verdict.detail


async def test_a_checker_that_never_ends_is_ended(pool, context, tmp_path):
    verdict = await recheck(pool, context, checker(tmp_path, "sleep 900"), seconds=2)
    # On a very slow machine it is the audit that runs out of time.
    assert not verdict.passed and "within 2 s (--timeout)" in verdict.detail


@pytest.mark.parametrize(
    ("command", "words"),
    [("no-such-checker", "no such executable"), (" ", "is empty"), ("a 'b", "no closing")],
)
async def test_a_command_that_cannot_be_run_is_an_error(pool, context, command, words):
    with pytest.raises(TacwrightError, match=f"--recheck.*{words}"):
        await recheck(pool, context, command)


def test_the_self_test_passes(lean):
    assert run_self_test(lean.program) == []


async def test_the_watchdog_does_not_count_the_libraries(pool, context):
    async with last_hole(pool, context, "example : True := sorry") as session:
        process = session.worker.process
        assert 0 < process.sample() < psutil.Process(process.pid).memory_info().rss - (50 << 20)
