"""The round loop, and the steps from which a method makes its rounds.

problems -> prover -> audit -> run store -> data selection -> training -> a better prover
"""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import asdict, dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Protocol

from tacwright.core.errors import InputError, Notify
from tacwright.core.problem import Problem
from tacwright.core.settings import (
    AssessmentSettings,
    EvalSettings,
    RecipeSettings,
    Settings,
    StudiedSettings,
)
from tacwright.executors.executor import Executor
from tacwright.extraction.reader import Extraction
from tacwright.learning.checkpoints import Checkpoints, RoundModels
from tacwright.learning.initial import InitialData, types_in
from tacwright.learning.journal import Journal
from tacwright.learning.places import from_home, located
from tacwright.learning.recipe import BUILTIN, FinetuneConfig, Recipe, Search
from tacwright.learning.searches import Searcher, attempts_at, gain, judged, paired
from tacwright.learning.serving import ModelServer
from tacwright.learning.sets import HELD_OUT, Statements, in_batches, open_set, problems_of
from tacwright.learning.settings import Kind, Scratch, Training
from tacwright.learning.timetable import Timetable
from tacwright.learning.training import NothingToLearn, train
from tacwright.models.format_choice import recorded_format
from tacwright.runs.records import FINAL_STAGE, LAST_STAGE, SETTLING, UNWORKABLE, Figures

_SEEDS_APART = 10_000


def weights_file(model: str) -> Path | None:
    """Of a checkpoint of the built-in policy. None stands for the shipped weights."""
    return None if model == BUILTIN else Path(model, "weights.json")


class Method(Protocol):
    """What happens in a round. It sets the loop's `model`, and `critic` if it has one."""

    async def start(self) -> Figures:
        """Makes the first model."""

    async def round(self, number: int) -> Figures:
        """The round's own figures: `kind`, `proved`, `examples`, `tokens` and any others.

        The test set is searched after a round of the kind "reset". A round whose figure `last` is
        true ends the run.
        """

    async def study(self, folder: Path) -> Figures:
        """Further figures from the search of a held-out set in `folder`."""


@dataclass
class Loop:
    recipe: Recipe
    home: Path
    """Where the recipe's relative paths start."""
    settings: Settings
    journal: Journal
    timetable: Timetable
    executor: Executor
    searcher: Searcher
    extractions: Sequence[Extraction]
    notify: Notify

    def __post_init__(self) -> None:
        self.pool = self.journal.run
        self.folder = self.pool.folder.absolute()
        self.checkpoints = Checkpoints(self.folder, first=int(self.recipe.is_builtin))
        start, server = self.recipe.start, self.recipe.server
        self.base: str | Scratch = start.scratch or self.locate(start.model or "")
        self.model = self.base if isinstance(self.base, str) else ""
        self.critic: str | None = None
        self._server = server and ModelServer(server, self.home, self.folder / "server.log")

    async def run(self, method: Method) -> None:
        for number in range(self.recipe.rounds + 1):
            figures = await (method.round(number) if number else method.start())
            await self._end_round(method, number, figures)
            if figures.get("last"):
                break
        if self.recipe.is_builtin:
            self.model = self.checkpoints.rounds[self.checkpoints.best].model
        await self.test(method, number)
        for name, search in self.recipe.tests.items():
            await self._assess(method, number, "test", f"test-{name}", search)
        await self.journal.stage(number, FINAL_STAGE, _no_figures)

    def locate(self, model: str) -> str:
        return model if self.recipe.is_builtin else located(model, self.home)

    @cached_property
    def held_out(self) -> Statements:
        statements = Statements(types_in(self.extractions))
        for name in HELD_OUT:
            if getattr(self.recipe, name):
                with open_set(self.folder, name) as run:
                    for problem in problems_of(run):
                        statements.add(problem)
        return statements

    @cached_property
    def initial(self) -> InitialData:
        barred = self.held_out.copy()
        for problem in problems_of(self.pool):
            barred.add(problem)
        random = self.journal.random(0, "initial")
        return InitialData(self.extractions, barred, self.recipe.start.theorems, random)

    def unsettled(self, round: int) -> list[int]:
        """The pool's open problems: the least tried first, and otherwise in random order."""
        done = (*SETTLING, *UNWORKABLE)
        tries = {s.number: len(s.results) for s in self.pool.standings() if s.outcome not in done}
        numbers = list(tries)
        self.journal.random(round, "order").shuffle(numbers)
        if self.recipe.minutes:
            numbers = in_batches(numbers, self.pool.sources())
        return sorted(numbers, key=tries.__getitem__)

    async def served(self, model: str) -> str:
        """The name under which `model` is asked: at the user's server, if there is one."""
        return await self._server.serve(model) if self._server else model

    async def free_devices(self) -> None:
        """Before the loop loads a policy itself."""
        if self._server:
            await self._server.stop()

    async def search_settings(
        self, search: Search, seed: int, model: str | None = None, **more: Any
    ) -> dict[str, Any]:
        """Keywords for `EvalSettings`. A search that lacks its critic so far is best-first."""
        values = {**self.settings.model_dump(), **search.flags(), "seed": seed}
        if self.recipe.is_builtin:
            return values | {"weights": weights_file(model or self.model)} | more
        values["borrow"] = False  # An earlier proof in a library's file may be a held-out one.
        if not search.builtin:
            values[self.recipe.role] = await self.served(model or self.model)
            values["format"] = self.recipe.format
        if self.critic and search.strategy != "best-first":
            values["critic"] = self.critic
            formats = values.get("format"), recorded_format(Path(self.critic))
            values["format"] = ",".join(filter(None, formats))
        elif search.needs_critic:
            values["strategy"] = "best-first"
        return values | more

    def seed(self, round: int) -> int:
        """For a search of the pool. Held-out searches have one seed throughout."""
        return self.recipe.seed * _SEEDS_APART + round

    async def sweep(
        self,
        round: int,
        name: str,
        search: Search,
        numbers: Callable[[], Iterable[int]],
        model: str | None = None,
    ) -> Figures:
        """A stage that searches pool problems, each until it is settled."""

        async def work() -> Figures:
            problems = (self.pool.entry(number).problem for number in chosen)
            values = await self.search_settings(search, self.seed(round), model, stop_early=True)
            kind = StudiedSettings if self.recipe.is_builtin else RecipeSettings
            return await self.search(round, name, problems, kind(**values))

        chosen = [] if self.journal.figures(round, name) else sorted(numbers())
        if self.recipe.minutes:
            order = {number: place for place, number in enumerate(self.unsettled(round))}
            chosen.sort(key=lambda number: order.get(number, 0))
        return await self.journal.stage(round, name, work if chosen else _nothing_searched)

    async def search(
        self, round: int, name: str, problems: Iterable[Problem], settings: EvalSettings
    ) -> Figures:
        """The work of the stage `name`. Attempts at problems with a pool's id count for it."""
        folder = self.journal.path(round, name)
        figures = await self.searcher.search(
            folder, problems, settings, self.timetable.allowance(round, name)
        )
        self.journal.credit(attempts_at(self.pool, folder))
        return figures

    def origin(self, finetune: FinetuneConfig) -> str | Scratch:
        """The weights from which a fine-tuning starts."""
        if finetune.start_from == "current":
            return self.model
        return self.checkpoints.rounds[0].model if finetune.start_from == "start" else self.base

    def data(self, round: int, name: str) -> Path:
        """Where the examples go from which the stage `name` trains."""
        return self.journal.path(round, f"{name}.parquet")

    async def train(
        self,
        round: int,
        name: str,
        kind: Kind,
        base: str | Scratch,
        training: Training,
        format: str | None = None,
    ) -> str | None:
        """A stage that trains on `data(round, name)`. None if there was nothing to learn."""
        out = self.journal.path(round, name)

        async def work() -> Figures:
            values = {field: getattr(training, field) for field in Training.model_fields}
            values["seed"] += self.seed(round)
            settings = Training(**values)
            await self.free_devices()
            try:
                trained = await train(
                    kind,
                    self.data(round, name),
                    base,
                    out,
                    format or self.recipe.format,
                    settings,
                    launcher=from_home(self.recipe.launcher, self.home),
                    notify=self.notify,
                )
            except NothingToLearn:
                if isinstance(base, Scratch) and not self.model:
                    raise InputError("[start]: no example is left to train on") from None
                return {"examples": 0}
            return asdict(trained)

        return str(out) if (await self.journal.stage(round, name, work))["examples"] else None

    async def test(self, method: Method, round: int) -> None:
        """Of the models that `round` ended with, which must still be the loop's."""
        if self.recipe.test:
            await self._assess(method, round, "test", "test", self.recipe.evaluate)

    async def _assess(
        self, method: Method, round: int, which: str, name: str, search: Search
    ) -> Figures:
        async def work() -> Figures:
            folder = self.journal.path(round, name)
            # At seed 0, the built-in policy's first pass would not be like its others.
            seed = self.recipe.seed or int(search.builtin)
            kind = AssessmentSettings if self.recipe.is_builtin else RecipeSettings
            settings = kind(**await self.search_settings(search, seed))
            first, seconds = self.journal.path(0, which), self.timetable.allowance(round, name)
            with open_set(self.folder, which) as run:
                problems = problems_of(run)
                if round and self.recipe.minutes and (reached := judged(first)):
                    problems = (problem for problem in problems if problem.id in reached)
                figures = await self.searcher.search(folder, problems, settings, seconds)
            if round and name == which:
                figures |= {"gain": gain(folder, first), "paired": paired(folder, first)}
            return figures | await method.study(folder)

        return await self.journal.stage(round, name, work)

    async def _end_round(self, method: Method, number: int, figures: Figures) -> None:
        rate, seconds = None, 0.0
        if self.recipe.validation:
            told = await self._assess(
                method, number, "validation", "validation", self.recipe.evaluate
            )
            rate = told["solved"]["rate"]
            seconds = told["paired"]["seconds_after"] if number and self.recipe.is_builtin else 0.0
        if not number or figures.get("kind") == "reset":
            await self.test(method, number)
        checkpoints = self.checkpoints
        checkpoints.rounds.append(RoundModels(self.model, self.critic, rate, seconds))

        async def conclude() -> Figures:
            outcomes = [standing.outcome for standing in self.pool.standings()]
            return {
                **figures,
                **{f"pool_{outcome}": outcomes.count(outcome) for outcome in SETTLING},
                "validation": rate,
                "checkpoint": checkpoints.shown(self.model),
                "best_checkpoint": checkpoints.shown(checkpoints.rounds[checkpoints.best].model),
            }

        await self.journal.stage(number, LAST_STAGE, conclude)
        checkpoints.prune(self.recipe.keep)


async def _no_figures() -> Figures:
    return {}


async def _nothing_searched() -> Figures:
    return {"problems": 0, "proved": 0, "disproved": 0, "tokens": 0}
