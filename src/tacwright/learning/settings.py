"""How a model is trained. The flags of `tacwright train` and the keys of recipes are these."""

from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field

from tacwright.core.settings import Count

Share = Annotated[float, Field(ge=0, le=1)]
Kind = Literal["policy", "critic", "dpo"]


class Table(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)


class Scratch(Table):
    """The shape of a Llama that starts from random weights, with a tokenizer of its own."""

    vocabulary: Annotated[int, Field(ge=300)] = 4096
    hidden: Count = 192
    layers: Count = 4
    heads: Count = 6
    kv_heads: Count = 1
    context: Count = 512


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
