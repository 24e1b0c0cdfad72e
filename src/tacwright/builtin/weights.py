"""The file of all that the built-in prover has learnt: the shipped one, or a project's own."""

import hashlib
import json
from functools import lru_cache
from pathlib import Path
from typing import Literal

from pydantic import ValidationError

from tacwright.builtin.trees import DecisionTree
from tacwright.core.errors import InputError
from tacwright.core.tables import Share, Table

SHIPPED = Path(__file__).with_name("weights.json")
FORMAT = 1
MOST_BYTES = 5_000_000


class GiveUpRule(Table):
    """When a search gives up."""

    share: Share
    """Of its time. Until then it goes on, whatever the critic says."""
    value: float
    """From then on, it stops if the problem's own goal is valued below this."""


class Weights(Table):
    """Each list of trees is a sum. docs/learn.md says what each is fitted on."""

    format: Literal[1] = 1
    lemmas: tuple[DecisionTree, ...] = ()
    success: tuple[DecisionTree, ...] = ()
    progress: tuple[DecisionTree, ...] = ()
    time: tuple[DecisionTree, ...] = ()
    critic: tuple[DecisionTree, ...] = ()
    patience: GiveUpRule | None = None
    rules: tuple[str, ...] = ()
    """Those that were tried often enough for their costs to be corrected."""
    trained_on: tuple[str, ...] = ()
    """Digests of the statements that it was fitted or chosen on."""

    def text(self) -> str:
        return self.model_dump_json() + "\n"


def read_weights(path: Path | None) -> Weights:
    """The shipped ones, if `path` is None."""
    return _parsed(path or SHIPPED, _content(path or SHIPPED))


def weights_hash(path: Path) -> str:
    return hashlib.sha256(_content(path)).hexdigest()[:16]


def _content(path: Path) -> bytes:
    try:
        with path.open("rb") as file:
            content = file.read(MOST_BYTES + 1)
    except OSError as error:
        raise InputError(f"{path}: cannot be read: {error.strerror}") from None
    if len(content) > MOST_BYTES:
        raise _unusable(path, "it is larger than any that `tacwright learn` writes")
    return content


@lru_cache(maxsize=4)
def _parsed(path: Path, content: bytes) -> Weights:
    try:
        values = json.loads(content)
    except (ValueError, RecursionError) as error:
        raise _unusable(path, f"it is not JSON: {error}") from None
    version = values.get("format") if isinstance(values, dict) else None
    if not isinstance(version, int):
        raise _unusable(path, "it is not a file of weights, since it names no format")
    if version > FORMAT:
        raise _unusable(path, f"it has format {version}, which needs a newer Tacwright")
    try:
        return Weights.model_validate(values)
    except ValidationError as error:
        first = error.errors()[0]
        raise _unusable(path, f"{'.'.join(map(str, first['loc']))}: {first['msg']}") from None


def _unusable(path: Path, cause: str) -> InputError:
    return InputError(f"{path}: {cause}. Run `tacwright learn` again, or pass --no-learnt")
