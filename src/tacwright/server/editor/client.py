"""Talks to a project's background process, and starts it if need be."""

import json
import os
import select
import signal
import socket
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

from filelock import FileLock

from tacwright.core.errors import SetupError
from tacwright.server.editor.address import ProcessAddress, Wire, packed

SILENCE_SECONDS = 30.0
"""A process that is at work says so every second, so one that is silent for this long is stuck."""
_STATUS_SECONDS = 3.0
_MODULE = "tacwright.server.editor.process"


class Abandoned(Exception):
    """Whoever asked has gone."""


def ask(root: Path, request: Wire, asker: int | None = None) -> Wire:
    """The search is given up once the file descriptor `asker` is closed at its other end."""
    address = ProcessAddress.of(root)
    for _ in range(2):
        with address.connect() or _reach(root, address) as connection:
            stamped = {**request, "op": "prove", "program": program_stamp()}
            reply = _exchange(connection, address, stamped, SILENCE_SECONDS, asker)
        if not reply.get("outdated"):
            return reply
        stop(address)
    raise SetupError(f"another version of Tacwright keeps answering for {root}")


def status(address: ProcessAddress) -> Wire | None:
    """None if no process is running."""
    if (pid := _holder(address)) is None:
        return None
    with suppress(SetupError):
        if connection := address.connect():
            with connection:
                return _exchange(connection, address, {"op": "status"}, _STATUS_SECONDS, None)
    return {"pid": pid, "answers": False}


def stop(address: ProcessAddress) -> int | None:
    """Returns the id of the process, once it has ended. None if there was none."""
    if (pid := _holder(address)) is None:
        return None
    for number in (signal.SIGTERM, signal.SIGKILL):
        with suppress(ProcessLookupError):
            os.kill(pid, number)
        deadline = time.monotonic() + _STATUS_SECONDS
        while _holder(address) == pid and time.monotonic() < deadline:
            time.sleep(0.02)
        if _holder(address) != pid:
            break
    return pid


def program_stamp() -> str:
    """Changes when Tacwright is installed anew, or elsewhere."""
    return f"{sys.executable} {Path(__file__).stat().st_mtime_ns}"


def _holder(address: ProcessAddress) -> int | None:
    """The id that a process has noted, unless it has ended and another has got that id."""
    import psutil

    with suppress(OSError, ValueError, psutil.Error):
        pid = int(address.file(".pid").read_text())
        *_, module, root = psutil.Process(pid).cmdline()
        if module == _MODULE and ProcessAddress.of(Path(root)) == address:
            return pid
    return None


def _reach(root: Path, address: ProcessAddress) -> socket.socket:
    """Of several that ask at once, one starts the process."""
    address.prepare()
    try:
        with FileLock(address.file(".start"), timeout=2 * SILENCE_SECONDS):
            return address.connect() or _start(root, address)
    except OSError as error:
        raise SetupError(f"the background process cannot be started: {error}") from None


def _start(root: Path, address: ProcessAddress) -> socket.socket:
    with address.file(".log").open("ab") as log:
        process = subprocess.Popen(
            [sys.executable, "-P", "-m", _MODULE, root],
            cwd=root,
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=log,
            start_new_session=True,
        )
    deadline = time.monotonic() + SILENCE_SECONDS
    while not (connection := address.connect()):
        if process.poll() is not None or time.monotonic() > deadline:
            raise SetupError(
                f"the background process did not start; see {address.file('.log')}. If an older "
                "one is stuck, `tacwright stop` ends it"
            )
        time.sleep(0.02)
    return connection


def _exchange(
    connection: socket.socket,
    address: ProcessAddress,
    request: Wire,
    silence: float,
    asker: int | None,
) -> Wire:
    received, watched = b"", [connection.fileno(), *([] if asker is None else [asker])]
    connection.settimeout(silence)
    try:
        connection.sendall(packed(request))
        while not received.endswith(b"\n"):
            ready = select.select(watched, [], [], silence)[0]
            if asker in ready:
                raise Abandoned
            if not ready:
                raise TimeoutError
            if not (more := connection.recv(1 << 16)):
                raise ConnectionResetError
            received = (received + more).lstrip()
    except TimeoutError:
        raise SetupError(
            "the background process does not answer; `tacwright stop` ends it"
        ) from None
    except OSError:
        raise SetupError(
            "the background process ended before it answered. The next use starts another; "
            f"see {address.file('.log')}"
        ) from None
    reply: Wire = json.loads(received)
    return reply
