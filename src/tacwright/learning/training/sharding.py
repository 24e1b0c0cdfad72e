"""Spreads a model's weights over the processes, with torch's FSDP."""

from collections.abc import Callable
from typing import Any, TypeVar

import torch
from torch import Tensor
from transformers.modeling_layers import GradientCheckpointingLayer

from tacwright.learning.training.processes import ProcessGroup
from tacwright.models.local.device import choose_device

T = TypeVar("T")


class Root(torch.nn.Module):
    """FSDP gathers the weights outside the layers around a call of this, whichever part runs."""

    def __init__(self, model: Any) -> None:
        super().__init__()
        self.model = model

    def forward(self, work: Callable[[], T]) -> T:
        return work()


def layers_of(model: Any) -> list[Any]:
    return [part for part in model.modules() if isinstance(part, GradientCheckpointingLayer)]


def shard(outline: Any, whole: Any, processes: ProcessGroup) -> Root:
    """Gives `outline`, which has no weights yet, this process's share of those of `whole`.

    Only the leading process has `whole`. It sends one tensor at a time.
    """
    from torch.distributed.device_mesh import init_device_mesh
    from torch.distributed.fsdp import MixedPrecisionPolicy, fully_shard

    device, root = processes.device, Root(outline)
    mesh = init_device_mesh(device.type, (processes.size,))
    # Rotary embeddings reach a layer as its inputs, and must keep their precision.
    policy = MixedPrecisionPolicy(choose_device().dtype, torch.float32, cast_forward_inputs=False)
    for part in (*layers_of(outline), root):
        fully_shard(part, mesh=mesh, mp_policy=policy, reshard_after_forward=True)
    root.to_empty(device=device)
    source = _tensors(whole) if processes.leads else {}
    for name, own in _tensors(outline).items():
        if processes.leads:
            tensor = source[name].detach().to(device, own.dtype)
        else:
            tensor = torch.empty(own.shape, dtype=own.dtype, device=device)
        torch.distributed.broadcast(tensor, 0)
        assign(own, tensor)
    return root


def gather(model: Any, whole: Any) -> None:
    """Copies the trained weights back into `whole`. Every process must take part."""
    target = _tensors(whole) if whole else {}
    for name, weight in model.named_parameters():
        if weight.requires_grad:
            tensor = weight.detach().full_tensor()
            if whole:
                target[name].detach().copy_(tensor)


def assign(own: Any, tensor: Tensor) -> None:
    """If `own` is sharded, it takes its share of `tensor`."""
    if mesh := getattr(own, "device_mesh", None):
        from torch.distributed.tensor import distribute_tensor

        tensor = distribute_tensor(tensor, mesh, own.placements, src_data_rank=None)
    own.detach().copy_(tensor)


def _tensors(model: Any) -> dict[str, Any]:
    return dict([*model.named_parameters(), *model.named_buffers()])
