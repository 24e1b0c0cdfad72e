"""Rows through a model. Nothing is computed for an output that nobody reads."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn.functional import cross_entropy

from tacwright.learning.training.batches import TokenLimits
from tacwright.learning.training.encoding import TokenRow
from tacwright.learning.training.network import Network
from tacwright.learning.training.packed import packed_states
from tacwright.models.local.device import choose_device

_CPU_TOKENS, _CPU_PADDING = 1024, 64
_GPU_TOKENS = range(512, 65_536)
_GPU_PADDING_WEIGHTS = 1 << 39
"""Padding times weights that takes a GPU about as long as starting another pass."""


class Passes:
    def __init__(self, network: Network, tokens: int | None = None) -> None:
        self._model = model = network.model
        self.device: torch.device = model.device
        self._halves = choose_device().dtype == torch.bfloat16
        on_cpu = self.device.type == "cpu"
        self._packs = on_cpu and model.config.model_type == "llama" and not network.recomputes
        if on_cpu:
            self.room = TokenLimits(tokens or _CPU_TOKENS, None if self._packs else _CPU_PADDING)
        else:
            padding = _GPU_PADDING_WEIGHTS // model.num_parameters()
            self.room = TokenLimits(tokens or _gpu_tokens(network), padding)

    def logps(self, rows: Sequence[TokenRow]) -> Tensor:
        """Of each row's whole target."""
        with self._precision():
            logits = self._logits(rows)
        targets = self.tensor(np.concatenate([row.tokens[row.first + 1 :] for row in rows]))
        return self._sums(-cross_entropy(logits.float(), targets, reduction="none"), rows)

    def values(self, rows: Sequence[TokenRow]) -> Tensor:
        with self._precision():
            states = self._states(rows)
        values: Tensor = self._model.score(states.float())[:, 0]
        return values

    def mean_states(self, rows: Sequence[TokenRow]) -> Tensor:
        with self._precision():
            states = self._states(rows)
        counts = self.tensor(np.array([row.outputs for row in rows]))
        return self._sums(states.float(), rows) / counts[:, None]

    def tensor(self, array: NDArray[Any]) -> Tensor:
        kind = torch.float32 if array.dtype.kind == "f" else torch.int64
        return torch.from_numpy(array).to(kind).to(self.device, non_blocking=True)

    def _precision(self) -> torch.autocast:
        return torch.autocast(self.device.type, torch.bfloat16, enabled=self._halves)

    def _sums(self, outputs: Tensor, rows: Sequence[TokenRow]) -> Tensor:
        owners = self.tensor(np.repeat(np.arange(len(rows)), [row.outputs for row in rows]))
        return outputs.new_zeros(len(rows), *outputs.shape[1:]).index_add(0, owners, outputs)

    def _states(self, rows: Sequence[TokenRow]) -> Tensor:
        if self._packs:
            return packed_states(self._model.base_model, rows)
        tokens, read = self._padded(rows)
        states: Tensor = self._model.base_model(input_ids=tokens, use_cache=False)[0]
        return states.flatten(0, 1).index_select(0, read)

    def _logits(self, rows: Sequence[TokenRow]) -> Tensor:
        head: Callable[[Tensor], Tensor] = self._model.get_output_embeddings()
        if self._packs:
            return head(self._states(rows))
        tokens, read = self._padded(rows)
        selected = False

        def select(_: object, inputs: tuple[Tensor, ...]) -> Tensor:
            nonlocal selected
            selected = True
            return inputs[0].flatten(0, 1).index_select(0, read)[None]

        # A hook, since some models scale or cap their logits after the head.
        with self._model.get_output_embeddings().register_forward_pre_hook(select):
            output: Tensor = self._model(input_ids=tokens, use_cache=False).logits
        logits = output.flatten(0, 1)
        return logits if selected else logits.index_select(0, read)

    def _padded(self, rows: Sequence[TokenRow]) -> tuple[Tensor, Tensor]:
        """And the flat positions to read. No token sees what is on its right, so none is masked."""
        width = max(row.length for row in rows)
        tokens = np.zeros((len(rows), width), np.int64)
        for line, row in zip(tokens, rows, strict=True):
            line[: row.length] = row.tokens[: row.length]
        read = [np.arange(row.first, row.length) + n * width for n, row in enumerate(rows)]
        return self.tensor(tokens), self.tensor(np.concatenate(read))


def _gpu_tokens(network: Network) -> int:
    """What fills half of the memory that the weights, their gradients and Adam leave."""
    model, config = network.model, network.config
    free = torch.cuda.mem_get_info(model.device)[0]
    free -= 14 * model.num_parameters(only_trainable=True)
    layers = 4 if network.recomputes else config.num_hidden_layers
    each = (160 if network.adapted else 80) * config.hidden_size * layers + 12 * config.vocab_size
    return int(min(max(free // 2 // each, _GPU_TOKENS.start), _GPU_TOKENS.stop))
