"""The list of commands. Each has a file, which imports its work only when it runs."""

import gc
import sys
from importlib import import_module
from typing import Annotated, Any

import typer
from typer.core import TyperGroup

from tacwright.cli.output import Status, checked_output, tell
from tacwright.core.errors import TacwrightError

COMMANDS = {
    "prove": "prove.prove",
    "verify": "verify.verify",
    "problems": "problems.problems",
    "eval": "eval.evaluate",
    "report": "report.report",
    "rules": "rules.rules",
    "extract": "extract.extract",
    "train": "train.group",
    "iterate": "learn.iterate",
    "selfplay": "learn.selfplay",
    "conjecture": "conjecture.conjecture",
    "serve": "serve.serve",
    "mcp": "mcp.mcp",
    "doctor": "doctor.doctor",
}
"""For each, a module of this package, and the `typer.Typer` there that has the command."""


class _LazyGroup(TyperGroup):
    """Declaring the flags of every command would add a third to the start-up."""

    def list_commands(self, ctx: Any) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: Any, cmd_name: str) -> Any:
        # A name that is not known is compared with all the others, for a suggestion.
        for name in [cmd_name] if cmd_name in COMMANDS else COMMANDS:
            module, _, declared = COMMANDS[name].partition(".")
            found = getattr(import_module(f"tacwright.cli.{module}"), declared)
            self.add_command(typer.main.get_command(found), name)
        return self.commands.get(cmd_name)


app = typer.Typer(
    cls=_LazyGroup,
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


def main() -> None:
    # At the default of 700, a tenth of the start-up goes to looking for cycles.
    gc.set_threshold(20_000)
    try:
        with checked_output():
            app(prog_name="tacwright")
    except TacwrightError as error:
        tell(f"error: {error}")
        sys.exit(Status.BAD_INPUT)
