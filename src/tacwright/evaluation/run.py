"""Starts or resumes a run: checks its terms, lists its problems, and sets the prover to work."""

import asyncio
import json
import platform
from dataclasses import replace
from functools import lru_cache
from importlib.metadata import version
from pathlib import Path

from tacwright.core.errors import InputError, Notify
from tacwright.core.problem import Problem
from tacwright.core.settings import EvalSettings
from tacwright.datasets.problems import dataset_hash, header_option, plain_split
from tacwright.evaluation.listing import dataset_source, library_source, list_problems
from tacwright.evaluation.schedule import Locate, Schedule, Watcher
from tacwright.lean.locate import Context, Locator
from tacwright.lean.pool import Pool
from tacwright.planning.store import SubgoalTables
from tacwright.provers import open_crew
from tacwright.runs.identity import identity, require_same
from tacwright.runs.records import Definition
from tacwright.runs.writer import Writer, write_run

_FAULTS_TOLD = 20


async def evaluate(
    dataset: Path | None, folder: Path, settings: EvalSettings, watcher: Watcher, notify: Notify
) -> None:
    """Whatever ends it, the attempts that had ended are in the run."""
    settings = _resolved(dataset, settings)
    digest = await asyncio.to_thread(dataset_hash, dataset) if dataset else ""
    locator = Locator(settings, notify)
    near = settings.checkout or dataset or Path.cwd()
    with write_run(folder) as run:
        context = await asyncio.to_thread(locator.context, near)
        wanted = Definition(
            str(dataset.absolute()) if dataset else None,
            digest,
            identity(settings),
            context.program.toolchain.version,
            _packages(context.folder),
            settings.passes,
            settings.shares_subgoals,
            # At seed 0 the built-in policy's first pass is greedy, and its later ones sample.
            first_pass_apart="builtin" in settings.policies and not settings.seed,
        )
        if run.has_attempts:
            require_same(run, wanted, EvalSettings)
            run.define(replace(run.definition, passes=settings.passes))
        else:
            source = (
                dataset_source(dataset, settings) if dataset else library_source(locator, settings)
            )
            await list_problems(run, source, wanted, settings, watcher)
        _tell_faults(run, notify)
        if next(run.unfinished(), None):
            locate = _locating(locator, context, run.definition.dataset, dataset)
            await _sit(run, context, locate, settings, watcher, notify)


def _resolved(dataset: Path | None, settings: EvalSettings) -> EvalSettings:
    """With `split` and `header` as the readers take them, however they were spelt."""
    if (dataset is None) == (not settings.library):
        raise InputError("name either a dataset or --library modules")
    try:
        if dataset and (dataset.is_fifo() or dataset.is_char_device()):
            raise InputError(f"{dataset}: a run needs a file that it can read again, not a stream")
    except OSError as error:
        raise InputError(f"{dataset}: cannot be read: {error.strerror}") from None
    header = None if settings.header is None else header_option(settings.header)
    split = plain_split(settings.split) if settings.split else None
    return settings.model_copy(update={"header": header, "split": split})


async def _sit(
    run: Writer,
    context: Context,
    locate: Locate,
    settings: EvalSettings,
    watcher: Watcher,
    notify: Notify,
) -> None:
    subgoals = SubgoalTables(run.database) if settings.plans else None
    async with (
        open_crew(settings, notify, subgoals) as crew,
        Pool(settings.jobs, settings.memory_bytes) as pool,
    ):
        in_flight = crew.in_flight(pool.jobs)
        pool.share(crew.places(pool.jobs))
        run.sit(
            {
                "tacwright": version("tacwright"),
                "lean": context.program.toolchain.build,
                "python": platform.python_version(),
                "platform": platform.platform(),
                "jobs": pool.jobs,
                "concurrency": in_flight,
                "models": crew.models.describe(),
            }
        )
        watcher.began(run)
        await Schedule(run, pool, crew.prover, locate, settings, watcher, notify).work(in_flight)


def _locating(locator: Locator, default: Context, was: str | None, dataset: Path | None) -> Locate:
    """`was` is where the dataset lay when its problems were listed."""
    lock = asyncio.Lock()

    # Lake takes a moment for each file, and a file's problems come together.
    @lru_cache(maxsize=256)
    def context_of(source: Path) -> Context:
        if was and dataset and source.is_relative_to(was):
            source = dataset / source.relative_to(was)
        elif default.folder and not source.exists():
            raise InputError(f"{source}: it is gone, and its options with it; put it back")
        return locator.context(source)

    async def locate(problem: Problem) -> Context:
        if problem.source is None:
            return default
        async with lock:
            return await asyncio.to_thread(context_of, problem.source)

    return locate


def _packages(project: Path | None) -> dict[str, str]:
    if project is None:
        return {}
    try:
        packages = json.loads((project / "lake-manifest.json").read_bytes())["packages"]
        return {package["name"]: package["rev"] for package in packages if package.get("rev")}
    except (OSError, ValueError, KeyError):
        return {}


def _tell_faults(run: Writer, notify: Notify) -> None:
    count = 0
    for count, fault in enumerate(run.faults(), 1):
        if count <= _FAULTS_TOLD:
            notify(f"error: {fault}")
    if count > _FAULTS_TOLD:
        notify(f"error: {count - _FAULTS_TOLD} more records are malformed")
