"""What a run of the built-in policy has achieved, and where its weights go."""

import hashlib
import os
import shutil
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from tacwright.core.errors import InputError, TacwrightError
from tacwright.core.settings import LEARNT_FILE
from tacwright.evaluation.summary import Summary
from tacwright.lean.cache import cache_folder
from tacwright.lean.locate import choose_project
from tacwright.learning.checkpoints import improves
from tacwright.learning.loop import weights_file
from tacwright.runs.writer import write_run


def default_destination(sources: Sequence[str], project: Path | None) -> Path:
    """In the Lake project; without one, beside the files, or else in the working folder."""
    first = Path(sources[0]) if sources and os.path.exists(sources[0]) else Path.cwd()  # noqa: PTH110
    folder = choose_project(project, first) or (first if first.is_dir() else first.parent)
    return folder / LEARNT_FILE


def default_run(destination: Path, *terms: object) -> Path:
    """In the user's cache. There is one for each project, and the same command finds it again."""
    place = hashlib.sha256(bytes(destination.resolve())).hexdigest()[:16]
    digest = hashlib.sha256(repr(terms).encode()).hexdigest()[:12]
    return cache_folder() / "learning" / place / digest


def remove_others(run: Path) -> None:
    """Those that were made for the same project on other terms, unless they are still going."""
    for other in set(run.parent.iterdir()) - {run}:
        with suppress(TacwrightError), write_run(other):
            shutil.rmtree(other, ignore_errors=True)


def require_writable(destination: Path) -> None:
    """Before the minutes are spent."""
    if destination.is_dir():
        raise InputError(f"--out {destination}: it is a folder; name a file")
    if not os.access(destination.parent, os.W_OK):
        raise InputError(f"{destination}: its folder cannot be written; name a file with --out")


def conclude(summary: Summary, destination: Path) -> dict[str, Any]:
    """Puts the best round's weights in place if validation improved, and says how it went."""
    rounds = summary["rounds"]
    best = rounds[-1]["best_checkpoint"]
    chosen = next((r for r in reversed(rounds) if r["checkpoint"] == best), None)
    validation = chosen and chosen["stages"].get("validation", {}).get("paired")
    kept = chosen is not None and (validation is None or improves(validation))
    if kept and (file := weights_file(str(Path(summary["run"], best)))):
        _copy(file, destination)
    stage = rounds[-1]["stages"].get("test", {})
    return {
        **stage.get("paired", dict.fromkeys(("problems", "before", "after"), 0)),
        "gain": stage.get("gain"),
        "kept": kept,
        "validation": validation,
        "weights": str(destination) if kept else None,
        "run": summary["run"],
    }


def _copy(file: Path, destination: Path) -> None:
    draft = destination.with_name(f".{destination.name}.part")
    try:
        shutil.copyfile(file, draft)
        draft.replace(destination)
    except OSError as error:
        raise InputError(
            f"{destination}: cannot be written: {error.strerror}. The weights are in {file}"
        ) from None
