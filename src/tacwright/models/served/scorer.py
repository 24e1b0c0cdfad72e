"""A model with a scalar head, on a server."""

import math
from dataclasses import dataclass
from typing import Any

from tacwright.core.errors import InputError, ModelFailure, ModelUnavailable, PromptTooLong
from tacwright.core.models import Prompt
from tacwright.core.usage import Usage
from tacwright.models.served.connection import Connection
from tacwright.models.served.dialects import Dialect, ScoringDialect, Sglang, Vllm
from tacwright.models.served.faults import Rejected
from tacwright.models.served.server import Server


@dataclass(frozen=True, slots=True)
class ServedScorer:
    connection: Connection
    dialect: ScoringDialect
    name: str
    last_token: int | None

    async def score(self, prompt: Prompt, usage: Usage) -> float:
        assert isinstance(prompt, str), "the formats of scalar heads are raw"
        try:
            text = prompt if self.last_token is None else await self._tokens(prompt, usage)
            url, body = self.dialect.score_request(self.name, text)
            values, tokens = await self.connection.post(url, body, self._read, usage)
        except Rejected as error:
            if error.reply.too_long:
                raise PromptTooLong(f"the state is too long for {self.name}") from None
            raise
        usage.prompt_tokens += tokens
        if len(values) != 1:
            raise ModelUnavailable(
                f"{self.name} gives {len(values)} numbers for a state, where a critic gives one"
            )
        return values[0]

    def _read(self, data: Any) -> tuple[list[float], int]:
        values, tokens = self.dialect.score(data)
        if not values or not all(math.isfinite(value) for value in values):
            raise ValueError("no score")
        return [float(value) for value in values], tokens

    async def _tokens(self, prompt: str, usage: Usage) -> list[int]:
        """A checkpoint names its last token by id, and no text is sure to become that."""
        tokens = await self.connection.post(
            f"{self.connection.root}/tokenize",
            {"model": self.name, "prompt": prompt},
            lambda data: [int(token) for token in data["tokens"]],
            usage,
        )
        assert self.last_token is not None
        return tokens if tokens[-1:] == [self.last_token] else [*tokens, self.last_token]


async def open_scorer(
    server: Server, name: str, last_token: int | None, sample: Prompt
) -> ServedScorer:
    """Scores `sample`, so that a model with no such head stops the run before it starts."""
    connection, dialect = server.connection, server.dialect
    if isinstance(dialect, ScoringDialect):
        dialects = [dialect]
    elif type(dialect) is Dialect:  # It may be a gateway to either.
        dialects = [Vllm(dialect.url, dialect.root), Sglang(dialect.url, dialect.root)]
    else:
        raise InputError(
            f"--critic {name}@{connection.url}: {dialect.name} serves no scalar heads; "
            "use vLLM, SGLang or a local model, or the chat format"
        )
    failures = []
    for candidate in dialects:
        scorer = ServedScorer(connection, candidate, name, last_token)
        try:
            await scorer.score(sample, Usage())
        except (ModelFailure, ModelUnavailable) as error:
            failures.append(str(error))
        else:
            return scorer
    raise ModelUnavailable(f"--critic {name} cannot score a state: {failures[0]}")
