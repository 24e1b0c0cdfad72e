"""`--planner` and `--plan` as a user meets them, with the built-in policy."""

import json
import sqlite3
from contextlib import closing

import pytest
from support.commands import json_lines, running, tacwright, wait_until, write_records
from support.plans import in_order
from support.servers import Raw, ScriptedServer
from support.stock import stock_complaints

from tacwright.cli.plan_lines import plan_lines
from tacwright.core.plans import Plan, Planning, Status, Subgoal
from tacwright.planning.prompts import EXAMPLES
from tacwright.runs.reader import read_run

DEFINITION, STATEMENT = EXAMPLES[0].definitions, EXAMPLES[0].statement
TEXT = f"{DEFINITION}\n{STATEMENT}\n  sorry\n"
GENERAL = "have general : ∀ (xs : List Nat) acc, sumFrom acc xs = acc + xs.sum"
HINTED = f"{GENERAL} := by\n  intro xs\n  induction xs <;> simp_all [sumFrom, Nat.add_assoc]"
EMPTY = "have empty : sumFrom 0 [] = 0"
BUDGET = ("--expansions", 1, "--width", 12, "--timeout", 600, "--jobs", 1)


@pytest.fixture
def command(tmp_path, context):
    (tmp_path / "A.lean").write_text(TEXT)
    return lambda *flags: tacwright(*flags, cwd=tmp_path)


def test_a_planned_proof_is_written_as_a_person_would(command, tmp_path, context):
    with ScriptedServer(in_order(f"```lean\n{EMPTY}\n{HINTED}\n```")) as server:
        flags = ("--planner", server.spec(), "--provers", 2, "--write", "--json")
        done = command("prove", "A.lean", *BUDGET, *flags)
    (hole,) = json_lines(done.stdout)
    assert (done.returncode, hole["outcome"], hole["sketch"]) == (0, "proved", None)
    assert [s["status"] for s in hole["plans"][0]["subgoals"]] == ["unused", "proven", "proven"]
    written = (tmp_path / "A.lean").read_text()
    assert f"{STATEMENT}\n  {GENERAL} := by\n    intro xs\n" in written and "empty" not in written
    assert stock_complaints(context, written) == []


def test_a_sketch_is_shown_but_neither_written_nor_counted(command, tmp_path):
    plans = {"sumFrom_zero": {"plan": [EMPTY, "have no : l = []", GENERAL]}, "typo": [EMPTY]}
    (tmp_path / "plans.json").write_text(json.dumps(plans))
    done = command("prove", "A.lean", *BUDGET, "--plan", "plans.json", "--write")
    assert done.returncode == 1 and (tmp_path / "A.lean").read_text() == TEXT
    assert "not a proof" in done.stdout and "0 of 1 hole proved" in done.stdout
    assert (
        f"    {EMPTY} := by\n      rfl\n    -- This is false: it fails for l = [0]" in done.stdout
    )
    assert f"    {GENERAL} := by\n      sorry\n" in done.stdout
    assert "no hole took the plan for typo" in done.stderr


def test_a_planner_that_goes_down_leaves_its_sketch_and_its_work(command):
    with ScriptedServer(in_order(EMPTY, Raw(401), HINTED)) as server:
        flags = ("prove", "A.lean", *BUDGET, "--planner", server.spec(), "--json")
        first, second = command(*flags), command(*flags)
    (stopped,), (resumed,) = json_lines(first.stdout), json_lines(second.stdout)
    assert (first.returncode, stopped["outcome"]) == (2, "model_error")
    assert stopped["sketch"] == f"{EMPTY} := by\n  rfl\nsorry" and "HTTP 401" in first.stderr
    assert resumed["outcome"] == "proved" and resumed["plans"][0]["subgoals"][0]["recalled"]


def test_a_killed_run_resumes_in_the_middle_of_a_plan(command, tmp_path):
    record = {"name": "sumFrom_zero", "header": DEFINITION, "formal_statement": STATEMENT}
    dataset, run = write_records(tmp_path / "set.jsonl", [record]), tmp_path / "run"

    def script(_):
        if len(server.requests) == 2:
            server.stopped.wait()
        return EMPTY if len(server.requests) == 1 else HINTED

    with ScriptedServer(script) as server:
        flags = ("eval", dataset, "--run", run, *BUDGET, "--planner", server.spec())
        with running(*flags) as process:
            wait_until(lambda: len(server.requests) == 2 or process.poll() is not None)
        with closing(sqlite3.connect(run / "run.sqlite")) as database:
            stored = dict(database.execute("SELECT statement, status FROM subgoals"))
        assert stored == {EMPTY: "proven", "⊢ sumFrom 0 l = l.sum": "pending"}
        command(*flags)
    with read_run(run) as reader:
        resumed, replanned = reader.trace(1, 0).planning.plans
    assert (resumed.source, resumed.subgoals[0].recalled) == ("resumed", True)
    (report,) = json_lines(command("report", run, "--json", "--no-html").stdout)
    assert (report["proved"], report["plans"], report["replans"]) == (1, 2, 1)
    assert report["planner_tokens"] == replanned.prompt_tokens + replanned.completion_tokens > 0
    assert report["pass_at_k"] is None


@pytest.mark.parametrize(
    ("flags", "complaint"),
    [
        (("--plan", "missing.txt"), "missing.txt: cannot be read"),
        (("--planner", "builtin"), "needs a chat model"),
        (("--provers", 2), "--provers needs --planner or --plan"),
        (("--plan", "A.lean", "--spread"), "--spread needs --provers"),
    ],
)
def test_bad_flags(command, flags, complaint):
    done = command("prove", "A.lean", *flags)
    assert done.returncode == 2 and complaint in done.stderr


def test_the_live_display_shows_the_subgoals_around_the_one_in_hand():
    statuses = [Status.PROVEN] * 5 + [Status.PROVING] + [Status.PENDING] * 5
    subgoals = tuple(Subgoal(f"have h{n} :\n    P", status) for n, status in enumerate(statuses))
    plans = (Plan("planner", rejection="no"), Plan("planner", subgoals))
    assert plan_lines(Planning(plans, asking=True), most=3) == [
        "plan 1: 5 of 11 steps done",
        "proven   have h4 : P",
        "proving  have h5 : P",
        "pending  have h6 : P",
        "asking the planner (request 3)",
    ]
