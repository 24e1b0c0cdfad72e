"""Decides which Lean, which libraries and which options apply to a file."""

import os
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

from tacwright.core.errors import Notify, SetupError
from tacwright.core.settings import Settings
from tacwright.lean.build import BuildFailure, WorkerProgram, build_worker
from tacwright.lean.project import FileSetup, Project, find_project, is_project, split_search_path
from tacwright.lean.repl.program import ReplProgram, find_repl, given_repl, prepare_repl
from tacwright.lean.selftest import SelfTestFailure, require_self_test
from tacwright.lean.toolchain import Toolchain, find_toolchain, toolchains

Program = WorkerProgram | ReplProgram

_HOW_TO_GET_A_REPL = (
    "Or use leanprover-community/repl: build its tag v{version} with `lake build repl` and name "
    "the binary with --repl, or require it in your Lake project and run `lake build repl` there."
)


@dataclass(frozen=True, slots=True)
class Context:
    """All that a text needs, besides itself, to be elaborated."""

    program: Program
    search_path: tuple[str, ...]
    setup: FileSetup
    folder: Path | None
    """The project's root, where Lake would run Lean."""

    def guarded(self) -> Self | None:
        """With headers and statements guarded as proofs are. None on the REPL, which cannot."""
        if not isinstance(self.program, WorkerProgram):
            return None
        return replace(self, program=replace(self.program, trusts_nothing=True))


def choose_project(given: Path | None, near: Path | None) -> Path | None:
    if given is None:
        return find_project(near) if near else None
    if not is_project(given):
        raise SetupError(f"--project {given}: it has no lakefile.toml or lakefile.lean")
    return given.resolve()


def _setup(project: Project, file: Path | None, program: Program) -> FileSetup:
    try:
        return project.setup(file)
    except (SetupError, KeyError, ValueError):
        if isinstance(program, WorkerProgram):
            raise
        return project.older_setup(file)


def _setup_alone(file: Path | None, toolchain: Toolchain) -> FileSetup:
    """Lean's own sources need their modules' names, on which those of instances depend."""
    sources = (toolchain.prefix / "src" / "lean").resolve()
    if file and file.suffix == ".lean":
        for root in (sources / "lake", sources):
            if file.resolve().is_relative_to(root):
                return FileSetup(".".join(file.resolve().relative_to(root).with_suffix("").parts))
    return FileSetup()


class Locator:
    """Finds each project's toolchain once, installing Lean and building the worker if need be."""

    def __init__(self, settings: Settings, notify: Notify) -> None:
        self._lean = settings.lean
        self._project = choose_project(settings.project, None)
        self._repl = settings.repl and given_repl(settings.repl)
        self._install = settings.install
        self._notify = notify
        self._toolchains: dict[Path | None, Toolchain] = {}
        self._known: dict[Path | None, tuple[Program, Project | None]] = {}

    def toolchain(self, root: Path | None) -> Toolchain:
        if root not in self._toolchains:
            self._toolchains[root] = find_toolchain(
                self._lean, root, install=self._install, notify=self._notify
            )
        return self._toolchains[root]

    def context(self, near: Path | None = None) -> Context:
        """The context of a Lean file, or of texts that belong with some other file or folder."""
        root = choose_project(self._project, near)
        if root not in self._known:
            toolchain = self.toolchain(root)
            project = Project(root, toolchain, self._notify) if root else None
            self._known[root] = self._program(toolchain, root), project
        program, project = self._known[root]
        library = str(program.toolchain.library)
        if project is None:
            inherited = split_search_path(os.environ.get("LEAN_PATH", ""))
            setup = _setup_alone(near, program.toolchain)
            return Context(program, (*inherited, library), setup, None)
        setup = _setup(project, near if near and near.suffix == ".lean" else None, program)
        return Context(program, (*project.search_path, library), setup, root)

    def _program(self, toolchain: Toolchain, root: Path | None) -> Program:
        """Where nothing has asked for this Lean, it gives way to another if it cannot work."""
        try:
            return self._backend(toolchain, root)
        except SetupError as error:
            if root or self._lean or self._repl:
                raise
            first_error, failed = error, toolchain
        for other in toolchains(None, install=self._install, notify=self._notify, after=toolchain):
            self._notify(
                f"Lean {failed.version} at {failed.lean} cannot run Tacwright; trying "
                f"Lean {other.version} at {other.lean}"
            )
            with suppress(SetupError):
                return self._backend(other, None)
            failed = other
        raise first_error

    def _backend(self, toolchain: Toolchain, root: Path | None) -> Program:
        program: Program
        if (repl := self._repl) is None:
            try:
                program = build_worker(toolchain, self._notify)
                require_self_test(program, self._notify)
                return program
            except (BuildFailure, SelfTestFailure) as error:
                if (repl := find_repl(root)) is None:
                    advice = _HOW_TO_GET_A_REPL.format(version=toolchain.version)
                    raise type(error)(f"{error}\n{advice}") from error
            self._notify(f"The worker does not work with Lean {toolchain.version}; using {repl}")
        program = prepare_repl(toolchain, repl, self._notify)
        require_self_test(program, self._notify)
        return program
