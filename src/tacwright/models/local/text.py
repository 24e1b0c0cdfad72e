"""From prompts to tokens, and from tokens to text."""

from collections.abc import Sequence
from typing import Any, Literal

from jinja2 import TemplateError

from tacwright.core.errors import ModelFailure, ModelUnavailable, PromptTooLong
from tacwright.core.models import Message, Prompt

Purpose = Literal["continue", "answer", "score"]
"""What is done with a prompt: by a causal model, an encoder-decoder and a scalar head."""


class Codec:
    def __init__(self, name: str, tokenizer: Any, purpose: Purpose, longest: int) -> None:
        self._name, self._tokenizer, self._purpose = name, tokenizer, purpose
        self._longest = longest
        # SentencePiece drops the space that starts a text, so a continuation is decoded after
        # a token of ours.
        self._anchor = self._tokens("a", special=False) if purpose == "continue" else []
        self._anchor_length = len(self._text(self._anchor))
        self._specs: dict[int, str] = {}

    def encode(self, prompt: Prompt) -> list[int]:
        tokens = self._raw(prompt) if isinstance(prompt, str) else self._chat(prompt)
        if not tokens:
            raise ModelFailure(f"{self._name}: the prompt is empty")
        if len(tokens) > self._longest:
            raise PromptTooLong(
                f"{self._name}: the prompt has {len(tokens)} tokens, and {self._longest} fit"
            )
        return tokens

    def encode_reply(self, text: str) -> list[int]:
        """The tokens that a model must write for `decode` to give `text`."""
        tokens = self._tokens(text, special=False)
        if self.decode(tokens) == text:
            return tokens
        # SentencePiece puts a space before a text, but not after a line break.
        lead, both = (self._tokens(t, special=False) for t in ("\n", "\n" + text))
        return both[len(lead) :] if both[: len(lead)] == lead else tokens

    def decode(self, tokens: Sequence[int]) -> str:
        """Special tokens are spelt out, since a stop string can be one."""
        return self._text([*self._anchor, *tokens])[self._anchor_length :]

    def before_stop(self, tokens: Sequence[int], stops: Sequence[str]) -> str | None:
        """The text up to the first stop string, if the last token completed one."""
        if not stops or not self._may_end_one(tokens[-1], stops):
            return None
        # A token holds a byte or more. A tail that starts inside a character proves nothing.
        tail = self.decode(tokens[-max(len(stop.encode()) for stop in stops) - 4 :])
        if "\ufffd" not in tail and not any(stop in tail for stop in stops):
            return None
        text = self.decode(tokens)
        found = [text.index(stop) for stop in stops if stop in text]
        return text[: min(found)] if found else None

    def _may_end_one(self, token: int, stops: Sequence[str]) -> bool:
        if token not in self._specs:
            # Decoded alone, a token can lose a space.
            self._specs[token] = " " + self.decode([token])
        spec = self._specs[token]
        # A part of a character is spelt as nothing by some tokenizers.
        return spec == " " or "\ufffd" in spec or any(s[-1] in spec for s in stops)

    def _raw(self, text: str) -> list[int]:
        tokens = self._tokens(text, special=True)
        start, end = self._tokenizer.bos_token, self._tokenizer.eos_token
        if start and text.startswith(start) and tokens[:2] == [self._tokenizer.bos_token_id] * 2:
            del tokens[0]
        # Some tokenizers close every text, and a model would then begin an unrelated one.
        closed = tokens[-1:] == [self._tokenizer.eos_token_id]
        if self._purpose == "continue" and closed and text and not text.endswith(end):
            del tokens[-1]
        return tokens

    def _chat(self, messages: tuple[Message, ...]) -> list[int]:
        if not self._tokenizer.chat_template:
            raise ModelUnavailable(
                f"{self._name}: its tokenizer has no chat template, and the prompt format is a "
                "chat. Use a chat model, or a format of raw text"
            )
        writes = self._purpose != "score"
        begun = bool(messages) and messages[-1].role == "assistant"
        try:
            text = self._tokenizer.apply_chat_template(
                [{"role": message.role, "content": message.content} for message in messages],
                tokenize=False,
                add_generation_prompt=writes and not begun,
                continue_final_message=writes and begun,
            )
        except TemplateError as error:
            raise ModelUnavailable(
                f"{self._name}: its chat template refuses the prompt format: {error}"
            ) from None
        return self._tokens(text, special=False)  # The template has written them.

    def _tokens(self, text: str, *, special: bool) -> list[int]:
        return list(self._tokenizer.encode(text, add_special_tokens=special, verbose=False))

    def _text(self, tokens: list[int]) -> str:
        # The clean-up would close the gaps in Lean's `h .symm` and `refine ⟨x, ?_⟩`.
        return str(self._tokenizer.decode(tokens, clean_up_tokenization_spaces=False))
