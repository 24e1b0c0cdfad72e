"""Scores waiting prompts in batches, with a model that has a scalar head."""

import itertools
import math
from dataclasses import dataclass

import torch

from tacwright.core.models import Prompt
from tacwright.models.local.checkpoint import Checkpoint
from tacwright.models.local.device import is_out_of_memory, release
from tacwright.models.local.thread import PendingRequest

_FREE_PADDING = 128
"""Tokens. On a CPU, more padding than this costs more than another call does."""


@dataclass(frozen=True, slots=True)
class _ScoreRequest:
    ticket: PendingRequest[Prompt, float]
    tokens: list[int]


class ScoringEngine:
    def __init__(self, checkpoint: Checkpoint) -> None:
        self._checkpoint = checkpoint
        self._pad: int | None = checkpoint.model.config.get_text_config().pad_token_id
        self._queue: list[_ScoreRequest] = []

    @property
    def busy(self) -> bool:
        return bool(self._queue)

    def accept(self, ticket: PendingRequest[Prompt, float]) -> None:
        try:
            self._queue.append(
                _ScoreRequest(ticket, self._checkpoint.codec.encode(ticket.question))
            )
        except Exception as error:
            ticket.fail(self._checkpoint.failure(error))

    def step(self) -> None:
        self._queue = [request for request in self._queue if request.ticket.open]
        if self._queue:
            self._settle(self._next_batch())

    def close(self) -> None:
        del self._checkpoint, self._queue
        release()

    def _next_batch(self) -> list[_ScoreRequest]:
        """The oldest request, and those nearest to it in length, which waste least on padding."""
        limits, length = self._checkpoint.limits, len(self._queue[0].tokens)
        first, *others = sorted(self._queue, key=lambda request: abs(len(request.tokens) - length))
        batch, real = [first], length
        most_padding = max(_FREE_PADDING, limits.scored_tokens // 16)
        for request in others[: limits.rows - 1]:
            length = max(length, len(request.tokens))
            padded, real = length * (len(batch) + 1), real + len(request.tokens)
            if padded > min(limits.scored_tokens, real + most_padding):
                break
            batch.append(request)
        return batch

    def _settle(self, batch: list[_ScoreRequest]) -> None:
        """A batch that fails is halved, until it fits in memory or the culprit is alone."""
        for request in batch:
            request.ticket.set_running(True)
        try:
            scores = self._scores([request.tokens for request in batch])
        except Exception as error:
            failure, crowded = self._checkpoint.failure(error), is_out_of_memory(error)
        else:
            for request, score in zip(batch, scores, strict=True):
                request.ticket.prompt_tokens = len(request.tokens)
                if math.isfinite(score):
                    request.ticket.answer(score)
                else:
                    request.ticket.fail(self._checkpoint.not_a_number())
            return
        if crowded:
            torch.cuda.empty_cache()
        if len(batch) == 1:
            batch[0].ticket.fail(failure)
        else:
            self._settle(batch[: len(batch) // 2])
            self._settle(batch[len(batch) // 2 :])

    def _scores(self, prompts: list[list[int]]) -> list[float]:
        model, pad = self._checkpoint.model, self._pad
        if pad is None:
            # The head reads the last token that is not padding, so padding must end no prompt.
            last = {prompt[-1] for prompt in prompts}
            pad = next(token for token in itertools.count() if token not in last)
            model.config.get_text_config().pad_token_id = pad
        # On the right, where it shifts no position.
        width = max(map(len, prompts))
        tokens = [prompt + [pad] * (width - len(prompt)) for prompt in prompts]
        mask = [[1] * len(prompt) + [0] * (width - len(prompt)) for prompt in prompts]
        with torch.inference_mode():
            output = model(
                input_ids=torch.tensor(tokens, device=model.device),
                attention_mask=torch.tensor(mask, device=model.device),
            )
        return [float(score) for score in output.logits[:, 0].tolist()]
