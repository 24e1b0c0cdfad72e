"""Keeps something asynchronous open for callers that block."""

import asyncio
import threading
import weakref
from collections.abc import Awaitable, Callable
from concurrent.futures import Future
from contextlib import AbstractAsyncContextManager, suppress
from typing import Any, Generic, TypeVar

from tacwright.core.errors import InputError

R = TypeVar("R")
T = TypeVar("T")


class Background(Generic[R]):
    """Opens a resource at its first use, on an event loop in a thread of its own.

    So it works in a notebook, whose loop is running already, and from several threads at once.
    """

    def __init__(self, opener: Callable[[], AbstractAsyncContextManager[R]], name: str) -> None:
        self._opener, self._name = opener, name
        self._lock = threading.Lock()
        self._loop: _Loop[R] | None = None
        self._closed = False

    def open(self) -> None:
        """Opens it now, even if it was closed before."""
        self._closed = False
        self._running()

    def close(self) -> None:
        self._closed = True
        loop, self._loop = self._loop, None
        if loop:
            self._stop()

    def wait(self, work: Callable[[R], Awaitable[T]]) -> T:
        """Ctrl-C cancels the work, and leaves the resource open."""
        future = self._running().submit(work)
        try:
            return future.result()
        finally:
            future.cancel()

    async def wait_async(self, work: Callable[[R], Awaitable[T]]) -> T:
        return await asyncio.wrap_future((await asyncio.to_thread(self._running)).submit(work))

    def _running(self) -> "_Loop[R]":
        with self._lock:
            if self._closed:
                raise InputError(f"this {self._name} has been closed")
            if self._loop is None:
                self._loop = _Loop(self._opener)
                self._stop = weakref.finalize(self, self._loop.stop)
            return self._loop


class _Loop(Generic[R]):
    def __init__(self, opener: Callable[[], AbstractAsyncContextManager[R]]) -> None:
        self._loop = asyncio.new_event_loop()
        self._opened: Future[R] = Future()
        self._calls: set[asyncio.Task[Any]] = set()
        self._main = self._loop.create_task(self._hold(opener))
        self._thread = threading.Thread(target=self._run, name="tacwright", daemon=True)
        self._thread.start()
        try:
            self._resource = self._opened.result()
        except BaseException:
            self.stop()
            raise

    def submit(self, work: Callable[[R], Awaitable[T]]) -> Future[T]:
        async def call() -> T:
            task = asyncio.current_task()
            assert task is not None
            self._calls.add(task)
            try:
                return await work(self._resource)
            finally:
                self._calls.remove(task)

        return asyncio.run_coroutine_threadsafe(call(), self._loop)

    def stop(self) -> None:
        with suppress(RuntimeError):  # The loop has ended already.
            self._loop.call_soon_threadsafe(self._main.cancel)
        # The garbage collector may call this on any thread.
        if threading.current_thread() is not self._thread:
            self._thread.join()

    def _run(self) -> None:
        with asyncio.Runner(loop_factory=lambda: self._loop) as runner:
            runner.run(asyncio.wait([self._main]))

    async def _hold(self, opener: Callable[[], AbstractAsyncContextManager[R]]) -> None:
        try:
            async with opener() as resource:
                self._opened.set_result(resource)
                try:
                    await asyncio.Event().wait()
                finally:
                    # First, or a call that is under way would start the workers again.
                    for call in self._calls:
                        call.cancel()
                    await asyncio.gather(*self._calls, return_exceptions=True)
        except Exception as error:
            if self._opened.done():
                raise
            self._opened.set_exception(error)
