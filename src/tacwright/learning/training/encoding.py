"""Examples as tokens. A prompt has exactly the tokens that it has in a search."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from tacwright.core.errors import InputError, ModelFailure, PromptTooLong
from tacwright.core.models import Prompt
from tacwright.learning.examples import Comparison, Preference, TacticExample, TextExample
from tacwright.learning.training.job import Example
from tacwright.learning.training.launch import TrainingMonitor
from tacwright.learning.training.network import Network
from tacwright.models.formats import CRITIC_FORMATS, TACTIC_FORMATS

Text = tuple[Prompt, str | None]
"""A prompt, and the reply to it unless it is scored."""


@dataclass(frozen=True, slots=True, eq=False)
class TokenRow:
    """One sequence for the model."""

    tokens: NDArray[np.int32]
    length: int
    """How many are put in. A target's last token is only predicted."""
    first: int
    """The outputs from this position on are read."""

    @property
    def outputs(self) -> int:
        return self.length - self.first


@dataclass(frozen=True, slots=True)
class EncodedExample:
    """One example: a row, or the winner and the loser of a pair. Equal texts share a row."""

    rows: tuple[TokenRow, ...]
    weight: float = 1.0
    theorem: str = ""


@dataclass(slots=True)
class Encoded:
    items: list[EncodedExample] = field(default_factory=list)
    too_long: int = 0


def texts_of(example: Example, format: str) -> list[Text]:
    if isinstance(example, TextExample):
        return [(example.prompt, example.completion)]
    if isinstance(example, Comparison):
        return [(CRITIC_FORMATS[format].prompt([s]), None) for s in (example.better, example.worse)]
    chosen = TACTIC_FORMATS[format]
    prompt = chosen.prompt([example.state], example.name or example.theorem, example.before)
    if isinstance(example, Preference):
        return [(prompt, chosen.target(tactic)) for tactic in (example.chosen, example.rejected)]
    return [(prompt, chosen.target(example.tactic))]


def plain_texts(examples: Iterable[Example], format: str) -> Iterator[str]:
    """For a tokenizer to learn from."""
    for example in examples:
        for prompt, reply in texts_of(example, format):
            yield from [prompt] if isinstance(prompt, str) else (turn.content for turn in prompt)
            if reply:
                yield reply


class Encoder:
    def __init__(self, network: Network, format: str, max_length: int | None = None) -> None:
        self.longest = min(network.context, max_length or network.context)
        self._codec, self._format = network.codec(self.longest), format
        self._end = [network.end_token()] if network.purpose == "continue" else []
        self._pad = getattr(network.config, "pad_token_id", None)

    def encode(self, examples: Iterable[Example], watch: TrainingMonitor) -> Encoded:
        """An example of weight 0 is passed over."""
        encoded, shared = Encoded(), dict[Text, TokenRow | None]()
        for example in examples:
            watch.check()
            weight = example.weight if isinstance(example, TacticExample | TextExample) else 1.0
            if not 0 <= weight < math.inf:
                raise InputError(f"an example of {example.theorem} has the weight {weight}")
            if not weight:
                continue
            texts = texts_of(example, self._format)
            if len(texts) == 1:
                shared.clear()
            for text in texts:
                if text not in shared:
                    shared[text] = self.row(text)
            rows = tuple(row for text in texts if (row := shared[text]))
            if len(rows) == len(texts):
                encoded.items.append(EncodedExample(rows, weight, example.theorem))
            else:
                encoded.too_long += 1
        return encoded

    def row(self, text: Text) -> TokenRow | None:
        """None if it is too long."""
        prompt, reply = text
        try:
            tokens = self._codec.encode(prompt)
        except PromptTooLong:
            return None
        except ModelFailure as error:
            raise InputError(str(error)) from None
        if reply is None:
            # transformers' heads read the last token that is not padding.
            while len(tokens) > 1 and tokens[-1] == self._pad:
                tokens.pop()
            return TokenRow(np.array(tokens, np.int32), len(tokens), len(tokens) - 1)
        whole = tokens + self._codec.encode_reply(reply) + self._end
        if len(whole) > self.longest:
            return None
        return TokenRow(np.array(whole, np.int32), len(whole) - 1, len(tokens) - 1)
