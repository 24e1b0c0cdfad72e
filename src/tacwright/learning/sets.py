"""Lists the pool and the held-out sets, so that no statement is in two of them."""

import asyncio
import hashlib
import re
import shutil
from collections import Counter
from collections.abc import Awaitable, Callable, Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path

from tacwright.core.errors import InputError, Notify
from tacwright.core.problem import Problem
from tacwright.core.settings import EvalSettings, RecipeSettings
from tacwright.datasets.fingerprint import statement_key
from tacwright.evaluation.library import library_files
from tacwright.evaluation.listing import given_problems, list_problems, problems_from
from tacwright.evaluation.run import definition_of, resolved, tell_faults
from tacwright.evaluation.schedule import Watcher
from tacwright.executors.executor import Executor
from tacwright.extraction.sources import source_files
from tacwright.learning.files import FileLister, Wish, split_files
from tacwright.learning.recipe import Problems, Recipe
from tacwright.learning.timetable import Timetable
from tacwright.runs.reader import Run, read_run
from tacwright.runs.records import Figures
from tacwright.runs.writer import Writer, write_run

HELD_OUT = ("test", "validation")
"""In the order in which they are drawn."""
_MEAN_SHARE = 0.45
"""Of its time limit, what a search takes on average, with the elaboration of its file."""
_BATCH = 20
_ALL, _FEWEST = 1 << 40, 4


@dataclass
class Statements:
    """A set of statements, up to the names of theorems and variables."""

    types: Mapping[str, str] = field(default_factory=dict)
    """For theorems that were extracted, by name: a digest of the type, which sees through more."""
    _marks: set[str] = field(default_factory=set)

    def add(self, problem: Problem) -> None:
        self._marks |= self._marks_of(problem)

    def copy(self) -> "Statements":
        return Statements(self.types, set(self._marks))

    def __contains__(self, problem: Problem) -> bool:
        return not self._marks.isdisjoint(self._marks_of(problem))

    def _marks_of(self, problem: Problem) -> set[str]:
        marks = {statement_key(problem.statement, problem.name)}
        # A dataset may state a library's theorem in other words, but under its name.
        return marks | {self.types[n] for n in (problem.id, problem.name) if n in self.types}


def problems_of(run: Run) -> Iterator[Problem]:
    return (run.entry(number).problem for number in range(1, run.size + 1))


def in_batches(numbers: Iterable[int], sources: Mapping[int, Path | None]) -> list[int]:
    """A few from one file, then a few from the next.

    A search that the clock cuts short then sees several files, without paying to open them all.
    """
    taken, turns = Counter[Path | None](), dict[int, tuple[int, int, int]]()
    firsts = {source: number for number, source in sorted(sources.items(), reverse=True)}
    for number in numbers:
        source = sources[number]
        turns[number] = taken[source] // _BATCH, firsts[source], number
        taken[source] += 1
    return sorted(turns, key=turns.__getitem__)


@contextmanager
def open_set(folder: Path, name: str) -> Iterator[Run]:
    """One of `HELD_OUT`, of the run in `folder`."""
    with read_run(folder / "sets" / name) as run:
        yield run


@contextmanager
def _placed(table: str) -> Iterator[None]:
    """Puts an error about `eval`'s flags into the words of a recipe."""
    try:
        yield
    except InputError as error:
        said = re.sub(r"--(library|split|header|checkout)\b", r"\1", str(error))
        raise InputError(f"[{table}]: {said}") from None


@dataclass(frozen=True)
class Lister:
    recipe: Recipe
    home: Path
    """Where the recipe's relative paths start."""
    executor: Executor
    timetable: Timetable
    notify: Notify

    async def list_sets(
        self, pool: Writer, types: Callable[[], Awaitable[Mapping[str, str]]]
    ) -> Figures:
        """`types` may extract for hours, so all that can be refused without it comes first."""
        folder, figures = pool.folder / "sets", {}
        shutil.rmtree(folder, ignore_errors=True)
        tables = {name: getattr(self.recipe, name) for name in ("pool", *HELD_OUT)}
        with ExitStack() as stack:
            sources = {}
            for name, table in tables.items():
                if table and table.dataset:
                    sources[name] = await self._source(stack, folder, name)
                elif table and table.library:
                    with _placed(name):
                        library_files(table.library, self.executor.runtime.locator)
            taken = Statements(await types())
            # A library is listed by workers that stay, and would leave less memory for extracting.
            for name, table in tables.items():
                if table and table.library:
                    sources[name] = await self._source(stack, folder, name)
            if self.recipe.pool.sources:
                sources = await self._whole_files(stack, folder)
            for name in filter(tables.get, HELD_OUT):
                run = stack.enter_context(write_run(folder / name))
                source = sources.get(name, sources["pool"])
                await self._draw(name, source, run, taken, distinct=name not in sources)
                figures[name] = run.size
            await self._draw("pool", sources["pool"], pool, taken, distinct=False)
        shutil.rmtree(folder / "sources")
        return {"pool": pool.size, **figures}

    async def _whole_files(self, stack: ExitStack, folder: Path) -> dict[str, Run]:
        recipe, runtime = self.recipe, self.executor.runtime
        names = [str(self.home / n) if (self.home / n).exists() else n for n in recipe.pool.sources]
        files = await asyncio.to_thread(source_files, names, runtime.locator)
        wishes = {n: self._wish(n) for n in ("pool", *HELD_OUT) if getattr(recipe, n)}
        split = await asyncio.to_thread(split_files, files, wishes, recipe.seed, self.notify)
        lister = FileLister(runtime, wishes, recipe.seed, self.notify)
        listed, runs = await lister.problems(split, self.timetable.allowance(0, "sets")), {}
        definition = definition_of(RecipeSettings(), self.executor)
        for name, problems in listed.items():
            runs[name] = run = stack.enter_context(write_run(folder / "sources" / name))
            await list_problems(
                run, given_problems(problems), definition, EvalSettings(), Watcher()
            )
        return dict(runs)

    def _wish(self, name: str) -> Wish:
        """No more than can be searched in the time that the set has."""
        table, is_pool = getattr(self.recipe, name), name == "pool"
        seconds = self.timetable.total if is_pool else self.timetable.allowance(0, name)
        search = self.recipe.searches().get("search" if is_pool else "", self.recipe.evaluate)
        each = _MEAN_SHARE * search.timeout
        most = min(table.take or _ALL, seconds * self.executor.jobs / each)
        return Wish(max(round(most), _FEWEST), table.per_file)

    async def _source(self, stack: ExitStack, folder: Path, name: str) -> Run:
        table: Problems = getattr(self.recipe, name)
        dataset = table.dataset and self.home / table.dataset
        header = table.header
        if header and header.endswith((".lean", ".thy")):
            header = str(self.home / header)
        run = stack.enter_context(write_run(folder / "sources" / name))
        with _placed(name):
            given = RecipeSettings(
                library=tuple(table.library),
                split=table.split,
                header=header,
                checkout=table.checkout and self.home / table.checkout,
            )
            settings = resolved(dataset, given)
            definition = definition_of(settings, self.executor, dataset)
            source = problems_from(dataset, settings, self.executor, self.notify)
            await list_problems(run, source, definition, settings, Watcher())
        tell_faults(run, self.notify)
        return run

    async def _draw(
        self, name: str, source: Run, run: Writer, taken: Statements, *, distinct: bool
    ) -> None:
        """Leaves out what an earlier set has taken; with `distinct`, repeats within it too."""
        wanted, chosen = getattr(self.recipe, name).take, list[int]()
        if self.recipe.pool.sources:
            wanted = min(wanted or _ALL, self._wish(name).theorems)
        order = sorted((self._lot(each.id), each.number) for each in source.standings())
        for _, number in order:
            entry = source.entry(number)
            if not entry.fault and entry.problem not in taken:
                chosen.append(number)
                if distinct:
                    taken.add(entry.problem)
            if len(chosen) == wanted:
                break
        if not chosen or (distinct and len(chosen) < wanted):
            raise InputError(
                f"[{name}]: of its source's {source.size} problems, only {len(chosen)} are left "
                "once repeats and held-out statements are taken away"
            )
        definition = replace(source.definition, hash="", settings={"stop_early": True})
        problems = given_problems(source.entry(number).problem for number in sorted(chosen))
        await list_problems(run, problems, definition, EvalSettings(), Watcher())
        if name in HELD_OUT:
            for problem in problems_of(run):
                taken.add(problem)

    def _lot(self, identifier: str) -> bytes:
        return hashlib.sha256(f"{self.recipe.seed}:{identifier}".encode()).digest()
