"""AdamW. Where the weights are sharded, its moments are sharded with them."""

from typing import Any

import torch

from tacwright.learning.settings import Training

_BETAS = 0.9, 0.98
_LONGEST_GRADIENT = 1.0


class Optimiser:
    def __init__(self, model: Any, settings: Training) -> None:
        self._weights = {n: w for n, w in model.named_parameters() if w.requires_grad}
        self.size = sum(weight.numel() for weight in self._weights.values())
        matrices = [weight for weight in self._weights.values() if weight.dim() > 1]
        others = [weight for weight in self._weights.values() if weight.dim() <= 1]
        groups: list[dict[str, Any]] = [{"params": matrices}, {"params": others, "weight_decay": 0}]
        self._adam = torch.optim.AdamW(
            groups, betas=_BETAS, weight_decay=settings.weight_decay, fused=True
        )

    def step(self, rate: float) -> torch.Tensor:
        """Returns the length of the gradient, before it was clipped."""
        weights = list(self._weights.values())
        for weight in weights:
            if weight.grad is None:  # A mixture of experts may not have used it.
                weight.grad = torch.zeros_like(weight)
        length: Any = torch.nn.utils.clip_grad_norm_(weights, _LONGEST_GRADIENT, foreach=True)
        for group in self._adam.param_groups:
            group["lr"] = rate
        self._adam.step()
        self._adam.zero_grad()
        return torch.as_tensor(length.full_tensor() if hasattr(length, "full_tensor") else length)

    def state(self) -> dict[str, dict[str, torch.Tensor]]:
        """Its own tensors and not copies, so a snapshot can be read into them."""
        for weight in self._weights.values():
            self._adam.state[weight] = self._adam.state[weight] or {
                "step": torch.zeros((), device=weight.device),
                "exp_avg": torch.zeros_like(weight),
                "exp_avg_sq": torch.zeros_like(weight),
            }
        return {n: {"weight": w.detach(), **self._adam.state[w]} for n, w in self._weights.items()}
