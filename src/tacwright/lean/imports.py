"""What texts import from a project itself and its path dependencies, as Lake has built it."""

import hashlib
import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path

from tacwright.lean.header import imported_modules, normalize
from tacwright.lean.lakefile import name_parts
from tacwright.lean.locate import Locator
from tacwright.lean.manifest import fetched_packages
from tacwright.lean.project import is_built

_INPUTS_HASH = re.compile(rb'"depHash":\s*"?(\w+)')


def build_digest(olean: Path) -> str:
    """Lake's hash of what went into a module, the same on any machine; else one of the file."""
    trace = olean.with_suffix(".trace")
    inputs = _INPUTS_HASH.search(trace.read_bytes()) if trace.is_file() else None
    return inputs[1].decode() if inputs else hashlib.sha256(olean.read_bytes()).hexdigest()[:12]


def own_imports(locator: Locator, root: Path, modules: Iterable[str]) -> dict[str, str]:
    """A digest for each of `modules` and of all that they import, if it is built and not fetched.

    Each needs its own, since a module can be built again without those that import it.
    """
    context = locator.context(root)
    others = [root / package for package in fetched_packages(root)]
    others = [folder.resolve() for folder in (*others, context.program.toolchain.prefix)]

    def is_own(folder: Path) -> bool:
        return not any(map(folder.resolve().is_relative_to, others))

    built = [folder for folder in context.search_path if is_own(Path(folder))]
    sources = list(dict.fromkeys(filter(is_own, locator.source_folders(root))))
    digests, waiting = {}, list(modules)
    seen = set(waiting)
    while waiting:
        module = waiting.pop()
        stem = "/".join(name_parts(module))
        if folder := next((folder for folder in built if is_built(folder, module)), None):
            with suppress(OSError):
                digests[module] = build_digest(Path(folder, f"{stem}.olean"))
            new = set(_imports_in(sources, f"{stem}.lean")) - seen
            seen |= new
            waiting += new
    return digests


def _imports_in(folders: Sequence[Path], file: str) -> list[str]:
    for folder in folders:
        with suppress(OSError):
            return imported_modules(normalize((folder / file).read_text("utf-8", "replace")))
    return []
