"""Reads the files that `prove` is given, and fills their holes."""

import asyncio
import os
from collections.abc import Iterable, Iterator
from pathlib import Path

from tacwright.core.errors import InputError, Notify
from tacwright.core.settings import ProveSettings
from tacwright.fill.results import FileResult, Progress
from tacwright.fill.schedule import HoleScheduler, Input
from tacwright.fill.source import Source, lean_files, read_source
from tacwright.lean.locate import Locator
from tacwright.lean.pool import Pool
from tacwright.provers import open_prover


def read_inputs(paths: Iterable[Path], locator: Locator) -> list[Input]:
    """Lake is asked about every file before any is written, which would outdate its importers."""
    read = list(_read(paths))
    sources = [item for item in read if isinstance(item, Source)]
    # Lean must see the rest too, unless its last build of them says that they have no `sorry`.
    unmarked = [s.path for s in sources if s.has_commands and not s.mentions_sorry]
    sound = locator.built_without_sorry(unmarked)

    def located(source: Source) -> Input:
        if source.path in sound or not source.has_commands:
            return FileResult(path=source.path, original=source.original, edited=source.original)
        return source, locator.context(source.path)

    return [located(item) if isinstance(item, Source) else item for item in read]


def _read(paths: Iterable[Path]) -> Iterator[Source | FileResult]:
    seen = set()
    for given in paths:
        try:
            files = lean_files(given)
        except InputError as error:
            yield FileResult(path=given, error=str(error))
            continue
        for path in files:
            # Before Python 3.13, `Path.resolve` raises on a loop of links.
            if (real := os.path.realpath(path)) not in seen:
                seen.add(real)
                try:
                    yield read_source(path)
                except InputError as error:
                    yield FileResult(path=path, error=str(error))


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
