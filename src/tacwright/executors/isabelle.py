"""The executor that has whole proofs checked by Isabelle. It needs no Lean."""

from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, NoReturn, TypeVar

from tacwright.core.errors import InputError, Notify
from tacwright.core.plans import Planning, SubgoalStore
from tacwright.core.problem import Problem
from tacwright.core.settings import EvalSettings, TallySettings
from tacwright.core.states import Proof
from tacwright.core.usage import Usage
from tacwright.executors.executor import Provers
from tacwright.isabelle.checker import PROOF_SECONDS, STEP_SECONDS, Checker
from tacwright.isabelle.guard import plain_proof
from tacwright.isabelle.target import IsabelleTarget
from tacwright.lean.locate import Context
from tacwright.lean.pool import Pool
from tacwright.provers import ProverBundle, open_prover
from tacwright.runs.records import Result
from tacwright.runs.results import result_of
from tacwright.runs.trace import Trace, trace_of
from tacwright.search.attempt import Pass
from tacwright.search.memo import Memo

T = TypeVar("T")

_NO_LEAN = "this needs Lean, so it cannot be done with --isabelle"


@dataclass(frozen=True, slots=True)
class IsabelleExecutor:
    checker: Checker
    notify: Notify

    @property
    def runtime(self) -> NoReturn:
        raise InputError(_NO_LEAN)

    @property
    def jobs(self) -> int:
        return self.checker.jobs

    @property
    def cpu_seconds(self) -> float:
        return self.checker.server.cpu_seconds

    @property
    def version(self) -> str:
        """It stands where a run records Lean's."""
        return f"{self.checker.server.name} ({self.checker.server.logic})"

    def target(self, problem: Problem, settings: EvalSettings | None = None) -> IsabelleTarget:
        step = (settings and settings.tactic_timeout) or STEP_SECONDS
        if isinstance(settings, TallySettings):
            return IsabelleTarget(self.checker, problem, settings.proof_timeout, step, lemmas=True)
        return IsabelleTarget(self.checker, problem, PROOF_SECONDS, step)

    @asynccontextmanager
    async def provers(
        self, settings: EvalSettings, subgoals: SubgoalStore | None = None
    ) -> AsyncIterator[Provers]:
        async with open_prover(settings, self.notify) as bundle:
            yield _Provers(self, bundle, settings)

    async def with_lean(
        self, work: Callable[[Pool, Context], Awaitable[T]], text: str, source: Path | None = None
    ) -> T:
        raise InputError(_NO_LEAN)


@dataclass(frozen=True, slots=True)
class _Provers:
    executor: IsabelleExecutor
    bundle: ProverBundle
    settings: EvalSettings

    @property
    def in_flight(self) -> int:
        return self.bundle.in_flight(self.executor.jobs)

    def describe(self) -> dict[str, Any]:
        return {"models": self.bundle.models.describe()}

    def open(self, problem: Problem) -> "_Case":
        return _Case(self.bundle, self.executor.target(problem, self.settings))


@dataclass(frozen=True, slots=True)
class _Case:
    bundle: ProverBundle
    target: IsabelleTarget
    memo: Memo = field(default_factory=lambda: Memo(charged=True))

    async def attempt(
        self, number: int, stop: Callable[[], bool], watch: Callable[[Planning], None]
    ) -> tuple[Result, Trace]:
        settings = self.bundle.settings
        turn = Pass(number, settings.seed, settings.timeout, self.memo, stop, watch)
        attempt = await self.bundle.prover.attempt(self.target, turn, Usage())
        if attempt.proof:
            checked = plain_proof(attempt.proof.tactic, allow_native=settings.allow_native)
            attempt = replace(attempt, proof=Proof(checked))
        return result_of(number, attempt), trace_of(attempt)

    def close(self) -> None: ...
