"""The places and declarations that `prove` is pointed at."""

import os
import re
from dataclasses import dataclass
from pathlib import Path

from tacwright.core.errors import InputError

_PLACE = re.compile(r"(.+\.lean):(\d{1,9})(?::(\d{1,9}))?:?", re.DOTALL)


@dataclass(frozen=True, slots=True)
class Place:
    line: int
    column: int | None = None

    def __str__(self) -> str:
        return f"{self.line}" + (f":{self.column}" if self.column is not None else "")


@dataclass(frozen=True, slots=True)
class Span:
    """The lines of one command, and the places of its holes."""

    first: int
    last: int
    holes: tuple[Place, ...] = ()


@dataclass(frozen=True, slots=True)
class Selection:
    """With neither `places` nor `declarations`, it takes everything."""

    places: tuple[Place, ...] = ()
    declarations: tuple[str, ...] = ()

    def __bool__(self) -> bool:
        return bool(self.places or self.declarations)

    def takes(self, declaration: str, own: Place, command: Span) -> bool:
        is_named = any(is_named_by(declaration, name) for name in self.declarations)
        is_placed = any(own in (_meant(place, command) or [own]) for place in self.within(command))
        return (is_named or not self.declarations) and (is_placed or not self.places)

    def within(self, command: Span) -> list[Place]:
        return [place for place in self.places if command.first <= place.line <= command.last]


def is_named_by(declaration: str, name: str) -> bool:
    """With or without its namespace. The helpers of a `where` or `let rec` count as its own."""
    return f".{name}." in f".{declaration}." and (
        f".{declaration}".endswith(f".{name}") or declaration.startswith(f"{name}.")
    )


def split_place(given: Path) -> tuple[Path, Place | None]:
    """`A.lean:12` or `A.lean:12:4`, unless that is the name of a file."""
    found = _PLACE.fullmatch(str(given))
    if not found or os.path.lexists(given):
        return given, None
    if not int(found[2]):
        raise InputError(f"{given}: lines count from 1")
    return Path(found[1]), Place(int(found[2]), int(found[3]) if found[3] else None)


def _meant(place: Place, command: Span) -> list[Place]:
    """The holes on its line, or the nearest of them to its column. None means the whole command."""
    on_line = [hole for hole in command.holes if hole.line == place.line]
    if (column := place.column) is None or not on_line:
        return on_line
    started = [hole for hole in on_line if (hole.column or 0) <= column]
    return started[-1:] or on_line[:1]
