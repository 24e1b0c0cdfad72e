"""A record's fields, however their names are spelt."""

import math
import re
from collections.abc import Mapping
from functools import lru_cache

from tacwright.core.errors import InputError
from tacwright.core.limits import RECORD_CHARACTERS
from tacwright.datasets.delimited import EmptyCell
from tacwright.datasets.rows import Row, kind_of
from tacwright.lean.header import normalize

IDS = ("id", "problem_id", "name", "full_name", "theorem_name", "theorem_names")
STATEMENTS = ("formal_statement", "statement", "lean4_statement")
OTHER_STATEMENTS = ("lean4_code", "theorem_statement", "autoformalization")
"""Goedel-Prover-V2's, miniCTX's and FormalMATH's. Each counts only without those above."""
HEADERS = ("header", "src_header", "src_context")
REPLIES = (
    *("reply", "model_output", "completion", "response", "output", "generation"),
    *("replies", "completions", "responses", "outputs", "generations", "answers"),
)
INFORMAL = (
    "informal_prefix",
    "natural_language_statement",
    "informal_statement",
    "informal_stmt",
    "nl_statement",
    "refined_statement",
)
_POINTER = ("file_path", "start", "end")
_HOLES = ("location", "before_hole", "after_hole")
_READ = (
    *_HOLES,
    *IDS,
    *STATEMENTS,
    *OTHER_STATEMENTS,
    "code",
    *HEADERS,
    *INFORMAL,
    *_POINTER,
    "split",
)
_PROOFS = (*REPLIES, "proof", "full_code", "proof_metadata", "origin_problem_id")
_SIGNS = ("url", "commit", "tags", "answer", "tactic", "state_before")
"""Fields that only tell layouts apart."""
_SPELT = {name.replace("_", ""): name for name in (*_READ, *_PROOFS, *_SIGNS)}


@lru_cache(maxsize=256)
def usual_spelling(key: str) -> str:
    squashed = re.sub(r"[\s\ufeff_-]", "", key).lower()
    return _SPELT.get(squashed, squashed)


def is_read(key: str) -> bool:
    """Whether a problem can depend on this field's value."""
    return usual_spelling(key) in _READ


def checked_text(name: str, value: object, most: int = RECORD_CHARACTERS) -> str:
    if isinstance(value, bytes):
        value = value.decode(errors="surrogateescape")
    if not isinstance(value, str):
        raise InputError(f"`{name}` must be a string, not {kind_of(value)}")
    if len(value) > most:
        raise InputError(f"`{name}` has {len(value):,} characters; the limit is {most:,}")
    if re.search("[\0\ud800-\udfff]", value):
        raise InputError(f"`{name}` has a NUL, or is not UTF-8; save the file as UTF-8")
    return value


def as_mapping(value: object) -> Mapping[str, object]:
    """JSON's objects come as pairs, and Parquet's and Python's as mappings. Others are empty."""
    if isinstance(value, tuple) and all(isinstance(p, tuple) and len(p) == 2 for p in value):
        return dict(value)
    return value if isinstance(value, Mapping) else {}


def as_json(value: object) -> object:
    """A row has its objects as pairs, and Parquet has kinds of value that JSON has not."""
    if isinstance(value, tuple | dict):
        return {str(key): as_json(inner) for key, inner in dict(value).items()}
    if isinstance(value, list):
        return [as_json(inner) for inner in value]
    is_number = isinstance(value, int) or (isinstance(value, float) and math.isfinite(value))
    return value if is_number or value is None else str(value)


class Fields:
    """A fault in one raises `InputError`."""

    def __init__(self, row: Row) -> None:
        self._values: dict[str, list[tuple[str, object]]] = {}
        for key, value in row.pairs:
            self._values.setdefault(usual_spelling(key), []).append((key, value))
        self.pairs = row.pairs
        self.names = self._values.keys()

    @property
    def written(self) -> list[str]:
        """Their names as the record has them."""
        return [given[0][0] for given in self._values.values()]

    @property
    def is_step(self) -> bool:
        """Whether it is one of several records, one for each tactic of a problem's proof."""
        return self.names >= {"tactic", "state_before"}

    @property
    def is_pointer(self) -> bool:
        """Whether it says where a theorem is, as LeanDojo's do, and not what it is."""
        return self.names >= set(_POINTER) and self.names.isdisjoint(STATEMENTS)

    def value(self, name: str) -> object:
        pairs = self._values.get(name, ())
        given = [pair for pair in pairs if not isinstance(pair[1], EmptyCell | None)]
        for key, value in given[1:]:
            if value != given[0][1]:
                raise InputError(f"`{given[0][0]}` and `{key}` are one field with two values")
        return given[0][1] if given else None

    def is_empty_cell(self, name: str) -> bool:
        return any(isinstance(value, EmptyCell) for _, value in self._values.get(name, ()))

    def exact(self, name: str, most: int = RECORD_CHARACTERS) -> str | None:
        value = self.value(name)
        return None if value is None else checked_text(name, value, most)

    def text(self, name: str, most: int = RECORD_CHARACTERS) -> str | None:
        """With no byte order mark, and LF for CRLF."""
        value = self.exact(name, most)
        return None if value is None else normalize(value)

    def label(self, name: str) -> str:
        """A short text that may be written as a whole number."""
        value = self.value(name)
        if type(value) is int or (isinstance(value, float) and value.is_integer()):
            return str(int(value))
        return (self.text(name) or "").strip()

    def statement(self, name: str) -> str | None:
        """FormalMATH's outputs keep the prompt, up to its open fence, in front of the statement."""
        text = self.text(name)
        return text.split("```lean4\n", 1)[-1] if text and name == "autoformalization" else text

    def identifier(self) -> str:
        return next(filter(None, map(self.label, IDS)), "")
