"""The short forward pass of a small Llama gives what that of transformers does."""

import copy

import pytest
import torch
from support.tiny_models import Tiny

from tacwright.models.local.rows import ForwardPass
from tacwright.models.local.small_llama import speed_up


def with_trained_norms(model):
    for name, weight in model.named_parameters():
        if "norm" in name:
            torch.nn.init.uniform_(weight, 0.5, 1.5)
    return model


@torch.inference_mode()
def outputs(model):
    network = ForwardPass(model)
    (rows, first), (other, second) = network.start([1, 5, 6, 7, 8]), network.start([9])
    rows.absorb([other])
    rows.select([0, 1, 1])
    return torch.cat([first, second, network.step(rows, [4, 5, 6]), network.step(rows, [7, 8, 9])])


@pytest.mark.parametrize(
    ("changes", "applies"),
    [
        ({}, True),
        ({"num_key_value_heads": 1, "head_dim": 12, "rms_norm_eps": 0.1}, True),
        ({"num_key_value_heads": 4, "tie_word_embeddings": True}, True),
        ({"attention_bias": True}, False),
        ({"hidden_act": "gelu"}, False),
        ({"rope_parameters": {"rope_type": "linear", "factor": 2.0, "rope_theta": 1e4}}, False),
    ],
)
def test_prompts_and_padded_steps(tmp_path, changes, applies):
    plain = with_trained_norms(Tiny(tmp_path, **changes).model)
    fast = copy.deepcopy(plain)
    speed_up(fast, last_only=True)
    assert ("forward" in vars(fast.model)) == applies
    torch.testing.assert_close(outputs(fast), outputs(plain), atol=1e-4, rtol=0)


def test_scores_of_padded_prompts(tmp_path):
    plain = with_trained_norms(Tiny(tmp_path, scorer=True).model)
    fast = copy.deepcopy(plain)
    speed_up(fast, last_only=False)
    tokens = torch.tensor([[1, 5, 6, 7], [1, 8, 0, 0]])
    with torch.inference_mode():
        ours, theirs = (m(tokens, attention_mask=tokens > 0).logits for m in (fast, plain))
    torch.testing.assert_close(ours, theirs, atol=1e-4, rtol=0)
