"""Which format a model gets: by its own metadata, by its name, or by `--format`."""

import json
import re
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Literal

from tacwright.core.errors import InputError
from tacwright.models.formats import CRITIC_FORMATS, PROOF_FORMATS, TACTIC_FORMATS

Role = Literal["policy", "prover", "critic"]

METADATA = "tacwright.json"
"""In a checkpoint's folder."""
_VERSION = 1
_FORMATS: dict[Role, Mapping[str, object]] = {
    "policy": TACTIC_FORMATS,
    "prover": PROOF_FORMATS,
    "critic": CRITIC_FORMATS,
}
_ALL = dict.fromkeys(name for formats in _FORMATS.values() for name in formats)
_KNOWN_NAMES = (
    ("internlm-critic", r"internlm.*step-?prover-critic"),
    ("internlm-step", r"internlm.*step-?prover"),
    ("bfs-prover", r"\bbfs-?prover"),
    ("reprover", r"leandojo-lean4-(retriever-)?tacgen|\breprover\b"),
    ("stp", r"\bstp-model-lean"),
    ("goedel-v2", r"goedel-prover-v2"),
    ("deepseek-v1.5", r"deepseek-prover-v1-5|goedel-prover-(sft|dpo)"),
    ("deepseek-v2", r"deepseek-prover-v2"),
    ("kimina", r"kimina-prover"),
)
"""The first match wins. Names are in lower case, with dashes for dots and underscores."""


def listed_formats(text: str | None) -> list[str]:
    """What `--format` says."""
    names = [name.strip() for name in text.split(",")] if text is not None else []
    for name in names:
        if name not in _ALL:
            raise InputError(f"--format {name}: no such format; there are {', '.join(_ALL)}")
    return names


def inferred_format(sources: Iterable[str]) -> str | None:
    """From a model's names: hub ids, or paths that may be on another machine."""
    sources = list(sources)
    for source in sources:
        if recorded := recorded_format(Path(source)):
            return recorded
    for source in sources:
        # In a path, only the model's own folder tells; the hub's cache has two more below it.
        parts = re.sub(r"/snapshots/\w+/?$", "", source).rstrip("/").split("/")
        plain = re.sub(r"[._]", "-", parts[-1].lower())
        for name, pattern in _KNOWN_NAMES:
            if re.search(pattern, plain):
                return name
    return None


def chosen_format(
    role: Role, model: str, inferred: str | None, listed: list[str], is_only_model: bool
) -> str:
    suitable = _FORMATS[role]
    fitting = next((name for name in listed if name in suitable), None)
    if listed and is_only_model:
        name = fitting or listed[0]
    else:
        default = "plain" if role == "critic" else next(iter(listed), None)
        name = inferred or fitting or default or ""
    if name in suitable:
        return name
    problem = "its prompt format cannot be told from its name"
    if name:
        other = next(role for role, formats in _FORMATS.items() if name in formats)
        problem = f"{name} is a format for --{other}"
    raise InputError(f"--{role} {model}: {problem}; give --format, one of {', '.join(suitable)}")


def record_format(folder: Path, name: str) -> None:
    (folder / METADATA).write_text(json.dumps({"version": _VERSION, "format": name}) + "\n")


def recorded_format(folder: Path) -> str | None:
    path = folder / METADATA
    try:
        if not path.is_file():
            return None
    except OSError:  # A server's path need not be one that can be looked at from here.
        return None
    try:
        metadata = json.loads(path.read_bytes())
    except (OSError, ValueError) as error:
        raise InputError(f"{path}: cannot be read: {error}") from None
    if not isinstance(metadata, dict) or metadata.get("version") != _VERSION:
        raise InputError(f'{path}: this Tacwright reads only {{"version": {_VERSION}, ...}}')
    name = metadata.get("format")
    if not isinstance(name, str) or name not in _ALL:
        raise InputError(f"{path}: `format` must be one of {', '.join(_ALL)}, not {name!r}")
    return name
