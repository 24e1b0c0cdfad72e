"""Merges the rules' ideas into one stream of tactics, cheapest first."""

import math
from collections.abc import AsyncGenerator
from dataclasses import dataclass, replace
from random import Random
from weakref import WeakKeyDictionary

from tacwright.core.goal import Barred
from tacwright.core.printed import parse_goal
from tacwright.core.states import Candidate, Session, State
from tacwright.core.usage import Usage
from tacwright.models.builtin.closers import available_tactics, closers
from tacwright.models.builtin.lemmas import CHEAPEST, with_lemmas
from tacwright.models.builtin.numbers import numbers
from tacwright.models.builtin.scene import Idea, Scene
from tacwright.models.builtin.structure import structure

_RETRIEVED = 48


@dataclass(frozen=True, slots=True)
class _Setting:
    """What holds for all states of one problem."""

    tactics: frozenset[str]
    barred: Barred
    root_size: int


class BuiltinPolicy:
    """With a `temperature` above 0 it draws its tactics at random, without repeats."""

    def __init__(self, temperature: float = 0.0) -> None:
        self._temperature = temperature
        self._settings: WeakKeyDictionary[Session, _Setting] = WeakKeyDictionary()

    async def propose(
        self, session: Session, state: State, random: Random, usage: Usage
    ) -> AsyncGenerator[Candidate, None]:
        goal = await session.describe(state)
        if session not in self._settings:
            tactics, barred = await available_tactics(session), await session.barred()
            self._settings[session] = _Setting(tactics, barred, goal.size)
        setting = self._settings[session]
        printed = parse_goal((await session.goals(state))[0])
        scene = Scene(goal, setting.tactics, setting.barred, state.path, printed)
        handicap = _handicap(scene, setting.root_size)

        def candidate(idea: Idea) -> Candidate:
            tactic = scene.with_names(idea.tactic)
            return Candidate(tactic, -idea.cost - handicap, idea.heartbeats, idea.detour)

        ideas = self._ordered([*closers(scene), *structure(scene), *numbers(scene)], random)
        while ideas and ideas[0].cost < CHEAPEST:
            yield candidate(ideas.pop(0))
        retrieved = list(with_lemmas(scene, await session.retrieve(state, _RETRIEVED)))
        for idea in sorted(ideas + self._ordered(retrieved, random), key=_cost):
            yield candidate(replace(idea, cost=max(idea.cost, CHEAPEST)))

    def _ordered(self, ideas: list[Idea], random: Random) -> list[Idea]:
        if self._temperature:
            # Sorting by Gumbel noise is sampling without replacement.
            noise = (math.log(random.expovariate(1.0)) for _ in ideas)
            ideas = [
                replace(idea, cost=max(0.0, idea.cost + self._temperature * shift))
                for idea, shift in zip(ideas, noise, strict=True)
            ]
        return sorted(ideas, key=_cost)


def _cost(idea: Idea) -> float:
    return idea.cost


def _handicap(scene: Scene, root_size: int) -> float:
    """A cost on every tactic of a goal that looks like a wrong turn."""
    if scene.goal.shape == "false" and not scene.facts:
        return 10.0
    return max(0.0, math.log((scene.goal.size + 6) / (root_size + 6)) - 0.4)
