"""How a model is trained. The flags of `tacwright train` and the keys of recipes are these."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from tacwright.core.tables import Count, NonNegative, Positive, Table, setting

Kind = Literal["policy", "critic", "dpo"]


class Scratch(Table):
    """The shape of a Llama that starts from random weights, with a tokenizer of its own."""

    vocabulary: Annotated[int, Field(ge=300)] = setting(4096, "With --scratch: tokens.")
    hidden: Count = setting(192, "With --scratch: the width.")
    layers: Count = setting(4, "With --scratch: the depth.")
    heads: Count = setting(6, "With --scratch: attention heads.")
    kv_heads: Count = setting(1, "With --scratch: heads of keys and values.")
    context: Count = setting(512, "With --scratch: the context, in tokens.")

    @model_validator(mode="after")
    def _divides(self) -> Self:
        if self.hidden % (2 * self.heads):
            raise ValueError("`hidden` must be a multiple of twice `heads`")
        if self.heads % self.kv_heads:
            raise ValueError("`heads` must be a multiple of `kv_heads`")
        return self


class Training(Table):
    """Its free settings change nothing but rounding."""

    epochs: Positive = setting(1.0, "Passes over the data. It may be a fraction.")
    steps: Count | None = setting(None, "Optimiser steps, in place of epochs.")
    batch: Count = setting(32, "Examples in a step, over all devices.")
    rate: Positive = setting(2e-5, "The learning rate at its height.", "R")
    final_rate: NonNegative = setting(0.0, "Where the cosine ends.", "R")
    schedule: Literal["cosine", "constant"] = setting("cosine", "How the rate falls.")
    warmup: NonNegative = setting(0.0, "Steps; or, below 1, a share of all.")
    weight_decay: NonNegative = setting(0.0, "Of matrices only.", "D")
    max_length: Count | None = setting(
        None, "Leave out examples of more tokens.", shown="the context"
    )
    lora: Count | None = setting(None, "Train adapters, and merge them at the end.", "RANK")
    beta: Positive = setting(10.0, "How closely DPO keeps to the base.", "B")
    seed: int = setting(0, "Varies new weights and the order of examples.")
    micro_batch: Count | None = setting(
        None, "Tokens in one pass through the model.", shown="what suits the device", free=True
    )
    gradient_checkpointing: bool = setting(False, "Spend time to save memory.", free=True)
    save_every: NonNegative = setting(300.0, "Seconds between snapshots.", "S", free=True)

    @model_validator(mode="after")
    def _falls(self) -> Self:
        if self.schedule == "cosine" and self.final_rate > self.rate:
            raise ValueError("`final_rate` must not be above `rate`")
        return self
