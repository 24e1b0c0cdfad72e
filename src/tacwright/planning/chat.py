"""A chat model in the role of the planner."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from random import Random
from typing import Self

from tacwright.core.models import (
    LEAST_REPLY_TOKENS,
    UNCHOSEN,
    Completion,
    LanguageModel,
    Message,
    Sampling,
    token_estimate,
)
from tacwright.core.planner import NoPlan, PlanProgress
from tacwright.core.problem import Problem
from tacwright.core.states import Policy, Session
from tacwright.core.usage import Usage
from tacwright.models.context import ContextBuilder, ContextEntry
from tacwright.planning.chain import Invalid
from tacwright.planning.findings import provable, setbacks
from tacwright.planning.parse import read_steps
from tacwright.planning.planner import OUT_OF_TOKENS
from tacwright.planning.prompts import messages_for
from tacwright.planning.steps import with_hint
from tacwright.search.attempt import Attempt, Pass

_REPLY_TOKENS, _SHORT_REPLY_TOKENS = 16_384, 1_024
_SHORT_SHARE = 1 / 8
"""Of the context, for a model that has too little room."""


@dataclass(frozen=True, slots=True)
class ChatPlanner:
    model: LanguageModel
    context: ContextBuilder = field(default_factory=ContextBuilder)
    policy: Callable[[Pass], Policy] | None = None
    """Closes the easy cases of a partial proof, so that the model is shown only the others."""
    findings: Sequence[ContextEntry] = ()

    async def informed(self, session: Session, attempt: Attempt) -> Self:
        """The same, knowing what the direct search of a problem has found."""
        stuck = await setbacks(session, attempt, self.policy(Pass()) if self.policy else None)
        return replace(self, findings=[*provable(attempt), *stuck])

    async def plan(
        self,
        session: Session,
        problem: Problem,
        progress: PlanProgress,
        random: Random,
        usage: Usage,
    ) -> list[str]:
        """Raises `Invalid` for a reply with no plan in it, since the next may have one."""
        share = min(self.context.share_of(progress.tokens), _SHORT_SHARE if progress.shorten else 1)
        background = await self.context.background(session, share)
        stuck = [one.state for one in progress.setbacks[-1:] if one.state and one.kind != "false"]
        additions = await self.context.additions(session, stuck, background, self.findings)
        messages = messages_for(problem, background.text, additions, progress)
        room = progress.tokens - token_estimate(messages)
        if room < LEAST_REPLY_TOKENS:
            raise NoPlan(OUT_OF_TOKENS)
        most = _SHORT_REPLY_TOKENS if progress.shorten else _REPLY_TOKENS
        sampling = Sampling(
            max_tokens=min(most, room), seed=random.getrandbits(31), logprobs=False, unset=UNCHOSEN
        )
        reply = await self._reply(messages, sampling, usage)
        if steps := read_steps(reply.text, truncated=reply.truncated):
            return [with_hint(step) for step in steps]
        if reply.truncated:
            raise Invalid("the reply reached its limit of tokens before it gave a plan")
        if not reply.text.strip():
            raise Invalid("the reply was empty")
        raise Invalid("no step of the form `have name : proposition` was found")

    async def _reply(
        self, messages: tuple[Message, ...], sampling: Sampling, usage: Usage
    ) -> Completion:
        prompt_before, reply_before = usage.prompt_tokens, usage.completion_tokens
        replies = await self.model.generate(messages, sampling, usage)
        reply = replies[0] if replies else Completion("", None, 0)
        if usage.prompt_tokens == prompt_before:
            usage.prompt_tokens += token_estimate(messages)
        if usage.completion_tokens == reply_before:
            usage.completion_tokens += token_estimate(reply.text)
        return reply
