"""The commands and their flags. Each imports its work only when it runs."""

import gc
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
    DATASET,
    HOLES,
    ISABELLE,
    LEAN,
    PROVER,
    TOOLCHAIN,
    Json,
    RunFolder,
    epilog,
    given,
    switch,
    value,
    with_flags,
)
from tacwright.core.defaults import CHECK_SECONDS, MODEL_PASS_SECONDS, PROVE_SECONDS, VERIFY_SECONDS
from tacwright.core.errors import TacwrightError

app = typer.Typer(
    help="Proves Lean 4 theorems, with audited proofs, and trains the provers that do it.",
    epilog="Example: tacwright prove MyProject --write",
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


@app.command(epilog=epilog("prove MyProject --write --timeout 60", "all proved", "some not"))
@with_flags(
    {
        "write": switch("--write", "Edit the files in place."),
        "timeout": value(float, "S", f"Seconds for each hole. [default: {PROVE_SECONDS:g}]"),
    },
    HOLES,
    LEAN,
    PROVER,
)
def prove(
    paths: Annotated[list[Path], typer.Argument(metavar="PATH...", help="Lean files, or folders.")],
    json: Json = False,
    **flags: Any,
) -> None:
    """Fill the `sorry`s of Lean files. The proofs are shown as a diff."""
    from tacwright.cli.prove import run
    from tacwright.config import settings_for
    from tacwright.core.settings import ProveSettings

    settings = settings_for(ProveSettings, "prove", paths[0], given(flags))
    raise typer.Exit(run(paths, settings, as_json=json))


@app.command(epilog=epilog("verify proofs.jsonl --json > verdicts.jsonl", "all proved", "some not"))
@with_flags(
    {"timeout": value(float, "S", f"Seconds for each record. [default: {VERIFY_SECONDS:g}]")},
    LEAN,
    CLUSTER,
    ISABELLE,
)
def verify(
    file: Annotated[
        Path,
        typer.Argument(metavar="FILE", help="JSON Lines, JSON, Parquet or Lean; or a folder."),
    ],
    json: Json = False,
    **flags: Any,
) -> None:
    """Audit proofs. A record has `id`, `header`, `formal_statement` and `proof`, or `code`."""
    from tacwright.cli.verify import run
    from tacwright.core.settings import Settings

    raise typer.Exit(run(file, Settings.checked(**given(flags)), as_json=json))


@app.command(
    epilog=epilog("problems minif2f.jsonl --check --split test", "nothing found", "findings")
)
@with_flags(
    {
        "timeout": value(
            float, "S", f"Seconds to look for each contradiction. [default: {CHECK_SECONDS:g}]"
        )
    },
    DATASET,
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
    **flags: Any,
) -> None:
    """Show or audit a dataset's problems. They are shown as they will be posed."""
    from tacwright.cli.problems import run
    from tacwright.core.settings import Settings

    chosen = {name: flags.pop(name) for name in DATASET}
    settings = Settings.checked(**{"timeout": CHECK_SECONDS, **given(flags)})
    raise typer.Exit(run(file, settings, as_json=json, check=check, **chosen))


@app.command(
    "eval",
    epilog=epilog(
        "eval minif2f.jsonl --split test --run runs/a --passes 4",
        "complete, whatever was proved",
        "infrastructure failures remain",
    ),
)
@with_flags(
    {
        "library": value(list[str], "MODULE...", "Re-prove these modules' theorems."),
        "limit": value(int, "N", "Only the first N problems."),
        "passes": value(int, "K", "Attempts at each problem. More extend a run. [default: 1]"),
        "timeout": value(
            float,
            "S",
            f"Seconds for each pass. [default: {PROVE_SECONDS:g}; with models, "
            f"{MODEL_PASS_SECONDS:g}]",
        ),
        "stop_early": switch("--stop-early", "Leave a problem at its first proof; no pass@k."),
    },
    DATASET,
    LEAN,
    PROVER,
    CLUSTER,
    ISABELLE,
)
def evaluate(
    folder: RunFolder,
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


@app.command(epilog=epilog("report runs/a runs/b --union --export-lean proofs", "reported"))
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
    """Print the figures of runs, and write an HTML page. The runs need not have ended."""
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


extract_command.register(app)
train_command.register(app)
learn_command.register(app)
selfplay_command.register(app)
serve_command.register(app)
mcp_command.register(app)


@app.command(epilog=epilog("doctor --json", "ready"))
@with_flags(TOOLCHAIN)
def doctor(
    json: Json = False,
    install: Annotated[
        bool, typer.Option("--install/--no-install", help="Install Lean if none is found.")
    ] = False,
    **flags: Any,
) -> None:
    """Say which Lean was found, and whether it works. It says how to mend what is missing."""
    from tacwright.cli.doctor import run

    raise typer.Exit(run({"install": install, **given(flags)}, as_json=json))


def main() -> None:
    # At the default of 700, a tenth of the start-up goes to looking for cycles.
    gc.set_threshold(20_000)
    for stream in (sys.stdout, sys.stderr):
        # Lean text is not ASCII, whatever the locale says.
        stream.reconfigure(encoding="utf-8", errors="backslashreplace")  # type: ignore[union-attr]
    try:
        app(prog_name="tacwright")
    except TacwrightError as error:
        print(f"error: {error}", file=sys.stderr)
        sys.exit(2)
