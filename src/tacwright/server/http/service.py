"""The work behind the routes, on a local executor whose workers trust no text."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, closing
from dataclasses import dataclass, replace
from pathlib import Path

from tacwright.core.errors import InputError, ModelUnavailable, Notify, SetupError
from tacwright.core.joining import posed
from tacwright.core.outcomes import NO_STATEMENT, Outcome, Verdict
from tacwright.core.problem import Problem
from tacwright.core.target import Unworkable
from tacwright.core.usage import Usage
from tacwright.datasets.records import Malformed, Record, judge
from tacwright.executors.executor import Executor
from tacwright.executors.local import LocalExecutor
from tacwright.executors.runtime import LeanRuntime, open_runtime
from tacwright.lean.locate import Context
from tacwright.lean.pool import ImportFailure, Worker
from tacwright.lean.snippet import SnippetReport, check_snippet
from tacwright.lean.targets import AUDIT_SECONDS, ProblemTarget, proof_text
from tacwright.provers import ProverBundle
from tacwright.search.attempt import Pass
from tacwright.search.memo import Memo
from tacwright.server.http.imports import ImportRules
from tacwright.server.http.metrics import Metrics
from tacwright.server.http.refusals import Backlog
from tacwright.server.http.settings import ServeSettings


@dataclass(frozen=True, slots=True)
class Costs:
    """What a check took of its worker's process."""

    process: int
    cpu_seconds: float
    memory: int


def pose(header: str, statement: str) -> Problem:
    """The statement may end in `:=`, `:= by`, either with a `sorry`, or none; and in comments."""
    if header and not header.endswith("\n"):
        header += "\n"
    return Problem("request", header, posed(statement))


class Service:
    def __init__(self, settings: ServeSettings, executor: Executor, bundle: ProverBundle) -> None:
        context, pool = executor.runtime.default, executor.runtime.pool
        self.settings, self.pool = settings, pool
        self.imports = ImportRules(context, settings.imports)
        self.backlog = Backlog(settings.max_queue, settings.max_batch)
        self.metrics = Metrics()
        self._executor, self._context, self._bundle = executor, context, bundle
        # Checks wait here and not at a worker, so that none is stuck behind an endless one.
        self.lanes = asyncio.Semaphore(pool.jobs)
        self._searches = asyncio.Semaphore(bundle.in_flight(pool.jobs))
        # A search holds its places for long, so it has its own, and checks go on between its steps.
        pool.share(pool.jobs + bundle.places(pool.jobs))
        self.metrics.gauge("queue", "Items that wait or run.", lambda: self.backlog.size)
        self.metrics.gauge("workers", "Lean processes.", lambda: len(self._memory()))
        self.metrics.gauge(
            "worker_memory_bytes", "Their private memory.", lambda: sum(self._memory())
        )

    @property
    def lean_version(self) -> str:
        return self._context.program.toolchain.version

    def seconds(self, asked: float) -> float:
        return min(asked, self.settings.max_timeout)

    async def context(self) -> Context:
        """As the project is now."""
        context = await self._context.current()
        self.imports.follow(context)
        return context

    async def check(
        self, text: str, seconds: float, measure: bool
    ) -> tuple[SnippetReport, Costs | None]:
        costs = None
        async with self.lanes:
            try:
                context = await self.context()
                async with self.pool.lease(context, self.imports.check(text)) as worker:
                    report, costs = await self._check_on(worker, context, text, seconds, measure)
            except ImportFailure as error:
                report = SnippetReport(Verdict(Outcome.BROKEN_STATEMENT, str(error)))
        self.metrics.verdict("check", report.verdict)
        return report, costs

    async def verify(self, record: Record | Malformed, seconds: float) -> Verdict:
        if isinstance(record, Malformed):
            verdict = Verdict(Outcome.SKIPPED, f"{record.place}: {record.cause}")
        else:
            verdict = await judge(record, lambda laid: self._audit(laid, seconds))
        self.metrics.verdict("verify", verdict)
        return verdict

    async def prove(
        self, problem: Problem, seconds: float, seed: int
    ) -> tuple[Verdict, str | None]:
        """With the proof's text, if there is one."""
        proof = None
        try:
            async with self._searches:
                with closing(await self.target(problem, seconds)) as target:
                    turn = Pass(0, seed, self.seconds(seconds), Memo())
                    attempt = await self._bundle.prover.attempt(target, turn, Usage())
            verdict = replace(attempt.verdict, seconds=attempt.seconds)
            if attempt.proof and verdict.valid:
                proof = proof_text(attempt.proof)
        except Unworkable as error:
            verdict = error.verdict
        except ModelUnavailable as error:
            verdict = Verdict(Outcome.MODEL_ERROR, str(error))
        except InputError as error:
            verdict = Verdict(Outcome.BROKEN_STATEMENT, str(error))
        self.metrics.verdict("prove", verdict)
        return verdict, proof

    async def target(self, problem: Problem, seconds: float) -> ProblemTarget:
        """Raises `Unworkable`. A target allows a header minutes, so that is tried first."""
        trial = Record(None, "", problem.header + problem.statement, "\n  sorry", is_proof=True)
        verdict = await self._audit(trial, seconds)
        if verdict.detail == NO_STATEMENT:
            advice = "`formal_statement` must end with a declaration that has no proof yet"
            raise Unworkable(replace(verdict, detail=advice))
        if verdict.outcome is not Outcome.REJECTED:
            raise Unworkable(verdict)
        if "sorryAx" not in verdict.axioms and "declaration uses" not in verdict.detail:
            raise Unworkable(replace(verdict, outcome=Outcome.BROKEN_STATEMENT))
        return ProblemTarget(
            self.pool,
            await self.context(),
            problem,
            allow_native=self.settings.allow_native,
            audit_seconds=self.seconds(AUDIT_SECONDS),
        )

    async def _check_on(
        self, worker: Worker, context: Context, text: str, seconds: float, measure: bool
    ) -> tuple[SnippetReport, Costs | None]:
        async with worker.turn():
            before = worker.cpu_seconds if measure else 0.0
            report = await check_snippet(
                worker,
                context,
                text,
                allow_native=self.settings.allow_native,
                seconds=self.seconds(seconds),
            )
            if not (measure and (process := worker.process)):
                return report, None
            return report, Costs(process.pid, worker.cpu_seconds - before, process.sample())

    async def _audit(self, record: Record, seconds: float) -> Verdict:
        async with self.lanes:
            try:
                await self.context()  # For the rules on imports.
                self.imports.check(record.trusted + record.untrusted)
                verdict = await self._executor.audit(
                    record, allow_native=self.settings.allow_native, seconds=self.seconds(seconds)
                )
            except ImportFailure as error:
                return Verdict(Outcome.BROKEN_STATEMENT, str(error))
        return replace(verdict, detail=verdict.detail.removesuffix(" (--timeout)"))

    def _memory(self) -> list[int]:
        processes = [worker.process for worker in self.pool.workers]
        return [process.sample() for process in processes if process and process.alive]


@asynccontextmanager
async def open_service(settings: ServeSettings, notify: Notify) -> AsyncIterator[Service]:
    refusal = SetupError(
        "`tacwright serve` does not run on the REPL, whose guard on code is too weak for "
        "strangers' text; use a Lean with which the worker builds"
    )
    if settings.repl:
        raise refusal
    async with open_runtime(settings, Path.cwd(), notify) as trusting:
        if (context := trusting.default.guarded()) is None:
            raise refusal
        executor = LocalExecutor(LeanRuntime(trusting.locator, context, trusting.pool), notify)
        async with executor.provers(settings) as provers:
            yield Service(settings, executor, provers.bundle)
