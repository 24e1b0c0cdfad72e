"""What the commands that follow a recipe share: its arguments, and the round loop."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from tacwright.cli.interrupts import resumable
from tacwright.cli.output import ExitStatus, tell
from tacwright.cli.report import show
from tacwright.core.settings import Settings

if TYPE_CHECKING:
    from tacwright.learning.loop import Loop, Method
    from tacwright.learning.recipe_file import R

RecipeFile = Annotated[Path, typer.Argument(metavar="RECIPE", help="A TOML file of settings.")]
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
    folder: Path,
    flags: dict[str, Any],
    as_json: bool,
) -> ExitStatus:
    from tacwright.cli.eval_live import watcher
    from tacwright.evaluation.summary import summarize
    from tacwright.learning.recipe_file import read_recipe
    from tacwright.learning.run import learn
    from tacwright.runs.reader import read_run

    settings = Settings.checked(**flags)
    recipe = read_recipe(path, kind, changes)
    work = learn(recipe, path.parent, folder, settings, partial(method, recipe), watcher, tell)
    if not resumable(work):
        return ExitStatus.INTERRUPTED
    with read_run(folder) as stored:
        show(summarize(stored), as_json=as_json)
    return ExitStatus.OK
