"""Merges the rules' suggestions into one stream of tactics, cheapest first."""

import math
from collections.abc import AsyncGenerator, Iterable
from contextlib import aclosing
from dataclasses import dataclass, field, replace
from random import Random
from weakref import WeakKeyDictionary

from tacwright.builtin.borrowed import ProofReuse
from tacwright.builtin.context import RuleContext, Suggestion
from tacwright.builtin.discovery.mechanisms import PRUNING, TESTER
from tacwright.builtin.ranking import Ranking, fitted
from tacwright.builtin.registry import RULES, Rule, turned_off
from tacwright.builtin.rules.closers import available_tactics
from tacwright.builtin.rules.user import usable
from tacwright.core.errors import Notify
from tacwright.core.goal import Barred, Goal
from tacwright.core.states import Candidate, Session, State
from tacwright.core.usage import Usage

RETRIEVED = 48
PRECEDENTS = 16
_BEFORE_RETRIEVAL = 1.0
"""A goal that yields to tactics that cost less than this needs no lemmas."""
_UNFOLDING = ("simp-definitions", "loop-to-list", "to-lists", "simp-theorems", "characters")
_SPLITTING = ("induction", "evidence", "compound", "loops")
_LEAST_STEP = 0.1
"""A search would follow steps that cost nothing for ever."""
_TESTING = (24, 0.03)
"""Rounds and seconds, for one state."""
_LOSSLESS = ("simplifiers", "induction", "splits", "unfolding")
"""The packs whose steps leave true goals true."""


@dataclass(slots=True)
class _Problem:
    """What holds for all states of one problem."""

    tactics: frozenset[str]
    barred: Barred
    root: Goal
    user_tactics: tuple[str, ...]
    reuse: ProofReuse | None = None
    """Read with the first lemmas, which an easy problem never needs."""
    proposed: dict[tuple[State, str], Suggestion] = field(default_factory=dict)
    testable: bool | None = None
    """Whether its own goal passes tests, without which those of its states would tell nothing."""

    sizes: dict[State, int] = field(default_factory=dict)

    @property
    def is_about_programs(self) -> bool:
        """Whether it has definitions of the user's, and `grind` to reason about them."""
        return "grind" in self.tactics and any(d.own for d in self.root.definitions)

    @property
    def wants_laws(self) -> bool:
        """In Mathlib, retrieval has too many lemmas for each function, and does better alone."""
        return self.is_about_programs or ("grind" in self.tactics and "aesop" not in self.tactics)

    def growth(self, state: State) -> float:
        """The logarithm of how much larger a goal is than the problem, once that is unfolded."""
        size, usual = self.sizes[state], self.root.size
        while state.parent is not None:
            step = self.proposed.get((state.parent, state.tactic))
            if step and step.rule in _UNFOLDING:
                usual = max(self.root.size, self.sizes.get(state, 0))
            state = state.parent
        return math.log((size + 6) / (usual + 6))

    def applied(self, state: State) -> tuple[Suggestion, ...]:
        steps = []
        while state.parent is not None:
            steps.append(self.proposed.get((state.parent, state.tactic)))
            state = state.parent
        return tuple(step for step in reversed(steps) if step)


class BuiltinPolicy:
    """With a `temperature` above 0 it draws its tactics at random, without repeats.

    `without` names rules and packs to turn off, and `tactics` are the user's own. `notify` is
    told of those that cannot be used.
    """

    def __init__(
        self,
        temperature: float = 0.0,
        *,
        borrow: bool = True,
        ranking: Ranking | None = None,
        without: Iterable[str] = (),
        tactics: Iterable[str] = (),
        notify: Notify = lambda _: None,
    ) -> None:
        self._temperature = temperature
        self._borrow = borrow
        self._ranking = ranking or fitted()
        self._tactics, self._notify = tuple(tactics), notify
        off = turned_off(without)
        self._prunes = not off & {TESTER, PRUNING}
        self._rules = [rule for rule in RULES.values() if rule.suggest and rule.name not in off]
        self._problems: WeakKeyDictionary[Session, _Problem] = WeakKeyDictionary()

    async def propose(
        self, session: Session, state: State, random: Random, usage: Usage
    ) -> AsyncGenerator[Candidate, None]:
        async with aclosing(self.suggestions(session, state, random)) as suggestions:
            async for _, _, candidate in suggestions:
                yield candidate

    async def suggestions(
        self, session: Session, state: State, random: Random
    ) -> AsyncGenerator[tuple[RuleContext, Suggestion, Candidate], None]:
        """As `propose`, with what each candidate was made from."""
        if await self._is_false(session, state):
            return
        goal = await session.describe(state)
        if session not in self._problems:
            tactics, barred = await available_tactics(session), await session.barred()
            own = await usable(session, self._tactics, self._notify)
            self._problems[session] = _Problem(tactics, barred, goal, own)
        problem = self._problems[session]
        context = RuleContext(
            goal,
            problem.tactics,
            problem.barred,
            state.path,
            problem.applied(state),
            problem.user_tactics,
            problem.reuse,
        )
        problem.sizes[state] = goal.size
        bias = _credit(context, state) - _handicap(context, problem, state)
        async with aclosing(self._stream(session, state, context, random)) as stream:
            async for suggestion in stream:
                candidate = _candidate(context, suggestion, bias)
                problem.proposed.setdefault((state, candidate.tactic), suggestion)
                yield context, suggestion, candidate

    async def _is_false(self, session: Session, state: State) -> bool:
        """Whether the step that led here was a wrong turn, as a counterexample shows."""
        problem = self._problems.get(session)
        if not (self._prunes and problem and state.parent and state.goal_count == 1):
            return False
        step = problem.proposed.get((state.parent, state.tactic))
        if step is None or RULES[step.rule].pack in _LOSSLESS:
            return False
        if problem.testable is None:
            root = await session.explorer.test(session.root, *_TESTING)
            problem.testable = root.passed > 0 and root.counterexample is None
        if not problem.testable:
            return False
        found = (await session.explorer.test(state, *_TESTING)).counterexample
        return found is not None and found.sure

    async def _stream(
        self, session: Session, state: State, context: RuleContext, random: Random
    ) -> AsyncGenerator[Suggestion, None]:
        problem = self._problems[session]
        ready = ("goal", "precedents") if context.reuse else ("goal",)
        first = self._ordered(context, [r for r in self._rules if r.needs in ready], random)
        while first and first[0].cost < _BEFORE_RETRIEVAL:
            yield first.pop(0)
        if problem.reuse is None:
            found = await session.precedents(session.root, PRECEDENTS) if self._borrow else ()
            problem.reuse = ProofReuse(found, problem.root)
        waiting = [rule for rule in self._rules if rule.needs not in ready]
        wanted = any(rule.needs == "lemmas" for rule in waiting)
        lemmas = await session.retrieve(state, RETRIEVED) if wanted else ()
        retrieved = self._ranking.ranked(lemmas, problem.reuse.cited)
        context = replace(context, reuse=problem.reuse, retrieved=retrieved)
        if problem.wants_laws and any(rule.needs == "laws" for rule in waiting):
            context = replace(context, laws=await session.laws(state))
        else:
            waiting = [rule for rule in waiting if rule.needs != "laws"]
        for one in sorted(first + self._ordered(context, waiting, random), key=_cost):
            yield one if one.cost >= _BEFORE_RETRIEVAL else replace(one, cost=_BEFORE_RETRIEVAL)

    def _ordered(self, context: RuleContext, rules: list[Rule], random: Random) -> list[Suggestion]:
        found = (suggestion for rule in rules for suggestion in rule.suggestions(context))
        suggestions = [*self._ranking.corrected(context, found)]
        if self._temperature:
            # Sorting by Gumbel noise is sampling without replacement.
            noise = (math.log(random.expovariate(1.0)) for _ in suggestions)
            suggestions = [
                replace(suggestion, cost=max(0.0, suggestion.cost + self._temperature * shift))
                for suggestion, shift in zip(suggestions, noise, strict=True)
            ]
        return sorted(suggestions, key=_cost)


def _candidate(context: RuleContext, suggestion: Suggestion, bias: float) -> Candidate:
    return Candidate(
        context.with_names(suggestion.tactic),
        bias - suggestion.cost,
        suggestion.heartbeats,
        max(suggestion.detour, _LEAST_STEP - suggestion.cost),
        suggestion.rule,
    )


def _cost(suggestion: Suggestion) -> float:
    return suggestion.cost


def _handicap(context: RuleContext, problem: _Problem, state: State) -> float:
    """A cost on every tactic of a goal that looks like a wrong turn."""
    if context.goal.shape == "false" and not context.facts:
        return 10.0
    # In a proof about programs, most lemmas only restate a goal.
    restated = (
        (context.own_definitions or problem.is_about_programs)
        and state.parent
        and context.applied
        and RULES[context.applied[-1].rule].pack == "lemmas"
        and context.goal.size >= problem.sizes.get(state.parent, 0)
    )
    return max(0.0, problem.growth(state) - 0.4) + (1.2 if restated else 0.0)


def _credit(context: RuleContext, state: State) -> float:
    """A search comes to a case once those before it are proved, which speaks for the split."""
    if not context.applied or RULES[context.applied[-1].rule].pack not in _SPLITTING:
        return 0.0
    return min(0.3 * state.branch, 1.2)
