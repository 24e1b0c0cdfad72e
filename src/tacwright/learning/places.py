"""Where the models, programs and files are that a recipe names. `home` is its folder."""

import shutil
from collections.abc import Sequence
from pathlib import Path

from tacwright.core.errors import InputError, ModelUnavailable
from tacwright.learning.recipe import Recipe
from tacwright.learning.sets import HELD_OUT
from tacwright.learning.training import require_base
from tacwright.learning.training.launch import program_of

_PATH_MARKS = (".", "/", "~")


def located(model: str, home: Path) -> str:
    """A folder, or else a hub id."""
    folder = home / Path(model).expanduser()
    return str(folder) if model.startswith(_PATH_MARKS) or folder.is_dir() else model


def from_home(command: Sequence[str], home: Path) -> list[str]:
    """The same command, for any working folder."""
    if command and "/" in command[0]:
        return [str(home / command[0]), *command[1:]]
    return list(command)


def require_places(recipe: Recipe, home: Path) -> None:
    """So that a slip in what a late stage needs does not wait for that stage."""
    hint = f"paths start from {home}"
    for key, model in recipe.models().items():
        if model.startswith(_PATH_MARKS) and not Path(located(model, home)).is_dir():
            raise InputError(f"{key}: {model}: no such folder; {hint}")
    for name in ("pool", *HELD_OUT):
        table = getattr(recipe, name)
        if table and table.dataset and not (home / table.dataset).exists():
            raise InputError(f"{name}.dataset: {table.dataset}: no such file; {hint}")
    if recipe.launcher and not program_of(from_home(recipe.launcher, home)):
        raise InputError(f"launcher: {recipe.launcher[0]}: no such program can be run; {hint}")
    for key in ("restart", "stop"):
        command = getattr(recipe.server, key, None)
        if command and not shutil.which(from_home(command, home)[0]):
            raise InputError(f"server.{key}: {command[0]}: no such program can be run; {hint}")


async def require_bases(recipe: Recipe, home: Path) -> None:
    """A recipe that trains nothing may name any model that a search can use."""
    for key, model in recipe.models().items() if recipe.trainings() else ():
        try:
            await require_base(located(model, home), "critic" if "critic" in key else "policy")
        except ModelUnavailable as error:
            raise InputError(f"{key}: {error}") from None
