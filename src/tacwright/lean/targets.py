"""Problems and negations as targets for a prover."""

import asyncio
import textwrap
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from dataclasses import dataclass, replace
from typing import cast

from tacwright.core.errors import LeanFailure
from tacwright.core.holes import Hole
from tacwright.core.outcomes import Outcome, Verdict
from tacwright.core.printed import parse_goal
from tacwright.core.problem import Problem
from tacwright.core.script import script
from tacwright.core.states import Proof, Session
from tacwright.core.target import Target, Unworkable
from tacwright.lean.audit import Allowances, audit_on
from tacwright.lean.document import Document
from tacwright.lean.header import normalize
from tacwright.lean.locate import Context
from tacwright.lean.pool import Pool
from tacwright.lean.session import LeanSession, open_session

AUDIT_SECONDS = 200.0
"""For one whole proof, as in STP."""


def proof_text(proof: Proof) -> str:
    """What follows a statement's `:= by`: the very text that is audited."""
    return "\n" + textwrap.indent("\n".join(script(proof)), "  ")


class ProblemTarget:
    """Its passes can run side by side. `close` frees what the workers hold of it."""

    def __init__(
        self,
        pool: Pool,
        context: Context,
        problem: Problem,
        *,
        allow_native: bool = False,
        lemmas: bool = False,
        audit_seconds: float = AUDIT_SECONDS,
    ) -> None:
        """With `lemmas`, a verdict says which the proof uses."""
        self._lemmas, self._audit_seconds = lemmas, audit_seconds
        self._context = context
        self._problem = problem
        self._allow = Allowances(native=allow_native)
        self._text = normalize(problem.header + problem.statement)
        self._size = len(self._text.encode())
        self._document = Document(pool, context, self._text + "\n  sorry\n", skippable=self._size)
        self._scanning = asyncio.Lock()

    @property
    def document(self) -> Document:
        return self._document

    async def hole(self) -> Hole:
        """The place of the proof. Raises `Unworkable`, `LeanFailure` or `ImportFailure`."""
        document = self._document
        async with self._scanning:
            if not document.scanned:
                await document.scan_all()
        for command in document.commands:
            if cause := document.passed_over.get(command.number):
                raise LeanFailure(f"line {command.line}: {cause}")
        for error in document.errors:
            detail = f"{error.line}:{error.column}: {error.text}"
            raise Unworkable(Verdict(Outcome.BROKEN_STATEMENT, detail))
        hole = next((h for h in document.holes if h.start > self._size), None)
        if hole is None:
            raise Unworkable(Verdict(Outcome.BROKEN_STATEMENT, "Lean does not reach the proof"))
        if hole.obstacle:
            raise Unworkable(hole.obstacle)
        return hole

    @asynccontextmanager
    async def open(self, *, explain: bool = False) -> AsyncIterator[LeanSession]:
        hole = await self.hole()
        async with open_session(self._document, hole, 0, self._allow, explain=explain) as session:
            if session.objection:
                raise Unworkable(Verdict(Outcome.BROKEN_STATEMENT, session.objection))
            yield session

    async def problem(self, session: Session) -> Problem:
        return self._problem

    async def audit(self, session: Session, proof: Proof) -> Verdict:
        session = cast(LeanSession, session)
        async with session.turn():
            verdict = await audit_on(
                session.worker,
                self._context,
                trusted=self._text,
                untrusted=proof_text(proof),
                is_proof=True,
                allow_native=self._allow.native,
                seconds=self._audit_seconds,
                lemmas=self._lemmas,
            )
        return replace(verdict, detail=verdict.detail.removesuffix(" (--timeout)"))

    def written(self, proof: Proof) -> str:
        """The text that passed the audit."""
        return proof_text(proof)

    def negation(self) -> Target | None:
        return Negation(self._document, self.hole, self._problem.header, self._allow)

    def close(self) -> None:
        self._document.close()


@dataclass(frozen=True, slots=True)
class Negation:
    """`¬ ∀ binders, goal`. Were the goal alone negated, absurd hypotheses would prove both."""

    document: Document
    hole: Callable[[], Awaitable[Hole]]
    header: str
    allow: Allowances
    site: int = 0

    @asynccontextmanager
    async def open(self, *, explain: bool = False) -> AsyncIterator[LeanSession]:
        allow = replace(self.allow, sorried=False, filled=frozenset())
        async with open_session(
            self.document, await self.hole(), self.site, allow, negate=True, explain=explain
        ) as session:
            yield session

    async def problem(self, session: Session) -> Problem:
        goal = parse_goal((await session.goals(session.root))[0])
        return Problem(session.name, self.header, goal.as_theorem("negation"), "negation")

    async def audit(self, session: Session, proof: Proof) -> Verdict:
        try:
            return await cast(LeanSession, session).judge("\n".join(script(proof)), AUDIT_SECONDS)
        except LeanFailure as error:
            return Verdict(Outcome.UNAUDITED, str(error))

    def negation(self) -> None:
        return None
