"""The tactics that `--tactic` adds."""

from collections.abc import Iterator

from tacwright.builtin.context import PATIENT, RuleContext, Suggestion
from tacwright.builtin.registry import Pack

PACK = Pack("user", "The user's own tactics.")


@PACK.rule("user-tactic", 0.5, "Tries each tactic given with --tactic, in the order given.")
def _user_tactics(context: RuleContext) -> Iterator[Suggestion]:
    for rank, tactic in enumerate(context.user_tactics):
        again = context.times_applied("user-tactic", about=tactic)
        cost = min(0.05 * rank, 0.4) + 0.5 * again
        yield Suggestion(cost, tactic, 4 * PATIENT, 0.5, "rule user-tactic", about=tactic)
