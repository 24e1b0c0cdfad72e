"""`tacwright iterate` and `tacwright selfplay`."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

from tacwright.cli.eval_live import watcher
from tacwright.cli.interrupts import resumable
from tacwright.cli.output import Status, tell
from tacwright.cli.report import show
from tacwright.core.settings import Settings
from tacwright.evaluation.summary import summarize
from tacwright.learning.loop import Loop, Method
from tacwright.learning.recipe import Recipe
from tacwright.learning.recipe_file import read_recipe
from tacwright.learning.run import learn
from tacwright.runs.reader import read_run

R = TypeVar("R", bound=Recipe)


def run(
    kind: type[R],
    method: Callable[[R, Loop], Method],
    path: Path,
    changes: list[str],
    folder: Path,
    flags: dict[str, Any],
    as_json: bool,
) -> int:
    settings = Settings.checked(**flags)
    recipe = read_recipe(path, kind, changes)
    work = learn(recipe, path.parent, folder, settings, partial(method, recipe), watcher, tell)
    if not resumable(work):
        return Status.INTERRUPTED
    with read_run(folder) as stored:
        show(summarize(stored), as_json=as_json)
    return Status.OK
