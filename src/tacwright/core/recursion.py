"""What induction needs to know of a goal: its stuck functions, its predicates and its loops."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True, slots=True)
class Field:
    name: str
    recursive: bool


@dataclass(frozen=True, slots=True)
class Constructor:
    name: str
    fields: tuple[Field, ...]


@dataclass(frozen=True, slots=True)
class Blocker:
    """A term whose constructor a `match` must know, in the goal or just inside a definition."""

    term: str
    is_variable: bool
    blocked: int
    """How many calls and `match`es wait for it."""
    recursions: int
    """How many of those are calls of recursive functions."""
    own: bool
    """Whether any of them is the user's."""
    constructors: tuple[Constructor, ...]


@dataclass(frozen=True, slots=True)
class Recursor:
    """A way to induct on a variable of a mutual or nested type."""

    variable: str
    name: str
    generalizing: tuple[str, ...]
    motives: tuple[tuple[str, str], ...]
    """What to claim of each other type of the group, by the motive's name."""


@dataclass(frozen=True, slots=True)
class Predicate:
    """An inductive predicate of the user's."""

    name: str
    constructors: tuple[str, ...]
    computed: tuple[str, ...]
    """Those with an index such as `u ++ v` in their conclusion, which goals seldom match as it
    is, and whose premises fix all of their variables."""


@dataclass(frozen=True, slots=True)
class Evidence:
    """A hypothesis that is an inductive predicate."""

    name: str
    own: bool
    recursive: bool
    """Whether `induction` applies to it: the predicate is recursive, but not mutual or nested."""
    fixed: tuple[str, ...]
    """The indices that are not variables of their own, the largest first."""
    indices: tuple[str, ...]
    """The indices that are."""
    parameters: tuple[str, ...]
    """The variables in its parameters."""
    rules: int
    possible: int
    """How many of the predicate's rules could have proved it."""


@dataclass(frozen=True, slots=True)
class Introduction:
    """A constructor whose conclusion unifies with the target."""

    constructor: str
    premises: int
    unknowns: tuple[tuple[str, tuple[str, ...]], ...]
    """The variables that the target leaves open, each with the terms in sight that it might be."""


@dataclass(frozen=True, slots=True)
class ForLoop:
    """The first fold or `for` loop over a list in the target, or else in a hypothesis."""

    kind: Literal["foldl", "forIn", "forIn'"]
    premise: str | None
    """The hypothesis that it stands in, if it is not in the target."""
    lists: tuple[str, ...]
    bounds: tuple[str, ...]
    """With `lists`, the variables that decide how long it runs."""
    invariants: tuple[str, ...]
    """Guesses, the likeliest first: functions of the number of turns so far and of the state."""


@dataclass(frozen=True, slots=True)
class Recursion:
    """A part is empty if the backend could not work it out."""

    blockers: tuple[Blocker, ...] = ()
    varying: tuple[str, ...] = ()
    """The variables that stand in an argument which some recursive call changes."""
    endless: tuple[str, ...] = ()
    """The user's recursive functions that `simp` would unfold for ever, unless on numerals."""
    mutual: tuple[str, ...] = ()
    """The induction principles of the goal's mutually recursive functions."""
    recursors: tuple[Recursor, ...] = ()
    predicates: tuple[Predicate, ...] = ()
    rule_definitions: tuple[str, ...] = ()
    """The user's definitions that only the rules of those predicates mention."""
    evidence: tuple[Evidence, ...] = ()
    """The newest first."""
    introductions: tuple[Introduction, ...] = ()
    witness_shapes: tuple[tuple[str, int], ...] = ()
    """If the target is an `∃`: its type's constructors, each with its number of fields."""
    transfers: tuple[str, ...] = ()
    """Rewriting rules that restate the goal's arrays, iterators and ranges as lists."""
    has_for: bool = False
    """Whether the goal has a `for` loop, or a definition of the user's in it has."""
    loop: ForLoop | None = None
