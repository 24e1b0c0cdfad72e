"""The background process of one project. It keeps Lean warm, and ends when it has been idle."""

import asyncio
import json
import os
import signal
import socket
import sys
import time
import traceback
from contextlib import suppress
from pathlib import Path

from filelock import FileLock, Timeout

from tacwright.core.errors import LeanFailure, TacwrightError
from tacwright.core.tasks import cancel_all
from tacwright.server.editor.address import ProcessAddress, Wire, packed
from tacwright.server.editor.answer import Answerer
from tacwright.server.editor.client import program_stamp

IDLE_MINUTES = 30.0
_LONGEST_REQUEST = 128 << 20
_HANDOVER_SECONDS = 5.0
"""How long a process that is ending may still hold the lock."""


class _Process:
    def __init__(self, root: Path, idle_seconds: float) -> None:
        self._root, self._idle_seconds = root, idle_seconds
        self._answerer, self._program = Answerer(_log), program_stamp()
        self._searches: set[asyncio.Task[Wire]] = set()
        self._last_used, self._answered = time.monotonic(), 0

    async def serve(self, listening: socket.socket, address: ProcessAddress) -> None:
        ending, loop = asyncio.Event(), asyncio.get_running_loop()
        for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
            loop.add_signal_handler(number, ending.set)
        server = await asyncio.start_unix_server(self._talk, sock=listening, limit=_LONGEST_REQUEST)
        while not ending.is_set() and self._idle < self._idle_seconds:
            with suppress(TimeoutError):
                await asyncio.wait_for(ending.wait(), min(self._idle_seconds - self._idle, 10))
            if not address.file(".sock").exists():
                break  # The cache was deleted, so nobody can reach this process any more.
        else:
            address.file(".sock").unlink(missing_ok=True)
        server.close()
        await cancel_all(self._searches)
        await self._answerer.close()

    @property
    def _idle(self) -> float:
        return 0.0 if self._searches else time.monotonic() - self._last_used

    async def _talk(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        with suppress(OSError, ValueError, AttributeError):
            request = json.loads(await reader.readline())
            if request.get("op") == "status":
                writer.write(packed(self._status()))
            elif request.get("program") != self._program:
                writer.write(packed({"outdated": True}))
            elif reply := await self._search(request, reader, writer):
                writer.write(packed(reply))
            await writer.drain()
        writer.close()

    def _status(self) -> Wire:
        return {
            "pid": os.getpid(),
            "answers": True,
            "project": str(self._root),
            "searching": len(self._searches),
            "answered": self._answered,
            "idle_seconds": round(self._idle),
        }

    async def _search(
        self, request: Wire, reader: asyncio.StreamReader, writer: asyncio.StreamWriter
    ) -> Wire | None:
        """None if the asker hangs up first. Until then, it gets a space each second."""
        search, hung_up = (
            asyncio.create_task(self._answer(request)),
            asyncio.create_task(reader.read()),
        )
        self._searches.add(search)
        try:
            while not (search.done() or hung_up.done()):
                writer.write(b" ")
                await asyncio.wait([search, hung_up], timeout=1, return_when="FIRST_COMPLETED")
        finally:
            await cancel_all([search, hung_up])
            self._searches.remove(search)
            self._last_used = time.monotonic()
        self._answered += not search.cancelled()
        return None if search.cancelled() else search.result()

    async def _answer(self, request: Wire) -> Wire:
        try:
            return await self._answerer.answer(request)
        except TacwrightError as error:
            return {"message": str(error)}
        except LeanFailure as error:
            return {"message": f"Lean gave no answer, which is no verdict: {error}"}
        except Exception as error:
            _log(traceback.format_exc())
            return {"message": f"Tacwright failed: {error!r}; `tacwright doctor` names its log"}


def _log(message: str) -> None:
    print(message, file=sys.stderr, flush=True)


def _idle_seconds() -> float:
    try:
        return 60 * float(os.environ.get("TACWRIGHT_IDLE_MINUTES") or IDLE_MINUTES)
    except ValueError as error:
        raise SystemExit(f"TACWRIGHT_IDLE_MINUTES: {error}") from None


def main(root: Path) -> None:
    address, idle_seconds = ProcessAddress.of(root), _idle_seconds()
    address.prepare()
    with suppress(Timeout), FileLock(address.file(".lock"), timeout=_HANDOVER_SECONDS):
        address.file(".pid").write_text(str(os.getpid()))
        address.file(".log").write_bytes(b"")
        address.file(".sock").unlink(missing_ok=True)
        with socket.socket(socket.AF_UNIX) as listening:
            with address.short() as name:
                listening.bind(name)
            address.file(".sock").chmod(0o600)
            asyncio.run(_Process(root, idle_seconds).serve(listening, address))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
