"""`tacwright verify`."""

from __future__ import annotations

import textwrap
from collections import Counter
from contextlib import aclosing
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from tacwright.cli.flags import Json, command, flags_of
from tacwright.cli.interrupts import until_interrupted
from tacwright.cli.output import Status, print_json, summary, tell
from tacwright.core.outcomes import Outcome
from tacwright.core.settings import Settings

if TYPE_CHECKING:
    from tacwright.evaluation.verify import Verified


@command(
    "verify proofs.jsonl --json > verdicts.jsonl",
    "all proved",
    "some not",
    flags=flags_of(Settings),
)
def verify(
    file: Annotated[
        Path, typer.Argument(metavar="FILE", help="JSON Lines, JSON, Parquet or Lean; or a folder.")
    ],
    as_json: Json = False,
    **flags: Any,
) -> Status:
    """Audit proofs. A record has `id`, `header`, `formal_statement` and `proof`, or `code`."""
    from tacwright.datasets.records import read_records
    from tacwright.datasets.theories import read_claims
    from tacwright.evaluation.verify import verify_claims, verify_records

    settings = Settings.checked(**flags)
    if settings.isabelle:
        verdicts = verify_claims(read_claims(file), settings, tell)
    else:
        verdicts = verify_records(read_records(file), file, settings, tell)
    outcomes: Counter[Outcome] = Counter()
    causes: set[str] = set()

    async def report() -> None:
        async with aclosing(verdicts) as results:
            async for result in results:
                outcomes[result.outcome] += 1
                if result.input_error:
                    # An import that is missing for one record is often missing for thousands.
                    cause = result.input_error.rpartition(": ")[2]
                    if result.outcome is Outcome.SKIPPED or cause not in causes:
                        tell(f"error: {result.input_error}")
                    causes.add(cause)
                (_print_json if as_json else _print_plain)(result)

    finished = until_interrupted(report())
    (tell if as_json else print)(summary(outcomes, "record"))
    if not finished:
        tell("Interrupted; later records were not checked.")
        return Status.INTERRUPTED
    if causes:
        return Status.BAD_INPUT
    return Status.OK if outcomes.keys() == {Outcome.PROVED} else Status.SOME_NOT


def _print_json(result: Verified) -> None:
    print_json(
        {
            "id": result.id,
            "valid": result.valid,
            "outcome": result.outcome,
            "detail": result.detail,
            "axioms": result.axioms,
            "seconds": round(result.seconds, 4),
        }
    )


def _print_plain(result: Verified) -> None:
    print(f"{result.id}: {result.outcome}", flush=True)
    if result.detail and not result.input_error:
        print(textwrap.indent(result.detail.rstrip(), "    "), flush=True)
