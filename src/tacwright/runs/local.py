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
from tacwright.isabelle.checker import open_checker
from tacwright.lean.locate import Context, Locator
from tacwright.lean.pool import Pool
from tacwright.lean.targets import AUDIT_SECONDS, ProblemTarget
from tacwright.provers import Crew, open_crew
from tacwright.runs.executor import Executor, Provers
from tacwright.runs.isabelle import IsabelleExecutor
from tacwright.runs.records import Result
from tacwright.runs.results import result_of
from tacwright.runs.site import Site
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
        site = Site(locator, default, pool)
        if not settings.ray:
            yield LocalExecutor(site, notify)
            return
        from tacwright.runs.cluster.executor import open_cluster

        async with open_cluster(settings, site, near, notify, keep_warm=keep_warm) as executor:
            yield executor


@dataclass(frozen=True, slots=True)
class LocalExecutor:
    site: Site
    notify: Notify

    @property
    def jobs(self) -> int:
        return self.site.pool.jobs

    @property
    def cpu_seconds(self) -> float:
        return self.site.cpu_seconds

    @asynccontextmanager
    async def provers(
        self, settings: EvalSettings, subgoals: SubgoalStore | None = None
    ) -> AsyncIterator[Provers]:
        async with open_crew(settings, self.notify, subgoals) as crew:
            self.site.pool.share(crew.places(self.jobs))
            yield _Provers(self.site, crew)

    async def with_lean(
        self, work: Callable[[Pool, Context], Awaitable[T]], text: str, source: Path | None = None
    ) -> T:
        return await work(self.site.pool, await self.site.context(source))


@dataclass(frozen=True, slots=True)
class _Provers:
    site: Site
    crew: Crew

    @property
    def in_flight(self) -> int:
        return self.crew.in_flight(self.site.pool.jobs)

    def describe(self) -> dict[str, Any]:
        return {"models": self.crew.models.describe()}

    def open(self, problem: Problem) -> "LocalCase":
        return LocalCase(self.site, self.crew, problem)


@dataclass(slots=True)
class LocalCase:
    site: Site
    crew: Crew
    problem: Problem
    target: ProblemTarget | None = None
    memo: Memo = field(default_factory=lambda: Memo(charged=True))

    async def posed(self) -> ProblemTarget:
        settings = self.crew.settings
        if self.target is None:
            context = await self.site.context(self.problem.source)
            limit = settings.proof_timeout if isinstance(settings, TallySettings) else None
            # Another pass may have got there meanwhile.
            self.target = self.target or ProblemTarget(
                self.site.pool,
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
        settings, target = self.crew.settings, await self.posed()
        turn = Pass(number, settings.seed, settings.timeout, self.memo, stop, watch, traced=True)
        attempt = await self.crew.prover.attempt(target, turn, Usage())
        return result_of(number, attempt), trace_of(attempt)

    def close(self) -> None:
        if self.target:
            self.target.close()
