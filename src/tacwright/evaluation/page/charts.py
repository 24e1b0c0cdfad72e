"""The charts of what runs proved, against what it cost."""

import itertools
import math
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

from matplotlib.axes import Axes
from matplotlib.ticker import LogLocator, MaxNLocator, NullLocator, PercentFormatter

from tacwright.core.outcomes import Outcome
from tacwright.evaluation.page.drawing import Chart, colour, draw
from tacwright.evaluation.report import Report
from tacwright.evaluation.summary import Summary
from tacwright.runs.reader import Run

_BINS_PER_DECADE = 40
_LONGEST = 30
"""Longer proofs share its bar."""


@dataclass
class Curves:
    """Counts of proved problems. Costs are rounded up to bins, so that these stay small."""

    summary: Summary
    seconds: dict[str, Counter[float]] = field(default_factory=dict)
    """InternLM's cost, for all passes ("") and, in a hybrid run, for each strategy's."""
    expansions: Counter[float] = field(default_factory=Counter)
    lengths: Counter[int] = field(default_factory=Counter)


def curves_of(run: Run, summary: Summary) -> Curves:
    parities = {"": (0, 1)} | (
        {"best-first": (0,), "critic": (1,)} if run.definition.hybrid else {}
    )
    curves = Curves(summary, {name: Counter() for name in parities})
    for standing in run.standings():
        best, judged = standing.best, standing.judged
        if best is None or best.outcome is not Outcome.PROVED:
            continue
        curves.lengths[min(best.length or 1, _LONGEST)] += 1
        first = next(n for n, result in enumerate(judged) if result.outcome is Outcome.PROVED)
        if expansions := sum(result.expansions for result in judged[: first + 1]):
            curves.expansions[_binned(expansions)] += 1
        for name, parity in parities.items():
            own = [result for result in judged if result.pass_number % 2 in parity]
            if proofs := sum(result.outcome is Outcome.PROVED for result in own):
                curves.seconds[name][_binned(sum(result.seconds for result in own) / proofs)] += 1
    return curves


def _binned(cost: float) -> float:
    exponent = math.ceil(math.log10(max(cost, 0.001)) * _BINS_PER_DECADE - 1e-9)
    return math.pow(10, exponent / _BINS_PER_DECADE)


def draw_charts(report: Report) -> list[Chart]:
    runs = [curves_of(*pair) for pair in zip(report.runs, report.summaries, strict=True)]

    def chart(title: str, caption: str, plot: Callable[[Axes, Sequence[Curves]], None]) -> Chart:
        return draw(title, caption, lambda axes: plot(axes, runs))

    hybrid = any(len(run.seconds) > 1 for run in runs)
    made = [
        chart(
            "Solved against passes",
            "pass@k, with 95% intervals. A run that has no pass@k shows cumulative solved, dotted.",
            _passes,
        ),
        chart(
            "Solved against time",
            "A problem's cost is the time of all its attempts, in Lean and in models, over the "
            "number that proved it." + " Dashed: best-first alone. Dotted: critic alone." * hybrid,
            _seconds,
        ),
        chart("Proof lengths", "Each problem's shortest proof.", _lengths),
        chart(
            "Lean time against model time",
            "Lean is solid and models are pale. Waiting for a turn is in neither.",
            _times,
        ),
    ]
    if any(run.expansions for run in runs):
        caption = "States expanded up to a problem's first proof, over its passes in order."
        made.insert(2, chart("Solved against expansions", caption, _expansions))
    return made


def _passes(axes: Axes, runs: Sequence[Curves]) -> None:
    most = max(run.summary["passes"] for run in runs)
    for index, run in enumerate(runs):
        summary = run.summary
        look: dict[str, Any] = {"color": colour(index), "marker": "o", "markersize": 4}
        aside = 1.02 ** (index - (len(runs) - 1) / 2)  # So that intervals do not hide each other.
        if (rows := summary["pass_at_k"]) is None:
            points = summary["cumulative"]
            rates = [point["proved"] / summary["problems"] for point in points]
            axes.plot([point["passes"] * aside for point in points], rates, ls=":", **look)
        elif rows:
            ks = [row["k"] * aside for row in rows]
            axes.plot(ks, [row["rate"] for row in rows], **look)
            lows, highs = ([row[end] for row in rows] for end in ("low", "high"))
            axes.vlines(ks, lows, highs, color=colour(index), alpha=0.5)
    axes.set_xlim(0.8, most * 1.25)
    _solved_axes(axes, "passes")
    axes.xaxis.set_major_locator(LogLocator(2, numticks=10))
    axes.xaxis.set_minor_locator(NullLocator())


def _seconds(axes: Axes, runs: Sequence[Curves]) -> None:
    for index, run in enumerate(runs):
        for counts, dashes in zip(run.seconds.values(), ("-", "--", ":"), strict=False):
            _staircase(axes, counts, run, colour(index), dashes)
    _solved_axes(axes, "seconds for each proof")


def _expansions(axes: Axes, runs: Sequence[Curves]) -> None:
    for index, run in enumerate(runs):
        _staircase(axes, run.expansions, run, colour(index), "-")
    _solved_axes(axes, "expansions")


def _staircase(axes: Axes, counts: Counter[float], run: Curves, colour: str, dashes: str) -> None:
    if costs := sorted(counts):
        solved = itertools.accumulate(counts[cost] / run.summary["problems"] for cost in costs)
        rates = [0.0, *solved]
        ends = [costs[0], *costs, costs[-1] * 1.3]
        axes.step(ends, [*rates, rates[-1]], where="post", color=colour, ls=dashes)


def _solved_axes(axes: Axes, label: str) -> None:
    if not axes.lines:
        axes.set(xlim=(1, 10), ylim=(0, 1))
    axes.set_xscale("log")
    low, high = axes.get_xlim()
    if high / low < 100:
        axes.xaxis.set_major_locator(LogLocator(subs=(1, 2, 5)))
    axes.xaxis.set_major_formatter(lambda value, _: f"{value:,g}")
    axes.xaxis.set_minor_formatter("")
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    axes.set(xlabel=label, ylabel="problems proved", ylim=(0, None))
    axes.grid()


def _lengths(axes: Axes, runs: Sequence[Curves]) -> None:
    width = 0.8 / len(runs)
    for index, run in enumerate(runs):
        places = [length - 0.4 + width * (index + 0.5) for length in run.lengths]
        axes.bar(places, list(run.lengths.values()), width, color=colour(index))
    longest = max([5, *(length for run in runs for length in run.lengths)])
    axes.set(xlabel="tactics", ylabel="problems", xlim=(0.3, longest + 0.7), ylim=(0, None))
    axes.xaxis.set_major_locator(MaxNLocator(integer=True, steps=[1, 2, 5]))
    axes.xaxis.set_major_formatter(lambda n, _: f"{n:g}+" if n >= _LONGEST else f"{n:g}")
    axes.yaxis.set_major_locator(MaxNLocator(5, integer=True))
    axes.grid(axis="y")


def _times(axes: Axes, runs: Sequence[Curves]) -> None:
    for index, run in enumerate(runs):
        seconds = run.summary["seconds"]
        axes.barh(index, seconds["lean"], 0.5, color=colour(index))
        axes.barh(index, seconds["model"], 0.5, seconds["lean"], color=colour(index), alpha=0.35)
    axes.set(xlabel="seconds", yticks=[], xlim=(0, None), ylim=(len(runs) - 0.25, -0.75))
    axes.xaxis.set_major_locator(MaxNLocator(5))
    axes.xaxis.set_major_formatter(lambda value, _: f"{value:,.12g}")
    axes.grid(axis="x")
