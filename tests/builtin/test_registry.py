"""Rules have names: they can be listed, turned off, added and counted."""

import json
import re
from pathlib import Path

import pytest
from support.commands import write_records
from support.search import rules_of, searched
from typer.testing import CliRunner

import tacwright
from tacwright.builtin import PACKS, RULES, turned_off
from tacwright.builtin.context import RuleContext, Suggestion
from tacwright.builtin.registry import Pack, Rule
from tacwright.cli.app import app
from tacwright.config import settings_for
from tacwright.core.errors import InputError
from tacwright.core.goal import Barred, Goal
from tacwright.core.settings import ProverSettings
from tacwright.core.usage import RuleUsage
from tacwright.runs.reader import read_run
from tacwright.runs.trace import Trace, pack
from tacwright.runs.trace import rules_of as stored_rules

ROOT = Path(__file__).parents[2]
GOAL = Goal("eq", "Eq", (), (), (), (), False, (), False, (), (), (), True, 3)
LINEAR = "(a b : Nat) (h : a + 2 < b) : 2 * a < 2 * b"
SECRET = """\
opaque Secret : Prop
opaque Key : Nat → Prop
macro "unlock" h:term : tactic => `(tactic| exact $h 417 (by decide))
"""


@pytest.fixture
def registry():
    """Whatever a test registers is gone afterwards."""
    before = dict(RULES), dict(PACKS)
    yield
    for table, kept in zip((RULES, PACKS), before, strict=True):
        table.clear()
        table.update(kept)


def test_every_rule_has_a_reason_of_one_line_and_its_pack_is_in_the_manual():
    assert all(re.fullmatch(r".{10,110}\.", rule.reason) for rule in RULES.values())
    assert all(rule.cost >= 0 for rule in RULES.values() if rule.suggest)
    manual = (ROOT / "docs/builtin.md").read_text("utf-8")
    assert {r.pack for r in RULES.values() if r.suggest and f"`{r.pack}`" not in manual} == set()


def test_loop_guards_name_rules_that_exist():
    sources = "".join(p.read_text("utf-8") for p in (ROOT / "src/tacwright/builtin").rglob("*.py"))
    calls = re.findall(r'times_applied\(\s*((?:"[^"]+",?\s*)+)', sources)
    asked = {name for call in calls for name in re.findall(r'"([^"]+)"', call)}
    assert len(asked) > 10
    assert asked - RULES.keys() == set()


def test_a_loop_guard_counts_rules_and_not_words():
    steps = (Suggestion(0, "induction n generalizing m", about="n", rule="generalizing-induction"),)
    context = RuleContext(GOAL, frozenset(), Barred(), (steps[0].tactic,), steps)
    assert context.times_applied("generalizing-induction", about="n") == 1
    assert context.times_applied("generalizing-induction", about="m") == 0
    assert context.times_applied("general") == 0


def test_a_pack_is_turned_off_with_all_its_rules_and_mechanisms(registry):
    Pack("extras", "For this test.").mechanism("oracle", "Suggests nothing.")
    off = turned_off(["omega", "unfolding", "extras"])
    assert off == {"omega", "unfold", "unfold-once", "oracle"}


@pytest.mark.parametrize("name", ["omega", "closers", "Two Words"])
def test_a_name_is_registered_once_and_is_fit_for_a_flag(registry, name):
    with pytest.raises(ValueError, match=name):
        PACKS["closers"].mechanism(name, "Is refused.")


def test_an_unknown_name_stops_a_run_before_it_starts(tmp_path):
    problems = write_records(tmp_path / "p.jsonl", [{"statement": f"theorem t {LINEAR}"}])
    with pytest.raises(InputError, match=r"without: .*'inverson'; did you mean inversion\?"):
        tacwright.evaluate(problems, run=tmp_path / "run", without="inverson")


def test_a_rule_that_raises_loses_only_its_later_suggestions():
    def faulty(context):
        yield "rfl"
        yield context.variables[0].name

    context = RuleContext(GOAL, frozenset(), Barred(), ())
    with pytest.warns(UserWarning, match="the rule `faulty` failed: IndexError"):
        found = Rule("faulty", "closers", "Fails.", 1.5, faulty).suggestions(context)
    assert [(one.tactic, one.cost, one.rule) for one in found] == [("rfl", 1.5, "faulty")]


def test_the_rules_are_listed():
    rows = CliRunner().invoke(app, ["rules", "--json"]).stdout.splitlines()
    assert {json.loads(row)["name"] for row in rows} == RULES.keys()
    heading, line = CliRunner().invoke(app, ["rules", "omega"]).stdout.splitlines()
    assert heading.startswith("closers: ")
    assert line.split()[:3] == ["omega", "0.1", "Decides"]
    assert "did you mean omega?" in str(CliRunner().invoke(app, ["rules", "omga"]).exception)


async def test_a_rule_that_is_turned_off_is_never_tried(pool, context):
    assert rules_of(await searched(pool, context, "", LINEAR)) == {"omega"}
    attempt = await searched(pool, context, "", LINEAR, without=["omega", "simplifiers"])
    tried = {edge.rule for edge in attempt.graph.edges}
    assert attempt.verdict.valid
    assert "grind" in tried
    assert not tried & {"omega", "simp", ""}


async def test_the_users_tactics_are_tried_and_bad_ones_are_reported(pool, context):
    statement, told = "(h : ∀ n : Nat, n * n = 173889 → Secret) : Secret", []
    tactics = ["no_such_tactic", "unlock h"]
    attempt = await searched(pool, context, SECRET, statement, tactics=tactics, notify=told.append)
    assert (attempt.proof.tactic, rules_of(attempt)) == ("unlock h", {"user-tactic"})
    assert told == ["--tactic 'no_such_tactic': it is left out wherever Lean cannot parse it"]


async def test_a_users_tactic_cannot_admit_a_goal(pool, context):
    attempt = await searched(pool, context, SECRET, ": Secret", 1, tactics=["sorry", "admit"])
    assert not attempt.verdict.passed


def test_tactics_and_rules_can_be_named_in_a_file(tmp_path):
    text = 'without = "omega"\ntactic = ["""\n  intro h\n  simp\n"""]\n'
    (tmp_path / "tacwright.toml").write_text(text)
    settings = settings_for(ProverSettings, "prove", tmp_path, {})
    assert (settings.without, settings.tactic) == (("omega",), ("intro h\nsimp",))
    assert settings_for(ProverSettings, "prove", tmp_path, {"policy": ["portfolio"]}).tactic == ()
    with pytest.raises(InputError, match="needs --policy builtin"):
        ProverSettings.checked(tactic="simp", policy="portfolio")
    with pytest.raises(InputError, match="tactic: it must be a tactic"):
        ProverSettings.checked(tactic=" ")


async def test_the_manuals_rule_works(pool, context, registry):
    page = (ROOT / "docs/add-a-rule.md").read_text("utf-8")
    (rule,) = re.findall(r"```python\n(.*?)```", page, re.DOTALL)
    (statement,) = re.findall(r"```lean\ntheorem t (.*?) := by\n```", page, re.DOTALL)
    exec(rule, {})
    assert "even-or-odd" in rules_of(await searched(pool, context, "", statement))


@pytest.mark.usefixtures("context")
def test_a_run_records_its_rules_and_the_report_shows_them(tmp_path):
    records = [{"statement": f"theorem t {LINEAR}"}, {"statement": "theorem u : 2 + 2 = 4"}]
    run = tmp_path / "run"
    tacwright.evaluate(write_records(tmp_path / "p.jsonl", records), run=run, jobs=1, timeout=600)
    with read_run(run) as stored:
        edges = [edge for n in (1, 2) for node in stored.trace(n, 0).nodes for edge in node.edges]
    (summary,) = tacwright.report(run)
    rules = {rule["name"]: rule for rule in summary["rules"]}
    assert rules["omega"]["tries"] == sum(edge.rule == "omega" for edge in edges) > 0
    assert (rules["omega"]["share"], rules["rfl"]["share"]) == (0.5, 0.5)
    assert rules["omega"]["seconds"] > 0
    shown = CliRunner().invoke(app, ["report", str(run)]).stdout
    assert re.search(r"omega +\d +[\d.]+ +50\.0% \(1\)", shown)
    assert '<th scope="row">omega</th>' in (run / "report.html").read_text("utf-8")


def test_rules_are_read_from_a_packed_trace():
    trace = Trace(rules={"omega": RuleUsage(3, 0.5, 1)})
    assert stored_rules(pack(trace)) == trace.rules
    assert stored_rules(pack(Trace(name='"rules":{'))) == {}
