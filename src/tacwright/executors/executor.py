"""Where Lean's work is done. Algorithms see these interfaces, and never a pool or a cluster."""

from abc import ABC, abstractmethod
from collections.abc import Awaitable, Callable
from contextlib import AbstractAsyncContextManager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, Protocol, TypeVar

from tacwright.core.errors import Notify
from tacwright.core.outcomes import Verdict
from tacwright.core.plans import Planning, SubgoalStore
from tacwright.core.problem import Problem
from tacwright.core.settings import EvalSettings
from tacwright.datasets.records import Record
from tacwright.executors.runtime import LeanRuntime
from tacwright.isabelle.checker import Checker
from tacwright.lean.audit import audit_text
from tacwright.lean.locate import Context
from tacwright.lean.pool import Pool
from tacwright.lean.recheck import audit_and_recheck
from tacwright.runs.records import Result
from tacwright.runs.trace import Trace

T = TypeVar("T")


class Case(Protocol):
    """A problem that is open. Its passes share a memo, and may run side by side."""

    async def attempt(
        self, number: int, stop: Callable[[], bool], watch: Callable[[Planning], None]
    ) -> tuple[Result, Trace | bytes]:
        """The trace may come packed.

        Raises `ModelUnavailable`, and `InputError` if the imports cannot be loaded.
        """

    def close(self) -> None: ...


class Provers(Protocol):
    """The prover that some settings describe, with its models loaded."""

    @property
    def in_flight(self) -> int:
        """How many attempts keep Lean busy. On a cluster, it changes as the work goes on."""

    def describe(self) -> dict[str, Any]:
        """For a run's record."""

    @property
    def open(self) -> Callable[[Problem], Case]: ...


@dataclass(frozen=True, slots=True)
class Environment:
    """What checks the proofs, as a run records it."""

    version: str
    build: str
    project: Path | None = None


class Executor(ABC):
    """Its workers stay warm from one piece of work to the next."""

    isabelle: Checker | None = None
    """Set if it checks proofs in place of Lean."""

    def __init__(self, runtime: LeanRuntime, notify: Notify) -> None:
        self._runtime, self._notify = runtime, notify

    @property
    def runtime(self) -> LeanRuntime:
        """Lean on this machine."""
        return self._runtime

    @property
    def environment(self) -> Environment:
        context = self.runtime.default
        toolchain = context.program.toolchain
        return Environment(toolchain.version, toolchain.build, context.folder)

    @property
    def jobs(self) -> int:
        return self.runtime.pool.jobs

    @property
    def cpu_seconds(self) -> float:
        """What the checker has taken so far."""
        return self.runtime.cpu_seconds

    @abstractmethod
    def provers(
        self, settings: EvalSettings, subgoals: SubgoalStore | None = None
    ) -> AbstractAsyncContextManager[Provers]: ...

    async def with_lean(
        self, work: Callable[[Pool, Context], Awaitable[T]], text: str, source: Path | None = None
    ) -> T:
        """Runs `work` where the imports of `text` are warm, in the context of the file `source`.

        `work` and its result must pickle, and `work` may be run more than once.
        `LeanFailure` is raised if every node that it is sent to is lost.
        """
        return await work(self.runtime.pool, await self.runtime.context(source))

    async def audit(
        self, record: Record, *, allow_native: bool, seconds: float, recheck: str | None = None
    ) -> Verdict:
        """Raises `ImportFailure` if the record's imports cannot be loaded."""
        audit: Callable[..., Awaitable[Verdict]] = audit_text
        if recheck is not None:
            audit = partial(audit_and_recheck, command=recheck)
        work = partial(
            audit,
            trusted=record.trusted,
            untrusted=record.untrusted,
            is_proof=record.is_proof,
            allow_native=allow_native,
            seconds=seconds,
        )
        return await self.with_lean(work, record.trusted + record.untrusted, record.source)
