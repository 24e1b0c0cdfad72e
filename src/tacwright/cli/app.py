"""The list of commands. Each has a file, which imports its work only when it runs."""

import atexit
import gc
import sys
from importlib import import_module
from typing import Annotated, Any

import typer
from typer.core import TyperGroup

from tacwright.cli.output import ExitStatus, checked_output, tell
from tacwright.core.errors import TacwrightError

COMMANDS = {
    "prove": "Fill the `sorry`s of Lean files.",
    "init": "Add the tactic `tacwright` to a Lake project.",
    "stop": "End the tactic's background process.",
    "verify": "Audit proofs.",
    "problems": "Show or audit a dataset's problems.",
    "eval": "Run a prover on a benchmark.",
    "report": "Print the figures of runs, and write an HTML page.",
    "learn": "Train the built-in prover on your own project.",
    "rules": "List the rules of the built-in prover.",
    "generate": "Make synthetic problems with deep proofs.",
    "extract": "Make training data of Lean sources.",
    "train": "Train a policy or a critic.",
    "iterate": "Train a prover by expert iteration.",
    "selfplay": "Train a prover and a conjecturer against each other.",
    "conjecture": "Print the laws of a file's definitions, with proofs.",
    "serve": "Check, prove and step over HTTP.",
    "mcp": "Serve tools for a coding agent.",
    "doctor": "Say which Lean was found, and whether it works.",
}
"""Each with the first sentence of its help. The module of the same name has the rest."""
_DECLARED_AS = {"eval": "evaluate", "train": "group"}


class _LazyGroup(TyperGroup):
    """Declaring the flags of every command would double the start-up."""

    def list_commands(self, ctx: Any) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: Any, cmd_name: str) -> Any:
        # A name that is not known is compared with all the others, for a suggestion.
        for name in [cmd_name] if cmd_name in COMMANDS else COMMANDS:
            module = import_module(f"tacwright.cli.{name}")
            found = typer.main.get_command(getattr(module, _DECLARED_AS.get(name, name)))
            found.help = f"{COMMANDS[name]} {found.help}"
            self.add_command(found, name)
        return self.commands.get(cmd_name)

    def format_commands(self, ctx: Any, formatter: Any) -> None:
        with formatter.section("Commands"):
            formatter.write_dl(list(COMMANDS.items()))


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
    # Python's last look for them would take as long again, and a second once torch is loaded.
    atexit.register(gc.freeze)
    if sys.argv[1:] == ["ask"]:
        from tacwright.server.editor import asking

        return asking.main()
    try:
        with checked_output():
            app(prog_name="tacwright")
    except TacwrightError as error:
        tell(f"error: {error}")
        sys.exit(ExitStatus.BAD_INPUT)
