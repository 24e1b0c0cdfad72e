"""Elaborates one side, the task or the solution, from its sources alone.

What Lake has built of the project is never used: it may be stale, or not be what the sources say.
"""

import asyncio
import hashlib
import itertools
import os
import shutil
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from graphlib import CycleError, TopologicalSorter
from pathlib import Path

from tacwright.core.errors import InputError
from tacwright.core.settings import VerifySettings
from tacwright.core.tasks import together
from tacwright.evaluation.against.trees import Tree
from tacwright.lean.audit import wire_setup
from tacwright.lean.compiling import compile_module, lenient
from tacwright.lean.header import import_header, imported_modules, normalize
from tacwright.lean.locate import Context, Locator
from tacwright.lean.pool import Pool
from tacwright.lean.process import Reply
from tacwright.lean.project import is_built

_PARTS = (".olean", ".olean.server", ".olean.private")


@dataclass(frozen=True, slots=True)
class Elaborated:
    report: Reply
    """The worker's, with where the constants are saved."""
    libraries: frozenset[str]
    """The modules of libraries that the file imports, also through modules of its own side."""


@dataclass(frozen=True, slots=True)
class _Module:
    file: Path
    text: str
    imports: tuple[str, ...]


class SharedBuild:
    """What both sides share: the libraries, the workers, and the modules that are the same."""

    def __init__(
        self,
        root: Path,
        packages: Mapping[Path, bool],
        scratch: Path,
        locator: Locator,
        pool: Pool,
        settings: VerifySettings,
    ) -> None:
        """`packages` are the path dependencies, each with whether both sides have their own."""
        self.root, self.scratch, self.pool, self.settings = root, scratch, pool, settings
        self._locator = locator
        context = locator.context(root)
        # By where a folder lies, its name in both trees; None for one of libraries.
        homes: dict[Path, Path | None] = {
            place: package if is_copied else None
            for package, is_copied in packages.items()
            for place in (Path(os.path.normpath(root / package)), (root / package).resolve())
            if not place.is_relative_to(root)
        }
        homes |= {root: Path(), root / ".lake" / "packages": None}
        homes[context.program.toolchain.prefix] = None

        def own(folder: Path) -> Path | None:
            folder = Path(os.path.normpath(folder))
            for place in (folder, *folder.parents):
                if place in homes:
                    home = homes[place]
                    return home and home / folder.relative_to(place)
            return None

        self.libraries = tuple(
            folder for folder in context.search_path if not (context.folder and own(Path(folder)))
        )
        folders = map(own, [*locator.source_folders(root), root])
        self.sources = list(dict.fromkeys(filter(None, folders)))
        self.compiled: dict[str, Path] = {}
        """By a digest of all that went into a module, its `.olean`."""
        self.slots = asyncio.Semaphore(pool.jobs)

    async def context(self, file: Path, libraries: Iterable[str]) -> Context:
        """With the options of `file`. Lake is asked about the libraries alone."""
        header = imports_of(libraries)
        found = await asyncio.to_thread(self._locator.context, self.root / file, header)
        return Context(found.program, self.libraries, lenient(found.setup), found.folder)

    async def ask(self, context: Context, header: str, request: Reply) -> Reply:
        async with self.pool.lease(context, header) as worker:
            return await worker.persist(lambda: worker.call(request, self.settings.timeout))


class Side:
    def __init__(self, workspace: SharedBuild, tree: Tree, name: str, *, is_trusted: bool) -> None:
        self.tree = tree
        self._workspace, self._is_trusted = workspace, is_trusted
        self._folder = workspace.scratch / name
        self._folder.mkdir()
        self._modules: dict[str, _Module | None] = {}
        self._digests: dict[str, str | InputError] = {}
        self._locks: dict[str, asyncio.Lock] = {}
        self._numbers = itertools.count()

    async def elaborate(self, file: Path, unfold: Sequence[str] | None = None) -> Elaborated:
        """Raises `InputError` if the file or one of its imports cannot be had."""
        text = await asyncio.to_thread(self.tree.read, file)
        if text is None:
            raise InputError("the file is missing")
        text = normalize(text)
        own, libraries = await asyncio.to_thread(self._closure, imported_modules(text))
        await together(self._built(name) for name in own)
        context = await self._workspace.context(file, libraries)
        # A search path of its own also keeps the solution's code out of the worker that judges it.
        if own or not self._is_trusted:
            context = replace(context, search_path=(str(self._folder), *context.search_path))
        output = str(self._folder / f"{next(self._numbers)}.constants")
        request = {
            "op": "export",
            "setup": wire_setup(context),
            "text": text,
            "output": output,
            "modules": own,
            "unfold": unfold,
            "native": self._workspace.settings.allow_native,
        }
        report = (await self._workspace.ask(context, import_header(text), request))["report"]
        parts = [[f"{self._stem(name)}{part}" for part in _PARTS] for name in own]
        modules = [list(filter(os.path.exists, files)) for files in parts]
        return Elaborated({**report, "file": output, "modules": modules}, libraries)

    def _closure(self, imports: Sequence[str]) -> tuple[list[str], frozenset[str]]:
        """The side's own modules, each after its imports; and those of libraries."""
        graph: dict[str, tuple[str, ...]] = {}
        todo = list(imports)
        while todo:
            if (name := todo.pop()) not in graph:
                module = self._module(name)
                graph[name] = module.imports if module else ()
                todo += graph[name]
        try:
            own = [name for name in TopologicalSorter(graph).static_order() if self._modules[name]]
        except CycleError as error:
            raise InputError(f"imports form a cycle: {' → '.join(error.args[1])}") from None
        return own, frozenset(graph).difference(own)

    def _module(self, name: str) -> _Module | None:
        if name not in self._modules:
            workspace, found = self._workspace, None
            if "/" not in name and not any(is_built(path, name) for path in workspace.libraries):
                for file in (path / f"{name.replace('.', '/')}.lean" for path in workspace.sources):
                    if not found and (text := self.tree.read(file)) is not None:
                        text = normalize(text)
                        found = _Module(file, text, tuple(imported_modules(text)))
            self._modules[name] = found
        return self._modules[name]

    def _stem(self, name: str) -> Path:
        return self._folder.joinpath(*filter(None, name.split(".")))

    async def _built(self, name: str) -> str:
        """Compiles a module after its imports, once. Returns its digest."""
        if (module := self._modules[name]) is None:
            return name
        async with self._locks.setdefault(name, asyncio.Lock()):
            if name not in self._digests:
                try:
                    self._digests[name] = await self._build(name, module)
                except InputError as error:
                    self._digests[name] = error
        if isinstance(digest := self._digests[name], InputError):
            raise digest
        return digest

    async def _build(self, name: str, module: _Module) -> str:
        below = await together(self._built(imported) for imported in module.imports)
        digest = hashlib.sha256(f"{[name, module.file, module.text, below]}".encode()).hexdigest()
        olean = Path(f"{self._stem(name)}.olean")
        olean.parent.mkdir(parents=True, exist_ok=True)
        if twin := self._workspace.compiled.get(digest):
            for part in twin.parent.iterdir():
                if part.name.startswith(f"{olean.stem}."):
                    shutil.copy(part, olean.parent)
        else:
            async with self._workspace.slots:
                await self._compile(name, module, olean)
            self._workspace.compiled[digest] = olean
        return digest

    async def _compile(self, name: str, module: _Module, olean: Path) -> None:
        workspace, label = self._workspace, self.tree.label(module.file)
        context = await workspace.context(module.file, self._closure(module.imports)[1])
        search_path = (str(self._folder), *context.search_path)
        context = replace(context, search_path=search_path, folder=workspace.root)
        seconds = workspace.settings.timeout
        try:
            async with asyncio.timeout(seconds):
                cause = await compile_module(context, name, module.text, olean, label)
        except TimeoutError:
            raise TimeoutError(f"{label} was not compiled within {seconds:g} s") from None
        if cause:
            raise InputError(f"an import does not compile: {cause}")


def imports_of(modules: Iterable[str]) -> str:
    parts = (name.split(".") for name in sorted(modules))
    spelt = (".".join(p if p.isidentifier() else f"«{p}»" for p in name) for name in parts)
    return "\n".join(f"import {name}" for name in spelt)
