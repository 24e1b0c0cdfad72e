"""A forward pass in few operations, for a Llama so small that calls cost more than arithmetic.

It stands in for the body of the model. The head and the cache remain those of transformers.
"""

import math
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor
from torch.nn.functional import embedding, rms_norm, scaled_dot_product_attention, silu
from transformers.modeling_outputs import BaseModelOutputWithPast

_MOST_PARAMETERS = 32_000_000
"""Its layers are held twice, and a larger model gains little."""


def speed_up(model: Any, *, last_only: bool) -> None:
    """Does nothing to other models. With `last_only`, only a row's last output is computed."""
    config = model.config
    if (
        config.model_type == "llama"
        and (model.device.type, model.dtype) == ("cpu", torch.float32)
        and model.num_parameters() <= _MOST_PARAMETERS
        and (config.hidden_act, config.rope_parameters["rope_type"]) == ("silu", "default")
        and not (config.attention_bias or config.mlp_bias)
        and not getattr(config, "quantization_config", None)
    ):
        with torch.no_grad():
            model.model.forward = _Body(model.model, last_only).forward


@dataclass(frozen=True, slots=True)
class _Layer:
    """Matrices that multiply from the right, with the weights of the norms folded in."""

    query_key_value: Tensor
    output: Tensor
    gate_up: Tensor
    down: Tensor

    @classmethod
    def of(cls, layer: Any, head_size: int) -> "_Layer":
        def paired(weight: Tensor) -> Tensor:
            """Puts side by side the coordinates that rotate together, as one complex number."""
            return weight.view(-1, 2, head_size // 2, weight.shape[1]).transpose(1, 2).flatten(0, 2)

        attention, mlp = layer.self_attn, layer.mlp
        rotated = [paired(attention.q_proj.weight), paired(attention.k_proj.weight)]
        matrices = (
            torch.cat([*rotated, attention.v_proj.weight]) * layer.input_layernorm.weight,
            attention.o_proj.weight,
            torch.cat([mlp.gate_proj.weight, mlp.up_proj.weight])
            * layer.post_attention_layernorm.weight,
            mlp.down_proj.weight,
        )
        return cls(*(matrix.T.contiguous() for matrix in matrices))


class _Body:
    def __init__(self, body: Any, last_only: bool) -> None:
        config = body.config
        self._last_only, self._epsilon = last_only, config.rms_norm_eps
        self._heads, self._groups = config.num_attention_heads, config.num_key_value_heads
        self._head_size = body.layers[0].self_attn.head_dim
        self._embeddings, self._norm = body.embed_tokens.weight, body.norm.weight
        self._frequencies = body.rotary_emb.inv_freq
        self._layers = [_Layer.of(layer, self._head_size) for layer in body.layers]

    def forward(
        self,
        input_ids: Any,
        attention_mask: Any = None,
        position_ids: Tensor | None = None,
        cache: Any = None,
        **_: object,
    ) -> Any:
        """Takes whole prompts, padded on the right, or one more token a row with its position."""
        rows, length = input_ids.shape
        mask = None
        if position_ids is None:
            position_ids = torch.arange(length)[None]
        else:
            mask = torch.where(attention_mask[:, None, None] > 0, 0.0, -math.inf)
        angles = position_ids[..., None, None] * self._frequencies
        turns = torch.complex(angles.cos(), angles.sin())
        heads, groups, size = self._heads, self._groups, self._head_size
        hidden: Any = embedding(input_ids.flatten(), self._embeddings)
        for number, layer in enumerate(self._layers):
            mixed = (self._normed(hidden) @ layer.query_key_value).view(rows, length, -1, size)
            mixed.view(torch.complex64)[:, :, : heads + groups].mul_(turns)
            queries, keys, values = mixed.transpose(1, 2).split_with_sizes(
                [heads, groups, groups], 1
            )
            if cache is not None:
                keys, values = cache.update(keys, values, number)
            if length > 1 and self._last_only and layer is self._layers[-1]:
                queries, hidden, length = queries[:, :, -1:], hidden[length - 1 :: length], 1
            if length == 1:  # The heads that share keys can then pass for positions.
                queries = queries.view(rows, groups, -1, size)
                seen = scaled_dot_product_attention(queries, keys, values, mask)
            else:
                seen = scaled_dot_product_attention(
                    queries, keys, values, is_causal=True, enable_gqa=True
                ).transpose(1, 2)
            hidden = torch.addmm(hidden, seen.reshape(rows * length, -1), layer.output)
            gate, up = (self._normed(hidden) @ layer.gate_up).chunk(2, -1)
            hidden = hidden.addmm_(silu(gate).mul_(up), layer.down)
        hidden = self._normed(hidden).mul_(self._norm).view(rows, length, -1)
        return BaseModelOutputWithPast(last_hidden_state=hidden, cache=cache)

    def _normed(self, hidden: Tensor) -> Tensor:
        return rms_norm(hidden, hidden.shape[-1:], eps=self._epsilon)
