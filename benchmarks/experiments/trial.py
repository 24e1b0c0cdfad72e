"""One seed of an experiment: learning runs that share their beginning, and what they gave."""

import asyncio
import shutil
from collections.abc import Callable, Sequence
from contextlib import nullcontext, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from tacwright.cli.output import tell
from tacwright.core.outcomes import Outcome
from tacwright.core.settings import Settings
from tacwright.datasets.files import read_toml
from tacwright.evaluation.schedule import Watcher
from tacwright.evaluation.summary import Summary, summarize
from tacwright.learning.iteration.method import ExpertIteration
from tacwright.learning.iteration.recipe import IterateRecipe
from tacwright.learning.loop import Loop, Method
from tacwright.learning.recipe import Recipe
from tacwright.learning.recipe_file import read_recipe
from tacwright.learning.run import learn
from tacwright.runs.reader import read_run
from tacwright.runs.records import Figures
from tacwright.runs.writer import write_run
from tacwright.selfplay.method import SelfPlay
from tacwright.selfplay.recipe import SelfPlayRecipe

RECIPES = Path(__file__).parents[2] / "recipes" / "experiments"
ONE_WORKER = Settings(jobs=1)
_SCALED = ("take", "count", "steps", "problems", "pairs", "inputs")

Fork = Callable[[Loop, int], bool]
"""Whether the arms part ways before that round."""


class _Forked(Exception):
    pass


@dataclass(frozen=True)
class _Trunk:
    method: Method
    loop: Loop
    fork: Fork

    async def start(self) -> Figures:
        return await self.method.start()

    async def round(self, number: int) -> Figures:
        if self.fork(self.loop, number):
            raise _Forked
        return await self.method.round(number)

    async def study(self, folder: Path) -> Figures:
        return await self.method.study(folder)


@dataclass(frozen=True)
class Trial:
    name: str
    folder: Path
    seed: int
    scale: float
    changes: Sequence[str]

    def scaled(self, count: int) -> int:
        return max(2, round(count * self.scale))

    def written(self, *changes: str) -> Any:
        """The recipe before it is scaled."""
        path = RECIPES / f"{self.name}.toml"
        kind = SelfPlayRecipe if "conjecture" in read_toml(path) else IterateRecipe
        return read_recipe(path, kind, [f"seed={self.seed}", *self.changes, *changes])

    def recipe(self, *changes: str) -> Any:
        recipe = self.written(*changes)
        return type(recipe).model_validate(self._resized(recipe.model_dump()))

    async def trunk(self, *changes: str, fork: Fork = lambda _, round: round == 1) -> None:
        """Runs the rounds that all arms share."""
        with suppress(_Forked):
            await self._learn("trunk", self.recipe(*changes), fork)

    async def arm(self, name: str, *changes: str, afresh: bool = False) -> Summary:
        """Goes on from the trunk, under the recipe with these changes."""
        recipe, folder = self.recipe(*changes), self.folder / name
        if not (afresh or folder.exists()):
            staging = self.folder / "copy"
            shutil.rmtree(staging, ignore_errors=True)
            await asyncio.to_thread(shutil.copytree, self.folder / "trunk", staging)
            with write_run(staging) as run:
                run.follow({"command": recipe.command, **recipe.model_dump(mode="json")})
            staging.rename(folder)
        await self._learn(name, recipe, lambda *_: False)
        with read_run(folder) as run:
            return summarize(run)

    async def _learn(self, name: str, recipe: Recipe, fork: Fork) -> None:
        def method(loop: Loop) -> Method:
            kind: Any = SelfPlay if isinstance(recipe, SelfPlayRecipe) else ExpertIteration
            return _Trunk(kind(recipe, loop), loop, fork)

        def notify(message: str) -> None:
            tell(f"seed {self.seed}, {name}: {message}")

        folder, quiet = self.folder / name, lambda: nullcontext(Watcher())
        await learn(recipe, RECIPES, folder, ONE_WORKER, method, quiet, notify)

    def _resized(self, value: Any, key: str = "") -> Any:
        if isinstance(value, dict):
            return {name: self._resized(each, name) for name, each in value.items()}
        if isinstance(value, list):
            return [self._resized(each) for each in value]
        return self.scaled(value) if value and key in _SCALED else value


def proved_in(folder: Path) -> dict[str, bool]:
    with read_run(folder) as run:
        return {standing.id: standing.outcome is Outcome.PROVED for standing in run.standings()}


def stage_folder(summary: Summary, stage: str, round: int | None = None) -> Path:
    """By default, of the last round."""
    number = len(summary["rounds"]) if round is None else round
    return Path(summary["run"], "rounds", f"{number:03d}", stage)


def series(summary: Summary, *keys: str) -> list[tuple[float, float]]:
    """What lies under `keys` in each round that has it, with the round's number."""
    points = []
    for round in [summary["start"], *summary["rounds"]]:
        value = round
        for key in keys:
            value = value.get(key) if value else None
        if value is not None:
            points.append((round["round"], value))
    return points
