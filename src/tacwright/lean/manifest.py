"""Where a Lake project's dependencies lie, according to its manifest."""

import json
from pathlib import Path


def path_dependencies(root: Path) -> list[Path]:
    """Those that are required by a path, directly or not. Each is as written, from `root`."""
    return [folder for folder, is_fetched in _packages(root) if not is_fetched]


def fetched_packages(root: Path) -> list[Path]:
    """Those that Lake has cloned at a revision, each from `root`."""
    return [folder for folder, is_fetched in _packages(root) if is_fetched]


def _packages(root: Path) -> list[tuple[Path, bool]]:
    try:
        manifest = json.loads((root / "lake-manifest.json").read_bytes())
        store = Path(manifest.get("packagesDir") or ".lake/packages")
        return [
            (Path(package["dir"]), False)
            if package.get("type") == "path"
            else (store / package["name"].strip("«»"), True)
            for package in manifest["packages"]
        ]
    except (OSError, ValueError, KeyError, TypeError, AttributeError):
        return []
