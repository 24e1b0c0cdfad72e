"""Checks a whole text to its end, for a caller that wants all of Lean's messages."""

import time
from dataclasses import dataclass, replace

from tacwright.core.errors import LeanFailure
from tacwright.core.outcomes import Outcome, Verdict
from tacwright.lean.audit import Allowances, read_verdict, wire_setup
from tacwright.lean.header import normalize
from tacwright.lean.locate import Context
from tacwright.lean.pool import Worker
from tacwright.lean.process import Cause, Reply, Unanswered


@dataclass(frozen=True, slots=True)
class SnippetReport:
    """Messages and sorries have the form that leanprover-community/repl gives them."""

    verdict: Verdict
    messages: tuple[Reply, ...] = ()
    """Lean's, and an error for each objection of the audit other than a `sorry`."""
    sorries: tuple[Reply, ...] = ()
    is_empty: bool = False
    """Whether the text fails only for having no declaration."""
    answered: bool = True
    """If not, Lean died or the time ran out, and there is only the verdict."""


async def check_snippet(
    worker: Worker, context: Context, text: str, *, allow_native: bool, seconds: float
) -> SnippetReport:
    """All of `text` is untrusted. Raises `ImportFailure`."""
    request = {
        "op": "snippet",
        "setup": wire_setup(context),
        "text": normalize(text),
        "allow": Allowances(native=allow_native).wire(),
    }
    async with worker.turn():
        started = time.monotonic() - worker.setup.seconds
        try:
            wire = (await worker.persist(lambda: worker.call(request, seconds)))["report"]
            messages, sorries = tuple(wire["messages"]), tuple(wire["sorries"])
            report = SnippetReport(
                read_verdict(wire["verdict"]), messages, sorries, wire["isEmpty"]
            )
        except LeanFailure as error:
            if isinstance(error, Unanswered) and error.cause is Cause.TIME:
                verdict = Verdict(Outcome.TIMEOUT, f"no verdict within {seconds:g} s")
            else:
                verdict = Verdict(Outcome.CRASHED, str(error))
            report = SnippetReport(verdict, answered=False)
        spent = time.monotonic() - worker.setup.seconds - started
        return replace(report, verdict=replace(report.verdict, seconds=spent))
