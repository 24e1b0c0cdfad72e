"""`tacwright mcp`."""

from __future__ import annotations

import os
import signal
import sys
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any

from tacwright.cli.flags import ELSEWHERE, command, flags_of
from tacwright.cli.output import ExitStatus, tell, unwritable
from tacwright.core.errors import SetupError
from tacwright.core.settings import ProveSettings

if TYPE_CHECKING:
    from tacwright.server.calls import Calls
    from tacwright.server.workspace import Workspace


@command(
    "mcp --project MyProject --jobs 2",
    "the client hung up",
    flags=flags_of(
        ProveSettings, omit=("write", "write_sketch", "declaration", "repair", *ELSEWHERE)
    ),
)
def mcp(**flags: Any) -> ExitStatus:
    """It speaks MCP on standard input and output."""
    import asyncio

    from tacwright.server.calls import Calls
    from tacwright.server.workspace import Workspace

    calls = Calls(tell)
    workspace = Workspace(flags, calls.notify)
    if not (find_spec("mcp") and find_spec("mcp.server.mcpserver")):
        raise SetupError(
            "`tacwright mcp` needs version 2 of `mcp`: `pip install 'tacwright[serve]'`"
        )
    if sys.stdin.isatty():
        tell("Waiting for an MCP client on standard input. Ctrl-C stops it.")
    asyncio.run(_serve(workspace, calls))
    return ExitStatus.OK


async def _serve(workspace: Workspace, calls: Calls) -> None:
    import asyncio

    from tacwright.server.mcp.tools import make_server

    interrupted = asyncio.Event()
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        asyncio.get_running_loop().add_signal_handler(number, interrupted.set)
    serving = asyncio.create_task(make_server(workspace, calls).run_stdio_async())
    waiting = asyncio.create_task(interrupted.wait())
    await asyncio.wait([serving, waiting], return_when=asyncio.FIRST_COMPLETED)
    await calls.cancel()
    await workspace.close()
    if not serving.done():
        # The thread that reads standard input cannot be stopped, and an exit would wait for it.
        os._exit(ExitStatus.INTERRUPTED)
    try:
        serving.result()
    except* BrokenPipeError:
        pass  # The client went away while it was being answered.
    except* (OSError, SetupError):
        raise unwritable("the reply to the client was lost") from None
