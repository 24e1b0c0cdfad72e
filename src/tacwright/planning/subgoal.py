"""A subgoal as a target that any prover can be given."""

import re
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass, replace
from typing import cast

from tacwright.core.crew import spares_of
from tacwright.core.goal import Barred, Goal, Lemma
from tacwright.core.laws import Laws
from tacwright.core.library import Library
from tacwright.core.nearby import Nearby
from tacwright.core.outcomes import Outcome, Verdict
from tacwright.core.printed import parse_goal
from tacwright.core.problem import Problem
from tacwright.core.script import script
from tacwright.core.states import (
    Drafts,
    Explorer,
    Failure,
    Proof,
    Session,
    State,
    Step,
    TacticBudget,
)
from tacwright.core.target import Target
from tacwright.planning.chain import REPLAYING, Link, within

_OUR_TAG = re.compile(r"refine_\d+")


def untagged(goal: str) -> str:
    """Without the case names that come from stating steps, which no model was trained on."""
    first, _, rest = goal.partition("\n")
    if not first.startswith("case ") or " : " in first:
        return goal
    tags = [tag for tag in first.removeprefix("case ").split(".") if not _OUR_TAG.fullmatch(tag)]
    return f"case {'.'.join(tags)}\n{rest}" if tags else rest


class Rooted:
    """A session of the whole problem, seen from one of its states."""

    def __init__(self, whole: Session, root: State) -> None:
        self.whole = whole
        self.name = whole.name
        self.root = root
        self.spares = spares_of(whole)

    @property
    def explorer(self) -> Explorer:
        return self.whole.explorer

    @property
    def library(self) -> Library:
        return self.whole.library

    def drafts(self, state: State) -> Drafts:
        return self.whole.drafts(state)

    def clock(self) -> float:
        return self.whole.clock()

    async def run(
        self, state: State, tactic: str, budget: TacticBudget, *, apart: bool = False
    ) -> Step:
        return await self.whole.run(state, tactic, budget, apart=apart)

    async def works(self, probe: str) -> bool:
        return await self.whole.works(probe)

    async def goals(self, state: State) -> tuple[str, ...]:
        return tuple(map(untagged, await self.whole.goals(state)))

    async def glossary(self, state: State, *, libraries: bool = False) -> tuple[str, ...]:
        return await self.whole.glossary(state, libraries=libraries)

    async def describe(self, state: State) -> Goal:
        return await self.whole.describe(state)

    async def retrieve(
        self, state: State, count: int, nearby: Nearby | None = None, *, wide: bool = False
    ) -> tuple[Lemma, ...]:
        return await self.whole.retrieve(state, count, nearby, wide=wide)

    async def laws(self, state: State) -> Laws:
        return await self.whole.laws(state)

    async def nearby(self, state: State, count: int, *, imported: bool = True) -> Nearby:
        return await self.whole.nearby(state, count, imported=imported)

    async def barred(self) -> Barred:
        return await self.whole.barred()


@dataclass(frozen=True, slots=True)
class SubgoalTarget:
    whole: Target
    link: Link
    seconds: float
    """The most that checking one proof may take. A model's may run for ever."""

    @asynccontextmanager
    async def open(self, *, explain: bool = False) -> AsyncIterator[Rooted]:
        async with self.whole.open(explain=explain) as session:
            yield Rooted(session, self.link.goal)

    async def problem(self, session: Session) -> Problem:
        whole = await self.whole.problem(cast(Rooted, session).whole)
        goal = parse_goal((await session.goals(session.root))[0])
        return replace(whole, statement=goal.as_theorem("subgoal"), name="subgoal", informal="")

    async def audit(self, session: Session, proof: Proof) -> Verdict:
        """Never "proved": that is for the audit of the joined proof to say."""
        budget = within(REPLAYING, self.seconds)
        step = await self.link.check(session, "\n".join(script(proof)), budget)
        if self.link.accepts(step):
            return Verdict(Outcome.CONDITIONAL, "it waits for the rest of the plan")
        if step.failure is Failure.CRASH:
            return Verdict(Outcome.CRASHED, step.message)
        return Verdict(Outcome.REJECTED, step.message or "it does not prove the subgoal")

    def negation(self) -> None:
        return None
