"""`tacwright iterate`."""

from typing import Any

from tacwright.cli.dry_run import DryRun
from tacwright.cli.flags import ISABELLE, Json, command, flags_of
from tacwright.cli.output import ExitStatus
from tacwright.cli.recipes import Changes, RecipeFile, RecipeRun, run_recipe
from tacwright.core.settings import Settings


@command(
    "iterate recipes/quick/bfs-prover-v2.toml --run runs/a --set rounds=4",
    "every round has ended",
    flags=flags_of(DryRun) | flags_of(Settings, omit=("timeout", *ISABELLE)),
)
def iterate(
    path: RecipeFile,
    folder: RecipeRun = None,
    changes: Changes = None,
    as_json: Json = False,
    **flags: Any,
) -> ExitStatus:
    """The same command resumes."""
    from tacwright.learning.iteration.method import ExpertIteration
    from tacwright.learning.iteration.recipe import IterateRecipe
    from tacwright.learning.loop import Loop
    from tacwright.learning.project.method import ProjectIteration

    def method(recipe: IterateRecipe, loop: Loop) -> ExpertIteration:
        return (ProjectIteration if recipe.is_builtin else ExpertIteration)(recipe, loop)

    return run_recipe(IterateRecipe, method, path, changes or [], folder, flags, as_json)
