"""Puts the server together, and runs it until a signal."""

import asyncio
import signal
import socket
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.metadata import version
from typing import Any

import uvicorn
from fastapi import Depends, FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.security import HTTPBearer
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest

from tacwright.core.errors import Notify, TacwrightError
from tacwright.lean.releases import kernel_note
from tacwright.server.http.kimina import kimina_routes
from tacwright.server.http.middleware import RequestMiddleware
from tacwright.server.http.refusals import Json, Refusal
from tacwright.server.http.routes import own_routes
from tacwright.server.http.service import Service, open_service
from tacwright.server.http.settings import Address, ServeSettings
from tacwright.server.http.states import States

_KEEP_ALIVE_SECONDS = 75
"""Longer than clients keep an idle connection, so that none is closed under a request."""
_FAULTS_TOLD = 20
_REFUSALS: dict[int | str, dict[str, Any]] = {
    401: {"description": "The API key is missing or wrong."},
    413: {"description": "The body or the batch is too large."},
    429: {"description": "The queue is full, or there are too many states."},
}


def make_middleware(service: Service, states: States, key: str | None) -> RequestMiddleware:
    app = FastAPI(
        title="Tacwright",
        summary="Audited checking, proving and stepping for Lean 4.",
        version=version("tacwright"),
        openapi_url="/api/openapi.json",
        redoc_url=None,
    )
    # The middleware checks the key. This only puts it in the schema.
    keyed = [Depends(HTTPBearer(auto_error=False))] if key else []
    for router in (kimina_routes(service), own_routes(service, states)):
        app.include_router(router, dependencies=keyed, responses=_REFUSALS)

    @app.get("/health", tags=["Kimina"])
    @app.get("/health/", include_in_schema=False)
    @app.get("/", include_in_schema=False)
    async def health() -> dict[str, str]:
        """It needs no key, and does not wait in the queue."""
        return {"status": "ok"}

    @app.get("/metrics", tags=["Tacwright"], dependencies=keyed, response_class=Response)
    async def metrics() -> Response:
        """Figures for Prometheus."""
        return Response(generate_latest(service.metrics.registry), media_type=CONTENT_TYPE_LATEST)

    @app.get("/openapi.json", include_in_schema=False)
    async def schema() -> Response:
        return Json(app.openapi())

    @app.exception_handler(Refusal)
    async def refused(_: Request, refusal: Refusal) -> Response:
        return refusal.response()

    @app.exception_handler(TacwrightError)
    async def unable(_: Request, error: TacwrightError) -> Response:
        return Refusal(503, str(error)).response()

    @app.exception_handler(RequestValidationError)
    async def malformed(_: Request, error: RequestValidationError) -> Response:
        """Without the input, which FastAPI would send back whole."""
        faults = error.errors()[:_FAULTS_TOLD]
        return Json({"detail": [{k: f[k] for k in ("type", "loc", "msg")} for f in faults]}, 422)

    settings = service.settings
    return RequestMiddleware(
        app, service.metrics, key=key, host=settings.host, body_bytes=settings.body_bytes
    )


class HttpServer(uvicorn.Server):
    def __init__(self, middleware: RequestMiddleware) -> None:
        super().__init__(
            uvicorn.Config(
                middleware,
                interface="asgi3",
                lifespan="off",
                ws="none",
                log_level="warning",
                proxy_headers=False,
                server_header=False,
                timeout_keep_alive=_KEEP_ALIVE_SECONDS,
            )
        )

    @contextmanager
    def capture_signals(self) -> Iterator[None]:
        """Uvicorn's handlers would end the process before its workers are closed."""
        yield


def url_of(listener: socket.socket) -> str:
    host, port = listener.getsockname()[:2]
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"


async def serve(settings: ServeSettings, address: Address, key: str | None, notify: Notify) -> bool:
    """Whether it answered all that it had accepted. A second signal gives that up."""
    async with open_service(settings, notify) as service:
        if warning := kernel_note(service.lean_version):
            notify(warning)
        states = States(service)
        middleware = make_middleware(service, states, key)
        server, drained = HttpServer(middleware), True
        loop = asyncio.get_running_loop()

        def stop() -> None:
            nonlocal drained
            if server.should_exit:
                drained = False
                middleware.abandon()
                # A client that is slow to send or to read is not waited for.
                loop.call_later(2, drop_connections)
            else:
                notify(f"Finishing the queue ({service.backlog.size}); signal again to drop it")
            server.should_exit = True

        def drop_connections() -> None:
            for connection in list(server.server_state.connections):
                connection.transport.abort()

        for number in (signal.SIGINT, signal.SIGTERM):
            loop.add_signal_handler(number, stop)
        with address.listen() as listener:
            notify(f"Listening on {url_of(listener)} (--jobs {service.pool.jobs})")
            sweeper = asyncio.create_task(states.keep_sweeping())
            try:
                await server.serve([listener])
            finally:
                sweeper.cancel()
        return drained
