"""The clock of a session, which stands still while Lean starts up, recovers or serves others."""

import time
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager

from tacwright.core.usage import Stopwatch
from tacwright.lean.pool import Worker

_EXCUSED_SECONDS = 90.0


class SessionClock:
    def __init__(self, worker: Worker, elaboration_seconds: float) -> None:
        self._worker = worker
        self.stopped = Stopwatch()
        self._setup_seconds = 0.0
        self._setup_mark: float | None = None
        self._most_excused = _EXCUSED_SECONDS + 5 * elaboration_seconds

    def now(self) -> float:
        # Without a cap, a goal on which every tactic kills Lean would never run out of time.
        excused = min(self._setup_so_far(), self._most_excused)
        return time.monotonic() - self.stopped.seconds - excused

    def charge(self, seconds: float) -> None:
        """For the part of a stop in which Lean did this session's work."""
        self.stopped.add(-seconds)

    def _setup_so_far(self) -> float:
        if self._setup_mark is None:
            return self._setup_seconds
        return self._setup_seconds + self._worker.setup.seconds - self._setup_mark

    @asynccontextmanager
    async def turn(self) -> AsyncIterator[None]:
        """Has the worker to itself. The clock stands still until then."""
        if self._worker.is_mine:
            yield
            return
        async with AsyncExitStack() as stack:
            with self.stopped:
                await stack.enter_async_context(self._worker.turn())
            self._setup_mark = self._worker.setup.seconds
            try:
                yield
            finally:
                self._setup_seconds, self._setup_mark = self._setup_so_far(), None
