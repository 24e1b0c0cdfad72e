"""Results that the passes at one problem share."""

import asyncio
from collections import OrderedDict, defaultdict
from collections.abc import Awaitable, Callable
from dataclasses import replace

from tacwright.core.outcomes import FAILURES, Verdict
from tacwright.core.states import Failure, State, Step, TacticBudget

_Key = tuple[State, str, bool]


class Memo:
    def __init__(self, capacity: int = 200_000, *, charged: bool = False) -> None:
        self.charged = charged
        """Whether a result takes as much of a pass's time as it first did, for unbiased figures."""
        self._capacity = capacity
        self._steps: OrderedDict[_Key, tuple[tuple[Step, TacticBudget], ...]] = OrderedDict()
        """A result for each number of heartbeats with which the tactic has run."""
        self._verdicts: dict[tuple[State, str], Verdict] = {}
        self._checking: defaultdict[tuple[State, str], asyncio.Lock] = defaultdict(asyncio.Lock)

    def recall(
        self, state: State, tactic: str, budget: TacticBudget, apart: bool = False
    ) -> Step | None:
        """The known result, unless this budget could give another."""
        known = self._steps.get((state, tactic, apart), ())
        step = next((step for step, spent in known if self._holds(step, spent, budget)), None)
        if step is None:
            return None
        self._steps.move_to_end((state, tactic, apart))
        if self.charged and step.seconds > budget.seconds:
            return Step(tactic, (), Failure.TIMEOUT, "the time ran out", budget.seconds)
        # A policy may read a state's path, which must be this pass's own.
        return replace(step, states=tuple(replace(new, parent=state) for new in step.states))

    def remember(
        self, state: State, tactic: str, budget: TacticBudget, step: Step, apart: bool = False
    ) -> None:
        # A crash may be the machine's fault, and a lemma that is refused now may be proved later.
        if step.failure in (Failure.CRASH, Failure.REFUSED):
            return
        known = self._steps.get((state, tactic, apart), ())
        others = (pair for pair in known if pair[1].heartbeats != budget.heartbeats)
        self._steps[state, tactic, apart] = ((step, budget), *others)
        if len(self._steps) > self._capacity:
            self._steps.popitem(last=False)

    async def check_once(
        self, root: State, proof: str, check: Callable[[], Awaitable[Verdict]]
    ) -> Verdict:
        """The verdict on a whole proof, which only the first pass to come with it checks."""
        async with self._checking[root, proof]:
            if known := self._verdicts.get((root, proof)):
                return known
            verdict = await check()
            if verdict.outcome not in FAILURES:
                self._verdicts[root, proof] = verdict
            return verdict

    def _holds(self, step: Step, spent: TacticBudget, budget: TacticBudget) -> bool:
        if step.failure is Failure.TIMEOUT and budget.seconds > spent.seconds:
            return False
        if budget.heartbeats > spent.heartbeats:
            return step.failure is not Failure.HEARTBEATS
        # What a larger budget found is a gift that the pass would not have had alone.
        return budget.heartbeats == spent.heartbeats or not self.charged
