"""Gives a stuck case to the tactic search, which knows more tactics and the library."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass, replace

from tacwright.core.outcomes import Outcome, Verdict
from tacwright.core.printed import parse_goal
from tacwright.core.problem import Problem
from tacwright.core.states import Proof, Session, State
from tacwright.core.usage import Usage
from tacwright.planning.subgoal import Rooted
from tacwright.search.attempt import Pass
from tacwright.search.tactic_prover import TacticProver


@dataclass(frozen=True, slots=True)
class CaseSearch:
    searcher: TacticProver
    turn: Pass
    usage: Usage

    async def prove(self, session: Session, state: State, seconds: float) -> Proof | None:
        case = _Case(Rooted(session, state))
        turn = replace(self.turn, seconds=seconds, memo=None, traced=False)
        return (await self.searcher.search(case, turn, self.usage, case.session)).proof


@dataclass(frozen=True, slots=True)
class _Case:
    """Implements `Target` for a goal in a session that is already open."""

    session: Session

    @asynccontextmanager
    async def open(self, *, explain: bool = False) -> AsyncIterator[Session]:
        yield self.session

    async def problem(self, session: Session) -> Problem:
        goal = parse_goal((await session.goals(session.root))[0])
        return Problem(session.name, "", goal.as_theorem("subgoal"), "subgoal")

    async def audit(self, session: Session, proof: Proof) -> Verdict:
        """Never "proved": the lemma that it belongs to is run again whole, and audited later."""
        return Verdict(Outcome.CONDITIONAL, "it waits for the rest of the proof")

    def negation(self) -> None:
        return None
