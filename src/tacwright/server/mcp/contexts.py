"""Contexts that follow the disk: rebuilt imports, edited sources and changed project files."""

import hashlib
import os
import threading
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from tacwright.core.errors import Notify
from tacwright.core.settings import Settings
from tacwright.lean.locate import Context, Locator, choose_project

_PROJECT_FILES = ("lakefile.toml", "lakefile.lean", "lean-toolchain", "lake-manifest.json")
_COMPILED = (".olean", ".olean.private")
"""A module's proofs can change in its private part alone."""


@dataclass(frozen=True, slots=True)
class BuiltContext(Context):
    """Workers and documents go by their context, so none of them serves two builds."""

    build: str


@dataclass(frozen=True, slots=True)
class _Answer:
    context: BuiltContext
    header: str
    sources: str
    warnings: tuple[str, ...]


class _Project:
    """Lake takes up to seconds, so it is asked again only once its answer may have changed."""

    def __init__(self, settings: Settings, root: Path | None, stamp: str, notify: Notify) -> None:
        self.stamp = stamp
        self._root, self._notify = root, notify
        self._told: list[str] = []
        self._locator = Locator(settings, self._tell)
        self._plain = self._locator.context(root and root / _PROJECT_FILES[0])
        self._answers: dict[Path | None, _Answer] = {}

    def _tell(self, message: str) -> None:
        self._told.append(message)
        self._notify(message)

    def context(self, file: Path | None, header: str) -> BuiltContext:
        library = str(self._plain.program.toolchain.library)
        folders = [folder for folder in self._plain.search_path if folder != library]
        build = _stamp(path for folder in folders for path in _files(folder, _COMPILED))
        # Only Lake's warning about imports that are out of date depends on the other sources.
        others = _files(str(self._root), (".lean",)) if self._root and file else ()
        sources = _stamp(path for path in others if path != str(file))
        known = self._answers.get(file)
        if known and (known.context.build, known.header, known.sources) == (build, header, sources):
            for warning in known.warnings:
                self._notify(warning)
            return known.context
        self._told = []
        found = self._locator.context(file) if file else self._plain
        context = BuiltContext(found.program, found.search_path, found.setup, found.folder, build)
        self._answers[file] = _Answer(context, header, sources, tuple(self._told))
        return context


class Contexts:
    def __init__(self, notify: Notify) -> None:
        self._notify = notify
        self._projects: dict[tuple[object, ...], _Project] = {}
        self._lock = threading.Lock()

    def find(self, settings: Settings, file: Path | None, header: str) -> BuiltContext:
        """For a file with those imports, or for a text in the working folder. It blocks."""
        file = file and file.resolve()
        root = choose_project(settings.project, file or Path.cwd())
        key = root, settings.lean, settings.repl, settings.install
        with self._lock:
            stamp = _stamp(str(root / name) for name in _PROJECT_FILES) if root else ""
            if key not in self._projects or self._projects[key].stamp != stamp:
                self._projects[key] = _Project(settings, root, stamp, self._notify)
            return self._projects[key].context(file, header)


def _files(folder: str, endings: tuple[str, ...]) -> Iterator[str]:
    for parent, folders, names in os.walk(folder):
        folders[:] = [name for name in folders if not name.startswith(".")]
        yield from (f"{parent}/{name}" for name in names if name.endswith(endings))


def _stamp(paths: Iterable[str]) -> str:
    """Changes when one of the files is written, replaced, added or removed."""
    digest = hashlib.sha256()
    for path in sorted(paths):
        with suppress(OSError):
            status = os.stat(path)  # noqa: PTH116 (a `Path` for each of Mathlib's files is slow)
            digest.update(repr((path, status.st_ino, status.st_size, status.st_mtime_ns)).encode())
    return digest.hexdigest()[:20]
