"""`tacwright eval`."""

import os
from pathlib import Path
from typing import Any

from tacwright.cli.eval_live import watcher
from tacwright.cli.interrupts import resumable
from tacwright.cli.output import Status, tell
from tacwright.cli.report import show
from tacwright.core.errors import InputError
from tacwright.core.settings import EvalSettings
from tacwright.evaluation.run import evaluate
from tacwright.evaluation.summary import summarize
from tacwright.runs.reader import read_run


def source_of(names: list[str], flags: dict[str, Any]) -> tuple[Path | None, dict[str, Any]]:
    """An option takes one word, so the modules after `--library`'s first arrive as arguments."""
    if "library" in flags:
        if files := [name for name in names if "/" in name or os.path.isfile(name)]:  # noqa: PTH113
            raise InputError(f"{files[0]}: name either a dataset or --library modules, not both")
        return None, {**flags, "library": [*flags["library"], *names]}
    if len(names) > 1:
        raise InputError(f"a run has one dataset, but {len(names)} are named: {' '.join(names)}")
    return Path(names[0]) if names else None, flags


def run(dataset: Path | None, folder: Path, settings: EvalSettings, *, as_json: bool) -> int:
    if not resumable(_evaluate(dataset, folder, settings)):
        return Status.INTERRUPTED
    with read_run(folder) as stored:
        summary, malformed = summarize(stored), any(stored.faults())
    show(summary, as_json=as_json)
    if not summary["complete"]:
        tell("The same command makes the failed attempts again.")
    if malformed:
        return Status.BAD_INPUT
    return Status.OK if summary["complete"] else Status.SOME_NOT


async def _evaluate(dataset: Path | None, folder: Path, settings: EvalSettings) -> None:
    with watcher() as shown:
        await evaluate(dataset, folder, settings, shown, tell)
