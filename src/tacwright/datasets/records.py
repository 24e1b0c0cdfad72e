"""Reads proofs to verify: the records of any file that `rows` can read, or Lean files."""

import itertools
import math
import os
import re
from collections.abc import Awaitable, Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TypeVar

from tacwright.core.errors import InputError
from tacwright.core.limits import PROOF_CHARACTERS
from tacwright.core.outcomes import Outcome, Verdict
from tacwright.datasets.declarations import mask
from tacwright.datasets.fields import Fields, usual_spelling
from tacwright.datasets.files import lean_files_in, read_lean
from tacwright.datasets.rows import Malformed, Row, kind_of, read_rows, unreadable
from tacwright.lean.header import import_header, normalize

__all__ = [
    "Malformed",
    "Record",
    "given_rows",
    "judge",
    "not_empty",
    "parse_record",
    "read_records",
]

T = TypeVar("T")

_FIELDS = ("id", "header", "formal_statement", "statement", "proof", "code")
_PLACEHOLDER = re.compile(r":=(\s*by)?\s+sorry\s*\Z")
"""Many benchmarks end a statement with a `sorry`, whose place the proof is meant to take."""
_OWN_BY = re.compile(r"\s*by(?![\w'.])")


@dataclass(frozen=True, slots=True)
class Record:
    """A text to audit, in two parts: what is trusted to run, and what is not."""

    id: object
    place: str
    trusted: str
    untrusted: str
    is_proof: bool
    """Whether `trusted` ends with a statement of which `untrusted` is the proof."""
    relaid: str | None = None
    """The proof in a second layout, if its indentation can be read in two ways."""
    source: Path | None = None
    """One of a folder's files, which has its own module name and options."""


async def judge(record: Record, audit: Callable[[Record], Awaitable[Verdict]]) -> Verdict:
    """Only Lean can tell which layout was meant. If both fail, the first one's fault is told."""
    verdict = await audit(record)
    if record.relaid is None or verdict.outcome is not Outcome.REJECTED:
        return verdict
    second = await audit(replace(record, untrusted=record.relaid, relaid=None))
    told = verdict if second.outcome is Outcome.REJECTED else second
    return replace(told, seconds=verdict.seconds + second.seconds)


def read_records(path: Path) -> Iterator[Record | Malformed]:
    """A record with no `id` gets its line, or in an array or a table its position.

    A file that cannot be used at all is refused by this call, before any item is asked for.
    """
    if os.path.isdir(path):  # noqa: PTH112 (Path's can raise)
        return not_empty(_from_folder(path), f"{path}: the folder has no .lean files to check")
    if path.suffix.lower() == ".lean":
        return iter([Record(str(path), str(path), read_lean(path), "", is_proof=False)])
    rows = read_rows(path, lambda key: usual_spelling(key) in _FIELDS)
    return not_empty(map(_from_file, rows), f"{path}: it has no records")


def not_empty(items: Iterator[T], complaint: str) -> Iterator[T]:
    first = next(items, None)
    if first is None:
        raise InputError(complaint)
    return itertools.chain([first], items)


def given_rows(records: Iterable[object]) -> Iterator[Row | Malformed]:
    """Of mappings that come from Python and not from a file."""
    return (_as_row(one, number, f"record {number}") for number, one in enumerate(records, 1))


def parse_record(fields: object, number: int, place: str) -> Record | Malformed:
    return _from_row(_as_row(fields, number, place))


def _as_row(fields: object, number: int, place: str) -> Row | Malformed:
    if not isinstance(fields, Mapping):
        return Malformed(number, place, f"a record must be an object, not {kind_of(fields)}")
    return Row(number, place, [(str(key), value) for key, value in fields.items()])


def _from_folder(folder: Path) -> Iterator[Record | Malformed]:
    """A file of imports alone, such as a library's root, claims nothing."""
    for file in lean_files_in(folder):
        try:
            text = read_lean(file)
        except InputError as error:
            yield unreadable(str(file), file, error)
            continue
        plain = normalize(text)
        if mask(plain).code.split() != import_header(plain).split():
            yield Record(str(file), str(file), text, "", is_proof=False, source=file)


def _from_file(row: Row | Malformed) -> Record | Malformed:
    record = _from_row(row)
    try:
        return replace(record, id=_as_json(record.id))
    except RecursionError:
        return Malformed(None, record.place, "`id` is nested too deeply")


def _as_json(value: object) -> object:
    """A row has its objects as pairs, and Parquet has kinds of value that JSON has not."""
    if isinstance(value, tuple | dict):
        return {str(key): _as_json(inner) for key, inner in dict(value).items()}
    if isinstance(value, list):
        return [_as_json(inner) for inner in value]
    is_number = isinstance(value, int) or (isinstance(value, float) and math.isfinite(value))
    return value if is_number or value is None else str(value)


def _from_row(row: Row | Malformed) -> Record | Malformed:
    if isinstance(row, Malformed):
        return row
    fields = Fields(row)
    identifier: object = row.number
    try:
        if (given := fields.value("id")) is not None:
            identifier = given
        return _record(identifier, row.place, fields)
    except InputError as error:
        return Malformed(identifier, row.place, str(error))


def _record(identifier: object, place: str, fields: Fields) -> Record:
    header, statement = fields.exact("header") or "", fields.exact("formal_statement")
    proof, code = (fields.exact(name, PROOF_CHARACTERS) for name in ("proof", "code"))
    if header and not header.endswith("\n"):
        header += "\n"
    if code is not None:
        # Passing `code` alone would seem to vouch for a statement that was never looked at.
        if statement is not None or proof is not None:
            clash = "proof" if statement is None else "formal_statement"
            raise InputError(f"it has both `code` and `{clash}`; give one or the other")
        # The whole text may well have its header in it. Were nothing left, the header would be
        # taken for a user's file, and would pass by its own declarations.
        return Record(identifier, place, header, code.removeprefix(header) or "\n", is_proof=False)
    if statement is None:
        statement = fields.exact("statement")
    if statement is None or proof is None:
        parts = {"`formal_statement`": statement, "`proof`": proof}
        missing = " or ".join(name for name, text in parts.items() if text is None)
        raise InputError(f"it has no {missing}, and no `code`")
    statement = _PLACEHOLDER.sub(":=" if _OWN_BY.match(proof) else r":=\1", statement)
    layout, relaid = _layouts(statement, proof)
    return Record(identifier, place, header + statement, layout, True, relaid)


def _layouts(statement: str, proof: str) -> tuple[str, str | None]:
    """A proof that would run into `by` gets a line of its own.

    If all its later lines are indented, either its first line was stripped, or they go on with it.
    """
    if not statement.endswith("by") or not proof or proof[0].isspace():
        return proof, None
    later = [line for line in proof.split("\n")[1:] if line.strip()]
    margin = min((len(line) - len(line.lstrip()) for line in later), default=0)
    # Lean ends a declaration at a tactic in column 0.
    shifted = ("\n" + proof).replace("\n", "\n  ")
    return ("\n" + " " * margin + proof, shifted) if margin else (shifted, None)
