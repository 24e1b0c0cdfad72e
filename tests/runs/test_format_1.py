"""format_1.sql is a run as format 1 wrote it. It must stay readable, so never make it afresh."""

import sqlite3
from contextlib import closing
from pathlib import Path

import pytest
from support.runs import result

import tacwright
from tacwright.core.settings import EvalSettings
from tacwright.core.states import Failure
from tacwright.runs.identity import identity, require_same
from tacwright.runs.reader import read_run
from tacwright.runs.records import RunDefinition
from tacwright.runs.trace import Trace
from tacwright.runs.writer import write_run


@pytest.fixture
def folder(tmp_path):
    with closing(sqlite3.connect(tmp_path / "run.sqlite")) as database:
        database.executescript(Path(__file__).with_name("format_1.sql").read_text("utf-8"))
    return tmp_path


def test_it_is_reported(folder):
    (summary,) = tacwright.report(folder, html=folder / "page.html")
    counts = ("problems", "attempts", "proved", "broken_statements", "infrastructure_failures")
    assert [summary[name] for name in counts] == [3, 6, 1, 1, 1]
    with read_run(folder) as run:
        assert run.entry(2).problem.header == f"-- {'=' * 300}\ndef two := 2\n"
        root = run.trace(1, 0).nodes[0]
    assert root.goals == ("p q : Prop\nh : p ∧ q\n⊢ q ∧ p",)
    assert [edge.failure for edge in root.edges] == [Failure.ERROR, None]
    assert root.edges[root.best].children == (1, 2)


def test_it_is_resumed(folder):
    wanted = RunDefinition("moved.jsonl", "abc", identity(EvalSettings()), "4.33.0", {}, 2)
    with write_run(folder) as run:
        require_same(run, wanted, EvalSettings)
        assert list(run.unfinished()) == [(2, [1])]
        run.begin_invocation({})
        run.record(2, result(1, "P"), Trace())
    (summary,) = tacwright.report(folder)
    assert (summary["complete"], summary["proved"], summary["attempts"]) == (True, 2, 6)
