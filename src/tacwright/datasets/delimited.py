"""Reads CSV as spreadsheets and data frames write it: with commas, semicolons or tabs."""

import csv
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass

from tacwright.core.limits import RECORD_CHARACTERS

HEADING_WITHIN = 20
"""Lines. A title or a note may stand above the row that names the columns."""
_DELIMITERS = ",;\t|"


class EmptyCell:
    """CSV cannot tell a text that is empty from one that is missing."""


@dataclass(frozen=True, slots=True)
class Heading:
    line: int
    """Counted from 0."""
    delimiter: str
    columns: tuple[str, ...]
    is_spaced: bool
    """Whether a space follows each delimiter, and so is no part of the next cell."""


def find_heading(lines: Sequence[str], wanted: Callable[[str], bool]) -> Heading | None:
    """The first of the lines that name the most of the wanted columns."""
    best, most = None, 0
    for number, line in enumerate(lines):
        for delimiter in _DELIMITERS:
            with suppress(csv.Error):
                reader = csv.reader([line], delimiter=delimiter, skipinitialspace=True)
                cells = tuple(cell.strip() for cell in next(reader, []))
                if (known := sum(map(wanted, cells))) > most:
                    is_spaced = line.count(delimiter) == line.count(f"{delimiter} ") > 0
                    best, most = Heading(number, delimiter, cells, is_spaced), known
    return best


def read_cells(
    lines: Iterable[str], heading: Heading
) -> Iterator[tuple[int, list[tuple[str, object]] | str]]:
    """For each row below the heading: its first line, and its fields or what is wrong with it."""
    csv.field_size_limit(max(csv.field_size_limit(), RECORD_CHARACTERS))
    reader = csv.reader(
        lines, delimiter=heading.delimiter, skipinitialspace=heading.is_spaced, strict=True
    )
    columns = heading.columns
    while True:
        line = heading.line + reader.line_num + 2
        try:
            cells = next(reader)
        except StopIteration:
            return
        except csv.Error as error:
            # With a quote out of place, the rest would be cut into rows at the wrong lines.
            yield line, f"not CSV: {error}; nothing after it can be read"
            return
        plain = tuple(cell.lstrip("\ufeff").strip() for cell in cells)
        if not any(plain) or plain == columns:
            continue
        # A delimiter that was not quoted would silently cut a statement short.
        if any(plain[len(columns) :]):
            counts = f"it has {len(cells)} cells, and the heading {len(columns)}"
            yield line, f"{counts}; put a text that has {heading.delimiter!r} in double quotes"
            continue
        pairs = zip(columns, cells, strict=False)
        yield line, [(name, cell if cell.strip() else EmptyCell()) for name, cell in pairs if name]
