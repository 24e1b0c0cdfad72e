"""Compiles the worker, once for each toolchain."""

import hashlib
import os
import re
import shutil
import subprocess
from collections.abc import Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from graphlib import TopologicalSorter
from pathlib import Path

from filelock import FileLock

from tacwright.core.errors import Notify, SetupError
from tacwright.lean.cache import cache_folder, make_once
from tacwright.lean.install import LEAN_VERSION
from tacwright.lean.toolchain import Toolchain
from tacwright.machine import usable_cores

SOURCE = Path(__file__).with_name("worker")
STACK_SIZE = "131072"
"""In KB: deep enough for real proofs, yet runaway recursion ends before it fills the memory."""
_MALLOC = "glibc.malloc.tcache_count=65535:glibc.malloc.mxfast=0"
"""For what `heap.c` leaves to glibc: Lean frees in bursts, which overflow its default cache."""
_HEAP = SOURCE / "heap.c"
_LAUNCHER = "import Tacwright.Main\n"
_ERROR = re.compile(rb"\.lean:\d+:\d+: error")


class BuildFailure(SetupError):
    """The worker does not build with this toolchain."""


@dataclass(frozen=True, slots=True)
class WorkerProgram:
    toolchain: Toolchain
    folder: Path
    compiled: bool
    """If not, Lean's interpreter runs it, which is slower and takes more memory."""
    trusts_nothing: bool = False
    """Whether headers and statements are guarded as proofs are."""

    def command(self) -> list[str]:
        mode = ["untrusted"] if self.trusts_nothing else []
        if self.compiled:
            return [str(self.folder / "tacwright-worker"), *mode]
        return [str(self.toolchain.lean), "--run", str(self.folder / "Run.lean"), *mode]

    def environment(self) -> dict[str, str]:
        return {
            "GLIBC_TUNABLES": _MALLOC,
            **self.toolchain.environment(),
            "LEAN_PATH": str(self.folder),
            "LEAN_STACK_SIZE_KB": STACK_SIZE,
        }


def worker_folder(toolchain: Toolchain) -> Path:
    digest = hashlib.sha256(f"{toolchain.prefix}\n{toolchain.build}".encode())
    for source in [*_sources(), _HEAP]:
        digest.update(source.read_bytes())
    return cache_folder() / "workers" / f"{toolchain.version}-{digest.hexdigest()[:16]}"


def build_worker(toolchain: Toolchain, notify: Notify) -> WorkerProgram:
    """Raises `BuildFailure`: at once, if this Lean has found errors in the source before."""
    folder = worker_folder(toolchain)
    failure = folder.with_name(folder.name + ".failed")

    def make(staging: Path) -> None:
        if not failure.is_file():
            version = toolchain.version
            notify(f"Building the worker for Lean {version}, once; this takes a minute or two")
            if errors := _compile(toolchain, staging, notify):
                failure.write_bytes(errors)
        if failure.is_file():
            raise BuildFailure(
                f"{toolchain.lean}: the worker does not build with Lean {toolchain.version} (the "
                f"errors are in {failure}; delete that to try again). It is tested with Lean "
                f"{LEAN_VERSION}; name that with --lean."
            )

    make_once(folder, make, notify)
    return WorkerProgram(toolchain, folder, compiled=(folder / "tacwright-worker").is_file())


def _sources() -> list[Path]:
    return sorted((SOURCE / "Tacwright").rglob("*.lean"))


def _compile(toolchain: Toolchain, out: Path, notify: Notify) -> bytes | None:
    """Returns Lean's errors, if it finds any in the source.

    Each module's products are kept under a digest of its source and its imports, so a new version
    of the worker compiles only what has changed.
    """
    environment = {**toolchain.environment(), "LEAN_PATH": str(out)}
    (out / "Run.lean").write_text(_LAUNCHER)
    store = cache_folder() / "modules"
    store.mkdir(exist_ok=True)
    sources = {
        ".".join(path.relative_to(SOURCE).with_suffix("").parts): path for path in _sources()
    }
    imports = {
        name: re.findall(r"^import (Tacwright\.[\w.]+)", path.read_text("utf-8"), re.M)
        for name, path in sources.items()
    }
    digests: dict[str, str] = {}
    for name in TopologicalSorter(imports).static_order():
        inputs = [str(toolchain.prefix), toolchain.build, name, *map(digests.get, imports[name])]
        digests[name] = hashlib.sha256(
            f"{inputs}".encode() + sources[name].read_bytes()
        ).hexdigest()

    def run(tool: str, *arguments: str | Path) -> None:
        command = [toolchain.tool(tool), *arguments]
        subprocess.run(command, cwd=SOURCE, env=environment, check=True, capture_output=True)

    def produce(name: str, products: Sequence[Path], tool: str, *arguments: str | Path) -> None:
        kept = {path: store / f"{digests[name][:32]}{path.suffix}" for path in products}
        with FileLock(store / f"{digests[name][:32]}.lock"):
            if not all(copy.is_file() for copy in kept.values()):
                run(tool, *arguments)
                for path, copy in kept.items():
                    path.replace(copy)
        for path, copy in kept.items():
            shutil.copyfile(copy, path)

    def elaborate(name: str, after: Sequence[Future[None]]) -> None:
        for dependency in after:
            dependency.result()
        source = sources[name].relative_to(SOURCE)
        olean, code = out / source.with_suffix(".olean"), out / f"{name}.c"
        olean.parent.mkdir(parents=True, exist_ok=True)
        produce(name, [olean, code], "lean", source, "-o", olean, "-c", code)

    def translate(name: str, after: Future[None]) -> None:
        after.result()
        code, native = out / f"{name}.c", out / f"{name}.o"
        produce(name, [native], "leanc", "-c", "-O1", "-DNDEBUG", code, "-o", native)

    # Jobs start in the order given, so one never waits for a job that has no thread.
    threads = ThreadPoolExecutor(min(usable_cores(), 8))
    try:
        modules: dict[str, Future[None]] = {}
        for name in digests:
            modules[name] = threads.submit(elaborate, name, [modules[m] for m in imports[name]])
        objects = [threads.submit(translate, name, module) for name, module in modules.items()]
        try:
            for module in modules.values():
                module.result()
        except (OSError, subprocess.CalledProcessError) as error:
            # A compiler that was killed, or a full disk, says nothing about the next try.
            if isinstance(error, subprocess.CalledProcessError) and _ERROR.search(error.stdout):
                return bytes(error.stdout)
            raise BuildFailure(
                f"{toolchain.lean}: the worker does not build with Lean {toolchain.version}. It is "
                f"tested with Lean {LEAN_VERSION}; name that with --lean.\n{complaint(error)}"
            ) from error
        try:
            for job in objects:
                job.result()
            # The worker is only slower without it.
            with suppress(subprocess.CalledProcessError):
                run("leanc", "-c", "-O2", "-fno-builtin", _HEAP, "-o", out / "heap.o")
            program = out / "tacwright-worker"
            link = ["-leanshared", "-lleanshared", f"-Wl,-rpath,{toolchain.library}"]
            run("leanc", *sorted(out.glob("*.o")), *link, "-o", program)
            subprocess.run([program, "--check"], env=environment, check=True, capture_output=True)
        except (OSError, subprocess.CalledProcessError) as error:
            (out / "tacwright-worker").unlink(missing_ok=True)
            notify(
                f"The worker will run under `lean --run`, since leanc failed: {complaint(error)}"
            )
    finally:
        threads.shutdown(cancel_futures=True)
    for leftover in [*out.glob("*.c"), *out.glob("*.o")]:
        leftover.unlink()
    return None


def complaint(error: Exception) -> str:
    if isinstance(error, subprocess.CalledProcessError):
        return os.fsdecode(error.stdout + error.stderr).strip()[:600]
    return str(error)
