"""The declaration of `tacwright serve`."""

from typing import Any

import typer

from tacwright.cli.flags import PROVER, WORKER, Flags, epilog, given, value, with_flags
from tacwright.core.defaults import PROVE_SECONDS

_EPILOG = epilog(
    "serve --project MyProject --port 8000",
    "stopped by one signal, with every request answered",
    note="Any address but loopback needs an API key, in TACWRIGHT_SERVER_KEY.",
)
_OWN: Flags = {
    "host": value(str, "H", "The address to listen on. [default: 127.0.0.1]"),
    "port": value(int, "P", "0 takes a free one. [default: 8000]"),
    "imports": value(
        list[str],
        "MODULE",
        "Offer only this module and those below it. Can be repeated. [default: all libraries]",
    ),
    "timeout": value(
        float, "S", f"Seconds for a search, unless its request says. [default: {PROVE_SECONDS:g}]"
    ),
    "max_timeout": value(float, "S", "The most seconds that an item gets. [default: 600]"),
    "max_body": value(float, "MIB", "A larger request gets 413. [default: 8]"),
    "max_batch": value(int, "N", "A request with more items gets 413. [default: 1024]"),
    "max_queue": value(int, "N", "Items that may wait or run; more get 429. [default: 4096]"),
    "max_states": value(int, "N", "Proof states held; more get 429. [default: 20000]"),
    "state_lifetime": value(float, "S", "Seconds until unused states expire. [default: 600]"),
}
_WITHOUT_FILES: Flags = {name: flag for name, flag in PROVER.items() if name != "plan"}


def register(app: typer.Typer) -> None:
    @app.command(epilog=_EPILOG)
    @with_flags(_OWN, WORKER, _WITHOUT_FILES)
    def serve(**flags: Any) -> None:
        """Check, prove and step over HTTP. It can stand in for Kimina Lean Server."""
        from tacwright.cli.serve import run

        raise typer.Exit(run(given(flags)))
