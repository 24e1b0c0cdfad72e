"""The executor that works on this machine."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from dataclasses import dataclass, field
from importlib.util import find_spec
from pathlib import Path
from typing import Any, TypeVar

from tacwright.core.errors import Notify, SetupError
from tacwright.core.plans import Planning, SubgoalStore
from tacwright.core.problem import Problem
from tacwright.core.settings import EvalSettings, Settings, TallySettings
from tacwright.core.usage import Usage
from tacwright.executors.executor import Executor, Provers
from tacwright.executors.isabelle import IsabelleExecutor
from tacwright.executors.runtime import LeanRuntime
from tacwright.isabelle.checker import open_checker
from tacwright.lean.locate import Context, Locator
from tacwright.lean.pool import Pool
from tacwright.lean.targets import AUDIT_SECONDS, ProblemTarget
from tacwright.provers import ProverBundle, open_prover
from tacwright.runs.records import Result
from tacwright.runs.results import result_of
from tacwright.runs.trace import Trace, trace_of
from tacwright.search.attempt import Pass
from tacwright.search.memo import Memo

T = TypeVar("T")


@asynccontextmanager
async def open_executor(
    settings: Settings, near: Path | None, notify: Notify, *, keep_warm: bool = False
) -> AsyncIterator[Executor]:
    """`near` decides the project. `keep_warm` is for work that comes back to the same files."""
    if settings.isabelle:
        async with open_checker(settings, notify) as checker:
            yield IsabelleExecutor(checker, notify)
        return
    if settings.ray and not find_spec("ray"):
        raise SetupError("--ray needs Ray. Install it with `pip install 'tacwright[ray]'`")
    locator = Locator(settings, notify)
    default = await asyncio.to_thread(locator.context, near)
    async with Pool(settings.jobs, settings.memory_bytes, keep_warm=keep_warm) as pool:
        runtime = LeanRuntime(locator, default, pool)
        if not settings.ray:
            yield LocalExecutor(runtime, notify)
            return
        from tacwright.executors.cluster.executor import open_cluster

        async with open_cluster(settings, runtime, near, notify, keep_warm=keep_warm) as executor:
            yield executor


@dataclass(frozen=True, slots=True)
class LocalExecutor:
    runtime: LeanRuntime
    notify: Notify

    @property
    def jobs(self) -> int:
        return self.runtime.pool.jobs

    @property
    def cpu_seconds(self) -> float:
        return self.runtime.cpu_seconds

    @asynccontextmanager
    async def provers(
        self, settings: EvalSettings, subgoals: SubgoalStore | None = None
    ) -> AsyncIterator[Provers]:
        async with open_prover(settings, self.notify, subgoals) as bundle:
            self.runtime.pool.share(bundle.places(self.jobs))
            yield _Provers(self.runtime, bundle)

    async def with_lean(
        self, work: Callable[[Pool, Context], Awaitable[T]], text: str, source: Path | None = None
    ) -> T:
        return await work(self.runtime.pool, await self.runtime.context(source))


@dataclass(frozen=True, slots=True)
class _Provers:
    runtime: LeanRuntime
    bundle: ProverBundle

    @property
    def in_flight(self) -> int:
        return self.bundle.in_flight(self.runtime.pool.jobs)

    def describe(self) -> dict[str, Any]:
        return {"models": self.bundle.models.describe()}

    def open(self, problem: Problem) -> "LocalCase":
        return LocalCase(self.runtime, self.bundle, problem)


@dataclass(slots=True)
class LocalCase:
    runtime: LeanRuntime
    bundle: ProverBundle
    problem: Problem
    target: ProblemTarget | None = None
    memo: Memo = field(default_factory=lambda: Memo(charged=True))

    async def posed(self) -> ProblemTarget:
        settings = self.bundle.settings
        if self.target is None:
            context = await self.runtime.context(self.problem.source)
            limit = settings.proof_timeout if isinstance(settings, TallySettings) else None
            # Another pass may have got there meanwhile.
            self.target = self.target or ProblemTarget(
                self.runtime.pool,
                context,
                self.problem,
                allow_native=settings.allow_native,
                lemmas=isinstance(settings, TallySettings),
                audit_seconds=limit or AUDIT_SECONDS,
            )
        return self.target

    async def attempt(
        self, number: int, stop: Callable[[], bool], watch: Callable[[Planning], None]
    ) -> tuple[Result, Trace]:
        settings, target = self.bundle.settings, await self.posed()
        turn = Pass(number, settings.seed, settings.timeout, self.memo, stop, watch, traced=True)
        attempt = await self.bundle.prover.attempt(target, turn, Usage())
        return result_of(number, attempt), trace_of(attempt)

    def close(self) -> None:
        if self.target:
            self.target.close()
