"""`tacwright conjecture`."""

from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import Any

from tacwright.cli.interrupts import until_interrupted
from tacwright.cli.output import Status, print_json, tell
from tacwright.core.defaults import PROVE_SECONDS, VERIFY_SECONDS
from tacwright.core.errors import InputError
from tacwright.core.settings import ISABELLE_FORMATS, TallySettings
from tacwright.models.format_choice import inferred_format, listed_formats
from tacwright.models.formats import PROOF_FORMATS
from tacwright.models.spec import parse_model
from tacwright.selfplay.recipe import RAW_FORMATS
from tacwright.selfplay.records import Fate
from tacwright.selfplay.variants import Variant, propose

_SAMPLES = 8
_FORMATS = [name for name in RAW_FORMATS if name not in ISABELLE_FORMATS]


def run(file: Path, model: str, count: int, flags: dict[str, Any], *, as_json: bool) -> Status:
    name, listed = parse_model(model, "--model").model, listed_formats(flags.get("format"))
    format = inferred_format([name]) or next(iter(listed), None)
    if format not in _FORMATS:
        raise InputError(
            f"--model {name}: it needs the format of a model that continues raw text; give "
            f"--format, one of {', '.join(_FORMATS)}"
        )
    if not (flags.get("prover") or flags.get("policy")):
        flags = flags | {"prover" if format in PROOF_FORMATS else "policy": model}
    defaults = {"samples": _SAMPLES, "timeout": PROVE_SECONDS, "proof_timeout": VERIFY_SECONDS}
    settings, funnel = TallySettings.checked(**defaults | flags), dict[Fate, int]()

    async def work() -> None:
        show = partial(_show, as_json=as_json)
        funnel.update(await propose(file, model, format, count, settings, show, tell))

    if not until_interrupted(work()):
        tell("Interrupted.")
        return Status.INTERRUPTED
    tell("Conjectures: " + ", ".join(f"{number} {fate}" for fate, number in funnel.items()))
    return Status.OK if funnel[Fate.NOT_VACUOUS] else Status.SOME_NOT


def _show(variant: Variant, *, as_json: bool) -> None:
    if as_json:
        print_json(asdict(variant))
    else:
        print(f"-- A variant of {variant.seed}\n{variant.statement}{variant.proof}\n", flush=True)
