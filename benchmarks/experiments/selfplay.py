"""STP's self-play and its reweighting, and the guide of Self-Guided Self-Play."""

import re
from itertools import accumulate
from pathlib import Path
from statistics import fmean

from experiments.results import Arm, Arms
from experiments.trial import Trial, proved_in, series, stage_folder
from tacwright.datasets.tables import read_rows
from tacwright.evaluation.summary import Summary
from tacwright.selfplay.records import Conjecture, FilterStage

_UNTIL_SPENT = "rounds=1000"
_SECOND_FAMILY = re.compile(r"\.[UVXY] :=")


async def self_play(trial: Trial) -> Arms:
    """The other arms generate as many tokens as self-play did."""
    await trial.trunk()
    summaries = {"self-play": await trial.arm("self-play")}
    spent = sum(round["tokens"] for round in summaries["self-play"]["rounds"])
    budget = _UNTIL_SPENT, f"tokens={max(spent, 1)}"
    # As in the paper, the baseline draws twice as many samples for each statement.
    # It has more rounds, and would forget its first ones if it replayed only three.
    plain = "conjecture=", f"search.passes={2 * trial.recipe().search.passes}", "replay.rounds=1000"
    summaries["expert iteration"] = await trial.arm("expert-iteration", *plain, *budget)
    # Its conjecturer starts from other examples, so it needs a first model of its own.
    summaries["guide"] = await trial.arm("guide", "conjecture.guide={}", *budget, afresh=True)
    arms = {name: _arm(summary) for name, summary in summaries.items()}
    return arms | {f"{name}, pool": Arm(proved_in(Path(s["run"]))) for name, s in summaries.items()}


async def reweighting(trial: Trial) -> Arms:
    await trial.trunk()
    arms = {}
    for name, changes in {"reweighted": (), "equal": ("conjecture.reweight=false",)}.items():
        summary = await trial.arm(name, *changes)
        arms[name] = arm = _arm(summary)
        shares = [(n, _second_family(summary, n)) for n in range(1, len(summary["rounds"]) + 1)]
        arm.curves["conjectures of the second family / round"] = list(shares)
        arm.figures["second_family"] = shares[-1][1]
    return arms


def _arm(summary: Summary) -> Arm:
    rounds = summary["rounds"]
    spent = list(accumulate(round["tokens"] for round in rounds))
    curve = [(0, 0), *((n / 1000, r["pool_proved"]) for n, r in zip(spent, rounds, strict=True))]
    figures = {"tokens": spent[-1], "rounds": len(rounds), "seconds": summary["seconds"]["wall"]}
    if selected := [count for _, count in series(summary, "stages", "choice", "selected")]:
        figures |= {"most_selected": max(selected), "mean_selected": fmean(selected)}
    curves = {"pool problems proved / thousands of tokens": curve}
    return Arm(proved_in(stage_folder(summary, "test")), figures, curves)


def _second_family(summary: Summary, round: int) -> float:
    rows = read_rows(stage_folder(summary, "check.parquet", round), Conjecture)
    new = [row.written for row in rows if row.reached(FilterStage.NEW)]
    return sum(bool(_SECOND_FAMILY.search(written)) for written in new) / max(len(new), 1)
