"""Decides which Lean, which libraries and which options apply to a file."""

import os
from dataclasses import dataclass
from pathlib import Path

from tacwright.core.errors import Notify, SetupError
from tacwright.core.settings import Settings
from tacwright.lean.build import WorkerProgram, build_worker
from tacwright.lean.project import FileSetup, Project, find_project, is_project, split_search_path
from tacwright.lean.toolchain import Toolchain, find_toolchain


@dataclass(frozen=True, slots=True)
class Context:
    """All that a text needs, besides itself, to be elaborated."""

    program: WorkerProgram
    search_path: tuple[str, ...]
    setup: FileSetup
    folder: Path | None
    """The project's root, where Lake would run Lean."""


def choose_project(given: Path | None, near: Path | None) -> Path | None:
    if given is None:
        return find_project(near) if near else None
    if not is_project(given):
        raise SetupError(f"--project {given}: it has no lakefile.toml or lakefile.lean")
    return given.resolve()


class Locator:
    """Finds each project's toolchain once, installing Lean and building the worker if need be."""

    def __init__(self, settings: Settings, notify: Notify) -> None:
        self._lean = settings.lean
        self._project = choose_project(settings.project, None)
        self._install = settings.install
        self._notify = notify
        self._toolchains: dict[Path | None, Toolchain] = {}
        self._known: dict[Path | None, tuple[WorkerProgram, Project | None]] = {}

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
            self._known[root] = build_worker(toolchain, self._notify), project
        program, project = self._known[root]
        library = str(program.toolchain.library)
        if project is None:
            inherited = split_search_path(os.environ.get("LEAN_PATH", ""))
            return Context(program, (*inherited, library), FileSetup(), None)
        setup = project.setup(near if near and near.suffix == ".lean" else None)
        return Context(program, (*project.search_path, library), setup, root)
