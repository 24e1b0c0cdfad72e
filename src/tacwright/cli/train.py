"""`tacwright train`."""

import os
import tempfile
from dataclasses import asdict
from pathlib import Path
from typing import Any

from tacwright.cli.interrupts import RESUMES, until_interrupted
from tacwright.cli.output import Status, print_json, tell
from tacwright.core.errors import InputError
from tacwright.core.settings import flag_for
from tacwright.datasets.tables import write_rows
from tacwright.learning.examples import TextExample
from tacwright.learning.settings import Kind, Scratch, Training
from tacwright.learning.training import Trained, require_trainers, train
from tacwright.learning.training.job import Example, check_start
from tacwright.learning.training.sources import gather
from tacwright.models.format_choice import inferred_format, listed_formats

_DEFAULTS: dict[Kind, dict[str, float]] = {
    "policy": {"batch": 32, "rate": 2e-5},
    "critic": {"batch": 128, "rate": 1e-5},
    "dpo": {"batch": 16, "rate": 5e-6},
}
_SCRATCH_RATE, _WARMUP = 2e-3, 0.03


def run(kind: Kind, paths: list[Path], out: Path, flags: dict[str, Any], *, as_json: bool) -> int:
    base = _base(kind, flags)
    settings = _settings(kind, base, flags)
    check_start(kind, base, settings)
    listed_formats(flags.get("format"))
    require_trainers()
    # Under a launcher, every process runs the command, and one speaks for all.
    speaks = os.environ.get("RANK", "0") == "0" or "WORLD_SIZE" not in os.environ
    notify = tell if speaks else lambda _: None
    gathered = gather(kind, paths, flags.get("validation", []), settings.seed, notify)
    format = flags.get("format") or _format(kind, base, gathered.record)

    async def work(data: Path, validation: Path | None) -> None:
        trained = await train(
            kind, data, base, out, format, settings, notify=notify, validation=validation
        )
        if speaks and as_json:
            print_json({"out": str(out), "kind": kind, "format": format, **asdict(trained)})
        elif speaks:
            print(_summary(out, trained))

    with tempfile.TemporaryDirectory(prefix="tacwright-train-") as folder:
        data, held_out = Path(folder, "train.parquet"), Path(folder, "validation.parquet")
        write_rows(data, gathered.record, gathered.train)
        validates = write_rows(held_out, gathered.record, gathered.validation)
        del gathered
        if until_interrupted(work(data, held_out if validates else None)):
            return Status.OK
    notify(f"Interrupted. {RESUMES}")
    return Status.INTERRUPTED


def _base(kind: Kind, flags: dict[str, Any]) -> str | Scratch:
    shape = {name: flags[name] for name in Scratch.model_fields if name in flags}
    if "base" in flags and "scratch" in flags:
        raise InputError("give --base or --scratch, not both")
    if "scratch" in flags:
        return Scratch.checked(**shape)
    if shape:
        raise InputError(f"{flag_for(next(iter(shape)))} shapes a new model, and needs --scratch")
    if not flags.get("base"):
        raise InputError("give --base MODEL" + ("" if kind == "dpo" else ", or --scratch"))
    return str(flags["base"])


def _settings(kind: Kind, base: str | Scratch, flags: dict[str, Any]) -> Training:
    values = {"warmup": _WARMUP, **_DEFAULTS[kind]}
    if isinstance(base, Scratch):
        values["rate"] = _SCRATCH_RATE
    values |= {name: flags[name] for name in Training.model_fields if name in flags}
    if kind == "dpo":
        values.setdefault("final_rate", values["rate"] / 10)
    return Training.checked(**values)


def _format(kind: Kind, base: str | Scratch, record: type[Example]) -> str:
    if kind == "critic":
        return "plain"
    if isinstance(base, str) and (inferred := inferred_format([base])):
        return inferred
    if record is TextExample:
        raise InputError("give --format, to record which format the prompts are in")
    return "bfs-prover"


def _summary(out: Path, trained: Trained) -> str:
    lines = [
        f"{out}: {trained.examples:,} examples ({trained.too_long:,} too long), "
        f"{trained.tokens:,} tokens, {trained.steps:,} steps, {trained.seconds:,.0f} s",
        f"loss {trained.loss:.3f}",
    ]
    if trained.validation_loss is not None:
        lines[1] += f"; on {trained.validation_examples:,} held-out examples, "
        lines[1] += f"{trained.validation_loss:.3f}"
    if trained.validation_accuracy is not None:
        lines[1] += f", and {trained.validation_accuracy:.1%} in the right order"
    return "\n".join(lines)
