"""The `verify` tool."""

from dataclasses import replace
from functools import partial

from tacwright.core.defaults import VERIFY_SECONDS
from tacwright.core.errors import InputError
from tacwright.datasets.records import Malformed, Record, parse_record
from tacwright.lean.audit import audit_text
from tacwright.lean.pool import ImportFailure
from tacwright.server.mcp.calls import Call
from tacwright.server.mcp.results import VerifyResult
from tacwright.server.mcp.workspace import Workspace

_FORMS = [
    {"file"},
    {"code"},
    {"formal_statement", "proof"},
    {"header", "formal_statement", "proof"},
]


async def verify(
    workspace: Workspace, call: Call, fields: dict[str, str], timeout: float | None
) -> VerifyResult:
    """`fields` are `file`, or those of a record."""
    if set(fields) not in _FORMS:
        raise InputError(
            "give `file`; or `code`; or `formal_statement` and `proof`, with any `header`; "
            f"not {', '.join(f'`{name}`' for name in fields) or 'nothing'}"
        )
    source = await workspace.read(fields["file"]) if "file" in fields else None
    record = (
        Record(None, str(source.path), source.original, "", is_proof=False)
        if source
        else parse_record(fields, 1, "the text")
    )
    if isinstance(record, Malformed):
        raise InputError(record.cause)
    settings = workspace.settings(source.path if source else None)
    pool, context = await workspace.lean(settings, source)
    call.activity = "auditing"
    seconds = timeout or VERIFY_SECONDS
    audit = partial(audit_text, pool, context, allow_native=settings.allow_native, seconds=seconds)
    try:
        # A header and a statement would be trusted to run. These are the caller's, so they are
        # run that way only once the whole text has passed under the guard.
        whole = record.trusted + record.untrusted
        trusted, untrusted = (whole, "") if source else ("", whole)
        verdict = await audit(trusted=trusted, untrusted=untrusted, is_proof=False)
        if verdict.passed and record.is_proof:
            stated = await audit(trusted=record.trusted, untrusted=record.untrusted, is_proof=True)
            verdict = replace(stated, seconds=verdict.seconds + stated.seconds)
    except ImportFailure as error:
        raise InputError(f"{record.place}: {error}") from None
    return VerifyResult(
        valid=verdict.valid,
        outcome=verdict.outcome,
        detail=verdict.detail.removesuffix(" (--timeout)"),
        axioms=list(verdict.axioms),
        seconds=round(verdict.seconds, 3),
        notes=call.notes,
    )
