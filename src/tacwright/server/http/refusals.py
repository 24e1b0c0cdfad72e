"""Replies other than a result, and the bound on work that has been accepted."""

import json
from collections.abc import Iterator
from contextlib import contextmanager

from starlette.responses import Response


class Json(Response):
    """In ASCII, since a client's own ids may have half of a surrogate pair."""

    media_type = "application/json"

    def render(self, content: object) -> bytes:
        return json.dumps(content, separators=(",", ":")).encode()


class Refusal(Exception):
    def __init__(self, status: int, detail: str) -> None:
        super().__init__(detail)
        self.status = status

    def response(self) -> Response:
        headers = {401: {"WWW-Authenticate": "Bearer"}, 429: {"Retry-After": "1"}}
        return Json({"detail": str(self)}, self.status, headers.get(self.status))


class Backlog:
    """Counts the checks, searches and steps that wait or run."""

    def __init__(self, most: int, most_at_once: int) -> None:
        self._most, self._most_at_once = most, most_at_once
        self.size = 0

    @contextmanager
    def admit(self, count: int = 1) -> Iterator[None]:
        """All of a batch, or none of it."""
        if count > self._most_at_once:
            raise Refusal(
                413, f"the batch has {count} items, and the limit is {self._most_at_once}"
            )
        if self.size + count > self._most:
            raise Refusal(
                429, f"the queue holds {self.size} items, and the limit is {self._most}; try again"
            )
        self.size += count
        try:
            yield
        finally:
            self.size -= count
