"""Audits a stream of records on a pool, and answers in their order."""

import asyncio
from collections import deque
from collections.abc import AsyncGenerator, Iterable
from dataclasses import dataclass

from tacwright.core.outcomes import Outcome, Verdict
from tacwright.core.settings import Settings
from tacwright.datasets.records import Malformed, Record
from tacwright.lean.audit import audit_text
from tacwright.lean.locate import Context
from tacwright.lean.pool import ImportFailure, Pool

_WINDOW_PER_JOB = 256
"""Records in flight: enough that one slow record does not leave the other workers idle."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Verified:
    """The verdict on one record."""

    id: object
    outcome: Outcome
    detail: str
    axioms: tuple[str, ...]
    seconds: float
    input_error: str | None
    """Set, with the record's place, if it is malformed or its imports cannot be loaded."""

    @property
    def valid(self) -> bool:
        return self.outcome is Outcome.PROVED


async def verify_records(
    records: Iterable[Record | Malformed], context: Context, settings: Settings
) -> AsyncGenerator[Verified, None]:
    async with Pool(settings.jobs, settings.memory_bytes) as pool:
        in_flight: deque[asyncio.Task[Verified]] = deque()
        try:
            for record in records:
                in_flight.append(asyncio.create_task(_verify(pool, context, record, settings)))
                if len(in_flight) >= _WINDOW_PER_JOB * pool.jobs:
                    yield await in_flight.popleft()
            while in_flight:
                yield await in_flight.popleft()
        finally:
            for task in in_flight:
                task.cancel()
            await asyncio.gather(*in_flight, return_exceptions=True)


async def _verify(
    pool: Pool, context: Context, record: Record | Malformed, settings: Settings
) -> Verified:
    input_error = None
    if isinstance(record, Malformed):
        input_error = f"{record.place}: {record.cause}"
        verdict = Verdict(Outcome.SKIPPED, input_error)
    else:
        try:
            verdict = await audit_text(
                pool,
                context,
                trusted=record.trusted,
                untrusted=record.untrusted,
                is_proof=record.is_proof,
                allow_native=settings.allow_native,
                seconds=settings.timeout,
            )
        except ImportFailure as error:
            input_error = f"{record.place}: {error}"
            verdict = Verdict(Outcome.BROKEN_STATEMENT, input_error)
    return Verified(
        id=record.id,
        outcome=verdict.outcome,
        detail=verdict.detail,
        axioms=verdict.axioms,
        seconds=verdict.seconds,
        input_error=input_error,
    )
