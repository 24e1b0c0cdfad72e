"""What provers ask of language models, wherever those run."""

from dataclasses import dataclass
from random import Random
from typing import Literal, Protocol, Self, runtime_checkable

from tacwright.core.outline import Fault
from tacwright.core.problem import Problem
from tacwright.core.states import Session
from tacwright.core.usage import Usage


@dataclass(frozen=True, slots=True)
class Message:
    role: Literal["system", "user", "assistant"]
    content: str


Prompt = str | tuple[Message, ...]
"""Raw text to continue, or a chat to which the model's own template is applied."""


def token_estimate(prompt: Prompt) -> int:
    """Lean takes a token for about three bytes."""
    texts = [prompt] if isinstance(prompt, str) else [message.content for message in prompt]
    return sum(len(text.encode(errors="replace")) for text in texts) // 3


LEAST_REPLY_TOKENS = 128
"""No request is worth making with fewer left for its reply."""
UNCHOSEN = ("temperature", "top_p")


@dataclass(frozen=True, slots=True)
class Sampling:
    count: int = 1
    temperature: float = 1.0
    top_p: float = 1.0
    max_tokens: int = 256
    stop: tuple[str, ...] = ()
    beam: bool = False
    """Beam search of width `count`, in place of sampling."""
    seed: int | None = None
    logprobs: bool = True
    """Whether the caller has a use for them."""
    unset: tuple[str, ...] = ()
    """Those of `temperature` and `top_p` that nobody chose, and that a provider is not sent."""


@dataclass(frozen=True, slots=True)
class Completion:
    text: str
    """Without the stop string."""
    logp: float | None
    """The sum over its tokens, at temperature 1; None if the model does not tell."""
    tokens: int
    truncated: bool = False
    """Whether `max_tokens` cut it short."""


class LanguageModel(Protocol):
    async def generate(self, prompt: Prompt, sampling: Sampling, usage: Usage) -> list[Completion]:
        """Up to `sampling.count` completions. Cancelling the caller cancels the request.

        Raises `PromptTooLong`, `ModelFailure` or `ModelUnavailable`.
        """


class Critic(Protocol):
    async def value(self, goals: tuple[str, ...], usage: Usage) -> float:
        """How near a proof of all of `goals` is: higher is nearer.

        Raises as `LanguageModel.generate` does.
        """


@dataclass(frozen=True, slots=True)
class Rejection:
    """A whole proof that failed, and what Lean said."""

    proof: str
    error: str
    faults: tuple[Fault, ...] = ()
    """Each error with its place in the proof, if Lean could tell those."""


class Written(str):
    """A proof that knows the reply which it was read from."""

    reply: str = ""


@runtime_checkable
class Briefable(Protocol):
    """A critic or a writer that is a general chat model."""

    async def briefed(self, session: Session) -> Self:
        """The same, knowing the background of the session's problem."""


class ProofWriter(Protocol):
    """A model that writes whole proofs. Its methods raise as `LanguageModel.generate` does.

    A proof is a tactic block whose outermost tactics are at column 0. It is empty if the model's
    reply held none. Whatever the model says of the statement is dropped.
    """

    @property
    def can_repair(self) -> bool: ...

    async def write(self, problem: Problem, count: int, random: Random, usage: Usage) -> list[str]:
        """`count` proofs, repeats included."""

    async def repair(
        self, problem: Problem, rejections: tuple[Rejection, ...], random: Random, usage: Usage
    ) -> str:
        """Another proof, given the earlier tries at this one, oldest first."""
