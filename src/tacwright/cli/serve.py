"""`tacwright serve`."""

import asyncio
from importlib.util import find_spec
from typing import Any

from tacwright.cli.output import Status, tell
from tacwright.config import settings_for
from tacwright.core.errors import SetupError
from tacwright.server.http.settings import Address, ServeSettings, take_key


def run(flags: dict[str, Any]) -> int:
    settings, key = settings_for(ServeSettings, "serve", None, flags), take_key()
    address = Address.allowed(settings.host, settings.port, has_key=key is not None)
    for module in ("fastapi", "uvicorn", "prometheus_client"):
        if not find_spec(module):
            raise SetupError(f"`tacwright serve` needs {module}: `pip install 'tacwright[serve]'`")

    from tacwright.server.http.app import serve
    from tacwright.server.http.service import guarded_context

    drained = asyncio.run(serve(settings, guarded_context(settings, tell), address, key, tell))
    return 0 if drained else Status.INTERRUPTED
