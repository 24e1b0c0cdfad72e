"""Lets each file of a run import the others as the run has left them, with no `lake build`."""

import asyncio
import hashlib
from bisect import bisect_left
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from graphlib import CycleError, TopologicalSorter
from pathlib import Path

from tacwright.core.errors import InputError, Notify
from tacwright.fill.source import Source, read_source
from tacwright.lean.compiling import compile_module, compiled_files, lenient
from tacwright.lean.header import import_header, imported_modules
from tacwright.lean.lakefile import name_parts, spelt
from tacwright.lean.loading import SETUP_SECONDS
from tacwright.lean.locate import Context, Locator, Rebuilt


@dataclass(slots=True)
class _OwnModule:
    file: Path
    text: str
    imports: tuple[str, ...]
    is_outdated: bool = False
    """Whether what Lake has built, if anything, is not of `text`."""


class ProjectImports:
    """The own modules of one project. Those that are outdated are compiled into `folder`."""

    def __init__(self, locator: Locator, given: Sequence[tuple[Source, Context]]) -> None:
        """It asks Lake, and so must be made before any file is written."""
        self._locator = locator
        self._modules: dict[str, _OwnModule] = {}
        self._built: dict[str, Rebuilt | str] = {}
        """Or the error that stopped it."""
        self._locks: dict[str, asyncio.Lock] = {}
        (source, context), *_ = given
        assert context.folder
        roots = locator.own_sources(source.path, context.setup.module)
        self._read([name for source, _ in given for name in imported_modules(source.text)], roots)
        self._order = self._sorted()
        self._find_outdated(context.folder)

    def imported_by(self, text: str) -> list[str]:
        """Directly or not, each after its own imports."""
        found, waiting = set[str](), imported_modules(text)
        while waiting:
            if (name := waiting.pop()) in self._modules and name not in found:
                found.add(name)
                waiting += self._modules[name].imports
        return [name for name in self._order if name in found]

    def change(self, context: Context, text: str) -> None:
        """A module's text, before any file that imports it is begun."""
        if (module := self._modules.get(module_of(context))) and text != module.text:
            module.text, module.is_outdated = text, True

    async def context(
        self, source: Source, context: Context, folder: Path, tell: Notify
    ) -> Context:
        """If a module does not compile, all are taken as Lake last built them: a mixture of old
        and new ones might not be consistent."""
        rebuilt: dict[str, Rebuilt] = {}
        for name in self.imported_by(source.text):
            module = self._modules[name]
            if module.is_outdated or not rebuilt.keys().isdisjoint(module.imports):
                async with self._locks.setdefault(name, asyncio.Lock()):
                    if name not in self._built:
                        tell(f"compiling {name}")
                        self._built[name] = await self._compile(name, context, rebuilt, folder)
                if isinstance(built := self._built[name], str):
                    self._locator.notify(
                        f"{source.path}: its imports are as Lake last built them, since {name} "
                        f"does not compile: {built}. Mend that first."
                    )
                    return context
                rebuilt[name] = built
        return replace(context, rebuilt=tuple(rebuilt.values()))

    async def _compile(
        self, name: str, user: Context, done: dict[str, Rebuilt], folder: Path
    ) -> Rebuilt | str:
        module = self._modules[name]
        below = tuple(done[other] for other in self.imported_by(module.text) if other in done)
        digest = hashlib.sha256(ascii([name, module.text, [b.digest for b in below]]).encode())
        olean = folder / f"{digest.hexdigest()[:20]}.olean"
        own = await replace(user, rebuilt=below).of_import(module.file)
        loaded = await own.for_imports(import_header(module.text))
        loaded = replace(loaded, setup=lenient(replace(loaded.setup, options=own.setup.options)))
        try:
            async with asyncio.timeout(SETUP_SECONDS):
                error = await compile_module(loaded, name, module.text, olean, str(module.file))
        except TimeoutError:
            error = f"it takes more than {SETUP_SECONDS:g} s"
        return error or Rebuilt(name, olean.stem, compiled_files(olean))

    def _read(self, waiting: list[str], roots: dict[str, Path]) -> None:
        while waiting:
            parts = name_parts(name := waiting.pop())
            if name not in self._modules and parts and parts[0] in roots:
                with suppress(InputError):
                    file = roots[parts[0]].joinpath(*parts[:-1], f"{parts[-1]}.lean")
                    text = read_source(file).text
                    self._modules[name] = _OwnModule(file, text, tuple(imported_modules(text)))
                    waiting += self._modules[name].imports

    def _sorted(self) -> list[str]:
        graph = {name: module.imports for name, module in self._modules.items()}
        try:
            return [name for name in TopologicalSorter(graph).static_order() if name in graph]
        except CycleError as error:
            raise InputError(f"imports form a cycle: {' → '.join(error.args[1])}") from None

    def _find_outdated(self, root: Path) -> None:
        """Lake says only whether all of some modules are up to date, so they are bisected."""

        def is_stale(names: Iterable[str]) -> bool:
            return not self._locator.is_up_to_date(root, map(_quoted, names))

        left = list(self._order)
        while left and is_stale(left):
            first = bisect_left(range(len(left) - 1), True, key=lambda n: is_stale(left[: n + 1]))
            self._modules[left[first]].is_outdated = True
            stale, later, left = {left[first]}, left[first + 1 :], []
            for name in later:
                if stale.isdisjoint(self._modules[name].imports):
                    left.append(name)
                else:
                    stale.add(name)


def module_of(context: Context) -> str:
    """Spelt as `imported_modules` spells it."""
    return ".".join(name_parts(context.setup.module))


def _quoted(name: str) -> str:
    return spelt(name_parts(name))
