"""Models on a server."""

from tacwright.core.models import Completion, Prompt, Sampling
from tacwright.core.usage import Usage
from tacwright.models.served.connection import Connection
from tacwright.models.served.dialects import Dialect


class ServedModel:
    def __init__(self, connection: Connection, name: str) -> None:
        self._connection, self._name = connection, name
        self._dialect = Dialect(connection.url, connection.root)

    async def generate(self, prompt: Prompt, sampling: Sampling, usage: Usage) -> list[Completion]:
        url, body = self._dialect.request(self._name, prompt, sampling)
        answer = await self._connection.post(
            url, body, self._dialect.answer, usage, tokens=sampling.max_tokens, count=sampling.count
        )
        usage.prompt_tokens += answer.prompt_tokens
        usage.completion_tokens += answer.completion_tokens
        return answer.completions
