"""The built files that Lake names for imports, where a search path would not find them."""

import json
import os
import shutil
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from functools import cache, partial
from pathlib import Path
from typing import Any

from tacwright.lean.lakefile import name_parts, spelt

Artifacts = Mapping[str, Any]
"""Lake's `importArts`: each module's files, in lists that may be nested, its `.olean` first."""


def displaced(artifacts: Artifacts, search_path: Sequence[str]) -> dict[str, Any]:
    """Leaves out what Lean finds by itself, so that most texts need no worker of their own."""
    home = cache(partial(_home, search_path))
    found = {}
    for module, files in artifacts.items():
        parts = name_parts(module)
        if next(_flat(files), None) != f"{home(parts[0])}/{'/'.join(parts)}.olean":
            found[module] = files
    return found


def last_built(folders: Sequence[str], cache_folder: Path) -> dict[str, Any]:
    """The modules that the last build left in the artifact cache alone, read from their traces.

    Lake names none of them for a text whose imports are out of date.
    """
    found: dict[str, Any] = {}
    store = cache_folder / "artifacts"
    for folder in folders if store.is_dir() else ():
        for trace in Path(folder).rglob("*.trace"):
            with suppress(OSError, ValueError, KeyError, TypeError):
                if not trace.with_suffix(".olean").exists():
                    outputs = json.loads(trace.read_bytes())["outputs"]
                    groups = outputs["o"], [outputs[key] for key in ("rs", "r") if key in outputs]
                    files = [[str(store / name) for name in group] for group in groups if group]
                    found.setdefault(spelt(trace.relative_to(folder).with_suffix("").parts), files)
    return found


def link_into(folder: Path, artifacts: Artifacts, search_path: Sequence[str]) -> None:
    """Makes `folder` fit to stand before `search_path`, for a tool that takes no artifacts."""
    # Lean looks for all modules of one root in one folder, so the others must be there too.
    for root in {name_parts(module)[0] for module in artifacts}:
        if home := _home(search_path, root):
            for own in Path(home).glob(f"{root}.*"):
                _link(own, folder / own.name)
            if Path(home, root).is_dir():
                shutil.copytree(Path(home, root), folder / root, copy_function=os.symlink)
    for module, files in artifacts.items():
        for file in map(Path, _flat(files)):
            _link(file, Path(f"{folder.joinpath(*name_parts(module))}{''.join(file.suffixes)}"))


def _link(target: Path, link: Path) -> None:
    link.parent.mkdir(parents=True, exist_ok=True)
    link.unlink(missing_ok=True)
    link.symlink_to(target)


def _flat(files: Any) -> Iterator[str]:
    if isinstance(files, list):
        for inner in files:
            yield from _flat(inner)
    elif files:
        yield files


def olean_of(module: str, search_path: Sequence[str]) -> Path | None:
    """The file that Lean would import from the search path, if it is there."""
    parts = name_parts(module)
    olean = Path(f"{_home(search_path, parts[0])}/{'/'.join(parts)}.olean")
    return olean if olean.is_absolute() and olean.is_file() else None


def _home(search_path: Sequence[str], root: str) -> str | None:
    """The folder in which Lean looks for all modules whose names start with `root`."""
    for folder in search_path:
        if Path(folder, root).is_dir() or Path(folder, f"{root}.olean").exists():
            return folder
    return None
