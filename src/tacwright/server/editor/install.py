"""`tacwright init`: adds the tactic's library to a Lake project."""

import re
import subprocess
import sys
import tempfile
import tomllib
from collections.abc import Iterator
from importlib.resources import files
from pathlib import Path
from typing import Any

from tacwright.core.errors import InputError, SetupError
from tacwright.datasets.files import read_lean, read_toml
from tacwright.fill.source import Source
from tacwright.lean.lakefile import quoted_keys
from tacwright.lean.manifest import fetched_packages
from tacwright.lean.project import LAKEFILES
from tacwright.lean.releases import release_number
from tacwright.lean.toolchain import Toolchain

FOLDER = ".tacwright"
"""It is hidden, so that commands which take a project's folder leave it out."""
PROGRAM = ".lake/tacwright-program"
_LIBRARY = {
    "lakefile.toml": f'[[lean_lib]]\nname = "Tacwright"\nsrcDir = "{FOLDER}"\n',
    "lakefile.lean": f'lean_lib Tacwright where\n  srcDir := "{FOLDER}"\n',
}
_MODULE_SYSTEM = (4, 27)


def install_tactic(root: Path, toolchain: Toolchain) -> Iterator[str]:
    """Yields a line for each thing that it changes."""
    lakefile = next(root / name for name in LAKEFILES if (root / name).is_file())
    package = _package(lakefile, toolchain)
    own = [lib for lib in package.get("lean_lib", ()) if lib.get("name") == "Tacwright"]
    if own and own[0].get("srcDir") != FOLDER:
        raise InputError(f"{lakefile}: it already has a library of its own named Tacwright")
    if not own:
        _declare(lakefile, toolchain)
        yield f"Added the library Tacwright to {lakefile}"
    tactic = root / package.get("srcDir", "") / FOLDER / "Tacwright.lean"
    if _write(tactic, tactic_source(toolchain.version)):
        yield f"Wrote the tactic to {tactic}"
    if _write(root / PROGRAM, f"{sys.executable}\n-P\n-m\ntacwright\n"):
        yield f"Noted where this machine has Tacwright, in {root / PROGRAM}"
    # Lake would download whatever dependency is missing.
    is_whole = (root / "lake-manifest.json").is_file() or not package.get("require")
    is_fetched = is_whole and all((root / folder).is_dir() for folder in fetched_packages(root))
    if is_fetched and _lake(root, toolchain, "build", "--no-build", "--no-cache", "Tacwright"):
        if complaint := _lake(root, toolchain, "build", "--no-cache", "Tacwright"):
            raise SetupError(
                f"{tactic}: it does not build with Lean {toolchain.version}: {complaint}"
            )
        yield "Built it, with `lake build Tacwright`"


def tactic_source(version: str) -> str:
    """A `module` can be imported by any file, but older releases of Lean have none."""
    text = files(__package__).joinpath("Tacwright.lean").read_text("utf-8")
    if release_number(version) >= _MODULE_SYSTEM:
        return text
    return re.sub(r"\Amodule\n\n|public meta (?:section\n\n)?", "", text)


def _package(lakefile: Path, toolchain: Toolchain) -> dict[str, Any]:
    if lakefile.suffix == ".toml":
        return read_toml(lakefile)
    with tempfile.TemporaryDirectory() as scratch:
        out = Path(scratch, "lakefile.toml")
        if complaint := _lake(lakefile.parent, toolchain, "translate-config", "toml", str(out)):
            raise InputError(f"{lakefile}: Lake cannot read it: {complaint}")
        return tomllib.loads(quoted_keys(out.read_text("utf-8")))


def _declare(lakefile: Path, toolchain: Toolchain) -> None:
    """If the lakefile cannot be read with the addition, it is put back as it was."""
    old = read_lean(lakefile)
    added = "\n" * (1 if old.endswith("\n") else 2) + _LIBRARY[lakefile.name]
    new = old + added.replace("\n", "\r\n" if "\r\n" in old else "\n")
    Source(lakefile, old).write(new)
    try:
        _package(lakefile, toolchain)
    except InputError as error:
        Source(lakefile, new).write(old)
        raise InputError(f"{error}\nIt is left as it was. Add this to it by hand:{added}") from None


def _write(path: Path, text: str) -> bool:
    """False if it had that text already."""
    try:
        if path.is_file() and path.read_bytes().replace(b"\r\n", b"\n") == text.encode():
            return False
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(text.encode())
    except OSError as error:
        raise InputError(f"{path}: not written: {error.strerror}") from None
    return True


def _lake(root: Path, toolchain: Toolchain, *arguments: str) -> str:
    """Its complaint, if it fails."""
    done = subprocess.run(
        [toolchain.tool("lake"), *arguments],
        cwd=root,
        env=toolchain.environment(),
        stdin=subprocess.DEVNULL,
        capture_output=True,
        encoding="utf-8",
        errors="replace",
    )
    return ((done.stdout + done.stderr).strip()[-1200:] or "it failed") if done.returncode else ""
