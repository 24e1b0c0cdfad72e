"""The steps of a project's imported modules, each elaborated once and kept in the user's cache."""

import asyncio
import hashlib
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from filelock import FileLock, Timeout

from tacwright.core.errors import LeanFailure, TacwrightError
from tacwright.lean.cache import cache_folder
from tacwright.lean.document import Document
from tacwright.lean.header import normalize
from tacwright.lean.lakefile import name_parts
from tacwright.lean.locate import Context, Locator
from tacwright.lean.pool import SETUP_SECONDS, Pool

SOURCE_BYTES = 150_000
"""How much of the related modules one problem draws on: some 30 s of elaboration, at first use."""
_FIRST_BYTES = 400_000
"""The module that is most related may be this large by itself."""
_COMMAND_SECONDS = 30.0
_FORMAT = 1
"""Raise it when the worker would record other steps or features, so that they are made again."""


@dataclass(frozen=True, slots=True)
class _Module:
    name: str
    file: Path
    text: str


async def imported_proofs(
    context: Context, related: Callable[[list[str]], Awaitable[Sequence[str]]]
) -> list[str]:
    """The files that a worker reads them from.

    Given the first parts of names, `related` lists the imported modules that have one, the most
    relevant first. They come from Lean's own list of imports, so none can import the text itself.
    """
    if context.source is None:
        return []
    locator, file = context.source
    folders = await asyncio.to_thread(locator.own_sources, file, context.setup.module)
    names = await related(sorted(folders)) if folders else ()
    modules = await asyncio.to_thread(_affordable, names, folders)
    files = [await _cached(module, context, locator) for module in modules]
    return [str(file) for file in files if file.is_file()]


def _affordable(names: Sequence[str], folders: dict[str, Path]) -> list[_Module]:
    modules, left = list[_Module](), SOURCE_BYTES
    for name in names:
        parts = name_parts(name)
        file = folders[parts[0]].joinpath(*parts[:-1], f"{parts[-1]}.lean")
        with suppress(OSError, UnicodeError):
            if (size := file.stat().st_size) <= (left if modules else _FIRST_BYTES):
                text = normalize(file.read_text("utf-8-sig"))
                if "theorem " in text or "lemma " in text:
                    modules.append(_Module(name, file, text))
                    left -= size
    return modules


async def _cached(module: _Module, context: Context, locator: Locator) -> Path:
    """The file is absent if Lean cannot get through the module, or the cache cannot be written."""
    place = hashlib.sha256(bytes(module.file)).hexdigest()[:20]
    facts = _FORMAT, context.program.toolchain.build, module.text
    version = hashlib.sha256(repr(facts).encode()).hexdigest()[:20]
    kept = cache_folder() / "proofs" / f"{place}-{version}.json"
    if kept.is_file():
        return kept
    try:
        kept.parent.mkdir(parents=True, exist_ok=True)
        async with _locked(kept.with_name(f"{place}.lock")):
            if not kept.is_file():
                locator.notify(f"Indexing the proofs of {module.name}, once")
                await _record(module, locator, draft := kept.with_name(f"{place}.part"))
                for older in kept.parent.glob(f"{place}-*.json"):
                    older.unlink()
                draft.replace(kept)
    except (OSError, LeanFailure, TacwrightError) as error:
        locator.notify(f"{module.file}: its proofs are not indexed: {error}")
    return kept


async def _record(module: _Module, locator: Locator, out: Path) -> None:
    """On a worker of its own, since the one that waits for this has other imports."""
    context = await asyncio.to_thread(locator.context, module.file)
    async with Pool(1) as pool:
        document = Document(pool, context, module.text, _COMMAND_SECONDS)
        async with document.lease() as worker:
            async for _ in document.scan(worker):
                pass
            request = {"op": "save_proofs", "document": document.key, "file": str(out)}
            await worker.call(request, SETUP_SECONDS)


@asynccontextmanager
async def _locked(path: Path) -> AsyncIterator[None]:
    """Keeps out other tasks as well as other processes."""
    lock = FileLock(path)
    while not lock.is_locked:
        try:
            lock.acquire(blocking=False)
        except Timeout:
            await asyncio.sleep(0.1)
    try:
        yield
    finally:
        lock.release()
