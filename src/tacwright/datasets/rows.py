"""Streams the records of JSON Lines, JSON arrays, CSV and Parquet, plain or compressed with gzip.

The format is told by how the file starts. Its name only chooses the words of a complaint.
"""

import csv
import gzip
import io
import itertools
import json
import re
import shutil
import tempfile
import zlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO, TextIO, cast

from tacwright.core.errors import InputError
from tacwright.core.limits import RECORD_CHARACTERS
from tacwright.datasets.delimited import HEADING_WITHIN, Heading, find_heading, read_cells
from tacwright.datasets.files import opened

_CHUNK = 1 << 16
_PARQUET_BATCH = 256
_LONGEST_TOKEN = 16
"""Of JSON, strings apart: an error this near the end of a chunk may be the chunk's fault."""
_TOO_DEEP = "the JSON is nested too deeply, or has too long a number"
_TOO_LONG = f"it is longer than {RECORD_CHARACTERS:,} characters, the limit for a record"
_SOMETHING = re.compile(r"[^\s\ufeff]")
_SPREAD = re.compile(r'[\s\ufeff]*(\[\s*([{\]]|$)|\{[ \t]*\n\s*")')
"""The start of an array of objects, or of an object over several lines."""
_KINDS: dict[type, str] = {
    tuple: "an object",
    dict: "an object",
    list: "a list",
    str: "a string",
    bool: "true or false",
    int: "a number",
    float: "a number",
    type(None): "null",
}
# Objects become tuples of pairs, so that a key which comes twice can be noticed.
_DECODER = json.JSONDecoder(object_pairs_hook=tuple, parse_constant=lambda _: None)


@dataclass(frozen=True, slots=True)
class Row:
    number: int
    """Its line in JSON Lines, else its position among the records. Both count from 1."""
    place: str
    pairs: Sequence[tuple[str, object]]


@dataclass(frozen=True, slots=True)
class Malformed:
    id: object
    place: str
    cause: str


def read_rows(path: Path, wanted: Callable[[str], bool]) -> Iterator[Row | Malformed]:
    """Fields that are not `wanted` may come as None. A damaged rest of the file is one item."""
    number = 0
    with opened(path) as file:
        try:
            for item in _unpack(path, file, wanted):
                number += 1
                yield item
        except (OSError, EOFError, zlib.error, UnicodeError) as error:
            cause = f"the file is damaged or cut short ({str(error).strip()})"
            if not number:
                raise InputError(f"{path}: {cause}") from None
            yield Malformed(number + 1, f"{path}: after record {number}", cause)


def unreadable(identifier: object, file: Path, error: InputError) -> Malformed:
    """One file of a folder, from an error that starts with its name and perhaps a line."""
    line, _, cause = str(error).removeprefix(str(file)).partition(": ")
    return Malformed(identifier, f"{file}{line}", cause)


def kind_of(value: object) -> str:
    """A value's type, in JSON's words."""
    return _KINDS.get(type(value), type(value).__name__)


def _unpack(path: Path, file: BinaryIO, wanted: Callable[[str], bool]) -> Iterator[Row | Malformed]:
    with ExitStack() as stack:
        zipped = _peek(file).startswith(b"\x1f\x8b")
        if zipped:
            file = cast(BinaryIO, stack.enter_context(gzip.GzipFile(fileobj=file)))
        opening = _peek(file)
        if not opening.startswith(b"PAR1"):
            # Bytes that are not UTF-8 spoil only the field that they are in.
            text = io.TextIOWrapper(file, json.detect_encoding(opening), "surrogateescape")
            yield from _read_text(path, stack.enter_context(text), wanted)
            return
        if zipped or not file.seekable():
            # Parquet's index is at its end.
            packed, file = file, stack.enter_context(tempfile.TemporaryFile())
            shutil.copyfileobj(packed, file)
        yield from _read_parquet(path, file, wanted)


def _peek(file: BinaryIO) -> bytes:
    return cast(io.BufferedReader, file).peek(4)[:4]


def _read_parquet(path: Path, file: BinaryIO, wanted: Callable[[str], bool]) -> Iterator[Row]:
    import pyarrow
    import pyarrow.parquet

    try:
        table = pyarrow.parquet.ParquetFile(file, buffer_size=_CHUNK, pre_buffer=False)
        names = table.schema_arrow.names
        unread = [(name, None) for name in names if not wanted(name)]
        columns = [name for name in dict.fromkeys(names) if wanted(name)]
        number = 0
        for batch in table.iter_batches(_PARQUET_BATCH, columns=columns, use_threads=False):
            named = [(name, batch[i].to_pylist()) for i, name in enumerate(batch.schema.names)]
            for index in range(batch.num_rows):
                number += 1
                pairs = [(name, values[index]) for name, values in named]
                yield Row(number, f"{path}: row {number}", [*pairs, *unread])
    except pyarrow.ArrowException as error:
        raise OSError(str(error)) from None


def _read_text(
    path: Path, file: TextIO, wanted: Callable[[str], bool]
) -> Iterator[Row | Malformed]:
    # The first lines come one by one, so that a damaged gzip gives all that it still can.
    opening, words = [], ""
    while len(words) < 2 and (line := file.readline(_CHUNK)):
        opening.append(line)
        words += "".join(line.replace("\ufeff", "").split())[:2]
    start = "".join(opening)
    if _SPREAD.match(start):
        yield from _read_spread(path, _Cursor(start, file))
        return
    lines = _lines(io.StringIO(start), file)
    if words and not words.startswith(("{", "[")):
        ahead = list(itertools.islice(lines, HEADING_WITHIN))
        texts = [(line or "").lstrip("\ufeff") for line in ahead]
        before_json = itertools.takewhile(lambda text: not text.lstrip().startswith("{"), texts)
        if heading := find_heading(list(before_json), wanted):
            yield from _read_csv(path, itertools.chain(ahead[heading.line + 1 :], lines), heading)
            return
        if {".csv", ".tsv"}.intersection(map(str.lower, path.suffixes)):
            first = "".join(texts).strip().partition("\n")[0][:80]
            raise InputError(
                f"{path}: no row names a column that is read, such as `formal_statement`; "
                f"its first row is {first!r}"
            )
        lines = itertools.chain(ahead, lines)
    for number, whole in enumerate(lines, 1):
        place = f"{path}:{number}"
        if whole is None:
            yield Malformed(number, place, _TOO_LONG)
            continue
        if not (text := whole.lstrip("\ufeff").rstrip()):
            continue
        try:
            yield _row(_DECODER.decode(text), number, place)
        except json.JSONDecodeError as error:
            yield Malformed(number, place, f"not JSON: {error.msg} (character {error.pos + 1})")
        except (RecursionError, ValueError):
            yield Malformed(number, place, _TOO_DEEP)


def _read_csv(
    path: Path, lines: Iterator[str | None], heading: Heading
) -> Iterator[Row | Malformed]:
    def whole(line: str | None) -> str:
        if line is None:
            raise csv.Error(_TOO_LONG)
        return line

    for number, (line, found) in enumerate(read_cells(map(whole, lines), heading), 1):
        place = f"{path}:{line}"
        yield (
            Malformed(number, place, found) if isinstance(found, str) else Row(number, place, found)
        )


def _lines(start: TextIO, rest: TextIO) -> Iterator[str | None]:
    """None stands for a line that is too long, which is never held whole."""
    while line := start.readline() or rest.readline(_CHUNK):
        pieces, size = [line], len(line)
        while not line.endswith("\n") and (line := rest.readline(_CHUNK)):
            size += len(line)
            if size > RECORD_CHARACTERS + 1:
                break
            pieces.append(line)
        if size - line.endswith("\n") <= RECORD_CHARACTERS:
            yield "".join(pieces)
            continue
        yield None
        while line and not line.endswith("\n"):
            line = rest.readline(_CHUNK)


def _row(value: object, number: int, place: str) -> Row | Malformed:
    if isinstance(value, tuple):
        return Row(number, place, value)
    return Malformed(number, place, f"a record must be an object, not {kind_of(value)}")


class _Cursor:
    """A position in JSON that is too long to hold."""

    def __init__(self, opening: str, file: TextIO) -> None:
        self._text, self._position, self._file = opening, 0, file
        self.line = 1

    def upcoming(self) -> str:
        """Moves to the next character that is not blank, and returns it; at the end, nothing."""
        while (found := _SOMETHING.search(self._text, self._position)) is None:
            self._move(len(self._text))
            if not self._extend():
                return ""
        self._move(found.start())
        return found[0]

    def take(self, mark: str) -> bool:
        if found := self.upcoming() == mark:
            self._position += 1
        return found

    def value(self) -> object:
        while True:
            try:
                value, end = _DECODER.raw_decode(self._text, self._position)
            except json.JSONDecodeError as error:
                cut = error.pos > len(self._text) - _LONGEST_TOKEN or "Unterminated" in error.msg
                if not (cut and self._extend()):
                    self._move(error.pos)
                    raise
            else:
                if end < len(self._text) - _LONGEST_TOKEN or not self._extend():
                    if end - self._position > RECORD_CHARACTERS:
                        raise InputError(_TOO_LONG)
                    self._move(end)
                    return value

    def _move(self, position: int) -> None:
        self.line += self._text.count("\n", self._position, position)
        self._position = position

    def _extend(self) -> bool:
        if len(self._text) - self._position > RECORD_CHARACTERS + _LONGEST_TOKEN:
            raise InputError(_TOO_LONG)
        # Doubling keeps the work on one huge record linear.
        more = self._file.read(max(_CHUNK, len(self._text) - self._position))
        if more:
            self._text, self._position = self._text[self._position :] + more, 0
        return bool(more)


def _read_spread(path: Path, cursor: _Cursor) -> Iterator[Row | Malformed]:
    """Records in arrays, or one after another, wherever the lines break."""
    number, in_array = 1, False
    try:
        while cursor.upcoming():
            if cursor.take("]" if in_array else "["):
                in_array = not in_array
                continue
            place = f"{path}:{cursor.line}: record {number}"
            yield _row(cursor.value(), number, place)
            number += 1
            cursor.take(",")
        if not in_array:
            return
        cause = "the file ends before the array does"
    except json.JSONDecodeError as error:
        cause = f"not JSON: {error.msg}; nothing after it can be read"
    except InputError as error:
        cause = f"{error}; nothing after it can be read"
    except UnicodeError:
        raise
    except (RecursionError, ValueError):
        cause = f"{_TOO_DEEP}; nothing after it can be read"
    yield Malformed(number, f"{path}:{cursor.line}: record {number}", cause)
