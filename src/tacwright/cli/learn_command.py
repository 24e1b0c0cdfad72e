"""The declaration of `tacwright iterate`, and the arguments that it shares with `selfplay`."""

from pathlib import Path
from typing import Annotated, Any

import typer

from tacwright.cli.flags import CLUSTER, LEAN, Json, RunFolder, epilog, given, with_flags

RecipeFile = Annotated[Path, typer.Argument(metavar="RECIPE", help="A TOML file of settings.")]
Changes = Annotated[
    list[str] | None,
    typer.Option(
        "--set",
        metavar="KEY=VALUE",
        help="Change a key of the recipe; with no value, remove it. Can be repeated.",
    ),
]


def register(app: typer.Typer) -> None:
    example = "iterate recipes/quick/bfs-prover-v2.toml --run runs/a --set rounds=4"

    @app.command(epilog=epilog(example, "every round has ended"))
    @with_flags(LEAN, CLUSTER)
    def iterate(
        recipe: RecipeFile,
        folder: RunFolder,
        changes: Changes = None,
        json: Json = False,
        **flags: Any,
    ) -> None:
        """Train a prover by expert iteration. The same command resumes."""
        from tacwright.cli.learn import run
        from tacwright.learning.iteration.method import ExpertIteration
        from tacwright.learning.iteration.recipe import IterateRecipe

        raise typer.Exit(
            run(IterateRecipe, ExpertIteration, recipe, changes or [], folder, given(flags), json)
        )
