"""The list of experiments, and which arms each compares."""

from collections.abc import Callable, Coroutine, Sequence
from dataclasses import dataclass

from experiments import critic, iteration, planner, selfplay
from experiments.results import Arms
from experiments.trial import Trial


@dataclass(frozen=True)
class Experiment:
    title: str
    run: Callable[[Trial], Coroutine[None, None, Arms]]
    comparisons: Sequence[tuple[str, str]]
    """An arm, and its control."""
    seeds: Sequence[int] = (2, 3, 4)
    """None of them was looked at while its design was chosen."""


EXPERIMENTS = {
    "critic": Experiment(
        "The critic",
        critic.run,
        [
            (f"{arm}, {budget}", f"{control}, {budget}")
            for arm, control in [("critic", "α = 0"), ("critic", "best α"), ("hybrid", "best α")]
            for budget in critic.BUDGETS
        ],
    ),
    "filter": Experiment(
        "The perplexity filter",
        iteration.perplexity_filter,
        [
            ("filter", "random"),
            *((arm, "no filter") for arm in ("filter", "low tail only", "high tail only")),
            ("no filter", "start"),
        ],
    ),
    "reset": Experiment(
        "The reset",
        iteration.reset,
        [
            ("reset", "going on"),
            ("uncurated reset", "going on"),
            ("longer training", "going on"),
            ("uncurated reset", "longer training"),
            ("going on", "start"),
        ],
    ),
    "dpo": Experiment(
        "DPO", iteration.dpo, [("DPO", "plain"), ("DPO at beta 1", "plain"), ("plain", "start")]
    ),
    "selfplay": Experiment(
        "Self-play",
        selfplay.self_play,
        [
            ("self-play", "expert iteration"),
            ("guide", "self-play"),
            ("self-play, pool", "expert iteration, pool"),
            ("guide, pool", "self-play, pool"),
        ],
        seeds=(5, 6, 7),
    ),
    "reweighting": Experiment("Reweighting", selfplay.reweighting, [("reweighted", "equal")]),
    "planner": Experiment(
        "The planner",
        planner.run,
        [("planned", control) for control in ("flat", "no cache", "no replanning")],
    ),
}
