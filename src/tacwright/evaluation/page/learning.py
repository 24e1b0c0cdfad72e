"""The charts of learning runs, round by round."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import accumulate, pairwise
from operator import itemgetter
from typing import Any

from matplotlib.axes import Axes
from matplotlib.ticker import LogLocator, MaxNLocator, NullLocator, PercentFormatter

from tacwright.evaluation.page.drawing import Chart, colour, draw
from tacwright.evaluation.summary import Summary
from tacwright.runs.records import Figures

_HELD_OUT = ("validation", "test")
_MOST_PANELS = 4
"""Of a run's histograms: its first, its last, and some between."""


@dataclass(frozen=True, slots=True)
class _History:
    colour: str
    problems: int
    rounds: list[Figures]
    """The start first."""

    def series(self, *keys: str) -> list[tuple[int, Any]]:
        """What lies under `keys` in each round that has it, with the round's number."""
        found = []
        for round in self.rounds:
            value: Any = round
            for key in keys:
                value = value.get(key) if value else None
            if value:
                found.append((round["round"], value))
        return found

    def trained(self, name: str) -> list[tuple[int, float]]:
        """A figure of the policy's training. DPO's loss is on another scale."""
        apart = {number for number, kind in self.series("kind") if (name, kind) == ("loss", "dpo")}
        return [point for point in self.series("stages", "policy", name) if point[0] not in apart]

    @property
    def resets(self) -> list[int]:
        return [number for number, kind in self.series("kind") if kind == "reset"]


def learning_charts(summaries: Sequence[Summary]) -> list[Chart]:
    runs = [
        _History(colour(index), summary["problems"], [summary["start"], *summary["rounds"]])
        for index, summary in enumerate(summaries)
        if summary.get("start")
    ]
    return [draw(*chart) for chart in _charts(runs)] if runs else []


def _charts(runs: list[_History]) -> Iterator[tuple[str, str, Callable[[Axes], None]]]:
    for title, keys, label in (
        ("Held-out problems proved", ("solved",), "problems proved"),
        ("The critic's accuracy", ("critic_accuracy", "all"), "pairs in the right order"),
    ):
        if some := [r for r in runs if any(r.series("stages", s, *keys) for s in _HELD_OUT)]:
            caption = f"Lines are validation and squares are test, with 95% intervals.{_note(some)}"
            yield title, caption, partial(_held_out, runs=some, keys=keys, label=label)
    for name, title, caption in (
        ("loss", "Training loss", "Over the last tenth of a round's steps, without rounds of DPO."),
        ("entropy", "Entropy", "Of the next token, over the last tenth of a round's steps."),
    ):
        if some := [run for run in runs if run.trained(name)]:
            yield title, caption + _note(some), partial(_training, runs=some, name=name)
    yield "The pool, round by round", f"Proved so far.{_note(runs)}", partial(_pool, runs=runs)
    yield "Proved against generated tokens", "A point for each round.", partial(_tokens, runs=runs)
    for run in runs:
        histograms = run.series("stages", "selection", "perplexity")
        # A reset filters more harshly, so the last one is shown besides the others.
        resets = [each for each in histograms if each[0] in run.resets]
        inner = [each for each in histograms if each[0] not in run.resets]
        for number, figures in sorted([*_spread(inner), *resets[-1:]], key=itemgetter(0)):
            title = f"Perplexity, round {number}" + " (reset)" * (number in run.resets)
            caption = "The shaded band was kept: {:,.2f} to {:,.2f}.".format(*figures["band"])
            yield title, caption, partial(_perplexities, figures=figures, colour=run.colour)
        if funnels := run.series("funnel"):
            plot = partial(_funnel, funnels=[funnel for _, funnel in funnels], colour=run.colour)
            yield "From sampled to selected conjectures", "Over all rounds.", plot
        rates = run.series("pass_rates")
        filled = [(n, f) for n, f in rates if any(f["statements"] + f["conjectures"])]
        for number, figures in _spread(filled):
            caption = "Conjectures are solid and the pool's statements pale."
            caption += " The window is shaded." * bool(figures["window"])
            plot = partial(_pass_rates, figures=figures, colour=run.colour)
            yield f"Pass rates, round {number}", caption, plot


def _note(runs: list[_History]) -> str:
    return " Dotted lines mark resets." * any(run.resets for run in runs)


def _spread(series: list[tuple[int, Any]]) -> list[tuple[int, Any]]:
    if len(series) <= _MOST_PANELS:
        return series
    return [series[n * (len(series) - 1) // (_MOST_PANELS - 1)] for n in range(_MOST_PANELS)]


def _held_out(axes: Axes, runs: list[_History], keys: tuple[str, ...], label: str) -> None:
    for index, run in enumerate(runs):
        if points := run.series("stages", "validation", *keys):
            rounds = [number for number, _ in points]
            rates, lows, highs = ([p[end] for _, p in points] for end in ("rate", "low", "high"))
            axes.plot(rounds, rates, color=run.colour, marker="o", markersize=3)
            axes.fill_between(rounds, lows, highs, color=run.colour, alpha=0.12, linewidth=0)
        for number, point in run.series("stages", "test", *keys):
            place = number + 0.06 * (index + 1)  # So that intervals do not hide each other.
            axes.plot(place, point["rate"], "s", color=run.colour, markersize=5)
            axes.vlines(place, point["low"], point["high"], color=run.colour)
    _round_axes(axes, runs, label)


def _pool(axes: Axes, runs: list[_History]) -> None:
    for run in runs:
        shares = [round["pool_proved"] / run.problems for round in run.rounds]
        axes.plot(shares, color=run.colour, marker="o", markersize=3)
    axes.set_ylim(0, None)
    _round_axes(axes, runs, "problems proved")


def _training(axes: Axes, runs: list[_History], name: str) -> None:
    for run in runs:
        rounds, values = zip(*run.trained(name), strict=True)
        axes.plot(rounds, values, color=run.colour, marker="o", markersize=3)
    axes.set_ylim(0, None)
    _round_axes(axes, runs, "nats for a token")
    axes.yaxis.set_major_formatter(lambda value, _: f"{value:.3g}")


def _round_axes(axes: Axes, runs: list[_History], label: str) -> None:
    for run in runs:
        for number in run.resets:
            axes.axvline(number, color=run.colour, ls=":", gid="reset")
    axes.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    axes.yaxis.set_major_formatter(lambda share, _: f"{round(100 * share, 6):g}%")
    axes.set(xlabel="round", ylabel=label)
    axes.grid(axis="y")


def _tokens(axes: Axes, runs: list[_History]) -> None:
    for run in runs:
        spent = list(accumulate(round["tokens"] for round in run.rounds))
        proved = [round["pool_proved"] for round in run.rounds]
        axes.plot(spent, proved, color=run.colour, marker="o", markersize=3)
    axes.set(xlabel="generated tokens", ylabel="pool problems proved", xlim=(0, None))
    axes.xaxis.set_major_locator(MaxNLocator(4, integer=True))
    axes.xaxis.set_major_formatter(lambda value, _: f"{value:,.0f}")
    axes.yaxis.set_major_locator(MaxNLocator(5, integer=True))
    axes.grid()


def _perplexities(axes: Axes, figures: Figures, colour: str) -> None:
    axes.stairs(figures["counts"], figures["edges"], fill=True, color=colour)
    axes.axvspan(*figures["band"], color=colour, alpha=0.15, linewidth=0)
    axes.set(xscale="log", xlabel="perplexity", ylabel="tactics")
    axes.xaxis.set_major_locator(LogLocator(2, numticks=8))
    axes.xaxis.set_minor_locator(NullLocator())
    axes.xaxis.set_major_formatter(lambda value, _: f"{value:,g}")
    axes.yaxis.set_major_locator(MaxNLocator(5, integer=True))


def _funnel(axes: Axes, funnels: list[list[tuple[str, int]]], colour: str) -> None:
    totals: dict[str, int] = {}
    for name, count in (step for funnel in funnels for step in funnel):
        totals[name] = totals.get(name, 0) + count
    bars = axes.barh(
        [name.replace("_", " ") for name in totals], list(totals.values()), color=colour
    )
    axes.bar_label(bars, fmt="{:,.0f}", padding=3)
    axes.invert_yaxis()
    axes.margins(x=0.15)
    axes.set(xlabel="conjectures")


def _pass_rates(axes: Axes, figures: Figures, colour: str) -> None:
    edges = figures["edges"]
    widths = [(high - low) / 2.2 for low, high in pairwise(edges)]
    for side, (name, alpha) in enumerate((("conjectures", 1.0), ("statements", 0.4))):
        starts = [low + side * width for low, width in zip(edges, widths, strict=False)]
        axes.bar(starts, figures[name], widths, align="edge", color=colour, alpha=alpha)
    if figures["window"]:
        axes.axvspan(*figures["window"], color=colour, alpha=0.12, linewidth=0)
    axes.set(xlabel="pass rate", ylabel="problems", yscale="symlog")
    axes.xaxis.set_major_formatter(PercentFormatter(1))
    axes.yaxis.set_major_formatter(lambda value, _: f"{value:,g}")
