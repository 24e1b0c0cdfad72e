"""Has a user's model server take up each checkpoint."""

import asyncio
import shlex
import time
from collections.abc import Sequence
from pathlib import Path

from tacwright.core.errors import ModelUnavailable
from tacwright.learning.recipe import ServerConfig
from tacwright.models.spec import parse_model

_POLL_SECONDS = 0.5


class ModelServer:
    def __init__(self, table: ServerConfig, home: Path, log: Path) -> None:
        self._table, self._home, self._log = table, home, log
        self._url = parse_model(f"model@{table.url}", "server.url").url
        self._serving: str | None = None
        self._stopped = False

    async def serve(self, checkpoint: str) -> str:
        """The name under which searches reach the checkpoint."""
        if checkpoint != self._serving:
            self._serving, self._stopped = None, False
            deadline = time.monotonic() + self._table.timeout
            await self._run("restart", self._table.restart, checkpoint)
            await self._wait_until_up(deadline)
            self._serving = checkpoint
        return f"{self._table.model.replace('{checkpoint}', checkpoint)}@{self._url}"

    async def stop(self) -> None:
        if self._table.stop and not self._stopped:
            await self._run("stop", self._table.stop, self._serving or "")
            self._serving, self._stopped = None, True

    async def _run(self, key: str, command: Sequence[str], checkpoint: str) -> None:
        words = [word.replace("{checkpoint}", checkpoint) for word in command]
        place = f"server.{key}: {shlex.join(words)}"
        # A file and not a pipe, which a server left in the background would hold open.
        with self._log.open("ab") as log:
            try:
                process = await asyncio.create_subprocess_exec(
                    *words, cwd=self._home, stdin=asyncio.subprocess.DEVNULL, stdout=log, stderr=log
                )
            except OSError as error:
                raise ModelUnavailable(f"{place}: cannot be run: {error.strerror}") from None
        try:
            status = await asyncio.wait_for(process.wait(), self._table.timeout)
        except TimeoutError:
            raise ModelUnavailable(
                f"{place}: it did not return within server.timeout; it must leave the server "
                "running in the background"
            ) from None
        finally:
            if process.returncode is None:
                process.kill()
                await process.wait()
        if status:
            raise ModelUnavailable(f"{place}: it ended with status {status}; see {self._log}")

    async def _wait_until_up(self, deadline: float) -> None:
        import httpx2

        async with httpx2.AsyncClient(trust_env=False) as client:
            while time.monotonic() < deadline:
                try:
                    # A refusal for want of a key shows that it is up, too.
                    if (await client.get(f"{self._url}/models")).status_code < 500:
                        return
                except httpx2.HTTPError:
                    pass
                await asyncio.sleep(_POLL_SECONDS)
        raise ModelUnavailable(f"{self._url} did not answer within server.timeout; see {self._log}")
