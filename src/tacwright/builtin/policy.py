"""Merges the rules' suggestions into one stream of tactics, cheapest first."""

import math
from collections.abc import AsyncGenerator, Iterable
from contextlib import aclosing
from dataclasses import dataclass, field, replace
from random import Random
from weakref import WeakKeyDictionary

from tacwright.builtin.context import Hint, Retrieved, RuleContext, Suggestion
from tacwright.builtin.discovery.mechanisms import IMPORTED_PROOFS, PRUNING, TESTER, WIDE_RETRIEVAL
from tacwright.builtin.ranking import Ranking, shipped_ranking
from tacwright.builtin.registry import RULES, turned_off
from tacwright.builtin.rules.closers import available_tactics
from tacwright.builtin.rules.user import usable, usable_hints
from tacwright.core.errors import Notify
from tacwright.core.goal import Barred, Goal
from tacwright.core.states import Candidate, Session, State
from tacwright.core.usage import Usage

_RETRIEVED, _FURTHER = 48, 24
"""Lemmas for a state, and how many more it gets within `_WIDE_DEPTH` steps of the problem."""
_WIDE_DEPTH = 1
_NEIGHBOURS = 24
_BEFORE_RETRIEVAL = 1.0
"""A goal that yields to tactics that cost less than this needs no lemmas."""
_UNFOLDING = ("simp-definitions", "loop-to-list", "to-lists", "simp-theorems", "characters")
_SPLITTING = ("induction", "evidence", "compound", "loops")
_LEAST_STEP = 0.1
"""A search would follow steps that cost nothing for ever."""
_TESTING = (24, 0.5, 60_000)
"""Rounds, seconds and fuel, for one state. The fuel lasts about 25 ms of evaluation."""
_LOSSLESS = ("simplifiers", "induction", "splits", "unfolding")
"""The packs whose steps leave true goals true."""
_REWRITING = ("rewrite-lemma", "simp-lemmas", "simp-premises", "intro")
_VAIN_TESTS = 16
"""After so many in a row that refuted nothing, a problem's states are no longer tested."""


@dataclass(slots=True)
class _Problem:
    """What holds for all states of one problem."""

    tactics: frozenset[str]
    barred: Barred
    root: Goal
    user_tactics: tuple[str, ...]
    hints: tuple[Hint, ...]
    is_hard: bool = False
    """Whether the cheapest tactics have failed on some state. Until then, no index is built."""
    proposed: dict[tuple[State, str], Suggestion] = field(default_factory=dict)
    testable: bool | None = None
    """Whether its own goal passes tests, without which those of its states would tell nothing."""
    vain_tests: int = 0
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

    `without` names rules and packs to turn off. `tactics` and `hints` are the user's own, and
    `notify` is told of tactics that cannot be used. If it is `studied`, its candidates carry their
    features.
    """

    def __init__(
        self,
        temperature: float = 0.0,
        *,
        borrow: bool = True,
        ranking: Ranking | None = None,
        without: Iterable[str] = (),
        tactics: Iterable[str] = (),
        hints: Iterable[str] = (),
        notify: Notify = lambda _: None,
        studied: bool = False,
    ) -> None:
        self._temperature = temperature
        self._borrow, self._studied = borrow, studied
        self._ranking = ranking or shipped_ranking()
        self._tactics, self._hints, self._notify = tuple(tactics), tuple(hints), notify
        self._off = off = turned_off(without)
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
            hints = await usable_hints(session, self._hints, tactics)
            self._problems[session] = _Problem(tactics, barred, goal, own, hints)
        problem = self._problems[session]
        context = RuleContext(
            goal,
            problem.tactics,
            problem.barred,
            state.path,
            problem.applied(state),
            problem.user_tactics,
            session.name,
            hints=problem.hints,
        )
        problem.sizes[state] = goal.size
        bias = _credit(context, state) - _handicap(context, problem, state)
        async with aclosing(self._stream(session, state, context, random)) as stream:
            async for context, suggestion in stream:
                candidate = self._candidate(context, suggestion, bias)
                problem.proposed.setdefault((state, candidate.tactic), suggestion)
                yield context, suggestion, candidate

    async def lemmas(self, session: Session, state: State) -> Retrieved:
        """Those that it would draw on there, the likeliest first."""
        tactics, barred = await available_tactics(session), await session.barred()
        context = RuleContext(
            await session.describe(state), tactics, barred, (), theorem=session.name
        )
        context = await self._with_nearby(session, state, context)
        return (await self._with_lemmas(session, state, context)).retrieved

    async def _is_false(self, session: Session, state: State) -> bool:
        """Whether the step that led here was a wrong turn, as a counterexample shows."""
        problem = self._problems.get(session)
        if not (self._prunes and problem and state.parent and state.goal_count == 1):
            return False
        step = problem.proposed.get((state.parent, state.tactic))
        if step is None or RULES[step.rule].pack in _LOSSLESS or step.rule in _REWRITING:
            return False
        if problem.testable is None:
            root = await session.explorer.test(session.root, *_TESTING)
            problem.testable = root.passed > 0 and root.counterexample is None
        if not problem.testable or problem.vain_tests >= _VAIN_TESTS:
            return False
        found = (await session.explorer.test(state, *_TESTING)).counterexample
        is_false = found is not None and found.sure
        problem.vain_tests = 0 if is_false else problem.vain_tests + 1
        return is_false

    async def _stream(
        self, session: Session, state: State, context: RuleContext, random: Random
    ) -> AsyncGenerator[tuple[RuleContext, Suggestion], None]:
        problem, ready = self._problems[session], {"goal"}
        if problem.is_hard:
            context, ready = await self._with_nearby(session, state, context), {"goal", "nearby"}
        plain = self._suggested(context, ready)
        first = self._ordered(context, plain, random)
        while first and first[0].cost < _BEFORE_RETRIEVAL:
            yield context, first.pop(0)
        again = []
        if "nearby" not in ready:
            problem.is_hard, context = True, await self._with_nearby(session, state, context)
            # What the neighbours did bears on the tactics that are left.
            left = {(one.tactic, one.heartbeats) for one in first}
            first, again = [], [one for one in plain if (one.tactic, one.heartbeats) in left]
        context = await self._with_lemmas(session, state, context)
        waiting = {"nearby", "lemmas"} - ready
        if problem.wants_laws and any(rule.needs == "laws" for rule in self._rules):
            context, waiting = replace(context, laws=await session.laws(state)), {*waiting, "laws"}
        later = self._ordered(context, again + self._suggested(context, waiting), random)
        for one in sorted(first + later, key=_cost):
            late = max(one.cost, _BEFORE_RETRIEVAL)
            yield context, one.priced(late, one.cost + one.detour - late)

    async def _with_nearby(
        self, session: Session, state: State, context: RuleContext
    ) -> RuleContext:
        if not self._borrow:
            return context
        imported = IMPORTED_PROOFS not in self._off
        return replace(context, nearby=await session.nearby(state, _NEIGHBOURS, imported=imported))

    async def _with_lemmas(
        self, session: Session, state: State, context: RuleContext
    ) -> RuleContext:
        if not any(rule.needs == "lemmas" for rule in self._rules):
            return context
        wide = WIDE_RETRIEVAL not in self._off and len(context.path) < _WIDE_DEPTH
        count = _RETRIEVED + _FURTHER * wide
        lemmas = await session.retrieve(state, count, context.nearby, wide=wide)
        return replace(context, retrieved=self._ranking.ranked(context, lemmas))

    def _suggested(self, context: RuleContext, needs: set[str]) -> list[Suggestion]:
        rules = (rule for rule in self._rules if rule.needs in needs)
        return [suggestion for rule in rules for suggestion in rule.suggestions(context)]

    def _ordered(
        self, context: RuleContext, found: list[Suggestion], random: Random
    ) -> list[Suggestion]:
        suggestions = self._ranking.corrected(context, found, keep=self._studied)
        if self._temperature:
            # Sorting by Gumbel noise is sampling without replacement.
            noise = (math.log(random.expovariate(1.0)) for _ in suggestions)
            suggestions = [
                suggestion.priced(suggestion.cost + self._temperature * shift, suggestion.detour)
                for suggestion, shift in zip(suggestions, noise, strict=True)
            ]
        return sorted(suggestions, key=_cost)

    def _candidate(self, context: RuleContext, suggestion: Suggestion, bias: float) -> Candidate:
        cost = max(suggestion.cost, 0.0)
        return Candidate(
            context.with_names(suggestion.tactic),
            bias - cost,
            suggestion.heartbeats,
            max(suggestion.cost + suggestion.detour, _LEAST_STEP) - cost,
            suggestion.rule,
            suggestion.features if self._studied else None,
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
