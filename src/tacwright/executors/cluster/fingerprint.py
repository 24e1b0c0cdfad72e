"""What a node must have in common with the driver, and how the driver's paths translate."""

import hashlib
import json
import os
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path

from tacwright.core.errors import InputError, SetupError
from tacwright.lean.build import WorkerProgram
from tacwright.lean.imports import build_digest
from tacwright.lean.locate import Context, choose_project
from tacwright.lean.project import project_path

_PACKAGE = Path(__file__).parents[2]
_SETTINGS_FILES = ("lakefile.toml", "lean-toolchain")
_NAMES_TOLD = 5
_NO_PROJECT = "no project"


@dataclass(frozen=True, slots=True)
class EnvironmentFingerprint:
    facts: dict[str, str]
    sources: dict[str, str]
    """A hash for each of the project's own files."""
    built: dict[str, str]
    """For each module that can be imported, but for Lean's own, a hash of what went into it."""

    def differences(self, driver: "EnvironmentFingerprint") -> list[str]:
        found = [
            f"{name} is {self.facts.get(name, 'missing')} there and "
            f"{driver.facts.get(name, 'missing')} here"
            for name in {**driver.facts, **self.facts}
            if self.facts.get(name) != driver.facts.get(name)
        ]
        ours, theirs = self.sources, driver.sources
        groups = {
            "it lacks {}": theirs.keys() - ours.keys(),
            "only it has {}": ours.keys() - theirs.keys(),
            "it has another text of {}": {n for n in ours if theirs.get(n, ours[n]) != ours[n]},
        }
        if not found and not any(groups.values()):
            stale = {
                name for name, inputs in driver.built.items() if self.built.get(name) != inputs
            }
            groups = {"it has another build, or none, of {} (run `lake build`)": stale}
        return found + [text.format(_some(names)) for text, names in groups.items() if names]


def _some(names: set[str]) -> str:
    more = f" and {len(names) - _NAMES_TOLD} more" if len(names) > _NAMES_TOLD else ""
    return ", ".join(sorted(names)[:_NAMES_TOLD]) + more


def fingerprint_of(context: Context) -> EnvironmentFingerprint:
    is_worker = isinstance(context.program, WorkerProgram)
    facts = {
        "Tacwright's version": version("tacwright"),
        "Tacwright's code": _code_hash(),
        "the checker": "Tacwright's worker" if is_worker else "the REPL",
        "Lean": context.program.toolchain.build,
    }
    root = context.folder
    try:
        built = dict(_built(context))
        if root is None:
            return EnvironmentFingerprint(facts, {}, built)
        sources = {path.relative_to(root).as_posix(): _text_hash(path) for path in _sources(root)}
        return EnvironmentFingerprint(facts | _revisions(root), sources, built)
    except OSError as error:
        raise SetupError(f"{error.filename}: cannot be read: {error.strerror}") from None


def _code_hash() -> str:
    """Two checkouts can have one version number and different audits."""
    files = [*_PACKAGE.rglob("*.py"), *_PACKAGE.rglob("*.lean")]
    return _hash("".join(sorted(map(_text_hash, files))).encode())


def _hash(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:12]


def _text_hash(path: Path) -> str:
    return _hash(path.read_bytes().replace(b"\r\n", b"\n"))


def _sources(root: Path) -> Iterator[Path]:
    for folder, folders, names in os.walk(root):
        folders[:] = [name for name in folders if not name.startswith(".")]
        wanted = (name for name in names if name.endswith(".lean") or name in _SETTINGS_FILES)
        yield from (path for name in wanted if (path := Path(folder, name)).is_file())


def _revisions(root: Path) -> dict[str, str]:
    with suppress(FileNotFoundError, ValueError, KeyError):
        packages = json.loads((root / "lake-manifest.json").read_bytes())["packages"]
        return {f"the revision of {p['name']}": p.get("rev") or "a folder" for p in packages}
    return {}


def _built(context: Context) -> Iterator[tuple[str, str]]:
    """A manifest does not say that its packages were built, or when. The last of a name counts."""
    own = context.program.toolchain.library.resolve()
    for library in [Path(entry).resolve() for entry in reversed(context.search_path)]:
        for olean in library.rglob("*.olean") if library != own else ():
            module = ".".join(olean.relative_to(library).with_suffix("").parts)
            yield module, build_digest(olean)


Place = tuple[str, str]
"""A file as all machines know it: the name of a folder in `Paths`, and a path from there."""


class Paths:
    """The folders that every machine has, wherever this one keeps them."""

    def __init__(self, prefix: Path, root: Path | None) -> None:
        self._root = root
        # A dependency may be a link to somewhere else.
        packages = (root / ".lake" / "packages").glob("*") if root else ()
        folders = {f"package {folder.name}": folder for folder in packages}
        folders |= {"project": root} if root else {}
        self._folders = {n: f.resolve() for n, f in {**folders, "toolchain": prefix}.items()}

    def place(self, source: Path, project: Path | None) -> Place | None:
        """None if the file adds nothing to the default context. `project` is the setting."""
        root, path = choose_project(project, source), project_path(source)
        for name, folder in self._folders.items():
            for spelling in (path, path.resolve()) if name.startswith("package") else (path,):
                if spelling.is_relative_to(folder):
                    return name, spelling.relative_to(folder).as_posix()
        if root == self._root:
            return None
        if root is None:
            return _NO_PROJECT, ""
        raise InputError(f"{source}: it is in the project {root}, and a cluster's run has only one")

    def file(self, place: Place | None) -> Path | None:
        """A path that has the context here which the file has on the driver."""
        if place is None:
            return None
        name, relative = place
        if name == _NO_PROJECT:
            return Path(Path.cwd().anchor)
        if name not in self._folders:
            raise InputError(f"{relative}: the project here has no {name}; run `lake build`")
        return self._folders[name] / relative
