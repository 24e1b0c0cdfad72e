"""The commands on real clusters, whose nodes come and go."""

import ipaddress
import shutil
import signal
import socket
import sys
import threading
from contextlib import suppress

import psutil
import pytest
from support.cluster import leans, node, processes
from support.commands import has_ended, json_lines, running, tacwright, wait_until, write_records
from support.projects import fake_lean, write_files
from support.servers import ScriptedServer

from tacwright import TacwrightError, evaluate, prove, verify
from tacwright.runs.reader import read_run

TOTALS = ("problems", "attempts", "proved", "outcomes", "expansions", "pass_at_k", "complete")


def statement(number):
    """Every third is false."""
    return f"theorem p (x : Nat) : x + {number} = {number + (number % 3 == 0)} + x := by"


def proofs(count):
    return [{"id": n, "formal_statement": statement(n), "proof": " omega"} for n in range(count)]


def read_until(process, words):
    assert any(words in line for line in process.stderr), f"it never said {words!r}"


def wait_on(driver, condition):
    wait_until(lambda: condition() or driver.poll() is not None)
    assert driver.returncode is None, driver.stderr.read()


@pytest.fixture(scope="module")
def head(context):
    with node("a") as started:
        yield started


def test_a_node_and_then_the_driver_are_killed_and_the_totals_stand(head, tmp_path):
    records = [{"id": f"p{n}", "formal_statement": statement(n)} for n in range(1, 31)]
    dataset = write_records(tmp_path / "set.jsonl", records)
    permits = threading.Semaphore(1 << 30)

    def script(_):
        permits.acquire()
        return ["rfl", "omega"]

    def trickle(condition):
        """Answers one request at a time, so that there is always work in flight."""
        while not condition():
            asked = len(server.requests)
            permits.release()
            wait_on(driver, lambda asked=asked: len(server.requests) > asked or condition())

    def committed():
        with read_run(tmp_path / "run") as run:
            return run.database.execute("SELECT count(*) FROM attempts").fetchone()[0]

    with ScriptedServer(script) as server, node("b", head) as second:
        options = {"policy": server.spec(), "format": "bfs-prover", "width": 2, "passes": 2}
        options |= {"timeout": 3600, "concurrency": 3}
        undisturbed = evaluate(dataset, run=tmp_path / "alone", jobs=1, **options)
        permits, before = threading.Semaphore(0), len(server.requests)
        command = ["eval", dataset, "--run", tmp_path / "run", "--json", "--ray", second.address()]
        command += [f"--{name}={value}" for name, value in options.items()]
        with running(*command) as driver:
            wait_on(driver, lambda: len(server.requests) == before + 3)
            with node("c", head) as third:
                read_until(driver, "node c")
                trickle(lambda: leans(third))
                doomed = processes(third)
            read_until(driver, "Lost 1 of the Lean workers on node c")
            wait_until(lambda: all(map(has_ended, doomed)))
            so_far = committed()
            permits.release(6)
            wait_on(driver, lambda: committed() > so_far)
            orphans = leans(head, second)
            driver.kill()
        assert orphans and committed() < 60
        wait_until(lambda: all(map(has_ended, orphans)))
        permits.release(1000)
        done = tacwright(*command)
        assert leans(head, second) == []
    assert done.returncode == 0, done.stderr
    (resumed,) = json_lines(done.stdout)
    assert {name: resumed[name] for name in TOTALS} == {name: undisturbed[name] for name in TOTALS}
    assert (resumed["attempts"], resumed["proved"], len(resumed["sittings"])) == (60, 20, 2)


def test_the_driver_keeps_a_chat_models_bounds_and_transcript(head, tmp_path):
    header = "def f (n : Nat) := n * n\n"
    record = {"header": header, "formal_statement": "theorem t (n : Nat) : n ≤ f n := by"}
    dataset = write_records(tmp_path / "set.jsonl", [record])
    replies = iter(["No idea.", "```lean\nunfold f\nexact Nat.le_mul_self n\n```"])
    with ScriptedServer(lambda _: next(replies)) as server:
        options = {"model": server.spec(), "policy": "portfolio", "ray": head.address()}
        options |= {"run": tmp_path / "run", "transcript": tmp_path / "talk"}
        with pytest.raises(TacwrightError, match="--run-requests"):
            evaluate(dataset, run_requests=1, **options)
        assert evaluate(dataset, **options)["proved"] == len(server.requests) - 1 == 1
    assert len(list((tmp_path / "talk").iterdir())) == 2


def test_a_node_that_differs_says_how(context, tmp_path):
    files = {"lakefile.toml": 'name = "shop"\n', "A.lean": "def a := 1\n", "B.lean": ""}
    ours = write_files(tmp_path / "ours", files)
    theirs = shutil.copytree(ours, tmp_path / "theirs")
    write_files(theirs, {"A.lean": "def a := 2\n"})
    (theirs / "B.lean").unlink()
    file = write_records(ours / "proofs.jsonl", proofs(2))
    older = fake_lean(tmp_path / "older", "4.20.0")
    with (
        node("a", TACWRIGHT_NODE_PROJECT=theirs) as first,
        node("b", first, TACWRIGHT_NODE_LEAN=older) as second,
    ):
        refused = tacwright("verify", file, "--ray", second.address())
        shutil.copytree(ours, theirs, dirs_exist_ok=True)
        mended = tacwright("verify", file, "--ray", second.address(), "--json")
    assert (refused.returncode, refused.stdout) == (2, "")
    assert "it lacks B.lean; it has another text of A.lean" in refused.stderr
    assert "Lean is Lean (version 4.20.0, Release) there" in refused.stderr
    assert "Leaving out node b" in mended.stderr
    assert [verdict["valid"] for verdict in json_lines(mended.stdout)] == [False, True]


def test_a_local_cluster_keeps_to_loopback_and_ends_with_the_command(
    context, tmp_path, monkeypatch
):
    monkeypatch.setenv("TMPDIR", str(tmp_path))  # It is too long to hold Ray's sockets.
    dataset = write_records(tmp_path / "set.jsonl", [{"formal_statement": statement(1)}])
    with ScriptedServer(lambda _: server.stopped.wait() and "rfl") as server:
        model = ["--policy", server.spec(), "--format", "bfs-prover", "--timeout", 3600]
        with running(
            "eval", dataset, "--run", tmp_path / "run", "--ray", "local", *model
        ) as driver:
            wait_on(driver, lambda: server.requests)
            family = [psutil.Process(driver.pid), *psutil.Process(driver.pid).children(True)]
            ends, programs = set(), ""
            for process in family:
                with suppress(psutil.Error):
                    programs += " ".join(process.cmdline())
                    ends |= {
                        e.ip for c in process.net_connections() for e in (c.laddr, c.raddr) if e
                    }
            driver.send_signal(signal.SIGTERM)
            _, said = driver.communicate()
    assert ends
    assert all(ipaddress.ip_address(end.removeprefix("::ffff:")).is_loopback for end in ends)
    # That is the process which asks the clouds' metadata addresses.
    assert "raylet" in programs and "dashboard.py" not in programs
    assert (driver.returncode, said.splitlines()[-1][:12]) == (130, "Interrupted."), said
    wait_until(lambda: all(map(has_ended, family)))


def test_what_cannot_work_is_refused(context, monkeypatch):
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        with pytest.raises(TacwrightError, match="no cluster answers there"):
            verify(proofs(1), ray=f"127.0.0.1:{unused.getsockname()[1]}")
    with pytest.raises(TacwrightError, match="give local, auto, or the head node's HOST:PORT"):
        verify(proofs(1), ray="ray://127.0.0.1")
    with pytest.raises(TacwrightError, match="cannot go with --isabelle"):
        verify([], ray="local", isabelle=True)
    with pytest.raises(TacwrightError, match="this machine only"):
        prove("A.lean", ray="local")
    monkeypatch.setitem(sys.modules, "ray", None)
    with pytest.raises(TacwrightError, match=r"pip install 'tacwright\[ray\]'"):
        verify(proofs(1), ray="local")
