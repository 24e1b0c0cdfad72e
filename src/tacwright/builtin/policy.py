"""Merges the rules' suggestions into one stream of tactics, cheapest first."""

import math
from collections.abc import AsyncGenerator
from contextlib import aclosing
from dataclasses import dataclass, replace
from random import Random
from weakref import WeakKeyDictionary

from tacwright.builtin.borrowed import ProofReuse
from tacwright.builtin.closers import available_tactics, closers
from tacwright.builtin.context import RuleContext, Suggestion
from tacwright.builtin.lemmas import CHEAPEST, with_lemmas
from tacwright.builtin.numbers import numbers
from tacwright.builtin.ranking import Ranking, fitted
from tacwright.builtin.structure import structure
from tacwright.core.goal import Barred, Goal
from tacwright.core.printed import parse_goal
from tacwright.core.states import Candidate, Session, State
from tacwright.core.usage import Usage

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
    reuse: ProofReuse | None = None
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
        async with aclosing(self.suggestions(session, state, random)) as suggestions:
            async for context, suggestion in suggestions:
                yield candidate(context, suggestion)

    async def suggestions(
        self, session: Session, state: State, random: Random
    ) -> AsyncGenerator[tuple[RuleContext, Suggestion], None]:
        goal = await session.describe(state)
        if session not in self._settings:
            tactics, barred = await available_tactics(session), await session.barred()
            self._settings[session] = _Setting(tactics, barred, goal)
        setting = self._settings[session]
        printed = parse_goal((await session.goals(state))[0])
        context = RuleContext(
            goal, setting.tactics, setting.barred, state.path, printed, setting.root.size
        )

        borrowed = [*setting.reuse.suggestions(context)] if setting.reuse else []
        ruled = [*closers(context), *structure(context), *numbers(context)]
        suggestions = self._ordered(context, ruled + borrowed, random)
        while suggestions and suggestions[0].cost < CHEAPEST:
            yield context, suggestions.pop(0)
        if setting.reuse is None:
            found = await session.precedents(session.root, PRECEDENTS) if self._borrow else ()
            setting.reuse = ProofReuse(found, setting.root)
        lemmas = await session.retrieve(state, RETRIEVED)
        later = [*with_lemmas(context, lemmas, self._ranking, setting.reuse.cited)]
        later += () if borrowed else setting.reuse.suggestions(context)
        for suggestion in sorted(suggestions + self._ordered(context, later, random), key=_cost):
            yield (
                context,
                suggestion if suggestion.cost >= CHEAPEST else replace(suggestion, cost=CHEAPEST),
            )

    def _ordered(
        self, context: RuleContext, suggestions: list[Suggestion], random: Random
    ) -> list[Suggestion]:
        suggestions = [*self._ranking.corrected(context, suggestions)]
        if self._temperature:
            # Sorting by Gumbel noise is sampling without replacement.
            noise = (math.log(random.expovariate(1.0)) for _ in suggestions)
            suggestions = [
                replace(suggestion, cost=max(0.0, suggestion.cost + self._temperature * shift))
                for suggestion, shift in zip(suggestions, noise, strict=True)
            ]
        return sorted(suggestions, key=_cost)


def candidate(context: RuleContext, suggestion: Suggestion) -> Candidate:
    tactic, detour = (
        context.with_names(suggestion.tactic),
        max(suggestion.detour, _LEAST_STEP - suggestion.cost),
    )
    return Candidate(tactic, -suggestion.cost - _handicap(context), suggestion.heartbeats, detour)


def _cost(suggestion: Suggestion) -> float:
    return suggestion.cost


def _handicap(context: RuleContext) -> float:
    """A cost on every tactic of a goal that looks like a wrong turn."""
    if context.goal.shape == "false" and not context.facts:
        return 10.0
    return max(0.0, math.log((context.goal.size + 6) / (context.root_size + 6)) - 0.4)
