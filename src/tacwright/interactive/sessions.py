"""One goal, open for a program to run tactics on."""

import asyncio
import textwrap
import weakref
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from contextlib import asynccontextmanager, suppress
from dataclasses import replace
from typing import Any, Self, TypeVar

from tacwright.core.defaults import HEARTBEATS
from tacwright.core.errors import InputError, LeanFailure, SetupError
from tacwright.core.holes import Hole
from tacwright.core.outcomes import Outcome, Verdict
from tacwright.core.states import Failure, Proof, State, Step, TacticBudget
from tacwright.core.tables import Count, Seconds, Table
from tacwright.core.text import UNUSABLE
from tacwright.interactive.background import Background
from tacwright.lean.session import LeanSession
from tacwright.lean.stepper import Stepper

T = TypeVar("T")
Finished = Step | Proof | str | Sequence[str]
"""The step that closed the goal, a proof tree, a block of tactics, or a list of tactics."""


class _Limits(Table):
    timeout: Seconds
    heartbeats: Count = HEARTBEATS
    """Lean's default."""


def usable(text: object, place: str) -> str:
    if not isinstance(text, str):
        raise InputError(f"{place}: it must be a string, not {type(text).__name__}")
    if UNUSABLE.search(text):
        raise InputError(f"{place}: it has a NUL or half of a surrogate pair")
    return text.replace("\r\n", "\n")


class AsyncInteractiveSession:
    """`InteractiveSession`, with coroutines for methods. Calls made at once take turns."""

    root: State

    def __init__(
        self,
        stepper: Stepper,
        hole: Hole,
        judge: Callable[[LeanSession, Proof], Awaitable[Verdict]],
        seconds: float,
        require_lean: Callable[[], object],
    ) -> None:
        self.name = hole.declaration
        self._stepper, self._hole, self._judge, self._seconds = stepper, hole, judge, seconds
        self._require_lean = require_lean
        self._lock = asyncio.Lock()
        self._free = weakref.finalize(self, _soon, asyncio.get_running_loop(), stepper.close)

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    async def run(
        self,
        state: State,
        tactic: str,
        *,
        timeout: float | None = None,
        heartbeats: int | None = None,
        apart: bool = False,
    ) -> Step:
        self._require_own(state)
        tactic = _tactic(tactic, "tactic")
        chosen = {"timeout": timeout, "heartbeats": heartbeats}
        given: dict[str, Any] = {key: value for key, value in chosen.items() if value is not None}
        limits = _Limits.checked(**{"timeout": self._seconds, **given})
        try:
            async with self._session() as session:
                budget = TacticBudget(limits.heartbeats, limits.timeout)
                step = await session.run(state, tactic, budget, apart=apart)
        except LeanFailure as error:
            step = Step(tactic, failure=Failure.CRASH, message=str(error))
        return replace(step, start=state)

    async def goals(self, state: State) -> tuple[str, ...]:
        self._require_own(state)
        try:
            async with self._session() as session:
                return await session.goals(state)
        except LeanFailure as error:
            raise SetupError(f"Lean could not print the goals: {error}") from None

    async def audit(self, proof: Finished) -> Verdict:
        tree = proof if isinstance(proof, Proof) else Proof("\n".join(self._tactics(proof)))
        try:
            async with self._session() as session:
                return await self._judge(session, tree)
        except LeanFailure as error:
            return Verdict(Outcome.CRASHED, str(error))

    async def close(self) -> None:
        async with self._lock:
            if self._free.detach():
                self._stepper.close()

    async def _start(self) -> str | None:
        """Sets `root`, and returns why no proof could pass, if none could."""
        async with self._session() as session:
            self.root = session.root
            return session.objection

    @asynccontextmanager
    async def _session(self) -> AsyncIterator[LeanSession]:
        async with self._lock:
            self._require_lean()
            if not self._free.alive:
                raise InputError("this session has been closed")
            async with self._stepper.session(self._hole) as session:
                yield session

    def _require_own(self, state: object) -> None:
        """A worker would take any state with no parent for this session's root."""
        if not isinstance(state, State):
            advice = "; take one of its `states`" if isinstance(state, Step) else ""
            raise InputError(f"state: it must be a State, not {type(state).__name__}{advice}")
        while state.parent is not None:
            state = state.parent
        if state != self.root:
            raise InputError("state: it belongs to a session on another goal")

    def _tactics(self, proof: object) -> list[str]:
        if isinstance(proof, Step) and proof.start:
            self._require_own(proof.start)
            return [*proof.start.path, proof.tactic]
        if isinstance(proof, str):
            return [_tactic(proof, "proof")]
        if not isinstance(proof, Sequence):
            raise InputError(
                "proof: it must be a step that `run` returned, tactics, or a Proof, "
                f"not {type(proof).__name__}"
            )
        return [_tactic(tactic, f"proof[{index}]") for index, tactic in enumerate(proof)]


class InteractiveSession:
    """One goal, open in Lean. It holds no worker between calls, so many can be open at once."""

    def __init__(self, session: AsyncInteractiveSession, background: Background[Any]) -> None:
        self.name = session.name
        """The declaration's."""
        self.root = session.root
        self._session, self._background = session, background

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def run(
        self,
        state: State,
        tactic: str,
        *,
        timeout: float | None = None,
        heartbeats: int | None = None,
        apart: bool = False,
    ) -> Step:
        """Runs a tactic on `state`, which stays as it is. A tactic that fails is a result too.

        With `apart`, each group of independent goals that it leaves is a state of its own.
        """
        return self._wait(
            lambda: self._session.run(
                state, tactic, timeout=timeout, heartbeats=heartbeats, apart=apart
            )
        )

    def goals(self, state: State) -> tuple[str, ...]:
        """The goals as Lean prints them."""
        return self._wait(lambda: self._session.goals(state))

    def audit(self, proof: Finished) -> Verdict:
        """The verdict on a proof of the root. Steps skip the kernel, so only this says "proved".

        Given a step, it judges all the tactics from the root to that step.
        """
        return self._wait(lambda: self._session.audit(proof))

    def close(self) -> None:
        """Frees its states in Lean, as also happens once nothing refers to the session."""
        with suppress(InputError):  # Its `Lean` is closed, and so they are gone already.
            self._wait(self._session.close)

    def _wait(self, work: Callable[[], Awaitable[T]]) -> T:
        return self._background.wait(lambda _: work())


def _tactic(text: object, place: str) -> str:
    return textwrap.dedent(usable(text, place)).strip()


def _soon(loop: asyncio.AbstractEventLoop, action: Callable[[], None]) -> None:
    with suppress(RuntimeError):  # The loop has ended, and the workers with it.
        loop.call_soon_threadsafe(action)
