"""`tacwright conjecture`."""

from __future__ import annotations

from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from tacwright.cli.flags import ELSEWHERE, Json, command, flags_of
from tacwright.cli.interrupts import until_interrupted
from tacwright.cli.output import Status, print_json, tell
from tacwright.core.defaults import PROVE_SECONDS, VERIFY_SECONDS
from tacwright.core.errors import InputError
from tacwright.core.settings import ISABELLE_FORMATS, ProverSettings, Settings, TallySettings

if TYPE_CHECKING:
    from tacwright.selfplay.variants import Variant

_SAMPLES = 8
_FLAGS = (
    *("timeout", "passes", "prover", "policy", "samples", "format", "seed", "width", "expansions"),
    *("temperature", "top_p", "max_tokens", "requests"),
    *(Settings.model_fields.keys() - {"repl", *ELSEWHERE}),
)


@command(
    "conjecture Basic.lean --model runs/a/rounds/002/policy",
    "some variant was proved",
    "none",
    flags=flags_of(ProverSettings, only=_FLAGS, samples=_SAMPLES, prover="the model", policy=None),
)
def conjecture(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="A Lean file with theorems.")],
    model: Annotated[
        str, typer.Option("--model", metavar="MODEL", help="A hub id, a folder or MODEL@URL.")
    ],
    count: Annotated[
        int, typer.Option(metavar="N", min=1, help="Variants to sample for each theorem.")
    ] = 8,
    as_json: Json = False,
    **flags: Any,
) -> Status:
    """Propose variants of a file's theorems. Those that are proved are printed."""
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
    settings, funnel = TallySettings.checked(**defaults | flags), dict[FilterStage, int]()

    async def work() -> None:
        show = partial(_show, as_json=as_json)
        funnel.update(await propose(file, model, format, count, settings, show, tell))

    if not until_interrupted(work()):
        tell("Interrupted.")
        return Status.INTERRUPTED
    tell("Conjectures: " + ", ".join(f"{number} {stage}" for stage, number in funnel.items()))
    return Status.OK if funnel[FilterStage.NOT_VACUOUS] else Status.SOME_NOT


def _show(variant: Variant, *, as_json: bool) -> None:
    if as_json:
        print_json(asdict(variant))
    else:
        print(f"-- A variant of {variant.seed}\n{variant.statement}{variant.proof}\n", flush=True)
