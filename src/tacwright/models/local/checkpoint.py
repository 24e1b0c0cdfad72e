"""A model in memory, and what its failures mean for a request."""

from dataclasses import dataclass
from typing import Any

import torch

from tacwright.core.errors import ModelFailure, ModelUnavailable
from tacwright.models.local.device import Limits, is_out_of_memory
from tacwright.models.local.text import Codec


@dataclass(frozen=True, slots=True)
class Checkpoint:
    name: str
    model: Any
    codec: Codec
    context: int
    """In tokens."""
    end_tokens: frozenset[int]
    limits: Limits

    def failure(self, error: Exception) -> ModelFailure | ModelUnavailable:
        """A new exception, which keeps no tensor alive through a traceback."""
        if isinstance(error, ModelFailure | ModelUnavailable):
            return type(error)(str(error))
        if is_out_of_memory(error):
            return ModelFailure(f"{self.name}: out of memory, even for this request alone")
        # After an error on the GPU, every later call in the process fails too.
        kind = ModelUnavailable if isinstance(error, torch.AcceleratorError) else ModelFailure
        return kind(f"{self.name}: {type(error).__name__}: {error}")

    def not_a_number(self) -> ModelFailure:
        return ModelFailure(f"{self.name}: its output is not a number; are the weights damaged?")
