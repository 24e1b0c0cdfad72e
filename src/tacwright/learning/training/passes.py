"""Rows through a model. Nothing is computed for an output that nobody reads."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn.functional import linear, nll_loss

from tacwright.learning.training.batches import TokenLimits
from tacwright.learning.training.encoding import TokenRow
from tacwright.learning.training.memory import Footprint
from tacwright.learning.training.network import Network
from tacwright.models.local.device import choose_device

_CPU_TOKENS, _CPU_PADDING = 1024, 128
_GPU_TOKENS = range(512, 65_536)
_GPU_PADDING_WEIGHTS = 1 << 39
"""Padding times weights that takes a GPU about as long as starting another pass."""


class Passes:
    def __init__(self, network: Network, tokens: int | None = None) -> None:
        self._model, self._root = network.model, network.root
        self.device: torch.device = network.model.device
        self._halves = choose_device().dtype == torch.bfloat16
        if self.device.type == "cpu":
            self.room = TokenLimits(tokens or _CPU_TOKENS, _CPU_PADDING)
        else:
            padding = _GPU_PADDING_WEIGHTS // network.footprint.shape.weights
            self.room = TokenLimits(tokens or _gpu_tokens(network.footprint, self.device), padding)

    def logps(self, rows: Sequence[TokenRow]) -> Tensor:
        """Of each row's whole target."""
        return self._of_targets(self._distributions(rows), rows)

    def predictions(self, rows: Sequence[TokenRow]) -> tuple[Tensor, Tensor]:
        """`logps`, and for each row the sum of the entropies from which its tokens are drawn."""
        every = self._distributions(rows)
        entropies = torch.special.entr(every.detach().exp()).sum(-1)
        return self._of_targets(every, rows), self._sums(entropies, rows)

    def _distributions(self, rows: Sequence[TokenRow]) -> Tensor:
        with self._precision():
            every: Tensor = self._root(lambda: self._logits(rows)).float().log_softmax(-1)
        return every

    def _of_targets(self, every: Tensor, rows: Sequence[TokenRow]) -> Tensor:
        targets = self.tensor(np.concatenate([row.tokens[row.first + 1 :] for row in rows]))
        return self._sums(-nll_loss(every, targets, reduction="none"), rows)

    def values(self, rows: Sequence[TokenRow]) -> Tensor:
        def score() -> Tensor:
            with self._precision():
                states, head = self._states(rows), self._model.score
            bias = None if head.bias is None else head.bias.float()
            return linear(states.float(), head.weight.float(), bias)[:, 0].clone()

        values: Tensor = self._root(score)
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
        tokens, read = self._padded(rows)
        states: Tensor = self._model.base_model(input_ids=tokens, use_cache=False)[0]
        return states.flatten(0, 1).index_select(0, read)

    def _logits(self, rows: Sequence[TokenRow]) -> Tensor:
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


def _gpu_tokens(footprint: Footprint, device: torch.device) -> int:
    """What fills half of the memory that the weights, their gradients and Adam leave."""
    free = torch.cuda.mem_get_info(device)[0] + torch.cuda.memory_reserved(device)
    tokens = (free - footprint.state) // 2 // footprint.token
    return min(max(tokens, _GPU_TOKENS.start), _GPU_TOKENS.stop)
