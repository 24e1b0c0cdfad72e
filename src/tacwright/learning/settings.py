"""How a model is trained. The flags of `tacwright train` and the keys of recipes are these."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from tacwright.core.settings import Count, Table

Kind = Literal["policy", "critic", "dpo"]

PER_SITTING = frozenset({"micro_batch", "gradient_checkpointing", "save_every"})
"""Settings that change nothing but rounding, so that a sitting may choose its own."""


class Scratch(Table):
    """The shape of a Llama that starts from random weights, with a tokenizer of its own."""

    vocabulary: Annotated[int, Field(ge=300)] = 4096
    hidden: Count = 192
    layers: Count = 4
    heads: Count = 6
    kv_heads: Count = 1
    context: Count = 512

    @model_validator(mode="after")
    def _divides(self) -> Self:
        if self.hidden % (2 * self.heads):
            raise ValueError("`hidden` must be a multiple of twice `heads`")
        if self.heads % self.kv_heads:
            raise ValueError("`heads` must be a multiple of `kv_heads`")
        return self


class Training(Table):
    epochs: Annotated[float, Field(gt=0)] = 1.0
    batch: Count = 32
    """Examples for each step of the optimiser, over all devices."""
    rate: Annotated[float, Field(gt=0)] = 2e-5
    final_rate: Annotated[float, Field(ge=0)] = 0.0
    schedule: Literal["cosine", "constant"] = "cosine"
    warmup: Annotated[float, Field(ge=0)] = 0.0
    """Steps; or, below 1, a share of all steps."""
    weight_decay: Annotated[float, Field(ge=0)] = 0.0
    max_length: Count | None = None
    """In tokens. None is the model's context."""
    lora: Count | None = None
    """The adapters' rank. None trains all weights."""
    beta: Annotated[float, Field(gt=0)] = 10.0
    """DPO's."""
    seed: int = 0
    micro_batch: Count | None = None
    """Tokens in one pass through the model. None suits the device."""
    gradient_checkpointing: bool = False
    save_every: Annotated[float, Field(ge=0)] = 300.0
    """Seconds between the snapshots that a killed training resumes from."""

    @model_validator(mode="after")
    def _falls(self) -> Self:
        if self.schedule == "cosine" and self.final_rate > self.rate:
            raise ValueError("`final_rate` must not be above `rate`")
        return self
