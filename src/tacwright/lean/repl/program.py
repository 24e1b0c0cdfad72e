"""A REPL binary, and the probes that are compiled for its toolchain."""

import hashlib
import os
import subprocess
from dataclasses import dataclass
from pathlib import Path

from tacwright.core.errors import Notify, SetupError
from tacwright.lean.build import SOURCE as WORKER
from tacwright.lean.build import STACK_SIZE, complaint
from tacwright.lean.cache import cache_folder, make_once
from tacwright.lean.toolchain import Toolchain

SOURCE = Path(__file__).with_name("probe")
ROOT = "TacwrightProbe"
_NEEDED = ("Base", "Guard", "Text", "Steps")
_OPTIONAL = {
    "Barriers": "the audit cannot be compiled",
    "Audit": "every proof will be reported as unaudited",
    "Describe": "the built-in policy will see only printed goals",
    "TermTrees": "the built-in policy will lack its rules for competition arithmetic",
}
_FROM_WORKER = {"TermTrees": "Tacwright/Terms"}
"""The module of the worker that a probe imports."""
_BINARY = Path(".lake", "build", "bin", "repl")


@dataclass(frozen=True, slots=True)
class ReplProgram:
    toolchain: Toolchain
    binary: Path
    folder: Path
    """Holds the compiled probes."""

    @property
    def gaps(self) -> list[str]:
        """What is lost because some of the probes did not compile."""
        return [
            f"{loss}, since the probe {name} does not compile with Lean {self.toolchain.version} "
            f"(see {log})"
            for name, loss in _OPTIONAL.items()
            if (log := self.folder / f"{name}.log").is_file()
        ]

    def environment(self, search_path: tuple[str, ...]) -> dict[str, str]:
        return {
            **self.toolchain.environment(),
            "LEAN_PATH": os.pathsep.join([str(self.folder), *search_path]),
            "LEAN_STACK_SIZE_KB": STACK_SIZE,
        }


def find_repl(project: Path | None) -> Path | None:
    """A built `repl` of a Lake project, or of one of its packages."""
    if project is None:
        return None
    places = [project, *sorted((project / ".lake" / "packages").glob("*"))]
    return next((place / _BINARY for place in places if _is_executable(place / _BINARY)), None)


def given_repl(path: Path) -> Path:
    """The binary that `--repl` names, directly or by its checkout."""
    binary = find_repl(path) if path.is_dir() else path
    if binary is None or not _is_executable(binary):
        raise SetupError(f"--repl {path}: no such executable, nor a project with a built `repl`")
    return binary.absolute()


def prepare_repl(toolchain: Toolchain, binary: Path, notify: Notify) -> ReplProgram:
    def make(staging: Path) -> None:
        notify(f"Compiling the REPL's probes for Lean {toolchain.version}, once")
        _compile(toolchain, staging)

    digest = hashlib.sha256(toolchain.identity.encode())
    shared = [WORKER / f"{module}.lean" for module in _FROM_WORKER.values()]
    for source in [*sorted((SOURCE / ROOT).glob("*.lean")), *shared]:
        digest.update(source.read_bytes())
    folder = cache_folder() / "probes" / f"{toolchain.version}-{digest.hexdigest()[:16]}"
    program = ReplProgram(toolchain, binary, make_once(folder, make, notify))
    for gap in program.gaps:
        notify(f"On the REPL, {gap}")
    return program


def _is_executable(path: Path) -> bool:
    return path.is_file() and os.access(path, os.X_OK)


def elaborate(toolchain: Toolchain, source: Path, module: str, out: Path) -> None:
    command: list[str | Path] = [toolchain.lean, f"{module}.lean", "-o", out / f"{module}.olean"]
    environment = {**toolchain.environment(), "LEAN_PATH": str(out)}
    (out / module).parent.mkdir(exist_ok=True)
    subprocess.run(command, cwd=source, env=environment, check=True, capture_output=True)


def _compile(toolchain: Toolchain, out: Path) -> None:
    try:
        built = []
        for name in (*_NEEDED, *_OPTIONAL):
            try:
                if name in _FROM_WORKER:
                    elaborate(toolchain, WORKER, _FROM_WORKER[name], out)
                elaborate(toolchain, SOURCE, f"{ROOT}/{name}", out)
                built.append(name)
            except subprocess.CalledProcessError as error:
                # A compiler that was killed says nothing about the probe.
                if name in _NEEDED or error.returncode != 1:
                    raise
                (out / f"{name}.log").write_bytes(error.stdout + error.stderr)
        (out / f"{ROOT}.lean").write_text("".join(f"import {ROOT}.{name}\n" for name in built))
        elaborate(toolchain, out, ROOT, out)
    except (OSError, subprocess.CalledProcessError) as error:
        raise SetupError(
            f"{toolchain.lean}: the probes that the REPL needs do not compile with Lean "
            f"{toolchain.version}; name another with --lean.\n{complaint(error)}"
        ) from error
