"""What the commands that follow a recipe share: its arguments, and the round loop."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from tacwright.cli.dry_run import DryRun, print_sizes
from tacwright.cli.interrupts import resumable
from tacwright.cli.output import ExitStatus, tell
from tacwright.cli.report import show
from tacwright.core.errors import InputError
from tacwright.core.settings import Settings

if TYPE_CHECKING:
    from tacwright.evaluation.summary import Summary
    from tacwright.learning.loop import Loop, Method
    from tacwright.learning.recipe_file import R

RecipeFile = Annotated[Path, typer.Argument(metavar="RECIPE", help="A TOML file of settings.")]
RecipeRun = Annotated[
    Path | None, typer.Option("--run", metavar="DIR", help="The run to make, or to resume.")
]
Changes = Annotated[
    list[str] | None,
    typer.Option(
        "--set",
        metavar="KEY=VALUE",
        help="Change a key of the recipe; with no value, remove it. Can be repeated.",
    ),
]


def run_recipe(
    kind: "type[R]",
    method: "Callable[[R, Loop], Method]",
    path: Path,
    changes: list[str],
    folder: Path | None,
    flags: dict[str, Any],
    as_json: bool,
) -> ExitStatus:
    from tacwright.learning.recipe_file import read_recipe

    sizing = DryRun.checked(
        **{name: flags.pop(name) for name in DryRun.declared() if name in flags}
    )
    settings, recipe = Settings.checked(**flags), read_recipe(path, kind, changes)
    if sizing.dry_run:
        recipe = recipe.model_copy(update={"ray": settings.ray or recipe.ray})
        print_sizes(recipe, path.parent, sizing, as_json=as_json)
        return ExitStatus.OK
    if sizing.gpus or sizing.gpu_memory:
        raise InputError("--gpus and --gpu-memory need --dry-run; a run uses the GPUs that it sees")
    if folder is None:
        raise InputError("name the run's folder with --run DIR")
    summary = follow(recipe, method, path.parent, folder, settings)
    if summary is None:
        return ExitStatus.INTERRUPTED
    show(summary, as_json=as_json)
    return ExitStatus.OK


def follow(
    recipe: "R",
    method: "Callable[[R, Loop], Method]",
    home: Path,
    folder: Path,
    settings: Settings,
) -> "Summary | None":
    """None if it is interrupted."""
    from tacwright.cli.eval_live import watcher
    from tacwright.evaluation.summary import summarize
    from tacwright.learning.run import learn
    from tacwright.runs.reader import read_run

    if not resumable(learn(recipe, home, folder, settings, partial(method, recipe), watcher, tell)):
        return None
    with read_run(folder) as stored:
        return summarize(stored)
