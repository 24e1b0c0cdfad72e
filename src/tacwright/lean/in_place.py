"""A dataset's problem that is a `sorry` in a file, and is audited as an edit of that file."""

from dataclasses import replace
from typing import Any, cast

from tacwright.core.errors import LeanFailure
from tacwright.core.holes import Hole
from tacwright.core.layout import layouts, place
from tacwright.core.outcomes import Outcome, Verdict
from tacwright.core.printed import parse_goal
from tacwright.core.problem import InPlace, Problem
from tacwright.core.script import script
from tacwright.core.states import Proof, Session
from tacwright.core.target import Unworkable
from tacwright.lean.document import Document
from tacwright.lean.locate import Context
from tacwright.lean.pool import Pool
from tacwright.lean.session import LeanSession
from tacwright.lean.targets import ProblemTarget


def target_for(pool: Pool, context: Context, problem: Problem, **options: Any) -> ProblemTarget:
    """The options are those of `ProblemTarget`."""
    if problem.hole is None:
        return ProblemTarget(pool, context, problem, **options)
    return InPlaceTarget(pool, context, problem, problem.hole, **options)


class InPlaceTarget(ProblemTarget):
    """As under `prove`, other holes and errors in the file do not count against it."""

    def __init__(
        self, pool: Pool, context: Context, problem: Problem, hole: InPlace, **options: Any
    ) -> None:
        super().__init__(pool, context, problem, **options)
        self._is_whole = hole.is_whole
        self._start = len((problem.header + hole.before).encode())
        text = f"{problem.header}{hole.before}sorry{hole.after}"
        self._document = Document(pool, context, text, skippable=len(problem.header.encode()))
        self._written: dict[Proof, str] = {}

    async def hole(self) -> Hole:
        document = self._document
        async with self._scanning:
            if not document.scanned and all(hole.start < self._start for hole in document.holes):
                async with document.lease() as worker:
                    async for found in document.scan(worker):
                        if found.start >= self._start:
                            break
        hole = next((hole for hole in document.holes if hole.start == self._start), None)
        if hole is None:
            raise Unworkable(Verdict(Outcome.BROKEN_STATEMENT, "Lean does not reach the `sorry`"))
        if hole.obstacle:
            raise Unworkable(hole.obstacle)
        return hole

    async def problem(self, session: Session) -> Problem:
        """For a prompt. Within a proof, the goal is written as a theorem of its own."""
        problem = replace(self._problem, hole=None)
        if self._is_whole:
            return problem
        goal = parse_goal((await session.goals(session.root))[0])
        name = problem.name or "goal"
        return replace(problem, statement=goal.as_theorem(name), name=name, informal="")

    async def audit(self, session: Session, proof: Proof) -> Verdict:
        session, text = cast(LeanSession, session), self._document.text.encode()
        hole = next(hole for hole in self._document.holes if hole.start == self._start)
        refusal = None
        async with session.turn():
            for fill in layouts(text, hole, script(proof)):
                edits = place(text, [fill])
                try:
                    audit = await self._document.audit(
                        session.worker,
                        edits,
                        self._allow,
                        seconds=self._audit_seconds,
                        to_end=False,
                    )
                except LeanFailure as error:
                    return Verdict(Outcome.UNAUDITED, str(error))
                for verdict in audit.verdicts:
                    if verdict.passed:
                        self._written[proof] = edits[0].text
                        return verdict
                    refusal = refusal or verdict
        return refusal or Verdict(Outcome.UNAUDITED, "Lean did not reach the edit")

    def written(self, proof: Proof) -> str:
        return self._written[proof]

    def negation(self) -> None:
        """A run keeps a disproof as a theorem about the statement, and a hole has none."""
