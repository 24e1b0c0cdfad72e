"""Ctrl-C, and the live display."""

import os
import pty
import signal
import threading
from contextlib import contextmanager, suppress

import psutil
import pytest
from support.commands import PATIENCE, has_ended, json_lines, running, wait_until, write_records

PATIENT = ["--policy", "portfolio", "--jobs", 1, "--timeout", 3600, "--tactic-timeout", 3600]
EASY = "theorem easy : 1 < 2 := by sorry\n"
STALLS = f"""import Lean
{EASY}elab "stall" : tactic => do
  IO.FS.writeFile "searching" ""
  repeat do IO.sleep 20; Lean.Core.checkInterrupted
macro_rules | `(tactic| omega) => `(tactic| stall)
theorem hard : 2 < 3 := by sorry
"""
"""The first hole is proved at once. The search for the second leaves a mark, and never ends."""
STALLS_AUDIT = """#eval show IO Unit from do
  if ← System.FilePath.pathExists "searching" then IO.FS.writeFile "auditing" ""; IO.sleep 3600000
"""


@pytest.fixture(autouse=True)
def files(context, tmp_path):
    (tmp_path / "A.lean").write_text(STALLS)
    (tmp_path / "B.lean").write_text(EASY)


def interrupt(process, mark, number=signal.SIGINT):
    """Sends the signal once `mark` exists, and returns the workers that there were."""
    wait_until(lambda: mark.exists() or process.poll() is not None)
    workers = psutil.Process(process.pid).children()
    process.send_signal(number)
    return workers


@contextmanager
def terminal():
    """The descriptor of a terminal, and the bytes that have been written to it so far."""
    reader, writer = pty.openpty()
    screen = bytearray()

    def read():
        with suppress(OSError):
            while data := os.read(reader, 4096):
                screen.extend(data)

    thread = threading.Thread(target=read, daemon=True)
    thread.start()
    try:
        yield writer, screen
    finally:
        os.close(writer)
        thread.join(PATIENCE)
        os.close(reader)


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM], ids=["Ctrl-C", "SIGTERM"])
def test_an_interrupt_keeps_what_was_proved(tmp_path, number):
    with running("prove", ".", "--write", "--json", *PATIENT, cwd=tmp_path) as process:
        workers = interrupt(process, tmp_path / "searching", number)
        out, err = process.communicate(timeout=PATIENCE)
    assert process.returncode == 130
    easy, hard = json_lines(out)
    assert (easy["outcome"], hard["outcome"]) == ("proved", "timeout")
    assert "interrupted" in hard["detail"]
    assert "1 of 2 files were not reached" in err and "Traceback" not in err
    assert (tmp_path / "A.lean").read_text() == STALLS.replace("sorry", easy["proof"], 1)
    assert (tmp_path / "B.lean").read_text() == EASY
    assert workers and all(map(has_ended, workers))


def test_a_second_ctrl_c_gives_up_the_audit_and_writes_nothing(tmp_path):
    (tmp_path / "A.lean").write_text(STALLS + STALLS_AUDIT)
    with running("prove", "A.lean", "--write", *PATIENT, cwd=tmp_path) as process:
        interrupt(process, tmp_path / "searching")
        workers = interrupt(process, tmp_path / "auditing")
        out, err = process.communicate(timeout=PATIENCE)
    assert (process.returncode, out) == (130, "")
    assert len(err.splitlines()) == 2, err
    assert (tmp_path / "A.lean").read_text() == STALLS + STALLS_AUDIT
    assert workers and all(map(has_ended, workers))


def test_ctrl_c_in_verify_keeps_the_verdicts_so_far(tmp_path):
    slow = '#eval do IO.FS.writeFile "started" ""; IO.sleep 3600000'
    records = [{"header": header, "code": "example : 1 = 1 := rfl"} for header in ("", slow, "")]
    file = write_records(tmp_path / "r.jsonl", records)
    with running("verify", file, "--json", "--jobs", 1, "--timeout", 3600, cwd=tmp_path) as process:
        first = process.stdout.readline()
        workers = interrupt(process, tmp_path / "started")
        out, err = process.communicate(timeout=PATIENCE)
    assert (process.returncode, out) == (130, "")
    assert json_lines(first)[0]["valid"]
    assert "Traceback" not in err
    assert workers and all(map(has_ended, workers))


def test_a_terminal_shows_live_progress_and_then_a_coloured_diff(tmp_path):
    env = {**os.environ, "TERM": "xterm", "COLUMNS": "100", "NO_COLOR": ""}
    with (
        terminal() as (tty, screen),
        running("prove", "A.lean", *PATIENT, cwd=tmp_path, env=env, stdout=tty, stderr=tty) as run,
    ):
        wait_until(lambda: b"A.lean:7: hard" in screen or run.poll() is not None)
        wait_until(lambda: b"1 filled, 0 left open, 1 to go" in screen or run.poll() is not None)
        assert b"+++" not in screen
        interrupt(run, tmp_path / "searching")
        assert run.wait(PATIENCE) == 130
    _, cursor_back, final = screen.decode().rpartition("\x1b[?25h")
    assert cursor_back
    assert "\x1b[32m+theorem easy" in final
    assert "1 of 2 holes proved (1 timeout)." in final
    assert "to go" not in final
