"""What is known of the functions that a goal is made of."""

from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class Law:
    """A lemma about a rare function in the goal or in a definition of the user's, or else one of
    the file's latest theorems."""

    name: str
    own: bool
    """Whether it is of this file."""
    subject: str
    """The rarest constant in the part of it that matches, or "" if no part does."""
    hidden: bool
    """Whether it matches only inside a definition."""
    strangeness: float
    """The total rarity of its constants that are neither in the goal nor in its definitions.
    One rare constant gives 4 to 8."""
    premises: int
    """Those that no hypothesis meets."""
    rewrites: bool
    """Whether `simp` can rewrite the match with it, and would not go on for ever."""
    backwards: bool
    """Whether the match is its right side."""
    simp: bool
    grind: bool
    """With `simp`, whether that tactic knows it already."""
    grindable: bool
    """Whether it is new to `grind`, which can find patterns in it."""
    behind: int
    """How many theorems follow it, if it is of this file."""
    unused: bool
    """Whether it is of this file, and no proof has used it yet."""


@dataclass(frozen=True, slots=True)
class Laws:
    laws: tuple[Law, ...] = ()
    bare: tuple[str, ...] = ()
    """The library's functions in the goal and its definitions that have hardly any lemmas."""
