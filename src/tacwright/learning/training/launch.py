"""Where the work runs: on a thread of this process, or in the processes of a launcher."""

import asyncio
import json
import os
import shutil
import socket
import sys
import threading
import time
from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import TypeVar

import psutil
from pydantic import TypeAdapter

from tacwright.core.errors import Notify, SetupError, TacwrightError
from tacwright.learning.training.job import NothingToLearn, TrainingJob

T = TypeVar("T")

_MARK = "tacwright-training: "
"""Starts a child's line to its parent. A launcher may put more before it."""
_STOP_SECONDS = 10
"""A download cannot be interrupted, and is not waited for longer."""
_TAIL_LINES = 40


class Stopped(BaseException):
    """The caller no longer waits for the work."""


@dataclass(frozen=True, slots=True)
class TrainingMonitor:
    """The caller, as the work sees it."""

    notify: Notify
    stop: threading.Event = field(default_factory=threading.Event)

    def check(self) -> None:
        if self.stop.is_set():
            raise Stopped


@dataclass(frozen=True, slots=True)
class _ChildSpec:
    job: TrainingJob
    host: str
    parent: int


async def in_thread(work: Callable[[TrainingMonitor], T], notify: Notify = lambda _: None) -> T:
    loop = asyncio.get_running_loop()

    def tell(message: str) -> None:
        with suppress(RuntimeError):  # The loop has closed.
            loop.call_soon_threadsafe(notify, message)

    watch, outcome = TrainingMonitor(tell), Future[T]()
    outcome.set_running_or_notify_cancel()

    def run() -> None:
        try:
            outcome.set_result(work(watch))
        except BaseException as error:
            outcome.set_exception(error)

    thread = threading.Thread(target=run, name="training", daemon=True)
    thread.start()
    try:
        return await asyncio.wrap_future(outcome)
    finally:
        watch.stop.set()
        await asyncio.to_thread(thread.join, _STOP_SECONDS)


def program_of(launcher: Sequence[str]) -> str | None:
    # The environment that has Tacwright need not be on the PATH.
    return shutil.which(launcher[0], path=Path(sys.executable).parent) or shutil.which(launcher[0])


async def in_children(launcher: Sequence[str], job: TrainingJob, notify: Notify) -> None:
    order = (
        TypeAdapter(_ChildSpec)
        .dump_json(_ChildSpec(job, socket.gethostname(), os.getpid()))
        .decode()
    )
    program = program_of(launcher) or launcher[0]
    try:
        process = await asyncio.create_subprocess_exec(
            *[program, *launcher[1:], "-m", __package__, order],
            stdin=asyncio.subprocess.DEVNULL,
            stdout=asyncio.subprocess.PIPE,
            stderr=asyncio.subprocess.STDOUT,
            start_new_session=True,
            limit=1 << 24,
        )
    except OSError as error:
        raise SetupError(f"the launcher {launcher[0]} cannot be run: {error.strerror}") from None
    assert process.stdout
    tail: deque[str] = deque(maxlen=_TAIL_LINES)
    failure: TacwrightError | None = None
    try:
        async for raw in process.stdout:
            line, marked, said = raw.decode(errors="replace").partition(_MARK)
            if not marked:
                tail.append(line)
                continue
            (kind, message), _ = json.JSONDecoder().raw_decode(said)
            if kind == "note":
                notify(message)
            else:
                failure = failure or (NothingToLearn if kind == "empty" else SetupError)(message)
        status = await process.wait()
    finally:
        if process.returncode is None:
            _kill(process.pid)
            await process.wait()
    if status:
        raise failure or SetupError(f"{launcher[0]} ended with status {status}:\n{''.join(tail)}")


def as_child(argument: str, work: Callable[[TrainingJob, TrainingMonitor], object]) -> int:
    """The other end of `in_children`. Returns the exit status."""
    order = TypeAdapter(_ChildSpec).validate_json(argument)
    if order.host == socket.gethostname():
        threading.Thread(target=_end_with, args=[order.parent], daemon=True).start()

    def say(kind: str, message: str) -> None:
        os.write(sys.stdout.fileno(), f"{_MARK}{json.dumps([kind, message])}\n".encode())

    try:
        work(order.job, TrainingMonitor(lambda message: say("note", message)))
    except TacwrightError as error:
        say("empty" if isinstance(error, NothingToLearn) else "error", str(error))
        return 2
    return 0


def _end_with(parent: int) -> None:
    """A parent that is killed cannot end its children, which would keep the GPUs and the lock."""
    with suppress(psutil.Error):
        process = psutil.Process(parent)
        while process.is_running() and process.status() != psutil.STATUS_ZOMBIE:
            time.sleep(0.5)
    os._exit(1)


def _kill(launcher: int) -> None:
    """Its workers have sessions of their own, so a signal to its group would miss them."""
    with suppress(psutil.Error):
        root = psutil.Process(launcher)
        root.suspend()
        for process in [*root.children(recursive=True), root]:
            with suppress(psutil.Error):
                process.kill()
