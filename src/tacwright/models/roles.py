"""A model and a format, in the role of a policy, a whole-proof writer or a critic."""

import math
import re
from collections import Counter
from collections.abc import AsyncGenerator, Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from random import Random
from typing import Literal, Protocol, Self

from tacwright.core.errors import PromptTooLong
from tacwright.core.models import Completion, LanguageModel, Prompt, Rejection, Sampling, Written
from tacwright.core.problem import Problem
from tacwright.core.states import Candidate, Session, State
from tacwright.core.usage import Usage
from tacwright.models.context import ContextBuilder, fenced, paragraphs
from tacwright.models.formats import CriticFormat, ProofFormat, TacticFormat
from tacwright.models.replies import without_reasoning


class Scorer(Protocol):
    async def score(self, prompt: Prompt, usage: Usage) -> float:
        """What a scalar head makes of the prompt's last token."""


def _seeded(sampling: Sampling, random: Random) -> Sampling:
    """Some servers take no more than 31 bits, and the seeds of a split request count upwards."""
    return replace(sampling, seed=random.getrandbits(30))


async def _first_that_fits(
    model: LanguageModel, prompts: Sequence[Prompt], sampling: Sampling, usage: Usage
) -> list[Completion]:
    """A model that has no room for the context is asked without it."""
    *longer, last = dict.fromkeys(prompts)
    for prompt in longer:
        with suppress(PromptTooLong):
            return await model.generate(prompt, sampling, usage)
    return await model.generate(last, sampling, usage)


@dataclass(frozen=True, slots=True)
class ModelPolicy:
    model: LanguageModel
    format: TacticFormat
    sampling: Sampling
    logprob: Literal["mean", "sum"] = "mean"
    on_missing_logprobs: Callable[[], None] = lambda: None
    context: ContextBuilder | None = None

    async def propose(
        self, session: Session, state: State, random: Random, usage: Usage
    ) -> AsyncGenerator[Candidate, None]:
        for candidate in await self.ask(await self.prompts(session, state), random, usage):
            yield candidate

    async def prompts(self, session: Session, state: State) -> list[Prompt]:
        """The fullest first."""
        goals, told = await session.goals(state), ""
        if self.context:
            background = await self.context.background(session)
            more = await self.context.additions(
                session, [state] * (state != session.root), background
            )
            path = "\n".join(state.path)
            told = paragraphs(
                background.text, more, path and f"The tactics so far:\n{fenced(path)}"
            )
        return [self.format.prompt(goals, session.name, state.path, text) for text in (told, "")]

    async def ask(self, prompts: Sequence[Prompt], random: Random, usage: Usage) -> list[Candidate]:
        """Likeliest first. It needs no session, so several models can be asked at once."""
        sampling = _seeded(self.sampling, random)
        return self._ranked(await _first_that_fits(self.model, prompts, sampling, usage))

    def _ranked(self, completions: list[Completion]) -> list[Candidate]:
        read = [(tactic, c) for c in completions if (tactic := self.format.read(c))]
        told = [(tactic, c.logp, c.tokens) for tactic, c in read if c.logp is not None]
        scores: dict[str, float] = {}
        if len(told) == len(read):
            for tactic, logp, tokens in told:
                score = logp / max(tokens, 1) if self.logprob == "mean" else logp
                scores[tactic] = max(score, scores.get(tactic, score))
        else:
            # A tactic's share of the samples estimates its probability. One is added to the total
            # so that no tactic is certain, and a longer path always costs something.
            self.on_missing_logprobs()
            for tactic, times in Counter(tactic for tactic, _ in read).items():
                scores[tactic] = math.log(times / (len(completions) + 1))
        return [Candidate(*pair) for pair in sorted(scores.items(), key=lambda pair: -pair[1])]


@dataclass(frozen=True, slots=True, kw_only=True)
class _Briefed:
    """Implements `Briefable`."""

    context: ContextBuilder | None = None
    background: str = ""

    async def briefed(self, session: Session) -> Self:
        if self.context is None:
            return self
        return replace(self, background=(await self.context.background(session)).text)


@dataclass(frozen=True, slots=True)
class ModelWriter(_Briefed):
    model: LanguageModel
    format: ProofFormat
    sampling: Sampling
    on_truncation: Callable[[], None] = lambda: None

    @property
    def can_repair(self) -> bool:
        return bool(self.format.repair)

    async def write(self, problem: Problem, count: int, random: Random, usage: Usage) -> list[str]:
        return await self._ask(problem, (), count, random, usage)

    async def repair(
        self, problem: Problem, rejections: tuple[Rejection, ...], random: Random, usage: Usage
    ) -> str:
        return next(iter(await self._ask(problem, rejections, 1, random, usage)), "")

    async def _ask(
        self,
        problem: Problem,
        rejections: tuple[Rejection, ...],
        count: int,
        random: Random,
        usage: Usage,
    ) -> list[str]:
        sampling = replace(_seeded(self.sampling, random), count=count)
        prompts = [self.format.prompt(problem, rejections, told) for told in (self.background, "")]
        completions = await _first_that_fits(self.model, prompts, sampling, usage)
        if any(completion.truncated for completion in completions):
            self.on_truncation()
        known = replace(problem, header=paragraphs(problem.header, self.background))
        proofs = [Written(self.format.read(known, completion)) for completion in completions]
        for proof, completion in zip(proofs, completions, strict=True):
            proof.reply = completion.text
        return list(proofs)


@dataclass(frozen=True, slots=True)
class HeadCritic:
    scorer: Scorer
    format: CriticFormat

    async def value(self, goals: tuple[str, ...], usage: Usage) -> float:
        return await self.scorer.score(self.format.prompt(goals), usage)


@dataclass(frozen=True, slots=True)
class ChatCritic(_Briefed):
    """A general model that is asked for a mark out of 100. A reply with none counts as 0."""

    model: LanguageModel
    format: CriticFormat
    sampling: Sampling

    async def value(self, goals: tuple[str, ...], usage: Usage) -> float:
        prompts = [self.format.prompt(goals, told) for told in (self.background, "")]
        completions = await _first_that_fits(self.model, prompts, self.sampling, usage)
        text = "".join(without_reasoning(completion.text) for completion in completions)
        marks = re.findall(r"\d+(?:\.\d+)?", re.sub(r"(/|out of) *100", "", text))
        return min(float(marks[-1]), 100.0) if marks else 0.0
