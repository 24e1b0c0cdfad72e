"""A prover: a target and a pass in, an attempt out."""

import asyncio
import math
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from random import Random
from typing import Protocol, TypeVar

from tacwright.core.outcomes import Verdict
from tacwright.core.plans import Planning
from tacwright.core.states import Proof
from tacwright.core.target import Target
from tacwright.core.usage import Spending, Usage
from tacwright.search.graph import Graph
from tacwright.search.memo import Memo

T = TypeVar("T")


@dataclass(frozen=True, slots=True)
class Pass:
    """What sets one attempt apart from others by the same prover."""

    number: int = 0
    seed: int = 0
    seconds: float = math.inf
    memo: Memo | None = None
    """What the passes at one problem share."""
    stop: Callable[[], bool] = lambda: False
    watch: Callable[[Planning], None] = lambda _: None
    """Is told of every change to a plan, so it knows how far one got however the attempt ends."""
    planned: Planning | None = None
    """That of an earlier attempt in this same pass, whose budget for the planner it shares."""
    traced: bool = False
    """Whether its graph is kept to learn from, which needs the states beside a proof printed."""
    hints: tuple[str, ...] = ()
    """Lemmas and definitions that may help with this problem."""
    brief: bool = False
    """Whether a wider attempt follows if this one fails, so that `--model` is not yet asked."""
    spending: Spending = field(default_factory=Spending, compare=False)

    def random(self, *problem: str) -> Random:
        """The same for the same seed, pass and problem, whatever else is running.

        Many problems share a name, such as `example`, so say what is to be proved too.
        """
        return Random(":".join([str(self.seed), str(self.number), *problem]))


@dataclass(frozen=True, slots=True)
class Sample:
    """A whole proof that a model wrote."""

    proof: str
    verdict: Verdict
    count: int = 1
    """How often it was written, if that was counted."""


@dataclass(frozen=True, slots=True)
class Attempt:
    """One pass at one problem. Remembered results are charged as when they first ran."""

    verdict: Verdict
    proof: Proof | None = None
    """Set if the verdict passed. If it is `disproved`, this proves the negation."""
    strategy: str = ""
    """One of "best-first", "critic", "mcts", "whole-proof" and "planned", or a plug-in's name;
    empty if nothing was tried."""
    graph: Graph | None = None
    samples: tuple[Sample, ...] = ()
    expansions: int = 0
    seconds: float = 0.0
    usage: Usage = field(default_factory=Usage)
    planning: Planning | None = None
    overlap: float = 0.0
    """What provers that worked side by side took beyond `seconds`."""
    name: str = ""
    """The declaration's, if a policy was shown it."""


class Prover(Protocol):
    async def attempt(self, target: Target, turn: Pass, usage: Usage) -> Attempt:
        """Raises `ModelUnavailable`, and `InputError` if the imports cannot be loaded."""


class OutOfTime(Exception):
    """A `Timer` ran out during a wait."""


class Clock(Protocol):
    def clock(self) -> float: ...


class Timer:
    """Counts an attempt's own time, leaving out what it spends waiting for others."""

    def __init__(self, session: Clock, usage: Usage, seconds: float) -> None:
        self._session, self._usage, self._seconds = session, usage, seconds
        self._started = self._now()

    def _now(self) -> float:
        return self._session.clock() - self._usage.waiting.seconds

    @property
    def spent(self) -> float:
        return self._now() - self._started

    @property
    def left(self) -> float:
        return self._seconds - self.spent

    def charge(self, seconds: float) -> None:
        self._started -= seconds

    async def wait(self, work: Awaitable[T]) -> T:
        """The result of `work`, which is cancelled if the time runs out first."""
        if math.isinf(self._seconds):
            return await work
        loop = asyncio.get_running_loop()
        alarm: asyncio.TimerHandle

        def check() -> None:
            nonlocal alarm
            if self.left > 0:
                alarm = loop.call_later(max(self.left, 0.01), check)
            else:
                limit.reschedule(loop.time())

        try:
            async with asyncio.timeout(None) as limit:
                alarm = loop.call_later(max(self.left, 0.0), check)
                try:
                    return await work
                finally:
                    alarm.cancel()
        except TimeoutError:
            if not limit.expired():
                raise
            raise OutOfTime from None
