"""Decides which Lean, which libraries and which options apply to a text, as the disk is now."""

import asyncio
import json
import os
import threading
import zlib
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Self

from tacwright.core.errors import Notify, SetupError
from tacwright.core.settings import Settings
from tacwright.lean.build import BuildFailure, WorkerProgram, build_worker
from tacwright.lean.header import import_header, normalize
from tacwright.lean.lakefile import name_parts
from tacwright.lean.native.tactics import NativeTactics
from tacwright.lean.project import (
    FileSetup,
    Project,
    find_project,
    is_project,
    project_path,
    split_search_path,
)
from tacwright.lean.repl.program import ReplProgram, find_repl, given_repl, prepare_repl
from tacwright.lean.selftest import SelfTestFailure, require_self_test
from tacwright.lean.toolchain import Toolchain, find_toolchain, toolchains
from tacwright.lean.watch import Watch, stamp

Program = WorkerProgram | ReplProgram

_HOW_TO_GET_A_REPL = (
    "Or use leanprover-community/repl: build its tag v{version} with `lake build repl` and name "
    "the binary with --repl, or require it in your Lake project and run `lake build repl` there."
)
_BUILT = (".olean", ".olean.private", ".olean.server", ".ir", ".trace")
"""A module's proofs can change in its private part alone, and under Lake's artifact cache a build
may change nothing in the project but a trace."""


class _View:
    """One project, or the folders of `LEAN_PATH`, under one Lean."""

    def __init__(self, program: Program, project: Project | None, folders: tuple[str, ...]) -> None:
        self.program, self.project = program, project
        library = str(program.toolchain.library)
        self.search_path = (*folders, library)
        self.watched = [folder for folder in folders if folder != library]
        self._built = Watch(_BUILT, many=250)

    def build(self) -> int:
        """A stamp of all that can be imported."""
        lean = zlib.crc32(ascii(self.program.toolchain).encode())
        return hash((lean, self._built.look(self.watched)))


@dataclass(frozen=True, slots=True)
class _Origin:
    """Where a context was found, so that it can be found again."""

    locator: "Locator"
    near: Path | None
    view: _View
    file: Path | None

    def imports(self, header: str) -> tuple[FileSetup, int]:
        build, project = self.view.build(), self.view.project
        setup = project.setup(self.file, header, build, remind=False) if project else FileSetup()
        return setup, build


@dataclass(frozen=True, slots=True)
class Rebuilt:
    """A module that was compiled outside its project, and is imported in place of Lake's."""

    name: str
    digest: str
    """Of its text and of those that it imports."""
    files: tuple[tuple[str, ...], ...]
    """As in Lake's `importArts`."""


@dataclass(frozen=True, slots=True)
class Context:
    """All that a text needs, besides itself, to be elaborated."""

    program: Program
    search_path: tuple[str, ...]
    setup: FileSetup
    folder: Path | None
    """The project's root, where Lake would run Lean."""
    build: int = 0
    """A stamp of the built modules, so that what is kept under a context serves only one build."""
    libraries: int = 0
    """In a worker's context, a stamp of the native libraries that it loads."""
    origin: _Origin | None = field(default=None, compare=False, repr=False)
    """None if there is only Lean's own library, which does not change."""
    source: "tuple[Locator, Path] | None" = field(default=None, compare=False, repr=False)
    """The Lean file that it is the context of, with what can find that file's neighbours."""
    rebuilt: tuple[Rebuilt, ...] = ()

    @property
    def variables(self) -> dict[str, str]:
        """What a worker's environment needs for the native libraries."""
        project = self.origin and self.origin.view.project
        return dict(project.loader) if project and self.setup.native_libraries else {}

    @property
    def native(self) -> NativeTactics | None:
        """None where they cannot be had, or the project loads machine code of its own."""
        is_possible = self.folder and isinstance(self.program, WorkerProgram)
        if self.origin and is_possible and not self.setup.native_libraries:
            return self.origin.locator.native
        return None

    async def current(self) -> "Context":
        """As it would be found now. Who keeps a context for long asks this before each use."""
        if self.origin is None:
            return self
        found = await asyncio.to_thread(self.origin.locator.context, self.origin.near)
        if self.guarded() != self:
            return found
        if (guarded := found.guarded()) is None:
            raise SetupError(f"{self.folder}: the worker does not build with the Lean it has now")
        return guarded

    async def for_imports(self, header: str) -> "Context":
        """What a worker must have loaded to serve a text with these imports now."""
        setup, build = self.setup, self.build
        if self.origin is not None:
            setup, build = await asyncio.to_thread(self.origin.imports, header)
        if self.rebuilt:
            artifacts = json.loads(setup.artifacts) | {one.name: one.files for one in self.rebuilt}
            setup = replace(setup, artifacts=json.dumps(artifacts, sort_keys=True))
        libraries = stamp(Path(self.folder or "", name) for name in setup.native_libraries)
        # Module names and options travel with each request, so they do not set workers apart.
        setup = replace(setup, module="", options=())
        return replace(self, setup=setup, build=build, libraries=libraries)

    async def of_import(self, file: Path) -> "Context":
        """That of a module which this text imports, with the same modules beneath it.

        Lake is asked only for its options. Asked about an outdated import, it would leave a note in
        the build folder.
        """
        assert self.source
        own = await asyncio.to_thread(self.source[0].context, file, "")
        setup = replace(self.setup, module=own.setup.module, options=own.setup.options)
        return replace(self, setup=setup, origin=None, source=own.source)

    def outdates(self, other: "Context") -> bool:
        """Whether `other` is of the same project, as it was before a build."""
        is_watched = self.origin is not None and other.origin is not None
        return is_watched and self.folder == other.folder and self.build != other.build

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


def _header_of(file: Path | None) -> str:
    with suppress(OSError):
        if file and file.is_file():
            return import_header(normalize(file.read_text("utf-8", "replace")))
    return ""


def _setup_alone(file: Path | None, toolchain: Toolchain) -> FileSetup:
    """Lean's own sources need their modules' names, on which those of instances depend."""
    sources = (toolchain.prefix / "src" / "lean").resolve()
    if file and file.suffix == ".lean":
        for root in (sources / "lake", sources):
            if file.resolve().is_relative_to(root):
                return FileSetup(".".join(file.resolve().relative_to(root).with_suffix("").parts))
    return FileSetup()


class Locator:
    """The one view of projects that every command and route has. Threads may share it.

    It installs Lean and builds the worker if need be. It keeps what Lake has said for as long as
    the files stay as they were, so asking again is cheap.
    """

    def __init__(self, settings: Settings, notify: Notify, *, remind: bool = False) -> None:
        """With `remind`, imports that are out of date get their warning each time, not once."""
        self._lean = settings.lean
        self._project = choose_project(settings.project, None)
        self._repl = settings.repl and given_repl(settings.repl)
        self._install = settings.install
        self.native = NativeTactics(notify, is_on=not settings.interpret)
        self.notify = notify
        self._toolchains: dict[Path | None, Toolchain] = {}
        self._remind = remind
        self.warns = True
        """Of imports that are out of date. Who compiles those anew turns this off."""
        self._views: dict[Path | None, _View] = {}
        self._lock = threading.Lock()

    def toolchain(self, root: Path | None) -> Toolchain:
        if root not in self._toolchains:
            self._toolchains[root] = find_toolchain(
                self._lean, root, install=self._install, notify=self.notify
            )
        return self._toolchains[root]

    def context(self, near: Path | None = None, header: str | None = None) -> Context:
        """The context of a Lean file, or of texts that belong with some other file or folder.

        `header` is the text's imports, where they are not to be read from the file.
        """
        root = choose_project(self._project, near)
        view = self._view(root)
        file = project_path(near) if near and near.suffix == ".lean" else None
        build = view.build()
        if view.project is None:
            setup = _setup_alone(near, view.program.toolchain)
        else:
            if self.warns:
                view.project.look_at_sources()
            header = _header_of(file) if header is None else header
            setup = view.project.setup(file, header, build, remind=self._remind)
            if header:  # To answer, Lake may have linked a library or drawn on its artifact cache.
                build = view.build()
        origin = _Origin(self, near and near.absolute(), view, file) if view.watched else None
        context = Context(view.program, view.search_path, setup, root, build, origin=origin)
        return replace(context, source=(self, file)) if file else context

    def source_folders(self, near: Path) -> list[Path]:
        """Those of the project that `near` is in, if any, and then those of its dependencies."""
        project = self._view(choose_project(self._project, near)).project
        return project.source_folders() if project else []

    def own_sources(self, file: Path, module: str) -> dict[str, Path]:
        """Where the modules of a file's own project are, by the first parts of their names.

        What Lake has fetched, and Lean's own library, count only for the files that they hold.
        """
        own = (f for f in self.source_folders(file) if ".lake" not in f.parts)
        roots = {entry.stem: f for f in reversed([*own]) for entry in f.glob("[!.]*")}
        parts = name_parts(module)
        if file.with_suffix("").parts[-len(parts) :] == tuple(parts):
            roots[parts[0]] = file.parents[len(parts) - 1]
        return roots

    def built_without_sorry(self, files: Iterable[Path]) -> set[Path]:
        """Those that Lake has built as they are, with no warning that anything uses `sorry`."""
        projects: dict[Path, list[Path]] = {}
        for file in files:
            if root := choose_project(self._project, file):
                projects.setdefault(root, []).append(file)
        views = ((self._view(root).project, own) for root, own in projects.items())
        return {f for project, own in views if project for f in project.built_without_sorry(own)}

    def is_up_to_date(self, root: Path, modules: Iterable[str]) -> bool:
        """Whether Lake has built all of them, and all that they import, as they are now."""
        project = self._view(root).project
        return project is not None and project.up_to_date(modules) is not None

    def _warn(self, message: str) -> None:
        if self.warns:
            self.notify(message)

    def _view(self, root: Path | None) -> _View:
        with self._lock:
            view = self._views.get(root)
            if view and view.project and view.project.is_outdated():
                del self._views[root], self._toolchains[root]
            if root not in self._views:
                toolchain = self.toolchain(root)
                program = self._program(toolchain, root)
                project, folders = None, split_search_path(os.environ.get("LEAN_PATH", ""))
                if root is not None:
                    lenient = not isinstance(program, WorkerProgram)
                    project = Project(root, toolchain, self._warn, lenient=lenient)
                    folders = project.search_path
                self._views[root] = _View(program, project, folders)
            return self._views[root]

    def _program(self, toolchain: Toolchain, root: Path | None) -> Program:
        """Where nothing has asked for this Lean, it gives way to another if it cannot work."""
        try:
            return self._backend(toolchain, root)
        except SetupError as error:
            if root or self._lean or self._repl:
                raise
            first_error, failed = error, toolchain
        for other in toolchains(None, install=self._install, notify=self.notify, after=toolchain):
            self.notify(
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
                program = build_worker(toolchain, self.notify)
                require_self_test(program, self.notify)
                return program
            except (BuildFailure, SelfTestFailure) as error:
                if (repl := find_repl(root)) is None:
                    advice = _HOW_TO_GET_A_REPL.format(version=toolchain.version)
                    raise type(error)(f"{error}\n{advice}") from error
            self.notify(f"The worker does not work with Lean {toolchain.version}; using {repl}")
        program = prepare_repl(toolchain, repl, self.notify)
        require_self_test(program, self.notify)
        return program
