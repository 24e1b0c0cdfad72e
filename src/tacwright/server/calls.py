"""A tool call in flight: its task, its progress and what it has been told."""

import asyncio
import time
from collections.abc import Awaitable, Callable
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import TypeVar

from tacwright.core.errors import Notify

T = TypeVar("T")
Report = Callable[[float, float | None, str], Awaitable[None]]
"""Takes the progress, its total if that is known, and a message."""

_LOOK_SECONDS = 0.2
_HEARTBEAT_SECONDS = 5.0
"""Clients give up on a call that is silent for long, so progress is sent even without news."""


@dataclass(slots=True)
class ToolCall:
    activity: str = "starting"
    done: int = 0
    total: int | None = None
    """Above `done` for as long as the call lasts."""
    notes: list[str] = field(default_factory=list)
    choices: dict[str, object] = field(default_factory=dict)
    """The settings that it overrides."""

    def note(self, message: str) -> None:
        if message not in self.notes:
            self.notes.append(message)


_current: ContextVar[ToolCall] = ContextVar("call")


class Calls:
    def __init__(self, log: Notify) -> None:
        self._log = log
        self._tasks: set[asyncio.Task[object]] = set()

    def notify(self, message: str) -> None:
        """For things that outlive a call. The message goes to whichever call is using them."""
        self._log(message)
        if call := _current.get(None):
            call.activity = message
            call.note(message)

    async def run(self, work: Callable[[ToolCall], Awaitable[T]], report: Report) -> T:
        """Runs `work` as a task of its own.

        The protocol's library cancels every await of a cancelled handler, even those that clean
        up. A plain task is cancelled once, which is what searches and workers expect.
        """
        call = ToolCall()

        async def start() -> T:
            _current.set(call)
            return await work(call)

        task = asyncio.create_task(start())
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)
        try:
            await _follow(task, call, report)
            return task.result()
        finally:
            task.cancel()

    async def cancel(self) -> None:
        for task in self._tasks:
            if not task.cancelling():
                task.cancel()
        await asyncio.gather(*self._tasks, return_exceptions=True)


async def _follow(task: asyncio.Task[T], call: ToolCall, report: Report) -> None:
    told, sent, count = None, 0.0, 0
    while not task.done():
        news = call.done, call.activity
        if news != told or time.monotonic() - sent > _HEARTBEAT_SECONDS:
            count = count + 1 if told and told[0] == call.done else 0
            told, sent = news, time.monotonic()
            # The protocol wants each value above the last, so it creeps towards the next whole.
            await report(call.done + count / (count + 100), call.total, call.activity)
        await asyncio.wait([task], timeout=_LOOK_SECONDS)
