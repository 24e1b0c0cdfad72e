"""The `verify` tool."""

from tacwright.core.defaults import VERIFY_SECONDS
from tacwright.core.errors import InputError
from tacwright.core.outcomes import Verdict
from tacwright.datasets.records import Malformed, Record, judge, parse_record
from tacwright.lean.audit import audit_text
from tacwright.lean.pool import ImportFailure
from tacwright.server.mcp.calls import ToolCall
from tacwright.server.mcp.results import VerifyResult
from tacwright.server.mcp.workspace import Workspace

_FORMS = [
    {"file"},
    {"code"},
    {"formal_statement", "proof"},
    {"header", "formal_statement", "proof"},
]


async def verify(
    workspace: Workspace, call: ToolCall, fields: dict[str, str], timeout: float | None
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
    pool, context = await workspace.lean(
        settings, source.path if source else None, record.trusted + record.untrusted
    )
    call.activity = "auditing"
    if record.is_proof:
        # A header and a statement would be trusted to run, and these are the caller's.
        if (guarded := context.guarded()) is None:
            raise InputError("the REPL back end cannot guard a statement; give it all as `code`")
        context = guarded

    async def audit(laid: Record) -> Verdict:
        return await audit_text(
            pool,
            context,
            trusted=laid.trusted,
            untrusted=laid.untrusted,
            is_proof=laid.is_proof,
            allow_native=settings.allow_native,
            seconds=timeout or VERIFY_SECONDS,
        )

    try:
        verdict = await judge(record, audit)
    except ImportFailure as error:
        raise InputError(f"{record.place}: {error}") from None
    return VerifyResult(
        valid=verdict.valid,
        outcome=verdict.outcome,
        detail=verdict.detail.removesuffix(" (--timeout)"),
        axioms=list(verdict.axioms),
        seconds=round(verdict.seconds, 3),
        lean_version=verdict.lean_version,
        notes=call.notes,
    )
