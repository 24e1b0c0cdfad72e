"""Several policies as one."""

from collections.abc import AsyncGenerator, Sequence
from contextlib import AsyncExitStack, aclosing
from dataclasses import dataclass
from random import Random

from tacwright.core.errors import PromptTooLong
from tacwright.core.states import Candidate, Policy, Session, State
from tacwright.core.usage import Usage


@dataclass(frozen=True, slots=True)
class Mixture:
    """Merges its policies' tactics by log-probability."""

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

        async with AsyncExitStack() as streams:
            for policy in self.policies:
                stream = policy.propose(session, state, random, usage)
                await advance(await streams.enter_async_context(aclosing(stream)))
            if too_long and not heads:
                raise too_long[0]
            while heads:
                stream = max(heads, key=lambda stream: heads[stream].logp)
                yield heads.pop(stream)
                await advance(stream)
