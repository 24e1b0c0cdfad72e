"""Audits a stream of records, and answers in their order."""

from collections.abc import AsyncGenerator, AsyncIterator, Callable, Coroutine, Iterable
from contextlib import aclosing, suppress
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

from tacwright.core.errors import InputError, LeanFailure, Notify
from tacwright.core.limits import RECORD_CHARACTERS
from tacwright.core.outcomes import CommandVerdict, Outcome, Verdict
from tacwright.core.settings import Settings, VerifySettings
from tacwright.core.tasks import in_order
from tacwright.datasets.records import Malformed, Record, judge
from tacwright.datasets.theories import IsabelleProof
from tacwright.executors.choose import open_executor
from tacwright.executors.executor import Executor
from tacwright.isabelle.checker import Checker, open_checker
from tacwright.lean.header import normalize
from tacwright.lean.pool import ImportFailure
from tacwright.lean.survey import failures_in

T = TypeVar("T", bound=Record | IsabelleProof | Malformed)

_WINDOW_PER_JOB = 256
"""Records in flight: enough that one slow record does not leave the other workers idle."""
_CHARACTERS_PER_JOB = 2 * RECORD_CHARACTERS
"""Of the records in flight, so that fewer are held when they are large."""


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
    problem: str | None = None
    """The same for all attempts at one problem: their id, or their `origin_problem_id`."""
    lean_version: str | None = None
    """None in Isabelle, and for a record with an `input_error`, which no Lean has judged."""
    failures: tuple[CommandVerdict, ...] = ()
    """Of a Lean file that is rejected, each command that does not pass. One whose only fault is a
    `sorry`, its own or another's, is `conditional`."""

    @property
    def valid(self) -> bool:
        return self.outcome is Outcome.PROVED


async def verify_records(
    records: Iterable[Record | Malformed],
    near: Path | None,
    settings: VerifySettings,
    notify: Notify,
) -> AsyncGenerator[Verified, None]:
    """`near` is the file that they come from, which decides the project."""
    async with (
        open_executor(settings, near, notify) as executor,
        aclosing(verify_on(executor, records, settings)) as results,
    ):
        async for result in results:
            yield result


def verify_on(
    executor: Executor, records: Iterable[Record | Malformed], settings: VerifySettings
) -> AsyncGenerator[Verified, None]:
    """The same on workers that the caller keeps."""
    return _in_order(records, partial(_verify, executor, settings), lambda: executor.jobs)


async def verify_claims(
    claims: Iterable[IsabelleProof | Malformed], settings: Settings, notify: Notify
) -> AsyncGenerator[Verified, None]:
    """The same in Isabelle."""
    async with open_checker(settings, notify) as checker:
        check = partial(_verify_claim, checker, settings.timeout)
        async with aclosing(_in_order(claims, check, lambda: checker.jobs)) as results:
            async for result in results:
                yield result


def _in_order(
    items: Iterable[T], check: Callable[[T], Coroutine[Any, Any, Verified]], jobs: Callable[[], int]
) -> AsyncGenerator[Verified, None]:
    async def weighed() -> AsyncIterator[tuple[Coroutine[Any, Any, Verified], int]]:
        for item in items:
            yield check(item), max(_size(item), _CHARACTERS_PER_JOB // _WINDOW_PER_JOB)

    return in_order(weighed(), lambda: _CHARACTERS_PER_JOB * jobs())


def _size(item: Record | IsabelleProof | Malformed) -> int:
    if isinstance(item, Record):
        return len(item.trusted) + len(item.untrusted)
    return len(item.problem.header) + len(item.proof) if isinstance(item, IsabelleProof) else 0


async def _verify_claim(
    checker: Checker, seconds: float, claim: IsabelleProof | Malformed
) -> Verified:
    if isinstance(claim, Malformed):
        error = f"{claim.place}: {claim.cause}"
        return _verified(claim.id, Verdict(Outcome.SKIPPED, error), error)
    try:
        checked = await checker.check(
            claim.problem, claim.proof, seconds, step=None, with_lemmas=False
        )
    except InputError as cause:
        error = f"{claim.place}: {cause}"
        return _verified(claim.id, Verdict(Outcome.BROKEN_STATEMENT, error), error)
    return _verified(claim.id, checked.verdict, None)


async def _verify(
    executor: Executor, settings: VerifySettings, record: Record | Malformed
) -> Verified:
    input_error = None
    if isinstance(record, Malformed):
        input_error = f"{record.place}: {record.cause}"
        verdict = Verdict(Outcome.SKIPPED, input_error)
    else:
        try:
            audit = partial(
                executor.audit,
                allow_native=settings.allow_native,
                seconds=settings.timeout,
                recheck=settings.recheck,
            )
            verdict = await judge(record, audit)
        except LeanFailure as error:
            verdict = Verdict(Outcome.CRASHED, str(error))
        except ImportFailure as error:
            input_error = f"{record.place}: {error}"
            verdict = Verdict(Outcome.BROKEN_STATEMENT, input_error)
    problem = record.problem if isinstance(record, Record) else None
    verified = replace(_verified(record.id, verdict, input_error), problem=problem)
    is_file = isinstance(record, Record) and not (record.is_proof or record.untrusted)
    if isinstance(record, Record) and is_file and verdict.outcome is Outcome.REJECTED:
        return replace(verified, failures=await _failures(executor, settings, record))
    return verified


async def _failures(
    executor: Executor, settings: VerifySettings, record: Record
) -> tuple[CommandVerdict, ...]:
    """Empty if they cannot be told. The verdict on the file stands either way."""
    text = normalize(record.trusted)
    work = partial(
        failures_in, text=text, allow_native=settings.allow_native, seconds=settings.timeout
    )
    with suppress(LeanFailure):  # A cluster can lose the node that has the work.
        return await executor.with_lean(work, text, record.source)
    return ()


def _verified(identifier: object, verdict: Verdict, input_error: str | None) -> Verified:
    return Verified(
        id=identifier,
        outcome=verdict.outcome,
        detail=verdict.detail,
        axioms=verdict.axioms,
        seconds=verdict.seconds,
        input_error=input_error,
        lean_version=verdict.lean_version,
    )
