"""What a server's failures mean: try again, give up on the request, or stop the run."""

import math
import os
import random
import re
import time
from dataclasses import dataclass
from typing import Any

from tacwright.core.errors import InputError, ModelFailure, ModelUnavailable, Notify

_PATIENCE_SECONDS = 30.0
_TRIES = 7
"""For a request that fails while others succeed."""
_GARBLED_TRIES = 3
_TOO_LONG = re.compile(
    # llama.cpp's "has been exceeded" is about the cache that all its slots share, and passes.
    r"context[ _](length|size|window)(?! has been exceeded)"
    r"|maximum (model|allowed|prompt) length|max_model_len"
    r"|(prompt|input) (is )?too (long|large)|too many (input )?tokens"
    r"|maximum number of tokens|max_(completion_)?tokens\W* is too large",
    re.IGNORECASE,
)


@dataclass(frozen=True, slots=True)
class Reply:
    status: int
    data: Any
    """None if it is not JSON."""
    complaint: str = ""
    """What an error says, without the key."""
    retry_after: float = 0.0

    def __str__(self) -> str:
        return f"HTTP {self.status}: {self.complaint[:400]}".removesuffix(": ")

    @property
    def too_long(self) -> bool:
        """Some servers report this as their own fault, with a status of 500."""
        return self.status == 413 or (self.status != 429 and bool(_TOO_LONG.search(self.complaint)))

    @property
    def may_pass(self) -> bool:
        passing = self.status in (408, 409, 425) or (self.status >= 500 and self.status != 501)
        return (passing or self.is_rate_limit) and not self.too_long

    @property
    def is_rate_limit(self) -> bool:
        """OpenRouter's 402 is one if it says when to come back, and otherwise a lack of credit."""
        return self.status == 429 or (self.status == 402 and self.retry_after > 0)

    @property
    def bars_all(self) -> bool:
        """Whether no other request would fare better."""
        if self.status == 403 and "logprobs" in self.complaint.lower():
            return False
        return self.status < 400 or self.status in (401, 402, 403, 404, 405, 407, 501)


class Rejected(ModelFailure):
    """The server will not take this request as it is."""

    def __init__(self, url: str, reply: Reply) -> None:
        super().__init__(f"{url} rejects the request ({reply})")
        self.reply = reply


class NoReply(Exception):
    """The connection could not be made, or broke."""


@dataclass(slots=True)
class Health:
    """What all the requests to one server have seen of it, on the monotonic clock."""

    url: str
    notify: Notify
    patience: float
    """The seconds for which it may fail. Every other wait is a multiple of this."""
    answered: float = -math.inf
    succeeded: float = -math.inf
    warned: float = -math.inf

    def gone(self, how: str) -> ModelUnavailable:
        return ModelUnavailable(
            f"the server at {self.url} {how}; TACWRIGHT_PATIENCE sets how long to wait for it"
        )


class Faults:
    """One request's failures. Noting one raises once another try is pointless."""

    def __init__(self, health: Health) -> None:
        self._health = health
        self.tries = self._garbled = 0
        self.pause = 0.0
        """Before the next try."""
        self._first = self._last = math.inf

    def note(self, fault: Reply | NoReply) -> None:
        health, now = self._health, time.monotonic()
        status, asked = (fault.status, fault.retry_after) if isinstance(fault, Reply) else (0, 0.0)
        status = 429 if isinstance(fault, Reply) and fault.is_rate_limit else status
        # Rate limits are counted by the minute, so they get longer.
        patience = health.patience * (4 if status == 429 else 1)
        self._first = min(self._first, now)
        lasted = now - max(self._first, health.succeeded)
        if lasted >= patience:
            raise health.gone(f"has been failing for {lasted:.0f} s ({fault})")
        if self.tries + 1 >= _TRIES and health.succeeded > self._last and status not in (429, 503):
            raise ModelFailure(f"{health.url} answers others but fails this request ({fault})")
        if self.tries >= 2 and now - health.warned > patience:
            health.warned = now
            health.notify(f"The server at {health.url} is failing ({fault}); trying again.")
        self._last = now
        self._back_off(asked, patience)

    def note_garbled(self, reply: Reply) -> None:
        self._garbled += 1
        if self._garbled == _GARBLED_TRIES:
            url = self._health.url
            raise ModelFailure(f"{url} sent a malformed reply: {reply.complaint[:200]!r}")
        self._back_off(0.0, self._health.patience)

    def _back_off(self, asked: float, patience: float) -> None:
        # The jitter keeps requests that failed together from coming back together.
        doubled = self._health.patience / 120 * 2 ** min(self.tries, 5) * random.uniform(0.5, 1.0)
        self.pause = max(doubled, min(asked, patience))
        self.tries += 1


def seconds_in(text: str) -> float:
    """Zero unless it is a positive number."""
    try:
        return seconds if 0 < (seconds := float(text)) < math.inf else 0.0
    except ValueError:
        return 0.0


def chosen_patience() -> float:
    text = os.environ.get("TACWRIGHT_PATIENCE") or str(_PATIENCE_SECONDS)
    if not (seconds := seconds_in(text)):
        raise InputError(f"TACWRIGHT_PATIENCE must be a number of seconds above 0, not {text!r}")
    return seconds
