"""What every request passes first: who may ask, how much, and whether they are still there."""

import asyncio
import hashlib
import hmac
import time
from collections.abc import Iterator
from contextlib import contextmanager
from urllib.parse import urlsplit

from starlette.datastructures import Headers, MutableHeaders
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from tacwright.server.http.metrics import Metrics
from tacwright.server.http.refusals import Refusal
from tacwright.server.http.settings import is_loopback

_OPEN_PATHS = ("/", "/health", "/health/", "/docs", "/openapi.json", "/api/openapi.json")
_BODY_SECONDS = 60.0
_BODIES_HELD = 64
"""The bodies of all requests together may take as much memory as this many of the largest."""
_HUNG_UP = 499


class RequestMiddleware:
    """ASGI middleware."""

    def __init__(
        self, app: ASGIApp, metrics: Metrics, *, key: str | None, host: str, body_bytes: int
    ) -> None:
        self._app, self._metrics = app, metrics
        self._key = _digest(key.encode(errors="surrogateescape")) if key else None
        self._own_names = ("localhost", host.lower())
        self._body_bytes = body_bytes
        self._held = 0
        self._working: set[asyncio.Task[None]] = set()

    def abandon(self) -> None:
        """Cancels all work. Its clients get 503."""
        for task in self._working:
            task.cancel()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        started, status = time.monotonic(), _HUNG_UP

        async def noting(message: Message) -> None:
            nonlocal status
            status = message.get("status", status)
            await send(message)

        try:
            headers = Headers(scope=scope)
            self._check_sender(scope["path"], headers)
            with self._room(self._announced(headers)):
                body = await self._read(receive)
                if body is not None:
                    # Clients often leave the type out, and curl calls any body a form.
                    MutableHeaders(scope=scope)["content-type"] = "application/json"
                    await self._answer(scope, body, receive, noting)
        except Refusal as refusal:
            if status == _HUNG_UP:
                await refusal.response()(scope, receive, noting)
        finally:
            route = getattr(scope.get("route"), "path", "other")
            self._metrics.request(route, status, time.monotonic() - started)

    def _check_sender(self, path: str, headers: Headers) -> None:
        if self._key is None:
            # A web page can post to loopback, and under a name of its own can read the replies.
            host = headers.get("host", "localhost")
            if not self._is_own(host):
                raise Refusal(403, "without an API key, this server answers only to localhost")
            if headers.get("origin", f"http://{host}") != f"http://{host}":
                raise Refusal(403, "without an API key, this server does not answer web pages")
        elif path not in _OPEN_PATHS:
            given = headers.get("authorization", "").removeprefix("Bearer ").strip()
            if not hmac.compare_digest(_digest(given.encode("latin-1")), self._key):
                raise Refusal(401, "Invalid API key" if given else "Missing API key")

    def _is_own(self, host: str) -> bool:
        try:
            name = urlsplit(f"//{host}").hostname or ""
        except ValueError:
            return False
        return name in self._own_names or is_loopback(name)

    def _announced(self, headers: Headers) -> int:
        """The most that the body can take."""
        if "transfer-encoding" in headers:
            return self._body_bytes
        size = int(headers.get("content-length", 0))
        self._check_size(size)
        return size

    def _check_size(self, size: int) -> None:
        if size > self._body_bytes:
            raise Refusal(413, f"the body is over the limit of {self._body_bytes} bytes")

    @contextmanager
    def _room(self, size: int) -> Iterator[None]:
        if self._held + size > _BODIES_HELD * self._body_bytes:
            raise Refusal(429, "the server holds too many large requests; try again")
        self._held += size
        try:
            yield
        finally:
            self._held -= size

    async def _read(self, receive: Receive) -> bytes | None:
        """None if the client hangs up."""
        body = bytearray()
        try:
            async with asyncio.timeout(_BODY_SECONDS):
                while (message := await receive())["type"] == "http.request":
                    body += message.get("body", b"")
                    self._check_size(len(body))
                    if not message.get("more_body"):
                        return bytes(body)
        except TimeoutError:
            raise Refusal(408, f"the body did not arrive within {_BODY_SECONDS:g} s") from None
        return None

    async def _answer(self, scope: Scope, body: bytes, receive: Receive, send: Send) -> None:
        unread: list[Message] = [{"type": "http.request", "body": body}]
        replied = False

        async def replay() -> Message:
            return unread.pop() if unread else await receive()

        async def reply(message: Message) -> None:
            nonlocal replied
            replied = True
            await send(message)

        async def run() -> None:
            await self._app(scope, replay, reply)

        async def watch() -> None:
            while (await receive())["type"] != "http.disconnect":
                pass
            if not replied:
                work.cancel()

        work, watcher = asyncio.create_task(run()), asyncio.create_task(watch())
        self._working.add(work)
        try:
            await asyncio.wait([work])
            hung_up = watcher.done()
        finally:
            self._working.discard(work)
            work.cancel()
            watcher.cancel()
        if not work.cancelled():
            work.result()
        elif not hung_up:
            raise Refusal(503, "the server was stopped")


def _digest(key: bytes) -> bytes:
    """Digests are of one length, so comparing them does not give away the key's."""
    return hashlib.sha256(key).digest()
