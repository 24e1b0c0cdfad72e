"""Local models as the event loop sees them."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from tacwright.core.errors import ModelUnavailable, Notify
from tacwright.core.models import Completion, Prompt, Sampling
from tacwright.core.usage import Usage
from tacwright.models.local.thread import Engine, ModelThread


@dataclass(frozen=True, slots=True)
class LocalModel:
    _thread: ModelThread[tuple[Prompt, Sampling], list[Completion]]

    async def generate(self, prompt: Prompt, sampling: Sampling, usage: Usage) -> list[Completion]:
        """Samples come in the order that the seed fixes, and beams likeliest first."""
        completions = await self._thread.ask((prompt, sampling), usage)
        usage.completion_tokens += sum(completion.tokens for completion in completions)
        return completions

    async def aclose(self) -> None:
        await self._thread.aclose()


@dataclass(frozen=True, slots=True)
class LocalScorer:
    _thread: ModelThread[Prompt, float]

    async def score(self, prompt: Prompt, usage: Usage) -> float:
        """The output of the scalar head, with no sigmoid."""
        return await self._thread.ask(prompt, usage)

    async def aclose(self) -> None:
        await self._thread.aclose()


async def load_model(name: str, notify: Notify) -> LocalModel:
    """`name` is a hub id or a folder. Raises `ModelUnavailable`."""

    def build() -> Engine[tuple[Prompt, Sampling], list[Completion]]:
        with _needs_extra(name):
            from tacwright.models.local.loading import load_generator
        return load_generator(name)

    notify(f"Loading {name}")
    return LocalModel(await ModelThread(name, build).start())


async def load_scorer(name: str, notify: Notify) -> LocalScorer:
    """As `load_model`, for a model with a scalar head."""

    def build() -> Engine[Prompt, float]:
        with _needs_extra(name):
            from tacwright.models.local.loading import load_scoring
        return load_scoring(name)

    notify(f"Loading {name}")
    return LocalScorer(await ModelThread(name, build).start())


@contextmanager
def _needs_extra(name: str) -> Iterator[None]:
    try:
        yield
    except ImportError as error:
        raise ModelUnavailable(
            f"{name}: running a model here needs torch and transformers ({error}). Install them "
            f"with `pip install 'tacwright[local]'`, or serve the model and name it {name}@URL"
        ) from None
