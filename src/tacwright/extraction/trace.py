"""Has a worker trace one file. How a proof is cut into steps is in `Walk.lean`."""

import secrets
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from tacwright.core.errors import InputError, LeanFailure
from tacwright.datasets.declarations import statement_from
from tacwright.datasets.fingerprint import statement_key
from tacwright.extraction.parts import LibraryEntry, Part
from tacwright.extraction.records import ExtractedTheorem, TacticStep
from tacwright.extraction.settings import ExtractSettings
from tacwright.extraction.sources import module_of
from tacwright.lean.audit import Allowances, wire_setup
from tacwright.lean.header import import_header
from tacwright.lean.locate import Context
from tacwright.lean.pool import Pool, Worker
from tacwright.lean.process import Cause, Reply, Unanswered
from tacwright.models.formats import state_text


async def trace_file(
    pool: Pool, context: Context, file: Path, text: str, stamp: str, settings: ExtractSettings
) -> Part:
    """Raises `InputError` or `LeanFailure` if Lean cannot get to the end of it."""
    async with pool.lease(context, import_header(text)) as worker:
        started = worker.cpu_seconds
        reports = await worker.persist(lambda: _reports(worker, context, text, settings))
        seconds = worker.cpu_seconds - started
    errors = [report["error"] for report in reports if report["error"]]
    return Part(
        stamp,
        tuple(_entries(reports, text.encode(), module_of(file, context), file)),
        Counter(reason for report in reports for reason in report["leftOut"]),
        len(errors),
        "{line}:{column}: {text}".format(**errors[0]).partition("\n")[0] if errors else "",
        seconds,
    )


async def _reports(
    worker: Worker, context: Context, text: str, settings: ExtractSettings
) -> list[Reply]:
    name = secrets.token_hex(8)
    opening = {"op": "document", "document": name, "setup": wire_setup(context), "text": text}
    request = {"op": "trace", "document": name, "allow": Allowances(settings.allow_native).wire()}
    reports: list[Reply] = []
    try:
        if "error" in (reply := await worker.call(opening, settings.timeout)):
            raise InputError(reply["error"])
        while not (reports and reports[-1]["isLast"]):
            reports.append((await worker.call(request, settings.timeout))["report"])
    except Unanswered as error:
        if error.cause is Cause.OUTSIDE:
            raise
        place = f"after line {reports[-1]['line']}" if reports else "at its start"
        flag = " (--timeout)" if error.cause is Cause.TIME else ""
        raise LeanFailure(f"in the command {place}: {error}{flag}") from None
    finally:
        worker.release("documents", name)
    return reports


def _entries(reports: list[Reply], data: bytes, module: str, file: Path) -> Iterator[LibraryEntry]:
    for index, report in enumerate(report for report in reports if report["name"]):
        name, start, traced = report["name"], report["start"], report["theorem"]
        if traced is None:
            yield LibraryEntry(name)
            continue
        column = len(data[data.rfind(b"\n", 0, start) + 1 : start].decode())
        statement = statement_from(data[start : traced["value"]].decode(), column)
        theorem = ExtractedTheorem(
            name=name,
            module=module,
            file=str(file),
            index=index,
            line=report["line"],
            split="",
            statement=statement,
            proof=traced["proof"],
            goal=traced["goal"],
            key=f"{int(traced['key']):016x}",
            replays=traced["replays"] and not any(step["refused"] for step in traced["steps"]),
            is_term=traced["isTerm"],
            context=traced["context"],
            lemmas=tuple(traced["lemmas"]),
        )
        yield LibraryEntry(
            name, theorem, _steps(name, traced), statement_key(statement, traced["written"])
        )


def _steps(name: str, traced: Reply) -> tuple[TacticStep, ...]:
    steps: list[TacticStep] = []
    for index, wire in enumerate(traced["steps"]):
        parent = None if wire["parent"] is None else steps[wire["parent"]]
        runs = not wire["refused"] and not (traced["usesOwn"] and wire["namesOwn"])
        steps.append(
            TacticStep(
                theorem=name,
                index=index,
                state=state_text(wire["goals"]),
                tactic=wire["tactic"],
                next_state=state_text(wire["after"]),
                before=(*parent.before, parent.tactic) if parent else (),
                parent=parent.index if parent else -1,
                split="",
                replays=runs and (parent is None or parent.replays),
            )
        )
    return tuple(steps)
