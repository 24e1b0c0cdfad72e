"""Which modules a request may import. Loading one runs its initializers, and takes a worker."""

import os
import re
from collections.abc import Sequence
from pathlib import Path

from tacwright.core.errors import InputError
from tacwright.lean.header import import_header, normalize
from tacwright.lean.locate import Context
from tacwright.lean.pool import ImportFailure
from tacwright.lean.project import is_built

MOST_IMPORTS = 64
_LIBRARIES = ("Init", "Std", "Lean")
"""The rest of a toolchain's modules are programs, such as Lake."""
_NAME = re.compile(r"[\w']{1,200}(\.[\w']{1,200}){0,20}")
"""With no «», between which a part could be a path."""


class ImportRules:
    def __init__(self, context: Context, allowed: Sequence[str]) -> None:
        """`allowed` are modules, each with those below it. If there are none, all libraries are."""
        self._allowed = tuple(allowed)
        self.follow(context)
        for name in allowed:
            if not _NAME.fullmatch(name) or not (self._home(name) or self._has_below(name)):
                raise InputError(f"--imports {name}: no such module is built")

    def follow(self, context: Context) -> None:
        """A changed lakefile can bring other libraries."""
        self._toolchain = str(context.program.toolchain.library)
        self._folders = context.search_path

    def check(self, text: str) -> str:
        """The header with which a worker is started for `text`. Raises `ImportFailure`."""
        header = import_header(normalize(text))
        lines = header.split("\n")
        if "prelude" in lines:
            raise ImportFailure("`prelude` is refused: it lets a text redefine Lean's basic types")
        names = [line.split()[-1] for line in lines if line not in ("", "module")]
        if len(names) > MOST_IMPORTS:
            raise ImportFailure(f"it has {len(names)} imports, and the limit is {MOST_IMPORTS}")
        for name in names:
            if not self.admits(name):
                raise ImportFailure(f"unknown module `{name[:200]}`: this server does not offer it")
        return header

    def admits(self, name: str) -> bool:
        home = self._home(name) if _NAME.fullmatch(name) else None
        if home is None:
            return False
        if self._allowed:
            return any(f"{name}.".startswith(f"{root}.") for root in (*self._allowed, "Init"))
        return home != self._toolchain or name.partition(".")[0] in _LIBRARIES

    def _home(self, name: str) -> str | None:
        return next((folder for folder in self._folders if is_built(folder, name)), None)

    def _has_below(self, name: str) -> bool:
        # Unlike pathlib's, it does not raise for a name that is too long.
        exists = os.path.exists
        return any(exists(Path(folder, *name.split("."))) for folder in self._folders)
