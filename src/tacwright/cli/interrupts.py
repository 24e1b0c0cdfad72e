"""Runs a command's work so that Ctrl-C and SIGTERM let it tidy up."""

import asyncio
import signal
from collections.abc import Coroutine
from contextlib import suppress
from typing import Any


def until_interrupted(work: Coroutine[Any, Any, object]) -> bool:
    """Whether it came to its end."""

    async def run() -> bool:
        task = asyncio.create_task(work)
        for number in (signal.SIGINT, signal.SIGTERM):
            asyncio.get_running_loop().add_signal_handler(number, task.cancel)
        with suppress(asyncio.CancelledError):
            await task
        return not task.cancelled()

    return asyncio.run(run())
