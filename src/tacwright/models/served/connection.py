"""HTTP to one server: the key, turns, retries, and telling an outage from one bad request."""

import asyncio
import ipaddress
import json
import math
import os
import random
import re
import time
from collections.abc import AsyncIterator, Callable
from contextlib import AsyncExitStack, asynccontextmanager, nullcontext
from dataclasses import dataclass
from typing import Any, Self, TypeVar

import httpx2

from tacwright.core.errors import InputError, ModelFailure, ModelUnavailable, Notify
from tacwright.core.usage import Usage

T = TypeVar("T")

_OPENAI = "api.openai.com"
_PATIENCE_SECONDS = 30.0
_PASSING = (408, 409, 425, 429)
"""Statuses below 500 that are worth another try."""
_REFUSING = (401, 402, 403, 404, 405, 407)
_TRIES = 5
"""For a request that fails while others succeed."""
_GARBLED_TRIES = 3
_CONNECT_SECONDS = 10.0
_QUIET_SECONDS = 1.0
"""A server that has answered nothing for so long is asked whether it is alive."""
_BASE_BYTES, _TOKEN_BYTES = 8 << 20, 1024
_BASE_SECONDS, _TOKEN_SECONDS = 600.0, 0.5
"""With the two above, what a reply may take before it counts as endless."""


class Rejected(ModelFailure):
    """The server will not take this request as it is."""

    def __init__(self, text: str, reply: "Reply") -> None:
        super().__init__(text)
        self.reply = reply


class NoReply(Exception):
    """The connection could not be made, or broke."""


@dataclass(frozen=True, slots=True)
class Reply:
    status: int
    data: Any
    """Its JSON; None if it is not JSON."""
    complaint: str = ""
    """What an error says, without the key."""
    retry_after: float = 0.0

    def __str__(self) -> str:
        return f"HTTP {self.status}: {self.complaint[:400]}".removesuffix(": ")


class Connection:
    def __init__(self, url: str, capacity: int, notify: Notify) -> None:
        self.url, self.notify = url, notify
        self.root = url.removesuffix("/v1")
        """Where a server's own routes are."""
        self.patience = _patience()
        self.limit(capacity)
        try:
            address = httpx2.URL(url)
        except httpx2.InvalidURL as error:
            raise InputError(f"{url}: {error}") from None
        self._key = api_key(address.scheme, address.host)
        self._client = _client(address.host, self._key)
        self._line = asyncio.Lock()
        self._heard = self._succeeded = self._warned = -math.inf
        """When it last answered at all, last answered usably, and was last reported as failing."""
        self._pulse: asyncio.Task[bool] | None = None

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        if self._pulse:
            self._pulse.cancel()
            await asyncio.wait([self._pulse])
        await self._client.aclose()

    def limit(self, capacity: int) -> None:
        """Only before the first `post`."""
        self.capacity, self._slots = capacity, asyncio.Semaphore(capacity)

    @property
    def has_worked(self) -> bool:
        return self._succeeded > -math.inf

    async def get(self, url: str) -> Reply:
        """One try. Raises `NoReply`."""
        try:
            return await self._exchange(url, None, _BASE_BYTES, min(self.patience, 60.0) + 5)
        except ModelFailure as error:
            raise NoReply(str(error)) from None

    async def post(
        self,
        url: str,
        body: dict[str, Any],
        read: Callable[[Any], T],
        usage: Usage,
        *,
        tokens: int = 0,
        count: int = 1,
        slots: int = 1,
    ) -> T:
        """What `read` makes of the reply, which holds `count` texts of at most `tokens` each."""
        size = _BASE_BYTES + _TOKEN_BYTES * tokens * count
        seconds = _BASE_SECONDS + _TOKEN_SECONDS * tokens
        faults = _Faults(self)
        with usage.asking:
            async with self._turn(slots, usage):
                while True:
                    # Failing tries can be slow, and must not run out an attempt's time.
                    with usage.waiting if faults.tries else nullcontext():
                        await asyncio.sleep(faults.pause)
                        try:
                            reply = await self._watched(url, body, size, seconds, usage)
                        except NoReply as error:
                            faults.note(str(error))
                            continue
                    if reply.status != 200:
                        self._judge(reply, url)
                        faults.note(str(reply), reply)
                        continue
                    try:
                        result = read(reply.data)
                    except (LookupError, TypeError, ValueError, AttributeError, OverflowError):
                        faults.note_garbled(reply)
                        continue
                    self._succeeded = time.monotonic()
                    usage.requests += 1
                    return result

    def refusal(self, reply: Reply, url: str) -> ModelUnavailable:
        advice = ""
        if reply.status in (401, 403):
            advice = "; check TACWRIGHT_API_KEY" if self._key else "; set TACWRIGHT_API_KEY"
        elif reply.status in (404, 405):
            advice = "; check the URL, the model's name, and that the server can play this role"
        return ModelUnavailable(f"{url} refuses the request ({reply}){advice}")

    def _judge(self, reply: Reply, url: str) -> None:
        """Returns only if another try may do better."""
        # Some servers report an over-long prompt as their own fault.
        passing = reply.status in _PASSING or (reply.status >= 500 and reply.status != 501)
        if passing and (reply.status == 429 or not is_too_long(reply)):
            return
        if reply.status < 400 or reply.status in _REFUSING or reply.status == 501:
            raise self.refusal(reply, url)
        raise Rejected(f"{url} rejects the request ({reply})", reply)

    @asynccontextmanager
    async def _turn(self, slots: int, usage: Usage) -> AsyncIterator[None]:
        async with AsyncExitStack() as held:
            with usage.waiting:
                async with self._line:  # Two requests that each held some slots could deadlock.
                    for _ in range(min(slots, self.capacity)):
                        await held.enter_async_context(self._slots)
            yield

    async def _watched(
        self, url: str, body: dict[str, Any], size: int, seconds: float, usage: Usage
    ) -> Reply:
        """A slow server's time is the attempt's own, but a frozen server's is not."""
        started = time.monotonic()
        exchange = asyncio.create_task(self._exchange(url, body, size, seconds))
        try:
            while not (await asyncio.wait([exchange], timeout=_QUIET_SECONDS))[0]:
                with usage.waiting:
                    while not exchange.done() and time.monotonic() - self._heard > _QUIET_SECONDS:
                        silence = time.monotonic() - max(self._heard, started)
                        if silence > 10 * self.patience:
                            raise ModelUnavailable(
                                f"the server at {self.url} has been silent for {silence:.0f} s"
                            )
                        if self._pulse is None or self._pulse.done():
                            self._pulse = asyncio.create_task(self._feel_pulse())
                        either: list[asyncio.Task[Any]] = [exchange, self._pulse]
                        await asyncio.wait(either, timeout=1, return_when=asyncio.FIRST_COMPLETED)
            return exchange.result()
        finally:
            exchange.cancel()  # This closes its socket, on which servers stop generating.
            await asyncio.gather(exchange, return_exceptions=True)

    async def _feel_pulse(self) -> bool:
        try:
            await self.get(f"{self.url}/models")
        except NoReply:
            await asyncio.sleep(_QUIET_SECONDS)
            return False
        return True

    async def _exchange(
        self, url: str, body: dict[str, Any] | None, size: int, seconds: float
    ) -> Reply:
        method, content = ("GET", None) if body is None else ("POST", json.dumps(body).encode())
        received = bytearray()
        try:
            async with (
                asyncio.timeout(seconds),
                self._client.stream(method, url, content=content) as response,
            ):
                async for piece in response.aiter_bytes():
                    received += piece
                    if len(received) > size:
                        raise ModelFailure(f"{url} sent more than {size >> 20} MiB in one reply")
        except TimeoutError:
            raise ModelFailure(f"{url} did not finish a reply in {seconds:.0f} s") from None
        except (httpx2.HTTPError, OSError) as error:
            raise NoReply(self._hide(str(error) or type(error).__name__)) from None
        self._heard = time.monotonic()
        text = self._hide(received.decode(errors="replace"), response.status_code == 200)
        try:
            data = json.loads(text)
        except (ValueError, RecursionError):
            data = None
        return Reply(
            response.status_code,
            data,
            self._hide(_complaint(data, text)),
            _seconds(response.headers.get("Retry-After", "")) or 0.0,
        )

    def _hide(self, text: str, is_answer: bool = False) -> str:
        """A stand-in key such as "x" is no secret, and could well occur in a proof."""
        if not self._key or (is_answer and len(self._key) < 16):
            return text
        if len(self._key) < 8:
            return re.sub(rf"(?<!\w){re.escape(self._key)}(?!\w)", "[key]", text)
        return text.replace(self._key, "[key]")


class _Faults:
    """One request's failures. Noting one raises once another try is pointless."""

    def __init__(self, connection: Connection) -> None:
        self._connection = connection
        self.tries = self._garbled = 0
        self.pause = 0.0
        self._first = math.inf

    def note(self, what: str, reply: Reply | None = None) -> None:
        connection, now = self._connection, time.monotonic()
        self._first = min(self._first, now)
        # Rate limits are counted by the minute, so they get longer.
        limited = reply is not None and reply.status == 429
        patience = connection.patience * (4 if limited else 1)
        lasted = now - max(self._first, connection._succeeded)
        if lasted >= patience and self.tries:
            raise ModelUnavailable(
                f"the server at {connection.url} has been failing for {lasted:.0f} s ({what}); "
                "TACWRIGHT_PATIENCE sets how many seconds to wait"
            )
        own_fault = reply is None or reply.status == 500
        if own_fault and self.tries + 1 >= _TRIES and connection._succeeded > now - self.pause:
            raise ModelFailure(f"{connection.url} answers others but fails this request ({what})")
        if self.tries >= 2 and now - connection._warned > patience:
            connection._warned = now
            connection.notify(f"{connection.url} is failing ({what}); trying again.")
        self._back_off(reply.retry_after if reply else 0.0, patience)

    def note_garbled(self, reply: Reply) -> None:
        self._garbled += 1
        if self._garbled == _GARBLED_TRIES:
            url = self._connection.url
            raise ModelFailure(f"{url} sent a malformed reply: {reply.complaint[:200]!r}")
        self._back_off(0.0, self._connection.patience)

    def _back_off(self, asked: float, patience: float) -> None:
        # The jitter keeps requests that failed together from coming back together.
        doubled = patience / 120 * 2 ** min(self.tries, 5) * random.uniform(0.5, 1.0)
        self.pause = max(doubled, min(asked, patience))
        self.tries += 1


_TOO_LONG = re.compile(
    r"context[ _](length|size|window)|maximum (model|allowed) length|max_model_len"
    r"|(prompt|input) is too (long|large)|too many (input )?tokens"
    r"|maximum number of tokens|max_(completion_)?tokens\W* is too large",
    re.IGNORECASE,
)


def is_too_long(reply: Reply) -> bool:
    return reply.status == 413 or bool(_TOO_LONG.search(reply.complaint))


def api_key(scheme: str, host: str) -> str:
    """OpenAI's variable is often set for other tools, so its key goes to OpenAI alone."""
    names = ["OPENAI_API_KEY"] if (scheme, host) == ("https", _OPENAI) else []
    for name in [*names, "TACWRIGHT_API_KEY"]:
        if key := os.environ.get(name, "").strip():
            if not re.fullmatch(r"[ -~]+", key):
                raise InputError(f"{name} holds a character that no key has")
            return key
    return ""


def is_loopback(host: str) -> bool:
    try:
        address = ipaddress.ip_address(host)
    except ValueError:
        return host.rstrip(".").rpartition(".")[2] == "localhost"
    return address.is_loopback or address.is_unspecified


def _client(host: str, key: str) -> httpx2.AsyncClient:
    headers = {"Content-Type": "application/json"}
    if key:
        headers["Authorization"] = f"Bearer {key}"
    # uvicorn drops a connection that has been idle for 5 s.
    limits = httpx2.Limits(max_connections=None, keepalive_expiry=4.0)
    try:
        return httpx2.AsyncClient(
            headers=headers,
            timeout=httpx2.Timeout(None, connect=_CONNECT_SECONDS),
            limits=limits,
            # A client that is given its transport leaves the environment's proxies alone.
            transport=httpx2.AsyncHTTPTransport(limits=limits) if is_loopback(host) else None,
        )
    except (ImportError, ValueError, OSError, httpx2.InvalidURL) as error:
        raise ModelUnavailable(
            f"the environment's proxy or certificates cannot be used ({type(error).__name__})"
        ) from None


def _complaint(data: Any, text: str) -> str:
    while isinstance(data, dict):
        data = data.get("error") or data.get("message") or data.get("detail")
    return " ".join((data if isinstance(data, str) else text)[:4000].split())


def _seconds(text: str) -> float | None:
    try:
        return seconds if 0 <= (seconds := float(text)) < math.inf else None
    except ValueError:
        return None


def _patience() -> float:
    text = os.environ.get("TACWRIGHT_PATIENCE") or str(_PATIENCE_SECONDS)
    if not (seconds := _seconds(text)):
        raise InputError(f"TACWRIGHT_PATIENCE must be a number of seconds above 0, not {text!r}")
    return seconds
