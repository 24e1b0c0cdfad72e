"""One worker process: its two pipes, and the watchdog on its time and memory."""

import asyncio
import json
import os
import secrets
import signal
import subprocess
from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path
from typing import Any

import psutil

from tacwright.core.errors import LeanFailure, SetupError
from tacwright.lean.build import WorkerProgram
from tacwright.lean.memory import private_memory

Reply = dict[str, Any]

GRACE_SECONDS = 1.5
"""How long a cancelled request may go on. The kernel is the slowest to notice, at 0.8 s."""
_MEMORY_POLL_SECONDS = 0.1
_SIGNALS_FROM_OUTSIDE = (signal.SIGKILL, signal.SIGTERM, signal.SIGINT, signal.SIGHUP)


class Cause(StrEnum):
    TIME = "time"
    MEMORY = "memory"
    ABORT = "abort"
    """Lean gave up, as it does on a stack overflow."""
    OUTSIDE = "outside"
    """Someone else ended the process, so the request is not to blame."""


class Unanswered(LeanFailure):
    """A request was cut off. The process may or may not have survived that."""

    def __init__(self, cause: Cause, message: str) -> None:
        super().__init__(message)
        self.cause = cause
        self.seconds = 0.0
        """How long the process had been at work on it."""


class MissingPart(SetupError):
    """The request is for an optional part that was left out, or that the REPL back end lacks."""


@dataclass(slots=True)
class Sent:
    """A request that has had no answer yet."""

    id: str
    seconds: float
    """They count from when those before it are answered."""
    reply: asyncio.Future[Reply | Exception]
    """It is cancelled if the caller has gone."""
    is_overdue: bool = False


class _Lines(asyncio.Protocol):
    def __init__(self, process: "Process") -> None:
        self._process = process
        self._partial = bytearray()

    def data_received(self, data: bytes) -> None:
        *ends, rest = data.split(b"\n")
        for end in ends:
            self._process.on_reply(bytes(self._partial) + end)
            self._partial.clear()
        self._partial += rest


class _Chatter(asyncio.Protocol):
    """Keeps the end of what the process prints, which may say why it died."""

    tail = b""

    def data_received(self, data: bytes) -> None:
        self.tail = (self.tail + data)[-400:]


@contextmanager
def handing_over(theirs: Iterable[int], ours: Iterable[int], complaint: str) -> Iterator[None]:
    """Closes a child's ends of its pipes once it is started, and our ends too if it cannot be."""
    try:
        yield
    except OSError as error:
        for descriptor in ours:
            os.close(descriptor)
        raise SetupError(f"{complaint}: {error}") from error
    finally:
        for descriptor in theirs:
            os.close(descriptor)


class Process:
    """Answers requests in order. `repl/` has a subclass that drives the community REPL."""

    def __init__(self, memory_limit: int) -> None:
        self._memory_limit = memory_limit
        self._loop = asyncio.get_running_loop()
        self._chatter = _Chatter()
        self._transports: list[asyncio.BaseTransport] = []
        self._queue: deque[Sent] = deque()
        self._idle = asyncio.Event()
        self._began = 0.0
        self._has_been_asked = False
        self._timer: asyncio.TimerHandle | None = None
        self._killed_for: Unanswered | None = None
        self.cpu_seconds = 0.0
        """As last sampled."""

    @classmethod
    async def start(
        cls,
        program: WorkerProgram,
        folder: Path | None,
        memory_limit: int,
        variables: dict[str, str],
    ) -> "Process":
        process = cls(memory_limit)
        await process._spawn(program, folder, variables)
        return process

    async def _spawn(
        self, program: WorkerProgram, folder: Path | None, variables: dict[str, str]
    ) -> None:
        their_requests, requests = os.pipe()
        replies, their_replies = os.pipe()
        chatter, their_chatter = os.pipe()
        theirs = their_requests, their_replies, their_chatter
        with handing_over(
            theirs, (requests, replies, chatter), f"{program.folder}: the worker cannot be started"
        ):
            self._child = subprocess.Popen(
                [*program.command(), f"/dev/fd/{their_requests}", f"/dev/fd/{their_replies}"],
                stdin=subprocess.DEVNULL,
                stdout=their_chatter,
                stderr=their_chatter,
                pass_fds=(their_requests, their_replies),
                cwd=folder,
                env=program.environment() | variables,
                # Ctrl-C is for us to handle, and a kill must reach whatever Lean started.
                start_new_session=True,
            )
        await self._attach(requests, replies, _Lines(self), chatter)

    async def _attach(
        self, requests: int, replies: int, reader: asyncio.Protocol, chatter: int
    ) -> None:
        self._stats = psutil.Process(self.pid)
        self._watchdog = asyncio.create_task(self._watch())
        self._requests, _ = await self._loop.connect_write_pipe(
            asyncio.Protocol, os.fdopen(requests, "wb", 0)
        )
        self._transports.append(self._requests)
        await self._read(replies, reader)
        await self._read(chatter, self._chatter)

    async def _read(self, descriptor: int, reader: asyncio.Protocol) -> None:
        pipe = os.fdopen(descriptor, "rb", 0)
        transport, _ = await self._loop.connect_read_pipe(lambda: reader, pipe)
        self._transports.append(transport)

    @property
    def pid(self) -> int:
        return self._child.pid

    @property
    def alive(self) -> bool:
        """Whether it is fit for new work."""
        return self._running

    @property
    def _running(self) -> bool:
        return self._killed_for is None and not self._watchdog.done()

    @property
    def _overdue(self) -> bool:
        return bool(self._queue) and self._queue[0].is_overdue

    async def settle(self) -> None:
        """Waits out the requests that are queued, or whose callers have gone."""
        if self._queue:
            await self._idle.wait()

    async def call(self, request: Reply, seconds: float, *, interruptible: bool = True) -> Reply:
        """Sends a request. If the caller is cancelled, so is an interruptible request."""
        await self.settle()
        return await self.reply_to(self.send(request, seconds), interruptible=interruptible)

    def send(self, request: Reply, seconds: float) -> Sent:
        """Puts a request behind those that are in hand, which the REPL does not allow."""
        if not self._running:
            # One that ends by itself before its first request would only do so again.
            if not self._has_been_asked and self._killed_for is None:
                raise self._explain_exit()
            raise Unanswered(Cause.OUTSIDE, "the worker had ended")
        sent = Sent(secrets.token_hex(8), seconds, self._loop.create_future())
        self._queue.append(sent)
        self._has_been_asked = True
        self._idle.clear()
        if len(self._queue) == 1:
            self._began = self._loop.time()
            self._time_the_first()
        self._submit({**request, "id": sent.id})
        return sent

    async def reply_to(self, sent: Sent, *, interruptible: bool = True) -> Reply:
        try:
            reply = await sent.reply
        except asyncio.CancelledError:
            if interruptible and sent in self._queue:
                self._interrupt(sent)
            raise
        if isinstance(reply, Exception):
            raise reply
        if "fault" in reply:
            raise LeanFailure(reply["fault"])
        if "missing" in reply:
            raise MissingPart(
                f"With this Lean, Tacwright runs without the part that answers `{reply['missing']}`"
                "; `tacwright doctor` says why. Name another Lean with --lean."
            )
        return reply

    def on_reply(self, line: bytes) -> None:
        with suppress(ValueError, AttributeError):
            reply = json.loads(line)
            # Once it is being killed, the blame stays with the request that was in hand.
            if self._queue and reply.get("id") == self._queue[0].id and not self._killed_for:
                self._deliver(reply)

    async def close(self) -> None:
        self._kill(Unanswered(Cause.OUTSIDE, "the worker was closed"))
        await asyncio.shield(self._watchdog)

    def _submit(self, request: Reply) -> None:
        self._send(json.dumps(request, ensure_ascii=False))

    def _cancel(self, sent: Sent) -> None:
        self._send(json.dumps(sent.id))

    def _deliver(self, result: Reply | Exception) -> None:
        # What an interrupted request says cannot be relied on.
        self._finish(Unanswered(Cause.TIME, "the time ran out") if self._overdue else result)

    def _send(self, line: str) -> None:
        if not self._requests.is_closing():
            self._requests.write(line.encode() + b"\n")

    def _finish(self, result: Reply | Exception) -> None:
        """Answers the first request."""
        if isinstance(result, Unanswered):
            result.seconds = self._loop.time() - self._began
        if self._queue and not (first := self._queue.popleft()).reply.cancelled():
            first.reply.set_result(result)
        self._began = self._loop.time()
        self._time_the_first()
        if not self._queue:
            self._idle.set()

    def _time_the_first(self) -> None:
        if self._timer is not None:
            self._timer.cancel()
        if self._overdue:
            reason = Unanswered(Cause.TIME, "the time ran out, and Lean had to be ended")
            self._timer = self._loop.call_later(GRACE_SECONDS, self._kill, reason)
        elif self._queue:
            first = self._queue[0]
            self._timer = self._loop.call_later(first.seconds, self._interrupt, first)

    def _interrupt(self, sent: Sent) -> None:
        if not sent.is_overdue:
            sent.is_overdue = True
            self._cancel(sent)
            if sent is self._queue[0]:
                self._time_the_first()

    def _kill(self, reason: Unanswered) -> None:
        if self._running:
            self._killed_for = reason
            self.sample()
            self._kill_group()

    def _kill_group(self) -> None:
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(self.pid, signal.SIGKILL)

    def sample(self) -> int:
        """Updates `cpu_seconds`, and returns resident memory less the libraries that all share."""
        try:
            with self._stats.oneshot():
                times, memory = self._stats.cpu_times(), private_memory(self._stats)
        except psutil.Error:
            return 0
        self.cpu_seconds = times.user + times.system
        return memory

    async def _watch(self) -> None:
        try:
            while self._child.poll() is None:
                if self._queue and self.sample() > self._memory_limit:
                    limit = f"{self._memory_limit / (1 << 30):.1f} GiB"
                    self._kill(Unanswered(Cause.MEMORY, f"Lean went past {limit} (--memory)"))
                await asyncio.sleep(_MEMORY_POLL_SECONDS if self._running else 0.005)
            if len(self._queue) > 1:  # Its last replies tell which request it ended on.
                await asyncio.sleep(0.005)
        finally:
            self._kill_group()
            self._child.wait()
            self._clean_up()
            self._finish(self._killed_for or self._explain_exit())
            while self._queue:
                self._finish(Unanswered(Cause.OUTSIDE, "the worker ended on an earlier request"))

    def _clean_up(self) -> None:
        for transport in self._transports:
            transport.close()

    def _explain_exit(self) -> Exception:
        status = self._child.returncode
        if -status in _SIGNALS_FROM_OUTSIDE:
            return Unanswered(Cause.OUTSIDE, f"Lean was ended by {signal.Signals(-status).name}")
        last_words = " ".join(self._chatter.tail.decode(errors="replace").split())
        return Unanswered(Cause.ABORT, f"Lean aborted with status {status}: {last_words}")
