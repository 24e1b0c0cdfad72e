"""Scripts with errors or `sorry`s, run on one state of a session."""

from collections.abc import Awaitable, Callable
from contextlib import AbstractAsyncContextManager
from dataclasses import dataclass

from pydantic import TypeAdapter

from tacwright.core.defaults import HEARTBEATS
from tacwright.core.drafts import CheckedDraft
from tacwright.core.holes import Hole
from tacwright.core.outcomes import Verdict
from tacwright.core.outline import Fault, Outline
from tacwright.core.states import Session
from tacwright.lean.document import read_hole
from tacwright.lean.process import Reply, Unanswered

_OUTLINE = TypeAdapter(Outline)


@dataclass(frozen=True, slots=True)
class LeanDrafts:
    """Implements `Drafts`."""

    ask: Callable[[Reply, float], Awaitable[Reply]]
    """Gives an empty reply if the worker lacks the part."""
    enter: Callable[[Reply, bool], AbstractAsyncContextManager[Session]]
    """Opens a session on the gap that a request names, or on its negation."""
    audit: Callable[[str, float], Awaitable[Verdict]]

    async def check(self, script: str, seconds: float) -> CheckedDraft | None:
        try:
            reply = await self.ask({"op": "draft", **_running(script)}, seconds)
        except Unanswered as error:
            fault = Fault(0, len(script.encode()), f"Lean did not get through it: {error}")
            return CheckedDraft(Outline(False, (), (fault,)), ())
        if not reply:
            return None
        gaps = tuple(read_hole(0, wire) for wire in reply["holes"])
        return CheckedDraft(_OUTLINE.validate_python(reply), gaps)

    def open_gap(
        self, script: str, gap: Hole, site: int, *, negate: bool = False, explain: bool = False
    ) -> AbstractAsyncContextManager[Session]:
        request = {"op": "open_gap", **_running(script), "start": gap.start, "site": site}
        return self.enter(request | {"explain": explain}, negate)

    async def judge(self, script: str, seconds: float) -> Verdict:
        return await self.audit(script, seconds)


def _running(script: str) -> Reply:
    return {"tactic": script, "heartbeats": HEARTBEATS}
