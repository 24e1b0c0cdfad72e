"""Elaborates each file of the task and of the solution, and has a third worker compare them."""

import asyncio
import os
import tempfile
import time
from collections.abc import AsyncGenerator, AsyncIterator, Coroutine
from contextlib import aclosing
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from tacwright.core.errors import InputError, LeanFailure, Notify, SetupError
from tacwright.core.outcomes import Diagnostic, Outcome, Verdict
from tacwright.core.settings import VerifySettings
from tacwright.core.tables import flag_for
from tacwright.core.tasks import in_order
from tacwright.evaluation.against.sides import SharedBuild, Side, imports_of
from tacwright.evaluation.against.trees import (
    OnDisk,
    Tree,
    changed_configuration,
    has_own_copy,
    original_of,
)
from tacwright.evaluation.verify import Verified
from tacwright.lean.audit import Allowances, read_verdict
from tacwright.lean.build import WorkerProgram
from tacwright.lean.locate import Context, Locator, choose_project
from tacwright.lean.manifest import fetched_packages, path_dependencies
from tacwright.lean.pool import Pool
from tacwright.lean.process import Cause, Reply, Unanswered
from tacwright.lean.project import find_project, is_project, project_path
from tacwright.lean.recheck import SecondChecker, checker_words, second_opinion


@dataclass(frozen=True, slots=True, kw_only=True)
class VerifiedDeclaration(Verified):
    """The verdict on one of the task's declarations, or on a whole file that is at fault."""

    file: str
    line: int | None = None
    """In the solution, if the declaration is there."""
    differences: tuple[tuple[str, str], ...] = ()
    """Each declaration that differs, be it this one or one that it depends on, and how it does."""
    filled: tuple[tuple[str, str], ...] = ()
    """Each declaration whose data had a `sorry` in the task, and what the solution put there."""


async def verify_against(
    path: Path, original: str, settings: VerifySettings, notify: Notify
) -> AsyncGenerator[VerifiedDeclaration, None]:
    """`original` is a file, a folder or a git revision."""
    for name in ("isabelle", "ray", "repl"):
        if getattr(settings, name):
            raise InputError(f"--against cannot go with {flag_for(name)}")
    if settings.recheck is not None:
        checker_words(settings.recheck)  # Later, its error would count against the solution.
    solution = _solution_at(path, settings)
    task = await asyncio.to_thread(original_of, solution, original)
    files = await asyncio.to_thread(task.lean_files)
    if not files:
        raise InputError(f"--against {original}: it has no Lean file at {solution.chosen}")
    if isinstance(task, OnDisk) and task.root == solution.root and task.place.is_file():
        notify("Both files import the same modules, so a change to one of those cannot be seen.")
    if is_project(solution.root):
        # Asked in a dependency's own folder, Lake would fetch that one's dependencies again.
        settings = settings.model_copy(update={"project": solution.root})
    else:
        _refuse_inner_projects(solution, files)
    locator = Locator(settings, notify)
    program = (await asyncio.to_thread(locator.context, solution.root)).program
    if not isinstance(program, WorkerProgram):
        raise SetupError("--against does not run on the REPL; use a Lean that builds the worker")
    if gap := next((gap for gap in program.gaps if "--against" in gap), None):
        raise SetupError(gap)
    packages = await asyncio.to_thread(_packages, task, solution, notify)
    copied = [package for package, is_copied in packages.items() if is_copied]
    found, changed = False, await asyncio.to_thread(changed_configuration, task, solution, copied)
    with tempfile.TemporaryDirectory(prefix="tacwright-") as scratch:
        async with Pool(settings.jobs, settings.memory_bytes) as pool:
            workspace = SharedBuild(solution.root, packages, Path(scratch), locator, pool, settings)
            old = Side(workspace, task, "task", is_trusted=True)
            new = Side(workspace, solution, "solution", is_trusted=False)

            async def works() -> AsyncIterator[
                tuple[Coroutine[Any, Any, list[VerifiedDeclaration]], int]
            ]:
                for file in files:
                    yield _check(workspace, old, new, file), 1

            async with aclosing(in_order(works(), lambda: pool.jobs)) as results:
                async for of_file in results:
                    for result in of_file:
                        found = True
                        version = None if result.input_error else program.toolchain.version
                        yield replace(_under_changed(changed, result), lean_version=version)
    if not found:
        raise InputError(f"--against {original}: it has no theorem and no `sorry` to check")


def _refuse_inner_projects(solution: OnDisk, files: list[Path]) -> None:
    """Their modules and options would be neither found nor compared."""
    for folder in dict.fromkeys(file.parent for file in files):
        if project := find_project(solution.root / folder):
            raise InputError(
                f"{solution.place}: it is no Lake project, but holds one; name the project's "
                f"folder, {project}, and the task's in --against"
            )


def _packages(task: Tree, solution: OnDisk, notify: Notify) -> dict[Path, bool]:
    """The path dependencies, each with whether the task has its own. Lake has made the manifest."""
    root, packages = solution.root, {}
    fetched = fetched_packages(root)
    is_beside = isinstance(task, OnDisk) and task.root == root
    for package in path_dependencies(root):
        if not any(map(package.is_relative_to, fetched)):
            packages[package] = has_own_copy(task, solution, package)
            is_inside = (root / package).resolve().is_relative_to(root)
            if not (packages[package] or is_beside or is_inside):
                notify(f"The task has no copy of {package}, so a change to it cannot be seen.")
    return packages


def _under_changed(files: list[Path], result: VerifiedDeclaration) -> VerifiedDeclaration:
    """The task was read with the solution's options and libraries, so perhaps not as meant."""
    if not files:
        return result
    cause = "it differs from the task's, which could change what the statements mean"
    differences = tuple((str(file), cause) for file in files)
    lines = [*(f"`{file}`: {cause}" for file in files), result.detail]
    return replace(
        result,
        outcome=Outcome.REJECTED if result.valid else result.outcome,
        detail="\n".join(filter(None, lines)),
        differences=differences + result.differences,
    )


def _solution_at(path: Path, settings: VerifySettings) -> OnDisk:
    if not os.path.exists(path):  # noqa: PTH110 (Path's can raise)
        raise InputError(f"{path}: no such file or folder")
    if not path.is_dir() and path.suffix != ".lean":
        raise InputError(f"{path}: --against needs a .lean file or a folder")
    full = project_path(path)
    root = choose_project(settings.project, path) or (full if path.is_dir() else full.parent)
    if not full.is_relative_to(root) and path.is_dir():
        raise InputError(f"{path}: the folder must lie inside --project {root}")
    return OnDisk(root, Path(os.path.relpath(full, root)), path)


async def _check(
    workspace: SharedBuild, task: Side, solution: Side, file: Path
) -> list[VerifiedDeclaration]:
    started, label = time.monotonic(), solution.tree.label(file)
    try:
        results = await _compare(workspace, task, solution, file)
    except TimeoutError as error:
        results = [_on_file(label, Verdict(Outcome.TIMEOUT, f"{error} (--timeout)"))]
    except LeanFailure as error:
        verdict = Verdict(Outcome.CRASHED, str(error))
        if isinstance(error, Unanswered) and error.cause is Cause.TIME:
            seconds = workspace.settings.timeout
            verdict = Verdict(Outcome.TIMEOUT, f"no verdict within {seconds:g} s (--timeout)")
        results = [_on_file(label, verdict)]
    seconds = (time.monotonic() - started) / max(1, len(results))
    return [replace(result, seconds=seconds) for result in results]


async def _compare(
    workspace: SharedBuild, task: Side, solution: Side, file: Path
) -> list[VerifiedDeclaration]:
    label = solution.tree.label(file)
    try:
        old = await task.elaborate(file)
        if error := old.report["misstated"]:
            raise InputError(_told(error))
    except InputError as error:
        cause = f"{task.tree.label(file)}: {error}"
        return [_on_file(label, Verdict(Outcome.BROKEN_STATEMENT, cause), cause)]
    obligations = old.report["obligations"]
    if not obligations:
        return []
    try:
        new = await solution.elaborate(file, [name for name, _ in old.report["equations"]])
        libraries, override = old.libraries | new.libraries, new.report.get("override")
        request = {
            "op": "compare",
            "task": old.report,
            "solution": {**new.report, "confirmed": []} if override else new.report,
            "allow": Allowances(native=workspace.settings.allow_native).wire(),
        }
        context = await workspace.context(file, libraries)
        judged = await _judged(workspace, context, imports_of(libraries), request)
    except InputError as error:
        refused = _on_file(label, Verdict(Outcome.REJECTED, str(error)))
        return [replace(refused, id=obligation["name"]) for obligation in obligations]
    results = [_read(label, one, *pair) for one, pair in zip(obligations, judged, strict=True)]
    if override:
        note = f"; compiled evaluation is not trusted here, since `{override}` can change what runs"
        results = [
            replace(one, detail=one.detail + note) if "does not confirm" in one.detail else one
            for one in results
        ]
    if errors := new.report["errors"]:
        results.append(_on_file(label, Verdict(Outcome.REJECTED, _told(errors[0]))))
    return results


async def _judged(
    workspace: SharedBuild, context: Context, header: str, request: Reply
) -> list[tuple[Reply, Verdict]]:
    """Under `--recheck`, a file's verdicts that pass stand or fall together."""
    settings = workspace.settings
    folder = Path(tempfile.mkdtemp(dir=workspace.scratch))
    checker = None
    if settings.recheck is not None:
        checker = SecondChecker(settings.recheck, context, folder, settings.timeout)
        request = {**request, "folder": str(folder)}
    replies = (await workspace.ask(context, header, request))["results"]
    verdicts = [read_verdict(reply["verdict"]) for reply in replies]
    if checker and (passed := next((verdict for verdict in verdicts if verdict.passed), None)):
        async with workspace.slots:
            second = await second_opinion(checker, folder, passed)
        if not second.passed:
            refusal = Verdict(second.outcome, second.detail)
            verdicts = [refusal if verdict.passed else verdict for verdict in verdicts]
    return list(zip(replies, verdicts, strict=True))


def _read(label: str, obligation: Reply, judged: Reply, verdict: Verdict) -> VerifiedDeclaration:
    differences, filled = (
        tuple(dict.fromkeys((remark["name"], remark["text"]) for remark in judged[kind]))
        for kind in ("differences", "filled")
    )
    result = _on_file(label, verdict)
    name, line = obligation["name"], judged.get("line")
    return replace(result, id=name, line=line, differences=differences, filled=filled)


def _on_file(label: str, verdict: Verdict, input_error: str | None = None) -> VerifiedDeclaration:
    return VerifiedDeclaration(
        id=label,
        file=label,
        outcome=verdict.outcome,
        detail=verdict.detail,
        axioms=verdict.axioms,
        seconds=0.0,
        input_error=input_error,
    )


def _told(wire: Reply) -> str:
    error = Diagnostic(**wire)
    return f"{error.line}:{error.column}: {error.text}"
