"""Several policies as one."""

from collections.abc import AsyncGenerator, Sequence
from contextlib import AsyncExitStack, aclosing
from dataclasses import dataclass
from random import Random

from tacwright.core.errors import PromptTooLong
from tacwright.core.models import Prompt
from tacwright.core.states import Candidate, Policy, Session, State
from tacwright.core.tasks import together
from tacwright.core.usage import Usage
from tacwright.models.roles import ModelPolicy


@dataclass(frozen=True, slots=True)
class Mixture:
    """Merges its policies' tactics by log-probability. Its models are asked side by side."""

    policies: Sequence[Policy]

    async def propose(
        self, session: Session, state: State, random: Random, usage: Usage
    ) -> AsyncGenerator[Candidate, None]:
        heads: dict[AsyncGenerator[Candidate, None], Candidate] = {}
        too_long: list[PromptTooLong] = []

        async def advance(stream: AsyncGenerator[Candidate, None]) -> None:
            try:
                if candidate := await anext(stream, None):
                    heads[stream] = candidate
            except PromptTooLong as error:
                too_long.append(error)

        async def ask(model: ModelPolicy, prompts: list[Prompt]) -> list[Candidate]:
            try:
                return await model.ask(prompts, random, usage)
            except PromptTooLong as error:
                too_long.append(error)
                return []

        # A session serves one task at a time, so all that needs it comes before or after.
        models = [policy for policy in self.policies if isinstance(policy, ModelPolicy)]
        prompts = [await model.prompts(session, state) for model in models]
        answers = await together(map(ask, models, prompts))
        async with AsyncExitStack() as streams:
            for policy in self.policies:
                stream = (
                    _each(answers.pop(0))
                    if isinstance(policy, ModelPolicy)
                    else policy.propose(session, state, random, usage)
                )
                await advance(await streams.enter_async_context(aclosing(stream)))
            if too_long and not heads:
                raise too_long[0]
            while heads:
                stream = max(heads, key=lambda stream: heads[stream].logp)
                yield heads.pop(stream)
                await advance(stream)


async def _each(candidates: list[Candidate]) -> AsyncGenerator[Candidate, None]:
    for candidate in candidates:
        yield candidate
