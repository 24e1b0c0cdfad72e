"""The declaration of `tacwright extract`."""

from pathlib import Path
from typing import Annotated, Any

import typer

from tacwright.cli.flags import WORKER, Json, epilog, given, value, with_flags


def register(app: typer.Typer) -> None:
    example = "extract Init.Data.List MyProject/Basic.lean --out data"

    @app.command(epilog=epilog(example, "every file was read", "some were not"))
    @with_flags(
        {
            "validation": value(float, "SHARE", "Held out for validation. [default: 0.02]"),
            "test": value(float, "SHARE", "Held out for testing. [default: 0.02]"),
            "split_by": value(str, "UNIT", "theorem or file. [default: theorem]"),
            "seed": value(int, "N", "Varies the split. [default: 0]"),
            "timeout": value(float, "S", "Seconds for each command of a file. [default: 300]"),
        },
        WORKER,
    )
    def extract(
        names: Annotated[
            list[str],
            typer.Argument(metavar="MODULE_OR_PATH...", help="Modules, Lean files or folders."),
        ],
        out: Annotated[Path, typer.Option(metavar="DIR", help="The folder to make, or to update.")],
        json: Json = False,
        **flags: Any,
    ) -> None:
        """Make training data of Lean sources. Theorems, proofs and steps go into Parquet."""
        from tacwright.cli.extract import run
        from tacwright.extraction.settings import ExtractSettings

        raise typer.Exit(run(names, out, ExtractSettings.checked(**given(flags)), as_json=json))
