"""Extracts files side by side, keeping each as it ends."""

import asyncio
import fcntl
import json
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from tacwright.core.errors import InputError, LeanFailure, Notify, SetupError, TacwrightError
from tacwright.core.tasks import together
from tacwright.datasets.declarations import may_state_theorems
from tacwright.datasets.files import read_text
from tacwright.extraction.parts import PARTS, Part, kept_part, part_path, stamp, write_part
from tacwright.extraction.reader import FORMAT, MANIFEST, is_extraction, open_extraction
from tacwright.extraction.settings import ExtractSettings
from tacwright.extraction.sources import source_files
from tacwright.extraction.splits import write_tables
from tacwright.extraction.trace import trace_file
from tacwright.lean.build import WorkerProgram
from tacwright.lean.header import normalize
from tacwright.lean.locate import Locator
from tacwright.lean.pool import Pool
from tacwright.lean.project import find_project

__all__ = ["ExtractSettings", "ExtractedFile", "extract"]

_NO_REPL = (
    "extract needs Tacwright's own worker, and cannot use leanprover-community/repl: leave out "
    "--repl, and use a Lean that the worker builds with (see `tacwright doctor`)"
)


@dataclass(frozen=True, slots=True)
class ExtractedFile:
    file: str
    theorems: int = 0
    steps: int = 0
    """Both are counted before duplicates are removed."""
    seconds: float = 0.0
    """Lean's CPU time when it was traced."""
    reused: bool = False
    failure: str = ""


Progress = Callable[[ExtractedFile, int, int], None]
"""Hears of each file as it ends, with the number that have ended and the number in all."""


async def extract(
    names: Sequence[str],
    out: Path,
    settings: ExtractSettings,
    notify: Notify,
    progress: Progress | None = None,
) -> dict[str, Any]:
    """Writes the tables of the named sources, and returns their counts.

    A file that Lean cannot get through is listed under `failures`, and tried again next time.
    """
    if settings.repl:
        raise SetupError(_NO_REPL)
    locator = Locator(settings, notify)
    files = await asyncio.to_thread(source_files, names, locator)
    version = await asyncio.to_thread(_prepare_lean, files, locator)
    results: dict[Path, ExtractedFile] = {}
    # With the largest first, no core is left alone with one at the end.
    waiting = iter(sorted(files, key=_size, reverse=True))

    async def work(pool: Pool) -> None:
        for file in waiting:
            results[file] = await _extract_file(file, out, pool, locator, settings, notify)
            if progress:
                progress(results[file], len(results), len(files))

    with _claimed(out):
        async with Pool(settings.jobs, settings.memory_bytes) as pool:
            await together(work(pool) for _ in range(pool.jobs))
        return _finish(out, [results[file] for file in files], settings, version)


def _size(file: Path) -> int:
    return file.stat().st_size if file.is_file() else 0


def _prepare_lean(files: Sequence[Path], locator: Locator) -> str:
    """Sets up each project once, before its files go side by side. Returns Lean's versions."""
    projects = {find_project(file): file for file in files}
    programs = [locator.context(file.parent).program for file in projects.values()]
    if not all(isinstance(program, WorkerProgram) for program in programs):
        raise SetupError(_NO_REPL)
    return ", ".join(sorted({program.toolchain.version for program in programs}))


@contextmanager
def _claimed(out: Path) -> Iterator[None]:
    try:
        if is_extraction(out):
            open_extraction(out)
        elif not (out / PARTS).is_dir() and out.exists() and any(out.iterdir()):
            raise InputError(f"--out {out}: it holds other files; name a new or empty folder")
        (out / PARTS).mkdir(parents=True, exist_ok=True)
        with (out / PARTS / "lock").open("w") as lock:
            try:
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                raise InputError(f"--out {out}: another extraction is writing to it") from None
            yield
    except OSError as error:
        raise InputError(f"--out {out}: cannot be written: {error.strerror or error}") from None


async def _extract_file(
    file: Path, out: Path, pool: Pool, locator: Locator, settings: ExtractSettings, notify: Notify
) -> ExtractedFile:
    path = part_path(out, file)
    try:
        text = normalize(read_text(file))
        context = await asyncio.to_thread(locator.context, file)
        wanted = stamp(text, context, allow_native=settings.allow_native)
        part = kept = kept_part(path, wanted)
        if part is None:
            part = Part(wanted, (), {}, 0, "", 0.0)
            if may_state_theorems(text):
                part = await trace_file(pool, context, file, text, wanted, settings)
            write_part(path, part)
    except (TacwrightError, LeanFailure) as error:
        failure = str(error).removeprefix(f"{file}:").strip()
        notify(f"{file}: not extracted: {failure}")
        return ExtractedFile(str(file), failure=failure)
    if part.errors:
        others = f" (and errors in {part.errors - 1} more commands)" if part.errors > 1 else ""
        notify(f"{file}:{part.first_error}{others}")
    theorems = sum(entry.theorem is not None for entry in part.entries)
    steps = sum(len(entry.steps) for entry in part.entries)
    return ExtractedFile(str(file), theorems, steps, round(part.seconds, 2), kept is not None)


def _finish(
    out: Path, results: Sequence[ExtractedFile], settings: ExtractSettings, version: str
) -> dict[str, Any]:
    traced = [result for result in results if not result.failure]
    (out / MANIFEST).unlink(missing_ok=True)
    counts = {
        "files": len(results),
        "reused": sum(result.reused for result in results),
        **write_tables(out, [part_path(out, Path(result.file)) for result in traced], settings),
        "failures": [{"file": r.file, "cause": r.failure} for r in results if r.failure],
    }
    chosen = {"validation", "test", "split_by", "seed", "allow_native"}
    manifest = {
        "format": FORMAT,
        "lean": version,
        "settings": settings.model_dump(include=chosen),
        "counts": counts,
        "files": [asdict(result) for result in results],
    }
    staging = out / PARTS / MANIFEST
    staging.write_text(json.dumps(manifest, indent=1) + "\n")
    staging.replace(out / MANIFEST)
    return counts
