"""The commands and their flags. Each imports its work only when it runs."""

import sys
from pathlib import Path
from typing import Annotated, Any

import typer

from tacwright.cli import (
    extract_command,
    learn_command,
    mcp_command,
    selfplay_command,
    serve_command,
    train_command,
)
from tacwright.cli.flags import (
    CLUSTER,
    ISABELLE,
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
from tacwright.core.defaults import CHECK_SECONDS, MODEL_PASS_SECONDS, PROVE_SECONDS, VERIFY_SECONDS
from tacwright.core.errors import TacwrightError

app = typer.Typer(
    help="Proves Lean 4 theorems, with audited proofs, and trains the provers that do it.",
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
    {"timeout": value(float, "S", f"Seconds for each record. [default: {VERIFY_SECONDS:g}]")},
    LEAN,
    CLUSTER,
    ISABELLE,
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


@app.command(
    epilog="Example: tacwright problems minif2f.jsonl --check --split test\n\n"
    "Exit status: 0 nothing found, 1 findings, 2 bad input or set-up, 130 interrupted."
)
@with_flags(
    {
        "timeout": value(
            float, "S", f"Seconds to look for each contradiction. [default: {CHECK_SECONDS:g}]"
        )
    },
    LEAN,
)
def problems(
    file: Annotated[
        Path,
        typer.Argument(
            metavar="FILE", help="JSON Lines, JSON, Parquet, gzip of these, or Lean files."
        ),
    ],
    json: Json = False,
    check: Annotated[
        bool,
        typer.Option(
            "--check",
            help="Look for broken statements, auto-bound names, duplicates and contradictory "
            "hypotheses.",
        ),
    ] = False,
    split: Annotated[str | None, typer.Option(metavar="S", help="Only this split.")] = None,
    header: Annotated[
        str | None,
        typer.Option(metavar="H", help="Lean text, or a file of it, for problems with no header."),
    ] = None,
    checkout: Annotated[
        Path | None, typer.Option(metavar="DIR", help="The repository of LeanDojo's records.")
    ] = None,
    **flags: Any,
) -> None:
    """Show the problems of a dataset as they will be posed, or audit them."""
    from tacwright.cli.problems import run
    from tacwright.core.settings import Settings

    settings = Settings.checked(**{"timeout": CHECK_SECONDS, **given(flags)})
    raise typer.Exit(
        run(
            file, settings, as_json=json, check=check, split=split, header=header, checkout=checkout
        )
    )


@app.command(
    "eval",
    epilog="Example: tacwright eval minif2f.jsonl --split test --run runs/a --passes 4\n\n"
    "Exit status: 0 complete, whatever was proved; 1 infrastructure failures remain; "
    "2 bad input or set-up; 130 interrupted.",
)
@with_flags(
    {
        "library": value(list[str], "MODULE...", "Re-prove these modules' theorems."),
        "split": value(str, "S", "Only the problems of this split."),
        "limit": value(int, "N", "Only the first N problems."),
        "header": value(str, "H", "Lean text, or a file of it, for problems with no header."),
        "checkout": value(Path, "DIR", "The repository that LeanDojo's records point into."),
        "passes": value(int, "K", "Attempts at each problem. More extend a run. [default: 1]"),
        "timeout": value(
            float,
            "S",
            f"Seconds for each pass. [default: {PROVE_SECONDS:g}; with models, "
            f"{MODEL_PASS_SECONDS:g}]",
        ),
        "stop_early": switch("--stop-early", "Leave a problem at its first proof; no pass@k."),
    },
    LEAN,
    PROVER,
    CLUSTER,
    ISABELLE,
)
def evaluate(
    folder: Annotated[
        Path, typer.Option("--run", metavar="DIR", help="The run to make, or to resume.")
    ],
    names: Annotated[
        list[str] | None,
        typer.Argument(metavar="[DATASET]", help="A file of problems, or a folder of Lean files."),
    ] = None,
    json: Json = False,
    **flags: Any,
) -> None:
    """Run a prover on a benchmark. Every attempt is kept, and the same command resumes."""
    from tacwright.cli.eval import run, source_of
    from tacwright.config import settings_for
    from tacwright.core.settings import EvalSettings

    dataset, chosen = source_of(names or [], given(flags))
    settings = settings_for(EvalSettings, "eval", dataset, chosen)
    raise typer.Exit(run(dataset, folder, settings, as_json=json))


@app.command(epilog="Example: tacwright report runs/a runs/b --union --export-lean proofs")
def report(
    runs: Annotated[list[Path], typer.Argument(metavar="RUN...", help="Folders of runs.")],
    json: Json = False,
    union: Annotated[
        bool, typer.Option("--union", help="Add what the runs have proved between them.")
    ] = False,
    html: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="The page. [default: report.html in the first run]"),
    ] = None,
    no_html: Annotated[bool, typer.Option("--no-html", help="Write no page.")] = False,
    export_lean: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Write a Lean file for each proof.")
    ] = None,
    export_parquet: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Write the proofs as Parquet.")
    ] = None,
) -> None:
    """Print the figures of runs, finished or not, and write them up as one HTML page."""
    from tacwright.cli.report import run

    run(
        runs,
        as_json=json,
        union=union,
        html=html,
        no_html=no_html,
        lean=export_lean,
        parquet=export_parquet,
    )


train_command.register(app)
learn_command.register(app)
selfplay_command.register(app)
serve_command.register(app)
mcp_command.register(app)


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


app.command(epilog=extract_command.EPILOG)(extract_command.extract)


def main() -> None:
    for stream in (sys.stdout, sys.stderr):
        # Lean text is not ASCII, whatever the locale says.
        stream.reconfigure(encoding="utf-8", errors="backslashreplace")  # type: ignore[union-attr]
    try:
        app(prog_name="tacwright")
    except TacwrightError as error:
        print(f"error: {error}", file=sys.stderr)
        sys.exit(2)
