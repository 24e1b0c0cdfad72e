"""Reads proofs to verify: the records of any file that `rows` can read, or Lean files."""

import itertools
import os
from collections.abc import Awaitable, Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TypeGuard, TypeVar

from tacwright.core.errors import InputError
from tacwright.core.joining import join, posed
from tacwright.core.limits import PROOF_CHARACTERS
from tacwright.core.outcomes import Outcome, Verdict
from tacwright.core.problem import Problem
from tacwright.core.text import mask
from tacwright.datasets.declarations import declarations
from tacwright.datasets.fields import (
    HEADERS,
    IDS,
    OTHER_STATEMENTS,
    REPLIES,
    STATEMENTS,
    Fields,
    as_json,
    as_mapping,
    checked_text,
    usual_spelling,
)
from tacwright.datasets.files import lean_files_in, read_lean
from tacwright.datasets.layouts import require_imports_once
from tacwright.datasets.rows import Malformed, Row, kind_of, read_rows, unreadable
from tacwright.lean.header import import_header, normalize
from tacwright.models.replies import proofs_in

__all__ = [
    "Malformed",
    "Record",
    "given_rows",
    "judge",
    "last_word",
    "not_empty",
    "parse_record",
    "parse_records",
    "read_records",
]

T = TypeVar("T")

_ANY_STATEMENT = (*STATEMENTS, *OTHER_STATEMENTS)
_WHOLE_REPLIES = (*REPLIES, "full_code", "proof", "code")
"""Where a model's reply is looked for, in order, once the user has said that there is one."""
_FIELDS = (*IDS, "origin_problem_id", *HEADERS, *_ANY_STATEMENT, *_WHOLE_REPLIES, "proof_metadata")


@dataclass(frozen=True, slots=True)
class Record:
    """A text to audit, in two parts: what is trusted to run, and what is not."""

    id: object
    place: str
    trusted: str
    untrusted: str
    is_proof: bool
    """Whether `trusted` ends with a statement of which `untrusted` is the proof."""
    relaid: tuple[str, ...] = ()
    """Other readings of the proof, which are tried in turn if Lean rejects the first."""
    source: Path | None = None
    """One of a folder's files, which has its own module name and options."""
    problem: str | None = None
    """What it has in common with other attempts at its problem, if it has an id."""


async def judge(record: Record, audit: Callable[[Record], Awaitable[Verdict]]) -> Verdict:
    """Only Lean can tell which reading was meant. If all fail, the first one's fault is told."""
    first, seconds = None, 0.0
    for reading in (record.untrusted, *record.relaid):
        verdict = await audit(replace(record, untrusted=reading, relaid=()))
        first, seconds = first or verdict, seconds + verdict.seconds
        if verdict.outcome is not Outcome.REJECTED:
            return replace(verdict, seconds=seconds)
    return replace(first or verdict, seconds=seconds)


def read_records(path: Path, *, replies: bool = False) -> Iterator[Record | Malformed]:
    """A record with no `id` gets its line, or in an array or a table its position.

    With `replies`, what stands for the proof is a model's whole reply. A file that cannot be used
    at all is refused by this call, before any item is asked for.
    """
    if replies and (path.suffix.lower() == ".lean" or os.path.isdir(path)):  # noqa: PTH112
        raise InputError(f"{path}: --replies needs records, each with a statement and a reply")
    if os.path.isdir(path):  # noqa: PTH112 (Path's can raise)
        return not_empty(_from_folder(path), f"{path}: the folder has no .lean files to check")
    if path.suffix.lower() == ".lean":
        return iter([Record(str(path), str(path), read_lean(path), "", is_proof=False)])
    rows = read_rows(path, lambda key: usual_spelling(key) in _FIELDS)
    records = (_with_json_id(record) for row in rows for record in _from_row(row, replies))
    return not_empty(records, f"{path}: it has no records")


def not_empty(items: Iterator[T], complaint: str) -> Iterator[T]:
    first = next(items, None)
    if first is None:
        raise InputError(complaint)
    return itertools.chain([first], items)


def given_rows(records: Iterable[object]) -> Iterator[Row | Malformed]:
    """Of mappings that come from Python and not from a file."""
    return (_as_row(one, number, f"record {number}") for number, one in enumerate(records, 1))


def parse_records(
    records: Iterable[object], *, replies: bool = False
) -> Iterator[Record | Malformed]:
    """Of mappings. One whose field holds several replies gives a record for each."""
    return (record for row in given_rows(records) for record in _from_row(row, replies))


def parse_record(fields: object, number: int, place: str) -> Record | Malformed:
    """A mapping with a statement and either a `proof` or one whole `reply`; or with `code`."""
    record, *others = _from_row(_as_row(fields, number, place), replies=False)
    return Malformed(record.id, place, "it has several replies; give one") if others else record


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
        if not _has_only_imports(normalize(text)):
            yield Record(str(file), str(file), text, "", is_proof=False, source=file)


def _with_json_id(record: Record | Malformed) -> Record | Malformed:
    try:
        return replace(record, id=as_json(record.id))
    except RecursionError:
        return Malformed(None, record.place, "`id` is nested too deeply")


def _from_row(row: Row | Malformed, replies: bool) -> Sequence[Record | Malformed]:
    if isinstance(row, Malformed):
        return [row]
    fields = Fields(row)
    identifier: object = row.number
    try:
        given = next((value for name in IDS if (value := fields.value(name)) is not None), None)
        identifier = row.number if given is None else given
        # Goedel-Prover-V2 gives each sample an id of its own.
        problem = fields.label("origin_problem_id") or (None if given is None else str(given))
        blank = Record(identifier, row.place, "", "", is_proof=True, problem=problem)
        return _records(blank, fields, replies)
    except InputError as error:
        return [Malformed(identifier, row.place, str(error))]
    except RecursionError:
        return [Malformed(None, row.place, "`id` is nested too deeply")]


def _records(blank: Record, fields: Fields, replies: bool) -> list[Record]:
    if not replies and (code := fields.text("code", PROOF_CHARACTERS)) is not None:
        return _from_code(blank, fields, code)
    field = next((name for name in _ANY_STATEMENT if fields.value(name) is not None), STATEMENTS[0])
    statement, proof = fields.statement(field), None if replies else _proof(fields)
    said = _replies(fields, replies) if proof is None else []
    if proof is None and not said and any(map(fields.is_empty_cell, ("proof", *REPLIES))):
        proof = ""
    if statement is None or (proof is None and not said):
        wanted = "`reply`" if replies else "`proof`"
        parts = {"`formal_statement`": statement is None, wanted: proof is None and not said}
        missing = " or ".join(name for name, is_missing in parts.items() if is_missing)
        raise InputError(f"it has no {missing}{'' if replies else _advice(fields)}")
    header = _header_before(statement, field, fields)
    if proof is not None:
        return [_joined(blank, header, statement, [proof])]
    return _from_replies(blank, header, statement, said)


def _from_code(blank: Record, fields: Fields, code: str) -> list[Record]:
    """Passing `code` alone would seem to vouch for a statement that was never looked at."""
    for clash in ("formal_statement", "proof"):
        if fields.value(clash) is not None:
            raise InputError(f"it has both `code` and `{clash}`; give one or the other")
    for name in _ANY_STATEMENT:
        if (statement := fields.statement(name) or "").strip():
            if not any(declarations(statement)):
                raise InputError(
                    f"it has both `code` and `{name}`, which has no declaration to hold the code "
                    "to; give one or the other"
                )
            return _from_replies(blank, _header_before(statement, name, fields), statement, [code])
    # The whole text may well have its header in it. Were nothing left, the header would be
    # taken for a user's file, and would pass by its own declarations.
    header = _header(fields, ["header"])
    code = code.removeprefix(header) or "\n"
    return [replace(blank, trusted=header, untrusted=code, is_proof=False)]


def _from_replies(blank: Record, header: str, statement: str, said: list[str]) -> list[Record]:
    last = next(reversed(list(declarations(statement))), None)
    before, stated = (statement[: last.start], last.statement) if last else ("", posed(statement))
    problem = Problem("", header + before, stated, last.name if last else "")
    # Only the tactics are taken from a reply, so it cannot alter what it has to prove.
    readings = ([f"\n{tactics}" for tactics in proofs_in(reply, problem)] for reply in said)
    return [_joined(blank, header, before + stated, proofs) for proofs in readings]


def _header(fields: Fields, names: Iterable[str]) -> str:
    header = next(filter(None, map(fields.text, names)), "")
    return header if not header or header.endswith("\n") else header + "\n"


def _header_before(statement: str, field: str, fields: Fields) -> str:
    header = _header(fields, HEADERS)
    # Lean reads on from a header of imports alone to those of the statement.
    is_continued = _has_only_imports(header) and not statement.lstrip().startswith(header.strip())
    if is_continued or not import_header(statement):
        return header
    require_imports_once(header, statement, field)
    return ""


def _has_only_imports(text: str) -> bool:
    return mask(text).code.split() == import_header(text).split()


def _joined(blank: Record, header: str, statement: str, proofs: list[str]) -> Record:
    joined = [join(statement, proof) for proof in proofs]
    first, *others = (reading for one in joined for reading in one.readings)
    trusted = header + joined[0].statement
    return replace(blank, trusted=trusted, untrusted=first, relaid=tuple(others))


def _proof(fields: Fields) -> str | None:
    """miniCTX keeps each theorem's own proof among its metadata."""
    proof = fields.text("proof", PROOF_CHARACTERS)
    kept = as_mapping(fields.value("proof_metadata")).get("proof")
    if proof is None and kept is not None and fields.value("reply") is None:
        return checked_text("proofMetadata.proof", kept, PROOF_CHARACTERS)
    return proof


def _replies(fields: Fields, asked_for: bool) -> list[str]:
    """Unasked, only fields that can mean nothing else are read. Goedel-Prover-V2 has two."""
    names = _WHOLE_REPLIES if asked_for else ("reply", "full_code", "model_output")
    name = next((name for name in names if fields.value(name) is not None), None)
    if name is None:
        return []
    value = fields.value(name)
    samples = value if isinstance(value, list) and not _is_chat(value) else [value]
    texts = ("" if one is None else last_word(one) for one in samples)
    # A problem that got no sample is unproved, and stays among the problems.
    return [checked_text(name, text, PROOF_CHARACTERS) for text in texts] or [""]


def _is_chat(value: object) -> TypeGuard[list[object]]:
    return isinstance(value, list) and bool(value) and all("role" in as_mapping(m) for m in value)


def last_word(sample: object) -> object:
    """Of a chat, what the assistant said last. Anything else is returned as it is."""
    messages = [sample] if "role" in as_mapping(sample) else sample
    if not _is_chat(messages):
        return sample
    own = [message for message in map(as_mapping, messages) if message["role"] == "assistant"]
    content = (own[-1].get("content") if own else None) or ""
    if isinstance(content, list):
        return "".join(str(as_mapping(part).get("text") or "") for part in content)
    return content


def _advice(fields: Fields) -> str:
    name = next((name for name in REPLIES if name in fields.names), None)
    return ", and no `code`" + (f"; to read `{name}` as a reply, pass --replies" if name else "")
