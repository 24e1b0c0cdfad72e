"""Sampling and beam search: which tokens follow, given their log-probabilities."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from random import Random

import torch
from torch import Tensor
from torch.nn.functional import pad

from tacwright.core.models import Completion, Sampling
from tacwright.models.local.text import Codec

_GREEDY_BELOW = 1e-5
_CANDIDATES_PER_BEAM = 8
"""Enough to refill the beam when many of the best candidates end."""


@dataclass(frozen=True, slots=True)
class PartialCompletion:
    """An unfinished completion. It has one row of the batch."""

    tokens: tuple[int, ...] = ()
    logp: float = 0.0
    parent: int = 0
    """Which of the previous step's drafts it extends."""

    def then(self, token: int, logp: float, parent: int) -> "PartialCompletion":
        return PartialCompletion((*self.tokens, token), self.logp + logp, parent)


@dataclass(frozen=True, slots=True)
class StopCondition:
    """When a draft is finished. The tokens that end it count in its length and its `logp`."""

    codec: Codec
    end_tokens: frozenset[int]
    stops: tuple[str, ...]
    limit: int

    def of(self, draft: PartialCompletion) -> Completion | None:
        tokens = draft.tokens
        if tokens[-1] in self.end_tokens:
            return Completion(self.codec.decode(tokens[:-1]), draft.logp, len(tokens))
        if (text := self.codec.before_stop(tokens, self.stops)) is not None:
            return Completion(text, draft.logp, len(tokens))
        if len(tokens) >= self.limit:
            return Completion(self.codec.decode(tokens), draft.logp, len(tokens), truncated=True)
        return None


class Sampler:
    """Draws some of a request's samples. Those that agree so far share a draft.

    Each sample has a random stream of its own, fixed by the seed and its number, so it does not
    matter which others are drawn with it. Tokens are drawn by the Gumbel-max trick, under which
    rounding changes a draw only when two tokens all but tie.
    """

    def __init__(
        self, sampling: Sampling, seed: int, numbers: Sequence[int], ending: StopCondition
    ) -> None:
        self.drafts = [PartialCompletion()]
        self.finished: dict[int, Completion] = {}
        self._sampling, self._seed, self._ending = sampling, seed, ending
        self._greedy = sampling.temperature < _GREEDY_BELOW
        self._sharers = [list(numbers)]
        self._streams: dict[int, torch.Generator] = {}

    @property
    def numbers(self) -> list[int]:
        """The samples that are unfinished."""
        return sorted(number for sharers in self._sharers for number in sharers)

    @property
    def width(self) -> int:
        """The most drafts that it may come to have."""
        return 1 if self._greedy else sum(map(len, self._sharers))

    def restarted(self) -> "Sampler":
        return Sampler(self._sampling, self._seed, self.numbers, self._ending)

    def halves(self) -> list["Sampler"]:
        """Two that start again and draw the same between them; none if that saves nothing."""
        numbers, half = self.numbers, self.width // 2
        parts = (numbers[:half], numbers[half:]) if half else ()
        return [Sampler(self._sampling, self._seed, part, self._ending) for part in parts]

    def advance(self, logps: Tensor) -> None:
        """`logps` has a row for each draft."""
        draws = [(row, number) for row, sharers in enumerate(self._sharers) for number in sharers]
        rows = torch.tensor([row for row, _ in draws], device=logps.device)
        if self._greedy:
            tokens = logps.argmax(-1)[rows]
        else:
            tokens = self._draw(self._tempered(logps), rows, [number for _, number in draws])
        branches: dict[tuple[int, int, float], list[int]] = {}
        for (row, number), token, logp in zip(
            draws, tokens.tolist(), logps[rows, tokens].tolist(), strict=True
        ):
            branches.setdefault((row, token, logp), []).append(number)
        drafts, going = [], []
        for (row, token, logp), sharers in branches.items():
            draft = self.drafts[row].then(token, logp, row)
            if completion := self._ending.of(draft):
                self.finished |= dict.fromkeys(sharers, completion)
            else:
                drafts.append(draft)
                going.append(sharers)
        self.drafts, self._sharers = drafts, going

    def _draw(self, scores: Tensor, rows: Tensor, numbers: list[int]) -> Tensor:
        """Picks a block of tokens and then one in it, which needs far less noise than one pick."""
        side = math.isqrt(scores.shape[-1] - 1) + 1
        if missing := side * side - scores.shape[-1]:
            scores = pad(scores, (0, missing), value=-math.inf)
        blocks = scores.view(-1, side, side)
        noise = torch.stack([self._uniform(number, 2 * side, scores.device) for number in numbers])
        minus_gumbel = noise.clamp_(min=1e-20).log_().neg_().log_()
        block = (blocks.logsumexp(-1)[rows] - minus_gumbel[:, :side]).argmax(-1)
        return (blocks[rows, block] - minus_gumbel[:, side:]).argmax(-1).add_(block, alpha=side)

    def _uniform(self, number: int, size: int, device: torch.device) -> Tensor:
        if number not in self._streams:
            seed = Random(f"{self._seed}:{number}").getrandbits(63)
            self._streams[number] = torch.Generator(device).manual_seed(seed)
        return torch.rand(size, generator=self._streams[number], device=device)

    def _tempered(self, logps: Tensor) -> Tensor:
        scores = logps / self._sampling.temperature
        if self._sampling.top_p >= 1:
            return scores
        chances, order = scores.softmax(-1).sort(descending=True, stable=True)
        beyond = chances.cumsum(-1) - chances >= self._sampling.top_p
        return scores.masked_fill(beyond.scatter(-1, order, beyond), -math.inf)


class BeamSearch:
    """Ranks by the sum of log-probabilities: a length penalty of 0, as ReProver has it."""

    def __init__(self, width: int, ending: StopCondition) -> None:
        self.width, self._ending = width, ending
        self.drafts = [PartialCompletion()]
        self._best: list[tuple[float, Completion]] = []

    @property
    def finished(self) -> dict[int, Completion]:
        """By rank, which is known only at the end."""
        return {} if self.drafts else {rank: best[1] for rank, best in enumerate(self._best)}

    def restarted(self) -> "BeamSearch":
        return BeamSearch(self.width, self._ending)

    def halves(self) -> list["BeamSearch"]:
        """None, since the beams compete."""
        return []

    def advance(self, logps: Tensor) -> None:
        so_far = torch.tensor([draft.logp for draft in self.drafts], device=logps.device)
        totals = (logps + so_far[:, None]).flatten()
        places = totals.topk(min(len(totals), _CANDIDATES_PER_BEAM * self.width)).indices
        candidates = zip(places.tolist(), logps.flatten()[places].tolist(), strict=True)
        drafts: list[PartialCompletion] = []
        for rank, (place, logp) in enumerate(candidates):
            row, token = divmod(place, logps.shape[-1])
            draft = self.drafts[row].then(token, logp, row)
            if len(drafts) == self.width or draft.logp <= self._bar():
                break
            if (completion := self._ending.of(draft)) is None:
                drafts.append(draft)
            elif rank < self.width:
                self._best.append((draft.logp, completion))
                self._best.sort(key=lambda best: -best[0])
                del self._best[self.width :]
        self.drafts = drafts

    def _bar(self) -> float:
        """Sums only fall, so a draft at or below this can never be among the best."""
        return self._best[-1][0] if len(self._best) == self.width else -math.inf
