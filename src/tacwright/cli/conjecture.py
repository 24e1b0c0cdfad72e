"""`tacwright conjecture`."""

from __future__ import annotations

from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from tacwright.cli.flags import ELSEWHERE, Json, command, flags_of
from tacwright.cli.interrupts import until_interrupted
from tacwright.cli.output import ExitStatus, print_json, tell
from tacwright.core.defaults import PROVE_SECONDS, VERIFY_SECONDS
from tacwright.core.errors import InputError
from tacwright.core.plugin import with_plugins
from tacwright.core.settings import (
    ISABELLE_FORMATS,
    ProverSettings,
    ProveSettings,
    Settings,
    TallySettings,
)
from tacwright.core.tables import flag_for
from tacwright.core.wording import counted

if TYPE_CHECKING:
    from tacwright.selfplay.variants import Variant

_SAMPLES = 8
_LAW_SECONDS = 60
_VARIANTS = 8
_MODEL_FLAGS = (
    *("passes", "prover", "policy", "samples", "format", "seed", "width", "expansions"),
    *("temperature", "top_p", "max_tokens", "requests"),
)
_FLAGS = (
    "timeout",
    "without",
    *_MODEL_FLAGS,
    *(Settings.model_fields.keys() - {"repl", *ELSEWHERE}),
)


@command(
    "conjecture Basic.lean",
    "something was proved",
    "nothing",
    flags=flags_of(
        ProverSettings,
        only=_FLAGS,
        samples=_SAMPLES,
        prover="the model",
        policy=None,
        timeout=f"{PROVE_SECONDS:g}; without --model, {_LAW_SECONDS} for the whole file",
    ),
)
def conjecture(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="A Lean file.")],
    model: Annotated[
        str | None,
        typer.Option("--model", metavar="MODEL", help="A hub id, a folder or MODEL@URL."),
    ] = None,
    count: Annotated[
        int, typer.Option(metavar="N", min=1, help="Variants to sample for each theorem.")
    ] = _VARIANTS,
    as_json: Json = False,
    **flags: Any,
) -> ExitStatus:
    """With --model, print variants of the file's theorems instead."""
    if model is not None:
        return _variants(file, model, count, as_json, flags)
    needless = [flag_for(name) for name in _MODEL_FLAGS if name in flags]
    if needless := needless + ["--count"] * (count != _VARIANTS):
        raise InputError(f"{needless[0]} is for the variants that a model writes; give --model")
    return _laws(file, as_json, flags)


def _laws(file: Path, as_json: bool, flags: dict[str, Any]) -> ExitStatus:
    from tacwright.fill.laws import ProvedLaw, find_laws

    settings, laws = ProveSettings.checked(**{"timeout": _LAW_SECONDS} | flags), list[ProvedLaw]()

    async def work() -> None:
        laws.extend(await find_laws(file, settings, tell))

    if not until_interrupted(work()):
        tell("Interrupted.")
        return ExitStatus.INTERRUPTED
    for law in laws:
        if as_json:
            print_json(asdict(law))
        else:
            print(f"{law.statement}{law.proof}\n")
    tell(
        f"{counted(len(laws), 'law')} proved." + " Paste them at the end of the file." * bool(laws)
    )
    return ExitStatus.OK if laws else ExitStatus.SOME_NOT


def _variants(
    file: Path, model: str, count: int, as_json: bool, flags: dict[str, Any]
) -> ExitStatus:
    from tacwright.models.format_choice import inferred_format, listed_formats
    from tacwright.models.formats import PROOF_FORMATS
    from tacwright.models.spec import parse_model
    from tacwright.selfplay.recipe import RAW_FORMATS
    from tacwright.selfplay.records import FilterStage
    from tacwright.selfplay.variants import propose

    formats = [name for name in RAW_FORMATS if name not in ISABELLE_FORMATS]
    name, listed = parse_model(model, "--model").model, listed_formats(flags.get("format"))
    format = inferred_format([name]) or next(iter(listed), None)
    if format not in formats:
        raise InputError(
            f"--model {name}: it needs the format of a model that continues raw text; give "
            f"--format, one of {', '.join(formats)}"
        )
    if not (flags.get("prover") or flags.get("policy")):
        flags = flags | {"prover" if format in PROOF_FORMATS else "policy": model}
    defaults = {"samples": _SAMPLES, "timeout": PROVE_SECONDS, "proof_timeout": VERIFY_SECONDS}
    settings = TallySettings.checked(**defaults | with_plugins(flags))
    funnel = dict[FilterStage, int]()

    async def work() -> None:
        show = partial(_show, as_json=as_json)
        funnel.update(await propose(file, model, format, count, settings, show, tell))

    if not until_interrupted(work()):
        tell("Interrupted.")
        return ExitStatus.INTERRUPTED
    tell("Conjectures: " + ", ".join(f"{number} {stage}" for stage, number in funnel.items()))
    return ExitStatus.OK if funnel[FilterStage.NOT_VACUOUS] else ExitStatus.SOME_NOT


def _show(variant: Variant, *, as_json: bool) -> None:
    if as_json:
        print_json(asdict(variant))
    else:
        print(f"-- A variant of {variant.seed}\n{variant.statement}{variant.proof}\n", flush=True)
