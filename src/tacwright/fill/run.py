"""Reads the files that `prove` is given, and fills their holes."""

import asyncio
import os
from collections.abc import Iterable
from pathlib import Path

from tacwright.core.errors import InputError, Notify
from tacwright.core.settings import ProveSettings
from tacwright.fill.results import FileResult, Progress
from tacwright.fill.schedule import HoleScheduler, Input
from tacwright.fill.source import lean_files, read_source
from tacwright.lean.locate import Locator
from tacwright.lean.pool import Pool
from tacwright.provers import open_prover


def read_inputs(paths: Iterable[Path], locator: Locator) -> list[Input]:
    """Lake is asked about every file before any is written, which would outdate its importers."""
    inputs: list[Input] = []
    seen = set()
    for given in paths:
        try:
            files = lean_files(given)
        except InputError as error:
            inputs.append(FileResult(path=given, error=str(error)))
            continue
        for path in files:
            # Before Python 3.13, `Path.resolve` raises on a loop of links.
            if (real := os.path.realpath(path)) not in seen:
                seen.add(real)
                inputs.append(_read_input(path, locator))
    return inputs


def _read_input(path: Path, locator: Locator) -> Input:
    try:
        source = read_source(path)
    except InputError as error:
        return FileResult(path=path, error=str(error))
    if not source.may_have_holes:
        return FileResult(path=path, original=source.original, edited=source.original)
    return source, locator.context(path)


async def prove_inputs(
    inputs: list[Input],
    settings: ProveSettings,
    progress: Progress,
    stop: asyncio.Event,
    notify: Notify,
) -> list[FileResult]:
    async with (
        open_prover(settings, notify) as bundle,
        Pool(settings.jobs, settings.memory_bytes) as pool,
    ):
        return await HoleScheduler(pool, bundle, settings, progress).run(inputs, stop)
