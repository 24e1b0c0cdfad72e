"""A language model on a server."""

import re
from collections.abc import Sequence
from dataclasses import replace

from tacwright.core.errors import InputError, ModelUnavailable, PromptTooLong
from tacwright.core.fields import FieldChange
from tacwright.core.models import Completion, Prompt, Sampling
from tacwright.core.tasks import together
from tacwright.core.usage import Usage
from tacwright.models.served.dialects import Body, prompt_text
from tacwright.models.served.faults import Rejected
from tacwright.models.served.server import Server

_LEAST_TOKENS = 32
"""A prompt that leaves less room than this is too long."""
_TEMPLATE_TOKENS = 64
_CONTEXT = re.compile(r"(?:context length(?: is| of)?|supports at most)(?: only)? (\d+)")
_ABOUT_OUTPUT = re.compile(r"completion|output|max_tokens")
_UNSUPPORTED = re.compile(
    r"unsupported|not support|unknown|unrecogni[sz]ed|not permitted|deprecated", re.I
)
_ONE_CHOICE = re.compile(
    r"(?<![\w\\])(n|n_cmpl|candidate_?count)\b|one completion choice|multiple candidates", re.I
)


def check_sampling(server: Server, sampling: Sampling) -> None:
    if sampling.beam and not server.dialect.has_beam:
        raise InputError(
            f"the {server.dialect.name} server at {server.connection.url} has no beam search; "
            "pass --no-beam to sample, or use vLLM or a local model"
        )


class ServedModel:
    def __init__(self, server: Server, name: str, changes: Sequence[FieldChange] = ()) -> None:
        self._changes = [change for change in changes if change.model in (None, name)]
        self._connection, self._dialect, self._name = server.connection, server.dialect, name
        self._server, self._most = server, server.dialect.most
        self._refused: set[str] = set()
        """The fields of a request that the server has said it does not take."""

    async def generate(self, prompt: Prompt, sampling: Sampling, usage: Usage) -> list[Completion]:
        check_sampling(self._server, sampling)
        if sampling.beam:
            return await self._ask(prompt, sampling, usage)
        if sampling.temperature == 0:
            # All would be the same, and vLLM refuses to draw more than one.
            return await self._ask(prompt, replace(sampling, count=1), usage) * sampling.count
        completions: list[Completion] = []
        while len(completions) < sampling.count:
            most = self._most
            completions += await self._ask_in_parts(prompt, sampling, len(completions), usage)
            if self._most == most:
                break
        return completions

    async def _ask_in_parts(
        self, prompt: Prompt, sampling: Sampling, first: int, usage: Usage
    ) -> list[Completion]:
        """The completions from number `first` on, in as few requests as the server allows."""
        most = self._most
        starts = iter(range(first, sampling.count, most))
        parts: dict[int, list[Completion]] = {}

        async def lane() -> None:
            for start in starts:
                # Servers number the seeds of one request's completions upwards.
                seed = None if sampling.seed is None else sampling.seed + start
                part = replace(sampling, count=min(most, sampling.count - start), seed=seed)
                parts[start] = await self._ask(prompt, part, usage)

        # With more lanes, parts would wait for each other, and stop the attempt's clock.
        width = max(1, self._connection.capacity // (most if self._dialect.slots else 1))
        needed = len(range(first, sampling.count, most))
        await together(lane() for _ in range(min(width, needed)))
        return [completion for start in sorted(parts) for completion in parts[start]]

    async def _ask(self, prompt: Prompt, sampling: Sampling, usage: Usage) -> list[Completion]:
        """One request. It gives fewer than were asked for if the server turns out to lack `n`."""
        while True:
            url, body = self._dialect.request(self._name, prompt, sampling)
            if "max_tokens" in self._refused:
                body["max_completion_tokens"] = body["max_tokens"]
            body = {field: value for field, value in body.items() if field not in self._refused}
            for change in self._changes:
                body = change.applied(body)
            try:
                answer = await self._connection.post(
                    url,
                    body,
                    self._dialect.answer,
                    usage,
                    tokens=sampling.max_tokens,
                    count=sampling.count,
                    slots=sampling.count if self._dialect.slots else 1,
                )
            except Rejected as error:
                sampling = self._amended(prompt, sampling, body, error)
                continue
            usage.prompt_tokens += answer.prompt_tokens
            usage.completion_tokens += answer.completion_tokens
            if len(answer.completions) == 1 < sampling.count and not sampling.beam:
                self._most = 1
            return [_stopped(c, sampling.stop) for c in answer.completions[: sampling.count]]

    def _amended(self, prompt: Prompt, sampling: Sampling, body: Body, error: Rejected) -> Sampling:
        """Raises unless the server's complaint shows a request that it would take."""
        complaint = error.reply.complaint
        if error.reply.too_long:
            room = _room(prompt, sampling.max_tokens, complaint)
            if not self._dialect.reserves_room or room < _LEAST_TOKENS:
                raise PromptTooLong(f"the prompt is too long for {self._name}: {complaint[:400]}")
            return replace(sampling, max_tokens=room)
        if not sampling.beam:
            if sampling.count > 1 and _ONE_CHOICE.search(complaint):
                self._most = 1
                return replace(sampling, count=1)
            own = {change.path[0] for change in self._changes}
            if field := _refused_field({k: v for k, v in body.items() if k not in own}, complaint):
                if field not in self._refused and field not in ("n", "max_tokens"):
                    self._connection.notify(f"{self._name} takes no `{field}`; going on without.")
                self._refused.add(field)
                return sampling
        if self._connection.has_worked:
            raise error
        raise ModelUnavailable(str(error)) from None


def _refused_field(body: Body, complaint: str) -> str | None:
    """A value that is merely out of range is the user's to mend, so its field is not dropped."""
    if "max_tokens" in body and "max_completion_tokens" in complaint:
        return "max_tokens"
    fields = ["logprobs", "seed", *["top_p"] * ("cannot both be specified" in complaint)]
    if _UNSUPPORTED.search(complaint):
        fields += ["temperature", "top_p", "stop", "n"]
    return next((f for f in fields if f in body and re.search(rf"\b{f}\b", complaint, re.I)), None)


def _room(prompt: Prompt, max_tokens: int, complaint: str) -> int:
    """A smaller `max_tokens` to try. What vLLM says of a prompt's length is only a lower bound."""
    if not _ABOUT_OUTPUT.search(complaint):
        return 0
    context = _CONTEXT.search(complaint)
    if context is None:
        return max_tokens // 2
    sure = int(context[1]) - len(prompt_text(prompt).encode(errors="replace")) - _TEMPLATE_TOKENS
    halved = min(max_tokens, int(context[1])) // 2
    return sure if halved < sure < max_tokens else halved


def _stopped(completion: Completion, stops: tuple[str, ...]) -> Completion:
    """vLLM's beam search ignores stop strings, and some servers leave them in."""
    for stop in stops:
        if stop in completion.text:
            text = completion.text.partition(stop)[0]
            completion = replace(completion, text=text, truncated=False)
    return completion
