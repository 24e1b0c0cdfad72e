"""What each kind of server wants to be sent, and how its replies read."""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from typing import Any

from tacwright.core.models import Completion, Prompt, Sampling

Body = dict[str, Any]

_FIRST_CONTEXT = 16_384
_TOKEN_BYTES = 2
"""Lean text seldom has fewer to a token."""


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
    most = 128
    """Completions for one request."""
    reserves_room = True
    """Whether it rejects a prompt that leaves less of the context than `max_tokens`."""
    is_provider = True
    """Whether it may refuse a setting that it is sent. Otherwise its own default would creep in."""

    def __init__(self, url: str, root: str) -> None:
        self.url, self.root = url, root

    def request(self, model: str, prompt: Prompt, sampling: Sampling) -> tuple[str, Body]:
        body: Body = {
            "model": model,
            **_prompt(prompt),
            "n": sampling.count,
            "temperature": sampling.temperature,
            "top_p": sampling.top_p,
            "max_tokens": sampling.max_tokens,
        }
        for name in sampling.unset if self.is_provider else ():
            del body[name]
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
        total = max(total, sum(completion.tokens for completion in completions))
        return Answer(completions, int(usage.get("prompt_tokens") or 0), total)


class ScoringDialect(Dialect, ABC):
    """A server that also serves models with a scalar head."""

    is_provider = False

    @abstractmethod
    def score_request(self, model: str, text: str | list[int]) -> tuple[str, Body]: ...

    @abstractmethod
    def score(self, data: Any) -> tuple[list[float], int]:
        """The head's outputs at the last token, and the length of the prompt."""


class Vllm(ScoringDialect):
    name = "vLLM"
    has_beam = True

    def request(self, model: str, prompt: Prompt, sampling: Sampling) -> tuple[str, Body]:
        url, body = super().request(model, prompt, sampling)
        if sampling.beam:
            return url, body | {"use_beam_search": True, "temperature": 1.0, "length_penalty": 0.0}
        # Left out, these would come from the checkpoint's generation_config.json.
        return url, body | {"top_k": -1, "min_p": 0.0, "repetition_penalty": 1.0}

    def score_request(self, model: str, text: str | list[int]) -> tuple[str, Body]:
        return f"{self.root}/pooling", {"model": model, "input": text, "use_activation": False}

    def score(self, data: Any) -> tuple[list[float], int]:
        values = data["data"][0]["data"]
        tokens = int((data.get("usage") or {}).get("prompt_tokens") or 0)
        if isinstance(values[-1], list):
            return values[-1], tokens
        return values[-1:] if len(values) == tokens else values, tokens


class Sglang(ScoringDialect):
    name = "SGLang"

    def request(self, model: str, prompt: Prompt, sampling: Sampling) -> tuple[str, Body]:
        if sampling.count > 1:
            sampling = replace(sampling, seed=None)  # Where it heeds one, all `n` would share it.
        url, body = super().request(model, prompt, sampling)
        return url, body | {"top_k": -1, "min_p": 0.0, "repetition_penalty": 1.0}

    def score_request(self, model: str, text: str | list[int]) -> tuple[str, Body]:
        return f"{self.root}/classify", {"text" if isinstance(text, str) else "input_ids": text}

    def score(self, data: Any) -> tuple[list[float], int]:
        values, tokens = data["embedding"], (data.get("meta_info") or {}).get("prompt_tokens")
        return values if isinstance(values, list) else [values], int(tokens or 0)


class LlamaCpp(Dialect):
    name = "llama.cpp"
    is_provider = False
    reserves_room = False

    def __init__(self, url: str, root: str, slots: int | None) -> None:
        super().__init__(url, root)
        self.slots, self.most = slots, slots or 1

    def request(self, model: str, prompt: Prompt, sampling: Sampling) -> tuple[str, Body]:
        url, body = super().request(model, prompt, sampling)
        return url, body | {"top_k": 0, "min_p": 0.0, "repeat_penalty": 1.0}

    def answer(self, data: Any) -> Answer:
        # Its usage is that of the first choice alone.
        usage = dict(data.get("usage") or {})
        usage["completion_tokens"] = usage.get("completion_tokens", 0) * len(data["choices"])
        answer = super().answer({**data, "usage": usage})
        return replace(answer, completion_tokens=sum(c.tokens for c in answer.completions))


class Ollama(Dialect):
    """Through its own routes: those under /v1 put a raw prompt into the chat template."""

    name = "Ollama"
    slots = 4
    """It does not tell its OLLAMA_NUM_PARALLEL, and time in its queue is charged to a search."""
    most = 1
    reserves_room = False

    def __init__(self, url: str, root: str) -> None:
        super().__init__(url, root)
        self._contexts: dict[str, int] = {}

    def request(self, model: str, prompt: Prompt, sampling: Sampling) -> tuple[str, Body]:
        options: Body = {
            "temperature": sampling.temperature,
            "top_p": sampling.top_p,
            "num_predict": sampling.max_tokens,
            "top_k": 0,
            "min_p": 0.0,
            "repeat_penalty": 1.0,
        }
        if sampling.stop:
            options["stop"] = list(sampling.stop)
        if sampling.seed is not None:
            options["seed"] = sampling.seed
        # Another context has Ollama load the model again, so it only grows, and in large steps.
        needed = (
            len(prompt_text(prompt).encode(errors="replace")) // _TOKEN_BYTES + sampling.max_tokens
        )
        if needed > self._contexts.get(model, _FIRST_CONTEXT):
            self._contexts[model] = 1 << needed.bit_length()
        url, body = self.load_request(model)
        body |= {
            **_prompt(prompt),
            "options": options | body["options"],
            "logprobs": sampling.logprobs,
        }
        if isinstance(prompt, str):
            return url, body | {"raw": True}
        return f"{self.root}/api/chat", body

    def load_request(self, model: str) -> tuple[str, Body]:
        """By default it would have 4,096 tokens of context, and silently cut a prompt to fit."""
        body: Body = {"model": model, "stream": False, "truncate": False, "shift": False}
        body["options"] = {"num_ctx": self._contexts.get(model, _FIRST_CONTEXT)}
        return f"{self.root}/api/generate", body

    def answer(self, data: Any) -> Answer:
        text = data["message"].get("content") if "message" in data else data["response"]
        tokens = int(data.get("eval_count") or 0)
        completion = _completion(text, data.get("logprobs"), data.get("done_reason"), tokens)
        return Answer([completion], int(data.get("prompt_eval_count") or 0), tokens)


def prompt_text(prompt: Prompt) -> str:
    return prompt if isinstance(prompt, str) else "".join(message.content for message in prompt)


def _prompt(prompt: Prompt) -> Body:
    if isinstance(prompt, str):
        return {"prompt": prompt}
    return {"messages": [{"role": m.role, "content": m.content} for m in prompt]}


def _completion(text: Any, logprobs: Any, reason: Any, guessed_tokens: int) -> Completion:
    if not isinstance(text, str | None):
        raise TypeError("a text that is no string")
    if reason in ("abort", "error"):
        raise ValueError("the server gave up on it")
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
