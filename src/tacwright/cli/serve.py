"""`tacwright serve`."""

from importlib.util import find_spec
from typing import Any

from tacwright.cli.flags import ELSEWHERE, command, flags_of
from tacwright.cli.output import ExitStatus, tell
from tacwright.core.errors import SetupError
from tacwright.server.http.settings import Address, ServeSettings, take_key


@command(
    "serve --project MyProject --port 8000",
    "stopped by one signal, with every request answered",
    flags=flags_of(ServeSettings, omit=("repl", "plan", "passes", *ELSEWHERE)),
    note="Any address but loopback needs an API key, in TACWRIGHT_SERVER_KEY.",
)
def serve(**flags: Any) -> int:
    """It can stand in for Kimina Lean Server."""
    import asyncio

    from tacwright.config import settings_for

    settings, key = settings_for(ServeSettings, "serve", None, flags), take_key()
    address = Address.allowed(settings.host, settings.port, has_key=key is not None)
    for module in ("fastapi", "uvicorn", "prometheus_client"):
        if not find_spec(module):
            raise SetupError(f"`tacwright serve` needs {module}: `pip install 'tacwright[serve]'`")

    from tacwright.server.http.app import serve

    drained = asyncio.run(serve(settings, address, key, tell))
    return 0 if drained else ExitStatus.INTERRUPTED
