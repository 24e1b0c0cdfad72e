"""The `verify` tool."""

import os
import time
from dataclasses import replace
from pathlib import Path

from tacwright.core.defaults import VERIFY_SECONDS
from tacwright.core.errors import InputError
from tacwright.core.outcomes import CommandVerdict, Outcome, Verdict
from tacwright.core.settings import Settings, VerifySettings
from tacwright.datasets.records import Malformed, Record, judge, parse_record
from tacwright.evaluation.against.run import verify_against
from tacwright.lean.audit import audit_text
from tacwright.lean.pool import ImportFailure
from tacwright.lean.survey import failures_in
from tacwright.server.calls import ToolCall
from tacwright.server.mcp.results import FailedDeclaration, VerifyResult
from tacwright.server.workspace import Workspace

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
    call.activity, assumes = "auditing", bool(call.choices.get("assume_sorried"))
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
            assume_sorried=assumes,
            seconds=timeout or VERIFY_SECONDS,
        )

    try:
        verdict = await judge(record, audit)
    except ImportFailure as error:
        raise InputError(f"{record.place}: {error}") from None
    failures: tuple[CommandVerdict, ...] = ()
    if source and verdict.outcome is Outcome.REJECTED:
        seconds, native = timeout or VERIFY_SECONDS, settings.allow_native
        failures = await failures_in(
            pool, context, source.text, allow_native=native, seconds=seconds
        )
    if assumes and failures and all(entry.verdict.passed for entry in failures):
        names = sorted({name for entry in failures for name in entry.verdict.assumes})
        verdict = replace(verdict, outcome=Outcome.CONDITIONAL, detail="", assumes=tuple(names))
    return VerifyResult(
        valid=verdict.valid,
        outcome=verdict.outcome,
        detail=verdict.detail.removesuffix(" (--timeout)"),
        axioms=list(verdict.axioms),
        seconds=round(verdict.seconds, 3),
        lean_version=verdict.lean_version,
        notes=call.notes,
        assumes=list(verdict.assumes),
        failures=[
            FailedDeclaration(
                declaration=one.declaration,
                line=one.line,
                outcome=one.verdict.outcome,
                detail=one.reason,
            )
            for one in failures
        ],
    )


async def compare(
    workspace: Workspace, call: ToolCall, name: str, against: str, timeout: float | None
) -> VerifyResult:
    """`verify` with `against`."""
    if "\0" in name + against:
        raise InputError("`file` or `against` has a NUL")
    path, started = Path(os.path.expanduser(name)).absolute(), time.monotonic()  # noqa: PTH111
    shared = workspace.settings(path).model_dump(include=set(Settings.model_fields))
    settings = VerifySettings.checked(**{**shared, "timeout": timeout or VERIFY_SECONDS})
    call.activity = "comparing with the original"
    results = [result async for result in verify_against(path, against, settings, call.note)]
    failed = [result for result in results if not result.valid]
    return VerifyResult(
        valid=not failed,
        outcome=(failed or results)[0].outcome,
        detail=f"{failed[0].id}: {failed[0].detail}" if failed else "",
        axioms=sorted({axiom for result in results for axiom in result.axioms}),
        seconds=round(time.monotonic() - started, 3),
        lean_version=results[0].lean_version,
        notes=call.notes,
        failures=[
            FailedDeclaration(
                declaration=str(r.id), line=r.line, outcome=r.outcome, detail=r.detail
            )
            for r in failed
        ],
    )
