"""`tacwright eval`."""

import os
from pathlib import Path
from typing import Annotated, Any

import typer

from tacwright.cli.flags import Json, RunFolder, command, flags_of
from tacwright.cli.interrupts import resumable
from tacwright.cli.output import ExitStatus, tell
from tacwright.cli.report import show
from tacwright.core.errors import InputError
from tacwright.core.settings import EvalSettings


@command(
    "eval minif2f.jsonl --split test --run runs/a --passes 4",
    "complete, whatever was proved",
    "infrastructure failures remain",
    flags=flags_of(EvalSettings),
)
def evaluate(
    folder: RunFolder,
    names: Annotated[
        list[str] | None,
        typer.Argument(metavar="[DATASET]", help="A file of problems, or a folder of Lean files."),
    ] = None,
    as_json: Json = False,
    **flags: Any,
) -> ExitStatus:
    """Every attempt is kept, and the same command resumes."""
    from tacwright.cli.eval_live import watcher
    from tacwright.config import settings_for
    from tacwright.evaluation import run
    from tacwright.evaluation.summary import summarize
    from tacwright.runs.reader import read_run

    dataset, chosen = _source(names or [], flags)
    settings = settings_for(EvalSettings, "eval", dataset, chosen)

    async def work() -> None:
        with watcher() as shown:
            await run.evaluate(dataset, folder, settings, shown, tell)

    if not resumable(work()):
        return ExitStatus.INTERRUPTED
    with read_run(folder) as stored:
        summary, malformed = summarize(stored), any(stored.faults())
    show(summary, as_json=as_json)
    if not summary["complete"]:
        tell("The same command makes the failed attempts again.")
    if malformed:
        return ExitStatus.BAD_INPUT
    return ExitStatus.OK if summary["complete"] else ExitStatus.SOME_NOT


def _source(names: list[str], flags: dict[str, Any]) -> tuple[Path | None, dict[str, Any]]:
    """An option takes one word, so the modules after `--library`'s first arrive as arguments."""
    if "library" in flags:
        if files := [name for name in names if "/" in name or os.path.isfile(name)]:  # noqa: PTH113
            raise InputError(f"{files[0]}: name either a dataset or --library modules, not both")
        return None, {**flags, "library": [*flags["library"], *names]}
    if len(names) > 1:
        raise InputError(f"a run has one dataset, but {len(names)} are named: {' '.join(names)}")
    return Path(names[0]) if names else None, flags
