"""A statement with its context."""

from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True, slots=True)
class InPlace:
    """A `sorry` in a file. The file is the problem's header, `before`, the `sorry` and `after`."""

    before: str
    after: str
    is_whole: bool = False
    """Whether the `sorry` is all of its declaration's proof."""
    record: str = ""
    """SorryDB's record of it, as JSON, which its results repeat."""


@dataclass(frozen=True, slots=True)
class Problem:
    """`header + statement` is Lean text that lacks only the tactics of a proof."""

    id: str
    header: str
    """All that precedes the statement, imports first. It is empty or ends with a newline."""
    statement: str
    """One declaration, ending in `:= by`."""
    name: str = ""
    """The declaration's name as written; empty if it has none."""
    split: str | None = None
    informal: str = ""
    """The statement in prose, without comment marks."""
    source: Path | None = None
    """The Lean file that it comes from, whose module name and options then apply."""
    hole: InPlace | None = None
    """Set if a proof takes the place of a `sorry`. Within a proof, `statement` then ends there."""
