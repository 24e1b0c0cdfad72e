"""`tacwright rules`."""

from typing import Annotated

import typer

from tacwright.cli.flags import Json, command
from tacwright.cli.output import ExitStatus, print_json
from tacwright.core.errors import InputError


@command("rules evidence loops", "listed")
def rules(
    names: Annotated[
        list[str] | None,
        typer.Argument(metavar="[NAME]...", help="Rules or packs. [default: all of them]"),
    ] = None,
    as_json: Json = False,
) -> ExitStatus:
    """Their names and packs are what --without takes."""
    from tacwright.builtin import PACKS, RULES
    from tacwright.builtin.registry import rules_named

    try:
        chosen = rules_named(names or PACKS)
    except LookupError as error:
        raise InputError(str(error)) from None
    for pack in PACKS.values():
        listed = [rule for rule in chosen if rule.pack == pack.name]
        if listed and not as_json:
            print(f"{pack.name}: {pack.reason}")
        for rule in listed:
            if as_json:
                fields = ("name", "pack", "cost", "reason")
                print_json({field: getattr(rule, field) for field in fields})
            else:
                cost = "" if rule.cost is None else f"{rule.cost:.1f}"
                print(f"  {rule.name:<{max(map(len, RULES))}} {cost:>3}  {rule.reason}")
    return ExitStatus.OK
