"""The declaration of `tacwright mcp`."""

from typing import Any

import typer

from tacwright.cli.flags import HOLES, LEAN, PROVER, Flags, epilog, given, value, with_flags
from tacwright.core.defaults import PROVE_SECONDS

_EPILOG = epilog("mcp --project MyProject --jobs 2", "the client hung up")
_OWN: Flags = {
    "timeout": value(
        float, "S", f"Seconds for each hole, unless a call says. [default: {PROVE_SECONDS:g}]"
    ),
}


def register(app: typer.Typer) -> None:
    @app.command(epilog=_EPILOG)
    @with_flags(_OWN, HOLES, LEAN, PROVER)
    def mcp(**flags: Any) -> None:
        """Serve tools for a coding agent. It speaks MCP on standard input and output."""
        from tacwright.cli.mcp import run

        run(given(flags))
