"""Merges the rules' ideas into one stream of tactics, cheapest first."""

import math
from collections.abc import AsyncGenerator
from contextlib import aclosing
from dataclasses import dataclass, replace
from random import Random
from weakref import WeakKeyDictionary

from tacwright.core.goal import Barred, Goal
from tacwright.core.printed import parse_goal
from tacwright.core.states import Candidate, Session, State
from tacwright.core.usage import Usage
from tacwright.models.builtin.borrowed import Habits
from tacwright.models.builtin.closers import available_tactics, closers
from tacwright.models.builtin.lemmas import CHEAPEST, with_lemmas
from tacwright.models.builtin.numbers import numbers
from tacwright.models.builtin.ranking import Ranking, fitted
from tacwright.models.builtin.scene import Idea, Scene
from tacwright.models.builtin.structure import structure

RETRIEVED = 48
PRECEDENTS = 16
_LEAST_STEP = 0.1
"""A search would follow steps that cost nothing for ever."""


@dataclass(slots=True)
class _Setting:
    """What holds for all states of one problem."""

    tactics: frozenset[str]
    barred: Barred
    root: Goal
    habits: Habits | None = None
    """Read with the first lemmas, which an easy problem never needs."""


class BuiltinPolicy:
    """With a `temperature` above 0 it draws its tactics at random, without repeats."""

    def __init__(
        self, temperature: float = 0.0, *, borrow: bool = True, ranking: Ranking | None = None
    ) -> None:
        self._temperature = temperature
        self._borrow = borrow
        self._ranking = ranking or fitted()
        self._settings: WeakKeyDictionary[Session, _Setting] = WeakKeyDictionary()

    async def propose(
        self, session: Session, state: State, random: Random, usage: Usage
    ) -> AsyncGenerator[Candidate, None]:
        async with aclosing(self.ideas(session, state, random)) as ideas:
            async for scene, idea in ideas:
                yield candidate(scene, idea)

    async def ideas(
        self, session: Session, state: State, random: Random
    ) -> AsyncGenerator[tuple[Scene, Idea], None]:
        goal = await session.describe(state)
        if session not in self._settings:
            tactics, barred = await available_tactics(session), await session.barred()
            self._settings[session] = _Setting(tactics, barred, goal)
        setting = self._settings[session]
        printed = parse_goal((await session.goals(state))[0])
        scene = Scene(goal, setting.tactics, setting.barred, state.path, printed, setting.root.size)

        borrowed = [*setting.habits.ideas(scene)] if setting.habits else []
        ruled = [*closers(scene), *structure(scene), *numbers(scene)]
        ideas = self._ordered(scene, ruled + borrowed, random)
        while ideas and ideas[0].cost < CHEAPEST:
            yield scene, ideas.pop(0)
        if setting.habits is None:
            found = await session.precedents(session.root, PRECEDENTS) if self._borrow else ()
            setting.habits = Habits(found, setting.root)
        lemmas = await session.retrieve(state, RETRIEVED)
        later = [*with_lemmas(scene, lemmas, self._ranking, setting.habits.cited)]
        later += () if borrowed else setting.habits.ideas(scene)
        for idea in sorted(ideas + self._ordered(scene, later, random), key=_cost):
            yield scene, idea if idea.cost >= CHEAPEST else replace(idea, cost=CHEAPEST)

    def _ordered(self, scene: Scene, ideas: list[Idea], random: Random) -> list[Idea]:
        ideas = [*self._ranking.corrected(scene, ideas)]
        if self._temperature:
            # Sorting by Gumbel noise is sampling without replacement.
            noise = (math.log(random.expovariate(1.0)) for _ in ideas)
            ideas = [
                replace(idea, cost=max(0.0, idea.cost + self._temperature * shift))
                for idea, shift in zip(ideas, noise, strict=True)
            ]
        return sorted(ideas, key=_cost)


def candidate(scene: Scene, idea: Idea) -> Candidate:
    tactic, detour = scene.with_names(idea.tactic), max(idea.detour, _LEAST_STEP - idea.cost)
    return Candidate(tactic, -idea.cost - _handicap(scene), idea.heartbeats, detour)


def _cost(idea: Idea) -> float:
    return idea.cost


def _handicap(scene: Scene) -> float:
    """A cost on every tactic of a goal that looks like a wrong turn."""
    if scene.goal.shape == "false" and not scene.facts:
        return 10.0
    return max(0.0, math.log((scene.goal.size + 6) / (scene.root_size + 6)) - 0.4)
