"""`tacwright problems`."""

from __future__ import annotations

import textwrap
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import aclosing
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from tacwright.cli.flags import ELSEWHERE, Json, command, flags_of
from tacwright.cli.interrupts import until_interrupted
from tacwright.cli.output import ExitStatus, print_json, tell
from tacwright.core.problem import Problem
from tacwright.core.settings import CheckSettings, Settings
from tacwright.core.wording import counted

if TYPE_CHECKING:
    from tacwright.datasets.rows import Malformed
    from tacwright.evaluation.check import Checked, Finding


@command(
    "problems minif2f.jsonl --check --split test",
    "nothing found",
    "findings",
    flags=flags_of(CheckSettings, omit=ELSEWHERE),
)
def problems(
    file: Annotated[
        Path,
        typer.Argument(
            metavar="FILE", help="JSON Lines, JSON, CSV, Parquet, gzip of these, or Lean files."
        ),
    ],
    as_json: Json = False,
    check: Annotated[
        bool,
        typer.Option(
            "--check",
            help="Look for broken statements, auto-bound names, duplicates and contradictory "
            "hypotheses.",
        ),
    ] = False,
    **flags: Any,
) -> ExitStatus:
    """They are shown as they will be posed."""
    from tacwright.datasets.layouts import plain_split
    from tacwright.datasets.problems import header_option, in_split, read_problems

    settings = CheckSettings.checked(**flags)
    header = None if settings.header is None else header_option(settings.header)
    read = partial(read_problems, file, header=header, checkout=settings.checkout)
    split = None if settings.split is None else plain_split(settings.split)
    items = read(notify=tell)
    if split is not None:
        items = in_split(items, split, file)
    report = _Printer(as_json)
    if check:
        # A pipe can be read only once.
        again = split is not None and (file.is_file() or file.is_dir())
        others = read() if again else iter(())
        elsewhere = (p for p in others if isinstance(p, Problem) and p.split != split)
        if not until_interrupted(_check(items, elsewhere, file, settings, report.add)):
            tell("Interrupted; later problems were not checked.")
            return ExitStatus.INTERRUPTED
    else:
        for item in items:
            report.add(item)
    (tell if as_json else partial(print, flush=True))(report.summary(check=check))
    if report.malformed or report.import_errors:
        return ExitStatus.BAD_INPUT
    return ExitStatus.SOME_NOT if report.findings else ExitStatus.OK


async def _check(
    items: Iterator[Problem | Malformed],
    elsewhere: Iterator[Problem],
    file: Path,
    settings: Settings,
    add: Callable[[Checked | Malformed], None],
) -> None:
    from tacwright.evaluation.check import check_problems
    from tacwright.lean.locate import Locator
    from tacwright.lean.pool import Pool

    locator = Locator(settings, tell)
    async with Pool(settings.jobs, settings.memory_bytes) as pool:
        checks = check_problems(items, pool, locator, settings, near=file, elsewhere=elsewhere)
        async with aclosing(checks):
            async for result in checks:
                add(result)


class _Printer:
    """Prints items as they come, and counts them."""

    def __init__(self, as_json: bool) -> None:
        self._as_json = as_json
        self._splits: Counter[str | None] = Counter()
        self._elaborated = 0
        self.findings: Counter[Finding] = Counter()
        self.malformed = 0
        self.import_errors: set[str] = set()

    def add(self, item: Problem | Checked | Malformed) -> None:
        from tacwright.datasets.rows import Malformed

        if isinstance(item, Malformed):
            self.malformed += 1
            tell(f"error: {item.place}: {item.cause}")
        elif isinstance(item, Problem):
            self._splits[item.split] += 1
            if self._as_json:
                print_json(_fields(item))
            else:
                is_inside = item.hole and not item.hole.is_whole
                text = f"{item.hole.before}sorry" if item.hole and is_inside else item.statement
                print(f"-- {_title(item)}\n{item.header}{text}\n", flush=True)
        else:
            self._add_checked(item)

    def _add_checked(self, checked: Checked) -> None:
        self._splits[checked.problem.split] += 1
        self._elaborated += bool(checked.elaborates)
        self.findings.update(checked.findings)
        # An import that is missing for one problem is often missing for all.
        if checked.is_input_error and checked.detail not in self.import_errors:
            self.import_errors.add(checked.detail)
            tell(f"error: {checked.problem.id}: {checked.detail}")
        (_print_json if self._as_json else _print_plain)(checked)

    def summary(self, *, check: bool) -> str:
        from tacwright.datasets.problems import SPLITS_NAMED
        from tacwright.evaluation.check import Finding

        total = self._splits.total()
        line = counted(total, "problem")
        if any(self._splits) and len(self._splits) <= SPLITS_NAMED:
            counts = (f"{n} {split or 'in no split'}" for split, n in self._splits.items())
            line += f" ({', '.join(counts)})"
        if self.malformed:
            line += f", {counted(self.malformed, 'malformed record')}"
        if check:
            found = ", ".join(f"{self.findings[f]} {f}" for f in Finding if self.findings[f])
            line += f"; {self._elaborated} of {total} elaborate; {found or 'no findings'}"
        return line


def _title(problem: Problem) -> str:
    return f"{problem.id} ({problem.split})" if problem.split else problem.id


def _fields(problem: Problem) -> dict[str, object]:
    hole = problem.hole
    return {
        "id": problem.id,
        "split": problem.split,
        "header": problem.header,
        "statement": problem.statement,
        **(
            {"before_hole": hole.before, "after_hole": hole.after}
            if hole and not hole.is_whole
            else {}
        ),
    }


def _print_json(checked: Checked) -> None:
    print_json(
        {
            **_fields(checked.problem),
            "findings": checked.findings,
            "elaborates": checked.elaborates,
            "detail": checked.detail,
            "auto_bound": checked.auto_bound,
            "duplicate_of": checked.duplicate_of,
            "contradiction": checked.contradiction,
        }
    )


def _print_plain(checked: Checked) -> None:
    from tacwright.evaluation.check import Finding

    details = {
        Finding.AUTO_BOUND: f"not declared: {', '.join(checked.auto_bound)}",
        Finding.DUPLICATE: f"the same as {checked.duplicate_of}",
        Finding.CONTRADICTORY: textwrap.dedent(checked.contradiction or ""),
    }
    for finding in checked.findings:
        print(f"{_title(checked.problem)}: {finding}", flush=True)
        if finding in details or not checked.is_input_error:
            detail = details.get(finding, checked.detail).strip()
            print(textwrap.indent(detail, "    "), flush=True)
