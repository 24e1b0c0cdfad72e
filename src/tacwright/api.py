"""The Python interface. docs/python.md describes it."""

import asyncio
import logging
import os
from collections.abc import Coroutine, Iterable, Mapping
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any, TypeVar

from tacwright.config import settings_for
from tacwright.core.settings import ProveSettings, Settings
from tacwright.datasets.records import parse_record, read_records
from tacwright.evaluation.verify import Verified, verify_records
from tacwright.fill.results import FileResult, Progress
from tacwright.fill.run import prove_inputs, read_inputs
from tacwright.lean.locate import Locator

T = TypeVar("T")
AnyPath = str | os.PathLike[str]

_log = logging.getLogger("tacwright")


async def prove_async(*paths: AnyPath, **options: Any) -> list[FileResult]:
    """`prove`, as a coroutine."""
    settings = settings_for(ProveSettings, "prove", Path(paths[0]) if paths else None, options)
    locator = Locator(settings, _log.warning)
    inputs = await asyncio.to_thread(read_inputs, map(Path, paths), locator)
    return await prove_inputs(inputs, settings, Progress(), asyncio.Event(), _log.warning)


async def verify_async(
    records: AnyPath | Iterable[Mapping[str, Any]], **options: Any
) -> list[Verified]:
    """`verify`, as a coroutine."""
    settings = Settings.checked(**options)
    if isinstance(records, str | os.PathLike):
        path = Path(records)
        items = read_records(path)
    else:
        path = None
        items = (parse_record(r, number, f"record {number}") for number, r in enumerate(records, 1))
    context = await asyncio.to_thread(Locator(settings, _log.warning).context, path)
    return [verified async for verified in verify_records(items, context, settings)]


def prove(*paths: AnyPath, **options: Any) -> list[FileResult]:
    """Looks for proofs of the holes in Lean files, or in the files of folders.

    The options are the flags of `tacwright prove`, with underscores for hyphens.
    A file that cannot be read has `error` set in its result; `TacwrightError` is raised for a
    bad option, or if Lean cannot be set up.
    """
    return _wait(prove_async(*paths, **options))


def verify(records: AnyPath | Iterable[Mapping[str, Any]], **options: Any) -> list[Verified]:
    """Audits proofs: those in a JSON Lines or Lean file, or mappings with the same fields.

    The options are the flags of `tacwright verify`: `timeout`, `jobs`, `allow_native`, `memory`,
    `lean`, `project` and `install`. There is one result for each record, in order.
    """
    return _wait(verify_async(records, **options))


def _wait(work: Coroutine[Any, Any, T]) -> T:
    try:
        asyncio.get_running_loop()
    except RuntimeError:
        return asyncio.run(work)
    # A notebook has a loop running already, and loops do not nest.
    with ThreadPoolExecutor(1) as thread:
        return thread.submit(asyncio.run, work).result()
