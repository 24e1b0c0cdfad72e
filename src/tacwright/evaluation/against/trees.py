"""The source files of a solution and of its task, which may be a file, a folder or a revision."""

import json
import os
import subprocess
import tomllib
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

from tacwright.core.errors import InputError
from tacwright.datasets.files import is_lean_file, lean_files_in, lean_text, read_lean
from tacwright.lean.project import LAKEFILES, find_project, is_project

_CONFIGURATION = (*LAKEFILES, "lake-manifest.json", "lean-toolchain")
_LINK = "120000"
"""The mode of a symbolic link in git."""


class Tree(Protocol):
    """Files, each named by its path from the root of the solution's project."""

    def read(self, file: Path) -> str | None:
        """None if there is no such file."""

    def lean_files(self) -> list[Path]:
        """Those that the user asked about."""

    def label(self, file: Path) -> str:
        """Its name in a message."""


@dataclass(frozen=True, slots=True)
class OnDisk:
    """The part `chosen` of the tree lies at `place`, and the rest under `root`."""

    root: Path
    chosen: Path
    place: Path

    def read(self, file: Path) -> str | None:
        path = Path(self.label(file))
        return read_lean(path) if os.path.isfile(path) else None  # noqa: PTH113 (Path's can raise)

    def lean_files(self) -> list[Path]:
        if not self.place.is_dir():
            return [self.chosen]
        return [self.chosen / file.relative_to(self.place) for file in lean_files_in(self.place)]

    def label(self, file: Path) -> str:
        is_chosen = file.is_relative_to(self.chosen)
        return str(self.place / file.relative_to(self.chosen) if is_chosen else self.root / file)


@dataclass(frozen=True, slots=True)
class InRevision:
    """Read from git's objects, so that no filter or attribute of the work tree has a say."""

    root: Path
    chosen: Path
    name: str
    commit: str

    def read(self, file: Path) -> str | None:
        kind, _, content = self._object(file)
        if kind == "symlink":
            raise self._leads_out(file)
        return lean_text(content, self.label(file)) if kind == "blob" else None

    def lean_files(self) -> list[Path]:
        kind, tree, _ = self._object(self.chosen)
        if kind == "tree":
            return list(self._files_in(self.chosen, tree, frozenset(), set()))
        return [self.chosen] if kind in ("blob", "symlink") else []

    def label(self, file: Path) -> str:
        return f"{self.name}:{file.as_posix()}"

    def _files_in(
        self, folder: Path, tree: str, way: frozenset[str], followed: set[tuple[str, str]]
    ) -> Iterator[Path]:
        """Follows links as `lean_files_in` does. `way` has the trees of those that led here."""
        listing = _git(self.root, "ls-tree", "-r", "-t", "-z", "--full-tree", tree) or b""
        lines = (line.partition("\t") for line in os.fsdecode(listing).split("\0")[:-1])
        entries = {Path(name): facts.split() for facts, _, name in lines}
        trees = {path: facts[2] for path, facts in entries.items() if facts[1] == "tree"}
        trees[Path()] = tree
        if not way.isdisjoint(trees.values()):
            return
        for path, (mode, kind, _) in entries.items():
            if kind != "blob" or any(part.startswith(".") for part in path.parts):
                continue
            if mode == _LINK and (target := self._linked_folder(folder / path)):
                holder = trees[path.parent]
                if (holder, path.name) not in followed:
                    followed.add((holder, path.name))
                    yield from self._files_in(folder / path, target, way | {holder}, followed)
            elif is_lean_file(path):
                yield folder / path

    def _linked_folder(self, link: Path) -> str | None:
        """The tree that it leads to. Modules outside the repository have no text in a revision."""
        kind, tree, content = self._object(link)
        if kind == "symlink":
            top = (_git(self.root, "rev-parse", "--show-toplevel") or b"").removesuffix(b"\n")
            outside = Path(os.fsdecode(top), os.fsdecode(content))
            is_loop = self.root.is_relative_to(os.path.realpath(outside))
            if not is_loop and any(lean_files_in(outside, skip_unreadable=True)):
                raise self._leads_out(link)
        return tree if kind == "tree" else None

    def _object(self, path: Path) -> tuple[str, str, bytes]:
        """Its kind, hash and content. Only a link out of the repository is a `symlink`."""
        wanted = os.fsencode(f"{self.commit}:./{path.as_posix()}\n")
        answer = _git(self.root, "cat-file", "--batch", "--follow-symlinks", given=wanted)
        heading, _, content = (answer or b"").partition(b"\n")
        match os.fsdecode(heading).split():
            case ["symlink", _]:
                return "symlink", "", content[:-1]
            case [digest, "blob" | "tree" as kind, size] if size.isdigit():
                return kind, digest, content[:-1]
        return "missing", "", b""

    def _leads_out(self, link: Path) -> InputError:
        return InputError(f"{self.label(link)}: it is a link that leads out of the repository")


def original_of(solution: OnDisk, original: str) -> Tree:
    """`original` is what the user gave for `--against`."""
    root, chosen, place = solution.root, solution.chosen, Path(original)
    revision = ("rev-parse", "--verify", "--quiet", "--end-of-options", f"{original}^{{commit}}")
    commit = (_git(root, *revision) or b"").decode().strip()
    if not os.path.exists(place):  # noqa: PTH110
        if not commit:
            raise InputError(f"--against {original}: no such file or folder, nor git revision")
        return InRevision(root, chosen, original, commit)
    # Whoever wrote the solution could also have made a folder named like the revision.
    if commit:
        raise InputError(
            f"--against {original}: it is both a path and a git revision; "
            f"write ./{original} or {commit[:12]}"
        )
    if not place.is_dir() and solution.place.is_dir():
        raise InputError(f"--against {original}: it is a file, and {solution.place} a folder")
    if place.is_dir() and (is_project(place) or not solution.place.is_dir()):
        if (place / chosen).exists():
            return OnDisk(place, chosen, place / chosen)
        if not solution.place.is_dir():
            place /= chosen.name
    if not place.exists():
        raise InputError(f"--against {original}: it has no {chosen}")
    alone = root if is_project(root) else place if place.is_dir() else place.parent
    return OnDisk(find_project(place) or alone, chosen, place)


def has_own_copy(task: Tree, solution: OnDisk, package: Path) -> bool:
    """Whether the task has a path dependency, and not in the very folder of the solution's."""
    real = os.path.realpath(solution.label(package))
    if isinstance(task, OnDisk) and os.path.realpath(task.label(package)) == real:
        return False
    with suppress(InputError):
        return any(task.read(package / name) is not None for name in LAKEFILES)
    return False


def changed_configuration(task: Tree, solution: Tree, packages: Sequence[Path]) -> list[Path]:
    """Both are built with the solution's options and libraries, which must be the task's."""
    changed = []
    lakefiles = (package / name for package in packages for name in LAKEFILES)
    for file in (*map(Path, _CONFIGURATION), *lakefiles):
        old, new = task.read(file), solution.read(file)
        # A manifest need not be committed, but a new lakefile could bring any library.
        is_compared = old is not None or file.stem == "lakefile"
        if is_compared and _meaning(file, old) != _meaning(file, new):
            changed.append(file)
    return changed


def _meaning(file: Path, text: str | None) -> object:
    if text is None:
        return None
    text = text.removeprefix("\ufeff")
    with suppress(ValueError, KeyError, TypeError, RecursionError):
        if file.suffix == ".toml":
            return tomllib.loads(text)
        if file.suffix == ".json":
            return json.loads(text)["packages"]
    return text.strip().splitlines()


def _git(folder: Path, *arguments: str, given: bytes = b"") -> bytes | None:
    """None if it fails, as it does outside a repository."""
    command = ["git", "--no-replace-objects", "--literal-pathspecs", *arguments]
    try:
        done = subprocess.run(command, cwd=folder, input=given, capture_output=True)
    except OSError:
        return None
    return None if done.returncode else done.stdout
