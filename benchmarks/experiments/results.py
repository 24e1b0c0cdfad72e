"""What an experiment's arms gave: kept for each seed, compared over all seeds, and drawn."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path
from statistics import fmean
from typing import Any

from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from tacwright.evaluation.estimates import paired_gain


@dataclass(frozen=True)
class Arm:
    proved: dict[str, bool]
    """By the problem's id."""
    figures: dict[str, float] = field(default_factory=dict)
    curves: dict[str, list[tuple[float, float]]] = field(default_factory=dict)
    """By the labels of their axes, as "Y / X"."""


Arms = dict[str, Arm]


def write_seed(folder: Path, terms: dict[str, Any], arms: Arms) -> None:
    staging = folder / "arms.part"
    staging.write_text(
        json.dumps({"terms": terms, "arms": {n: asdict(a) for n, a in arms.items()}})
    )
    staging.replace(folder / "arms.json")


def read_seed(folder: Path, terms: dict[str, Any]) -> Arms:
    """Empty if that seed has not ended."""
    if not (path := folder / "arms.json").exists():
        return {}
    stored = json.loads(path.read_text())
    if stored["terms"] != terms:
        raise SystemExit(f"{folder}: it was run with {stored['terms']}; name another --out")
    return {name: Arm(**arm) for name, arm in stored["arms"].items()}


def compared(seeds: Mapping[int, Arms], pairs: Sequence[tuple[str, str]]) -> dict[str, Any]:
    """An interval is over the problems of all seeds. `by_seed` shows the luck of training."""
    runs = list(seeds.values())
    arms = {
        name: {
            "proved": sum(sum(run[name].proved.values()) for run in runs),
            "problems": sum(len(run[name].proved) for run in runs),
            **{
                key: round(fmean(r[name].figures[key] for r in runs if key in r[name].figures), 3)
                for key in dict.fromkeys(key for run in runs for key in run[name].figures)
            },
        }
        for name in runs[0]
    }
    gains = []
    for arm, control in pairs:
        steps = [
            [run[arm].proved[key] - old for key, old in run[control].proved.items()] for run in runs
        ]
        every = [step for some in steps for step in some]
        won, lost = every.count(1), every.count(-1)
        gain = asdict(paired_gain(won, lost, len(every)))
        by_seed = [round(fmean(some), 4) for some in steps]
        gains.append({"arm": arm, "over": control, "won": won, "lost": lost, **gain})
        gains[-1]["by_seed"] = by_seed
    return {"seeds": list(seeds), "arms": arms, "gains": gains}


def draw(title: str, seeds: Mapping[int, Arms], figures: dict[str, Any], path: Path) -> None:
    runs = list(seeds.values())
    labels = list(dict.fromkeys(label for arm in runs[0].values() for label in arm.curves))
    gains = figures["gains"]
    heights = [0.7 + 0.35 * len(gains), *[2.8] * bool(labels)]
    figure = Figure((max(8, 3.6 * len(labels)), sum(heights) + 0.5), layout="constrained")
    figure.suptitle(f"{title} (synthetic problems, seeds {', '.join(map(str, seeds))})")
    top, *bottom = figure.subfigures(len(heights), height_ratios=heights, squeeze=False)[:, 0]
    axes = top.subplots()
    for row, gain in enumerate(gains):
        axes.hlines(row, 100 * gain["low"], 100 * gain["high"], color="C0")
        axes.plot(100 * gain["rate"], row, "o", color="C0")
        axes.plot([100 * rate for rate in gain["by_seed"]], [row] * len(runs), "|", color="C1")
    axes.axvline(0, color="grey", linewidth=0.8)
    axes.set_yticks(range(len(gains)), [f"{gain['arm']} − {gain['over']}" for gain in gains])
    axes.set(ylim=(len(gains) - 0.5, -0.5), xlabel="points, with the 95% interval and each seed")
    panels = bottom[0].subplots(1, len(labels), squeeze=False)[0] if labels else []
    for axes, label in zip(panels, labels, strict=True):
        names = [name for name, arm in runs[0].items() if label in arm.curves]
        for colour, name in enumerate(names):
            for run in runs:
                points = zip(*run[name].curves[label], strict=True)
                axes.plot(*points, color=f"C{colour}", label=name if run is runs[0] else None)
        axes.set(**dict(zip(("ylabel", "xlabel"), label.split(" / "), strict=True)))
        axes.xaxis.set_major_locator(MaxNLocator(5, integer=True))
        axes.legend(fontsize="small")
    figure.savefig(path, metadata={"Date": None})
