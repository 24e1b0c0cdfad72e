"""Starts or resumes a run: checks its terms, lists its problems, and sets the prover to work."""

import asyncio
import json
import platform
from dataclasses import replace
from functools import cache, partial
from importlib.metadata import version
from pathlib import Path
from typing import Any

from tacwright.builtin.learnt import statement_digest
from tacwright.builtin.weights import read_weights
from tacwright.core.errors import InputError, Notify
from tacwright.core.problem import Problem
from tacwright.core.settings import EvalSettings
from tacwright.datasets.layouts import plain_split
from tacwright.datasets.problems import dataset_hash, header_option
from tacwright.evaluation.listing import list_problems, problems_from
from tacwright.evaluation.schedule import Relocate, Schedule, Watcher
from tacwright.executors.choose import open_executor
from tacwright.executors.executor import Executor
from tacwright.executors.runtime import LeanRuntime
from tacwright.lean.header import imported_modules
from tacwright.lean.imports import own_imports
from tacwright.lean.locate import choose_project
from tacwright.planning.store import SubgoalTables
from tacwright.runs.identity import identity, require_same, require_same_imports
from tacwright.runs.records import RunDefinition
from tacwright.runs.writer import Writer, write_run

_FAULTS_TOLD = 20


async def evaluate(
    dataset: Path | None, folder: Path, settings: EvalSettings, watcher: Watcher, notify: Notify
) -> None:
    """Whatever ends it, the attempts that had ended are in the run."""
    settings = resolved(dataset, settings)
    suffix = ".thy" if settings.isabelle else ".lean"
    digest = await asyncio.to_thread(dataset_hash, dataset, suffix) if dataset else ""
    near = settings.checkout or dataset or Path.cwd()
    with write_run(folder) as run:
        if run.recipe:
            raise InputError(f"{folder}: it is a learning run; name another folder with --run")
        async with open_executor(settings, near, notify) as executor:
            wanted = definition_of(settings, executor, dataset, digest)
            if run.has_attempts:
                if dataset and dataset.is_dir() and not run.definition.follows_links:
                    older = partial(dataset_hash, dataset, suffix, follow_links=False)
                    wanted = replace(wanted, hash=await asyncio.to_thread(older))
                require_same(run, wanted, EvalSettings)
            else:
                source = problems_from(dataset, settings, executor, notify)
                await list_problems(run, source, wanted, settings, watcher)
            relocate = partial(_relocated, run.definition.dataset, dataset)
            if not executor.isabelle:
                await _hold_imports(run, executor.runtime, settings.project, relocate)
            run.define(replace(run.definition, passes=settings.passes))
            tell_faults(run, notify)
            _warn_if_learnt(run, settings.learnt_weights, notify)
            await make_attempts(run, executor, settings, watcher, notify, relocate)


def _warn_if_learnt(run: Writer, weights: Path | None, notify: Notify) -> None:
    known = frozenset(read_weights(weights).trained_on) if weights else ()
    problems = (run.entry(number).problem for number in range(1, run.size + 1)) if known else ()
    if count := sum(statement_digest(problem) in known for problem in problems):
        notify(
            f"warning: {weights} was trained on {count} of these {run.size} problems, so their "
            "results overstate it; --no-learnt leaves it out"
        )


def definition_of(
    settings: EvalSettings, executor: Executor, dataset: Path | None = None, digest: str = ""
) -> RunDefinition:
    return RunDefinition(
        str(dataset.absolute()) if dataset else None,
        digest,
        identity(settings),
        executor.environment.version,
        _packages(executor.environment.project),
        settings.passes,
        settings.shares_subgoals,
        # At seed 0 the built-in policy's first pass is greedy, and its later ones sample.
        first_pass_apart="builtin" in settings.policies and not settings.seed,
        follows_links=True,
    )


def resolved(dataset: Path | None, settings: EvalSettings) -> EvalSettings:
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


async def make_attempts(
    run: Writer,
    executor: Executor,
    settings: EvalSettings,
    watcher: Watcher,
    notify: Notify,
    relocate: Relocate = lambda problem: problem,
    *,
    by_file: bool = False,
) -> None:
    """Makes the attempts that the run still needs. If there are none, no model is loaded.

    With `by_file`, the workers take different files, so that fewer of them elaborate each.
    """
    if not next(run.unfinished(), None):
        return
    subgoals = SubgoalTables(run.database) if settings.plans else None
    async with executor.provers(settings, subgoals) as provers:
        run.begin_invocation(
            {**surroundings(executor), "concurrency": provers.in_flight, **provers.describe()}
        )
        watcher.began(run)
        await Schedule(run, executor, provers, relocate, watcher, notify, by_file).work()


def surroundings(executor: Executor) -> dict[str, Any]:
    return {
        "tacwright": version("tacwright"),
        "lean": executor.environment.build,
        "python": platform.python_version(),
        "platform": platform.platform(),
        "jobs": executor.jobs,
    }


def _relocated(was: str | None, dataset: Path | None, problem: Problem) -> Problem:
    """`was` is where the dataset lay when its problems were listed."""
    if was and dataset and problem.source and problem.source.is_relative_to(was):
        return replace(problem, source=dataset / problem.source.relative_to(was))
    return problem


async def _hold_imports(
    run: Writer, runtime: LeanRuntime, project: Path | None, relocate: Relocate
) -> None:
    """Refuses a run whose problems import what has since changed, and notes what they import."""
    project_of = cache(partial(choose_project, project))
    imported: dict[Path | None, set[str]] = {}
    for problem in map(relocate, run.openings()):
        root = project_of(problem.source.parent) if problem.source else runtime.default.folder
        imported.setdefault(root, set()).update(imported_modules(problem.header))
    digests: dict[str, list[str]] = {}
    for root, modules in imported.items():
        if root is not None:
            # An edit that is not built yet may have dropped an import that the build still has.
            asked = modules.union(run.imports if len(imported) == 1 else ())
            found = await asyncio.to_thread(own_imports, runtime.locator, root, asked)
            for module, digest in found.items():
                digests.setdefault(module, []).append(digest)
    # A folder of several projects can have modules of the same name.
    joined = {module: " ".join(found) for module, found in digests.items()}
    require_same_imports(run, joined)
    run.note_imports(joined)


def _packages(project: Path | None) -> dict[str, str]:
    if project is None:
        return {}
    try:
        packages = json.loads((project / "lake-manifest.json").read_bytes())["packages"]
        return {package["name"]: package["rev"] for package in packages if package.get("rev")}
    except (OSError, ValueError, KeyError):
        return {}


def tell_faults(run: Writer, notify: Notify) -> None:
    count = 0
    for count, fault in enumerate(run.faults(), 1):
        if count <= _FAULTS_TOLD:
            notify(f"error: {fault}")
    if count > _FAULTS_TOLD:
        notify(f"error: {count - _FAULTS_TOLD} more records are malformed")
