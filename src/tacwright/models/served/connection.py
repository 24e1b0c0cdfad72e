"""Requests to one server: taking turns, trying again, and watching that it is alive."""

import asyncio
import json
import math
import time
from collections.abc import AsyncIterator, Callable
from contextlib import AsyncExitStack, asynccontextmanager, nullcontext
from typing import Any, Self, TypeVar

import httpx2

from tacwright.core.errors import InputError, ModelFailure, ModelUnavailable, Notify
from tacwright.core.usage import Usage
from tacwright.models.served.client import api_key, hidden, new_client
from tacwright.models.served.faults import (
    Faults,
    Health,
    NoReply,
    Rejected,
    Reply,
    chosen_patience,
    seconds_in,
)

T = TypeVar("T")

_QUIET_SECONDS = 1.0
"""A server that has answered nothing for so long is asked whether it is alive."""
_GET_SECONDS = 30.0
_BASE_BYTES, _TOKEN_BYTES = 8 << 20, 1024
_BASE_SECONDS, _TOKEN_SECONDS = 600.0, 0.5
"""With the two above, what a reply may take before it counts as endless."""
_SECRET_LENGTH = 16
"""A shorter key is a stand-in, which could well occur in a proof."""


class Connection:
    def __init__(self, url: str, capacity: int, notify: Notify) -> None:
        self.url, self.notify = url, notify
        self.root = url.removesuffix("/v1")
        """Where a server's own routes are."""
        self.limit(capacity)
        try:
            address = httpx2.URL(url)
        except httpx2.InvalidURL as error:
            raise InputError(f"{url}: {error}") from None
        self._health = Health(url, notify, chosen_patience())
        self._key, self._key_variable = api_key(address.scheme, address.host, address.port)
        self._client = new_client(address.host, self._key)
        self._line = asyncio.Lock()
        self._pulse: asyncio.Task[None] | None = None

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
        return self._health.succeeded > -math.inf

    async def get(self, url: str) -> Any:
        """For the start of a run: a page's JSON, or None if the server does not show it.

        Some providers refuse a key there that they take for completions. A server that is loading
        is waited for. One that is absent gets a tenth as long.
        """
        faults, started = Faults(self._health), time.monotonic()
        while True:
            await asyncio.sleep(faults.pause)
            try:
                reply = await self._look(url)
            except NoReply as error:
                if time.monotonic() - started >= self._health.patience / 10:
                    raise ModelUnavailable(
                        f"no server answers at {self.url} ({error}); start it, or mend the URL"
                    ) from None
                faults.note(error)
                continue
            if reply.status == 500 or not reply.may_pass:
                return reply.data if reply.status == 200 else None
            faults.note(reply)

    async def glance(self, url: str) -> Any:
        """As `get`, with one try, for a route that a gateway may refuse in any way."""
        try:
            reply = await self._look(url)
        except NoReply:
            return None
        return reply.data if reply.status == 200 else None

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
        faults = Faults(self._health)
        with usage.asking:
            async with self.turn(slots, usage):
                while True:
                    # Tries that fail can be slow, and must not run out an attempt's time.
                    with usage.waiting if faults.tries else nullcontext():
                        await asyncio.sleep(faults.pause)
                        try:
                            reply = await self._watched(url, body, size, seconds, usage)
                        except NoReply as error:
                            faults.note(error)
                            continue
                    if reply.status != 200:
                        if not reply.may_pass:
                            raise self._refusal(url, reply)
                        faults.note(reply)
                        continue
                    try:
                        result = read(reply.data)
                    except (LookupError, TypeError, ValueError, AttributeError, OverflowError):
                        faults.note_garbled(reply)
                        continue
                    self._health.succeeded = time.monotonic()
                    usage.requests += 1
                    return result

    def _refusal(self, url: str, reply: Reply) -> ModelUnavailable | Rejected:
        if not reply.bars_all:
            return Rejected(url, reply)
        advice = "check the URL, the model's name, and that the server can play this role"
        if reply.status in (401, 402, 403):
            advice = f"{'check' if self._key else 'set'} {self._key_variable}"
        return ModelUnavailable(f"{url} refuses the request ({reply}); {advice}")

    @asynccontextmanager
    async def turn(self, slots: int, usage: Usage) -> AsyncIterator[None]:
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
                    await self._until_alive(exchange, started)
            return exchange.result()
        finally:
            exchange.cancel()  # This closes its socket, on which servers stop generating.
            await asyncio.gather(exchange, return_exceptions=True)

    async def _until_alive(self, exchange: asyncio.Task[Reply], started: float) -> None:
        health = self._health
        while not exchange.done() and time.monotonic() - health.answered > _QUIET_SECONDS:
            # This is long, since a simple server answers nothing else while it generates.
            silence = time.monotonic() - max(health.answered, started)
            if silence > 10 * health.patience:
                raise health.gone(f"has been silent for {silence:.0f} s")
            if self._pulse is None or self._pulse.done():
                self._pulse = asyncio.create_task(self._feel_pulse())
            either: list[asyncio.Task[Any]] = [exchange, self._pulse]
            await asyncio.wait(either, timeout=_QUIET_SECONDS, return_when=asyncio.FIRST_COMPLETED)

    async def _feel_pulse(self) -> None:
        try:
            await self._look(f"{self.url}/models")
        except NoReply:
            await asyncio.sleep(_QUIET_SECONDS)

    async def _look(self, url: str) -> Reply:
        try:
            return await self._exchange(url, None, _BASE_BYTES, _GET_SECONDS)
        except ModelFailure as error:
            raise NoReply(str(error)) from None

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
            raise NoReply(hidden(self._key, str(error) or type(error).__name__)) from None
        self._health.answered = time.monotonic()
        text = received.decode(errors="replace")
        if len(self._key) >= _SECRET_LENGTH:
            text = hidden(self._key, text)
        try:
            data = json.loads(text)
        except (ValueError, RecursionError):
            data = None
        status, fault = response.status_code, data
        if status == 200 and (fault := _inner_error(data)):
            code = fault.get("code")
            status = code if isinstance(code, int) and 400 <= code < 600 else 502
        complaint = " ".join(hidden(self._key, _message(fault) or text)[:4000].split())
        return Reply(status, data, complaint, seconds_in(response.headers.get("Retry-After", "")))


def _inner_error(data: Any) -> dict[str, Any] | None:
    """OpenRouter has sent its status by the time that a provider fails, and says so in the body."""
    choices = data.get("choices") if isinstance(data, dict) else None
    places = choices if isinstance(choices, list) and choices else [data]
    errors = [place.get("error") if isinstance(place, dict) else None for place in places]
    return errors[0] if all(isinstance(error, dict) for error in errors) else None


def _message(data: Any) -> str:
    """Gemini puts its error in a list. OpenRouter has the provider's words in `metadata.raw`."""
    cause = ""
    while isinstance(data, dict | list) and data:
        if isinstance(data, list):
            data = data[0]
            continue
        if isinstance(metadata := data.get("metadata"), dict) and (raw := metadata.get("raw")):
            cause = f": {_message(raw) or raw}"
        data = data.get("error") or data.get("message") or data.get("detail")
    return data + cause if isinstance(data, str) else ""
