"""The declarations of `tacwright selfplay` and `tacwright conjecture`."""

from pathlib import Path
from typing import Annotated, Any

import typer

from tacwright.cli.flags import (
    CLUSTER,
    ISABELLE,
    PROVER,
    WORKER,
    Json,
    RunFolder,
    epilog,
    given,
    value,
    with_flags,
)
from tacwright.cli.learn_command import Changes, RecipeFile
from tacwright.core.defaults import PROVE_SECONDS

_SHARED = (
    "format",
    "seed",
    "width",
    "expansions",
    "temperature",
    "top_p",
    "max_tokens",
    "requests",
)
_PROVING = {
    "prover": value(str, "MODEL", "Writes the whole proofs. [default: the model]"),
    "policy": value(list[str], "MODEL", "Searches for the proofs: builtin, say."),
    "samples": value(int, "N", "Whole proofs for each pass. [default: 8]"),
    "passes": value(int, "K", "Attempts at each variant. [default: 1]"),
    "timeout": value(float, "S", f"Seconds for each pass. [default: {PROVE_SECONDS:g}]"),
    **{name: PROVER[name] for name in _SHARED},
}


def register(app: typer.Typer) -> None:
    example = "selfplay recipes/quick/stp.toml --run runs/a --set conjecture.reweight=false"

    @app.command(epilog=epilog(example, "every round has ended"))
    @with_flags(WORKER, CLUSTER, ISABELLE)
    def selfplay(
        recipe: RecipeFile,
        folder: RunFolder,
        changes: Changes = None,
        json: Json = False,
        **flags: Any,
    ) -> None:
        """Train a prover and a conjecturer against each other. The same command resumes."""
        from tacwright.cli.learn import run
        from tacwright.selfplay.method import SelfPlay
        from tacwright.selfplay.recipe import SelfPlayRecipe

        raise typer.Exit(
            run(SelfPlayRecipe, SelfPlay, recipe, changes or [], folder, given(flags), json)
        )

    @app.command(
        epilog=epilog(
            "conjecture Basic.lean --model runs/a/rounds/002/policy",
            "some variant was proved",
            "none",
        )
    )
    @with_flags(_PROVING, WORKER)
    def conjecture(
        file: Annotated[Path, typer.Argument(metavar="FILE", help="A Lean file with theorems.")],
        model: Annotated[
            str,
            typer.Option("--model", metavar="MODEL", help="A hub id, a folder or MODEL@URL."),
        ],
        count: Annotated[
            int, typer.Option(metavar="N", min=1, help="Variants to sample for each theorem.")
        ] = 8,
        json: Json = False,
        **flags: Any,
    ) -> None:
        """Propose variants of a file's theorems. Those that are proved are printed."""
        from tacwright.cli.conjecture import run

        raise typer.Exit(run(file, model, count, given(flags), as_json=json))
