"""The executor that works on this machine."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeVar

from tacwright.core.errors import Notify
from tacwright.core.plans import Planning, SubgoalStore
from tacwright.core.problem import Problem
from tacwright.core.script import outermost_tactics
from tacwright.core.settings import EvalSettings, Settings
from tacwright.core.states import Proof
from tacwright.core.usage import Usage
from tacwright.lean.locate import Context, Locator
from tacwright.lean.pool import Pool
from tacwright.lean.targets import ProblemTarget, proof_text
from tacwright.provers import Crew, open_crew
from tacwright.runs.executor import Executor, Provers
from tacwright.runs.records import SETTLING, Result
from tacwright.runs.site import Site
from tacwright.runs.trace import Trace, trace_of
from tacwright.search.attempt import Attempt, Pass
from tacwright.search.memo import Memo

T = TypeVar("T")


@asynccontextmanager
async def open_executor(
    settings: Settings, near: Path | None, notify: Notify, *, keep_warm: bool = False
) -> AsyncIterator[Executor]:
    """`near` decides the project. `keep_warm` is for work that comes back to the same files."""
    locator = Locator(settings, notify)
    default = await asyncio.to_thread(locator.context, near)
    async with Pool(settings.jobs, settings.memory_bytes, keep_warm=keep_warm) as pool:
        yield LocalExecutor(Site(locator, default, pool), notify)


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

    def open(self, problem: Problem) -> "_Case":
        return _Case(self.site, self.crew, problem)


@dataclass(slots=True)
class _Case:
    site: Site
    crew: Crew
    problem: Problem
    target: ProblemTarget | None = None
    memo: Memo = field(default_factory=lambda: Memo(charged=True))

    async def attempt(
        self, number: int, stop: Callable[[], bool], watch: Callable[[Planning], None]
    ) -> tuple[Result, Trace]:
        settings = self.crew.settings
        if self.target is None:
            context = await self.site.context(self.problem.source)
            # Another pass may have got there meanwhile.
            self.target = self.target or ProblemTarget(
                self.site.pool, context, self.problem, allow_native=settings.allow_native
            )
        turn = Pass(number, settings.seed, settings.timeout, self.memo, stop, watch, traced=True)
        attempt = await self.crew.prover.attempt(self.target, turn, Usage())
        return _result(number, attempt), trace_of(attempt)

    def close(self) -> None:
        if self.target:
            self.target.close()


def _result(number: int, attempt: Attempt) -> Result:
    verdict, usage, planning = attempt.verdict, attempt.usage, attempt.planning or Planning()
    proof = attempt.proof if verdict.outcome in SETTLING else None
    return Result(
        number,
        verdict.outcome,
        attempt.strategy,
        verdict.detail,
        proof_text(proof) if proof else None,
        _length(proof) if proof else None,
        verdict.axioms,
        attempt.expansions,
        attempt.seconds + attempt.overlap,
        min(usage.seconds, attempt.seconds + attempt.overlap),
        usage.requests,
        usage.prompt_tokens,
        usage.completion_tokens,
        len(planning.accepted),
        planning.replans,
        planning.tokens,
    )


def _length(proof: Proof) -> int:
    """A whole proof is one step, so tactics are counted within steps too."""
    return max(1, len(outermost_tactics(proof.tactic))) + sum(map(_length, proof.children))
