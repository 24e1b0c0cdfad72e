"""The tactics that `--tactic` adds."""

import textwrap
from collections.abc import Iterable, Iterator

from tacwright.builtin.context import PATIENT, RuleContext, Suggestion
from tacwright.builtin.registry import Pack
from tacwright.core.errors import Notify
from tacwright.core.states import Failure, Session, TacticBudget

PACK = Pack("user", "The user's own tactics.")


@PACK.rule("user-tactic", 0.5, "Tries each tactic given with --tactic, in the order given.")
def _user_tactics(context: RuleContext) -> Iterator[Suggestion]:
    for rank, tactic in enumerate(context.user_tactics):
        again = context.times_applied("user-tactic", about=tactic)
        cost = min(0.05 * rank, 0.4) + 0.5 * again
        yield Suggestion(cost, tactic, 4 * PATIENT, 0.5, "rule user-tactic", about=tactic)


async def usable(session: Session, tactics: Iterable[str], notify: Notify) -> tuple[str, ...]:
    """Those that Lean accepts here. A tactic may need an import that only some files have."""
    found = []
    for tactic in tactics:
        unrun = f"first\n| skip\n|\n{textwrap.indent(tactic, '  ')}"
        match (await session.run(session.root, unrun, TacticBudget())).failure:
            case None:
                found.append(tactic)
            case Failure.REFUSED:
                notify(f"--tactic {tactic!r}: a proof may not use it, so it is left out")
            case _:
                notify(f"--tactic {tactic!r}: it is left out wherever Lean cannot parse it")
    return tuple(found)
