"""A goal that a caller steps through at its own pace, holding no worker in between."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from tacwright.core.errors import InputError
from tacwright.core.holes import Hole
from tacwright.lean.audit import Allowances
from tacwright.lean.document import Document
from tacwright.lean.pool import Pool, Worker
from tacwright.lean.session import LeanSession


class ProjectChanged(InputError):
    """A goal was opened under imports or options that are not the project's any more."""


class Stepper:
    """It serves one request at a time."""

    def __init__(self, pool: Pool, document: Document, allow: Allowances, goal: int = 0) -> None:
        self._pool, self._document, self._allow, self._goal = pool, document, allow, goal
        self._sessions: dict[Worker, LeanSession] = {}

    @asynccontextmanager
    async def session(self, hole: Hole) -> AsyncIterator[LeanSession]:
        """Leases a worker. If it is another than before, it rebuilds states from their paths.

        Raises `ProjectChanged`, since the same paths might now lead to other states.
        """
        if await self._document.is_outdated():
            raise ProjectChanged(
                "the project was built again, or its options changed, after this goal was opened; "
                "open it again"
            )
        async with self._document.lease() as worker:
            self._sessions = {w: s for w, s in self._sessions.items() if w in self._pool.workers}
            if worker not in self._sessions:
                self._sessions[worker] = LeanSession(
                    worker,
                    self._document,
                    hole,
                    self._goal,
                    self._allow,
                    negate=False,
                    explain=True,
                )
            await self._sessions[worker].start()
            yield self._sessions[worker]

    def close(self) -> None:
        """Frees what the workers hold of it, and of its document."""
        while self._sessions:
            self._sessions.popitem()[1].close()
        self._document.close()
