"""Results of (state, tactic), remembered across passes."""

from collections import OrderedDict

from tacwright.core.states import Failure, State, Step, TacticBudget


class Memo:
    def __init__(self, capacity: int = 200_000) -> None:
        self._capacity = capacity
        self._steps: OrderedDict[tuple[State, str], tuple[Step, TacticBudget]] = OrderedDict()

    def recall(self, state: State, tactic: str, budget: TacticBudget) -> Step | None:
        """The known result, unless it is a time-out under a smaller budget than this one."""
        known = self._steps.get((state, tactic))
        if known is None:
            return None
        step, spent = known
        if step.failure is Failure.HEARTBEATS and budget.heartbeats > spent.heartbeats:
            return None
        if step.failure is Failure.TIMEOUT and budget.seconds > spent.seconds:
            return None
        self._steps.move_to_end((state, tactic))
        return step

    def remember(self, state: State, tactic: str, budget: TacticBudget, step: Step) -> None:
        # A crash may be the machine's fault, and a lemma that is refused now may be proved later.
        if step.failure in (Failure.CRASH, Failure.REFUSED):
            return
        self._steps[state, tactic] = step, budget
        if len(self._steps) > self._capacity:
            self._steps.popitem(last=False)
