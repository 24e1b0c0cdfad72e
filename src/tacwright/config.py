"""Defaults from a `tacwright.toml`, which flags and keywords override, and learnt weights."""

import os
from pathlib import Path
from typing import Any, TypeVar, get_args

from tacwright.core.errors import InputError
from tacwright.core.plugin import Plugin, with_plugins
from tacwright.core.settings import LEARNT_FILE, MODEL_FREE, MODEL_ROLES, ProverSettings
from tacwright.datasets.files import read_toml
from tacwright.runs.best import best_checkpoint
from tacwright.runs.schema import DATABASE

S = TypeVar("S", bound=ProverSettings)

NAME = "tacwright.toml"
_COMMANDS = ("prove", "eval", "serve")


def settings_for(kind: type[S], command: str, near: Path | None, chosen: dict[str, Any]) -> S:
    """`chosen`, over the file's table for `command`, over its top-level keys.

    `chosen` may name Python code, so it must hold flags or arguments, and nothing from a request.
    """
    start = Path(chosen.get("project") or near or ".")
    settings = _configured(kind, command, _find(NAME, start, Path.cwd()), with_plugins(chosen))
    # Weights belong to one project, so those of the working folder are not for another's files.
    weights = settings.weights or _find(LEARNT_FILE, start)
    policy = tuple(_checkpoint(name, "--policy") for name in settings.policy)
    prover = settings.prover and _checkpoint(settings.prover, "--prover")
    return settings.model_copy(update={"weights": weights, "policy": policy, "prover": prover})


def _checkpoint(name: str, flag: str) -> str:
    return name if isinstance(name, Plugin) or name in MODEL_FREE else best_checkpoint(name, flag)


def _configured(kind: type[S], command: str, path: Path | None, chosen: dict[str, Any]) -> S:
    if path is None:
        return kind.checked(**chosen)
    defaults = _surviving(_anchored(_read(path, command), path.parent, kind), chosen)
    try:
        return kind.checked(**defaults, **chosen)
    except InputError as error:
        try:
            kind.checked(**chosen)
        except InputError as own:
            if str(own) == str(error):
                raise
        if str(error).partition(":")[0] in chosen:
            raise
        raise InputError(f"{path}: {error}") from None


def _find(name: str, *places: Path) -> Path | None:
    """The nearest file of that name at or above the first place, else the next."""
    for start in (Path(os.path.realpath(place)) for place in places):
        for folder in (start, *start.parents):
            if _is_file(folder / name):
                return folder / name
    return None


def _is_file(path: Path) -> bool:
    try:
        return path.is_file()
    except OSError:  # A folder that may not be entered, or a name that no file could have.
        return False


def _read(path: Path, command: str) -> dict[str, Any]:
    table = read_toml(path)
    sections = {name: table.pop(name, {}) for name in _COMMANDS}
    if not isinstance(sections[command], dict):
        raise InputError(f"{path}: `{command}` must be a table, written [{command}]")
    values = {key.replace("-", "_"): v for key, v in [*table.items(), *sections[command].items()]}
    if "no_install" in values:
        values["install"] = not values.pop("no_install")
    if secret := next((key for key in values if key.endswith("key")), None):
        raise InputError(f"{path}: {secret}: a key is read only from TACWRIGHT_API_KEY")
    return values


def _anchored(values: dict[str, Any], folder: Path, kind: type[S]) -> dict[str, Any]:
    """With paths, and models' folders, taken as relative to the file."""

    def model(name: object) -> object:
        if isinstance(name, list):
            return [model(each) for each in name]
        if not isinstance(name, str) or not name or "://" in name:
            return name
        is_folder = name.startswith(("./", "../")) or any(
            _is_file(folder / name / mark) for mark in ("config.json", DATABASE)
        )
        return str(folder / name) if is_folder else name

    def anchor(key: str, value: object) -> object:
        field = kind.model_fields.get(key)
        if field and Path in get_args(field.annotation) and isinstance(value, str):
            return folder / os.path.expanduser(value)  # noqa: PTH111 (pathlib's can raise)
        return model(value) if key in MODEL_ROLES else value

    return {key: anchor(key, value) for key, value in values.items()}


def _surviving(defaults: dict[str, Any], chosen: dict[str, Any]) -> dict[str, Any]:
    """Without what `chosen` overrides, and without what only served the overridden."""
    dropped = set(chosen)
    if chosen.get("strategy") == "best-first":
        dropped.add("critic")
    if chosen.get("critic") == "":
        dropped.add("strategy")
    if chosen.get("prover") == "":
        dropped.add("repairs")
    if (chosen.get("policy") or chosen.get("prover")) and "builtin" not in chosen.get("policy", ()):
        dropped.add("tactic")
    kept = {**{key: v for key, v in defaults.items() if key not in dropped}, **chosen}
    if _models(defaults) and _models(defaults).isdisjoint(_models(kept)):
        dropped.add("format")
    return {key: value for key, value in defaults.items() if key not in dropped}


def _models(values: dict[str, Any]) -> set[str]:
    """Those that take a format."""
    named = [values.get(role) for role in ("policy", "critic", "prover")]
    listed = [each if isinstance(each, list | tuple) else [each] for each in named]
    return {str(name) for names in listed for name in names if name} - set(MODEL_FREE)
