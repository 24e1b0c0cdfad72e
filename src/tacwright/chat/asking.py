"""Asks the model for one proof, within what is left of the hole's requests and tokens."""

import re
from dataclasses import dataclass, replace

from tacwright.core.errors import ModelFailure, PromptTooLong
from tacwright.core.models import (
    LEAST_REPLY_TOKENS,
    Completion,
    LanguageModel,
    Message,
    Sampling,
    token_estimate,
)
from tacwright.core.usage import Usage
from tacwright.models.thinking import GROWTH, MOST_TOKENS, has_code_block
from tacwright.search.attempt import Pass

_IDEA = re.compile(r"-- *Idea: *(.*)")
_IDEA_CHARACTERS = 200


class HoleBudgetSpent(Exception):
    """The message names the flag."""


@dataclass(slots=True)
class Asker:
    model: LanguageModel
    sampling: Sampling
    may_grow: bool
    """False if the user has chosen the limit on a reply."""
    requests: int
    tokens: int
    """Both are for one hole."""
    _accepted: int = 0
    """The greatest limit on a reply that the server has taken."""

    async def ask(
        self, messages: tuple[Message, ...], seed: int, turn: Pass, usage: Usage
    ) -> Completion:
        """A model that thinks until its limit gets a greater one from then on."""
        spent, prompt = turn.spending, token_estimate(messages)
        room = min(self.sampling.max_tokens, self.tokens - spent.tokens - prompt)
        if spent.requests >= self.requests:
            raise HoleBudgetSpent("the requests ran out (--hole-requests)")
        if room < min(self.sampling.max_tokens, LEAST_REPLY_TOKENS):
            raise HoleBudgetSpent("the tokens ran out (--hole-tokens)")
        before = usage.prompt_tokens + usage.completion_tokens
        # Set aside while it lasts, since other passes at the hole ask meanwhile.
        spent.requests, spent.tokens = spent.requests + 1, spent.tokens + prompt + room
        try:
            sampling = replace(self.sampling, max_tokens=room, seed=seed)
            replies = await self.model.generate(messages, sampling, usage)
        except ModelFailure as error:
            if isinstance(error, PromptTooLong) or room <= (self._accepted or room):
                raise
            # The server allows no reply so long.
            self.sampling, self.may_grow = replace(self.sampling, max_tokens=self._accepted), False
            replies = None
        finally:
            spent.tokens += usage.prompt_tokens + usage.completion_tokens - before - prompt - room
        if replies is None:
            return await self.ask(messages, seed, turn, usage)
        reply = replies[0] if replies else Completion("", None, 0)
        self._accepted = max(self._accepted, room)
        if reply.truncated and self.may_grow and not has_code_block(reply):
            grown = max(self.sampling.max_tokens, min(GROWTH * room, MOST_TOKENS))
            self.sampling = replace(self.sampling, max_tokens=grown)
        return reply


def idea_in(reply: str) -> str:
    """The model's own note of its attempt."""
    return next(iter(_IDEA.findall(reply)[-1:]), "").strip()[:_IDEA_CHARACTERS]
