"""`tacwright learn`."""

import json
from collections.abc import Iterator
from importlib.resources import files
from pathlib import Path
from typing import Annotated, Any

import typer

from tacwright.cli.flags import ELSEWHERE, Json, command, flags_of
from tacwright.cli.output import ExitStatus, print_json, tell
from tacwright.cli.recipes import Changes, follow
from tacwright.cli.report import show
from tacwright.core.errors import InputError
from tacwright.core.settings import LEARNT_FILE, Settings
from tacwright.core.wording import counted


@command(
    "learn MyProject --minutes 20",
    "it has ended, whether or not its weights were kept",
    flags=flags_of(Settings, omit=("timeout", "repl", *ELSEWHERE)),
)
def learn(
    names: Annotated[
        list[str] | None,
        typer.Argument(metavar="[SOURCE...]", help="Folders, Lean files or modules. [default: .]"),
    ] = None,
    minutes: Annotated[
        float | None, typer.Option(metavar="N", help="How long it takes in all. [default: 20]")
    ] = None,
    out: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help=f"For the weights. [default: {LEARNT_FILE}]"),
    ] = None,
    folder: Annotated[
        Path | None,
        typer.Option("--run", metavar="DIR", help="The run's folder. [default: in the cache]"),
    ] = None,
    path: Annotated[
        Path | None, typer.Option("--recipe", metavar="FILE", help="In place of the shipped one.")
    ] = None,
    changes: Changes = None,
    as_json: Json = False,
    **flags: Any,
) -> ExitStatus:
    """It needs no GPU and no model, and the same command resumes."""
    from tacwright.learning.iteration.recipe import IterateRecipe
    from tacwright.learning.project import result
    from tacwright.learning.project.method import ProjectIteration
    from tacwright.learning.recipe_file import read_recipe

    if minutes is not None and not 0 < minutes < 1e7:
        raise InputError(f"--minutes {minutes:g}: it must be a positive number")
    settings, own = Settings.checked(**flags), [f"minutes={minutes}"] if minutes else []
    if names or not path:
        given = [*map(_anchored, names or ["."])]
        own.append(f"pool.sources={json.dumps(given, ensure_ascii=False)}")
    path = path or Path(str(files("tacwright.learning.project") / "recipe.toml"))
    recipe = read_recipe(path, IterateRecipe, [*own, *(changes or [])])
    sources = recipe.pool.sources
    if not recipe.is_builtin:
        raise InputError(f'{path}: its format is not "builtin"; a model is trained by `iterate`')
    destination = out or result.default_destination(sources, settings.project)
    result.require_writable(destination)
    folder = folder or result.default_run(
        destination, sources, recipe.model_dump(exclude={"minutes"})
    )
    summary = follow(recipe, ProjectIteration, path.parent, folder, settings)
    if summary is None:
        return ExitStatus.INTERRUPTED
    figures = result.conclude(summary, destination)
    show(summary, as_json=as_json)
    if as_json:
        print_json(figures)
    else:
        print("\n".join(_lines(figures)))
    if not figures["kept"] and destination.exists():
        tell(f"{destination} is from an earlier run, and stays as it was")
    return ExitStatus.OK


def _anchored(name: str) -> str:
    """A path, so that the run resumes from any folder; or else a module's name."""
    return str(Path(name).absolute()) if name and Path(name).exists() else name


def _lines(figures: dict[str, Any]) -> Iterator[str]:
    if figures["problems"]:
        yield (
            f"Of {counted(figures['problems'], 'theorem')} in the test files, it proved "
            f"{figures['before']} in {figures['seconds_before']:,.0f} s before, and "
            f"{figures['after']} in {figures['seconds_after']:,.0f} s after."
        )
    if figures["kept"]:
        yield f"Kept in {figures['weights']}, where prove, mcp and eval find it."
    else:
        yield "Not kept, since it did no better on the validation files."
