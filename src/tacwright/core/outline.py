"""The structure of a command's proofs. Places are bytes of its document's text."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

Role = Literal["value", "block", "tactic", "arm", "argument", "term", "name"]
"""A value is all that follows a statement. A block is a sequence of tactics, and an arm one
alternative of `induction`, `cases` or `match`. An argument stands in the list of `simp` or `rw`."""


@dataclass(frozen=True, slots=True)
class ProofPart:
    role: Role
    kind: str
    """The last part of the name that Lean's parser has for it, such as `app` or `cdot`."""
    start: int
    stop: int
    children: tuple["ProofPart", ...]

    def descendants(self) -> Iterator["ProofPart"]:
        for child in self.children:
            yield child
            yield from child.descendants()


@dataclass(frozen=True, slots=True)
class Fault:
    """An error, with all of the text that Lean underlines."""

    start: int
    stop: int
    text: str


@dataclass(frozen=True, slots=True)
class Outline:
    parses: bool
    nodes: tuple[ProofPart, ...]
    errors: tuple[Fault, ...]

    def around(self, start: int, stop: int) -> list[ProofPart]:
        """The parts that hold those bytes, the outermost first."""
        path, parts = list[ProofPart](), self.nodes
        while found := next((p for p in parts if p.start <= start and stop <= p.stop), None):
            path.append(found)
            parts = found.children
        return path
