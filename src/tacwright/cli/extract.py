"""`tacwright extract`."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from tacwright.cli.flags import ELSEWHERE, Json, command, flags_of
from tacwright.cli.interrupts import resumable
from tacwright.cli.output import ExitStatus, print_json, tell
from tacwright.core.wording import counted
from tacwright.extraction.settings import ExtractSettings

if TYPE_CHECKING:
    from tacwright.extraction.run import ExtractedFile

_REASONS = {
    "failed": "with errors",
    "unaudited": "refused by the audit",
    "unsupported": "not a command by itself",
    "duplicate": "equal to a held-out statement",
}


@command(
    "extract Init.Data.List MyProject/Basic.lean --out data",
    "every file was read",
    "some were not",
    flags=flags_of(ExtractSettings, omit=("repl", *ELSEWHERE)),
)
def extract(
    names: Annotated[
        list[str],
        typer.Argument(metavar="MODULE_OR_PATH...", help="Modules, Lean files or folders."),
    ],
    out: Annotated[Path, typer.Option(metavar="DIR", help="The folder to make, or to update.")],
    as_json: Json = False,
    **flags: Any,
) -> ExitStatus:
    """Theorems, proofs and steps go into Parquet."""
    from tacwright.extraction import run

    settings = ExtractSettings.checked(**flags)
    counts: dict[str, Any] = {}

    async def work() -> None:
        counts.update(await run.extract(names, out, settings, tell, _show_progress))

    if not resumable(work()):
        return ExitStatus.INTERRUPTED
    if as_json:
        print_json(counts)
    else:
        print("\n".join(_lines(counts, out)))
    return ExitStatus.SOME_NOT if counts["failures"] else ExitStatus.OK


def _show_progress(result: ExtractedFile, done: int, total: int) -> None:
    if not result.reused and not result.failure:
        sizes = f"{counted(result.theorems, 'theorem')}, {counted(result.steps, 'step')}"
        tell(f"[{done}/{total}] {result.file}: {sizes}")


def _lines(counts: dict[str, Any], out: Path) -> Iterator[str]:
    read = counts["files"] - len(counts["failures"])
    reused = f" ({counts['reused']} unchanged)" if counts["reused"] else ""
    yield f"{read} of {counted(counts['files'], 'file')} extracted to {out}{reused}"
    for split, sizes in counts["splits"].items():
        yield f"  {split:<10} {sizes['theorems']:>8} theorems {sizes['steps']:>9} steps"
    if reasons := [f"{n} {_REASONS[reason]}" for reason, n in counts["left_out"].items() if n]:
        yield f"Theorems left out: {', '.join(reasons)}"
