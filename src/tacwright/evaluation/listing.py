"""Copies the problems of a dataset or a library into a new run."""

import asyncio
import hashlib
from collections.abc import AsyncGenerator, Iterable
from contextlib import aclosing
from dataclasses import replace
from pathlib import Path

from tacwright.core.errors import InputError, Notify
from tacwright.core.problem import Problem
from tacwright.core.settings import EvalSettings
from tacwright.datasets.problems import SPLITS_NAMED, no_such_split, read_problems
from tacwright.datasets.rows import Malformed
from tacwright.datasets.theories import read_isabelle_problems
from tacwright.evaluation.library import library_problems
from tacwright.evaluation.schedule import Watcher
from tacwright.executors.executor import Executor
from tacwright.runs.records import RunDefinition
from tacwright.runs.writer import Writer

Source = AsyncGenerator[Problem | Malformed, None]


async def problems_from(
    dataset: Path | None, settings: EvalSettings, executor: Executor, notify: Notify
) -> Source:
    """Those of `dataset`, or else of `settings.library`."""
    if dataset is None:
        runtime = executor.runtime
        async for problem in library_problems(settings.library, runtime.pool, runtime.locator):
            yield problem
        return
    if executor.isabelle:
        items = read_isabelle_problems(dataset, settings.header)
    else:
        items = read_problems(
            dataset, header=settings.header, checkout=settings.checkout, notify=notify
        )
    for item in items:
        yield item
        await asyncio.sleep(0)  # Or Ctrl-C would wait for the end of the file.


async def given_problems(problems: Iterable[Problem]) -> Source:
    for problem in problems:
        yield problem
        await asyncio.sleep(0)


async def list_problems(
    run: Writer, source: Source, definition: RunDefinition, settings: EvalSettings, watcher: Watcher
) -> None:
    """All or nothing, so that every report has its denominator.

    A malformed record's split is not known, so it counts in every split.
    """
    name = definition.dataset or f"--library {' '.join(settings.library)}"
    digest, count, usable = hashlib.sha256(), 0, False
    splits: set[str] = set()
    first_fault = ""
    with run.listing() as add:
        async with aclosing(source):
            async for item in source:
                if isinstance(item, Malformed):
                    fault = f"{item.place}: {item.cause}"
                    first_fault = first_fault or fault
                    add(Problem(str(item.id), "", ""), fault)
                elif settings.split in (None, item.split):
                    usable = True
                    digest.update(f"{item.id}\0{item.statement}\0".encode(errors="replace"))
                    add(item, None)
                else:
                    if len(splits) < SPLITS_NAMED:
                        splits.add(item.split or "")
                    continue
                count += 1
                watcher.listed(count)
                if count == settings.limit:
                    break
        if not usable and settings.split and splits:
            raise no_such_split(name, settings.split, splits)
        if not usable:
            raise InputError(first_fault or f"{name}: it has no problems")
        run.define(replace(definition, hash=definition.hash or digest.hexdigest()))
