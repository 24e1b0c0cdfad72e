"""`Lean`: workers that stay warm from one call to the next."""

import asyncio
import logging
import os
from collections.abc import Awaitable, Callable, Iterable, Iterator, Mapping
from contextlib import AsyncExitStack, contextmanager
from functools import partial
from pathlib import Path
from typing import Any, Self

from tacwright.core.errors import InputError, LeanFailure, SetupError
from tacwright.core.holes import Hole
from tacwright.core.joining import posed
from tacwright.core.outcomes import Verdict
from tacwright.core.problem import Problem
from tacwright.core.script import script
from tacwright.core.settings import ProveSettings, Settings, VerifySettings
from tacwright.core.states import Proof
from tacwright.core.target import Unworkable
from tacwright.datasets.records import parse_records, read_records
from tacwright.datasets.sources import theorem_named
from tacwright.evaluation.verify import Verified, verify_on
from tacwright.executors.choose import open_executor
from tacwright.executors.executor import Executor
from tacwright.fill.job import FileJob
from tacwright.fill.query import HoleQuery
from tacwright.fill.source import read_source
from tacwright.interactive.background import Background
from tacwright.interactive.sessions import AsyncInteractiveSession, InteractiveSession, usable
from tacwright.lean.audit import Allowances
from tacwright.lean.document import Document
from tacwright.lean.session import LeanSession
from tacwright.lean.stepper import Stepper
from tacwright.lean.targets import ProblemTarget

AnyPath = str | os.PathLike[str]
Records = AnyPath | Iterable[Mapping[str, Any]]

_log = logging.getLogger("tacwright")


class AsyncLean:
    """What `async with Lean()` gives: the same methods, as coroutines on the caller's loop."""

    def __init__(self, project: AnyPath | None = None, **options: Any) -> None:
        self._settings = Settings.checked(project=project, **options)
        if self._settings.isabelle:
            raise InputError("isabelle: `Lean` works with Lean alone; use `tacwright.verify`")
        self._allow = Allowances(native=self._settings.allow_native)
        self._stack = AsyncExitStack()
        self._executor: Executor | None = None

    async def __aenter__(self) -> Self:
        if self._executor:
            raise InputError("this Lean is open already")
        opening = open_executor(self._settings, None, _log.warning)
        self._executor = await self._stack.enter_async_context(opening)
        return self

    async def __aexit__(self, *_: object) -> None:
        self._executor = None
        await self._stack.aclose()

    async def open(self, statement: str, header: str = "") -> AsyncInteractiveSession:
        statement, header = usable(statement, "statement"), usable(header, "header")
        if header and not header.endswith("\n"):
            header += "\n"
        return await self._open_problem(Problem("", header, posed(statement)), "statement")

    async def open_theorem(self, file: AnyPath, name: str) -> AsyncInteractiveSession:
        problem = await asyncio.to_thread(theorem_named, Path(file), usable(name, "name"))
        return await self._open_problem(problem, f"{file}: {name}")

    async def open_hole(
        self,
        file: AnyPath,
        *,
        declaration: str | None = None,
        line: int | None = None,
        column: int | None = None,
        goal: int = 0,
    ) -> AsyncInteractiveSession:
        path, runtime = Path(file), self._require().runtime
        source = await asyncio.to_thread(read_source, path)
        document = Document(runtime.pool, await runtime.context(path), source.text)
        with _opening(document, str(path)):
            await document.scan_all()
            hole = HoleQuery(declaration, line, column).hole(document, path)
            place = f"{path}:{hole.line}:{hole.column}"
            if goal not in range(len(hole.goals)):
                raise InputError(f"{place}: `goal` must be from 0 to {len(hole.goals) - 1}")

            async def judge(session: LeanSession, proof: Proof) -> Verdict:
                if len(hole.goals) > 1:
                    # The one text that would replace the `sorry` has to close its other goals too.
                    return await session.judge("\n".join(script(proof)), self._settings.timeout)
                job = FileJob(source, document, ProveSettings(allow_native=self._allow.native))
                async with session.turn():
                    return await job.offer(session.worker, hole, [script(proof)], self._allow)

            return await self._start(document, hole, goal, judge, place)

    async def verify(
        self, records: Records, *, replies: bool = False, timeout: float | None = None
    ) -> list[Verified]:
        given = {} if timeout is None else {"timeout": timeout}
        settings = VerifySettings.checked(**self._settings.model_dump() | given)
        if isinstance(records, str | os.PathLike):
            items = read_records(Path(records), replies=replies)
        else:
            items = parse_records(records, replies=replies)
        return [verified async for verified in verify_on(self._require(), items, settings)]

    def _require(self) -> Executor:
        if self._executor is None:
            raise InputError("this Lean is not open; use it inside `async with`")
        return self._executor

    async def _open_problem(self, problem: Problem, place: str) -> AsyncInteractiveSession:
        runtime = self._require().runtime
        target = ProblemTarget(
            runtime.pool,
            await runtime.context(problem.source),
            problem,
            allow_native=self._allow.native,
            audit_seconds=self._settings.timeout,
        )
        with _opening(target.document, place):
            return await self._start(target.document, await target.hole(), 0, target.audit, place)

    async def _start(
        self,
        document: Document,
        hole: Hole,
        goal: int,
        judge: Callable[[LeanSession, Proof], Awaitable[Verdict]],
        place: str,
    ) -> AsyncInteractiveSession:
        stepper = Stepper(self._require().runtime.pool, document, self._allow, goal)
        seconds = self._settings.timeout
        session = AsyncInteractiveSession(stepper, hole, judge, seconds, self._require)
        if objection := await session._start():
            raise InputError(f"{place}: no proof could pass: {objection}")
        return session


@contextmanager
def _opening(document: Document, place: str) -> Iterator[None]:
    try:
        yield
    except BaseException as error:
        document.close()
        if isinstance(error, Unworkable):
            raise InputError(f"{place}: {error.verdict.outcome}: {error}") from None
        if isinstance(error, LeanFailure):
            raise SetupError(f"{place}: Lean could not read it: {error}") from None
        raise


class Lean:
    """Lean workers that stay warm, for stepping through proofs and for verifying them.

    The options are those of `tacwright.verify`; `timeout` is for each tactic, audit and record.
    Use it in `with` or `async with`. Without either, it starts at its first use, until `close`.
    """

    def __init__(self, project: AnyPath | None = None, **options: Any) -> None:
        self._async = AsyncLean(project, **options)
        self._background = Background(partial(AsyncLean, project, **options), "Lean")

    def __enter__(self) -> Self:
        self._background.open()
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    async def __aenter__(self) -> AsyncLean:
        return await self._async.__aenter__()

    async def __aexit__(self, *_: object) -> None:
        await self._async.__aexit__()

    def open(self, statement: str, header: str = "") -> InteractiveSession:
        """A session on one declaration, with or without its `:= by` or `:= by sorry`.

        `header` is the text before it: imports, options and other declarations.
        """
        return self._session(lambda lean: lean.open(statement, header))

    def open_theorem(self, file: AnyPath, name: str) -> InteractiveSession:
        """A session on a theorem of a file, with only the text before it, and not its proof."""
        return self._session(lambda lean: lean.open_theorem(file, name))

    def open_hole(
        self,
        file: AnyPath,
        *,
        declaration: str | None = None,
        line: int | None = None,
        column: int | None = None,
        goal: int = 0,
    ) -> InteractiveSession:
        """A session on the one `sorry` of a file that matches all that is given.

        `goal` chooses among the goals of a `sorry` that closes several, counting from 0.
        """
        return self._session(
            lambda lean: lean.open_hole(
                file, declaration=declaration, line=line, column=column, goal=goal
            )
        )

    def verify(
        self, records: Records, *, replies: bool = False, timeout: float | None = None
    ) -> list[Verified]:
        """As `tacwright.verify`, on these workers and in this project."""
        return self._background.wait(
            lambda lean: lean.verify(records, replies=replies, timeout=timeout)
        )

    def close(self) -> None:
        """Ends the workers, and with them every session."""
        self._background.close()

    def _session(
        self, opening: Callable[[AsyncLean], Awaitable[AsyncInteractiveSession]]
    ) -> InteractiveSession:
        return InteractiveSession(self._background.wait(opening), self._background)
