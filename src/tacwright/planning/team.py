"""Focused parallelism: several provers at one goal, until the first has a proof."""

import asyncio
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from dataclasses import dataclass, field, replace
from typing import Any

from tacwright.core.outcomes import Verdict
from tacwright.core.problem import Problem
from tacwright.core.states import Proof, Session
from tacwright.core.target import Target
from tacwright.core.usage import Usage
from tacwright.search.attempt import Attempt, Pass, Prover
from tacwright.search.passes import first_proof


@dataclass(frozen=True, slots=True)
class Race:
    attempts: list[Attempt]
    """Those that ended, in order, so a proof comes last."""
    costs: list[float]
    """Every prover's seconds, whether it ended or was cancelled."""


@dataclass(frozen=True, slots=True)
class Team:
    provers: Sequence[Prover]
    lanes: int = 1
    """How many of them can really work at the same time."""

    def elapsed(self, costs: Sequence[float]) -> float:
        """How long work that was done side by side took."""
        return max(max(costs, default=0.0), sum(costs) / self.lanes)

    async def race(
        self,
        target: Target,
        turn: Pass,
        usage: Usage,
        *,
        only: int | None = None,
        beaten: asyncio.Future[str] | None = None,
    ) -> Race:
        """All provers, or `only` one, each with a seed of its own. `beaten` calls the race off.

        `turn.seconds` is for the whole team, and so is shared where there are too few lanes.
        """
        size = len(self.provers)
        members = list(range(size)) if only is None else [only]
        meters = [Metered(target) for _ in members]
        ended: list[Attempt] = []

        async def run(place: int) -> Attempt:
            member, meter = members[place], meters[place]
            own = replace(
                turn,
                number=turn.number * size + member,
                seconds=turn.seconds * min(1.0, self.lanes / size),
            )
            attempt = await self.provers[member].attempt(meter, own, meter.usage)
            meter.seconds = attempt.seconds
            ended.append(attempt)
            return attempt

        racing = asyncio.create_task(first_proof(run, len(members)))
        try:
            endings: list[asyncio.Future[Any]] = [racing, beaten] if beaten else [racing]
            await asyncio.wait(endings, return_when=asyncio.FIRST_COMPLETED)
            if racing.done():
                racing.result()
        finally:
            racing.cancel()
            await asyncio.wait([racing])
            for meter in meters:
                usage.add(meter.usage)
        ended.sort(key=lambda attempt: attempt.proof is not None)
        return Race(ended, [meter.seconds for meter in meters])


@dataclass(slots=True)
class Metered:
    """Counts a prover's time, which it cannot report itself once it is cancelled."""

    target: Target
    usage: Usage = field(default_factory=Usage)
    seconds: float = 0.0

    @asynccontextmanager
    async def open(self, *, explain: bool = False) -> AsyncIterator[Session]:
        async with self.target.open(explain=explain) as session:
            started = session.clock() - self.usage.waiting.seconds
            try:
                yield session
            finally:
                self.seconds += session.clock() - self.usage.waiting.seconds - started

    async def problem(self, session: Session) -> Problem:
        return await self.target.problem(session)

    async def audit(self, session: Session, proof: Proof) -> Verdict:
        return await self.target.audit(session, proof)

    def negation(self) -> Target | None:
        return self.target.negation()
