"""`doctor --native`: compiles a project's tactics into the cache, one module at a time."""

import json
import shutil
import subprocess
import sys
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from tacwright.lean.build import complaint
from tacwright.lean.cache import make_once
from tacwright.lean.lakefile import name_parts
from tacwright.lean.locate import Locator
from tacwright.lean.native.emitted import Emitted, emitted_in, standalone, worth_compiling
from tacwright.lean.native.store import LIBRARY, NEEDS, NativeStore
from tacwright.lean.toolchain import Toolchain

_FLAGS = (
    *("-shared", "-O1", "-DNDEBUG", "-DLEAN_EXPORTING", "-fno-semantic-interposition"),
    *(("-Wl,-undefined,dynamic_lookup",) if sys.platform == "darwin" else ()),
)
_VERSIONS_KEPT = 4
"""Of each module. Projects that are on different versions of Mathlib each need their own."""
_NOTE_EVERY = 50


def build_native(locator: Locator, root: Path, jobs: int) -> None:
    """A build that is stopped keeps what it has compiled."""
    context, notify = locator.context(root), locator.notify
    toolchain = context.program.toolchain
    store, sources = NativeStore(toolchain), locator.source_folders(root)
    # Lake leaves behind what it once built from files that are gone.
    chosen = worth_compiling(
        each
        for each in emitted_in(context.search_path)
        if any(
            Path(folder, "/".join(name_parts(each.module)) + ".lean").is_file()
            for folder in sources
        )
    )
    places = {module: store.place(module.module, module.olean) for module in chosen}
    missing = [module for module in chosen if not places[module].is_dir()]
    wanted = _up_to_date(locator, root, missing)
    if outdated := sorted(module.module for module in set(missing) - set(wanted)):
        notify(f"Leaving out {_listed(outdated)}: not up to date; run `lake build`")
    if wanted:
        notify(f"Compiling {len(wanted)} modules into {store.folder}")

    def make(module: Emitted) -> str:
        def fill(staging: Path) -> None:
            _compile(toolchain, module.source, staging)
            if store.place(module.module, module.olean) != places[module]:
                raise ValueError("it was built again meanwhile")
            (staging / NEEDS).write_text(json.dumps(chosen[module]))

        try:
            make_once(places[module], fill, notify)
        except (subprocess.CalledProcessError, ValueError) as error:
            return f"{module.module} stays interpreted: {complaint(error)}"
        _trim(places[module].parent)
        return ""

    failures, threads = [], ThreadPoolExecutor(jobs)
    try:
        for done, failure in enumerate(threads.map(make, wanted), 1):
            failures += [failure] if failure else []
            if done % _NOTE_EVERY == 0:
                notify(f"{done} of {len(wanted)} modules are done")
    finally:
        threads.shutdown(cancel_futures=True)
    if failures:
        notify(f"{len(failures)} of {len(wanted)} modules did not compile. {failures[0]}")
    if not chosen:
        notify(f"{root}: none of its built modules has tactics to compile")


def _up_to_date(locator: Locator, root: Path, modules: Sequence[Emitted]) -> list[Emitted]:
    """Only of those is it sure that the C file and the `.olean` come from one build."""
    if not modules or locator.is_up_to_date(root, [module.module for module in modules]):
        return list(modules)
    half = len(modules) // 2
    halves = (modules[:half], modules[half:]) if half else ()
    return [module for part in halves for module in _up_to_date(locator, root, part)]


def _compile(toolchain: Toolchain, source: Path, folder: Path) -> None:
    code = folder / "module.c"
    code.write_bytes(standalone(source.read_bytes()))
    command = [toolchain.tool("leanc"), *_FLAGS, code, "-o", folder / LIBRARY]
    subprocess.run(command, env=toolchain.environment(), check=True, capture_output=True)
    code.unlink()


def _trim(folder: Path) -> None:
    versions = sorted(folder.glob(f"*/{NEEDS}"), key=lambda file: -file.stat().st_mtime_ns)
    for file in versions[_VERSIONS_KEPT:]:
        shutil.rmtree(file.parent, ignore_errors=True)


def _listed(modules: Sequence[str]) -> str:
    return modules[0] + (f" and {len(modules) - 1} more" if len(modules) > 1 else "")
