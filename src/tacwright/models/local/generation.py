"""Continuous batching: each step adds a token to every row, and requests come and go between.

A request is admitted on a guess at its length, since `max_tokens` is far above most tactics.
If the batch outgrows its memory, the latest jobs go back to the queue with a longer guess. They
start again from their prompt's cache, and their seeds give the same tokens again.
"""

import secrets
from collections import deque
from dataclasses import dataclass, field

import torch
from torch import Tensor

from tacwright.core.models import Completion, Prompt, Sampling
from tacwright.models.local.checkpoint import Checkpoint
from tacwright.models.local.decoding import BeamSearch, Sampler, StopCondition
from tacwright.models.local.device import is_out_of_memory, release
from tacwright.models.local.rows import ForwardPass, Rows
from tacwright.models.local.thread import PendingRequest

_FIRST_GUESS = 64
"""Tokens."""
_RECOVERY = 1.1
"""After memory ran out, each finished request lets batches grow again by this factor."""


@dataclass(slots=True, eq=False)
class _GenerationRequest:
    ticket: PendingRequest[tuple[Prompt, Sampling], list[Completion]]
    prompt: list[int]
    limit: int
    start: tuple[Rows, Tensor] | None = None
    """The model's state and output after the prompt."""
    finished: dict[int, Completion] = field(default_factory=dict)
    jobs: int = 1
    """How many are unfinished."""


@dataclass(slots=True, eq=False)
class _RequestPart:
    """A request, or some of the samples of one that is too large for a batch."""

    request: _GenerationRequest
    decoder: Sampler | BeamSearch
    guess: int
    steps: int = 0
    first_row: int = 0
    """Where the rows start from which its drafts grew."""


class Generator:
    def __init__(self, checkpoint: Checkpoint) -> None:
        self._checkpoint = checkpoint
        self._network = ForwardPass(checkpoint.model)
        with torch.inference_mode():  # A model that cannot be run this way fails now.
            rows, _ = self._network.start([0])
            self._network.step(rows, [0])
        self._most_tokens = checkpoint.limits.cache_bytes / rows.bytes_per_token()
        self._room = self._most_tokens
        """The tokens that a batch may hold, padding included."""
        self._queue: deque[_RequestPart] = deque()
        self._running: list[_RequestPart] = []
        self._rows: Rows | None = None

    @property
    def busy(self) -> bool:
        return bool(self._queue or self._running)

    def accept(self, ticket: PendingRequest[tuple[Prompt, Sampling], list[Completion]]) -> None:
        checkpoint, (prompt, sampling) = self._checkpoint, ticket.question
        try:
            tokens = checkpoint.codec.encode(prompt)
        except Exception as error:
            ticket.fail(checkpoint.failure(error))
            return
        if sampling.count < 1:
            ticket.answer([])
            return
        taken = 0 if checkpoint.model.config.is_encoder_decoder else len(tokens)
        limit = min(sampling.max_tokens, checkpoint.context - taken)
        stops = tuple(filter(None, sampling.stop))
        ending = StopCondition(checkpoint.codec, checkpoint.end_tokens, stops, limit)
        seed = secrets.randbits(63) if sampling.seed is None else sampling.seed
        decoder = (
            BeamSearch(sampling.count, ending)
            if sampling.beam
            else Sampler(sampling, seed, range(sampling.count), ending)
        )
        self._queue.append(
            _RequestPart(
                _GenerationRequest(ticket, tokens, limit), decoder, min(limit, _FIRST_GUESS)
            )
        )

    def step(self) -> None:
        try:
            with torch.inference_mode():
                self._sweep()
                self._admit()
                self._sweep()
                self._shed()
                self._extend()
                self._sweep()
            return
        except Exception as error:
            failure, crowded = self._checkpoint.failure(error), is_out_of_memory(error)
        # The step may have stopped between two layers, so the rows are of no more use.
        self._rows = None
        if crowded and self._can_shrink():
            self._room = min(self._room, self._planned_tokens(self._running)) / 2
            self._sweep()
            while self._running:
                self._evict()
        for job in self._running:
            job.request.ticket.fail(type(failure)(str(failure)))
        self._sweep()
        torch.cuda.empty_cache()

    def close(self) -> None:
        del self._checkpoint, self._network, self._queue, self._running, self._rows
        release()

    def _admit(self) -> None:
        """Moves jobs from the queue to the batch, in order, while they fit."""
        joining: list[Rows] = []
        while self._queue and (self._network.mixes or not self._running):
            job = self._queue[0]
            fits = self._fits([*self._running, job])
            if not job.request.ticket.open:
                self._queue.popleft()
            elif not fits and self._running:
                break
            elif not fits and (halves := job.decoder.halves()):
                self._queue.popleft()
                self._queue.extendleft(
                    _RequestPart(job.request, half, job.guess) for half in halves
                )
                job.request.jobs += 1
            else:
                self._running.append(self._queue.popleft())
                if start := self._start(job.request):
                    job.first_row = len(self._rows or ()) + len(joining)
                    joining.append(start[0])
                    self._advance(job, start[1])
        if joining:
            # A copy, since a prompt's own cache may be needed again.
            self._rows = self._rows or joining.pop(0).copy()
            self._rows.absorb(joining)

    def _start(self, request: _GenerationRequest) -> tuple[Rows, Tensor] | None:
        """Computes the prompt, once. One that the model cannot take fails alone."""
        request.ticket.set_running(True)
        if request.start is None:
            try:
                request.start = self._network.start(request.prompt)
            except Exception as error:
                if is_out_of_memory(error) and len(self._running) > 1:
                    raise
                request.ticket.fail(self._checkpoint.failure(error))
            else:
                request.ticket.prompt_tokens = len(request.prompt)
        return request.start

    def _shed(self) -> None:
        while self._running:
            rows = sum(len(job.decoder.drafts) for job in self._running)
            longest = max(len(job.request.prompt) + job.steps for job in self._running)
            if rows * longest <= self._room or not self._can_shrink():
                return
            self._evict()

    def _extend(self) -> None:
        if not self._running:
            return
        assert self._rows is not None
        drafts = [(job, draft) for job in self._running for draft in job.decoder.drafts]
        self._rows.select([job.first_row + draft.parent for job, draft in drafts])
        logps = self._network.step(self._rows, [draft.tokens[-1] for _, draft in drafts])
        row = 0
        for job in self._running:
            job.first_row, row = row, row + len(job.decoder.drafts)
            self._advance(job, logps[job.first_row : row])

    def _advance(self, job: _RequestPart, logps: Tensor) -> None:
        request = job.request
        if logps[:, 0].isnan().any():  # One spreads over its whole row in the softmax.
            request.ticket.fail(self._checkpoint.not_a_number())
            return
        job.decoder.advance(logps)
        job.steps += 1
        request.finished |= job.decoder.finished
        if not job.decoder.drafts:
            request.jobs -= 1
            if not request.jobs:
                request.ticket.answer([request.finished[n] for n in sorted(request.finished)])
                self._room = min(self._room * _RECOVERY, self._most_tokens)

    def _sweep(self) -> None:
        """Drops the jobs that have finished, failed or been cancelled."""
        for job in list(self._running):
            if not (job.request.ticket.open and job.decoder.drafts):
                self._leave(job)

    def _evict(self) -> None:
        job = self._running[-1]
        self._leave(job)
        guess = min(job.request.limit, max(job.guess, 2 * job.steps))
        self._queue.appendleft(_RequestPart(job.request, job.decoder.restarted(), guess))

    def _leave(self, job: _RequestPart) -> None:
        self._running.remove(job)
        job.request.ticket.set_running(any(job.request is other.request for other in self._running))
        if not self._running:
            self._rows = None

    def _can_shrink(self) -> bool:
        return len(self._running) > 1 or any(job.decoder.halves() for job in self._running)

    def _fits(self, jobs: list[_RequestPart]) -> bool:
        rows = sum(job.decoder.width for job in jobs)
        return rows <= self._checkpoint.limits.rows and self._planned_tokens(jobs) <= self._room

    @staticmethod
    def _planned_tokens(jobs: list[_RequestPart]) -> int:
        longest = max(len(job.request.prompt) + max(job.guess, job.steps) for job in jobs)
        return sum(job.decoder.width for job in jobs) * longest
