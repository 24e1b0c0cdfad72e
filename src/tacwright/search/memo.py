"""Results that the passes at one problem share."""

import asyncio
from collections import OrderedDict, defaultdict
from collections.abc import Awaitable, Callable
from dataclasses import replace

from tacwright.core.outcomes import Outcome, Verdict
from tacwright.core.states import Failure, State, Step, TacticBudget

_Key = tuple[State, str, bool]


class Memo:
    def __init__(self, capacity: int = 200_000, *, charged: bool = False) -> None:
        self.charged = charged
        """Whether a result takes as much of a pass's time as it first did, for unbiased figures."""
        self._capacity = capacity
        self._steps: OrderedDict[_Key, tuple[Step, TacticBudget]] = OrderedDict()
        self._verdicts: dict[tuple[State, str], Verdict] = {}
        self._checking: defaultdict[tuple[State, str], asyncio.Lock] = defaultdict(asyncio.Lock)

    def recall(
        self, state: State, tactic: str, budget: TacticBudget, apart: bool = False
    ) -> Step | None:
        """The known result, unless it is a time-out under a smaller budget than this one."""
        known = self._steps.get((state, tactic, apart))
        if known is None:
            return None
        step, spent = known
        if step.failure is Failure.HEARTBEATS and budget.heartbeats > spent.heartbeats:
            return None
        if step.failure is Failure.TIMEOUT and budget.seconds > spent.seconds:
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
        self._steps[state, tactic, apart] = step, budget
        if len(self._steps) > self._capacity:
            self._steps.popitem(last=False)

    async def check_once(
        self, root: State, proof: str, check: Callable[[], Awaitable[Verdict]]
    ) -> tuple[Verdict, bool]:
        """The verdict on a whole proof, and whether it was known already."""
        async with self._checking[root, proof]:
            if known := self._verdicts.get((root, proof)):
                return known, True
            verdict = await check()
            if verdict.outcome not in (Outcome.CRASHED, Outcome.UNAUDITED):
                self._verdicts[root, proof] = verdict
            return verdict, False
