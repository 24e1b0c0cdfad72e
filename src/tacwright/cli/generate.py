"""`tacwright generate`."""

from pathlib import Path
from typing import Annotated, Any

import typer

from tacwright.cli.flags import Json, command, flags_of
from tacwright.cli.output import ExitStatus, print_json
from tacwright.core.errors import InputError
from tacwright.core.generation import Generation
from tacwright.core.wording import counted


@command(
    "generate --domain branching --count 200 --out problems.jsonl",
    "written",
    flags=flags_of(Generation),
)
def generate(
    out: Annotated[
        Path,
        typer.Option(metavar="FILE", help="A new dataset; or a .lean file, which has the proofs."),
    ],
    seed: Annotated[int, typer.Option(metavar="N", help="Varies the problems.")] = 0,
    as_json: Json = False,
    **flags: Any,
) -> ExitStatus:
    """The same flags give the same problems."""
    from tacwright.datasets.synthetic import problems

    settings = Generation.checked(**flags)
    if out.exists():
        raise InputError(f"{out}: it exists already; name a new file with --out")
    problems.write_problems(problems.generate([settings], seed, settings.domain), out)
    if as_json:
        print_json({"out": str(out), "problems": settings.count})
    else:
        print(f"Wrote {counted(settings.count, 'problem')} to {out}")
    return ExitStatus.OK
