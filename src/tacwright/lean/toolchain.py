"""Finds a Lean toolchain."""

import os
import re
import shutil
import subprocess
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from tacwright.core.errors import Notify, SetupError
from tacwright.core.secrets import is_secret
from tacwright.lean.install import LEAN_VERSION, SIZE, install_folder, install_lean
from tacwright.lean.releases import release_number

_PROJECT = "the project's lean-toolchain"
INSIDE = "TACWRIGHT_INSIDE"
"""Under this variable the tactic `tacwright` fails, so that no search can start another."""


@dataclass(frozen=True, slots=True)
class Toolchain:
    prefix: Path
    version: str
    build: str
    """All that `lean --version` says, commit included."""
    origin: str
    """How it was found."""

    def tool(self, name: str) -> Path:
        return self.prefix / "bin" / name

    @property
    def lean(self) -> Path:
        return self.tool("lean")

    @property
    def identity(self) -> str:
        """What is built with one toolchain is kept under a digest of this."""
        return f"{self.prefix}\n{self.build}"

    @property
    def library(self) -> Path:
        return self.prefix / "lib" / "lean"

    def environment(self) -> dict[str, str]:
        """The process environment under which its tools find each other."""
        path = os.pathsep.join([str(self.prefix / "bin"), os.environ.get("PATH", os.defpath)])
        # A header could print a key into an error, which a run would store.
        inherited = {name: value for name, value in os.environ.items() if not is_secret(name)}
        return {**inherited, "PATH": path, "LEAN_SYSROOT": str(self.prefix), INSIDE: "1"}


def find_toolchain(
    given: Path | None, project: Path | None, *, install: bool, notify: Notify
) -> Toolchain:
    """The toolchain named by `given`, else the project's, else any other, else a new one."""
    if given is not None:
        return _inspect(_executable(given), project, "--lean")
    toolchain = next(toolchains(project, install=install, notify=notify), None)
    if toolchain is None:
        raise SetupError(
            "No Lean was found on PATH, in elan or in the cache. Name one with --lean, or run "
            f"`tacwright doctor --install` to install Lean {LEAN_VERSION} into "
            f"{install_folder()} ({SIZE})."
        )
    pinned = _pinned(project)
    wanted = pinned.rpartition(":")[2].removeprefix("v")
    if wanted and wanted != toolchain.version and toolchain.origin != _PROJECT:
        notify(
            f"{project}: lean-toolchain asks for {pinned}, which elan does not provide here; "
            f"using Lean {toolchain.version} at {toolchain.lean}"
        )
    return toolchain


def toolchains(
    project: Path | None, *, install: bool, notify: Notify, after: Toolchain | None = None
) -> Iterator[Toolchain]:
    """Each Lean on this machine once, the preferred first. Only after them is one installed.

    With `after`, the search goes on from that one, and passes over broken ones in silence.
    """
    seen = {after.prefix.resolve()} if after else set()
    for lean, origin in _candidates(_pinned(project)):
        try:
            toolchain = _inspect(lean, project, origin)
        except SetupError as error:
            if after is None:
                notify(f"Passing over {error}")
            continue
        if toolchain.prefix.resolve() not in seen:
            seen.add(toolchain.prefix.resolve())
            yield toolchain
    if install and install_folder().resolve() not in seen:
        yield _inspect(install_lean(notify), project, "installed by Tacwright")


def _executable(given: Path) -> Path:
    lean = given / "bin" / "lean" if given.is_dir() else Path(shutil.which(given) or given)
    if not lean.is_file():
        raise SetupError(f"--lean {given}: no such executable or toolchain folder")
    return lean.absolute()


def _pinned(project: Path | None) -> str:
    try:
        return (project / "lean-toolchain").read_text("utf-8-sig").strip() if project else ""
    except (OSError, UnicodeDecodeError):
        return ""


def _candidates(pinned: str) -> Iterator[tuple[Path, str]]:
    elan = Path(os.environ.get("ELAN_HOME") or Path.home() / ".elan")
    places = []
    if pinned:
        folder = pinned.replace("/", "--").replace(":", "---")
        places.append((elan / "toolchains" / folder / "bin" / "lean", _PROJECT))
        places.append((elan / "bin" / "lean", _PROJECT))  # elan resolves it, and may fetch it.
    if on_path := shutil.which("lean"):
        places.append((Path(on_path).absolute(), "PATH"))
    places.append((elan / "bin" / "lean", "elan"))
    places.append((install_folder() / "bin" / "lean", "installed by Tacwright"))
    others = sorted((elan / "toolchains").glob("*"), key=_preference, reverse=True)
    places += [(folder / "bin" / "lean", "one of elan's toolchains") for folder in others]
    seen = set()
    for lean, origin in places:
        if lean not in seen and lean.is_file():
            seen.add(lean)
            yield lean, origin


def _preference(folder: Path) -> tuple[bool, tuple[int, ...]]:
    """Of one of elan's toolchains: the release that Tacwright is tested with, then the newest."""
    version = folder.name.partition("---v")[2]
    return version == LEAN_VERSION, release_number(version)


def _inspect(lean: Path, project: Path | None, origin: str) -> Toolchain:
    def ask(flag: str) -> str:
        try:
            done = subprocess.run(
                [lean, flag],
                cwd=project,
                stdin=subprocess.DEVNULL,
                capture_output=True,
                encoding="utf-8",
                errors="replace",
            )
        except OSError as error:
            raise SetupError(f"{lean}: cannot be run: {error.strerror}") from error
        if done.returncode:
            raise SetupError(f"{lean}: `lean {flag}` failed: {done.stderr.strip()[-300:]}")
        return done.stdout.strip()

    build = ask("--version")
    version = re.match(r"Lean \(version (4\.[^,)]+)", build)
    if version is None:
        raise SetupError(f"{lean}: not Lean 4; asked for its version, it says {build[:80]!r}")
    return Toolchain(Path(ask("--print-prefix")), version[1], build, origin)
