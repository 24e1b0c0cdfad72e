"""The commands and their flags. Each imports its work only when it runs."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from tacwright.core.defaults import PROVE_SECONDS, VERIFY_SECONDS
from tacwright.core.errors import TacwrightError

app = typer.Typer(
    help="Fills the holes of Lean 4 files with audited proofs, and verifies proofs in bulk.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
)

_STATUS = "Exit status: 0 all proved, 1 some not, 2 bad input or set-up, 130 interrupted."

Json = Annotated[bool, typer.Option("--json", help="Print JSON, one object on each line.")]
Jobs = Annotated[
    int | None,
    typer.Option(min=1, metavar="N", help="Lean workers. [default: what cores and memory allow]"),
]
Memory = Annotated[
    float | None,
    typer.Option(metavar="GIB", help="End a worker that holds more. [default: its share, 2 to 8]"),
]
Lean = Annotated[
    Path | None, typer.Option(metavar="PATH", help="A `lean` executable, or a toolchain's folder.")
]
Project = Annotated[
    Path | None,
    typer.Option(metavar="DIR", help="The Lake project. [default: the one that the file is in]"),
]
NoInstall = Annotated[
    bool, typer.Option("--no-install", help="If no Lean is found, stop instead of installing it.")
]
AllowNative = Annotated[
    bool,
    typer.Option("--allow-native", help="Accept compiled evaluation, such as native_decide."),
]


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


@app.command(epilog=f"Example: tacwright prove MyProject --write --timeout 60\n\n{_STATUS}")
def prove(
    paths: Annotated[list[Path], typer.Argument(metavar="PATH...", help="Lean files, or folders.")],
    write: Annotated[bool, typer.Option("--write", help="Edit the files in place.")] = False,
    json: Json = False,
    timeout: Annotated[
        float, typer.Option(metavar="S", help="Seconds for each hole.")
    ] = PROVE_SECONDS,
    jobs: Jobs = None,
    assume_sorried: Annotated[
        bool,
        typer.Option("--assume-sorried", help="Let proofs use lemmas that still have a sorry."),
    ] = False,
    allow_native: AllowNative = False,
    passes: Annotated[
        int, typer.Option(min=1, metavar="K", help="Searches for each hole, sharing its time.")
    ] = 1,
    expansions: Annotated[
        int | None, typer.Option(min=1, metavar="N", help="States that a search may expand.")
    ] = None,
    seed: Annotated[int, typer.Option(metavar="N", help="Varies the order of tactics.")] = 0,
    memory: Memory = None,
    lean: Lean = None,
    project: Project = None,
    no_install: NoInstall = False,
) -> None:
    """Fill the `sorry`s of Lean files, and show the proofs as a diff."""
    from tacwright.cli.prove import run
    from tacwright.core.settings import ProveSettings

    settings = ProveSettings.checked(
        write=write,
        timeout=timeout,
        jobs=jobs,
        assume_sorried=assume_sorried,
        allow_native=allow_native,
        passes=passes,
        expansions=expansions,
        seed=seed,
        memory=memory,
        lean=lean,
        project=project,
        install=not no_install,
    )
    raise typer.Exit(run(paths, settings, as_json=json))


@app.command(epilog=f"Example: tacwright verify proofs.jsonl --json > verdicts.jsonl\n\n{_STATUS}")
def verify(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="JSON Lines, or a .lean file.")],
    json: Json = False,
    timeout: Annotated[
        float, typer.Option(metavar="S", help="Seconds for each record.")
    ] = VERIFY_SECONDS,
    jobs: Jobs = None,
    allow_native: AllowNative = False,
    memory: Memory = None,
    lean: Lean = None,
    project: Project = None,
    no_install: NoInstall = False,
) -> None:
    """Audit proofs. A record has `id`, `header`, `formal_statement` and `proof`, or `code`."""
    from tacwright.cli.verify import run
    from tacwright.core.settings import Settings

    settings = Settings.checked(
        timeout=timeout,
        jobs=jobs,
        allow_native=allow_native,
        memory=memory,
        lean=lean,
        project=project,
        install=not no_install,
    )
    raise typer.Exit(run(file, settings, as_json=json))


@app.command(epilog="Example: tacwright doctor --json\n\nExit status: 0 ready, 2 not.")
def doctor(
    json: Json = False,
    lean: Lean = None,
    project: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="The Lake project. [default: the one that you are in]"),
    ] = None,
    install: Annotated[
        bool,
        typer.Option("--install/--no-install", help="Install Lean if none is found."),
    ] = False,
) -> None:
    """Say which Lean was found and whether it works, and how to mend what is missing."""
    from tacwright.cli.doctor import run
    from tacwright.core.settings import Settings

    raise typer.Exit(
        run(Settings.checked(lean=lean, project=project, install=install), as_json=json)
    )


def main() -> None:
    for stream in (sys.stdout, sys.stderr):
        # Lean text is not ASCII, whatever the locale says.
        stream.reconfigure(encoding="utf-8", errors="backslashreplace")  # type: ignore[union-attr]
    try:
        app(prog_name="tacwright")
    except TacwrightError as error:
        print(f"error: {error}", file=sys.stderr)
        sys.exit(2)
