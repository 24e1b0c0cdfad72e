"""AdamW. Each weight has one process that keeps its moments, updates it and saves it."""

from typing import Any

import torch

from tacwright.learning.settings import Training
from tacwright.learning.training.processes import ProcessGroup

_BETAS = 0.9, 0.98
_LONGEST_GRADIENT = 1.0


class Optimiser:
    def __init__(self, model: Any, settings: Training, processes: ProcessGroup) -> None:
        self._processes = processes
        self._weights = {n: w for n, w in model.named_parameters() if w.requires_grad}
        self._owners: dict[str, int] = {}
        loads = [0] * processes.size
        for name, weight in sorted(self._weights.items(), key=lambda pair: -pair[1].numel()):
            self._owners[name] = owner = loads.index(min(loads))
            loads[owner] += weight.numel()
        self.size = sum(loads)
        self._own = {n: w for n, w in self._weights.items() if self._owners[n] == processes.rank}
        matrices = [weight for weight in self._own.values() if weight.dim() > 1]
        others = [weight for weight in self._own.values() if weight.dim() <= 1]
        groups: list[dict[str, Any]] = [{"params": matrices}, {"params": others, "weight_decay": 0}]
        self._adam = torch.optim.AdamW(
            groups, betas=_BETAS, weight_decay=settings.weight_decay, fused=True
        )

    def step(self, rate: float) -> torch.Tensor:
        """Returns the length of the gradient, before it was clipped."""
        weights = list(self._weights.values())
        for weight in weights:
            if weight.grad is None:  # A small step can leave a process without examples.
                weight.grad = torch.zeros_like(weight)
        self._processes.add_up(weight.grad for weight in weights)
        length = torch.nn.utils.clip_grad_norm_(weights, _LONGEST_GRADIENT, foreach=True)
        for group in self._adam.param_groups:
            group["lr"] = rate
        self._adam.step()
        self._processes.spread((w.detach(), self._owners[n]) for n, w in self._weights.items())
        for weight in weights:
            weight.grad = None
        return length

    def own_state(self) -> dict[str, dict[str, torch.Tensor]]:
        return {n: {"weight": w.detach(), **self._adam.state[w]} for n, w in self._own.items()}

    def restore(self, state: dict[str, dict[str, torch.Tensor]]) -> None:
        """From the state of any process, of a processes of any size."""
        for name, saved in state.items():
            weight = self._weights[name]
            weight.detach().copy_(saved.pop("weight"))
            if name in self._own:
                moments = {key: value.to(weight.device, copy=True) for key, value in saved.items()}
                self._adam.state[weight] = moments
