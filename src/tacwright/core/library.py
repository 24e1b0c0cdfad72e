"""What can be looked up around a goal, for a reader who sees neither the project nor Lean."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol


@dataclass(frozen=True, slots=True)
class FoundLemma:
    name: str
    """The shortest that means it there."""
    statement: str
    module: str | None
    """None if it is in the file itself."""
    deprecated: bool
    sorried: bool


@dataclass(frozen=True, slots=True)
class Scope:
    version: str = ""
    """Lean's."""
    commands: tuple[str, ...] = ()
    """The imports, the namespace, what is open, the variables and the file's notation."""
    missing: tuple[str, ...] = ()
    """Those of the tactics that were asked about which Lean does not know here."""


class Library(Protocol):
    """Sees only what precedes the problem. Where the worker lacks a part, it finds less."""

    def declaration(self) -> str | None:
        """The text around the hole, which is marked, unless the hole is all of the proof."""

    async def scope(self, tactics: Sequence[str]) -> Scope: ...

    async def statements(self, names: Sequence[str]) -> list[FoundLemma]:
        """Of those among the full names that exist."""

    async def sources(self, names: Sequence[str]) -> list[str | None]:
        """For each full name, its declaration as it is written, if it is in this file."""

    async def names_near(self, name: str, count: int) -> list[FoundLemma]:
        """Lemmas and definitions with a name like it, the likest first."""
