"""A plug-in as a policy, a critic, an order, a strategy or a planner.

Each takes an object that follows the role's protocol, or the role's plain function.
"""

import inspect
import itertools
from collections.abc import AsyncGenerator, Sequence
from dataclasses import dataclass
from random import Random

from tacwright.core.errors import InputError
from tacwright.core.planner import PlanProgress
from tacwright.core.problem import Problem
from tacwright.core.states import Candidate, Session, State
from tacwright.core.usage import Usage
from tacwright.plugins import answers
from tacwright.plugins.calling import UserCode, settled
from tacwright.search.frontier import FrontierEntry
from tacwright.search.proof_search import ProofSearch


def _as_one(goals: Sequence[str]) -> str:
    return "\n\n".join(goals)


@dataclass(frozen=True, slots=True)
class PluginPolicy:
    code: UserCode
    width: int | None = None

    def __post_init__(self) -> None:
        if not self.code.has("propose"):
            self.code.require_function("goals", method="propose")

    async def propose(
        self, session: Session, state: State, random: Random, usage: Usage
    ) -> AsyncGenerator[Candidate, None]:
        code = self.code
        with code.blamed():
            if code.has("propose"):
                answer = code.object.propose(session, state, random, usage)
            else:
                answer = await code.call((_as_one(await session.goals(state)),), usage)
            if not inspect.isasyncgen(answer):
                for candidate in answers.candidates(await settled(answer))[: self.width]:
                    yield candidate
                return
            try:
                for rank in range(self.width) if self.width else itertools.count():
                    try:
                        item = await anext(answer)
                    except StopAsyncIteration:
                        break
                    yield answers.candidate(item, rank)
            finally:
                await answer.aclose()


@dataclass(frozen=True, slots=True)
class PluginCritic:
    code: UserCode

    def __post_init__(self) -> None:
        if not self.code.has("value"):
            self.code.require_function("goals", method="value")

    async def value(self, goals: tuple[str, ...], usage: Usage) -> float:
        with self.code.blamed():
            if self.code.has("value"):
                return answers.number(await settled(self.code.object.value(goals, usage)))
            return answers.number(await self.code.call((_as_one(goals),), usage))


@dataclass(frozen=True, slots=True)
class PluginOrder:
    code: UserCode

    def __post_init__(self) -> None:
        if not self.code.has("priorities"):
            self.code.require_function("goals", "logp", "depth", method="priorities")

    async def priorities(
        self, session: Session, entries: Sequence[FrontierEntry], usage: Usage
    ) -> list[float]:
        code = self.code
        with code.blamed():
            if code.has("priorities"):
                found = await settled(code.object.priorities(session, entries, usage))
                if not hasattr(found, "__len__") or len(found) != len(entries):
                    raise answers.wrong(found, f"a list of {len(entries)} numbers")
            else:
                found = [
                    await code.call((_as_one(await e.goals(session)), e.logp, e.depth), usage)
                    for e in entries
                ]
            return [answers.number(priority) for priority in found]


@dataclass(frozen=True, slots=True)
class PluginStrategy:
    code: UserCode

    def __post_init__(self) -> None:
        self.code.require_function("search")
        if not self.code.is_async:
            raise InputError(f"--strategy {self.code.name}: it must be written with `async def`")

    async def __call__(self, search: ProofSearch) -> None:
        with self.code.blamed():
            await self.code.object(search)


@dataclass(frozen=True, slots=True)
class PluginPlanner:
    code: UserCode

    def __post_init__(self) -> None:
        if not self.code.has("plan"):
            self.code.require_function("problem", "progress", method="plan")

    async def plan(
        self,
        session: Session,
        problem: Problem,
        progress: PlanProgress,
        random: Random,
        usage: Usage,
    ) -> list[str]:
        code = self.code
        with code.blamed():
            if code.has("plan"):
                steps = await settled(code.object.plan(session, problem, progress, random, usage))
            else:
                steps = await code.call((problem, progress), usage)
            return answers.texts(steps, "a step such as `have h : a ≤ b`")
