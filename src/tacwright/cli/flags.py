"""Declares a command, and makes its flags from the tables of settings."""

import functools
import inspect
from collections.abc import Callable, Collection, Iterator
from pathlib import Path
from types import UnionType
from typing import Annotated, Any, Literal, Union, get_args, get_origin

import typer

from tacwright.core.errors import BadSetting, InputError
from tacwright.core.tables import Table, flag_for

Flags = dict[str, object]

Json = Annotated[bool, typer.Option("--json", help="Print JSON, one object on each line.")]
RunFolder = Annotated[
    Path, typer.Option("--run", metavar="DIR", help="The run to make, or to resume.")
]

ISABELLE = ("isabelle", "logic")
ELSEWHERE = ("ray", *ISABELLE)
"""Left out by the commands that work only with Lean, and only on this machine."""
_METAVARS = {int: "N", float: "N", str: "NAME", Path: "PATH"}


def command(
    example: str, done: str, some_not: str = "", *, flags: Flags | None = None, note: str = ""
) -> Callable[[Callable[..., int]], typer.Typer]:
    """The function gets in its `**flags` those that were typed, and returns the exit status.

    `done` and `some_not` say what statuses 0 and 1 mean for it.
    """
    one = some_not and f"1 {some_not}; "
    status = f"Exit status: 0 {done}; {one}2 bad input or set-up; 130 interrupted."
    # The mark keeps the example on one line, to be copied.
    epilog = "\n\n".join(filter(None, [f"\b\nExample: tacwright {example}", note, status]))
    added = {
        name: inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=kind)
        for name, kind in (flags or {}).items()
    }

    def declare(function: Callable[..., int]) -> typer.Typer:
        @functools.wraps(function)
        def run(**values: Any) -> None:
            typed = {k: v for k, v in values.items() if k not in added or v not in (None, [])}
            try:
                raise typer.Exit(function(**typed))
            except BadSetting as error:
                raise InputError(error.as_flags) from None

        signature = inspect.signature(function, eval_str=True)
        own = [p for p in signature.parameters.values() if p.kind is not p.VAR_KEYWORD]
        run.__signature__ = signature.replace(parameters=[*own, *added.values()])  # type: ignore[attr-defined]
        run.__annotations__ = {p.name: p.annotation for p in [*own, *added.values()]}
        alone = typer.Typer(add_completion=False, rich_markup_mode=None)
        alone.command(epilog=epilog)(run)
        return alone

    return declare


def flags_of(
    table: type[Table], *, only: Collection[str] = (), omit: Collection[str] = (), **shown: object
) -> Flags:
    """The table's own settings come first. `shown` has defaults that the command puts in."""
    declared, flags = table.declared(), Flags()
    for name in (name for base in table.__mro__ for name in inspect.get_annotations(base)):
        if name in flags or name not in declared or name in omit or (only and name not in only):
            continue
        field = table.model_fields[name]
        kind, text = next(_flag_types(field.annotation), str), field.description or ""
        if get_origin(kind) is Literal:
            kind, text = str, f"{text} One of {', '.join(get_args(kind))}."
        default = shown.get(name, declared[name]["shown"] or field.default)
        if default is True:
            default = "on"
        if default is not False and default not in (None, (), ""):
            text += f" [default: {default:{'g' if isinstance(default, float) else ''}}]"
        names = flag_for(name)
        if kind is bool and field.default is not False:
            names += f"/--no-{names[2:]}"
        metavar = declared[name]["metavar"] or _METAVARS.get(kind)
        option = typer.Option(names, metavar=metavar, help=text, show_default=False)
        flags[name] = Annotated[kind | None, option]
    return flags


def _flag_types(annotation: Any) -> Iterator[Any]:
    """Those of a setting's types that can be typed, without its limits, which the table checks."""
    origin, inner = get_origin(annotation), get_args(annotation)
    if origin in (Annotated, Union, UnionType):
        for each in inner[:1] if origin is Annotated else inner:
            yield from _flag_types(each)
    elif origin in (tuple, list):
        yield list[Path] if inner[0] is Path else list[str]
    elif origin is Literal or annotation in (bool, *_METAVARS):
        yield annotation
