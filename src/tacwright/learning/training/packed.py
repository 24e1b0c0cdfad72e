"""A Llama's pass over rows that are laid end to end. On a CPU, padding is paid for in full."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import scaled_dot_product_attention

from tacwright.learning.training.encoding import TokenRow


def packed_states(llama: Any, rows: Sequence[TokenRow]) -> Tensor:
    """The last hidden layer at the positions that are read, as `LlamaModel` computes it."""
    lengths = [row.length for row in rows]
    tokens = torch.from_numpy(np.concatenate([row.tokens[: row.length] for row in rows]))
    positions = np.concatenate([np.arange(length) for length in lengths])
    firsts = np.repeat([row.first for row in rows], lengths)
    read = torch.from_numpy(np.flatnonzero(positions >= firsts))
    states = llama.embed_tokens(tokens)
    cos, sin = (t[0, :, None] for t in llama.rotary_emb(states, torch.from_numpy(positions)[None]))
    half = sin.shape[-1] // 2
    sin = torch.cat([-sin[..., :half], sin[..., half:]], -1)
    for layer in llama.layers:
        attention, normed = layer.self_attn, layer.input_layernorm(states)
        queries, keys, values = (
            project(normed).unflatten(-1, (-1, attention.head_dim))
            for project in (attention.q_proj, attention.k_proj, attention.v_proj)
        )
        queries, keys = (torch.addcmul(t * cos, t.roll(half, -1), sin) for t in (queries, keys))
        parts = zip(*(t.split(lengths) for t in (queries, keys, values)), strict=True)
        mixed = torch.cat([_attend(*part) for part in parts])
        if layer is llama.layers[-1]:
            states, mixed = states.index_select(0, read), mixed.index_select(0, read)
        states = states + attention.o_proj(mixed)
        states = states + layer.mlp(layer.post_attention_layernorm(states))
    result: Tensor = llama.norm(states)
    return result


def _attend(*parts: Tensor) -> Tensor:
    """Each part is positions × heads × the size of a head."""
    queries, keys, values = (part.transpose(0, 1)[None] for part in parts)
    mixed = scaled_dot_product_attention(queries, keys, values, is_causal=True, enable_gqa=True)
    return mixed.squeeze(0).transpose(0, 1).flatten(1)
