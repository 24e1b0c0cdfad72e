"""`tacwright verify`."""

from __future__ import annotations

import os
import textwrap
from collections import Counter
from collections.abc import AsyncGenerator
from contextlib import aclosing
from dataclasses import asdict, replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from tacwright.cli.annotations import annotation
from tacwright.cli.flags import Json, command, flags_of
from tacwright.cli.interrupts import until_interrupted
from tacwright.cli.output import ExitStatus, print_json, rate_text, summary, tell
from tacwright.core.errors import InputError
from tacwright.core.outcomes import CommandVerdict, Outcome
from tacwright.core.settings import VerifySettings
from tacwright.core.wording import counted

if TYPE_CHECKING:
    from tacwright.evaluation.baseline import Baseline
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
    baseline: Annotated[
        Path | None,
        typer.Option("--baseline", metavar="FILE", help="Declarations that may have a sorry."),
    ] = None,
    update: Annotated[
        bool, typer.Option("--update-baseline", help="Write today's sorries to that file.")
    ] = False,
    github: Annotated[
        bool, typer.Option("--github", help="Print failures as GitHub's annotations.")
    ] = False,
    **flags: Any,
) -> ExitStatus:
    """A record has `id`, `header`, `formal_statement` and `proof`, or `code`."""
    from tacwright.datasets.records import read_records
    from tacwright.datasets.theories import read_claims
    from tacwright.evaluation.against.run import verify_against
    from tacwright.evaluation.baseline import Baseline
    from tacwright.evaluation.estimates import SampleTally
    from tacwright.evaluation.verify import verify_claims, verify_records

    settings = VerifySettings.checked(**flags)
    if settings.isabelle and replies:
        raise InputError("--replies is for Lean, and cannot go with --isabelle")
    if against is not None and replies:
        raise InputError("--replies is for records, and cannot go with --against")
    if github and as_json:
        raise InputError("--github and --json are two forms of the output; give one")
    if update and not baseline:
        raise InputError("--update-baseline needs --baseline, to name the file")
    is_lean = file.suffix == ".lean" or os.path.isdir(file)  # noqa: PTH112 (Path's can raise)
    if baseline and (against or settings.isabelle or settings.recheck or not is_lean):
        raise InputError("--baseline is for Lean files, with neither --against nor --recheck")
    allowed = Baseline.read(baseline) if baseline and not update else None
    show = _print_json if as_json else _print_annotations if github else _print_plain
    held: list[Verified] = []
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
                (held.append if baseline else show)(result)

    finished = until_interrupted(report())
    if baseline and finished:
        held = _excused(allowed or _updated(baseline, held), held)
        outcomes = Counter(result.outcome for result in held)
    for result in held:
        show(result)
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
    is_passed = bool(outcomes) and outcomes.keys() <= {Outcome.PROVED, Outcome.CONDITIONAL}
    is_excused = is_passed and (baseline or Outcome.CONDITIONAL not in outcomes)
    return ExitStatus.OK if is_excused else ExitStatus.SOME_NOT


def _updated(path: Path, results: list[Verified]) -> Baseline:
    from tacwright.evaluation.baseline import Baseline

    if unknown := next((r for r in results if not (r.valid or r.failures)), None):
        raise InputError(f"{path}: not written, since the sorries of {unknown.id} are not known")
    written = Baseline.write(path, results)
    tell(f"Wrote {counted(len(written.names), 'declaration')} to {path}.")
    return written


def _excused(baseline: Baseline, results: list[Verified]) -> list[Verified]:
    """A file whose every failure is excused is `conditional`. The others keep the rest."""
    for name in sorted(baseline.needless(results)):
        tell(f"{baseline.path}: no `sorry` was found for {name}; --update-baseline takes it out")
    detail = "it has only sorries that the baseline allows"
    return [
        replace(result, failures=tuple(left))
        if left or not result.failures
        else replace(result, failures=(), outcome=Outcome.CONDITIONAL, detail=detail)
        for result, left in zip(results, baseline.refused(results), strict=True)
    ]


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
            **({"failures": [*map(_of_failure, result.failures)]} if result.failures else {}),
        }
    )


def _of_failure(failure: CommandVerdict) -> dict[str, object]:
    place = {"declaration": failure.declaration, "line": failure.line, "column": failure.column}
    return {**place, "detail": failure.reason, "assumes": failure.verdict.assumes}


def _print_annotations(result: Verified) -> None:
    from tacwright.evaluation.against.run import VerifiedDeclaration

    for failure in result.failures:
        about = failure.declaration or result.outcome, failure.reason
        print(annotation(str(result.id), failure.line, failure.column, *about), flush=True)
    if not result.failures and result.outcome not in (Outcome.PROVED, Outcome.CONDITIONAL):
        file, line = str(result.id) if str(result.id).endswith(".lean") else None, None
        if isinstance(result, VerifiedDeclaration):
            file, line = result.file, result.line
        title = f"{result.id}: {result.outcome}"
        print(annotation(file, line, None, title, result.input_error or result.detail), flush=True)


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
    if result.failures:
        remarks = [
            f"{f.line}:{f.column}: {f.declaration + ': ' * bool(f.declaration)}{f.reason.rstrip()}"
            for f in result.failures
        ]
    if isinstance(result, VerifiedDeclaration) and result.id != result.file:
        title = f"{result.file}{f':{result.line}' if result.line else ''}: {title}"
        remarks += [f"a hole in `{name}` is filled with: {text}" for name, text in result.filled]
    print(f"{title}: {result.outcome}", flush=True)
    for remark in filter(None, remarks):
        print(textwrap.indent(remark, "    "), flush=True)
