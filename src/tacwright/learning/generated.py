"""Writes the synthetic problems that a recipe asks for, and has the recipe name those files."""

from pathlib import Path

from tacwright.core.errors import InputError
from tacwright.datasets.synthetic.problems import generate, write_problems
from tacwright.learning.recipe import Recipe
from tacwright.learning.sets import HELD_OUT


def with_generated(recipe: Recipe, folder: Path, *, write: bool) -> Recipe:
    """The files go into the run's `folder`."""
    changed = {}
    for name in ("start", "pool", *HELD_OUT):
        if not (table := getattr(recipe, name)) or not table.generate:
            continue
        is_start = name == "start"
        path = folder.absolute() / "generated" / f"{name}.{'lean' if is_start else 'jsonl'}"
        try:
            if write:
                write_problems(generate(table.generate, recipe.seed, name), path)
        except InputError as error:
            raise InputError(f"{name}.generate: {error}") from None
        named = {"extract": [*table.extract, str(path)]} if is_start else {"dataset": path}
        changed[name] = table.model_copy(update=named)
    return recipe.model_copy(update=changed)
