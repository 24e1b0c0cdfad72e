"""What each stage of a recipe needs of the GPUs, before anything is fetched or run."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from tacwright.core.errors import InputError, ModelUnavailable
from tacwright.learning.places import located
from tacwright.learning.recipe import Recipe, Search
from tacwright.learning.settings import Scratch, Training
from tacwright.learning.training.memory import Footprint, Shape
from tacwright.machine import GIB
from tacwright.models.formats import TACTIC_FORMATS

_HALF, _FLOAT = 2, 4
_WASTE, _RUNTIME = 1.1, 2 * GIB
"""The allocator's gaps, and what CUDA and NCCL take. These two are allowances, not measurements."""
_MEASURING = ("filter", "reset.filter", "conjecture.reweight")


@dataclass(frozen=True, slots=True)
class StageSize:
    """Sizes are in bytes."""

    stage: str
    """Its key in the recipe."""
    gpus: int
    each_gpu: int
    host: int = 0
    snapshot: int = 0
    remedy: str = "a smaller model needs less"


class Sizer:
    """It assumes bfloat16, and that every example and state is as long as is allowed."""

    def __init__(self, recipe: Recipe, home: Path, gpus: int) -> None:
        self._recipe, self._home, self._gpus = recipe, home, gpus

    def stages(self) -> Iterator[StageSize]:
        recipe = self._recipe
        if recipe.is_builtin:
            return
        for key, training in recipe.trainings().items():
            yield self._training(key, training)
        for key, search in recipe.searches().items():
            if not (search.builtin or (recipe.server and not search.needs_critic)):
                yield self._search(key, search)
        shape, context = self._outline(critic=False)
        if _value(recipe, "conjecture") and not recipe.server:
            yield StageSize("conjecture", 1, _allowed(Footprint(shape, _HALF).sampling(1, context)))
        for key in _MEASURING:
            if _value(recipe, key):
                yield StageSize(key, 1, _allowed(Footprint(shape, _HALF).measuring(context)))

    def _training(self, key: str, training: Training) -> StageSize:
        is_critic = key.startswith("critic.")
        shape, context = self._outline(is_critic, training.lora)
        gpus = self._gpus if self._recipe.launcher else 1
        footprint = Footprint(shape, _HALF, gpus, training.gradient_checkpointing)
        rows = 2 if is_critic or key.startswith("dpo.") else 1
        tokens = max(rows * min(context, training.max_length or context), training.micro_batch or 0)
        remedies = {
            "a launcher": gpus < self._gpus,
            "gradient_checkpointing": not training.gradient_checkpointing,
            "a lower max_length": True,
            "lora": not training.lora,
        }
        remedy = f"it needs less with {' or '.join(filter(remedies.get, remedies))}"
        needed = _allowed(footprint.training(tokens))
        return StageSize(key, gpus, needed, shape.weights * _FLOAT, footprint.snapshot, remedy)

    def _search(self, key: str, search: Search) -> StageSize:
        """For one request. More are taken on as far as there is room."""
        recipe, needed = self._recipe, 0
        if not recipe.server:
            shape, context = self._outline(critic=False)
            # Samples can be drawn a few at a time, and the rows of a beam cannot.
            sampling = TACTIC_FORMATS[recipe.format].sampling if recipe.role == "policy" else None
            is_beam = sampling and (sampling.beam if search.beam is None else search.beam)
            rows = (search.width or sampling.count) if sampling and is_beam else 1
            needed += Footprint(shape, _HALF).sampling(rows, context)
        if search.needs_critic:
            shape, context = self._outline(critic=True)
            needed += Footprint(shape, _HALF).measuring(context)
        return StageSize(key, self._gpus if recipe.ray else 1, _allowed(needed))

    def _outline(self, critic: bool, lora: int | None = None) -> tuple[Shape, int]:
        models = self._recipe.models()
        key = "critic.model" if critic and "critic.model" in models else "start.model"
        base = located(models[key], self._home) if key in models else self._recipe.start.scratch
        try:
            return _outline(base, critic, lora)
        except ModelUnavailable as error:
            raise InputError(f"{key}: {error}") from None


@cache
def _outline(base: str | Scratch, scores: bool, lora: int | None) -> tuple[Shape, int]:
    from tacwright.learning.training.network import outline_of

    return outline_of(base, scores, lora)


def _allowed(tensors: int) -> int:
    return round(tensors * _WASTE + _RUNTIME)


def _value(table: object, key: str) -> object:
    for name in key.split("."):
        table = getattr(table, name, None)
    return table


def own_gpus() -> list[int]:
    """The memory of each that this machine has."""
    import torch

    count = torch.cuda.device_count()
    return [torch.cuda.get_device_properties(n).total_memory for n in range(count)]
