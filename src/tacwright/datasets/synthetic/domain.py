"""What the domains have in common."""

from dataclasses import dataclass
from random import Random
from typing import Protocol


@dataclass(frozen=True, slots=True)
class Derivation:
    """A goal, the tactic that works on it, and the proofs of the goals that this leaves."""

    goal: str
    tactic: str
    children: tuple["Derivation", ...] = ()


class Domain(Protocol):
    @property
    def header(self) -> str:
        """Its rules hold of an opaque structure, so they need no axiom and nothing computes."""

    @property
    def binders(self) -> str:
        """Of each statement."""

    def draw(self, depth: int, family: int, random: Random) -> Derivation | None:
        """None if this try came to nothing."""


def term(start: str, word: str) -> str:
    return ".".join([start, *word])
