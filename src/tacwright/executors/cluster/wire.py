"""Calls in both directions over a line that carries batches of messages, in order.

A call of Ray's costs as much as a quick attempt does, so one is made to carry many.
"""

import asyncio
import itertools
import pickle
import traceback
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from enum import IntEnum
from typing import Any

from tacwright.core.errors import LeanFailure, ModelFailure, TacwrightError

_Message = tuple[int, int, bytes]
"""A `_Kind`, the number of a call, and a pickle."""


class _Kind(IntEnum):
    TELL = 0
    CALL = 1
    STOP = 2
    CANCEL = 3
    NEWS = 4
    RESULT = 5
    ERROR = 6


class Lost(Exception):
    """The other end is gone."""


@dataclass(slots=True)
class Request:
    """A call, as the side that serves it sees it."""

    peer: "Peer"
    number: int
    stopped: asyncio.Future[None]
    """Done once the caller asks for an early result."""

    def say(self, news: object) -> None:
        self.peer.send(_Kind.NEWS, self.number, news)


@dataclass(eq=False, slots=True)
class Call:
    peer: "Peer"
    number: int
    result: asyncio.Future[Any]
    hear: Callable[[Any], None] | None

    def stop(self) -> None:
        self.peer.send(_Kind.STOP, self.number)

    def cancel(self) -> None:
        """Does nothing once it has ended."""
        if self.peer.calls.pop(self.number, None):
            self.peer.send(_Kind.CANCEL, self.number)
        if not self.result.cancel() and not self.result.cancelled():
            self.result.exception()  # So that asyncio does not report it as overlooked.

    async def wait(self) -> Any:
        """Raises what the other side raised, or `Lost`. If this is cancelled, so is the work."""
        try:
            return await self.result
        finally:
            self.cancel()


class Peer:
    """One end. Those who own it fill `methods` and `listeners`, and move the messages."""

    def __init__(self) -> None:
        self.methods: dict[str, Callable[..., Awaitable[Any]]] = {}
        """Each is given a `Request`, and then the caller's arguments."""
        self.listeners: dict[str, Callable[..., None]] = {}
        self.calls: dict[int, Call] = {}
        self.serving: dict[int, tuple[Request, asyncio.Task[None]]] = {}
        self.closed = False
        self.urgent = False
        """Whether the outbox holds more than results."""
        self.has_mail = asyncio.Event()
        self._outbox: list[_Message] = []
        self._collected = self._delivered = 0
        self._early: dict[int, list[_Message]] = {}
        self._numbers = itertools.count()
        self._loop = asyncio.get_running_loop()

    def tell(self, listener: str, *arguments: object) -> None:
        self.send(_Kind.TELL, 0, (listener, arguments))

    def ask(
        self, method: str, *arguments: object, hear: Callable[[Any], None] | None = None
    ) -> Call:
        call = Call(self, next(self._numbers), self._loop.create_future(), hear)
        if self.closed:
            call.result.set_exception(Lost())
        else:
            self.send(_Kind.CALL, call.number, (method, arguments))
            self.calls[call.number] = call
        return call

    def send(self, kind: _Kind, number: int, value: object = None) -> None:
        if not self.closed:
            self._outbox.append((int(kind), number, pickle.dumps(value)))
            self.urgent |= kind is not _Kind.RESULT
            self.has_mail.set()

    def collect(self) -> bytes:
        """A batch, which must be delivered even if it is empty."""
        batch = pickle.dumps((self._collected, self._outbox))
        self._collected += 1
        self._outbox, self.urgent = [], False
        self.has_mail.clear()
        return batch

    def deliver(self, batch: bytes) -> None:
        """One that has overtaken another waits for it."""
        place, messages = pickle.loads(batch)
        self._early[place] = messages
        while self._delivered in self._early and not self.closed:
            self._delivered += 1
            self._read(self._early.pop(self._delivered - 1))

    def _read(self, messages: list[_Message]) -> None:
        for kind, number, data in messages:
            if kind == _Kind.TELL:
                listener, arguments = pickle.loads(data)
                # What it is about may have ended here while the message was on its way.
                if listen := self.listeners.get(listener):
                    listen(*arguments)
            elif kind == _Kind.CALL:
                request = Request(self, number, self._loop.create_future())
                self.serving[number] = request, asyncio.create_task(self._serve(request, data))
            elif kind in (_Kind.STOP, _Kind.CANCEL):
                self._interrupt(number, cancel=kind == _Kind.CANCEL)
            elif (call := self.calls.get(number)) and not call.result.done():
                self._answer(call, kind, pickle.loads(data))

    def close(self) -> None:
        """Our calls end in `Lost`, and the work that we did for the other side is cancelled."""
        self.closed = True
        for call in self.calls.values():
            if not call.result.done():
                call.result.set_exception(Lost())
        for _, task in self.serving.values():
            task.cancel()

    def _interrupt(self, number: int, *, cancel: bool) -> None:
        if number in self.serving:
            request, task = self.serving[number]
            if cancel:
                task.cancel()
                task.add_done_callback(lambda _: self.serving.pop(number, None))
            elif not request.stopped.done():
                request.stopped.set_result(None)

    def _answer(self, call: Call, kind: int, value: Any) -> None:
        if kind == _Kind.NEWS:
            if call.hear:
                call.hear(value)
            return
        del self.calls[call.number]
        (call.result.set_result if kind == _Kind.RESULT else call.result.set_exception)(value)

    async def _serve(self, request: Request, data: bytes) -> None:
        try:
            method, arguments = pickle.loads(data)
            self.send(_Kind.RESULT, request.number, await self.methods[method](request, *arguments))
        except Exception as error:
            self.send(_Kind.ERROR, request.number, portable(error))
        finally:
            del self.serving[request.number]


def portable(error: Exception) -> Exception:
    """The error itself if it survives pickling, and otherwise the nearest thing that does."""
    known = (TacwrightError, LeanFailure, ModelFailure)
    kind = next((kind for kind in known if isinstance(error, kind)), None)
    if kind is None:
        error.add_note("".join(["On a node:\n", *traceback.format_exception(error)]))
    try:
        pickle.loads(pickle.dumps(error))
    except Exception:
        return kind(str(error)) if kind else RuntimeError(error.__notes__[-1])
    return error
