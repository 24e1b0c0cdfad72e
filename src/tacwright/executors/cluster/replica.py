"""The actor that holds a run's local models, on one GPU or on a node's cores."""

import asyncio
import os
import secrets
import shutil
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from filelock import FileLock, Timeout

from tacwright.core.errors import ModelUnavailable
from tacwright.core.usage import Usage
from tacwright.executors.cluster.wire import portable
from tacwright.lean.cache import cache_folder
from tacwright.models.local import LocalModel, LocalScorer, load_model, load_scorer

Kind = Literal["generate", "score"]


@dataclass(frozen=True, slots=True)
class ModelRef:
    kind: Kind
    name: str
    """A hub id, or a folder of the driver's."""


class Replica:
    """Its methods return their errors, which Ray would otherwise wrap."""

    def __init__(self) -> None:
        self._models: dict[ModelRef, LocalModel | LocalScorer] = {}
        self._folder = cache_folder() / "received" / secrets.token_hex(8)
        self._lock = FileLock(self._folder.with_suffix(".lock"), thread_local=False)

    async def start(self, threads: str | None) -> str | None:
        """`threads` is the user's OMP_NUM_THREADS, in place of the 1 that Ray has put there."""
        os.environ.pop("OMP_NUM_THREADS", None)
        os.environ.update({"OMP_NUM_THREADS": threads} if threads else {})
        try:
            self._lock.acquire()
            self._folder.mkdir()
            await asyncio.to_thread(_sweep, self._folder.parent)
        except OSError as error:
            return f"{self._folder}: {error.strerror}; set TACWRIGHT_CACHE there"
        return None

    async def live(self) -> None:
        """Never returns, so the caller learns when this actor dies."""
        await asyncio.Event().wait()

    async def keep_only(self, stamps: set[str]) -> None:
        for folder in self._folder.iterdir():
            if folder.name not in stamps:
                await asyncio.to_thread(shutil.rmtree, folder, ignore_errors=True)

    async def receive(self, stamp: str, name: str, chunk: bytes) -> str | None:
        def append() -> None:
            (self._folder / stamp).mkdir(exist_ok=True)
            with (self._folder / stamp / name).open("ab") as file:
                file.write(chunk)

        try:
            await asyncio.to_thread(append)
        except OSError as error:
            return f"{self._folder}: {error.strerror}; set TACWRIGHT_CACHE there"
        return None

    async def load(self, wanted: ModelRef, stamp: str | None) -> str | None:
        source = str(self._folder / stamp) if stamp else wanted.name
        load = load_model if wanted.kind == "generate" else load_scorer
        try:
            self._models[wanted] = await load(source, lambda _: None)
        except ModelUnavailable as error:
            return str(error).replace(source, wanted.name)
        return None

    async def unload(self, wanted: ModelRef) -> None:
        if model := self._models.pop(wanted, None):
            await model.aclose()

    async def ask(self, wanted: ModelRef, question: tuple[Any, ...]) -> tuple[object, Usage]:
        usage = Usage()
        try:
            return await getattr(self._models[wanted], wanted.kind)(*question, usage), usage
        except Exception as error:
            return portable(error), usage

    async def finish(self) -> None:
        await asyncio.to_thread(shutil.rmtree, self._folder, ignore_errors=True)
        Path(self._lock.lock_file).unlink(missing_ok=True)


def _sweep(received: Path) -> None:
    """Removes the weights of replicas that were killed, whose locks are free."""
    for folder in [path for path in received.iterdir() if path.is_dir()]:
        try:
            with FileLock(folder.with_suffix(".lock"), timeout=0):
                shutil.rmtree(folder, ignore_errors=True)
                folder.with_suffix(".lock").unlink(missing_ok=True)
        except Timeout:
            continue
