import os
import shutil
from random import Random

import pytest
from selenium import webdriver
from selenium.webdriver.common.by import By
from selenium.webdriver.support.select import Select
from support.commands import tacwright, wait_until
from support.runs import make_run, result

from tacwright import report
from tacwright.core.outcomes import Outcome
from tacwright.core.plans import Plan, Planning, Status, Subgoal
from tacwright.core.problem import Problem
from tacwright.core.states import Failure
from tacwright.evaluation.page.charts import curves_of
from tacwright.runs.reader import read_run
from tacwright.runs.trace import Trace, TracedEdge, TracedNode, TracedSample
from tacwright.runs.writer import write_run

MARKUP = '</script><!-- <b id="markup">a < b && c</b> &amp; $x^{ {{ 1 }}'
FLAGS = (
    "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking "
    "--disable-component-update --disable-sync --window-size=1280,1600"
)


@pytest.fixture(scope="module")
def browser():
    chromium, driver = shutil.which("chromium"), shutil.which("chromedriver")
    if not (chromium and driver):
        pytest.skip("chromium and chromedriver are not both on PATH")
    options = webdriver.ChromeOptions()
    options.binary_location = chromium
    for flag in FLAGS.split() + ["--no-sandbox"] * (os.geteuid() == 0):
        options.add_argument(flag)
    options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
    with webdriver.Chrome(options, webdriver.ChromeService(driver)) as opened:
        yield opened


class Page:
    def __init__(self, browser, path):
        self.browser, self.path = browser, path

    def open(self, *runs, **options):
        report(*runs, html=self.path, **options)
        self.browser.get(self.path.as_uri())
        wait_until(lambda: any(self.texts("#place")), 120)

    def one(self, selector):
        return self.browser.find_element(By.CSS_SELECTOR, selector)

    def texts(self, selector):
        script = "return [...document.querySelectorAll(arguments[0])].map(e => e.textContent)"
        return self.browser.execute_script(script, selector)

    def shows(self, text):
        wait_until(lambda: text in self.texts("#rows")[0], 120)

    def unfold(self, label):
        self.shows(label)
        path = f"//details[not(@open)]/summary[contains(., '{label}')]"
        self.browser.find_element(By.XPATH, path).click()


@pytest.fixture
def page(browser, tmp_path):
    yield Page(browser, tmp_path / "page.html")
    assert browser.get_log("browser") == []


def test_lean_text_stays_text(page, tmp_path):
    problem = Problem(MARKUP, f"-- {MARKUP}\n", f"theorem {MARKUP} := by", "t", MARKUP, MARKUP)
    made = result(0, "P", proof=f"\n  {MARKUP}", detail=MARKUP, strategy=MARKUP)
    node = TracedNode((MARKUP,), edges=(TracedEdge(MARKUP, -1.0, 0.1),), best=0)
    trace = Trace((node,), (TracedSample(MARKUP, Outcome.REJECTED, 1.0, MARKUP),))
    options = {"traces": {(MARKUP, 0): trace}, "settings": {"header": MARKUP}, "dataset": MARKUP}
    run = make_run(tmp_path / '<i id="markup">$x^{', {problem: [made]}, **options)
    page.open(run, union=True)
    page.one("button.name").click()
    page.unfold("Whole proof")
    page.unfold("Header")
    page.shows(f"-- {MARKUP}")
    assert page.texts("button.name") == page.texts(".goal") == page.texts("code") == [MARKUP]
    assert page.texts(".proof") == [f"theorem {MARKUP} := by\n  {MARKUP}"]
    assert page.texts("dd").count(MARKUP) == 2
    assert page.texts("#markup") == []
    assert page.browser.execute_script("return performance.getEntriesByType('resource')") == []


def test_the_tree_opens_along_the_proof_and_a_cycle_can_be_followed(page, tmp_path):
    edges = (
        TracedEdge("rfl", -1.0, 0.1, (), Failure.ERROR, "not equal"),
        TracedEdge("symm", -2.0, 0.1, (0,)),
        TracedEdge("constructor", -3.0, 0.1, (1, 2)),
    )
    leaves = [TracedNode((g,), edges=(TracedEdge(f"exact h{g}", 0, 0),), best=0) for g in "pq"]
    trace = Trace((TracedNode(("p ∧ q",), edges=edges, best=2), *leaves))
    page.open(make_run(tmp_path / "run", {"a": "tP"}, traces={("a", 1): trace}))
    page.one("button.name").click()
    page.shows("exact hq")
    assert page.texts("code.proved") == ["constructor", "exact hp", "exact hq"]
    page.unfold("1 tactic that failed")
    page.unfold("rfl")
    page.shows("not equal")
    page.unfold("1 other tactic")
    page.unfold("symm")
    wait_until(lambda: page.texts(".goal") == ["p ∧ q", "p", "q", "p ∧ q"], 120)
    page.one("button.name").click()
    assert page.texts(".detail") == []


def test_thousands_of_problems_in_two_runs_can_be_filtered(page, tmp_path):
    one = {f"t{n}": "P" if n % 2 else "t" for n in range(3000)}
    two = {**one, "t7": "t", "t8": [result(0, "P", seconds=9.0)], "t9": "!", "extra": "b"}
    page.open(make_run(tmp_path / "one", one), make_run(tmp_path / "two", two), union=True)
    assert "1,501 of 3,001" in page.one("#union").text
    assert "incomplete" in page.one("#runs").text
    assert len(page.texts("figure svg")) == 4
    page.one("#next").click()
    assert page.texts("button.name") == [f"t{n}" for n in range(50, 100)]
    assert page.one("#place").text == "51 to 100 of 3001"
    page.one("#differ").click()
    Select(page.one("#order")).select_by_value("seconds")
    assert page.texts("button.name") == ["t8", "t7", "t9"]
    page.one("#differ").click()
    Select(page.one("#outcome")).select_by_value("broken_statement")
    assert page.texts(".problem td")[:2] == ["extra", "not in this run"]
    Select(page.one("#outcome")).select_by_value("proved")
    page.one("#search").send_keys("THEOREM T299")
    assert page.texts("button.name") == ["t299", *(f"t299{n}" for n in (1, 3, 5, 7, 9))]


def test_a_large_search_is_cut_to_fit_and_keeps_its_proof(page, tmp_path, monkeypatch):
    random = Random(0)
    failed = [TracedEdge(random.randbytes(30).hex(), -1, 0, (), Failure.ERROR) for _ in range(5000)]
    trace = Trace((TracedNode(("⊢ p",), edges=(*failed, TracedEdge("found", -9, 0)), best=5000),))
    monkeypatch.setattr("tacwright.evaluation.page.rows.TRACE_BYTES", 5000)
    page.open(make_run(tmp_path / "run", {"a": "PP"}, traces={("a", 0): trace, ("a", 1): trace}))
    assert len(page.texts("script[data-run]")[0]) < 8000
    page.one("button.name").click()
    page.shows("had no room on the page")
    assert page.texts("code.proved") == ["found"]
    page.unfold("Pass 1")
    page.shows("no room for this search")


def test_a_run_with_no_attempt_has_a_page(page, tmp_path):
    page.open(make_run(tmp_path / "run", {"a": "."}))
    assert page.texts(".problem td") == ["a", "pending"]


def test_a_problems_cost_is_its_time_over_its_successes(tmp_path):
    seconds = (1.0, 4.0, 9.0, 6.0)
    made = [result(n, c, seconds=seconds[n], expansions=5) for n, c in enumerate("tPPt")]
    run = make_run(
        tmp_path, {"a": made, "b": "tttt"}, settings={"strategy": "hybrid", "critic": "c"}
    )
    with read_run(run) as opened:
        curves = curves_of(opened, report(run)[0])
    assert curves.seconds == {name: {10.0: 1} for name in ("", "best-first", "critic")}
    assert (curves.expansions, curves.lengths) == ({10.0: 1}, {1: 1})


def test_plans_replans_and_the_sketch_are_shown(page, tmp_path):
    done, stuck = Subgoal("have a : P", Status.PROVEN, "omega"), Subgoal(MARKUP, Status.STUCK)
    plans = (
        Plan("planner", (Subgoal("have a : Q"),), "Unknown identifier `Q`", None, 700, 20),
        Plan("planner", (done, stuck), closes=True, prompt_tokens=800, completion_tokens=30),
        Plan("planner", (done, Subgoal("⊢ R", Status.STUCK))),
    )
    made = result(0, "t", plans=2, replans=1, planner_tokens=1550)
    trace = Trace(planning=Planning(plans, "have a : P := by\n  omega\nsorry"))
    page.open(make_run(tmp_path / "run", {"t": [made]}, traces={("t", 0): trace}))
    rows = ["".join(row.split()) for row in page.texts("#runs tr")]
    assert {"Tokensoftheplanner1,550", "Plans2", "Replans1", "Proved0of1"} <= set(rows)
    page.one("button.name").click()
    for text in ("Replan 1", "stuck ⊢ R", "would close the goal · 800 prompt tokens", "sorry"):
        page.shows(text)
    page.unfold("Rejected plan")
    page.shows("Unknown identifier `Q`")
    page.unfold("would close")
    page.shows(MARKUP)
    assert page.texts("#markup") == page.texts("pre.proof") == []


def share(rate, **more):
    return {"rate": rate, "low": rate - 0.1, "high": rate + 0.1, "problems": 10, **more}


def learning_run(folder, command, rounds, tests=()):
    """Each of `rounds` is its own figures and its stages, the start first."""
    with write_run(make_run(folder, {"a": "P", "b": "t"})) as run:
        run.follow({"command": command, "rounds": len(rounds) - 1, "tests": dict(tests)})
        for number, (own, stages) in enumerate(rounds):
            end = {"proved": 1, "pool_proved": 1, "examples": 1200, "tokens": 50 * number, **own}
            end["best_checkpoint"] = "model"
            for name, figures in {**stages, "end": end, "final": {}}.items():
                run.end_stage(number, name, {**figures, "seconds": 1.0})
    return folder


def test_expert_iteration_is_shown_round_by_round(page, tmp_path):
    selection = {"perplexity": {"edges": [1, 2, 4], "counts": [5, 2], "band": [1.25, 3]}}
    inner = {"kind": "inner"}, {"selection": selection, "validation": {"solved": share(0.4)}}
    reset = {"kind": "reset"}, {"resynthesis": {}, "selection": selection}
    test = {"test": {"solved": share(0.5), "gain": share(0.05, won=2, lost=1)}}
    start = {"test": {"solved": share(0.45)}, "policy": {"loss": 1.5, "entropy": 0.75}}
    rounds = [
        ({"kind": "start"}, start),
        *[inner] * 2,
        reset,
        *[inner] * 4,
        ({"kind": "dpo"}, test),
    ]
    guided = {
        "solved": share(0.7),
        "pass_at_k": [share(0.6, k=1), share(0.7, k=2)],
        "pass_at_k_by_strategy": {"best-first": [share(0.6, k=1)], "critic": [share(0.3, k=1)]},
        "critic_accuracy": {"all": share(0.75, pairs=40)},
    }
    other = [({"kind": "start"}, {"validation": guided}), ({"kind": "inner"}, {"test-a": guided})]
    page.open(
        learning_run(tmp_path / "one", "iterate", rounds),
        learning_run(tmp_path / "two", "iterate", other, {"a": {}, "added": {}}),
    )
    assert page.texts("#learning figure h3") == [
        "Held-out problems proved",
        "The critic's accuracy",
        "Training loss",
        "Entropy",
        "The pool, round by round",
        "Proved against generated tokens",
        *(f"Perplexity, round {n}" for n in (1, 2, "3 (reset)", 5, 7)),
    ]
    marks = [len(page.texts(f"#learning figure:nth-child({n}) #reset")) for n in (1, 2, 5)]
    assert marks == [1, 0, 1]
    held_out, gain = (" ".join(row.split()) for row in page.texts("#runs tbody tr")[1:3])
    assert held_out.startswith("Held out50.0% 40.0% to 60.0%, of 10the test set, after round 8")
    assert "+5.0 points" in gain and "won 2 and lost 1, of 10" in gain
    assert page.texts(".rounds tr:first-child td")[4:6] == ["1.500", "0.750"]
    assert "1.25 to 3.00" in page.texts("#learning figcaption")[-1]
    assert page.texts(".rounds tr:nth-child(4) td")[:4] == ["reset", "1 again", "1", "1,200"]
    first, second = (row.split() for row in page.texts(".tests tbody tr"))
    assert "+5.0 -5.0 to +15.0" in " ".join(first)
    assert "in 2 passes best-first pass@1 60.0%critic pass@1 30.0%" in " ".join(second).replace(
        "– ", ""
    )
    assert second[-4:] == ["75.0%", "of", "40", "pairs"]
    states = [text.split()[0] for text in page.texts("#runs tbody tr:first-child td")]
    assert states == ["complete", "incomplete"]


def test_a_second_run_is_compared_with_the_first_problem_by_problem(page, tmp_path):
    first = make_run(
        tmp_path / "a", {"both": "P", MARKUP: "t", "lost": "P", "new": "t", "own": "P"}
    )
    second = make_run(tmp_path / "b", {"both": "P", MARKUP: "P", "lost": "t", "new": "P"})
    page.open(first, second)
    (row,) = (row for row in page.texts("#runs tr") if "Against the first run" in row)
    assert "+25.0 points" in row and "won 2 and lost 1, of 4" in row
    assert page.texts(".versus dd") == [f"{MARKUP}, new", "lost"]
    assert page.texts("#markup") == []


def test_learning_runs_are_compared_on_held_out_problems_and_never_on_the_pool(tmp_path):
    tested = {"test": {"solved": share(0.5)}}
    for name, table in {"a": {"x": "t", "y": "t"}, "b": {"x": "P", "y": "t"}}.items():
        learning_run(
            tmp_path / name, "iterate", [({"kind": "start"}, tested), ({"kind": "inner"}, tested)]
        )
        make_run(tmp_path / name / "rounds/001/test", table)
    lines = tacwright("report", "a", "b", "--no-html", cwd=tmp_path).stdout.splitlines()
    assert lines[0].startswith("a: test set after round 1: 50.0% of 10")
    assert lines[-1].startswith("  against a: won 1 and lost 0 of 2 held-out problems; +50.0")


def test_self_play_shows_its_funnel_pass_rates_and_conjectures(page, tmp_path):
    sample = {"seed": "s", "lemma": "Nat.le", "conjecture": MARKUP, "pass_rate": 0.25}
    played = {
        "kind": "selfplay",
        "funnel": [["sampled", 1500], ["in the window", 7]],
        "pass_rates": {
            "statements": [30, 2],
            "conjectures": [0, 4],
            "edges": [0, 0.5, 1],
            "window": [0, 0.25],
        },
        "samples": [sample | {"selected": True}, sample | {"lemma": None, "selected": False}],
    }
    nothing = played["pass_rates"] | {"statements": [0, 0], "conjectures": [0, 0]}
    rounds = [({"kind": "start"}, {}), (played, {}), (played | {"samples": []}, {})]
    rounds.append(({"kind": "selfplay", "pass_rates": nothing}, {}))
    page.open(learning_run(tmp_path / "run", "selfplay", rounds))
    assert page.texts("#learning figure h3")[2:] == [
        "From sampled to selected conjectures",
        "Pass rates, round 1",
        "Pass rates, round 2",
    ]
    assert {"in the window", "3,000", "14"} <= set(page.texts("figure:nth-child(3) svg text"))
    assert page.texts(".conjectures summary") == ["Conjectures of round 1"]
    assert page.texts(".conjectures pre") == [MARKUP] * 2
    assert page.texts(".conjectures .note") == [
        "From s, with the lemma Nat.le. Pass rate 25.0%; selected.",
        "From s, with the trivial lemma. Pass rate 25.0%.",
    ]
    assert page.texts("#markup") == page.texts(".tests") == []
