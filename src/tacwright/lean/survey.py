"""The audit of each command of a file, which goes on after those that fail.

The text is trusted to run. What has a `sorry`, or rests on one or on an error, is `conditional`.
A survey raises `LeanFailure` if it is not done in time, and `MissingPart` on the REPL.
"""

from contextlib import suppress

from tacwright.core.defaults import VERIFY_SECONDS
from tacwright.core.errors import LeanFailure
from tacwright.core.outcomes import CommandVerdict, Verdict
from tacwright.core.settings import Settings
from tacwright.lean.audit import Allowances, read_verdict, wire_setup
from tacwright.lean.document import Document
from tacwright.lean.header import import_header
from tacwright.lean.locate import Context
from tacwright.lean.pool import Pool
from tacwright.lean.process import MissingPart


async def survey(
    pool: Pool, context: Context, text: str, *, allow_native: bool, seconds: float
) -> tuple[CommandVerdict, ...]:
    allow = Allowances(allow_native, sorried=True).wire()
    request = {"op": "survey", "setup": wire_setup(context), "text": text, "allow": allow}
    async with pool.lease(context, import_header(text)) as worker:
        reply = await worker.persist(lambda: worker.call(request, seconds))
    entries = ({**one, "verdict": read_verdict(one["verdict"])} for one in reply["entries"])
    return tuple(CommandVerdict(**entry) for entry in entries)


async def failures_in(
    pool: Pool, context: Context, text: str, *, allow_native: bool, seconds: float
) -> tuple[CommandVerdict, ...]:
    """The commands that are not proved. Empty if they cannot be told, in place of an error."""
    with suppress(LeanFailure, MissingPart):
        entries = await survey(pool, context, text, allow_native=allow_native, seconds=seconds)
        return tuple(entry for entry in entries if not entry.verdict.valid)
    return ()


async def survey_version(
    document: Document, text: str, settings: Settings, seconds: float
) -> tuple[CommandVerdict, ...]:
    """Of another version of a document, from its start. `seconds` is what that is known to take."""
    limit = 5 * VERIFY_SECONDS + 4 * seconds
    return await survey(
        document.pool, document.context, text, allow_native=settings.allow_native, seconds=limit
    )


async def survey_command(document: Document, command: int, settings: Settings) -> Verdict | None:
    """None if it has no fault and claims nothing."""
    allow = Allowances(settings.allow_native, sorried=True).wire()
    wire = (await document.ask(command, {"op": "survey_command", "allow": allow}))["verdict"]
    return read_verdict(wire) if wire else None
