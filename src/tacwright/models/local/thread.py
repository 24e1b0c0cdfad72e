"""Gives a model a thread of its own, so that the event loop and Lean go on while it computes."""

import asyncio
import threading
from collections.abc import Callable
from contextlib import nullcontext, suppress
from queue import SimpleQueue
from typing import Generic, Protocol, Self, TypeVar

from tacwright.core.errors import ModelUnavailable
from tacwright.core.usage import Usage

Q = TypeVar("Q")
A = TypeVar("A")


class PendingRequest(Generic[Q, A]):
    """One request. The model's thread writes to it, and the event loop is woken to read."""

    def __init__(self, question: Q) -> None:
        self.question = question
        self.prompt_tokens = 0
        self.running = False
        self.open = True
        """False once it is answered or given up. No more work is done on it then."""
        self._outcome: tuple[A] | Exception | None = None
        self._loop = asyncio.get_running_loop()
        self._changed = asyncio.Event()

    def set_running(self, running: bool) -> None:
        if running != self.running:
            self.running = running
            self._wake()

    def answer(self, answer: A) -> None:
        self._settle((answer,))

    def fail(self, error: Exception) -> None:
        self._settle(error)

    async def outcome(self, usage: Usage) -> A:
        try:
            while self._outcome is None:
                with nullcontext() if self.running else usage.waiting:
                    await self._changed.wait()
                self._changed.clear()
        finally:
            self.open = False
        if isinstance(self._outcome, Exception):
            raise self._outcome
        return self._outcome[0]

    def _settle(self, outcome: tuple[A] | Exception) -> None:
        if self.open:
            self._outcome, self.open = outcome, False
            self._wake()

    def _wake(self) -> None:
        with suppress(RuntimeError):  # The loop has closed, so nobody is waiting.
            self._loop.call_soon_threadsafe(self._changed.set)


class Engine(Protocol[Q, A]):
    """A loaded model and its queue. It is built, used and closed on one thread."""

    @property
    def busy(self) -> bool: ...

    def accept(self, ticket: PendingRequest[Q, A]) -> None: ...

    def step(self) -> None:
        """A short stretch of work. Requests arrive and are cancelled between steps."""

    def close(self) -> None: ...


class ModelThread(Generic[Q, A]):
    def __init__(self, name: str, build: Callable[[], Engine[Q, A]]) -> None:
        self._name, self._build = name, build
        self._inbox: SimpleQueue[PendingRequest[Q, A] | None] = SimpleQueue()
        self._loaded: PendingRequest[None, None] = PendingRequest(None)
        self._tickets: set[PendingRequest[Q, A]] = set()
        self._ended: str | None = None
        """Why no more requests are taken."""
        self._lock = threading.Lock()
        # A daemon, so that an interrupt need not wait for a download to end.
        self._thread = threading.Thread(target=self._run, name=f"model {name}", daemon=True)

    async def start(self) -> Self:
        self._thread.start()
        try:
            await self._loaded.outcome(Usage())
        except BaseException:
            self._end("it was not loaded")
            raise
        return self

    async def ask(self, question: Q, usage: Usage) -> A:
        ticket: PendingRequest[Q, A] = PendingRequest(question)
        with self._lock:
            if self._ended:
                raise ModelUnavailable(self._ended)
            self._tickets.add(ticket)
        usage.requests += 1
        self._inbox.put(ticket)
        try:
            with usage.asking:
                return await ticket.outcome(usage)
        finally:
            usage.prompt_tokens += ticket.prompt_tokens
            with self._lock:
                self._tickets.remove(ticket)

    async def aclose(self) -> None:
        self._end("it has been closed")
        await asyncio.to_thread(self._thread.join)

    def _end(self, reason: str) -> None:
        with self._lock:
            self._ended = self._ended or f"{self._name}: {reason}"
            for ticket in self._tickets:
                ticket.fail(ModelUnavailable(self._ended))
        self._inbox.put(None)

    def _run(self) -> None:
        try:
            engine = self._build()
        except Exception as error:
            self._loaded.fail(error)
            return
        self._loaded.answer(None)
        try:
            self._serve(engine)
        except Exception as error:
            self._end(f"the model stopped working: {type(error).__name__}: {error}")
        finally:
            engine.close()

    def _serve(self, engine: Engine[Q, A]) -> None:
        while not self._ended:
            if engine.busy and self._inbox.empty():
                engine.step()
            elif ticket := self._inbox.get():
                engine.accept(ticket)
