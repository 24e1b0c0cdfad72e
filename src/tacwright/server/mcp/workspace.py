"""What stays warm between calls: workers, elaborated files and models."""

import asyncio
import os
from collections import Counter
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from tacwright.config import settings_for
from tacwright.core.errors import InputError, Notify
from tacwright.core.settings import ProveSettings
from tacwright.fill.job import FileJob
from tacwright.fill.source import Source, read_source
from tacwright.lean.document import Document
from tacwright.lean.header import import_header
from tacwright.lean.locate import Context, choose_project
from tacwright.lean.pool import Pool
from tacwright.provers import ProverBundle, open_prover
from tacwright.server.mcp.calls import ToolCall
from tacwright.server.mcp.contexts import BuiltContext, Contexts

_KEPT_FILES = 8


class ToolSettings(ProveSettings):
    @property
    def plans(self) -> bool:
        """Any call may bring one."""
        return True


class _KeptDocument(Document):
    """Outlives the jobs that work on it."""

    def __init__(self, pool: Pool, context: Context, text: str) -> None:
        super().__init__(pool, context, text)
        self.origin = pool, context, text
        self.scanning = asyncio.Lock()
        self.users = 0

    def close(self) -> None:
        pass

    def release(self) -> None:
        super().close()


@dataclass(frozen=True, slots=True)
class OpenFile:
    """A file as it was when the call began, elaborated to its end."""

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
        self._contexts = Contexts(notify)
        self._pools: dict[tuple[int | None, int | None], Pool] = {}
        self._documents: dict[str, _KeptDocument] = {}
        """By real path, the least recently used first."""
        self._bundles: dict[ToolSettings, tuple[ProverBundle, AsyncExitStack]] = {}
        self._bundle_users: Counter[ToolSettings] = Counter()
        self._opening = asyncio.Lock()
        choose_project(self.settings(None).project, None)

    def settings(self, file: Path | None) -> ToolSettings:
        """Read afresh each time. Only a call can ask for a write."""
        return settings_for(ToolSettings, "prove", file, {**self._flags, "write": False})

    async def read(self, name: str) -> Source:
        if "\0" in name:
            raise InputError("file: the name has a NUL")
        path = Path(os.path.expanduser(name)).absolute()  # noqa: PTH111 (pathlib's can raise)
        # Reading a pipe or a device might never end.
        if not os.path.isfile(path):  # noqa: PTH113 (pathlib's can raise)
            found = "not a file" if os.path.exists(path) else "no such file"  # noqa: PTH110
            raise InputError(f"{path}: {found}")
        return await asyncio.to_thread(read_source, path)

    async def lean(self, settings: ToolSettings, source: Source | None) -> tuple[Pool, Context]:
        """For a file, or for a text in none. Idle workers that are out of date are ended."""
        file, header = (source.path, import_header(source.text)) if source else (None, "")
        context = await asyncio.to_thread(self._contexts.find, settings, file, header)
        limits = settings.jobs, settings.memory_bytes
        if limits not in self._pools:
            self._pools[limits] = Pool(*limits)
        chosen, retired = self._pools[limits], []
        for pool in self._pools.values():
            for worker in [worker for worker in pool.workers if not worker.users]:
                if pool is not chosen or _outdates(context, worker.context):
                    pool.workers.remove(worker)
                    retired.append(worker)
        await asyncio.shield(asyncio.gather(*(worker.close() for worker in retired)))
        return chosen, context

    @asynccontextmanager
    async def open(self, name: str, call: ToolCall) -> AsyncIterator[OpenFile]:
        source = await self.read(name)
        settings = self.settings(source.path)
        call.activity = f"elaborating {source.path.name}"
        pool, context = await self.lean(settings, source)
        document = self._document(source, pool, context)
        document.users += 1
        try:
            await _scan(source, document)
            yield OpenFile(source, document, pool, settings)
        finally:
            document.users -= 1
            self._release(document)

    def _document(self, source: Source, pool: Pool, context: Context) -> _KeptDocument:
        key = os.path.realpath(source.path)
        old = self._documents.pop(key, None)
        fits = old and old.origin == (pool, context, source.text)
        self._documents[key] = old if old and fits else _KeptDocument(pool, context, source.text)
        if old:
            self._release(old)
        if len(self._documents) > _KEPT_FILES:
            self._release(self._documents.pop(next(iter(self._documents))))
        return self._documents[key]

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
        key = file.settings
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

    async def close(self) -> None:
        workers = [worker for pool in self._pools.values() for worker in pool.workers]
        await asyncio.gather(*(worker.close() for worker in workers))
        while self._bundles:
            await self._bundles.popitem()[1][1].aclose()


def _outdates(new: BuiltContext, old: Context) -> bool:
    assert isinstance(old, BuiltContext)
    # A worker that guards statements too is no older for that.
    new, old = new.guarded() or new, old.guarded() or old
    return new.folder == old.folder and (new.build, new.program) != (old.build, old.program)


async def _scan(source: Source, document: _KeptDocument) -> None:
    async with document.scanning:
        if document.scanned:
            return
        try:
            await document.scan_all()
        except InputError as error:
            raise InputError(f"{source.path}: {error}") from None
