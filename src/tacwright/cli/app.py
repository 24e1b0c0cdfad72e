"""The list of commands. Each has a file, and imports its work only when it runs."""

import gc
import sys
from typing import Annotated

import typer

from tacwright.cli import (
    conjecture,
    doctor,
    eval,
    extract,
    learn,
    mcp,
    problems,
    prove,
    report,
    serve,
    train,
    verify,
)
from tacwright.cli.output import Status, checked_output, tell
from tacwright.core.errors import TacwrightError

COMMANDS = {
    "prove": prove.prove,
    "verify": verify.verify,
    "problems": problems.problems,
    "eval": eval.evaluate,
    "report": report.report,
    "extract": extract.extract,
    "iterate": learn.iterate,
    "selfplay": learn.selfplay,
    "conjecture": conjecture.conjecture,
    "serve": serve.serve,
    "mcp": mcp.mcp,
    "doctor": doctor.doctor,
}

app = typer.Typer(
    help="Proves Lean 4 theorems, with audited proofs, and trains the provers that do it.",
    epilog="Example: tacwright prove MyProject --write",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
)
for name, command in COMMANDS.items():
    app.command(name, epilog=command.epilog)(command.run)
app.add_typer(train.group, name="train")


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


def main() -> None:
    # At the default of 700, a tenth of the start-up goes to looking for cycles.
    gc.set_threshold(20_000)
    try:
        with checked_output():
            app(prog_name="tacwright")
    except TacwrightError as error:
        tell(f"error: {error}")
        sys.exit(Status.BAD_INPUT)
