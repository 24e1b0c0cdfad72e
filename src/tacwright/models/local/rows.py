"""A language model's state for a batch of sequences, which can branch, end and be joined."""

import copy
import inspect
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor
from torch.nn.functional import pad
from transformers.cache_utils import DynamicCache, DynamicLayer, DynamicSlidingWindowLayer
from transformers.modeling_outputs import BaseModelOutput


@dataclass(slots=True)
class _Block:
    """A cache whose rows are padded on the left to the longest of them."""

    cache: Any
    lengths: list[int]
    encoded: Tensor | None = None
    """The encoder's output, if the cache is that of cross-attention."""

    def select(self, rows: list[int], device: torch.device) -> None:
        before, index = max(self.lengths), torch.tensor(rows, device=device)
        self.lengths = [self.lengths[row] for row in rows]
        width = max(self.lengths)
        if width < before:
            for layer in self.cache.layers:
                layer.keys = layer.keys[..., -width:, :]
                layer.values = layer.values[..., -width:, :]
        self.cache.reorder_cache(index)
        if self.encoded is not None:
            self.encoded = self.encoded[index, -width:]

    def absorb(self, others: Sequence["_Block"]) -> None:
        blocks = [self, *others]
        self.lengths = [length for block in blocks for length in block.lengths]
        width = max(self.lengths)

        def stack(parts: list[Any]) -> Tensor:
            gaps = [(part, width - part.shape[-2]) for part in parts]
            return torch.cat([pad(part, (0, 0, gap, 0)) if gap else part for part, gap in gaps])

        for layers in zip(*(block.cache.layers for block in blocks), strict=True):
            layers[0].keys = stack([layer.keys for layer in layers])
            layers[0].values = stack([layer.values for layer in layers])
        if self.encoded is not None:
            self.encoded = stack([block.encoded for block in blocks])

    def mask(self, device: torch.device) -> Tensor:
        to_end = torch.arange(max(self.lengths), 0, -1, device=device)
        return (to_end <= torch.tensor(self.lengths, device=device)[:, None]).long()


class Rows:
    def __init__(self, output: Any, prompt_length: int) -> None:
        """One row, from the model's output on a prompt."""
        self.cache, self._device = output.cache, output.logits.device
        self.own = _Block(self.cache, [prompt_length])
        self.source: _Block | None = None
        if (encoded := getattr(output, "encoder_last_hidden_state", None)) is not None:
            self.own = _Block(self.cache.self_attention_cache, [1])
            self.source = _Block(self.cache.cross_attention_cache, [prompt_length], encoded)
        self._prompts = [object()]
        """For each row, which prompt it grew from."""

    def __len__(self) -> int:
        return len(self._prompts)

    def copy(self) -> "Rows":
        return copy.deepcopy(self)

    def select(self, rows: list[int]) -> None:
        """Keeps these rows, in this order. One that is named twice branches."""
        if rows != list(range(len(self))):
            self.own.select(rows, self._device)
        prompts = [self._prompts[row] for row in rows]
        if self.source and prompts != self._prompts:
            self.source.select(rows, self._device)
        self._prompts = prompts

    def absorb(self, others: Sequence["Rows"]) -> None:
        """Appends copies of their rows. Only for a network that `mixes`."""
        if others:
            self.own.absorb([other.own for other in others])
            if self.source:
                self.source.absorb([other.source for other in others if other.source])
            self._prompts += [prompt for other in others for prompt in other._prompts]

    def bytes_per_token(self) -> int:
        """Recurrent layers do not grow with the text, and count for nothing."""
        layers = [layer for layer in self.own.cache.layers if isinstance(layer, DynamicLayer)]
        tensors = [part for layer in layers for part in (layer.keys, layer.values)]
        total = sum(tensor.nbytes for tensor in tensors if tensor is not None)
        return max(1, total // (len(self) * max(self.own.lengths)))


class ForwardPass:
    """Runs a causal or encoder-decoder model. Both calls give next-token log-probabilities."""

    def __init__(self, model: Any) -> None:
        self._model, self._device = model, model.device
        self._takes = inspect.signature(model.forward).parameters
        self.mixes = self._ignores_padding()
        """Whether rows of different prompts and ages can share a batch."""

    def start(self, prompt: list[int]) -> tuple[Rows, Tensor]:
        inputs: dict[str, Any] = {"input_ids": torch.tensor([prompt], device=self._device)}
        if self._model.config.is_encoder_decoder:
            first = self._model.generation_config.decoder_start_token_id
            inputs["decoder_input_ids"] = torch.tensor([[first]], device=self._device)
        elif self.mixes:
            # Left to itself, a model with a sliding window makes a cache that cannot be padded.
            inputs["cache"] = DynamicCache()
        if "logits_to_keep" in self._takes:
            inputs["logits_to_keep"] = 1
        output = self._model(**inputs, use_cache=True)
        return Rows(output, len(prompt)), _log_probabilities(output)

    def step(self, rows: Rows, tokens: list[int]) -> Tensor:
        """Adds one token to each row."""
        new = torch.tensor(tokens, device=self._device)[:, None]
        positions = torch.tensor(rows.own.lengths, device=self._device)[:, None]
        rows.own.lengths = [length + 1 for length in rows.own.lengths]
        mask = rows.own.mask(self._device)
        inputs: dict[str, Any] = {"input_ids": new}
        if rows.source:
            encoded: Any = rows.source.encoded
            inputs = {
                "decoder_input_ids": new,
                "decoder_attention_mask": mask,
                "encoder_outputs": BaseModelOutput(encoded),
                "attention_mask": rows.source.mask(self._device),
            }
        elif self.mixes:
            inputs |= {"attention_mask": mask, "position_ids": positions}
        return _log_probabilities(self._model(**inputs, cache=rows.cache, use_cache=True))

    def _ignores_padding(self) -> bool:
        config = self._model.config
        if config.is_encoder_decoder:  # T5's positions are relative; others count the padding.
            return config.model_type in ("t5", "mt5")
        # LongRoPE picks its frequencies by the longest row of the batch.
        if "longrope" in str(getattr(config, "rope_parameters", "")):
            return False
        kinds = {type(layer) for layer in DynamicCache(config=config).layers}
        return "position_ids" in self._takes and kinds <= {DynamicLayer, DynamicSlidingWindowLayer}


def _log_probabilities(output: Any) -> Tensor:
    return torch.log_softmax(output.logits[:, -1].float(), dim=-1)
