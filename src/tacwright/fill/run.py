"""Reads the files that `prove` is given, and fills their holes."""

import asyncio
import os
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from tacwright.core.errors import InputError, Notify
from tacwright.core.settings import ProveSettings
from tacwright.core.tables import flag_for
from tacwright.fill.imports import ProjectImports, module_of
from tacwright.fill.memory import open_memory
from tacwright.fill.results import FileResult, Progress
from tacwright.fill.schedule import HoleScheduler, Input, Located
from tacwright.fill.selection import Place, Selection, is_named_by, split_place
from tacwright.fill.source import Source, lean_files, read_source
from tacwright.lean.build import WorkerProgram
from tacwright.lean.locate import Locator
from tacwright.lean.pool import Pool
from tacwright.provers import open_prover


def read_inputs(paths: Iterable[Path], settings: ProveSettings, notify: Notify) -> list[Input]:
    """Lake is asked about every file before any is written, which would outdate its importers."""
    locator, (read, places) = Locator(settings, notify), _read(paths)
    sources = [item for item in read if isinstance(item, Source) and item.has_commands]
    words = [name.rpartition(".")[2] for name in settings.declaration]
    # Lean makes up the name of an instance, which is then in no file.
    if words and all(any(word in source.text for source in sources) for word in words):
        sources = [source for source in sources if any(word in source.text for word in words)]
    # Lean must see the rest too, unless its last build of them says that they have no `sorry`.
    unmarked = [s.path for s in sources if not s.mentions_sorry and not places[s.path]]
    wanted = {source.path for source in sources} - locator.built_without_sorry(unmarked)
    locator.warns = len(wanted) == 1 or settings.repl is not None

    def located(source: Source) -> Input:
        if source.path not in wanted:
            return FileResult(path=source.path, original=source.original, edited=source.original)
        context = locator.context(source.path)
        for name in ("repair", "write_sketch"):
            if getattr(settings, name) and not isinstance(context.program, WorkerProgram):
                raise InputError(f"{flag_for(name)} does not run on the REPL")
        return Located(source, context, Selection(places[source.path], settings.declaration))

    return _in_import_order([located(s) if isinstance(s, Source) else s for s in read], locator)


def _read(paths: Iterable[Path]) -> tuple[list[Source | FileResult], dict[Path, tuple[Place, ...]]]:
    """Each file once. One that is also given without a place has none, which stands for all."""
    read, first, places = (
        list[Source | FileResult](),
        dict[str, Path](),
        dict[Path, list[Place | None]](),
    )
    for given in paths:
        try:
            given, place = split_place(given)
            files = lean_files(given)
        except InputError as error:
            read.append(FileResult(path=given, error=str(error)))
            continue
        for path in files:
            # Before Python 3.13, `Path.resolve` raises on a loop of links.
            if (real := os.path.realpath(path)) not in first:
                first[real] = path
                try:
                    read.append(read_source(path))
                except InputError as error:
                    read.append(FileResult(path=path, error=str(error)))
            places.setdefault(first[real], []).append(place)
    return read, {path: tuple(filter(None, own)) * all(own) for path, own in places.items()}


def _in_import_order(inputs: list[Input], locator: Locator) -> list[Input]:
    """Has each file wait for those that it imports. The results keep the order of `inputs`."""
    projects: dict[Path, dict[int, Located]] = {}
    for index, item in enumerate(inputs):
        is_ours = isinstance(item, Located) and isinstance(item.context.program, WorkerProgram)
        if isinstance(item, Located) and is_ours and item.context.folder and not locator.warns:
            projects.setdefault(item.context.folder, {})[index] = item
    for own in projects.values():
        imports = ProjectImports(locator, [(item.source, item.context) for item in own.values()])
        numbers = {module_of(item.context): index for index, item in own.items()}
        for index, item in own.items():
            names = imports.imported_by(item.source.text)
            after = frozenset(numbers[name] for name in names if name in numbers) - {index}
            inputs[index] = replace(item, imports=imports, after=after)
    return inputs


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
        with open_memory(settings, notify) as memory:
            results = await HoleScheduler(pool, bundle, settings, progress, memory).run(
                inputs, stop
            )
    return results if stop.is_set() else _with_unknown_names(results, settings)


def _with_unknown_names(results: list[FileResult], settings: ProveSettings) -> list[FileResult]:
    """A `--declaration` that picked nothing is an error, which goes with the first file."""
    found = {hole.declaration for result in results for hole in result.holes}
    unknown = [n for n in settings.declaration if not any(is_named_by(d, n) for d in found)]
    if not unknown or not results or any(result.error for result in results):
        return results
    what = "a hole or a broken proof" if settings.repair else "a hole"
    error = f"--declaration {unknown[0]}: no declaration of that name has {what}"
    return [replace(results[0], error=error), *results[1:]]
