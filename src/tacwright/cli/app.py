"""The commands and their flags. Each imports its work only when it runs."""

import sys
from pathlib import Path
from typing import Annotated, Any

import typer

from tacwright.cli.flags import (
    LEAN,
    PROVER,
    STATUS,
    TOOLCHAIN,
    Json,
    given,
    switch,
    value,
    with_flags,
)
from tacwright.core.defaults import PROVE_SECONDS, VERIFY_SECONDS
from tacwright.core.errors import TacwrightError

app = typer.Typer(
    help="Fills the holes of Lean 4 files with audited proofs, and verifies proofs in bulk.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
)


def _show_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print(f"tacwright {version('tacwright')}")
        raise typer.Exit


@app.callback()
def _root(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Show the version and exit.")
    ] = False,
) -> None: ...


@app.command(epilog=f"Example: tacwright prove MyProject --write --timeout 60\n\n{STATUS}")
@with_flags(
    {
        "write": switch("--write", "Edit the files in place."),
        "timeout": value(float, "S", f"Seconds for each hole. [default: {PROVE_SECONDS:g}]"),
        "assume_sorried": switch("--assume-sorried", "Let proofs use lemmas that have a sorry."),
        "passes": value(int, "K", "Searches for each hole, sharing its time. [default: 1]"),
    },
    LEAN,
    PROVER,
)
def prove(
    paths: Annotated[list[Path], typer.Argument(metavar="PATH...", help="Lean files, or folders.")],
    json: Json = False,
    **flags: Any,
) -> None:
    """Fill the `sorry`s of Lean files, and show the proofs as a diff."""
    from tacwright.cli.prove import run
    from tacwright.config import settings_for
    from tacwright.core.settings import ProveSettings

    settings = settings_for(ProveSettings, "prove", paths[0], given(flags))
    raise typer.Exit(run(paths, settings, as_json=json))


@app.command(epilog=f"Example: tacwright verify proofs.jsonl --json > verdicts.jsonl\n\n{STATUS}")
@with_flags(
    {"timeout": value(float, "S", f"Seconds for each record. [default: {VERIFY_SECONDS:g}]")}, LEAN
)
def verify(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="JSON Lines, or a .lean file.")],
    json: Json = False,
    **flags: Any,
) -> None:
    """Audit proofs. A record has `id`, `header`, `formal_statement` and `proof`, or `code`."""
    from tacwright.cli.verify import run
    from tacwright.core.settings import Settings

    raise typer.Exit(run(file, Settings.checked(**given(flags)), as_json=json))


@app.command(epilog="Example: tacwright doctor --json\n\nExit status: 0 ready, 2 not.")
@with_flags(TOOLCHAIN)
def doctor(
    json: Json = False,
    install: Annotated[
        bool, typer.Option("--install/--no-install", help="Install Lean if none is found.")
    ] = False,
    **flags: Any,
) -> None:
    """Say which Lean was found and whether it works, and how to mend what is missing."""
    from tacwright.cli.doctor import run
    from tacwright.core.settings import Settings

    raise typer.Exit(run(Settings.checked(install=install, **given(flags)), as_json=json))


def main() -> None:
    for stream in (sys.stdout, sys.stderr):
        # Lean text is not ASCII, whatever the locale says.
        stream.reconfigure(encoding="utf-8", errors="backslashreplace")  # type: ignore[union-attr]
    try:
        app(prog_name="tacwright")
    except TacwrightError as error:
        print(f"error: {error}", file=sys.stderr)
        sys.exit(2)
