"""`tacwright train`."""

from __future__ import annotations

import os
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from tacwright.cli.flags import Json, command, flags_of
from tacwright.cli.interrupts import RESUMES, until_interrupted
from tacwright.cli.output import ExitStatus, print_json, tell
from tacwright.core.errors import InputError
from tacwright.core.tables import Table, flag_for, setting
from tacwright.learning.settings import Kind, Scratch, Training

if TYPE_CHECKING:
    from tacwright.learning.training import Trained
    from tacwright.learning.training.job import Example

_DEFAULTS: dict[Kind, dict[str, float]] = {
    "policy": {"batch": 32, "rate": 2e-5},
    "critic": {"batch": 128, "rate": 1e-5},
    "dpo": {"batch": 16, "rate": 5e-6},
}
_SCRATCH_RATE, _WARMUP = 2e-3, 0.03


Data = Annotated[
    list[Path],
    typer.Argument(metavar="DATA...", help="Extractions, runs, or Parquet or JSON Lines files."),
]
Out = Annotated[Path, typer.Option(metavar="DIR", help="The checkpoint to make, or to resume.")]

group = typer.Typer(
    help="The same command resumes.",
    epilog="Example: tacwright train policy data --scratch --out models/policy",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
)


class _Sources(Table):
    base: str | None = setting(None, "The model to start from: a hub id or a folder.", "MODEL")
    scratch: bool = setting(False, "Start from a small random Llama, with a new tokenizer.")
    format: str | None = setting(None, "The prompt format.", shown="the base's, or bfs-prover")
    validation: tuple[Path, ...] = setting(
        (), "Measured after each epoch.", "DATA", shown="the extractions' own"
    )


def _declare(kind: Kind, text: str, example: str, *omit: str) -> None:
    shown: dict[str, Any] = {"warmup": _WARMUP, **_DEFAULTS[kind]}
    if kind == "dpo":
        shown["final_rate"] = "a tenth of --rate"
    else:
        shown["rate"] = f"{shown['rate']:g}; with --scratch, {_SCRATCH_RATE:g}"
    flags = flags_of(_Sources, omit=omit) | flags_of(Training, omit=omit, **shown)

    def train(data: Data, out: Out, as_json: Json = False, **flags: Any) -> ExitStatus:
        return _train(kind, data, out, flags, as_json=as_json)

    train.__name__, train.__doc__ = kind, text
    flags |= flags_of(Scratch, omit=omit)
    group.add_typer(command(f"train {kind} {example}", "trained", flags=flags)(train))


_declare(
    "policy",
    "Teach a model the tactics of proofs, or any replies to prompts.",
    "data --scratch --epochs 3 --out models/policy",
    "beta",
)
_declare(
    "critic",
    "Teach a model which of two states is nearer to a proof.",
    "data runs/a --base models/policy --out models/critic",
    *("beta", "format"),
)
_declare(
    "dpo",
    "Teach a policy to prefer proofs' tactics to refused ones.",
    "runs/a --base models/policy --out models/dpo",
    *("scratch", *Scratch.model_fields),
)


def _train(
    kind: Kind, paths: list[Path], out: Path, flags: dict[str, Any], *, as_json: bool
) -> ExitStatus:
    import tempfile

    from tacwright.datasets.tables import write_rows
    from tacwright.learning.training import require_trainers, train
    from tacwright.learning.training.job import check_start
    from tacwright.learning.training.sources import gather
    from tacwright.models.format_choice import listed_formats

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
            return ExitStatus.OK
    notify(f"Interrupted. {RESUMES}")
    return ExitStatus.INTERRUPTED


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
    from tacwright.learning.examples import TextExample
    from tacwright.models.format_choice import inferred_format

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
