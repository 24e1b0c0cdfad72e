"""`tacwright prove`: what it prints, what it writes and how it exits."""

import subprocess
import sys

import pytest
from support.commands import json_lines, tacwright
from support.projects import without_lean, write_files

EASY = "theorem easy (n : Nat) : n < n + 1 := by\n  sorry\n"
FILLED = EASY.replace("sorry", "omega")
FALSE = "@[simp] theorem wrong (f : Nat → Nat) (n : Nat) : f n = 0 := sorry\n"
QUICK = ["--policy", "portfolio", "--jobs", 1, "--timeout", 900]


@pytest.fixture
def prove(context, tmp_path):
    def run(files, *arguments, **options):
        return tacwright("prove", *arguments, *QUICK, cwd=write_files(tmp_path, files), **options)

    return run


def test_without_write_there_is_a_diff_and_a_summary_and_no_edit(prove, tmp_path):
    done = prove({"A.lean": EASY}, "A.lean")
    assert (done.returncode, done.stderr.partition(" (")[0]) == (0, "A.lean:2: easy: found a proof")
    assert done.stdout == (
        "--- A.lean\n+++ A.lean\n@@ -1,2 +1,2 @@\n"
        " theorem easy (n : Nat) : n < n + 1 := by\n-  sorry\n+  omega\n\n"
        "1 of 1 hole proved. Run again with --write to keep the proofs.\n"
    )
    assert (tmp_path / "A.lean").read_text() == EASY


def test_write_edits_each_file_of_a_folder_once_and_touches_no_other(prove, tmp_path):
    files = {"src/A.lean": EASY, "src/deep/B.lean": EASY, "src/Done.lean": FILLED + "-- sorry"}
    untouched = (write_files(tmp_path, files) / "src/Done.lean").stat()
    done = prove({}, "src", "src/A.lean", "--write")
    assert done.returncode == 0
    assert done.stdout.endswith("2 of 2 holes proved. Wrote 2 files.\n")
    assert (tmp_path / "src/A.lean").read_text() == FILLED
    assert (tmp_path / "src/deep/B.lean").read_text() == FILLED
    assert (tmp_path / "src/Done.lean").stat().st_mtime_ns == untouched.st_mtime_ns
    again = prove({}, "src", "--write")
    assert (again.returncode, again.stdout) == (0, "No holes found.\n")


def test_an_open_hole_is_shown_with_its_goal_in_any_locale(prove):
    locale = {"LC_ALL": "C", "PYTHONUTF8": "0"}
    done = prove({"A.lean": FALSE}, "A.lean", "--without", "tester", env=locale)
    assert done.returncode == 1
    assert done.stdout.startswith("A.lean:1:61: wrong: exhausted: nothing was left to try")
    assert done.stdout.endswith("    ⊢ f n = 0\n0 of 1 hole proved (1 exhausted).\n")


def test_json_has_one_line_for_each_hole_and_nothing_else(prove):
    done = prove({"A.lean": EASY + FALSE}, "A.lean", "--json")
    proved, left = json_lines(done.stdout)
    assert proved.pop("seconds") >= 0
    assert proved.pop("lean_version").startswith("4.")
    assert proved == {
        "file": "A.lean",
        "line": 2,
        "column": 2,
        "declaration": "easy",
        "outcome": "proved",
        "proof": "omega",
        "detail": "",
        "goal": "n : Nat\n⊢ n < n + 1",
        "axioms": ["Quot.sound", "propext"],
        "assumes": [],
        "complete": True,
        "sketch": None,
        "plans": [],
        "counterexample": None,
        "lemmas": [],
        "open_goals": [],
        "would_close": [],
        "remembered": False,
        "broken": None,
        "replaces": None,
        "requests": 0,
        "prompt_tokens": 0,
        "completion_tokens": 0,
    }
    assert (left["declaration"], left["outcome"], left["proof"]) == ("wrong", "disproved", None)
    assert left["counterexample"] == {"f": "fun _ => 1", "n": "0"}


def test_a_conditional_proof_says_on_what_and_is_no_success(prove):
    text = (
        "opaque f : Nat → Nat\n@[simp] theorem zero (n : Nat) : f n = 0 := sorry\n"
        "theorem same : f 1 = f 2 := sorry\n"
    )
    done = prove({"A.lean": text}, "A.lean", "--assume-sorried")
    assert done.returncode == 1
    assert "A.lean:3:28: same: conditional on zero\n" in done.stdout


def test_each_bad_path_gets_one_message_and_the_rest_is_proved(prove, tmp_path):
    (tmp_path / "empty").mkdir()
    (tmp_path / "Latin.lean").write_bytes(EASY.encode() + b"-- caf\xe9")
    (tmp_path / "Wide.lean").write_bytes(EASY.encode("utf-16"))
    (tmp_path / "Bare.lean").write_bytes(EASY.encode("utf-16-le"))
    (tmp_path / "Loop.lean").symlink_to("Loop.lean")
    causes = {
        "Missing.lean": "No such file",
        "empty": "no .lean files",
        "Latin.lean": ":3: not UTF-8",
        "Wide.lean": "UTF-16",
        "Bare.lean": "UTF-16",
        "Loop.lean": "symbolic links",
        "notes.txt": "not a .lean file",
        "Mac.lean": "CR alone",
        "Import.lean": "Nowhere",
        "Header.lean": "import",
    }
    files = {
        "A.lean": EASY,
        "notes.txt": EASY,
        "Mac.lean": "-- old\r" + EASY.replace("\n", "\r"),
        "Import.lean": "import Nowhere\n" + EASY,
        "Header.lean": "import\n(" + EASY,
    }
    done = prove(files, *causes, "A.lean", "--write")
    assert done.returncode == 2
    for message, (path, cause) in zip(done.stderr.splitlines()[1:], causes.items(), strict=True):
        assert message.startswith(f"error: {path}") and cause in message
    assert (tmp_path / "A.lean").read_text() == FILLED


def test_a_file_that_cannot_be_written_keeps_its_proofs_in_the_diff(prove, tmp_path):
    (write_files(tmp_path, {"A.lean": EASY}) / "A.lean").chmod(0o444)
    done = prove({}, "A.lean", "--write")
    assert (done.returncode, "read-only" in done.stderr) == (2, True)
    assert "+  omega" in done.stdout


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        (["--timeout", "0"], "timeout"),
        (["--jobs", "many"], "--jobs"),
        (["--lean", "nowhere/lean"], "--lean nowhere/lean"),
        (["--no-install"], "No Lean was found"),
    ],
)
def test_a_bad_flag_or_set_up_stops_the_run(tmp_path, flags, words):
    write_files(tmp_path, {"A.lean": EASY})
    arguments = ["prove", "A.lean", "--no-install", *flags]
    done = tacwright(*arguments, cwd=tmp_path, env=without_lean(tmp_path))
    assert (done.returncode, done.stdout) == (2, "")
    assert words in done.stderr


def test_help_imports_nothing_heavy():
    command = [sys.executable, "-X", "importtime", "-m", "tacwright", "prove", "--help"]
    done = subprocess.run(command, capture_output=True, encoding="utf-8", check=True)
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "typer" in imported and "--write" in done.stdout
    assert not imported & {"tacwright.lean", "torch", "matplotlib", "pyarrow", "httpx2"}
