"""An `isabelle server` of our own, and its sessions. The protocol is the System Manual's."""

from __future__ import annotations

import asyncio
import json
import os
import secrets
import shutil
import signal
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

import psutil

from tacwright.core.errors import SetupError

if TYPE_CHECKING:
    from isabelle_client import IsabelleClient
    from isabelle_client.data_models import UseTheoriesResults

_START_SECONDS = 300.0
_BUILD_SECONDS = 4 * 3600.0
"""A session's first start builds its image."""
_STOP_SECONDS = 30.0
_CHECK_DELAY = 0.05
_OPTIONS = ["quick_and_dirty=false", "skip_proofs=false", "headless_consolidate_delay=0.1"]
_THEORIES_PER_SESSION = 200
"""Purging a theory does not free what the ML process holds of it."""
_LAUNCH = 'exec 3<&0 </dev/null; (read _ <&3; kill 0) >&- 2>&- & exec "$0" server -n "$1" 3<&-'
"""The server's own process group ends when its input closes, however this process ended."""
_LONGEST_LINE = 1 << 24


class IsabelleFailure(Exception):
    """Isabelle could not answer. This says nothing about whether a proof is right."""


class TaskFailed(IsabelleFailure):
    """The server's own word for it."""


@dataclass
class IsabelleSession:
    """One ML process, which checks one theory at a time."""

    id: str
    client: IsabelleClient
    imports: set[str] = field(default_factory=set)
    """Those that it has loaded."""
    theories: int = 0
    is_busy: bool = False
    """Whether a command may still be running. Only the session's end is sure to stop one."""


class IsabelleServer:
    def __init__(self, logic: str, jobs: int, folder: Path) -> None:
        self.name = "Isabelle"
        """With its version, once it has answered."""
        self.logic, self._folder = logic, folder
        self._places, self._starting = asyncio.Semaphore(jobs), asyncio.Lock()
        self._idle: list[IsabelleSession] = []
        self._process: asyncio.subprocess.Process | None = None
        self._client: IsabelleClient | None = None
        self._output: asyncio.Task[bytes] | None = None
        self._cpu_seconds = 0.0

    @asynccontextmanager
    async def session(self) -> AsyncIterator[IsabelleSession]:
        async with self._places:
            session = await self._ready()
            try:
                yield session
            finally:
                self._idle.append(session)

    async def use(
        self, session: IsabelleSession, name: str, text: str, step: float
    ) -> UseTheoriesResults:
        """Checks the theory `name`, and gives up once nothing has changed for `step` seconds."""
        from isabelle_client.data_models import UseTheoriesResults

        path = self._folder / f"{name}.thy"
        which = {"session_id": session.id, "theories": [name], "master_dir": str(self._folder)}
        arguments = {**which, "check_delay": _CHECK_DELAY, "watchdog_timeout": step}
        session.is_busy, session.theories = True, session.theories + 1
        try:
            path.write_text(text, encoding="utf-8")
            body = await self._ask(session.client, "use_theories", arguments)
            results = UseTheoriesResults.model_validate(body, strict=True)
            await self._ask(session.client, "purge_theories", which, is_task=False)
        except (OSError, ValueError) as error:
            raise IsabelleFailure(f"no usable answer from Isabelle: {error}") from None
        finally:
            path.unlink(missing_ok=True)
        session.is_busy = not all(node.status.consolidated for node in results.nodes)
        return results

    @property
    def cpu_seconds(self) -> float:
        with suppress(psutil.Error):
            if self._process and self._process.returncode is None:
                root = psutil.Process(self._process.pid)
                family = (root, *root.children(recursive=True))
                total = sum(sum(member.cpu_times()[:4]) for member in family)
                self._cpu_seconds = max(self._cpu_seconds, total)
        return self._cpu_seconds

    async def stop(self) -> None:
        process, client, self._process, self._client = self._process, self._client, None, None
        if process is None:
            return
        assert process.stdin is not None
        try:
            with suppress(TimeoutError):
                async with asyncio.timeout(_STOP_SECONDS):
                    if client:
                        with suppress(IsabelleFailure):  # It may hang up before it answers.
                            await self._ask(client, "shutdown", is_task=False)
                    process.stdin.close()
                    await process.wait()
        finally:
            process.stdin.close()
            if process.returncode is None:
                with suppress(ProcessLookupError):
                    os.killpg(process.pid, signal.SIGKILL)
            if self._output:
                self._output.cancel()

    async def _ready(self) -> IsabelleSession:
        while self._idle:
            session = self._idle.pop()
            if session.client is not self._client:
                continue
            if not session.is_busy and session.theories < _THEORIES_PER_SESSION:
                return session
            await self._end(session)
        # Two starts at once could each build the image, and overwrite the other's.
        async with self._starting:
            if self._client is None or (self._process and self._process.returncode is not None):
                await self.stop()
                self._client = await self._start()
            client, arguments = self._client, {"session": self.logic, "options": _OPTIONS}
            try:
                async with asyncio.timeout(_BUILD_SECONDS):
                    started = await self._ask(client, "session_start", arguments)
                return IsabelleSession(str(started["session_id"]), client)
            except (TimeoutError, LookupError):
                raise IsabelleFailure(f"the session {self.logic} did not start") from None

    async def _end(self, session: IsabelleSession) -> None:
        try:
            async with asyncio.timeout(_STOP_SECONDS):
                await self._ask(session.client, "session_stop", {"session_id": session.id})
        except TaskFailed:
            pass  # A process that had to be killed is gone all the same.
        except (IsabelleFailure, TimeoutError):
            async with self._starting:
                if session.client is self._client:
                    await self.stop()

    async def _start(self) -> IsabelleClient:
        try:
            from isabelle_client import get_isabelle_client
        except ImportError:
            raise SetupError(
                "--isabelle needs an extra: pip install 'tacwright[isabelle]'"
            ) from None
        program = shutil.which("isabelle")
        if program is None:
            raise SetupError("--isabelle: no `isabelle` is on PATH; add its `bin` folder")
        said = ""
        with suppress(TimeoutError):
            try:
                # Under a name that another server has, this would only point at that one.
                process = self._process = await asyncio.create_subprocess_exec(
                    *("/bin/sh", "-c", _LAUNCH, program, f"tacwright-{secrets.token_hex(6)}"),
                    stdin=asyncio.subprocess.PIPE,
                    stdout=asyncio.subprocess.PIPE,
                    stderr=asyncio.subprocess.STDOUT,
                    start_new_session=True,
                )
            except OSError as error:
                raise SetupError(f"{program}: cannot be run: {error.strerror}") from None
            assert process.stdout is not None
            async with asyncio.timeout(_START_SECONDS):
                async for line in process.stdout:
                    with suppress(ValueError):
                        client = get_isabelle_client(line.decode())
                        self._output = asyncio.create_task(process.stdout.read())
                        return client
                    said += line.decode(errors="replace")
        raise IsabelleFailure(f"`isabelle server` did not start: {said.strip()[-1000:]}")

    async def _ask(
        self, client: IsabelleClient, command: str, arguments: object = None, is_task: bool = True
    ) -> Any:
        """Cancelling the caller cancels the task.

        That needs the task's id and its connection, which `client.execute_command` keeps to itself.
        """
        from isabelle_client.data_models import IsabelleResponseType as Reply
        from isabelle_client.socket_communication import get_response_from_isabelle

        request = command if arguments is None else f"{command} {json.dumps(arguments)}"
        writer, task = None, None
        try:
            reader, writer = await asyncio.open_connection(
                client.address, client.port, limit=_LONGEST_LINE
            )
            writer.write(f"{client.password}\n{request}\n".encode())
            greeting = await get_response_from_isabelle(reader)
            self.name = str(greeting.response_body["isabelle_name"])
            reply, wanted = await get_response_from_isabelle(reader), Reply.OK
            if is_task and reply.response_type is Reply.OK:
                task, wanted = reply.response_body["task"], Reply.FINISHED
                while reply.response_type in (Reply.OK, Reply.NOTE):
                    reply = await get_response_from_isabelle(reader)
                if reply.response_body["task"] != task:
                    raise ValueError("it answered for another task")
                task = None
            if reply.response_type is Reply.FAILED:
                raise TaskFailed(reply.response_body["message"])
            if reply.response_type is not wanted:
                raise ValueError(str(reply)[:1000])
            return reply.response_body
        except (OSError, EOFError, ValueError, LookupError, TypeError) as error:
            raise IsabelleFailure(f"no usable answer from Isabelle to {command}: {error}") from None
        finally:
            if writer:
                if task and not writer.is_closing():
                    writer.write(f"cancel {json.dumps({'task': task})}\n".encode())
                writer.close()
