"""The steps of a project's imported modules, each elaborated once and kept in the user's cache."""

import asyncio
import hashlib
import re
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from weakref import WeakKeyDictionary

from filelock import FileLock, Timeout

from tacwright.core.errors import LeanFailure, TacwrightError
from tacwright.lean.cache import cache_folder
from tacwright.lean.document import Document
from tacwright.lean.header import normalize
from tacwright.lean.lakefile import name_parts
from tacwright.lean.loading import SETUP_SECONDS
from tacwright.lean.locate import Context, Locator
from tacwright.lean.pool import Pool
from tacwright.lean.process import MissingPart

SOURCE_BYTES = 150_000
"""How much of the related modules one problem draws on: some 30 s of elaboration, at first use."""
_MOST_RELATED = 3
_FIRST_BYTES = 250_000
"""The module that is most related may be this large by itself."""
_COMMAND_SECONDS = 30.0
_PROVES = re.compile(r"\b(?:theorem|lemma|by)\s")
_FORMAT = 1
"""Raise it when the worker would record other steps or features, so that they are made again."""
_FAILED: WeakKeyDictionary[Locator, set[Path]] = WeakKeyDictionary()
"""The files that a command could not make, and does not try again."""


@dataclass(frozen=True, slots=True)
class _Import:
    name: str
    file: Path
    text: str


async def own_sources(context: Context) -> dict[str, Path]:
    """Where the modules of a text's own project are, by the first parts of their names."""
    if context.source is None:
        return {}
    locator, file = context.source
    return await asyncio.to_thread(locator.own_sources, file, context.setup.module)


async def imported_proofs(
    context: Context, names: Sequence[str], folders: dict[str, Path], memory_limit: int
) -> list[str]:
    """The files that a worker reads them from.

    `names` are modules in `folders`, the most relevant first. They come from Lean's own list of a
    text's imports, so none can import the text itself.
    """
    modules = await asyncio.to_thread(_affordable, names, folders)
    files = [await _cached(module, context, memory_limit) for module in modules]
    return [str(file) for file in files if file.is_file()]


async def keep_proofs(document: Document, file: Path) -> None:
    """Caches the steps of a module that has been scanned for another reason, at no further cost."""
    kept = _cache_file(file, document.text, document.context)
    with suppress(OSError, LeanFailure, MissingPart):
        async with _making(kept) as draft:
            if draft:
                await _save(document, draft)


def _affordable(names: Sequence[str], folders: dict[str, Path]) -> list[_Import]:
    """All of a small project's. Of a large one's, the most related."""
    modules = []
    for name in names:
        parts = name_parts(name)
        file = folders[parts[0]].joinpath(*parts[:-1], f"{parts[-1]}.lean")
        with suppress(OSError):
            modules.append((name, file, file.stat().st_size))
    is_small = sum(size for *_, size in modules) <= SOURCE_BYTES
    chosen, left = list[_Import](), SOURCE_BYTES
    for name, file, size in modules if is_small else modules[:_MOST_RELATED]:
        with suppress(OSError, UnicodeError):
            if size <= (left if chosen else _FIRST_BYTES):
                text = normalize(file.read_text("utf-8-sig"))
                if _PROVES.search(text):
                    chosen.append(_Import(name, file, text))
                    left -= size
    return chosen


async def _cached(module: _Import, context: Context, memory_limit: int) -> Path:
    """The file is absent if Lean cannot get through the module, or the cache cannot be written."""
    assert context.source
    locator, kept = context.source[0], _cache_file(module.file, module.text, context)
    if kept in (failed := _FAILED.setdefault(locator, set())):
        return kept
    try:
        async with _making(kept) as draft:
            if draft:
                locator.notify(f"Indexing the proofs of {module.name}, once")
                if context.rebuilt:
                    own = await context.of_import(module.file)
                else:
                    own = await asyncio.to_thread(locator.context, module.file)
                # The worker that waits for this has other imports, and holds its pool's place.
                async with Pool(1, memory_limit) as pool:
                    await _save(Document(pool, own, module.text, _COMMAND_SECONDS), draft)
    except (OSError, LeanFailure, TacwrightError) as error:
        failed.add(kept)
        locator.notify(f"{module.file}: its proofs are not indexed: {error}")
    return kept


def _cache_file(file: Path, text: str, context: Context) -> Path:
    place = hashlib.sha256(bytes(file.resolve())).hexdigest()[:20]
    facts = _FORMAT, context.program.toolchain.build, text
    version = hashlib.sha256(repr(facts).encode()).hexdigest()[:20]
    return cache_folder() / "proofs" / f"{place}-{version}.json"


@asynccontextmanager
async def _making(kept: Path) -> AsyncIterator[Path | None]:
    """A draft, which then replaces the module's earlier versions. None if `kept` is there."""
    if kept.is_file():
        yield None
        return
    place = kept.name.partition("-")[0]
    kept.parent.mkdir(parents=True, exist_ok=True)
    async with _locked(kept.with_name(f"{place}.lock")):
        draft = None if kept.is_file() else kept.with_name(f"{place}.part")
        yield draft
        if draft:
            for older in kept.parent.glob(f"{place}-*.json"):
                older.unlink()
            draft.replace(kept)


async def _save(document: Document, out: Path) -> None:
    async with document.lease() as worker:

        async def attempt() -> None:
            await document.reach(worker, document.commands[-1].number + 1)
            request = {"op": "save_proofs", "document": document.key, "file": str(out)}
            await worker.call(request, SETUP_SECONDS)

        async for _ in document.scan(worker):
            pass
        await worker.persist(attempt)
    document.close()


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
