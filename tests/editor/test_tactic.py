"""The tactic `tacwright`, through Lean's own language server."""

import json
import os
import signal
import stat
import subprocess

import psutil
import pytest
from support.commands import has_ended, tacwright, wait_until
from support.editor import as_a_user, editing
from support.projects import write_files
from support.stock import stock_complaints

from tacwright import TacwrightError, verify_async
from tacwright.server.editor import client
from tacwright.server.editor.address import ProcessAddress
from tacwright.server.editor.install import PROGRAM

IMPORT = "import Tacwright\n"
SORT = """def place (a : Nat) : List Nat → List Nat
  | [] => [a]
  | b :: bs => if a ≤ b then a :: b :: bs else b :: place a bs
def sort : List Nat → List Nat
  | [] => []
  | a :: as => place a (sort as)
"""
ENDLESS = IMPORT + "example (a b c : Nat) (f : Nat → Nat) (h : ∀ n, n < f n → f (f n) < n * a) :\n"
ENDLESS += "    ∃ n, b < n ∧ ∀ m, f m ≠ n * c ∨ f n = m := by\n  tacwright (timeout := 900)\n"
OPAQUE = "opaque P : Nat → Prop\n"


@pytest.fixture(scope="module")
def toolchain(context):
    return context.program.toolchain


@pytest.fixture(scope="module")
def project(toolchain, tmp_path_factory):
    files = {
        "lakefile.toml": 'name = "demo"\n[[lean_lib]]\nname = "Demo"\n',
        "Demo.lean": "-- On disk, it has nothing.\n",
        "tacwright.toml": "[prove]\ntimeout = 600\njobs = 1\n",
    }
    root = write_files(tmp_path_factory.mktemp("an editor's project"), files)
    assert tacwright("init", root, "--lean", toolchain.prefix).returncode == 0
    yield root
    client.stop(ProcessAddress.of(root))


@pytest.fixture
def editor(toolchain, project):
    with editing(toolchain, project) as opened:
        yield opened


def status(project):
    return client.status(ProcessAddress.of(project)) or {}


def test_a_click_leaves_a_file_that_needs_nothing_of_ours(editor, context):
    theorem = "theorem length_sort (xs : List Nat) : (sort xs).length = xs.length := by\n  "
    assert editor.show(f"{IMPORT}{SORT}{theorem}sorry\n")[0][:2] == ("warning", 8)
    ((severity, line, message),) = editor.show(f"{IMPORT}{SORT}{theorem}tacwright\n")
    assert (severity, line) == ("info", 9) and message.startswith("Try this:")
    clicked = editor.clicked(9)
    assert "tacwright" not in clicked and "have " in clicked
    assert editor.show(clicked) == []
    assert stock_complaints(context, clicked.removeprefix(IMPORT)) == []


def test_it_works_inside_a_proof_on_several_goals_and_in_a_module(editor, context):
    text = f"""module
{IMPORT}example (α : Nat) (𝓍 : Nat) (h : 0 < α) : 𝓍 < 𝓍 + α ∧ [α] ≠ [] := by
  constructor <;> tacwright
example (a : Nat) : a ≤ a + 1 ∧ True := ⟨by tacwright, trivial⟩
"""
    assert {(severity, line) for severity, line, _ in editor.show(text)} == {
        ("info", 4),
        ("info", 5),
    }
    editor.show(editor.clicked(5))
    assert stock_complaints(context, editor.clicked(4).replace(IMPORT, "")) == []


def test_a_use_draws_on_the_lemma_that_an_earlier_use_has_proved(editor):
    # The law of `g` is locked by a number that no search finds, so `first` is the only way.
    # The pause lets the later use ask before the earlier one.
    text = IMPORT + (
        "opaque G : {g : Nat → Nat // ∀ k, k ^ 3 % 1000003 = 298866 → "
        "∀ n, g n = n} := ⟨id, fun _ _ _ => rfl⟩\ndef g := G.1\n"
        "theorem first (n : Nat) : g n = n := by\n"
        "  sleep 1500; refine (G.2 123456 rfl n).trans ?_\n  tacwright\n"
        "example (n : Nat) : g (g n) = n := by tacwright [first]\n"
    )
    _, (severity, line, message) = editor.show(text)
    assert (severity, line) == ("info", 7) and "first" in message


def test_a_failure_shows_a_counterexample_or_a_sketch_and_is_not_searched_twice(editor, project):
    false = "example (a b : Nat) : a - b + b = a := by tacwright\n"
    stuck = "example (a : Nat) : P a ∧ a ≤ a * a := by\n  tacwright (timeout := 5)\n"
    wrong, *rest = editor.show(IMPORT + false + OPAQUE + stuck)
    assert wrong == ("error", 2, "The goal is false: it fails for a = 0, b = 1")
    (error,) = [message for severity, _, message in rest if severity == "error"]
    assert "No proof was found" in error and error.count("⊢") == 1 and "⊢ P a" in error
    assert editor.show(editor.clicked(5))[1:] == [("warning", 4, "declaration uses `sorry`")]
    # The count of tactics in the message would differ after another search by the clock.
    again = editor.show(f"{IMPORT}{false}-- A comment changes nothing.\n{OPAQUE}{stuck}")
    assert error in [message for *_, message in again]


def test_a_hint_must_mean_something_and_a_macro_cannot_hide_the_tactic(editor):
    text = IMPORT + (
        "example : 1 = 1 := by tacwright [nonesuch]\n"
        'macro "mine" : tactic => `(tactic| tacwright)\n'
        "example : 1 = 1 := by mine\n"
    )
    (_, _, hint), (_, line, macro) = editor.show(text)
    assert "nonesuch" in hint and line == 4 and "macro" in macro


def test_an_edit_cancels_the_search(editor, project):
    editor.type(ENDLESS)
    wait_until(lambda: status(project).get("searching"))
    answered = status(project)["answered"]
    assert editor.show(IMPORT + "example : True := trivial\n") == []
    wait_until(lambda: not status(project)["searching"])
    assert status(project)["answered"] == answered


def test_a_process_that_dies_is_a_message_and_the_next_use_starts_another(editor, project):
    editor.type(ENDLESS)
    wait_until(lambda: status(project).get("searching"))
    process = psutil.Process(status(project)["pid"])
    wait_until(process.children)
    workers = process.children(recursive=True)
    process.kill()
    wait_until(lambda: all(map(has_ended, workers)))
    ((_, _, message),) = editor.show(ENDLESS)
    assert "the background process ended before it answered" in message
    assert editor.show(IMPORT + "example : 2 < 3 := by tacwright\n")[0][0] == "info"


def test_a_process_that_is_stuck_is_a_message_and_can_be_stopped(editor, project, monkeypatch):
    editor.show(IMPORT + "example : 2 < 4 := by tacwright\n")
    pid = status(project)["pid"]
    os.kill(pid, signal.SIGSTOP)
    monkeypatch.setattr(client, "SILENCE_SECONDS", 0.5)
    with pytest.raises(TacwrightError, match="does not answer; `tacwright stop`"):
        client.ask(project, {})
    assert tacwright("stop", project).stdout == f"Stopped process {pid}.\n"
    assert tacwright("stop", project).stdout == "No background process was running.\n"


def test_doctor_shows_the_process_which_only_its_user_can_reach(editor, project, toolchain):
    editor.show(IMPORT + "example : 2 < 5 := by tacwright\n")
    found = json.loads(
        tacwright("doctor", "--json", "--lean", toolchain.prefix, cwd=project).stdout
    )
    assert (found["editor"]["pid"], found["editor"]["answers"]) == (status(project)["pid"], True)
    socket = ProcessAddress.of(project).file(".sock")
    assert [stat.S_IMODE(path.stat().st_mode) for path in (socket.parent, socket)] == [0o700, 0o600]


def test_the_process_ends_when_it_is_idle(project, toolchain):
    client.stop(ProcessAddress.of(project))
    with editing(toolchain, project, TACWRIGHT_IDLE_MINUTES="0.05") as editor:
        assert editor.show(IMPORT + "example : 2 < 6 := by tacwright\n")[0][0] == "info"
    wait_until(lambda: not status(project))
    assert not ProcessAddress.of(project).file(".sock").exists()


def test_a_missing_program_is_a_message(project, toolchain, tmp_path):
    (tmp_path / "A.lean").write_text(IMPORT + "example : 2 < 7 := by tacwright\n")
    variables = {"PATH": str(tmp_path), "LEAN_PATH": str(project / ".lake/build/lib/lean")}
    assert not (tmp_path / PROGRAM).exists()
    said = subprocess.run(
        [toolchain.lean, "A.lean"],
        cwd=tmp_path,
        env=as_a_user(toolchain, **variables),
        capture_output=True,
        encoding="utf-8",
    ).stdout
    assert "`tacwright` gave no answer" in said and "run `tacwright init`" in said


async def test_the_audit_never_runs_the_tactic(project, toolchain):
    record = {"header": IMPORT, "formal_statement": "example : 2 < 8 := by", "proof": "tacwright"}
    (result,) = await verify_async([record], project=project, lean=toolchain.prefix)
    assert result.outcome == "rejected" and "is for the editor" in result.detail
