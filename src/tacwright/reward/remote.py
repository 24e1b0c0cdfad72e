"""Has a running `tacwright serve` judge replies."""

import asyncio
import json
from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import asynccontextmanager
from urllib.parse import urlsplit

import httpx2

from tacwright.core.errors import InputError, SetupError
from tacwright.core.outcomes import Outcome, Verdict
from tacwright.core.tasks import each
from tacwright.models.served.client import new_client

_IN_FLIGHT = 32
"""Each request has one record, so no batch is over the server's limits and none fails as one."""
_PAUSES = (0.5, 2.0, 8.0)
"""Seconds before each new try at a server that is down."""
_BUSY_SECONDS = 1.0
_QUEUE_SECONDS = 1800.0
"""How long a record may wait at the server, on top of its own time."""
_CHECK_SECONDS = 30.0
_EXAMPLE = "as in http://127.0.0.1:8000"


def address_of(url: str) -> str:
    """Its errors never quote the URL, which may hold a secret."""
    if set("@?#") & set(str(url)):
        raise InputError("url: it may hold no credentials or query; set TACWRIGHT_SERVER_KEY")
    try:
        parts = urlsplit(str(url))
        is_sound = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        is_sound = False
    if not is_sound:
        raise InputError(f"url: give the address that `tacwright serve` printed, {_EXAMPLE}")
    return str(url).rstrip("/")


class RemoteJudge:
    def __init__(self, client: httpx2.AsyncClient, url: str, seconds: float) -> None:
        self._client, self._url, self._seconds = client, url, seconds

    async def __call__(self, records: Sequence[Mapping[str, str]]) -> list[Verdict]:
        down: list[Verdict] = []

        async def judge(record: Mapping[str, str]) -> Verdict:
            # Once it is known to be down, the rest of the batch does not wait for it again.
            if not down:
                try:
                    async with asyncio.timeout(self._seconds + _QUEUE_SECONDS):
                        return await self._judge(record)
                except (httpx2.HTTPError, TimeoutError) as error:
                    down.append(self._failed(_cause(error)))
            return down[0]

        return await each(records, judge, _IN_FLIGHT)

    async def check(self) -> None:
        """A wrong address or key must stop a training run, and not leave it unrewarded."""
        try:
            async with asyncio.timeout(_CHECK_SECONDS):
                # An empty batch is refused after the key is checked, and costs Lean nothing.
                reply = await self._client.post(f"{self._url}/api/verify", json={"records": []})
        except (httpx2.HTTPError, TimeoutError) as error:
            raise SetupError(f"{self._url}: no server answers there: {_cause(error)}") from None
        self._require_access(reply)
        if reply.status_code not in (422, 429):
            raise SetupError(f"{self._url}: this is no `tacwright serve` ({reply.status_code})")

    async def _judge(self, record: Mapping[str, str]) -> Verdict:
        body = json.dumps({"records": [record], "timeout": self._seconds})
        pauses = iter(_PAUSES)
        while True:
            try:
                reply = await self._client.post(f"{self._url}/api/verify", content=body)
                if reply.is_server_error:
                    reply.raise_for_status()
            except httpx2.HTTPError:
                if (pause := next(pauses, None)) is None:
                    raise
                await asyncio.sleep(pause)
                continue
            if reply.status_code != 429:
                return self._verdict(reply)
            await asyncio.sleep(_BUSY_SECONDS)

    def _verdict(self, reply: httpx2.Response) -> Verdict:
        self._require_access(reply)
        try:
            (result,) = reply.json()["results"]
            return Verdict(Outcome(result["outcome"]), result["detail"])
        except (ValueError, KeyError, TypeError):
            return self._failed(f"it answered {reply.status_code}: {reply.text[:200]}")

    def _require_access(self, reply: httpx2.Response) -> None:
        if reply.status_code in (401, 403):
            raise SetupError(
                f"{self._url}: the server refuses us ({reply.text[:200]}); pass its key as `key`, "
                "or set TACWRIGHT_SERVER_KEY"
            )

    def _failed(self, cause: str) -> Verdict:
        return Verdict(Outcome.CRASHED, f"{self._url}: {cause}")


def _cause(error: Exception) -> str:
    return str(error).partition("\n")[0] or type(error).__name__


@asynccontextmanager
async def remote_judge(url: str, key: str, seconds: float) -> AsyncIterator[RemoteJudge]:
    async with new_client(urlsplit(url).hostname or "", key) as client:
        judge = RemoteJudge(client, url, seconds)
        await judge.check()
        yield judge
