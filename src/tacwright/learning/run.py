"""Starts or resumes a learning run: checks its terms, gathers its data, and runs its rounds."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from tacwright.core.errors import InputError, Notify
from tacwright.core.settings import EvalSettings, Settings
from tacwright.evaluation.run import definition_of, surroundings
from tacwright.executors.choose import open_executor
from tacwright.extraction.reader import Extraction, open_extraction
from tacwright.extraction.run import ExtractSettings, extract
from tacwright.extraction.theories import extract_theories
from tacwright.learning.generated import with_generated
from tacwright.learning.initial import types_in
from tacwright.learning.journal import Journal
from tacwright.learning.loop import Loop, Method
from tacwright.learning.places import require_bases, require_places
from tacwright.learning.project.boosting import require_lightgbm
from tacwright.learning.recipe import Recipe
from tacwright.learning.recipe_file import differences
from tacwright.learning.searches import Searcher, Watch
from tacwright.learning.sets import Lister
from tacwright.learning.settings import Training
from tacwright.learning.timetable import Timetable
from tacwright.learning.training import require_trainers
from tacwright.runs.identity import require_same_lean
from tacwright.runs.writer import Writer, write_run

_SETS = ("pool", "validation", "test", "seed", "start.extract", "start.data", "start.generate")
"""The keys on which the problem sets depend."""
_FREE = ("rounds", "minutes", "keep", "launcher", "ray", "server", "tests")
"""These may change while a run is under way."""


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
    (require_lightgbm if recipe.is_builtin else require_trainers)()
    home = home.absolute()
    if recipe.ray and not (settings.ray or settings.isabelle):
        settings = settings.model_copy(update={"ray": recipe.ray})
    require_places(recipe, home)
    _require_checker(recipe, settings)
    if not (recipe.is_builtin or (folder / "rounds").exists()):
        await require_bases(recipe, home)
    notify = _without_own_loads(notify, folder)
    given = [open_extraction(home / path) for path in recipe.start.data]
    paths = (Path(name) for name in recipe.pool.sources if (home / name).exists())
    near = recipe.pool.checkout or recipe.pool.dataset or next(paths, None)
    with write_run(folder) as run:
        _require_same(run, recipe)
        async with open_executor(
            settings, home / near if near else Path.cwd(), notify, keep_warm=True
        ) as executor:
            if run.stages():
                require_same_lean(run, definition_of(EvalSettings(), executor))
            run.follow({"command": recipe.command, **recipe.model_dump(mode="json")})
            recipe = with_generated(recipe, folder, write=not run.stages())
            journal = Journal(run, recipe.seed, lambda: executor.cpu_seconds, notify)

            async def types() -> dict[str, str]:
                await _extract(recipe, home, folder, settings, notify)
                return types_in([*_own_extraction(recipe, folder), *given])

            timetable = Timetable(recipe, journal)
            lister = Lister(recipe, home, executor, timetable, notify)
            await journal.stage(0, "sets", partial(lister.list_sets, run, types))
            run.begin_invocation(surroundings(executor))
            extractions = [*_own_extraction(recipe, folder), *given]
            searcher = Searcher(executor, watch, notify)
            loop = Loop(
                recipe, home, settings, journal, timetable, executor, searcher, extractions, notify
            )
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
        try:
            await extract(names, folder / "extracted", whole, notify)
        except InputError as error:
            raise InputError(f"start.extract: {error}") from None


def _own_extraction(recipe: Recipe, folder: Path) -> list[Extraction]:
    return [open_extraction(folder / "extracted")] if recipe.start.extract else []


def _without_own_loads(notify: Notify, folder: Path) -> Notify:
    """Nearly every stage loads one of the run's checkpoints, and that is no news."""
    loading = f"Loading {folder.absolute() / 'rounds'}"
    return lambda message: None if message.startswith(loading) else notify(message)


def _require_checker(recipe: Recipe, settings: Settings) -> None:
    if settings.isabelle != (recipe.format == "isabelle"):
        raise InputError('--isabelle goes with format = "isabelle" in the recipe')
    for key, search in recipe.searches().items():
        if settings.isabelle and (search.builtin or search.disprove):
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

    def is_fixed(key: str) -> bool:
        is_free = under(key, _FREE) or key.rpartition(".")[2] in Training.free()
        return under(key, _SETS) or (has_begun and not is_free)

    differing = differences(stored, recipe)
    for name in recipe.tests:
        is_changed = any(under(key, (f"tests.{name}",)) for key in differing)
        if is_changed and any(run.folder.glob(f"rounds/*/test-{name}")):
            raise InputError(
                f"{run.folder}: a search called tests.{name} has begun; give this one another name"
            )
    changes = [change for key, change in differing.items() if is_fixed(key)]
    if recipe.rounds < max(stages):
        changes.append(f"rounds is now {recipe.rounds}, and it has reached round {max(stages)}")
    if changes:
        raise InputError(
            f"{run.folder}: this run was made on other terms: {'; '.join(changes)}. Repeat its "
            "recipe to resume it, or name another folder with --run."
        )
