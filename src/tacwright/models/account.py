"""Holds all of a run's requests to its bounds, and keeps or replays its transcript."""

import asyncio
import math
from collections.abc import AsyncIterator
from contextlib import AbstractAsyncContextManager, AsyncExitStack, asynccontextmanager
from dataclasses import dataclass, replace
from typing import Protocol

from tacwright.core.errors import BudgetSpent, ModelFailure
from tacwright.core.models import (
    LEAST_REPLY_TOKENS,
    Completion,
    LanguageModel,
    Prompt,
    Sampling,
    token_estimate,
)
from tacwright.core.searching import Chatting
from tacwright.core.usage import Usage
from tacwright.models.transcript import Exchange, Recorder, TranscriptReplay


@dataclass(frozen=True, slots=True)
class Admission:
    tokens: int
    """What its replies may take together."""
    replayed: Exchange | None = None


class Account(Protocol):
    def admit(self, request: Exchange, tokens: int) -> AbstractAsyncContextManager[Admission]:
        """Sets `tokens` aside for the replies while it lasts. Raises `BudgetSpent`."""

    def record(self, exchange: Exchange) -> None:
        """To be called before its admission ends."""


class RunAccount:
    def __init__(self, settings: Chatting) -> None:
        requests, tokens = settings.run_bounds
        self._requests_left, self._tokens_left = requests or math.inf, tokens or math.inf
        self._set_aside = 0
        self._ended = asyncio.Event()
        self._replay = TranscriptReplay(settings.replay) if settings.replay else None
        self._recorder = Recorder(settings.transcript) if settings.transcript else None

    @asynccontextmanager
    async def admit(self, request: Exchange, tokens: int) -> AsyncIterator[Admission]:
        prompt = token_estimate(request.prompt)
        # Most replies take far less than they may, so one that is under way may leave enough.
        while self._set_aside and prompt + tokens > self._tokens_left - self._set_aside:
            await self._ended.wait()
        allowed = int(min(tokens, self._tokens_left - prompt))
        if self._requests_left < 1:
            raise BudgetSpent("the run's requests ran out (--run-requests)")
        if allowed < min(tokens, LEAST_REPLY_TOKENS):
            raise BudgetSpent("the run's tokens ran out (--run-tokens)")
        replayed = self._replay.answer(request) if self._replay else None
        if self._replay and not replayed:
            raise ModelFailure(f"--replay {self._replay.folder} has no reply to this request")
        self._requests_left -= 1
        self._set_aside += prompt + allowed
        try:
            yield Admission(allowed, replayed)
        finally:
            self._set_aside -= prompt + allowed
            self._ended.set()
            self._ended = asyncio.Event()

    def record(self, exchange: Exchange) -> None:
        self._requests_left -= exchange.requests - 1
        self._tokens_left -= exchange.prompt_tokens + exchange.completion_tokens
        if self._recorder:
            self._recorder.save(exchange)


@dataclass(frozen=True, slots=True)
class Accounted:
    """Implements `LanguageModel`. Tokens that a server does not count are estimated."""

    model: LanguageModel | None
    """None in a replay."""
    name: str
    account: Account

    async def generate(self, prompt: Prompt, sampling: Sampling, usage: Usage) -> list[Completion]:
        request = Exchange(model=self.name, seed=sampling.seed, prompt=prompt)
        own = Usage(asking=usage.asking, waiting=usage.waiting)
        async with AsyncExitStack() as stack:
            with usage.waiting:
                wanted = sampling.count * sampling.max_tokens
                admission = await stack.enter_async_context(self.account.admit(request, wanted))
            sampling = replace(sampling, max_tokens=max(1, admission.tokens // sampling.count))
            # A request that fails or is cancelled has no reply, but its prompt may be charged.
            exchange = replace(request, prompt_tokens=token_estimate(prompt))
            try:
                if admission.replayed:
                    exchange = replace(admission.replayed, prompt=prompt)
                    own.requests = exchange.requests
                else:
                    exchange = await self._ask(exchange, sampling, own)
            finally:
                usage.requests += own.requests
                usage.prompt_tokens += exchange.prompt_tokens
                usage.completion_tokens += exchange.completion_tokens
                self.account.record(exchange)
        return list(exchange.completions)

    async def _ask(self, request: Exchange, sampling: Sampling, usage: Usage) -> Exchange:
        assert self.model
        completions = await self.model.generate(request.prompt, sampling, usage)
        written = sum(token_estimate(completion.text) for completion in completions)
        return replace(
            request,
            completions=tuple(completions),
            answered=True,
            requests=usage.requests or 1,
            prompt_tokens=usage.prompt_tokens or request.prompt_tokens,
            completion_tokens=usage.completion_tokens or written,
        )
