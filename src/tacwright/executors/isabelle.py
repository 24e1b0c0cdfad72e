"""The executor that has whole proofs checked by Isabelle. It needs no Lean."""

from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from dataclasses import dataclass, field, replace
from typing import NoReturn

from tacwright.core.errors import InputError, Notify
from tacwright.core.plans import Planning, SubgoalStore
from tacwright.core.problem import Problem
from tacwright.core.settings import EvalSettings, TallySettings
from tacwright.core.states import Proof
from tacwright.core.usage import Usage
from tacwright.executors.executor import Environment, Executor, Provers
from tacwright.executors.local import LocalProvers
from tacwright.isabelle.checker import PROOF_SECONDS, STEP_SECONDS, Checker
from tacwright.isabelle.guard import plain_proof
from tacwright.isabelle.target import IsabelleTarget
from tacwright.provers import ProverBundle, open_prover
from tacwright.runs.records import Result
from tacwright.runs.results import result_of
from tacwright.runs.trace import Trace, trace_of
from tacwright.search.attempt import Pass
from tacwright.search.memo import Memo


class IsabelleExecutor(Executor):
    isabelle: Checker

    def __init__(self, checker: Checker, notify: Notify) -> None:
        self.isabelle, self._notify = checker, notify

    @property
    def runtime(self) -> NoReturn:
        raise InputError("this needs Lean, so it cannot be done with --isabelle")

    @property
    def environment(self) -> Environment:
        version = f"{self.isabelle.server.name} ({self.isabelle.server.logic})"
        return Environment(version, version)

    @property
    def jobs(self) -> int:
        return self.isabelle.jobs

    @property
    def cpu_seconds(self) -> float:
        return self.isabelle.server.cpu_seconds

    def target(self, problem: Problem, settings: EvalSettings | None = None) -> IsabelleTarget:
        step = (settings and settings.tactic_timeout) or STEP_SECONDS
        if isinstance(settings, TallySettings):
            return IsabelleTarget(self.isabelle, problem, settings.proof_timeout, step, lemmas=True)
        return IsabelleTarget(self.isabelle, problem, PROOF_SECONDS, step)

    @asynccontextmanager
    async def provers(
        self, settings: EvalSettings, subgoals: SubgoalStore | None = None
    ) -> AsyncIterator[Provers]:
        async with open_prover(settings, self._notify) as bundle:
            yield LocalProvers(
                bundle,
                bundle.in_flight(self.jobs),
                lambda problem: _IsabelleCase(bundle, self.target(problem, settings)),
            )


@dataclass(frozen=True, slots=True)
class _IsabelleCase:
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
