"""Several passes at one problem, side by side."""

import asyncio
from collections.abc import Callable, Coroutine
from typing import Any

from tacwright.core.tasks import cancel_all
from tacwright.search.attempt import Attempt


async def first_proof(
    run: Callable[[int], Coroutine[Any, Any, Attempt]], passes: int
) -> list[Attempt]:
    """Starts `run(0)`, `run(1)` and so on, and cancels the rest when one has a proof.

    Returns the attempts that ended, in the order in which they did, so a proof comes last.
    """
    tasks = [asyncio.create_task(run(number)) for number in range(passes)]
    attempts = []
    try:
        for ending in asyncio.as_completed(tasks):
            attempts.append(await ending)
            if attempts[-1].proof is not None:
                break
    finally:
        await cancel_all(tasks)
    return attempts
