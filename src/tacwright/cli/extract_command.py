"""The flags of `tacwright extract`."""

from pathlib import Path
from typing import Annotated, Any

import typer

from tacwright.cli.flags import LEAN, Json, given, value, with_flags

EPILOG = (
    "Example: tacwright extract Init.Data.List MyProject/Basic.lean --out data\n\n"
    "Exit status: 0 every file was read, 1 some were not, 2 bad input or set-up, 130 interrupted."
)


@with_flags(
    {
        "validation": value(float, "SHARE", "Held out for validation. [default: 0.02]"),
        "test": value(float, "SHARE", "Held out for testing. [default: 0.02]"),
        "split_by": value(str, "UNIT", "theorem or file. [default: theorem]"),
        "seed": value(int, "N", "Varies the split. [default: 0]"),
        "timeout": value(float, "S", "Seconds for each command of a file. [default: 300]"),
    },
    LEAN,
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
    """Write the theorems, proofs and tactic steps of Lean sources as Parquet, for training."""
    from tacwright.cli.extract import run
    from tacwright.extraction.settings import ExtractSettings

    raise typer.Exit(run(names, out, ExtractSettings.checked(**given(flags)), as_json=json))
