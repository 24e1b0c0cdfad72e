"""Asks Lake how a project's files are elaborated."""

import json
import os
import subprocess
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from tacwright.core.errors import Notify, SetupError
from tacwright.lean.header import imported_modules, normalize
from tacwright.lean.toolchain import Toolchain

_NO_IMPORTS = json.dumps({"imports": [], "isModule": False})


@dataclass(frozen=True, slots=True)
class FileSetup:
    module: str = "_stdin"
    options: tuple[tuple[str, str], ...] = ()
    dynlibs: tuple[str, ...] = ()
    plugins: tuple[str, ...] = ()
    """Each as the JSON that Lake gave."""


def is_project(folder: Path) -> bool:
    return (folder / "lakefile.toml").is_file() or (folder / "lakefile.lean").is_file()


def find_project(path: Path) -> Path | None:
    """The nearest Lake project that `path` lies in. A dependency's files are its user's."""
    path = path.resolve()
    # By itself, a dependency would have Lake fetch its own dependencies all over again.
    path = next((p for p in path.parents if p.name == ".lake" and is_project(p.parent)), path)
    return next((folder for folder in (path, *path.parents) if is_project(folder)), None)


def split_search_path(joined: str) -> tuple[str, ...]:
    return tuple(entry for entry in joined.split(os.pathsep) if entry)


class Project:
    def __init__(self, root: Path, toolchain: Toolchain, notify: Notify) -> None:
        self.root = root
        self._toolchain = toolchain
        self._notify = notify

    @cached_property
    def search_path(self) -> tuple[str, ...]:
        variables = dict(line.partition("=")[::2] for line in self._lake("env").splitlines())
        return tuple(str(self.root / entry) for entry in split_search_path(variables["LEAN_PATH"]))

    def setup(self, file: Path | None) -> FileSetup:
        """The module name, options and native libraries for `file`, or for a text in no file."""
        name = str(file.resolve() if file else self.root / "_stdin.lean")
        try:
            header = [] if file else ["-"]
            answer = self._lake("setup-file", name, *header, "--no-build", "--no-cache")
        except SetupError:
            answer = self._lake("setup-file", name, "-", "--no-build", "--no-cache")
            # An import that is not built at all is reported by Lean, which names it.
            if file and self._imports_exist(file):
                self._notify(f"{file}: not all of its imports are up to date; run `lake build`")
        setup = json.loads(answer)
        return FileSetup(
            module="_stdin" if setup["name"] == "_unknown" else setup["name"],
            options=tuple(
                (option, value if isinstance(value, str) else json.dumps(value))
                for option, value in setup.get("options", {}).items()
            ),
            dynlibs=tuple(setup.get("dynlibs", ())),
            plugins=tuple(json.dumps(plugin) for plugin in setup.get("plugins", ())),
        )

    def older_setup(self, file: Path | None) -> FileSetup:
        """`setup` for an older Lake, which reads no header and does not name the module."""
        path = file.resolve() if file else self.root / "_stdin.lean"
        setup = json.loads(self._lake("setup-file", str(path), "--no-build"))
        inside = path.relative_to(self.root) if path.is_relative_to(self.root) else Path("_stdin")
        options = setup.get("setupOptions", {}).items()
        return FileSetup(
            module=".".join(inside.with_suffix("").parts),
            options=tuple((k, v if isinstance(v, str) else json.dumps(v)) for k, v in options),
        )

    def _imports_exist(self, file: Path) -> bool:
        text = normalize(file.read_text("utf-8", "replace"))
        folders = [*self.search_path, str(self._toolchain.library)]
        return all(
            any(Path(folder, name.replace(".", "/") + ".olean").is_file() for folder in folders)
            for name in imported_modules(text)
        )

    def _lake(self, *arguments: str) -> str:
        try:
            done = subprocess.run(
                [self._toolchain.tool("lake"), *arguments],
                cwd=self.root,
                env=self._toolchain.environment(),
                input=_NO_IMPORTS + "\n",
                capture_output=True,
                encoding="utf-8",
                errors="replace",
            )
        except OSError as error:
            raise SetupError(f"{self.root}: Lake cannot be run: {error}") from error
        if done.returncode:
            complaint = (done.stderr or done.stdout).strip()[-600:]
            raise SetupError(f"{self.root}: `lake {arguments[0]}` failed: {complaint}")
        return done.stdout
