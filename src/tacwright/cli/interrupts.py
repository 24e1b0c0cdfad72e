"""Runs a command's work so that Ctrl-C and SIGTERM let it tidy up."""

import signal
from collections.abc import Coroutine
from contextlib import suppress
from typing import Any

from tacwright.cli.output import tell
from tacwright.core.errors import ModelUnavailable

RESUMES = "What has been done is kept; the same command resumes."


def resumable(work: Coroutine[Any, Any, object]) -> bool:
    """Whether it came to its end. If not, the user is told how to go on."""
    try:
        finished = until_interrupted(work)
    except ModelUnavailable as error:
        raise ModelUnavailable(f"{error}\n{RESUMES}") from None
    if not finished:
        tell(f"Interrupted. {RESUMES}")
    return finished


def until_interrupted(work: Coroutine[Any, Any, object]) -> bool:
    """Whether it came to its end."""
    import asyncio  # It is slow to import, and `--help` has no need of it.

    async def run() -> bool:
        task = asyncio.create_task(work)
        for number in (signal.SIGINT, signal.SIGTERM):
            asyncio.get_running_loop().add_signal_handler(number, task.cancel)
        with suppress(asyncio.CancelledError):
            await task
        return not task.cancelled()

    return asyncio.run(run())
