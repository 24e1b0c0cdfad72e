"""Compiles the worker, once for each toolchain."""

import hashlib
import json
import os
import re
import subprocess
from collections.abc import Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from tacwright.core.errors import Notify, SetupError
from tacwright.lean.cache import cache_folder, make_once
from tacwright.lean.install import LEAN_VERSION
from tacwright.lean.modules import MAIN, STORE_BYTES, ModuleStore, read_modules, with_imports
from tacwright.lean.toolchain import Toolchain
from tacwright.machine import usable_cores

SOURCE = Path(__file__).with_name("worker")
STACK_SIZE = "131072"
"""In KB: deep enough for real proofs, yet runaway recursion ends before it fills the memory."""
_MALLOC = "glibc.malloc.tcache_count={}:glibc.malloc.mxfast=0"
"""Lean frees in bursts, which overflow glibc's default cache. Beside `heap.c` that cache must be
small: the serving thread fills it with the requests that it frees, and never takes from it."""
_HEAP = SOURCE / "heap.c"
_LEFT_OUT = "left-out.json"
_ERROR = re.compile(rb"\.lean:\d+:\d+: error")
_LINKED = "tacwright-worker"


class BuildFailure(SetupError):
    """The worker does not build with this toolchain."""


class _SourceError(Exception):
    """Lean's verdict on a module. A compiler that was killed, or a full disk, is none."""

    def __init__(self, output: bytes) -> None:
        self.output = output


@dataclass(frozen=True, slots=True)
class WorkerProgram:
    toolchain: Toolchain
    folder: Path
    compiled: bool
    """If not, Lean's interpreter runs it, which is slower and takes more memory."""
    trusts_nothing: bool = False
    """Whether headers and statements are guarded as proofs are."""

    @property
    def left_out(self) -> dict[str, str]:
        """The optional parts that did not compile, and what the user goes without for each."""
        return dict(json.loads((self.folder / _LEFT_OUT).read_bytes()))

    @property
    def gaps(self) -> list[str]:
        return [
            f"{part} does not compile with Lean {self.toolchain.version} and is left out: {loss} "
            f"(see {self.folder / part}.log)"
            for part, loss in self.left_out.items()
        ]

    def command(self) -> list[str]:
        mode = ["untrusted"] if self.trusts_nothing else []
        if self.compiled:
            return [str(self.folder / _LINKED), *mode]
        return [str(self.toolchain.lean), "--run", str(self.folder / "Run.lean"), *mode]

    def environment(self) -> dict[str, str]:
        return {
            "GLIBC_TUNABLES": _MALLOC.format(255 if self.compiled else 65535),
            "LEAN_BACKTRACE": "0",  # Lean goes on after a panic, and a backtrace is slow.
            **self.toolchain.environment(),
            "LEAN_PATH": str(self.folder),
            "LEAN_STACK_SIZE_KB": STACK_SIZE,
        }


def worker_folder(toolchain: Toolchain) -> Path:
    digest = hashlib.sha256(toolchain.identity.encode())
    for source in [*sorted((SOURCE / "Tacwright").rglob("*.lean")), _HEAP]:
        digest.update(source.read_bytes())
    return cache_folder() / "workers" / f"{toolchain.version}-{digest.hexdigest()[:16]}"


def build_worker(toolchain: Toolchain, notify: Notify) -> WorkerProgram:
    """Raises `BuildFailure`: at once, if this Lean has found errors in the source before."""
    folder = worker_folder(toolchain)
    failure = folder.with_name(folder.name + ".failed")

    def make(staging: Path) -> None:
        if not failure.is_file():
            version = toolchain.version
            notify(f"Building the worker for Lean {version}, once; this takes a few minutes")
            try:
                _Build(toolchain, staging).run(notify)
            except _SourceError as error:
                failure.write_bytes(error.output)
        if failure.is_file():
            raise BuildFailure(
                f"{toolchain.lean}: the worker does not build with Lean {toolchain.version} (the "
                f"errors are in {failure}; delete that to try again). It is tested with Lean "
                f"{LEAN_VERSION}; name that with --lean."
            )

    make_once(folder, make, notify)
    program = WorkerProgram(toolchain, folder, compiled=(folder / _LINKED).is_file())
    for gap in program.gaps:
        notify(gap)
    return program


class _Build:
    """Fills `out` with the required modules, the optional parts that compile, and a program."""

    def __init__(self, toolchain: Toolchain, out: Path) -> None:
        self._toolchain = toolchain
        self._out = out
        self._environment = {**toolchain.environment(), "LEAN_PATH": str(out)}
        self._modules = read_modules(SOURCE, toolchain.identity)
        self._store = ModuleStore(cache_folder() / "modules")

    def run(self, notify: Notify) -> None:
        """Raises `_SourceError` if Lean refuses a module that is required."""
        modules = self._modules
        required = with_imports(modules, [MAIN])
        parts = [name for name, module in modules.items() if module.loss]
        optional = [name for name in with_imports(modules, parts) if name not in required]
        # Jobs start in the order given, so one never waits for a job that has no thread.
        threads = ThreadPoolExecutor(min(usable_cores(), 8))
        try:
            jobs: dict[str, Future[None]] = {}
            for name in [*required, *optional]:
                after = [jobs[imported] for imported in modules[name].imports]
                jobs[name] = threads.submit(self._elaborate, name, after)
            objects = {name: threads.submit(self._translate, name, jobs[name]) for name in jobs}
            try:
                jobs[MAIN].result()
                roots = [MAIN, *self._sort_out({part: jobs[part] for part in parts})]
                imports = "".join(f"import {root}\n" for root in roots)
                (self._out / "Run.lean").write_text(f"{imports}def main := Tacwright.main\n")
                self._tool("lean", "Run.lean", "-c", "Run.c", cwd=self._out)
            except (OSError, subprocess.CalledProcessError) as error:
                toolchain = self._toolchain
                raise BuildFailure(
                    f"{toolchain.lean}: the worker does not build with Lean {toolchain.version}. "
                    f"It is tested with Lean {LEAN_VERSION}; name that with --lean.\n"
                    f"{complaint(error)}"
                ) from error
            try:
                self._link({name: objects[name] for name in with_imports(modules, roots)})
            except (OSError, subprocess.CalledProcessError) as error:
                (self._out / _LINKED).unlink(missing_ok=True)
                cause = complaint(error)
                notify(f"The worker will run under `lean --run`, since leanc failed: {cause}")
        finally:
            threads.shutdown(cancel_futures=True)
            self._store.trim(STORE_BYTES)
        for leftover in [*self._out.glob("*.c"), *self._out.glob("*.o")]:
            leftover.unlink()

    def _sort_out(self, parts: dict[str, Future[None]]) -> list[str]:
        """The optional parts that compile. The others are written down, with Lean's errors."""
        left_out = {}
        for part, job in parts.items():
            try:
                job.result()
            except _SourceError as error:
                left_out[part] = self._modules[part].loss
                (self._out / f"{part}.log").write_bytes(error.output)
        (self._out / _LEFT_OUT).write_text(json.dumps(left_out))
        return [part for part in parts if part not in left_out]

    def _elaborate(self, name: str, after: Sequence[Future[None]]) -> None:
        for dependency in after:
            dependency.result()
        source = self._modules[name].path
        olean, code = self._out / source.with_suffix(".olean"), self._out / f"{name}.c"
        olean.parent.mkdir(parents=True, exist_ok=True)
        try:
            self._produce(name, [olean, code], "lean", source, "-o", olean, "-c", code)
        except subprocess.CalledProcessError as error:
            if _ERROR.search(error.stdout):
                raise _SourceError(error.stdout) from error
            raise

    def _translate(self, name: str, after: Future[None]) -> None:
        after.result()
        code, native = self._out / f"{name}.c", self._out / f"{name}.o"
        self._produce(name, [native], "leanc", "-c", "-O1", "-DNDEBUG", code, "-o", native)

    def _link(self, objects: dict[str, Future[None]]) -> None:
        for job in objects.values():
            job.result()
        inputs = [self._out / "Run.c", *(self._out / f"{name}.o" for name in objects)]
        # The worker is only slower without it.
        with suppress(subprocess.CalledProcessError):
            self._tool("leanc", "-c", "-O2", "-fno-builtin", _HEAP, "-o", self._out / "heap.o")
            inputs.append(self._out / "heap.o")
        program = self._out / _LINKED
        libraries = ["-leanshared", "-lleanshared", f"-Wl,-rpath,{self._toolchain.library}"]
        self._tool("leanc", "-DNDEBUG", *inputs, *libraries, "-o", program)
        subprocess.run([program, "--check"], env=self._environment, check=True, capture_output=True)

    def _produce(
        self, name: str, products: Sequence[Path], tool: str, *arguments: str | Path
    ) -> None:
        digest = self._modules[name].digest
        self._store.provide(digest, products, lambda: self._tool(tool, *arguments))

    def _tool(self, tool: str, *arguments: str | Path, cwd: Path | None = None) -> None:
        command = [self._toolchain.tool(tool), *arguments]
        subprocess.run(
            command, cwd=cwd or SOURCE, env=self._environment, check=True, capture_output=True
        )


def complaint(error: Exception) -> str:
    if isinstance(error, subprocess.CalledProcessError):
        return os.fsdecode(error.stdout + error.stderr).strip()[:600]
    return str(error)
