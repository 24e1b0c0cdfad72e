"""The compiled modules in the user's cache. Each is kept under a digest of what Lean imports."""

import hashlib
import json
from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

from tacwright.lean.artifacts import olean_of
from tacwright.lean.cache import cache_folder
from tacwright.lean.toolchain import Toolchain
from tacwright.lean.watch import Signature, signature

LIBRARY, NEEDS = "module.so", "needs.json"


@dataclass(frozen=True, slots=True)
class NativeModule:
    module: str
    path: str
    needs: tuple[str, ...]
    """The modules whose code it calls, which must be loaded before it."""


class NativeStore:
    def __init__(self, toolchain: Toolchain) -> None:
        digest = hashlib.sha256(toolchain.identity.encode()).hexdigest()
        self.folder = cache_folder() / "native" / f"{toolchain.version}-{digest[:16]}"

    def place(self, module: str, olean: Path) -> Path:
        """The folder for the code of that module as it is now."""
        # A file that starts with `module` has its code beside its `.olean`.
        files = olean, olean.with_suffix(".ir")
        return self.folder / module / _digest(files, tuple(map(signature, files)))

    def current(self, search_path: Sequence[str], without: Collection[str]) -> list[NativeModule]:
        """Those that were compiled from the very modules that are on the search path now."""
        found = []
        for module in sorted(entry.name for entry in self.folder.glob("*")):
            if module not in without and (olean := olean_of(module, search_path)):
                with suppress(OSError, ValueError):
                    place = self.place(module, olean)
                    needs = tuple(json.loads((place / NEEDS).read_bytes()))
                    found.append(NativeModule(module, str(place / LIBRARY), needs))
        return found


@lru_cache(maxsize=1 << 14)
def _digest(files: tuple[Path, ...], seen: tuple[Signature, ...]) -> str:
    digest = hashlib.sha256()
    for file in (file for file, exists in zip(files, seen, strict=True) if exists):
        digest.update(file.read_bytes())
    return digest.hexdigest()[:32]
