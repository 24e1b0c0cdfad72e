"""Trains policies and critics, and measures examples with them. Only a call imports torch."""

import asyncio
from collections.abc import Sequence
from contextlib import aclosing
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING

from tacwright.core.errors import InputError, ModelFailure, Notify, PromptTooLong, SetupError
from tacwright.core.usage import Usage
from tacwright.learning.examples import TacticExample
from tacwright.learning.settings import Kind, Scratch, Training
from tacwright.learning.training.folder import OutputFolder
from tacwright.learning.training.job import NothingToLearn, Trained, TrainingJob, tactic_format
from tacwright.learning.training.launch import TrainingMonitor, in_children, in_thread
from tacwright.models.format_choice import inferred_format
from tacwright.models.formats import CRITIC_FORMATS
from tacwright.models.local import load_scorer

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

__all__ = [
    "NothingToLearn",
    "Trained",
    "embed",
    "require_base",
    "require_trainers",
    "state_values",
    "tactic_losses",
    "train",
]

_EXTRA = ("torch", "transformers", "accelerate", "peft", "tensorboard")
_WAITING_STATES = 512


def require_trainers() -> None:
    if missing := [name for name in _EXTRA if find_spec(name) is None]:
        raise SetupError(
            f"training needs {', '.join(missing)}. Install the trainers with "
            "`pip install 'tacwright[train]'`"
        )


async def require_base(model: str, kind: Kind) -> None:
    """Raises if a training could not start from it. Its weights are not fetched."""

    def work(_: TrainingMonitor) -> None:
        from tacwright.learning.training.network import check_base

        check_base(model, kind == "critic")

    await in_thread(work)


async def train(
    kind: Kind,
    data: Path,
    base: str | Scratch,
    out: Path,
    format: str,
    settings: Training,
    *,
    launcher: Sequence[str] = (),
    notify: Notify,
    validation: Path | None = None,
) -> Trained:
    """Makes the checkpoint `out`, resumes it, or finds it finished.

    `data` and `validation` are Parquet files of one of the records of `learning.examples`.
    `launcher` is a command to which `-m MODULE ARGUMENT` can be added, as to `accelerate launch`.
    """
    require_trainers()
    job = TrainingJob(kind, data, validation, base, out, format, settings)
    job.check()
    folder = await asyncio.to_thread(OutputFolder, job)
    if done := folder.finished():
        notify(f"{out} is trained already")
        return done
    if not launcher:
        return await in_thread(partial(_fit, job, folder), notify)
    await in_children(launcher, job, notify)
    if done := folder.finished():
        return done
    raise SetupError(f"{launcher[0]} ended without having trained {out}")


async def tactic_losses(
    model: str, format: str, examples: Sequence[TacticExample]
) -> list[float | None]:
    """Each tactic's negative log-probability for a token, its end included. None if too long."""
    chosen = tactic_format(format)

    def work(watch: TrainingMonitor) -> list[float | None]:
        from tacwright.learning.training import measures

        return measures.tactic_losses(model, chosen, examples, watch)

    return await in_thread(work) if examples else []


async def embed(model: str, texts: Sequence[str]) -> "NDArray[np.float32]":
    """The last hidden layer, averaged over as many of each text's tokens as the context holds."""

    def work(watch: TrainingMonitor) -> "NDArray[np.float32]":
        from tacwright.learning.training import measures

        return measures.embed(model, texts, watch)

    return await in_thread(work)


async def state_values(model: str, states: Sequence[str]) -> list[float | None]:
    """What a critic's checkpoint makes of each state in a search. None if too long."""
    name = inferred_format([model]) or "plain"
    if name not in CRITIC_FORMATS:
        raise InputError(f"{model}: it is not a critic, since its format is {name}")
    values: dict[str, float | None] = {}
    async with aclosing(await load_scorer(model, lambda _: None)) as scorer:

        async def score(state: str) -> None:
            try:
                values[state] = await scorer.score(CRITIC_FORMATS[name].prompt([state]), Usage())
            except PromptTooLong:
                values[state] = None
            except ModelFailure as error:
                raise InputError(str(error)) from None

        distinct = sorted(dict.fromkeys(states), key=len)
        for start in range(0, len(distinct), _WAITING_STATES):
            await asyncio.gather(*map(score, distinct[start : start + _WAITING_STATES]))
    return [values[state] for state in states]


def _fit(job: TrainingJob, folder: OutputFolder, watch: TrainingMonitor) -> Trained:
    from tacwright.learning.training.loop import fit

    return fit(job, folder, watch)
