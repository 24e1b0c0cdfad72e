"""What a run of the built-in policy has achieved, and where its weights go."""

import hashlib
import os
import shutil
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any
from uuid import uuid4

from tacwright.builtin.weights import read_weights
from tacwright.core.errors import InputError, TacwrightError
from tacwright.core.settings import LEARNT_FILE
from tacwright.evaluation.summary import Summary
from tacwright.lean.cache import cache_folder
from tacwright.lean.locate import choose_project
from tacwright.learning.checkpoints import improves
from tacwright.learning.loop import weights_file
from tacwright.runs.writer import write_run

_CONCLUDED = "concluded"


def default_destination(sources: Sequence[str], project: Path | None) -> Path:
    """In the Lake project; without one, beside the files, or else in the working folder."""
    first = Path(sources[0]) if sources and os.path.exists(sources[0]) else Path.cwd()  # noqa: PTH110
    folder = choose_project(project, first) or (first if first.is_dir() else first.parent)
    return folder / LEARNT_FILE


def default_run(destination: Path, *terms: object) -> Path:
    """In the user's cache. The same terms find it again until it has been concluded.

    The project's other runs there are removed, unless they are still going.
    """
    place = hashlib.sha256(bytes(destination.resolve())).hexdigest()[:16]
    digest = hashlib.sha256(repr(terms).encode()).hexdigest()[:12]
    wanted = cache_folder() / "learning" / place / digest
    for run in list(wanted.parent.glob("*")):
        if run != wanted or (run / _CONCLUDED).exists():
            with suppress(TacwrightError, OSError):
                # Under its own name, a folder that is half removed would pass for a run.
                with write_run(run):
                    removed = run.rename(run.with_name(f"removed-{uuid4().hex}"))
                shutil.rmtree(removed)
    return wanted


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
    file = weights_file(str(Path(summary["run"], best))) if chosen else None
    kept = _has_learnt(file) and (validation is None or improves(validation))
    if kept and file:
        _copy(file, destination)
    Path(summary["run"], _CONCLUDED).touch()
    stage = rounds[-1]["stages"].get("test", {})
    return {
        **stage.get("paired", dict.fromkeys(("problems", "before", "after"), 0)),
        "gain": stage.get("gain"),
        "kept": kept,
        "validation": validation,
        "weights": str(destination) if kept else None,
        "run": summary["run"],
    }


def _has_learnt(file: Path | None) -> bool:
    """With the shipped trees and no others, a better validation would be only noise."""
    own, shipped = (read_weights(one).model_dump(exclude={"trained_on"}) for one in (file, None))
    return own != shipped


def _copy(file: Path, destination: Path) -> None:
    draft = destination.with_name(f".{destination.name}.part")
    try:
        shutil.copyfile(file, draft)
        draft.replace(destination)
    except OSError as error:
        raise InputError(
            f"{destination}: cannot be written: {error.strerror}. The weights are in {file}"
        ) from None
