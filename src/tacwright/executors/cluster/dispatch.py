"""A host's requests to the replicas, which go there directly and not by way of the driver."""

import asyncio
import random
import time
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import ray
from ray.exceptions import RayError

from tacwright.core.errors import ModelFailure, ModelUnavailable
from tacwright.core.usage import Usage
from tacwright.executors.cluster.replica import ModelRef

_MOST_LOSSES = 3


@dataclass(slots=True)
class _Account:
    """The requests that one attempt has open."""

    requests: int = 0
    charged_until: float = 0.0


class Dispatcher:
    def __init__(self, on_loss: Callable[[int], None] = lambda _: None) -> None:
        """`on_loss` is told of a replica that this host cannot reach."""
        self._on_loss = on_loss
        self._actors: dict[int, Any] = {}
        self._unreached: set[int] = set()
        self._failure: str | None = None
        self._changed = asyncio.Event()
        self._load: Counter[int] = Counter()
        self._accounts: dict[int, _Account] = {}

    def update(self, actors: dict[int, Any], failure: str | None) -> None:
        """The replicas that are ready, by number; or why there will be none."""
        self._actors, self._failure = actors, failure
        self._changed.set()
        self._changed = asyncio.Event()

    async def ask(self, wanted: ModelRef, question: tuple[Any, ...], usage: Usage) -> object:
        """Only the replica knows how long a request queued, so its time is charged afterwards."""
        account = self._accounts.setdefault(id(usage), _Account())
        account.requests += 1
        try:
            with usage.asking, usage.waiting:
                answer, cost = await self._ask(wanted, question)
        finally:
            account.requests -= 1
            if not account.requests:
                del self._accounts[id(usage)]
        now = time.monotonic()
        # Requests that ran side by side count once.
        usage.waiting.add(-min(cost.seconds, now - account.charged_until))
        account.charged_until = now
        usage.requests += cost.requests
        usage.prompt_tokens += cost.prompt_tokens
        usage.completion_tokens += cost.completion_tokens
        if isinstance(answer, Exception):
            raise answer
        return answer

    async def _ask(self, wanted: ModelRef, question: tuple[Any, ...]) -> tuple[object, Usage]:
        for _ in range(_MOST_LOSSES):
            while not (ready := self._actors.keys() - self._unreached):
                if self._failure:
                    raise ModelUnavailable(self._failure)
                await self._changed.wait()
            number = min(ready, key=lambda n: self._load[n] + random.random())
            reply = self._actors[number].ask.remote(wanted, question)
            self._load[number] += 1
            try:
                answered: tuple[object, Usage] = await reply
                return answered
            except asyncio.CancelledError:
                ray.cancel(reply)
                raise
            except RayError:
                self._unreached.add(number)
                self._on_loss(number)
            finally:
                self._load[number] -= 1
            # The driver's next word leaves out all the replicas of a dead node, not only this one.
            while number in self._actors:
                await self._changed.wait()
        raise ModelFailure(f"{wanted.name}: {_MOST_LOSSES} replicas were lost over one request")
