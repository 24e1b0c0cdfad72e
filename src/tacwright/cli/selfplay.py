"""`tacwright selfplay`."""

from typing import Any

from tacwright.cli.dry_run import DryRun
from tacwright.cli.flags import Json, command, flags_of
from tacwright.cli.output import ExitStatus
from tacwright.cli.recipes import Changes, RecipeFile, RecipeRun, run_recipe
from tacwright.core.settings import Settings


@command(
    "selfplay recipes/quick/stp.toml --run runs/a --set conjecture.reweight=false",
    "every round has ended",
    flags=flags_of(DryRun) | flags_of(Settings, omit=("timeout", "repl")),
)
def selfplay(
    path: RecipeFile,
    folder: RecipeRun = None,
    changes: Changes = None,
    as_json: Json = False,
    **flags: Any,
) -> ExitStatus:
    """The same command resumes."""
    from tacwright.selfplay.method import SelfPlay
    from tacwright.selfplay.recipe import SelfPlayRecipe

    return run_recipe(SelfPlayRecipe, SelfPlay, path, changes or [], folder, flags, as_json)
