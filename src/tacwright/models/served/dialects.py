"""What each kind of server wants to be sent, and how its replies read."""

import math
from dataclasses import dataclass
from typing import Any

from tacwright.core.models import Completion, Prompt, Sampling

Body = dict[str, Any]


@dataclass(frozen=True, slots=True)
class Answer:
    completions: list[Completion]
    prompt_tokens: int
    completion_tokens: int


class Dialect:
    """The plain OpenAI protocol."""

    name = "OpenAI-compatible"
    has_beam = False
    slots: int | None = None
    """How many completions it can work on at once, if that is few."""
    most: int = 128
    """Completions for one request."""

    def __init__(self, url: str, root: str) -> None:
        self.url, self.root = url, root

    def request(self, model: str, prompt: Prompt, sampling: Sampling) -> tuple[str, Body]:
        body: Body = {
            "model": model,
            **_prompt(prompt, "prompt"),
            "n": sampling.count,
            "temperature": sampling.temperature,
            "top_p": sampling.top_p,
            "max_tokens": sampling.max_tokens,
        }
        if sampling.stop:
            body["stop"] = list(sampling.stop)
        if sampling.seed is not None:
            body["seed"] = sampling.seed
        if sampling.logprobs:
            body["logprobs"] = 1 if isinstance(prompt, str) else True
        route = "completions" if isinstance(prompt, str) else "chat/completions"
        return f"{self.url}/{route}", body

    def answer(self, data: Any) -> Answer:
        """Raises `LookupError`, `TypeError` or the like if `data` is malformed."""
        choices, usage = data["choices"], data.get("usage") or {}
        if not choices:
            raise ValueError("no choices")
        total = int(usage.get("completion_tokens") or 0)
        completions = [
            _completion(
                choice["message"].get("content") if "message" in choice else choice["text"],
                choice.get("logprobs"),
                choice.get("finish_reason"),
                total // len(choices),
            )
            for choice in choices
        ]
        total = total or sum(completion.tokens for completion in completions)
        return Answer(completions, int(usage.get("prompt_tokens") or 0), total)


def _prompt(prompt: Prompt, key: str) -> Body:
    if isinstance(prompt, str):
        return {key: prompt}
    return {"messages": [{"role": m.role, "content": m.content} for m in prompt]}


def _completion(text: Any, logprobs: Any, reason: Any, guessed_tokens: int) -> Completion:
    if not isinstance(text, str | None):
        raise TypeError("a text that is no string")
    values = _token_logprobs(logprobs)
    return Completion(
        # JSON can spell half a surrogate pair, which no file or pipe takes.
        (text or "").encode(errors="replace").decode(),
        min(0.0, sum(values)) if values else None,
        len(values) or guessed_tokens,
        reason == "length",
    )


def _token_logprobs(logprobs: Any) -> list[float]:
    """Empty unless every token has one: a reply is of use without them."""
    try:
        if isinstance(logprobs, dict):
            logprobs = logprobs.get("content") or logprobs["token_logprobs"]
        values = [float(x["logprob"] if isinstance(x, dict) else x) for x in logprobs]
    except (LookupError, TypeError, ValueError):
        return []
    return values if math.isfinite(sum(values)) else []
