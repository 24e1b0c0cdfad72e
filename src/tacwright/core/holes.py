"""A `sorry` in a text, and the edit that fills it."""

from dataclasses import dataclass

from tacwright.core.outcomes import Verdict


@dataclass(frozen=True, slots=True)
class Hole:
    command: int
    start: int
    stop: int
    """`start` and `stop` are bytes of the document's text."""
    line: int
    column: int
    is_term: bool
    declaration: str
    declaration_column: int | None
    """Where its command starts, if the hole is all of the declaration's proof."""
    goals: tuple[str, ...]
    """One for each goal that the `sorry` closes, as Lean prints it."""
    obstacle: Verdict | None
    """Set when there is nothing to search for."""


@dataclass(frozen=True, slots=True)
class Edit:
    """Replaces the bytes from `start` to `stop` by `before + tactics + after`."""

    start: int
    stop: int
    before: str
    tactics: str
    after: str

    @property
    def text(self) -> str:
        return self.before + self.tactics + self.after
