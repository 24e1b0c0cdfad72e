"""`tacwright iterate` and `tacwright selfplay`: one round loop, with two methods."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from tacwright.cli.flags import ISABELLE, Json, RunFolder, command, flags_of
from tacwright.cli.interrupts import resumable
from tacwright.cli.output import Status, tell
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


@command(
    "iterate recipes/quick/bfs-prover-v2.toml --run runs/a --set rounds=4",
    "every round has ended",
    flags=flags_of(Settings, omit=("timeout", *ISABELLE)),
)
def iterate(
    path: RecipeFile,
    folder: RunFolder,
    changes: Changes = None,
    as_json: Json = False,
    **flags: Any,
) -> Status:
    """Train a prover by expert iteration. The same command resumes."""
    from tacwright.learning.iteration.method import ExpertIteration
    from tacwright.learning.iteration.recipe import IterateRecipe

    return _learn(IterateRecipe, ExpertIteration, path, changes or [], folder, flags, as_json)


@command(
    "selfplay recipes/quick/stp.toml --run runs/a --set conjecture.reweight=false",
    "every round has ended",
    flags=flags_of(Settings, omit=("timeout", "repl")),
)
def selfplay(
    path: RecipeFile,
    folder: RunFolder,
    changes: Changes = None,
    as_json: Json = False,
    **flags: Any,
) -> Status:
    """Train a prover and a conjecturer against each other. The same command resumes."""
    from tacwright.selfplay.method import SelfPlay
    from tacwright.selfplay.recipe import SelfPlayRecipe

    return _learn(SelfPlayRecipe, SelfPlay, path, changes or [], folder, flags, as_json)


def _learn(
    kind: "type[R]",
    method: "Callable[[R, Loop], Method]",
    path: Path,
    changes: list[str],
    folder: Path,
    flags: dict[str, Any],
    as_json: bool,
) -> Status:
    from tacwright.cli.eval_live import watcher
    from tacwright.evaluation.summary import summarize
    from tacwright.learning.recipe_file import read_recipe
    from tacwright.learning.run import learn
    from tacwright.runs.reader import read_run

    settings = Settings.checked(**flags)
    recipe = read_recipe(path, kind, changes)
    work = learn(recipe, path.parent, folder, settings, partial(method, recipe), watcher, tell)
    if not resumable(work):
        return Status.INTERRUPTED
    with read_run(folder) as stored:
        show(summarize(stored), as_json=as_json)
    return Status.OK
