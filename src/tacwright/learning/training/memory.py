"""How much memory a model takes on one device, worked out from its shape alone.

The figures for activations follow a Llama's layer. benchmarks/memory.py compares them with measured
peaks.
"""

from dataclasses import dataclass
from typing import Any

_FLOAT = 4
_ADAM = 4 * _FLOAT
"""For a trained weight: itself, its gradient and two moments."""
_SNAPSHOT = 3 * _FLOAT


@dataclass(frozen=True, slots=True)
class Shape:
    weights: int
    trained: int
    """All of the weights, or those of the adapters."""
    layer: int
    """The weights of the largest layer."""
    outer: int
    """Those outside the layers."""
    layers: int
    hidden: int
    intermediate: int
    key_values: int
    """The numbers that a layer's cache holds for a token."""
    outputs: int
    """For a token: the vocabulary, or 1 for a critic."""
    frozen_bytes: int
    """Of the weights that are not trained."""

    @classmethod
    def of(cls, model: Any) -> "Shape":
        """The model may be on the meta device."""
        from tacwright.learning.training.sharding import layers_of

        config, weights = model.config.get_text_config(), model.num_parameters()
        sizes = [sum(w.numel() for w in layer.parameters()) for layer in layers_of(model)]
        hidden, heads = config.hidden_size, getattr(config, "num_attention_heads", 1)
        head = getattr(config, "head_dim", None) or hidden // heads
        return cls(
            weights=weights,
            trained=model.num_parameters(only_trainable=True),
            layer=max(sizes, default=0),
            outer=weights - sum(sizes),
            layers=config.num_hidden_layers,
            hidden=hidden,
            intermediate=getattr(config, "intermediate_size", None) or 4 * hidden,
            key_values=2 * head * (getattr(config, "num_key_value_heads", None) or heads),
            outputs=config.vocab_size if model.can_generate() else 1,
            frozen_bytes=sum(w.nbytes for w in model.parameters() if not w.requires_grad),
        )


@dataclass(frozen=True, slots=True)
class Footprint:
    """All sizes are in bytes."""

    shape: Shape
    number: int
    """The size of a number in a pass: 2 with bfloat16, or else 4."""
    devices: int = 1
    recomputes: bool = False

    @property
    def weights(self) -> int:
        """As a search holds them."""
        return self.shape.weights * self.number

    @property
    def state(self) -> int:
        """What a training holds on each device, however few tokens a pass has."""
        shape, number = self.shape, self.number
        own = shape.trained * _ADAM + shape.frozen_bytes
        if self.devices == 1:
            # A pass in 16 bits keeps a copy of each weight that is held in 32.
            is_whole = shape.frozen_bytes == (shape.weights - shape.trained) * _FLOAT
            copied = shape.weights if is_whole else shape.trained
            return own + (copied * number if number < _FLOAT else 0)
        gathered = (shape.outer + 2 * shape.layer) * number
        # A unit's whole gradients, and the buffer in which they are added up.
        gradients = (
            max(shape.outer, shape.layer) * (number + _FLOAT) * shape.trained / shape.weights
        )
        return own // self.devices + gathered + round(gradients)

    @property
    def token(self) -> int:
        """What each token of a pass adds to a training, if the output at each is read."""
        shape = self.shape
        kept = shape.layers * (shape.hidden * _FLOAT if self.recomputes else self._layer)
        return kept + max(self._logits, (1 + self.recomputes) * self._layer)

    @property
    def snapshot(self) -> int:
        """On disk, over all devices."""
        return self.shape.trained * _SNAPSHOT

    def training(self, tokens: int) -> int:
        return self.state + tokens * self.token

    def measuring(self, tokens: int) -> int:
        """A pass that learns nothing."""
        return self.weights + tokens * max(self._logits, self._layer)

    def sampling(self, rows: int, tokens: int) -> int:
        """The cache is copied as rows branch, so a part of it is held twice."""
        cache = rows * tokens * self.shape.key_values * self.number * (self.shape.layers + 1)
        return self.weights + cache + tokens * self._layer

    @property
    def _layer(self) -> int:
        """What a layer keeps of a token for the backward pass. Its two norms work in 32 bits."""
        shape = self.shape
        kept = 6 * shape.hidden + shape.key_values + 4 * shape.intermediate
        adapters = 3 * shape.hidden * (shape.trained < shape.weights)
        return (kept + adapters) * self.number + 4 * shape.hidden * _FLOAT

    @property
    def _logits(self) -> int:
        """The log-probabilities, and two more such arrays for their gradient or the entropy."""
        return 3 * self.shape.outputs * _FLOAT
