"""Draws a chart as SVG. A chart holds no text of the user's; the page has the legend."""

import io
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure

_COLOURS = ("#2f7ed8", "#e07b00", "#1a9e77", "#cc5fa0", "#8c6bd8", "#a08a00", "#d1495b", "#4aa3b5")
_STYLE: dict[Any, Any] = {
    "svg.fonttype": "none",
    "font.size": 10,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.edgecolor": "#8a8f98",
    "axes.axisbelow": True,
    "xtick.color": "#8a8f98",
    "ytick.color": "#8a8f98",
    "grid.color": "#8a8f98",
    "grid.alpha": 0.22,
}


@dataclass(frozen=True, slots=True)
class Chart:
    title: str
    caption: str
    svg: str


def colour(index: int) -> str:
    return _COLOURS[index % len(_COLOURS)]


def draw(title: str, caption: str, plot: Callable[[Axes], None]) -> Chart:
    with matplotlib.rc_context({**_STYLE, "svg.hashsalt": title}):
        figure = Figure(figsize=(5.2, 3.0), layout="constrained")
        plot(figure.subplots())
        text = io.StringIO()
        blank = dict.fromkeys(("Creator", "Date", "Format", "Type"))
        figure.savefig(text, format="svg", transparent=True, metadata=blank)
    return Chart(title, caption, text.getvalue()[text.getvalue().index("<svg") :])
