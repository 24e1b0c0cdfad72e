"""`tacwright verify`."""

from __future__ import annotations

import textwrap
from collections import Counter
from collections.abc import AsyncGenerator
from contextlib import aclosing
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from tacwright.cli.flags import Json, command, flags_of
from tacwright.cli.interrupts import until_interrupted
from tacwright.cli.output import ExitStatus, print_json, rate_text, summary, tell
from tacwright.core.errors import InputError
from tacwright.core.outcomes import Outcome
from tacwright.core.settings import VerifySettings

if TYPE_CHECKING:
    from tacwright.evaluation.verify import Verified


@command(
    "verify proofs.jsonl --json > verdicts.jsonl",
    "all proved",
    "some not",
    flags=flags_of(VerifySettings),
)
def verify(
    file: Annotated[
        Path,
        typer.Argument(metavar="FILE", help="JSON Lines, JSON, CSV, Parquet or Lean; or a folder."),
    ],
    as_json: Json = False,
    replies: Annotated[
        bool, typer.Option("--replies", help="Take each proof from a model's whole reply.")
    ] = False,
    against: Annotated[
        str | None,
        typer.Option(
            "--against",
            metavar="ORIGINAL",
            help="Check that FILE solves this task unchanged: a file, a folder or a git revision.",
        ),
    ] = None,
    **flags: Any,
) -> ExitStatus:
    """A record has `id`, `header`, `formal_statement` and `proof`, or `code`."""
    from tacwright.datasets.records import read_records
    from tacwright.datasets.theories import read_claims
    from tacwright.evaluation.against.run import verify_against
    from tacwright.evaluation.estimates import SampleTally
    from tacwright.evaluation.verify import verify_claims, verify_records

    settings = VerifySettings.checked(**flags)
    if settings.isabelle and replies:
        raise InputError("--replies is for Lean, and cannot go with --isabelle")
    if against is not None and replies:
        raise InputError("--replies is for records, and cannot go with --against")
    verdicts: AsyncGenerator[Verified, None]
    if against is not None:
        verdicts = verify_against(file, against, settings, tell)
    elif settings.isabelle:
        verdicts = verify_claims(read_claims(file), settings, tell)
    else:
        verdicts = verify_records(read_records(file, replies=replies), file, settings, tell)
    outcomes: Counter[Outcome] = Counter()
    samples = SampleTally()
    causes: set[str] = set()

    async def report() -> None:
        async with aclosing(verdicts) as results:
            async for result in results:
                outcomes[result.outcome] += 1
                samples.add(result.problem, result.outcome)
                if result.input_error:
                    # An import that is missing for one record is often missing for thousands.
                    cause = result.input_error.rpartition(": ")[2]
                    if result.outcome is Outcome.SKIPPED or cause not in causes:
                        tell(f"error: {result.input_error}")
                    causes.add(cause)
                (_print_json if as_json else _print_plain)(result)

    finished = until_interrupted(report())
    rates = [f"pass@{k:<4} {rate_text(asdict(rate))}" for k, rate in samples.pass_at_k().items()]
    total = summary(outcomes, "record" if against is None else "declaration")
    if as_json:
        # Scripts take the last line of standard error for the summary.
        tell(" ".join("; ".join([total, *rates]).split()))
    else:
        print(total, *rates, sep="\n")
    if not finished:
        tell("Interrupted; later records were not checked.")
        return ExitStatus.INTERRUPTED
    if causes:
        return ExitStatus.BAD_INPUT
    return ExitStatus.OK if outcomes.keys() == {Outcome.PROVED} else ExitStatus.SOME_NOT


def _print_json(result: Verified) -> None:
    print_json(
        {
            "id": result.id,
            "valid": result.valid,
            "outcome": result.outcome,
            "detail": result.detail,
            "axioms": result.axioms,
            "seconds": round(result.seconds, 4),
            "lean_version": result.lean_version,
            **_of_declaration(result),
        }
    )


def _of_declaration(result: Verified) -> dict[str, object]:
    from tacwright.evaluation.against.run import VerifiedDeclaration

    if not isinstance(result, VerifiedDeclaration):
        return {}
    return {
        "file": result.file,
        "line": result.line,
        "differences": [{"name": name, "detail": text} for name, text in result.differences],
        "filled": [{"name": name, "value": text} for name, text in result.filled],
    }


def _print_plain(result: Verified) -> None:
    from tacwright.evaluation.against.run import VerifiedDeclaration

    title, remarks = f"{result.id}", ["" if result.input_error else result.detail.rstrip()]
    if isinstance(result, VerifiedDeclaration) and result.id != result.file:
        title = f"{result.file}{f':{result.line}' if result.line else ''}: {title}"
        remarks += [f"a hole in `{name}` is filled with: {text}" for name, text in result.filled]
    print(f"{title}: {result.outcome}", flush=True)
    for remark in filter(None, remarks):
        print(textwrap.indent(remark, "    "), flush=True)
