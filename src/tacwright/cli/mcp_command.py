"""The declaration of `tacwright mcp`."""

from typing import Any

import typer

from tacwright.cli.flags import LEAN, PROVER, Flags, given, switch, value, with_flags
from tacwright.core.defaults import PROVE_SECONDS

_EPILOG = (
    "Example: tacwright mcp --project MyProject --jobs 2\n\n"
    "Exit status: 0 the client hung up, 2 bad input or set-up, 130 interrupted."
)
_OWN: Flags = {
    "timeout": value(
        float, "S", f"Seconds for each hole, unless a call says. [default: {PROVE_SECONDS:g}]"
    ),
    "assume_sorried": switch("--assume-sorried", "Let proofs use lemmas that have a sorry."),
    "passes": value(int, "K", "Searches for each hole, sharing its time. [default: 1]"),
}


def register(app: typer.Typer) -> None:
    @app.command(epilog=_EPILOG)
    @with_flags(_OWN, LEAN, PROVER)
    def mcp(**flags: Any) -> None:
        """Serve the prover as tools for a coding agent: MCP over standard input and output."""
        from tacwright.cli.mcp import run

        run(given(flags))
