"""Reads a recipe, and refuses one that is mistyped or that differs from a run's own."""

import json
import tomllib
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, TypeVar, get_args

from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails

from tacwright.core.errors import InputError
from tacwright.core.tables import suggestion
from tacwright.datasets.files import read_toml
from tacwright.learning.recipe import Recipe

R = TypeVar("R", bound=Recipe)

_ERRORS_TOLD = 10


def read_recipe(path: Path, kind: type[R], changes: Sequence[str] = ()) -> R:
    """Each of `changes` is `KEY=VALUE`, with dots between the names of tables."""
    values = read_toml(path)
    for change in changes:
        _change(values, change)
    try:
        # Through JSON, strict checking takes text for a path, but never `true` for a number.
        return kind.model_validate_json(json.dumps(values, default=str), strict=True)
    except ValidationError as error:
        causes = [_cause(kind, each) for each in error.errors()[:_ERRORS_TOLD]]
        raise InputError("\n       ".join(f"{path}: {cause}" for cause in causes)) from None


def differences(stored: dict[str, Any], wanted: Recipe) -> dict[str, str]:
    """For each key that differs, how. A key that is newer than the run was at its default."""
    try:
        stored = type(wanted).model_validate(stored).model_dump(mode="json")
    except ValidationError:
        return {"the recipe": f"the recipe was not one for `tacwright {wanted.command}`"}
    return dict(_changes(stored, wanted.model_dump(mode="json")))


def _changes(
    old: dict[str, Any], new: dict[str, Any], prefix: str = ""
) -> Iterator[tuple[str, str]]:
    for name in {**old, **new}:
        key, was, now = prefix + name, old.get(name), new.get(name)
        if isinstance(was, dict) and isinstance(now, dict):
            yield from _changes(was, now, f"{key}.")
        elif isinstance(was, dict) or isinstance(now, dict):
            yield key, f"[{key}] is {'gone' if now is None else 'new'}"
        elif was != now:
            yield key, f"{key} was {_shown(was)} and is now {_shown(now)}"


def _change(values: dict[str, Any], change: str) -> None:
    key, equals, text = (part.strip() for part in change.partition("="))
    if not equals or "" in key.split("."):
        raise InputError(f"--set {change}: write KEY=VALUE, as in --set train.epochs=2")
    *tables, last = key.split(".")
    for name in tables:
        values = values.setdefault(name, {})
        if not isinstance(values, dict):
            raise InputError(f"--set {change}: {name} is not a table")
    if not text:
        if values.pop(last, None) is None:
            raise InputError(f"--set {change}: the recipe has no {key} to remove")
        return
    try:
        values[last] = tomllib.loads(f"value = {text}")["value"]
    except (RecursionError, ValueError):
        values[last] = text


def _cause(kind: type[BaseModel], error: ErrorDetails) -> str:
    place = [str(part) for part in error["loc"]]
    key = ".".join(place)
    if error["type"] == "extra_forbidden":
        return f"{key}: there is no such key{suggestion(place[-1], _keys_at(kind, place[:-1]))}"
    if error["type"] == "missing":
        return f"{key}: it is missing"
    if error["type"] == "value_error":
        return ": ".join(filter(None, [key, error["msg"].removeprefix("Value error, ")]))
    return f"{key}: {error['msg']}, not {_shown(error['input'])}"


def _keys_at(kind: type[BaseModel], place: list[str]) -> list[str]:
    for name in place:
        if field := kind.model_fields.get(name):
            options = (field.annotation, *get_args(field.annotation))
            kind = next(o for o in options if isinstance(o, type) and issubclass(o, BaseModel))
    return list(kind.model_fields)


def _shown(value: object) -> str:
    return "not set" if value is None else json.dumps(value, ensure_ascii=False, default=str)
