"""Loads a worker's imports, with machine code for their tactics where there is any."""

import asyncio
import json
import time
from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from dataclasses import asdict
from functools import partial

from tacwright.core.defaults import HEARTBEATS
from tacwright.lean.locate import Context
from tacwright.lean.native.store import NativeModule
from tacwright.lean.process import Cause, MissingPart, Process, Reply, Unanswered

SETUP_SECONDS = 900.0
"""The limit on loading imports or indexing them, which a cold disk can make slow."""
_NATIVE_SECONDS = 300.0
"""Machine code works out its constants when it is loaded, which may never end."""
_INTERPRETING_SECONDS = 300.0
_LONG_RUN_SECONDS = 120.0

Restart = Callable[[], Awaitable[Process]]


class Loader:
    def __init__(self, context: Context, header: str) -> None:
        self._context, self._header = context, header
        self._native = context.native if header else None
        self.native_modules = 0
        """How many of the imports run as machine code."""
        self._has_interpreted_tactics = False
        self._interprets_since: float | None = None

    async def load(self, restart: Restart) -> str:
        """Leaves the process that `restart` gave last with the imports. Returns Lean's error."""
        self.native_modules = 0
        if self._interprets_since is None and await self._load_natively(restart):
            return ""
        process = await restart()
        if error := await self._import(process, (), SETUP_SECONDS):
            return error
        if self._native and self._interprets_since is None:
            with suppress(MissingPart):
                await self._take_stock(process)
        return ""

    def hands_over(self, reply: Reply) -> bool:
        """Whether the request must be made again in a new process, which will interpret.

        Machine code spends fewer heartbeats, so near their limit it may pass what `lean` would not.
        """
        if self.native_modules and "nearLimit" in reply:
            self._interprets_since = time.monotonic()
            return True
        return False

    @property
    def has_interpreted_enough(self) -> bool:
        """Whether, after such a request, a new worker with machine code is worth its start."""
        since = self._interprets_since
        return since is not None and time.monotonic() - since > _INTERPRETING_SECONDS

    def has_worked(self, seconds: float) -> None:
        if self._native and self._has_interpreted_tactics and seconds > _LONG_RUN_SECONDS:
            self._native.suggest()

    async def _load_natively(self, restart: Restart) -> bool:
        context, native = self._context, self._native
        if native is None:
            return False
        displaced = json.loads(context.setup.artifacts)
        current = partial(native.current, context.program.toolchain, context.search_path, displaced)
        if not (offer := await asyncio.to_thread(current)):
            return False
        try:
            process = await restart()
            if await self._import(process, offer, _NATIVE_SECONDS):
                return False
            # A build may have replaced a module between the look at it and the import.
            if await asyncio.to_thread(current) != offer:
                return False
            await self._take_stock(process)
        except (Unanswered, MissingPart) as error:
            if isinstance(error, Unanswered) and error.cause is Cause.OUTSIDE:
                raise
            native.give_up(str(error))
            return False
        return True

    async def _import(self, process: Process, offer: Sequence[NativeModule], seconds: float) -> str:
        if offer:
            await process.call({"op": "offerNative", "libraries": [*map(asdict, offer)]}, seconds)
        setup = self._context.setup
        request = {
            "op": "load",
            "heartbeats": HEARTBEATS,
            "text": self._header,
            "searchPath": self._context.search_path,
            "dynlibs": setup.dynlibs,
            "plugins": [json.loads(plugin) for plugin in setup.plugins],
            "artifacts": json.loads(setup.artifacts),
        }
        return str((await process.call(request, seconds)).get("error", ""))

    async def _take_stock(self, process: Process) -> None:
        stock = await process.call({"op": "native"}, SETUP_SECONDS)
        self.native_modules = stock["loaded"]
        self._has_interpreted_tactics = stock["tactics"] > 0 and not stock["loaded"]
