"""The Python interface. docs/python.md describes it."""

import asyncio
import logging
import os
from collections.abc import Coroutine, Iterable, Mapping
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any, TypeVar

from tacwright.config import settings_for
from tacwright.core.errors import InputError
from tacwright.core.settings import EvalSettings, ProveSettings, VerifySettings
from tacwright.datasets.records import parse_records, read_records
from tacwright.datasets.theories import read_claims
from tacwright.evaluation.against.run import verify_against
from tacwright.evaluation.exports import export_lean as write_lean
from tacwright.evaluation.exports import export_parquet as write_parquet
from tacwright.evaluation.exports import export_sorrydb as write_sorrydb
from tacwright.evaluation.report import open_report
from tacwright.evaluation.run import evaluate as run_evaluation
from tacwright.evaluation.schedule import Watcher
from tacwright.evaluation.verify import Verified, verify_claims, verify_records
from tacwright.fill.results import FileResult, Progress
from tacwright.fill.run import prove_inputs, read_inputs

T = TypeVar("T")
AnyPath = str | os.PathLike[str]

_log = logging.getLogger("tacwright")


async def prove_async(*paths: AnyPath, **options: Any) -> list[FileResult]:
    """`prove`, as a coroutine."""
    settings = settings_for(ProveSettings, "prove", Path(paths[0]) if paths else None, options)
    inputs = await asyncio.to_thread(read_inputs, map(Path, paths), settings, _log.warning)
    return await prove_inputs(inputs, settings, Progress(), asyncio.Event(), _log.warning)


async def verify_async(
    records: AnyPath | Iterable[Mapping[str, Any]],
    *,
    replies: bool = False,
    against: AnyPath | None = None,
    **options: Any,
) -> list[Verified]:
    """`verify`, as a coroutine."""
    settings = VerifySettings.checked(**options)
    if against is not None:
        if replies or not isinstance(records, str | os.PathLike):
            raise InputError("`against` is for a Lean file or a folder, not for records or replies")
        compared = verify_against(Path(records), os.fspath(against), settings, _log.warning)
        return [verified async for verified in compared]
    if settings.isabelle:
        claims = read_claims(Path(records) if isinstance(records, str | os.PathLike) else records)
        return [verified async for verified in verify_claims(claims, settings, _log.warning)]
    if isinstance(records, str | os.PathLike):
        path = Path(records)
        items = read_records(path, replies=replies)
    else:
        path = None
        items = parse_records(records, replies=replies)
    return [verified async for verified in verify_records(items, path, settings, _log.warning)]


async def evaluate_async(
    dataset: AnyPath | None = None, *, run: AnyPath, **options: Any
) -> dict[str, Any]:
    """`evaluate`, as a coroutine."""
    path = None if dataset is None else Path(dataset)
    settings = settings_for(EvalSettings, "eval", path, options)
    await run_evaluation(path, Path(run), settings, Watcher(), _log.warning)
    return (await asyncio.to_thread(report, run))[0]


def prove(*paths: AnyPath, **options: Any) -> list[FileResult]:
    """Looks for proofs of the holes in Lean files, or in the files of folders.

    A path such as `A.lean:12` stands for the holes at that line.
    The options are the flags of `tacwright prove`, with underscores for hyphens.
    A file that cannot be read has `error` set in its result; `TacwrightError` is raised for a
    bad option, or if Lean cannot be set up.
    """
    return _wait(prove_async(*paths, **options))


def verify(records: AnyPath | Iterable[Mapping[str, Any]], **options: Any) -> list[Verified]:
    """Audits proofs: those in a file or a folder, or mappings with the same fields.

    The options are the flags of `tacwright verify`: `timeout`, `jobs`, `allow_native`, `memory`,
    `lean`, `project`, `repl`, `install`, `ray`, `isabelle`, `logic`, `recheck` and `replies`. There
    is one result for each record, in order, or for each of its replies if it has several.

    With `against`, the path is a solution, and there is a `VerifiedDeclaration` for each theorem of
    that task: a file, a folder or a git revision.
    """
    return _wait(verify_async(records, **options))


def evaluate(dataset: AnyPath | None = None, *, run: AnyPath, **options: Any) -> dict[str, Any]:
    """Makes or resumes the run in the folder `run`, and returns its figures as `report` does.

    The options are the flags of `tacwright eval`, with underscores for hyphens. In place of a
    dataset, `library` names modules.
    """
    return _wait(evaluate_async(dataset, run=run, **options))


def report(
    *runs: AnyPath,
    union: bool = False,
    html: AnyPath | None = None,
    export_lean: AnyPath | None = None,
    export_parquet: AnyPath | None = None,
    export_sorrydb: AnyPath | None = None,
) -> list[dict[str, Any]]:
    """The objects that `tacwright report --json` prints. Files are written only if named."""
    with open_report([Path(run) for run in runs], with_union=union) as opened:
        if export_lean is not None:
            write_lean(opened.runs, Path(export_lean))
        if export_parquet is not None:
            write_parquet(opened.runs, Path(export_parquet))
        if export_sorrydb is not None:
            write_sorrydb(opened.runs, Path(export_sorrydb))
        if html is not None:
            from tacwright.evaluation.page import write_page

            write_page(opened, Path(html))
        return opened.objects


def _wait(work: Coroutine[Any, Any, T]) -> T:
    try:
        asyncio.get_running_loop()
    except RuntimeError:
        return asyncio.run(work)
    # A notebook has a loop running already, and loops do not nest.
    with ThreadPoolExecutor(1) as thread:
        return thread.submit(asyncio.run, work).result()
