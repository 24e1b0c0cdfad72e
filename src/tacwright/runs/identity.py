"""What makes two commands the same run."""

import hashlib
import json
import re
from typing import Any

from tacwright.builtin.weights import weights_hash
from tacwright.core.errors import InputError
from tacwright.core.settings import MODEL_ROLES, ProverSettings
from tacwright.datasets.files import read_text
from tacwright.runs.reader import Run
from tacwright.runs.records import RunDefinition

_SERVER = re.compile(r"@\w+://.*", re.DOTALL)
_SHOWN = 80
_MODULES_TOLD = 5


def identity(settings: ProverSettings) -> dict[str, Any]:
    """A server's address is left out, since it changes from day to day."""
    values = settings.model_dump(mode="json", exclude=settings.free())
    values["policy"] = list(settings.policies)
    if settings.plan:
        digest = hashlib.sha256(read_text(settings.plan).encode()).hexdigest()
        values["plan"] = f"a file whose hash is {digest[:16]}"
    weights = settings.learnt_weights
    values["weights"] = weights and weights_hash(weights)
    for role in values.keys() & MODEL_ROLES:
        named = values[role]
        if isinstance(named, list):
            values[role] = [_SERVER.sub("", name) for name in named]
        elif named:
            values[role] = _SERVER.sub("", named)
    return values


def require_same(run: Run, wanted: RunDefinition, kind: type[ProverSettings]) -> None:
    """Refuses to mix attempts that were made on different terms."""
    stored = run.definition
    # A setting that is newer than the run was at its default there.
    before = {**identity(kind()), **stored.settings}
    pairs = {
        f"--{name.replace('_', '-')}": (before.get(name), wanted.settings.get(name))
        for name in {**wanted.settings, **before}
    }
    pairs["the hash of the learnt weights (--weights, --no-learnt)"] = pairs.pop("--weights")
    if wanted.passes < stored.passes:
        pairs["--passes"] = stored.passes, wanted.passes
    if stored.dataset or wanted.dataset:
        pairs["the dataset's hash"] = stored.hash, wanted.hash
    _refuse_differences(run, pairs | _lean_pairs(stored, wanted))


def require_same_lean(run: Run, wanted: RunDefinition) -> None:
    _refuse_differences(run, _lean_pairs(run.definition, wanted))


def require_same_imports(run: Run, digests: dict[str, str]) -> None:
    """A module that the run has no digest of was not built then, so no attempt rests on it."""
    changed = sorted(name for name, digest in run.imports.items() if digests.get(name) != digest)
    if not changed:
        return
    names = ", ".join(changed[:_MODULES_TOLD])
    if len(changed) > _MODULES_TOLD:
        names += f" and {len(changed) - _MODULES_TOLD} more"
    cause = "is gone" if digests.keys().isdisjoint(changed) else "has changed"
    raise InputError(
        f"{run.folder}: this run was made on other terms: its problems import {names}, whose build "
        f"{cause}. Run `lake build` on the sources as they were to resume it, or name another "
        "folder with --run."
    )


def _lean_pairs(stored: RunDefinition, wanted: RunDefinition) -> dict[str, tuple[Any, Any]]:
    pairs: dict[str, tuple[Any, Any]] = {"Lean's version": (stored.lean, wanted.lean)}
    for name in sorted({*stored.packages, *wanted.packages}):
        pairs[f"the revision of {name}"] = stored.packages.get(name), wanted.packages.get(name)
    return pairs


def _refuse_differences(run: Run, pairs: dict[str, tuple[Any, Any]]) -> None:
    differences = [
        f"{name} was {_show(old)} and is now {_show(new)}"
        for name, (old, new) in pairs.items()
        if old != new
    ]
    if differences:
        raise InputError(
            f"{run.folder}: this run was made on other terms: {'; '.join(differences)}. "
            "Repeat its settings to resume it, or name another folder with --run."
        )


def _show(value: object) -> str:
    if value in (None, [], ""):
        return "not set"
    text = json.dumps(value, ensure_ascii=False)
    return text if len(text) <= _SHOWN else f"{text[: _SHOWN // 2]}…{text[-_SHOWN // 2 :]}"
