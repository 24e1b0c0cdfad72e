"""A REPL process that answers the worker's requests, under the same watchdog."""

import asyncio
import json
import os
import secrets
import subprocess
import tty
from contextlib import suppress
from pathlib import Path
from typing import Self

import psutil

from tacwright.core.errors import LeanFailure, SetupError, TacwrightError
from tacwright.lean.memory import private_memory
from tacwright.lean.process import Cause, Process, Reply, Sent, Unanswered, handing_over
from tacwright.lean.repl.adapter import Adapter
from tacwright.lean.repl.program import ReplProgram

MOST_REQUESTS = 20_000
"""The REPL frees nothing, so it is replaced after this many requests, or as it nears its limit."""
_FEWEST_REQUESTS = 64
_GROUNDWORK = ("load", "document", "advance")
"""A new process would have to do these again, so they are no reason to start one."""
_MOST_OUTPUT = 64 << 20


def last_object(output: str) -> Reply | None:
    """The JSON object with which `output` ends. Before it is whatever a tactic printed."""
    text = output.rstrip().rpartition("\n\n")[2]
    decoder = json.JSONDecoder()
    start = text.find('{"')
    while start >= 0:
        with suppress(ValueError, RecursionError):
            found, stop = decoder.raw_decode(text[start:])
            if start + stop == len(text):
                return dict(found)
        start = text.find('{"', start + 1)
    return None


class _Output(asyncio.Protocol):
    """Tactics print to the REPL's output too, so a reply is known by the marker after it."""

    def __init__(self) -> None:
        self._buffer = bytearray()
        self._marker = b""
        self._waiter: asyncio.Future[str] | None = None

    def until(self, marker: str) -> asyncio.Future[str]:
        self._buffer.clear()
        self._marker = marker.encode()
        self._waiter = asyncio.get_running_loop().create_future()
        return self._waiter

    def data_received(self, data: bytes) -> None:
        if self._waiter is None or self._waiter.done():
            return
        del self._buffer[:-_MOST_OUTPUT]
        searched = max(0, len(self._buffer) - len(self._marker))
        self._buffer += data
        if (found := self._buffer.find(self._marker, searched)) >= 0:
            stop = max(0, self._buffer.rfind(b"{", 0, found))
            self._waiter.set_result(self._buffer[:stop].decode(errors="replace"))


def _open_output() -> tuple[int, int]:
    """A terminal if there is one, since older releases of the REPL never flush a pipe."""
    try:
        ours, theirs = os.openpty()
    except OSError:
        return os.pipe()
    tty.setraw(theirs)
    return ours, theirs


class ReplProcess(Process):
    def __init__(self, program: ReplProgram, memory_limit: int) -> None:
        super().__init__(memory_limit)
        self._program = program
        self._output = _Output()
        self._adapter = Adapter(program, self._exchange, lambda: self._overdue)
        self._work: asyncio.Task[None] | None = None
        self._has_answered = False
        self._descendants: list[psutil.Process] = []
        self._requests_served = 0
        self._memory = self._memory_when_fresh = 0

    @classmethod
    async def launch(
        cls,
        program: ReplProgram,
        search_path: tuple[str, ...],
        folder: Path | None,
        memory_limit: int,
    ) -> Self:
        process = cls(program, memory_limit)
        await process._launch(search_path, folder)
        return process

    async def _launch(self, search_path: tuple[str, ...], folder: Path | None) -> None:
        their_requests, requests = os.pipe()
        replies, their_replies = _open_output()
        chatter, their_chatter = os.pipe()
        theirs = their_requests, their_replies, their_chatter
        with handing_over(
            theirs, (requests, replies, chatter), f"{self._program.binary}: cannot be started"
        ):
            self._child = subprocess.Popen(
                [self._program.binary],
                stdin=their_requests,
                stdout=their_replies,
                stderr=their_chatter,
                cwd=folder,
                env=self._program.environment(search_path),
                start_new_session=True,
            )
            # A busy REPL does not see its input close. This does, however we come to end.
            self._guard = subprocess.Popen(
                ["/bin/sh", "-c", f"read _; kill -s KILL -- -{self.pid}"],
                stdin=subprocess.PIPE,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                start_new_session=True,
            )
        await self._attach(requests, replies, self._output, chatter)

    @property
    def alive(self) -> bool:
        halfway = (self._memory_when_fresh + self._memory_limit) // 2
        is_full = self._requests_served >= _FEWEST_REQUESTS and self._memory > halfway
        return self._running and not is_full and self._requests_served < MOST_REQUESTS

    def sample(self) -> int:
        self._memory = super().sample()
        for descendant in self._descendants:
            with suppress(psutil.Error):
                times, memory = descendant.cpu_times(), private_memory(descendant)
                self.cpu_seconds += times.user + times.system
                self._memory += memory
        return self._memory

    def _submit(self, request: Reply) -> None:
        if request["op"] not in _GROUNDWORK or "release" in request:
            if not self._requests_served:
                self._memory_when_fresh = self.sample()
            self._requests_served += 1
        self._work = asyncio.create_task(self._answer(request))

    def _cancel(self, sent: Sent) -> None:
        """The REPL cannot be interrupted, but `_exchange` starts nothing new."""

    async def _answer(self, request: Reply) -> None:
        result: Reply | Exception
        try:
            result = await self._adapter.answer(request)
        except (LeanFailure, TacwrightError) as error:
            result = error
        except Exception as error:  # Another release may answer in another shape.
            result = LeanFailure(f"the REPL's reply is not as expected: {error!r}")
        self._deliver(result)

    async def _exchange(self, message: Reply) -> Reply:
        if self._overdue:
            raise LeanFailure("interrupted")
        # The REPL names a file that it cannot read, and keeps nothing of the attempt.
        marker = secrets.token_hex(12)
        output = self._output.until(marker)
        for sent in (message, {"path": f"{os.devnull}/{marker}"}):
            self._send(json.dumps(sent, ensure_ascii=False) + "\n")
        reply = last_object(await output)
        if not self._has_answered:
            if reply is None or "cmd" in reply:
                raise self._not_a_repl("it does not answer as one")
            self._has_answered = True
            # The binary may be a script that starts the REPL, as through `lake exe`.
            with suppress(psutil.Error):
                self._descendants = self._stats.children(recursive=True)
        if reply is None:
            raise LeanFailure("the REPL's reply cannot be read")
        return reply

    def _clean_up(self) -> None:
        super()._clean_up()
        if self._work is not None:
            self._work.cancel()
        with self._guard:
            self._guard.kill()

    def _explain_exit(self) -> Exception:
        reason = super()._explain_exit()
        is_blameless = isinstance(reason, Unanswered) and reason.cause is Cause.OUTSIDE
        return reason if self._has_answered or is_blameless else self._not_a_repl(str(reason))

    def _not_a_repl(self, reason: str) -> SetupError:
        return SetupError(f"{self._program.binary}: not a working Lean REPL: {reason}")
