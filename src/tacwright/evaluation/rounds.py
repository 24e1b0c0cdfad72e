"""What the summary of a learning run says beyond that of its pool. See docs/training.md."""

from typing import Any

from tacwright.runs.reader import Run
from tacwright.runs.records import FINAL_STAGE, LAST_STAGE, Figures


def learning_figures(run: Run) -> dict[str, Any]:
    """Empty for a run of `eval`. A round that has not ended is left out."""
    recipe, stages = run.recipe, run.stages()
    if recipe is None:
        return {}
    ended = [_round(number, stages[number]) for number in stages if LAST_STAGE in stages[number]]
    last = next((each["round"] for each in ended if each.get("last")), recipe["rounds"])
    ending = {FINAL_STAGE, *(f"test-{name}" for name in recipe.get("tests", ()))}
    return {
        "complete": ending <= stages.get(last, {}).keys(),
        "attempts_left": 0,
        "settings": recipe,
        "held_out": _held_out(ended),
        "start": ended[0] if ended else None,
        "rounds": ended[1:],
    }


def _held_out(rounds: list[Figures]) -> Figures | None:
    """The latest search of the test set. Until a round has one, validation stands in for it."""
    found = [
        (bool(round["round"]), name == "test", round["round"], name)
        for round in rounds
        for name in ("validation", "test")
        if name in round["stages"]
    ]
    if not found:
        return None
    *_, number, name = max(found)
    first, latest = (rounds[n]["stages"][name] for n in (0, number))
    figures = {"solved": latest["solved"], "start": first["solved"], "gain": latest.get("gain")}
    return {"set": name, "round": number, **figures}


def _round(number: int, stages: dict[str, Figures]) -> Figures:
    own = {name: value for name, value in stages[LAST_STAGE].items() if name != "seconds"}
    seconds = round(sum(figures["seconds"] for figures in stages.values()), 3)
    told = {name: each for name, each in stages.items() if name not in (LAST_STAGE, FINAL_STAGE)}
    return {"round": number, **own, "seconds": seconds, "stages": told}
