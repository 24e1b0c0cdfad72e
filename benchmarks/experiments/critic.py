"""The critic, against best-first search under the same policy.

A search does not know its budget, so one at the largest budget also gives the smaller ones: it
counts for a budget if it needed no more expansions.
"""

import math
from contextlib import nullcontext
from pathlib import Path
from typing import Any

from experiments.results import Arm, Arms
from experiments.trial import ONE_WORKER, Trial
from tacwright.cli.output import tell
from tacwright.core.generation import Generation
from tacwright.core.outcomes import Outcome
from tacwright.core.problem import Problem
from tacwright.core.settings import RecipeSettings
from tacwright.datasets.synthetic.problems import generate
from tacwright.evaluation.schedule import Watcher
from tacwright.executors.choose import open_executor
from tacwright.learning.searches import Searcher, judged

BUDGETS = (16, 32, 64)
_ALPHAS = (0.0, 1.0, 2.0, 4.0)
_HELD_OUT = {"validation": 40, "test": 100}

Costs = dict[str, float]
"""For each problem, the expansions that its proof took; infinite if there was none."""


async def run(trial: Trial) -> Arms:
    await trial.trunk()
    summary, recipe = await trial.arm("learnt"), trial.recipe()
    # A round that proves nothing trains nothing.
    policy = {"policy": str(max(Path(summary["run"]).glob("rounds/*/policy")))}
    critic = {
        "strategy": "critic",
        "critic": str(max(Path(summary["run"]).glob("rounds/*/critic"))),
    }
    parts = [
        Generation(count=trial.scaled(n), min_depth=6, max_depth=14) for n in _HELD_OUT.values()
    ]
    learnt = {p.derivation.goal for name in ("start", "pool") for p in _generated(recipe, name)}
    drawn = [p for p in generate(parts, trial.seed, "held") if p.derivation.goal not in learnt]
    problems = [Problem(p.name, p.header, p.statement, p.name) for p in drawn]
    sets = {"validation": problems[: parts[0].count], "test": problems[parts[0].count :]}

    async with open_executor(ONE_WORKER, trial.folder, tell, keep_warm=True) as executor:
        searcher = Searcher(executor, lambda: nullcontext(Watcher()), tell)

        async def search(which: str, name: str, **more: Any) -> Costs:
            flags = recipe.search.flags() | policy | {"expansions": BUDGETS[-1], "jobs": 1} | more
            settings = RecipeSettings(**flags, seed=trial.seed)
            await searcher.search(folder := trial.folder / f"{which}-{name}", sets[which], settings)
            return {
                key: best.expansions if best.outcome is Outcome.PROVED else math.inf
                for key, standing in judged(folder).items()
                if (best := standing.best)
            }

        tried = {a: await search("validation", f"alpha-{a:g}", alpha=a) for a in _ALPHAS}
        best = max(_ALPHAS, key=lambda a: sum(sum(_within(tried[a], n).values()) for n in BUDGETS))
        costs = {
            "α = 0": await search("test", "alpha-0", alpha=0.0),
            "best α": await search("test", f"alpha-{best:g}", alpha=best),
            "critic": await search("test", "critic", **critic),
        }
    # Each of the two strategies has half of the budget.
    costs["hybrid"] = {k: 2 * min(n, costs["best α"][k]) for k, n in costs["critic"].items()}
    arms = {}
    for name, cost in costs.items():
        arms |= {f"{name}, {budget}": Arm(_within(cost, budget)) for budget in BUDGETS}
        curve = [(n, sum(_within(cost, n).values()) / len(cost)) for n in range(BUDGETS[-1] + 1)]
        figures = {"alpha": best} if name == "best α" else {}
        arms[name] = Arm(_within(cost, BUDGETS[-1]), figures, {"proved / expansions": curve})
    return arms


def _generated(recipe: Any, name: str) -> Any:
    return generate(getattr(recipe, name).generate, recipe.seed, name)


def _within(costs: Costs, budget: int) -> dict[str, bool]:
    return {key: cost <= budget for key, cost in costs.items()}
