"""Reads proofs to verify: JSON Lines, or one Lean file."""

import itertools
import json
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

from tacwright.core.errors import InputError
from tacwright.datasets.files import not_utf8, opened, read_text

_TEXT_FIELDS = ("header", "formal_statement", "proof", "code")
_PLACEHOLDER = re.compile(r"(:=(?:\s*by)?)\s+sorry\s*\Z")
"""Many benchmarks end a statement with a `sorry`, whose place the proof is meant to take."""


@dataclass(frozen=True, slots=True)
class Record:
    """A text to audit, in two parts: what is trusted to run, and what is not."""

    id: object
    place: str
    trusted: str
    untrusted: str
    is_proof: bool
    """Whether `trusted` ends with a statement of which `untrusted` is the proof."""


@dataclass(frozen=True, slots=True)
class Malformed:
    id: object
    place: str
    cause: str


def read_records(path: Path) -> Iterator[Record | Malformed]:
    """One item for each line that is not blank. A record with no `id` gets its line number.

    A file that cannot be used at all is refused by this call, before any item is asked for.
    """
    if path.suffix == ".lean":
        return iter([Record(str(path), str(path), read_text(path), "", is_proof=False)])
    records = _read_lines(path)
    first = next(records, None)
    if first is None:
        raise InputError(f"{path}: it has no records")
    return itertools.chain([first], records)


def _read_lines(path: Path) -> Iterator[Record | Malformed]:
    with opened(path) as file:
        for number, line in enumerate(file, 1):
            if number == 1:
                _check_opening(path, line)
            line = line.removeprefix(b"\xef\xbb\xbf")
            if line.strip():
                yield _parse_line(line, number, f"{path}:{number}")


def _check_opening(path: Path, line: bytes) -> None:
    """Refuses at once a file in which every line would be malformed for one reason."""
    if line.startswith((b"\xff\xfe", b"\xfe\xff")):
        read_text(path)
    if line.startswith(b"\x1f\x8b"):
        raise InputError(f"{path}: it is compressed with gzip; unpack it first")
    if line.removeprefix(b"\xef\xbb\xbf").strip() in (b"[", b"{"):
        raise InputError(f"{path}:1: this is JSON over several lines; put one record on each line")


def _parse_line(line: bytes, number: int, place: str) -> Record | Malformed:
    try:
        return parse_record(json.loads(line.decode("utf-8"), parse_constant=str), number, place)
    except UnicodeDecodeError as error:
        return Malformed(number, place, not_utf8(error))
    except json.JSONDecodeError as error:
        return Malformed(number, place, f"not JSON: {error.msg} (character {error.pos + 1})")
    except (RecursionError, ValueError):
        return Malformed(number, place, "the JSON is nested too deeply, or has too long a number")


def parse_record(fields: object, number: int, place: str) -> Record | Malformed:
    if not isinstance(fields, Mapping):
        return Malformed(number, place, f"a record must be an object, not {type(fields).__name__}")
    identifier = fields.get("id", number)
    texts = {name: fields[name] for name in _TEXT_FIELDS if fields.get(name) is not None}
    if cause := _fault(texts):
        return Malformed(identifier, place, cause)
    header = texts.get("header", "")
    if header and not header.endswith("\n"):
        header += "\n"
    if "proof" not in texts:
        # The whole text may well have its header in it. Were nothing left, the header would be
        # taken for a user's file, and would pass by its own declarations.
        code = texts["code"].removeprefix(header) or "\n"
        return Record(identifier, place, header, code, is_proof=False)
    statement, proof = _PLACEHOLDER.sub(r"\1", texts["formal_statement"]), texts["proof"]
    return Record(identifier, place, header + statement, _set_off(statement, proof), True)


def _fault(texts: Mapping[str, object]) -> str | None:
    for name, text in texts.items():
        if not isinstance(text, str):
            return f"`{name}` must be a string, not {type(text).__name__}"
        if re.search("[\0\ud800-\udfff]", text):
            return f"`{name}` has a NUL or half of a surrogate pair"
    if "code" in texts:
        # Passing `code` alone would seem to vouch for a statement that was never looked at.
        clash = texts.keys() & {"formal_statement", "proof"}
        return f"it has both `code` and `{min(clash)}`; give one or the other" if clash else None
    missing = [f"`{name}`" for name in ("formal_statement", "proof") if name not in texts]
    return f"it has no {' or '.join(missing)}, and no `code`" if missing else None


def _set_off(statement: str, proof: str) -> str:
    """A proof that would run into `by` gets a line of its own, indented as its later lines are."""
    if not statement.endswith("by") or not proof or proof[0].isspace():
        return proof
    later = [line for line in proof.split("\n")[1:] if line.strip()]
    margin = min((len(line) - len(line.lstrip()) for line in later), default=0)
    # Lean ends a declaration at a tactic in column 0.
    return "\n" + " " * margin + proof if margin else ("\n" + proof).replace("\n", "\n  ")
