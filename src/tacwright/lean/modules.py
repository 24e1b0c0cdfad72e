"""The worker's Lean modules: which of them are optional, and the store of their compiled forms."""

import hashlib
import os
import re
import shutil
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from graphlib import TopologicalSorter
from pathlib import Path

from filelock import FileLock

MAIN = "Tacwright.Main"
"""What it imports is required, and that includes the audit and its guards."""
STORE_BYTES = 512 << 20
"""Room for about a dozen whole workers."""
_IMPORT = re.compile(r"^import (Tacwright\.[\w.]+)", re.M)
_OPTIONAL = re.compile(r"^-- Optional part: without it, (.+?)\.?$", re.M)


@dataclass(frozen=True, slots=True)
class Module:
    name: str
    path: Path
    """From the root of the sources."""
    imports: tuple[str, ...]
    digest: str
    """Of the toolchain, its source and all that it imports."""
    loss: str | None
    """What the user goes without if it does not compile, if it is an optional part."""


def read_modules(root: Path, toolchain: str) -> dict[str, Module]:
    """Every module under `root`, each after those that it imports."""
    paths = {
        ".".join(path.relative_to(root).with_suffix("").parts): path.relative_to(root)
        for path in sorted((root / "Tacwright").rglob("*.lean"))
    }
    texts = {name: (root / path).read_text("utf-8") for name, path in paths.items()}
    # Lean reports an import that does not exist.
    imports = {name: [m for m in _IMPORT.findall(texts[name]) if m in paths] for name in paths}
    modules: dict[str, Module] = {}
    for name in TopologicalSorter(imports).static_order():
        inputs = [toolchain, name, texts[name], *(modules[m].digest for m in imports[name])]
        digest = hashlib.sha256(f"{inputs}".encode()).hexdigest()[:32]
        optional = _OPTIONAL.search(texts[name])
        loss = optional[1] if optional else None
        modules[name] = Module(name, paths[name], tuple(imports[name]), digest, loss)
    return modules


def with_imports(modules: dict[str, Module], roots: Iterable[str]) -> list[str]:
    """`roots` and all that they import, each after its imports."""
    wanted = set(roots)
    for module in reversed(modules.values()):
        if module.name in wanted:
            wanted.update(module.imports)
    return [name for name in modules if name in wanted]


class ModuleStore:
    """Keeps compiled files under digests, so that a new worker compiles only what has changed."""

    def __init__(self, folder: Path) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        self._folder = folder

    def provide(self, digest: str, products: Sequence[Path], make: Callable[[], None]) -> None:
        """Brings `products` into being: from the store, or by `make`. Their suffixes differ."""
        kept = {path: self._folder / f"{digest}{path.suffix}" for path in products}
        with self._lock(digest):
            if not all(copy.is_file() for copy in kept.values()):
                make()
                for path, copy in kept.items():
                    path.replace(copy)
            for path, copy in kept.items():
                os.utime(copy)
                shutil.copyfile(copy, path)

    def trim(self, most_bytes: int) -> None:
        """Drops the files that were used longest ago, until the rest fit."""
        files = []
        for path in self._folder.iterdir():
            with suppress(FileNotFoundError):  # Another process is trimming too.
                if path.suffix != ".lock":
                    files.append((path.stat(), path))
        for status, path in sorted(files, key=lambda file: -file[0].st_mtime_ns):
            most_bytes -= status.st_size
            if most_bytes < 0:
                with self._lock(path.stem):
                    path.unlink(missing_ok=True)

    def _lock(self, digest: str) -> FileLock:
        # Deleting a lock's file is never safe, so digests share a fixed number of them.
        return FileLock(self._folder / f"{digest[:2]}.lock")
