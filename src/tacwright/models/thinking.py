"""Gives a model more room if it has spent all of its tokens on thinking."""

from collections.abc import Callable
from dataclasses import dataclass, replace

from tacwright.core.errors import ModelFailure, Notify
from tacwright.core.models import Completion, LanguageModel, Prompt, Sampling
from tacwright.core.usage import Usage

MOST_TOKENS = 32_768
GROWTH = 4


def has_code_block(completion: Completion) -> bool:
    """A whole one, after any reasoning."""
    answer = completion.text.rpartition("</think>")[2]
    return "<think>" not in answer and answer.count("```") >= 2


@dataclass(slots=True)
class Thinker:
    """A chat model in one role. The limit that it has needed once holds for its later requests."""

    model: LanguageModel
    name: str
    has_answer: Callable[[Completion], bool]
    may_grow: bool
    """False if the user has chosen the limit."""
    notify: Notify
    _needed: int = 0

    async def generate(self, prompt: Prompt, sampling: Sampling, usage: Usage) -> list[Completion]:
        while True:
            limit = max(sampling.max_tokens, self._needed)
            asked = replace(sampling, max_tokens=limit)
            completions = await self.model.generate(prompt, asked, usage)
            if not completions or any(not c.truncated or self.has_answer(c) for c in completions):
                return completions
            cause = f"{self.name} used all {limit:,} tokens of a reply before it answered"
            if not self.may_grow or limit >= MOST_TOKENS:
                raise ModelFailure(f"{cause}; raise --max-tokens, or lower its effort with --field")
            if self._needed <= limit:
                self._needed = min(GROWTH * limit, MOST_TOKENS)
                self.notify(f"{cause}; it now gets {self._needed:,}.")
