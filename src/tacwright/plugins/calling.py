"""Calls a user's code so that whatever it does costs only the attempt in hand."""

import asyncio
import inspect
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import contextmanager
from typing import Any, TypeVar

from tacwright.core.errors import InputError, LeanFailure, ModelFailure, ModelUnavailable, Notify
from tacwright.core.planner import NoPlan
from tacwright.core.plugin import Plugin
from tacwright.core.usage import Usage
from tacwright.plugins.loading import load, raised
from tacwright.search.attempt import OutOfTime

T = TypeVar("T")

_NOT_ITS_FAULT = (LeanFailure, ModelFailure, ModelUnavailable, NoPlan, OutOfTime)
"""Our own signals, which pass through a plug-in that uses a session or a search."""
_ABANDONED_SECONDS = 5.0
"""How long the next call waits for one whose attempt has ended without it."""
_MOST_ITEMS = 10_000
"""Of a generator, which may have no end."""


class BadAnswer(Exception):
    """A plug-in returned something that its role cannot use. The message says what it should."""


class UserCode:
    """A loaded plug-in."""

    def __init__(self, plugin: Plugin, role: str, notify: Notify) -> None:
        self.name, self.role = plugin, role
        self.object: Any = load(plugin, role)
        self._notify: Notify | None = notify
        self._turn = asyncio.Lock()
        self._running: asyncio.Future[Any] | None = None

    def has(self, method: str) -> bool:
        return callable(getattr(self.object, method, None))

    @property
    def is_async(self) -> bool:
        return any(
            inspect.iscoroutinefunction(form) or inspect.isasyncgenfunction(form)
            for form in (self.object, type(self.object).__call__)
        )

    def require_function(self, *parameters: str, method: str = "") -> None:
        """So that a wrong signature stops the run, where it would fail every attempt."""
        wanted = f"a function of ({', '.join(parameters)})"
        wanted += f", or an object with a method `{method}`" if method else ""
        try:
            inspect.signature(self.object).bind(*parameters)
        except TypeError as error:
            cause = error if callable(self.object) else f"it is a {type(self.object).__name__}"
            raise InputError(f"--{self.role} {self.name}: it must be {wanted}; {cause}") from None
        except ValueError:
            pass  # A function in C need not have a signature.

    @contextmanager
    def blamed(self, *but: type[Exception]) -> Iterator[None]:
        """Turns its errors into `ModelFailure`. The user is told of the first at once."""
        try:
            yield
        except (Exception, SystemExit) as error:
            if isinstance(error, _NOT_ITS_FAULT + but):
                raise
            fault = str(error) if isinstance(error, BadAnswer) else raised(error)
            message = f"the {self.role} {self.name} {fault}"
            if self._notify:
                self._notify(message.partition("\n")[0])
                self._notify = None
            raise ModelFailure(message) from error

    async def call(self, arguments: tuple[object, ...], usage: Usage) -> Any:
        """The plain function's result, with a generator run to its end."""
        usage.requests += 1
        with usage.asking:
            if self.is_async:
                return await settled(self.object(*arguments))
            result, error = await self._in_thread(lambda: _drained(self.object(*arguments)), usage)
            if isinstance(error, StopIteration):
                raise RuntimeError("it let a StopIteration escape") from error
            if error:
                raise error
            return await settled(result)

    async def _in_thread(
        self, work: Callable[[], T], usage: Usage
    ) -> tuple[T | None, BaseException | None]:
        """One call at a time, since few models are safe to share among threads.

        The thread is a daemon and not an executor's, so that a call that never returns holds up
        neither its attempt's time limit nor the end of the program.
        """
        with usage.waiting:
            await self._turn.acquire()
        try:
            if self._running and not self._running.done():
                with usage.waiting:
                    await asyncio.wait([self._running], timeout=_ABANDONED_SECONDS)
            ended: Future[tuple[T | None, BaseException | None]] = Future()

            def run() -> None:
                try:
                    ended.set_result((work(), None))
                except BaseException as error:
                    ended.set_result((None, error))

            self._running = running = asyncio.wrap_future(ended)
            threading.Thread(target=run, name=self.name, daemon=True).start()
            return await asyncio.shield(running)
        finally:
            self._turn.release()


async def settled(result: Any) -> Any:
    if inspect.isasyncgen(result):
        items = []
        async for item in result:
            items.append(item)
            if len(items) == _MOST_ITEMS:
                await result.aclose()
        return items
    return _drained(await result if inspect.isawaitable(result) else result)


def _drained(result: object) -> object:
    if isinstance(result, Iterator):
        return [item for _, item in zip(range(_MOST_ITEMS), result, strict=False)]
    return result
