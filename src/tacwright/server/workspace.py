"""What stays warm between calls: workers, elaborated files and models."""

import asyncio
import os
from collections import Counter
from collections.abc import AsyncIterator
from contextlib import AbstractContextManager, AsyncExitStack, asynccontextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from tacwright.builtin.weights import weights_hash
from tacwright.config import settings_for
from tacwright.core.errors import InputError, Notify
from tacwright.core.settings import ProveSettings
from tacwright.fill.job import FileJob
from tacwright.fill.memory import Memory, open_memory
from tacwright.fill.source import Source, read_source
from tacwright.lean.document import Document
from tacwright.lean.header import import_header, normalize
from tacwright.lean.locate import Context, Locator, choose_project
from tacwright.lean.pool import Pool
from tacwright.provers import ProverBundle, open_prover
from tacwright.server.calls import ToolCall

_KEPT_FILES = 8
_FOR_CALLS = {"write": False, "write_sketch": False, "repair": False, "declaration": ()}


class ToolSettings(ProveSettings):
    weights_hash: str = ""
    """Sets a prover apart from one that was made before `tacwright learn` ran again."""

    @property
    def plans(self) -> bool:
        """Any call may bring one."""
        return True


class _KeptDocument(Document):
    """Outlives the jobs that work on it."""

    def __init__(self, pool: Pool, context: Context, text: str, base: str) -> None:
        super().__init__(pool, context, text, base=base)
        self.origin = pool, context, text
        self.scanning = asyncio.Lock()
        self.users = 0

    def close(self) -> None:
        pass

    def release(self) -> None:
        super().close()


@dataclass(frozen=True, slots=True)
class OpenFile:
    """A file as it was when the call began, elaborated as far as the call needs."""

    source: Source
    document: Document
    pool: Pool
    settings: ToolSettings
    """Those of the flags and of `tacwright.toml`, before the call's own choices."""

    def chosen(self, *, write: bool, timeout: float | None = None) -> ToolSettings:
        changes = {"write": write, "timeout": timeout or self.settings.timeout}
        return self.settings.model_copy(update=changes)

    def job(self, settings: ToolSettings) -> FileJob:
        job = FileJob(self.source, self.document, settings)
        job.scanned = True
        return job


class Workspace:
    def __init__(self, flags: dict[str, Any], notify: Notify) -> None:
        """Raises `TacwrightError` for bad flags or a bad `tacwright.toml`. It starts nothing."""
        self._flags, self._notify = flags, notify
        self._locators: dict[tuple[object, ...], Locator] = {}
        self._pools: dict[tuple[int | None, int | None], Pool] = {}
        self._documents: dict[tuple[str, str], _KeptDocument] = {}
        """By real path and imports, the least recently used first."""
        self._bundles: dict[ToolSettings, tuple[ProverBundle, AsyncExitStack]] = {}
        self._bundle_users: Counter[ToolSettings] = Counter()
        self._opening = asyncio.Lock()
        choose_project(self.settings(None).project, None)

    def settings(self, file: Path | None) -> ToolSettings:
        """Read afresh each time. Only a call can ask for a write or a repair."""
        settings = settings_for(ToolSettings, "prove", file, {**self._flags, **_FOR_CALLS})
        if not (weights := settings.learnt_weights):
            return settings
        return settings.model_copy(update={"weights_hash": weights_hash(weights)})

    async def read(self, name: str) -> Source:
        if "\0" in name:
            raise InputError("file: the name has a NUL")
        path = Path(os.path.expanduser(name)).absolute()  # noqa: PTH111 (pathlib's can raise)
        # Reading a pipe or a device might never end.
        if not os.path.isfile(path):  # noqa: PTH113 (pathlib's can raise)
            found = "not a file" if os.path.exists(path) else "no such file"  # noqa: PTH110
            raise InputError(f"{path}: {found}")
        return await asyncio.to_thread(read_source, path)

    async def lean(
        self, settings: ToolSettings, file: Path | None, text: str
    ) -> tuple[Pool, Context]:
        """For the text of a file, or one in none. Idle workers with other limits are ended."""
        choice = settings.project, settings.lean, settings.repl, settings.install
        if choice not in self._locators:
            self._locators[choice] = Locator(settings, self._notify, remind=True)
        find, header = self._locators[choice].context, import_header(normalize(text))
        context = await asyncio.to_thread(find, file or Path.cwd(), header)
        limits = settings.jobs, settings.memory_bytes
        if limits not in self._pools:
            self._pools[limits] = Pool(*limits)
        for other in [pool for key, pool in self._pools.items() if key != limits]:
            await other.retire(lambda _: True)
        return self._pools[limits], context

    @asynccontextmanager
    async def open(self, name: str, call: ToolCall) -> AsyncIterator[OpenFile]:
        async with self.open_text(await self.read(name), call) as file:
            yield file

    @asynccontextmanager
    async def open_text(
        self, source: Source, call: ToolCall, until: int | None = None
    ) -> AsyncIterator[OpenFile]:
        """With `until`, it is elaborated only up to the command that has that byte."""
        settings = self.settings(source.path).model_copy(update=call.choices)
        call.activity = f"elaborating {source.path.name}"
        pool, context = await self.lean(settings, source.path, source.text)
        key = os.path.realpath(source.path), import_header(source.text)
        old = self._documents.pop(key, None)
        if old and old.origin == (pool, context, source.text):
            document = self._documents[key] = old
        else:
            base = old.key if old else ""
            document = self._documents[key] = _KeptDocument(pool, context, source.text, base)
        if len(self._documents) > _KEPT_FILES:
            self._release(self._documents.pop(next(iter(self._documents))))
        document.users += 1
        try:
            try:
                await _scan(source, document, until)
            finally:
                if old:  # The workers have now taken over what it shares with the new text.
                    self._release(old)
            yield OpenFile(source, document, pool, settings)
        finally:
            document.users -= 1
            self._release(document)

    def _release(self, document: _KeptDocument) -> None:
        if not document.users and document not in self._documents.values():
            document.release()

    @asynccontextmanager
    async def bundle(self, file: OpenFile, chosen: ToolSettings) -> AsyncIterator[ProverBundle]:
        """One with models is kept until other settings are used. The rest cost nothing to make."""
        if not chosen.uses_models:
            async with open_prover(chosen, self._notify) as bundle:
                yield bundle
            return
        key = self.settings(file.source.path)
        self._bundle_users[key] += 1
        try:
            async with self._opening:
                for idle in [other for other in self._bundles if not self._bundle_users[other]]:
                    await self._bundles.pop(idle)[1].aclose()
                if key not in self._bundles:
                    stack = AsyncExitStack()
                    bundle = await stack.enter_async_context(open_prover(key, self._notify))
                    self._bundles[key] = bundle, stack
            yield self._bundles[key][0]
        finally:
            self._bundle_users[key] -= 1

    def memory(self, settings: ToolSettings) -> AbstractContextManager[Memory | None]:
        return open_memory(settings, self._notify)

    async def close(self) -> None:
        workers = [worker for pool in self._pools.values() for worker in pool.workers]
        await asyncio.gather(*(worker.close() for worker in workers))
        while self._bundles:
            await self._bundles.popitem()[1][1].aclose()


async def _scan(source: Source, document: _KeptDocument, until: int | None) -> None:
    def is_done() -> bool:
        return document.scanned or (until is not None and document.has_reached(until))

    async with document.scanning:
        if is_done():
            return
        try:
            await document.scan_all(is_done)
        except InputError as error:
            raise InputError(f"{source.path}: {error}") from None
