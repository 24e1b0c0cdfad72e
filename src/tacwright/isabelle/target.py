"""A problem as a target for a prover that writes whole proofs."""

import asyncio
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass
from functools import partial
from typing import cast

from tacwright.core.outcomes import FAILURES, Verdict
from tacwright.core.problem import Problem
from tacwright.core.script import script
from tacwright.core.states import Proof, Session, State
from tacwright.core.target import Unworkable
from tacwright.isabelle.checker import Checker


@dataclass(slots=True)
class _WholeProofSession:
    """As much of a `Session` as whole proofs need. No tactic can be run."""

    name: str
    root: State
    waited: float = 0.0

    def clock(self) -> float:
        return time.monotonic() - self.waited


class IsabelleTarget:
    """Its passes can run side by side."""

    def __init__(
        self, checker: Checker, problem: Problem, seconds: float, step: float, lemmas: bool = False
    ) -> None:
        self._checker, self._problem = checker, problem
        self._check = partial(
            checker.check, problem, seconds=seconds, step=step, with_lemmas=lemmas
        )
        self._stating = asyncio.Lock()
        self._is_known = False
        self._objection: Verdict | None = None

    @asynccontextmanager
    async def open(self, *, explain: bool = False) -> AsyncIterator[Session]:
        async with self._stating:
            if not self._is_known:
                found = self._objection = await self._checker.objection(self._problem)
                self._is_known = found is None or found.outcome not in FAILURES
            if self._objection:
                raise Unworkable(self._objection)
        yield cast(Session, _WholeProofSession(self._problem.name, State(self._problem.id)))

    async def problem(self, session: Session) -> Problem:
        return self._problem

    async def audit(self, session: Session, proof: Proof) -> Verdict:
        asked, text = time.monotonic(), "\n".join(script(proof))
        checked = await self._check(text)
        cast(_WholeProofSession, session).waited += (
            time.monotonic() - asked - checked.verdict.seconds
        )
        return checked.verdict

    def negation(self) -> None:
        return None
