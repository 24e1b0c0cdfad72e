"""`tacwright eval` on real Lean, with a scripted server where a test must hold it up."""

import os
import pty
import resource
import signal
import threading
from contextlib import contextmanager, suppress

import pytest
from support.commands import json_lines, running, tacwright, wait_until, write_records
from support.projects import lake_build, write_files
from support.servers import Raw, ScriptedServer

from tacwright import TacwrightError, evaluate, report
from tacwright.runs.reader import read_run

QUICK = ("--jobs", 1, "--timeout", 600, "--json")
COUNT = 6


def record(name, statement, **fields):
    return {"id": name, "formal_statement": f"theorem {name} {statement} := by", **fields}


@pytest.fixture
def dataset(tmp_path, context):
    rows = [record(f"t{n}", f"(x : Nat) : x + {n} < x + {n + 1}") for n in range(COUNT)]
    return write_records(tmp_path / "set.jsonl", rows)


@pytest.fixture
def folder(tmp_path):
    return tmp_path / "run"


def served(dataset, folder, server, *more):
    model = ("--policy", server.spec(), "--format", "bfs-prover", "--width", 1)
    return ("eval", dataset, "--run", folder, *model, *QUICK, *more)


def attempts(folder):
    with suppress(TacwrightError):
        return report(folder)[0]["attempts"]
    return 0


@contextmanager
def held_up(dataset, folder, **options):
    """An `eval` that has committed three attempts, and waits for the model in the others."""
    release = threading.Event()

    def script(request):
        if not any(f"⊢ x + {n} <" in request.prompt for n in range(3)):
            release.wait()
        return "omega"

    with (
        ScriptedServer(script) as server,
        running(*served(dataset, folder, server), **options) as process,
    ):
        try:
            wait_until(lambda: attempts(folder) == 3 or process.poll() is not None)
            assert process.poll() is None, process.communicate()
            yield process, server, release
        finally:
            release.set()


def assert_resumes(dataset, folder):
    """On another server, which is asked about nothing that was committed."""
    before = attempts(folder)
    with ScriptedServer(lambda request: "omega") as server:
        done = tacwright(*served(dataset, folder, server))
    (summary,) = json_lines(done.stdout)
    assert (done.returncode, summary["outcomes"]) == (0, {"proved": COUNT})
    assert len(server.requests) == COUNT - before


def test_each_outcome_is_counted_apart_and_the_search_is_kept(tmp_path, folder, context):
    twin = record("easy", "(x y : Nat) : x + y = y + x")
    rows = [twin, twin, record("wrong", ": 2 < 1"), record("broken", ": No.such = 1")]
    dataset = write_records(
        tmp_path / "set.jsonl", [*rows, record("hard", ": 1 = 1 ∧ ∃ n, n * n = 49")]
    )
    options = ("--policy", "portfolio", "--passes", 2, "--disprove", "--concurrency", 4)
    done = tacwright("eval", dataset, "--run", folder, *QUICK, *options)
    (summary,) = json_lines(done.stdout)
    assert (done.returncode, summary) == (0, report(folder)[0])
    counts = ("problems", "attempts", "broken_statements", "infrastructure_failures", "proved")
    assert [summary[name] for name in counts] == [5, 10, 1, 0, 2]
    assert (summary["disproved"], summary["outcomes"]["exhausted"]) == (1, 2)
    assert summary["lean"] == context.program.toolchain.version
    assert summary["seconds"]["lean_cpu"] > 0
    with read_run(folder) as run:
        assert next(run.standings()).best.proof == "\n  omega"
        assert run.trace(1, 0).nodes[0].goals == ("x y : Nat\n⊢ x + y = y + x",)
    other = tacwright("eval", dataset, "--run", folder, *QUICK, *options, "--alpha", 1)
    assert other.returncode == 2
    assert "--alpha was not set and is now 1.0" in other.stderr


def test_a_remembered_tactic_is_charged_as_it_first_was(dataset, folder):
    evaluate(dataset, run=folder, policy="portfolio", passes=2, limit=1, jobs=1, timeout=600)
    with read_run(folder) as run:
        first, second = (run.trace(1, number).nodes[0].edges[0] for number in (0, 1))
        charged = next(run.standings()).results[1].seconds
    assert (first.remembered, second.remembered) == (False, True)
    assert 0 < first.seconds == second.seconds <= charged


def test_a_second_writer_is_refused_and_sigkill_loses_nothing(dataset, folder):
    with held_up(dataset, folder) as (process, server, _):
        second = tacwright(*served(dataset, folder, server))
        assert second.returncode == 2
        assert "another process is writing this run" in second.stderr
        process.kill()
        process.wait()
    (summary,) = report(folder)
    assert (summary["attempts"], summary["attempts_left"], summary["complete"]) == (3, 3, False)
    assert_resumes(dataset, folder)


def test_a_terminal_shows_progress_and_ctrl_c_loses_nothing(dataset, folder):
    ours, theirs = pty.openpty()
    shown = b""
    with held_up(dataset, folder, stderr=theirs, env={**os.environ, "TERM": "xterm"}) as held:
        os.close(theirs)
        while b"3 of 6 attempts, 3 of 6 problems proved" not in shown or b"t5, pass 0" not in shown:
            shown += os.read(ours, 4096)
        held[0].send_signal(signal.SIGINT)
        with suppress(OSError):
            while more := os.read(ours, 4096):
                shown += more
        assert held[0].wait() == 130
    os.close(ours)
    assert b"the same command resumes" in shown
    assert b"Traceback" not in shown
    assert attempts(folder) == 3
    assert_resumes(dataset, folder)


@pytest.mark.skipif(not hasattr(resource, "prlimit"), reason="it needs Linux's prlimit")
def test_a_full_disk_loses_nothing(dataset, folder):
    with held_up(dataset, folder) as (process, _, release):
        room = (folder / "run.sqlite-wal").stat().st_size + 6000  # It ends in mid-commit.
        resource.prlimit(process.pid, resource.RLIMIT_FSIZE, (room, room))
        release.set()
        _, complaint = process.communicate()
    assert process.returncode == 2
    assert "the run cannot be written" in complaint
    assert "Traceback" not in complaint
    assert attempts(folder) == 3
    assert_resumes(dataset, folder)


def test_a_server_that_stays_down_stops_the_run(dataset, folder):
    key = "k-0123456789-abcdefghij"

    def script(request):
        if len(server.requests) > 2:
            server.stop()
        return "omega"

    with ScriptedServer(script, key=key) as server:
        environment = {"TACWRIGHT_PATIENCE": "1", "TACWRIGHT_API_KEY": key}
        done = tacwright(*served(dataset, folder, server, "--concurrency", 1), env=environment)
    assert (done.returncode, done.stdout) == (2, "")
    assert "the same command resumes" in done.stderr
    assert report(folder, html=folder / "report.html")[0]["outcomes"] == {"proved": 2}
    assert not any(key.encode() in path.read_bytes() for path in folder.iterdir())
    assert_resumes(dataset, folder)


def test_a_request_that_fails_gives_status_1_and_is_made_again(dataset, folder):
    def script(request):
        return Raw(400, {"error": "no"}) if "⊢ x + 4 <" in request.prompt else "omega"

    with ScriptedServer(script) as server:
        done = tacwright(*served(dataset, folder, server, "--concurrency", 1))
        assert done.returncode == 1
        assert json_lines(done.stdout)[0]["outcomes"] == {"proved": 5, "model_error": 1}
        server.script = lambda request: "omega"
        done = tacwright(*served(dataset, folder, server))
    assert (done.returncode, json_lines(done.stdout)[0]["outcomes"]) == (0, {"proved": 6})


def test_bad_records_are_named_and_the_others_are_run(tmp_path, folder, context):
    rows = [record("a", ": 1 < 2"), {"id": "b"}]
    dataset = write_records(tmp_path / "set.jsonl", rows)
    done = tacwright("eval", dataset, "--run", folder, "--policy", "portfolio", *QUICK)
    assert done.returncode == 2
    assert "set.jsonl:2" in done.stderr
    assert json_lines(done.stdout)[0]["outcomes"] == {"proved": 1, "skipped": 1}


def test_a_missing_import_is_not_an_unproved_problem(dataset, folder):
    done = tacwright("eval", dataset, "--run", folder, "--header", "import Absent", *QUICK)
    assert done.returncode == 2
    assert "t0 and 5 more could not be attempted: an import cannot be loaded" in done.stderr
    assert report(folder)[0]["attempts"] == 0


def test_a_library(tmp_path, folder, context):
    files = {
        "lakefile.toml": 'name = "toy"\n[[lean_lib]]\nname = "Toy"\nglobs = ["Toy.+"]\n',
        "Toy/A.lean": "opaque P : Prop\naxiom hp : P\n@[simp] theorem a : P := hp\n",
        "Toy/B.lean": "theorem b (n : Nat) : n < n + 1 := by omega\n",
        "Toy/C.lean": "def c := 1\ntheorem c_pos : 0 < c := by decide\n",
    }
    project = write_files(tmp_path / "toy", files)
    lake_build(context, project, "Toy")
    options = ("--run", folder, "--policy", "portfolio", *QUICK)
    done = tacwright(
        "eval", "--library", "Toy.B", "Toy.C", "--library", "Toy.A", *options, cwd=project
    )
    assert done.returncode == 0, done.stderr
    with read_run(folder) as run:
        outcomes = {standing.id: standing.outcome for standing in run.standings()}
    assert outcomes == {"a": "exhausted", "b": "proved", "c_pos": "proved"}


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([], "name either a dataset or --library"),
        (["absent.jsonl"], "absent.jsonl: cannot be read"),
        (["set.jsonl", "--library", "Init"], "not both"),
        (["set.jsonl", "set.jsonl"], "a run has one dataset"),
        (["set.jsonl", "--passes", "0"], "passes"),
        (["--library", "Init", "--split", "test"], "are for a dataset"),
        (["/dev/null"], "not a stream"),
    ],
)
def test_a_bad_command_makes_no_run(dataset, folder, arguments, message):
    done = tacwright("eval", *arguments, "--run", folder, cwd=dataset.parent)
    assert (done.returncode, folder.exists()) == (2, False)
    assert message in done.stderr
