"""The figures of a report, on runs that are small enough to work out by hand."""

import itertools
import math
from collections import Counter

import pytest
from support.commands import json_lines, tacwright
from support.runs import definition, make_run, result

from tacwright import TacwrightError, report
from tacwright.core.problem import Problem
from tacwright.evaluation.estimates import all_fail, budgets, pass_at, score, wilson

HYBRID = {"strategy": "hybrid", "critic": "c"}


def figures(folder, table, **options):
    return report(make_run(folder, table, **options))[0]


def rates(rows):
    return {row["k"]: (pytest.approx(row["rate"], abs=1e-6), row["problems"]) for row in rows}


def test_the_chance_of_drawing_no_proof():
    assert all_fail(4, 1, 2) == pytest.approx(3 / 6)
    assert all_fail(10, 3, 5) == pytest.approx(21 / 252)
    assert (all_fail(5, 0, 5), all_fail(5, 2, 4)) == (1, 0)
    assert all_fail(25600, 1, 3200) == pytest.approx(7 / 8)


@pytest.mark.parametrize(
    ("solved", "problems", "low", "high"),
    [(81, 263, 0.2553, 0.3662), (15, 148, 0.0624, 0.1605), (0, 20, 0, 0.1611), (29, 29, 0.883, 1)],
)
def test_wilson_intervals(solved, problems, low, high):
    rate = wilson(solved, problems)
    assert (rate.low, rate.high) == pytest.approx((low, high), abs=6e-5)


@pytest.mark.parametrize("k", [1, 2, 3, 4, 5])
def test_the_estimate_is_unbiased_though_passes_differ_in_kind(k):
    chances = [0.7, 0.1, 0.3, 0.1, 0.3]  # The greedy pass, then the critic and best-first by turns.
    defined = definition(5, HYBRID, first_pass_apart=True)
    mean = 0
    for letters in itertools.product("Pt", repeat=5):
        pairs = zip(chances, letters, strict=True)
        chance = math.prod(p if letter == "P" else 1 - p for p, letter in pairs)
        scores = Counter([score(defined, itertools.starmap(result, enumerate(letters)))])
        mean += chance * pass_at(defined, scores, range(k)).rate
    assert mean == pytest.approx(1 - math.prod(1 - p for p in chances[:k]), abs=1e-6)


def test_budgets():
    assert [budgets(n) for n in (1, 2, 5, 8)] == [[1], [1, 2], [1, 2, 4, 5], [1, 2, 4, 8]]


def test_pass_at_k_with_broken_statements_apart(tmp_path):
    summary = figures(tmp_path, {"a": "PPPP", "b": "ttPt", "c": "tttt", "d": "bbbb", "e": "tDtt"})
    counts = ("problems", "attempts", "proved", "disproved", "broken_statements", "complete")
    assert [summary[name] for name in counts] == [5, 20, 2, 1, 1, True]
    assert rates(summary["pass_at_k"]) == {1: (1.25 / 5, 5), 2: (1.5 / 5, 5), 4: (2 / 5, 5)}
    workable = [{"k": row["k"], **row["workable"]} for row in summary["pass_at_k"]]
    assert rates(workable) == {1: (1.25 / 4, 4), 2: (1.5 / 4, 4), 4: (2 / 4, 4)}
    assert [point["proved"] for point in summary["cumulative"]] == [1, 1, 2]
    assert (summary["seconds"]["lean"], summary["seconds"]["on_settled"]) == (20, 12)


def test_a_failure_of_the_machinery_is_never_an_unproved_attempt(tmp_path):
    summary = figures(tmp_path, {"a": "P!", "b": "tt", "c": "mu", "d": ".."})
    assert (summary["infrastructure_failures"], summary["attempts_left"]) == (3, 5)
    assert not summary["complete"]
    assert rates(summary["pass_at_k"]) == {1: (1 / 2, 2), 2: (0, 1)}


def test_hybrid_passes_are_drawn_half_from_each_strategy(tmp_path):
    summary = figures(tmp_path, {"a": "PtPt", "b": "tttP"}, settings=HYBRID)
    assert rates(summary["pass_at_k"]) == {1: (1 / 2, 2), 2: (1.5 / 2, 2), 4: (1, 2)}
    apart = summary["pass_at_k_by_strategy"]
    assert rates(apart["best-first"]) == {1: (1 / 2, 2), 2: (1 / 2, 2)}
    assert rates(apart["critic"]) == {1: (0.5 / 2, 2), 2: (1 / 2, 2)}


@pytest.mark.parametrize(
    ("options", "complete"),
    [({"settings": {"stop_early": True}}, True), ({"shares_subgoals": True}, False)],
)
def test_passes_that_depend_on_each_other_give_cumulative_solved(tmp_path, options, complete):
    summary = figures(tmp_path, {"a": "P..", "b": "t!P", "c": "ttt"}, **options)
    assert (summary["pass_at_k"], summary["complete"]) == (None, complete)
    assert [(p["passes"], p["proved"]) for p in summary["cumulative"]] == [(1, 1), (2, 1), (3, 2)]


def test_the_union_matches_problems_on_id_and_statement(tmp_path):
    reworded = Problem("c", "", "theorem c : 1 = 1 := by")
    one = make_run(tmp_path / "one", {"a": "P", "b": "t", "c": "P", "d": "b", "e": "b", "f": "t"})
    two = make_run(
        tmp_path / "two", {"f": "D", "e": "t", "d": "b", "b": "P", "a": "P", reworded: "."}
    )
    *_, union = report(one, two, union=True)
    counts = ("problems", "problems_in_every_run", "proved", "disproved", "broken_statements")
    assert [union[name] for name in counts] == [7, 5, 3, 1, 1]
    assert (union["attempts"], union["complete"]) == (11, False)
    with pytest.raises(TacwrightError, match="named twice"):
        report(one, one / ".." / "one", union=True)


def test_the_command_prints_what_the_function_returns(tmp_path):
    one = make_run(tmp_path / "one", {"a": "Pt", "b": "bb", "c": "t!"})
    two = make_run(tmp_path / "two", {"a": "t", "b": "b", "c": "P"}, settings={"stop_early": True})
    done = tacwright("report", one, two, "--union", "--json")
    assert (done.returncode, json_lines(done.stdout)) == (0, report(one, two, union=True))
    assert (one / "report.html").is_file()
    assert tacwright("report", "one", "two", "--union", "--no-html", cwd=tmp_path).stdout == (
        "one: 1 of 3 problems proved (1 broken)\n"
        "  incomplete: 1 attempt still to make\n"
        "  infrastructure failures, not counted as unproved: 1 crashed\n"
        "  pass@1     16.7% of 3 (95% interval 1.8% to 69.0%); 25.0% of 2 workable\n"
        "  pass@2     50.0% of 2 (95% interval 9.5% to 90.5%); 100.0% of 1 workable\n"
        "  6 attempts: 6.0 s in Lean, 0.0 s in models\n"
        "two: 1 of 3 problems proved (1 broken)\n"
        "  cumulative solved   33.3% of 3 (95% interval 6.1% to 79.2%)\n"
        "  no pass@k: the passes stopped early or shared subgoals\n"
        "  3 attempts: 3.0 s in Lean, 0.0 s in models\n"
        "  against one: won 1 and lost 1 of 3 problems; +0.0 points (-78.4 to +78.4)\n"
        "union of 2 runs: 2 of 3 problems proved (1 broken)\n"
        "  accumulative   66.7% of 3 (95% interval 20.8% to 93.9%)\n"
        "  incomplete: not every run has ended\n"
    )
    missing = tacwright("report", one, tmp_path / "three", "--json")
    assert (missing.returncode, missing.stdout) == (2, "")
    assert "three: not a run" in missing.stderr
