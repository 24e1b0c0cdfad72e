"""Brief tries at showing a subgoal false. They only ever steer a plan."""

import itertools
import re
from collections.abc import Iterator
from random import Random

from tacwright.core.goal import Goal, Hypothesis
from tacwright.core.printed import parse_goal
from tacwright.core.states import Session, State, TacticBudget
from tacwright.planning.subgoal import untagged
from tacwright.search.attempt import Timer

_NEGATE = "refine no_implicit_lambda% ((?_ : ∀ p : Prop, Not p → p) _ ?_)"
"""Leaves a goal that nobody wants, and then the negation of the goal that there was."""
_ROUNDS, _TESTING_SECONDS = 8, 0.3
"""For the tester: rounds for each trial that is asked for, and its time in all."""
_HEARTBEATS = 5_000
_MOST_VARIABLES = 8
_DRAWN = 100
_SIGNED = ("0", "1", "-1", "2", "-2", "3", "10")
_FRACTIONS = ("0", "1", "-1", "2", "1 / 2", "-2", "3", "10")
_VALUES = {
    "Nat": ("0", "1", "2", "3", "4", "5", "7", "10"),
    "Int": _SIGNED,
    "Rat": _FRACTIONS,
    "Real": _FRACTIONS,
}
_LISTS = ("[]", "[0]", "[1]", "[0, 1]", "[1, 0]", "[1, 1]", "[2, 0, 1]")
_NUMBER_LIST = re.compile(r"List (Nat|Int|ℕ|ℤ)")


async def counterexample(
    session: Session, state: State, trials: int, timer: Timer, *, tests: bool = False
) -> str | None:
    """Says for which values the hypotheses hold and the target does not, if some small ones do."""
    if tests:
        seconds = min(timer.left, _TESTING_SECONDS)
        trial = await session.explorer.test(state, _ROUNDS * trials, seconds)
        if trial.counterexample and trial.counterexample.sure:
            return str(trial.counterexample)
        if trial.passed >= trials:
            return None
    # What the tester cannot evaluate, such as the reals, may still yield to tactics.
    lean = _Steps(session, timer)
    goal = await session.describe(state)
    if goal.shape == "forall":
        state = await lean.last(state, "intros") or state
        goal = await session.describe(state)
    if goal.hidden:
        state = await lean.last(state, f"rename_i {' '.join(goal.hidden)}") or state
    variables = _variables(goal, (await session.goals(state))[0])
    ranges = list(variables.values())
    if not all(ranges) or len(variables) > _MOST_VARIABLES:
        return None
    facts = [h.name for h in goal.hypotheses if h.shape != "variable"]
    reverts = [f"revert {' '.join(names)}" for names in (facts, list(variables)) if names]
    negation = await lean.last(state, "\n".join([*reverts, _NEGATE]))
    # Hypotheses that stay behind could be absurd, and would then refute anything.
    if negation is None or parse_goal((await session.goals(negation))[0]).hypotheses:
        return None
    closers = " | ".join(f"({closer}; done)" for closer in await lean.evaluators(negation, goal))
    for values in itertools.islice(_assignments(ranges), trials):
        instance = " ".join(["@claim", *(f"({value})" for value in values)])
        if await lean.closes(
            negation, f"exact fun claim => absurd ({instance}) (by first | {closers})"
        ):
            pairs = [f"{name} = {value}" for name, value in zip(variables, values, strict=True)]
            return f"it fails for {', '.join(pairs)}" if pairs else "Lean proved its negation"
    return None


async def contradicts(session: Session, state: State, timer: Timer) -> bool:
    """Whether the hypotheses give its negation. If they are absurd it may still be provable."""
    lean = _Steps(session, timer)
    negation = await lean.last(state, _NEGATE)
    if negation is None:
        return False
    simp = _simp(await session.describe(state), "simp_all")
    for closer in ("omega", "decide", f"intro _; {simp}", "grind", "intro _; nlinarith"):
        if await lean.closes(negation, closer):
            return True
    return False


class _Steps:
    def __init__(self, session: Session, timer: Timer) -> None:
        self._session, self._timer = session, timer

    async def _run(self, state: State, tactic: str) -> tuple[State, ...] | None:
        if self._timer.left <= 0:
            return None
        budget = TacticBudget(_HEARTBEATS, min(TacticBudget().seconds, self._timer.left))
        step = await self._session.run(state, tactic, budget, apart=True)
        return None if step.failure else step.states

    async def last(self, state: State, tactic: str) -> State | None:
        states = await self._run(state, tactic)
        return states[-1] if states else None

    async def closes(self, state: State, tactic: str) -> bool:
        return await self._run(state, tactic) == ()

    async def evaluators(self, state: State, goal: Goal) -> list[str]:
        has_mathlib = await self.last(state, "first | skip | norm_num")
        return ["decide", _simp(goal, "norm_num" if has_mathlib else "simp")]


def _simp(goal: Goal, tactic: str) -> str:
    own = [definition.name for definition in goal.definitions if definition.own]
    return f"{tactic} [{', '.join(own)}]" if own else tactic


def _variables(goal: Goal, printed: str) -> dict[str, tuple[str, ...]]:
    """In the order of the context, each with the values to try."""
    described = {h.name: h for h in goal.hypotheses if h.shape == "variable"}
    return {
        name: _values(described[name], kind) if name in described else ("True", "False")
        for names, kind in parse_goal(untagged(printed)).hypotheses
        for name in names.split()
        if name in described or kind == "Prop"
    }


def _values(variable: Hypothesis, kind: str) -> tuple[str, ...]:
    """Small values of its type, the smallest first; none if the type is not understood."""
    if known := _VALUES.get(variable.head):
        return known
    if _NUMBER_LIST.fullmatch(kind):
        return _LISTS
    leaves = [f".{c.name}" for c in variable.constructors if not c.fields]
    built = [
        " ".join([f".{c.name}", *(leaves[0] if f.recursive else filler for f in c.fields)])
        for filler in ("default", "1")
        for c in variable.constructors
        if c.fields and (leaves or not any(f.recursive for f in c.fields))
    ]
    return tuple(dict.fromkeys([*leaves, *built]))


def _assignments(ranges: list[tuple[str, ...]]) -> Iterator[tuple[str, ...]]:
    """The smallest lead, and then take turns with random ones, which meet more hypotheses."""
    corner = itertools.product(*(range(min(len(values), 3)) for values in ranges))
    smallest, random = sorted(corner, key=sum)[:_DRAWN], Random(0)
    drawn = [tuple(random.randrange(len(values)) for values in ranges) for _ in range(_DRAWN)]
    mixed = itertools.chain.from_iterable(zip(smallest[4:], drawn, strict=False))
    for places in dict.fromkeys([*smallest[:4], *mixed, *drawn]):
        yield tuple(values[at] for values, at in zip(ranges, places, strict=True))
