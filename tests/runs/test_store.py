import os
import shutil
import sqlite3
import subprocess
import sys
import tempfile
from contextlib import closing, contextmanager
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support.runs import begin, definition, make_run, problem, result

from tacwright.core.errors import InputError, SetupError
from tacwright.core.outcomes import Outcome, Verdict
from tacwright.core.problem import Problem
from tacwright.core.states import Failure, State, Step
from tacwright.datasets.tables import write_rows
from tacwright.learning.examples import TacticExample
from tacwright.runs.headers import HeaderReader, HeaderWriter
from tacwright.runs.reader import read_run
from tacwright.runs.schema import TABLES
from tacwright.runs.trace import Trace, TracedEdge, TracedNode, TracedSample, pack, trace_of, unpack
from tacwright.runs.writer import write_run
from tacwright.search.attempt import Attempt, Sample
from tacwright.search.graph import Graph


def outcomes(folder):
    with read_run(folder) as run:
        return [[r.outcome for r in standing.results] for standing in run.standings()]


def test_what_is_written_is_read_back(tmp_path):
    item = Problem("α/1", "open Nat\n", "theorem a : 1 ≤ 2 := by", "a", "test", "Easy.", tmp_path)
    made = result(1, "P", axioms=("propext",), detail="fine", requests=3, model_seconds=0.25)
    trace = Trace(samples=(TracedSample("decide", Outcome.PROVED, 0.5),))
    make_run(tmp_path / "odd ?#% name", {item: [".", made]}, traces={("α/1", 1): trace})
    with read_run(tmp_path / "odd ?#% name") as run:
        assert run.definition == definition(2)
        assert run.entry(1).problem == item
        assert [standing.results for standing in run.standings()] == [(made,)]
        assert (run.trace(1, 1), run.trace(1, 0)) == (trace, Trace())


def test_a_trace_has_every_edge_of_the_graph():
    graph = Graph(State("root"))
    graph.root.goals = ("⊢ p ∧ q",)
    graph.add(graph.root, Step("bad \ud800", (), Failure.ERROR, "no", 0.25), float("-inf"))
    split = graph.add(graph.root, Step("constructor", (State("p"), State("q", 2))), -0.5)
    graph.add(split.children[0], Step("skip", (State("root"),)), -2.0, remembered=True)
    for child in split.children:
        graph.add(child, Step("assumption", seconds=0.5), -1.0)
    samples = (Sample("simp", Verdict(Outcome.REJECTED, "no progress", seconds=2.0)),)
    closes = TracedEdge("assumption", -1.0, 0.5)
    attempt = Attempt(Verdict(Outcome.PROVED), graph=graph, samples=samples)
    assert unpack(pack(trace_of(attempt))) == Trace(
        (
            TracedNode(
                ("⊢ p ∧ q",),
                edges=(
                    TracedEdge("bad ?", -1e9, 0.25, (), Failure.ERROR, "no"),
                    TracedEdge("constructor", -0.5, 0.0, (1, 2)),
                ),
                best=1,
            ),
            TracedNode(edges=(TracedEdge("skip", -2.0, 0.0, (0,), None, "", True), closes), best=1),
            TracedNode(goal_count=2, edges=(closes,), best=0),
        ),
        (TracedSample("simp", Outcome.REJECTED, 2.0, "no progress"),),
    )


@settings(deadline=None)
@given(st.lists(st.lists(st.sampled_from(["a" * 200, "ℕ" * 300, "b\n", "a"]), max_size=6)))
def test_headers_come_back_in_any_order(pieces):
    texts = ["".join(parts) for parts in pieces]
    with closing(sqlite3.connect(":memory:")) as database:
        database.executescript(TABLES)
        writer, reader = HeaderWriter(database), HeaderReader(database)
        stored = [(writer.add(text), text) for text in texts]
        for number, text in stored + stored[::-1]:
            assert reader.text(number) == text


def test_the_prefixes_of_a_file_take_about_the_room_of_the_file(tmp_path):
    lines = [f"theorem t{n} : {n} = {n} := by\n  {'skip; ' * 30}rfl\n" for n in range(600)]
    problems = [problem(f"t{n}", "".join(lines[:n])) for n in range(600)]
    make_run(tmp_path, dict.fromkeys(problems, "."))
    assert (tmp_path / "run.sqlite").stat().st_size < 4 * len("".join(lines))
    with read_run(tmp_path) as run:
        assert [run.entry(n).problem for n in (600, 2, 300)] == [problems[n] for n in (599, 1, 299)]


def test_only_a_failure_of_the_machinery_is_made_again(tmp_path):
    old = Trace(samples=(TracedSample("old", Outcome.CRASHED, 1.0),))
    make_run(tmp_path, {"a": "Pt", "b": "!t", "c": "mu", "d": "P."}, traces={("b", 0): old})
    with write_run(tmp_path) as run:
        assert list(run.unfinished()) == [(2, [0]), (3, [0, 1]), (4, [1])]
        run.begin_invocation({})
        run.record(2, result(0, "P"), Trace())
        assert run.trace(2, 0) == Trace()
        with pytest.raises(sqlite3.IntegrityError):
            run.record(1, result(0, "t"), Trace())
    assert outcomes(tmp_path)[:2] == [[Outcome.PROVED, Outcome.TIMEOUT]] * 2


def test_a_listing_that_fails_leaves_no_part_of_itself(tmp_path):
    with write_run(tmp_path) as run:
        with pytest.raises(KeyboardInterrupt), run.listing() as add:
            add(problem("a"), None)
            raise KeyboardInterrupt
        assert (run.size, run.begun) == (0, False)
    with pytest.raises(InputError, match="has not listed its problems yet"):
        outcomes(tmp_path)


def test_a_reader_sees_one_moment_and_does_not_hold_up_the_writer(tmp_path):
    with write_run(tmp_path) as run:
        begin(run, [problem("a")], definition(2))
        run.record(1, result(0, "t"), Trace())
        with read_run(tmp_path) as earlier:
            run.record(1, result(1, "P"), Trace())
            assert len(next(earlier.standings()).results) == 1
        assert outcomes(tmp_path) == [[Outcome.TIMEOUT, Outcome.PROVED]]
    outcomes(tmp_path)
    assert {path.name for path in tmp_path.iterdir()} <= {"run.sqlite", "run.lock"}


@contextmanager
def other_writer(folder):
    """It commits one attempt, and is killed on leaving."""
    program = """
import pathlib, sys
from tacwright.runs.records import Outcome, Result
from tacwright.runs.trace import Trace
from tacwright.runs.writer import write_run
with write_run(pathlib.Path(sys.argv[1])) as run:
    run.begin_invocation({})
    run.record(1, Result(1, Outcome.EXHAUSTED), Trace())
    print("ready", flush=True)
    input()
"""
    command = [sys.executable, "-c", program, folder]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        try:
            assert process.stdout.readline() == b"ready\n"
            yield
        finally:
            process.kill()


def test_there_is_one_writer_and_its_lock_dies_with_it(tmp_path):
    make_run(tmp_path, {"a": "t."})
    refused = pytest.raises(InputError, match="another process is writing")
    with other_writer(tmp_path), refused, write_run(tmp_path):
        pass
    with write_run(tmp_path) as run:
        assert list(run.unfinished()) == []


@contextmanager
def read_only(folder):
    """Permissions do not bind root, so it acts as nobody for a while."""
    for path in (*folder.iterdir(), folder):
        path.chmod(0o555)
    user = os.geteuid()
    os.seteuid(user or 65534)
    try:
        with pytest.raises(PermissionError):
            (folder / "probe").touch()
        yield
    finally:
        os.seteuid(user)
        folder.chmod(0o755)


@pytest.mark.parametrize("state", ["closed", "killed", "killed, copied without the index"])
def test_a_folder_that_cannot_be_written_can_be_read(state):
    with tempfile.TemporaryDirectory() as name:
        folder = make_run(Path(name), {"a": "t."})
        expected = [Outcome.TIMEOUT]
        if state != "closed":
            with other_writer(folder):
                expected.append(Outcome.EXHAUSTED)
        if "index" in state:
            (folder / "run.sqlite-shm").unlink()
        with read_only(folder):
            assert outcomes(folder) == [expected]


def spoil(folder, how):
    path = folder / "run.sqlite"
    if how == "junk":
        path.write_bytes(b"not a database\n" * 100)
    else:
        with closing(sqlite3.connect(path)) as database:
            database.execute(how)
    return path.read_bytes()


@pytest.mark.parametrize("opener", [read_run, write_run])
@pytest.mark.parametrize(
    ("how", "message"),
    [
        ("PRAGMA user_version = 2", "has format 2, and this Tacwright reads up to 1; upgrade"),
        ("PRAGMA application_id = 0", "not a Tacwright run"),
        ("junk", "not a database"),
    ],
)
def test_what_cannot_be_understood_is_refused_and_left_alone(tmp_path, opener, how, message):
    before = spoil(make_run(tmp_path, {"a": "P"}), how)
    with pytest.raises(InputError, match=message), opener(tmp_path):
        pass
    assert (tmp_path / "run.sqlite").read_bytes() == before


def test_a_place_that_is_no_run(tmp_path):
    with pytest.raises(InputError, match=r"not a run: it has no run\.sqlite"):
        outcomes(tmp_path)
    shutil.rmtree(tmp_path)
    with pytest.raises(InputError, match="no such folder"):
        outcomes(tmp_path)
    tmp_path.write_text("mine")
    with pytest.raises(InputError, match="it is a file"), write_run(tmp_path):
        pass


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="this system has no /dev/full")
def test_a_full_disk_under_a_learning_runs_own_files_is_one_message(tmp_path):
    (tmp_path / ".policy.parquet.part").symlink_to("/dev/full")
    rows = [TacticExample("t", "⊢ True", "trivial")]
    words = "the run cannot be written: No space left on device. If the disk is full, make room"
    with pytest.raises(SetupError, match=words), write_run(tmp_path):
        write_rows(tmp_path / "policy.parquet", TacticExample, rows)
    assert not (tmp_path / "policy.parquet").exists()
    with pytest.raises(FileNotFoundError), write_run(tmp_path):
        (tmp_path / "absent").read_text()
