"""Starts or resumes a learning run: checks its terms, gathers its data, and runs its rounds."""

from collections.abc import Callable
from pathlib import Path

from tacwright.core.errors import InputError, Notify
from tacwright.core.settings import EvalSettings, Settings
from tacwright.evaluation.run import definition_of, surroundings
from tacwright.extraction.reader import Extraction, open_extraction
from tacwright.extraction.run import ExtractSettings, extract
from tacwright.extraction.theories import extract_theories
from tacwright.learning.initial import types_in
from tacwright.learning.journal import Journal
from tacwright.learning.loop import Loop, Method
from tacwright.learning.recipe import Recipe
from tacwright.learning.recipe_file import differences
from tacwright.learning.searches import Searcher, Watch
from tacwright.learning.sets import HELD_OUT, Lister
from tacwright.learning.training import require_trainers
from tacwright.runs.identity import require_same_lean
from tacwright.runs.local import open_executor
from tacwright.runs.records import Figures
from tacwright.runs.writer import Writer, write_run

_SETS = ("pool", "validation", "test", "seed", "start.extract", "start.data")
"""The keys on which the problem sets depend."""


async def learn(
    recipe: Recipe,
    home: Path,
    folder: Path,
    settings: Settings,
    method: Callable[[Loop], Method],
    watch: Watch,
    notify: Notify,
) -> None:
    """`home` is the recipe's folder. Whatever ends it, the same call resumes."""
    require_trainers()
    home = home.absolute()
    _require_files(recipe, home)
    _require_checker(recipe, settings)
    given = [open_extraction(home / path) for path in recipe.start.data]
    near = recipe.pool.checkout or recipe.pool.dataset
    with write_run(folder) as run:
        _require_same(run, recipe)
        async with open_executor(
            settings, home / near if near else Path.cwd(), notify, keep_warm=True
        ) as executor:
            if run.stages():
                require_same_lean(run, definition_of(EvalSettings(), executor))
            run.follow({"command": recipe.command, **recipe.model_dump(mode="json")})
            journal = Journal(run, recipe.seed, lambda: executor.cpu_seconds, notify)

            async def list_sets() -> Figures:
                await _extract(recipe, home, folder, settings, notify)
                types = types_in([*_own_extraction(recipe, folder), *given])
                return await Lister(recipe, home, executor, notify).list_sets(run, types)

            await journal.stage(0, "sets", list_sets)
            run.sit(surroundings(executor))
            extractions = [*_own_extraction(recipe, folder), *given]
            searcher = Searcher(executor, watch, notify)
            loop = Loop(recipe, home, settings, journal, executor, searcher, extractions, notify)
            await loop.run(method(loop))


async def _extract(
    recipe: Recipe, home: Path, folder: Path, settings: Settings, notify: Notify
) -> None:
    if recipe.start.extract and settings.isabelle:
        extract_theories([home / name for name in recipe.start.extract], folder / "extracted")
    elif recipe.start.extract:
        names = [str(home / n) if (home / n).exists() else n for n in recipe.start.extract]
        shared = settings.model_dump(exclude={"timeout"}, include=set(ExtractSettings.model_fields))
        whole = ExtractSettings(**shared, validation=0, test=0)
        await extract(names, folder / "extracted", whole, notify)


def _own_extraction(recipe: Recipe, folder: Path) -> list[Extraction]:
    return [open_extraction(folder / "extracted")] if recipe.start.extract else []


def _require_files(recipe: Recipe, home: Path) -> None:
    """So that a slip in a late stage's path does not wait for that stage."""
    for key, model in recipe.models().items():
        if model.startswith((".", "/", "~")) and not (home / Path(model).expanduser()).is_dir():
            raise InputError(f"{key}: {model}: no such folder; paths start from {home}")
    for name in ("pool", *HELD_OUT):
        table = getattr(recipe, name)
        if table and table.dataset and not (home / table.dataset).exists():
            raise InputError(
                f"{name}.dataset: {table.dataset}: no such file; paths start from {home}"
            )


def _require_checker(recipe: Recipe, settings: Settings) -> None:
    if settings.isabelle != (recipe.format == "isabelle"):
        raise InputError('--isabelle goes with format = "isabelle" in the recipe')
    for key, search in recipe.searches().items():
        if settings.isabelle and search and (search.builtin or search.disprove):
            raise InputError(f"{key}: builtin and disprove need Lean, and --isabelle is given")


def _require_same(run: Writer, recipe: Recipe) -> None:
    """A key may change until something has been made from it."""
    stored, stages = run.recipe, run.stages()
    if stored is None and run.begun:
        raise InputError(f"{run.folder}: it is a run of eval; name another folder with --run")
    if stored is None or not stages:
        return
    if stored.pop("command") != recipe.command:
        raise InputError(f"{run.folder}: `tacwright {recipe.command}` did not make this run")
    has_begun = list(stages[0]) != ["sets"] or (run.folder / "rounds").exists()

    def under(key: str, tables: tuple[str, ...]) -> bool:
        return any(key == name or key.startswith(f"{name}.") for name in tables)

    changes = [
        change
        for key, change in differences(stored, recipe).items()
        if under(key, _SETS) or (has_begun and not under(key, recipe.FREE))
    ]
    if recipe.rounds < max(stages):
        changes.append(f"rounds is now {recipe.rounds}, and it has reached round {max(stages)}")
    if changes:
        raise InputError(
            f"{run.folder}: this run was made on other terms: {'; '.join(changes)}. Repeat its "
            "recipe to resume it, or name another folder with --run."
        )
