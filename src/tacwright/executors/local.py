"""The executor that works on this machine."""

from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from tacwright.core.plans import Planning, SubgoalStore
from tacwright.core.problem import Problem
from tacwright.core.settings import ProverSettings, TallySettings
from tacwright.core.usage import Usage
from tacwright.executors.executor import Case, Executor
from tacwright.executors.runtime import LeanRuntime
from tacwright.lean.in_place import target_for
from tacwright.lean.targets import AUDIT_SECONDS, ProblemTarget
from tacwright.provers import ProverBundle, open_prover
from tacwright.runs.records import Result
from tacwright.runs.results import result_of
from tacwright.runs.trace import Trace, trace_of
from tacwright.search.attempt import Pass
from tacwright.search.memo import Memo


class LocalExecutor(Executor):
    @asynccontextmanager
    async def provers(
        self, settings: ProverSettings, subgoals: SubgoalStore | None = None
    ) -> AsyncIterator["LocalProvers"]:
        async with open_prover(settings, self._notify, subgoals) as bundle:
            self.runtime.pool.share(bundle.places(self.jobs))
            yield LocalProvers(
                bundle, bundle.in_flight(self.jobs), partial(LocalCase, self.runtime, bundle)
            )


@dataclass(frozen=True, slots=True)
class LocalProvers:
    bundle: ProverBundle
    in_flight: int
    open: Callable[[Problem], Case]

    def describe(self) -> dict[str, Any]:
        return {"models": self.bundle.models.describe()}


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
            self.target = self.target or target_for(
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
        return result_of(number, attempt, target.written), trace_of(attempt)

    def close(self) -> None:
        if self.target:
            self.target.close()
