"""Defaults from a `tacwright.toml`, which flags and keywords override."""

import tomllib
from pathlib import Path
from typing import Any, TypeVar

from tacwright.core.errors import InputError
from tacwright.core.settings import ProverSettings
from tacwright.datasets.files import read_text

S = TypeVar("S", bound=ProverSettings)

NAME = "tacwright.toml"
_COMMANDS = ("prove", "eval")
_PATHS = ("lean", "project", "repl")
_MODELS = ("policy", "critic", "prover", "planner")


def settings_for(kind: type[S], command: str, near: Path | None, chosen: dict[str, Any]) -> S:
    """`chosen`, over the file's table for `command`, over its top-level keys."""
    path = _find(Path(chosen.get("project") or near or "."))
    if path is None:
        return kind.checked(**chosen)
    defaults = _read(path, command)
    try:
        return kind.checked(**{**defaults, **chosen})
    except InputError as error:
        if str(error).partition(":")[0] in defaults.keys() - chosen.keys():
            raise InputError(f"{path}: {error}") from None
        raise


def _find(near: Path) -> Path | None:
    """The nearest file at or above `near`, else at or above the working folder."""
    for start in (near.resolve(), Path.cwd()):
        for folder in (start, *start.parents):
            if (folder / NAME).is_file():
                return folder / NAME
    return None


def _read(path: Path, command: str) -> dict[str, Any]:
    try:
        table = tomllib.loads(read_text(path).removeprefix("\ufeff"))
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"{path}: not TOML: {error}") from None
    sections = {name: table.pop(name, {}) for name in _COMMANDS}
    if not isinstance(sections[command], dict):
        raise InputError(f"{path}: `{command}` must be a table, written [{command}]")
    values = {key.replace("-", "_"): v for key, v in {**table, **sections[command]}.items()}
    for key in _PATHS:
        if isinstance(values.get(key), str):
            values[key] = path.parent / Path(values[key]).expanduser()
    for key in values.keys() & _MODELS:
        named = values[key]
        values[key] = (
            [_beside(path, name) for name in named]
            if isinstance(named, list)
            else _beside(path, named)
        )
    return values


def _beside(path: Path, model: object) -> object:
    """A model's folder is named relative to the file."""
    if isinstance(model, str) and (path.parent / model / "config.json").is_file():
        return str(path.parent / model)
    return model
