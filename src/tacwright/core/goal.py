"""What a session can tell about a goal without running a tactic."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Literal

from tacwright.core.recursion import Constructor, Recursion
from tacwright.core.term import GoalTerms

Shape = Literal[
    "forall",
    "hidden_forall",
    "eq",
    "variable_eq",
    "function_eq",
    "and",
    "or",
    "iff",
    "exists",
    "not",
    "false",
    "le",
    "lt",
    "structure",
    "inductive",
    "recursive",
    "other",
    "variable",
]
"""A proposition's outermost form, or "variable" for a hypothesis that is data.

"hidden_forall" unfolds to a `∀`, and "variable_eq" has a lone variable on one side. "structure",
"inductive" and "recursive" are inductive predicates.
"""


@dataclass(frozen=True, slots=True)
class Hypothesis:
    name: str
    shape: Shape
    head: str
    """The constant at the head of its type."""
    constructors: tuple[Constructor, ...]
    """Those of a variable's type, if it is inductive."""
    in_target: bool
    splittable: bool
    """Whether it has an `if` or a `match`."""
    mentions: tuple[str, ...]
    """The variables in its type."""


@dataclass(frozen=True, slots=True)
class Definition:
    name: str
    own: bool
    """Whether it comes from the user's file or project, and not from a library."""
    recursive: bool
    branches: bool
    distance: int
    """0 in the target, 1 in a hypothesis, 2 in the body of another of the user's definitions."""
    calls: tuple[str, ...]
    """Its applications in the goal."""
    reducible: bool = False
    """Whether it is an `abbrev`. `grind` unfolds those unasked, and fails if it is given one."""


@dataclass(frozen=True, slots=True)
class Goal:
    """The first goal of a state."""

    shape: Shape
    head: str
    binders: tuple[tuple[str, bool], ...]
    """What `intro` would bring in: a name, or "" if it has none, and whether it is a proof."""
    hypotheses: tuple[Hypothesis, ...]
    hidden: tuple[str, ...]
    """The names given here to inaccessible hypotheses, in the order that `rename_i` takes them."""
    definitions: tuple[Definition, ...]
    splittable: bool
    numbers: tuple[str, ...]
    """The number types that occur."""
    nonlinear: bool
    conditions: tuple[str, ...]
    """The conditions of its `if`s."""
    scrutinees: tuple[str, ...]
    """Compound terms of a type such as `Bool` or `Option`."""
    witnesses: tuple[str, ...]
    """Terms of the right type, if the target is an `∃`."""
    closed: bool
    """Whether the target is free of variables."""
    size: int
    """The number of distinct applications in the target."""
    terms: GoalTerms | None = None
    """The target and the hypotheses as trees, if the backend can export them."""
    recursion: Recursion = field(default_factory=Recursion)


@dataclass(frozen=True, slots=True)
class Use:
    """A way in which a lemma seems to fit a goal, by matching alone."""

    kind: Literal[
        "apply",
        "rewrite",
        "rewrite_back",
        "have",
        "chain_left",
        "chain_right",
        "monotone",
        "commuted",
    ]
    """For a target such as `a ≤ c`, "chain_left" bounds `a`, "chain_right" bounds `c`, and
    "monotone" a part of either. "commuted" is "apply" after `swaps`."""
    term: str
    """The lemma, perhaps with arguments or a projection."""
    place: str | None
    """The hypothesis to rewrite, if not the target."""
    size: int
    """How much of the lemma matched: the more, the less likely by chance."""
    premises: int
    """Premises that no hypothesis meets."""
    unknowns: int
    """Variables that the match leaves open."""
    bound: bool
    """Whether the match is under a binder, where `rw` cannot reach."""
    growth: int
    """How much larger the rewritten term is than the matched one."""
    loops: bool
    """Whether `simp` could go on using it for ever."""
    relation: str = ""
    """The constant of the relation that a bound states."""
    swaps: tuple[str, ...] = ()
    """Rewrites by commutativity."""


@dataclass(frozen=True, slots=True)
class Lemma:
    name: str
    similarity: float
    """How far its statement and the goal use the same constants, up to 1."""
    precedent: float
    """How much the proofs of similar theorems earlier in the file rely on it, up to 1."""
    own: bool
    behind: int | None
    """How many theorems follow it, if it is of this file."""
    simp: bool
    grindable: bool
    """Whether `grind` can find patterns in it. One that it cannot spoils the whole call."""
    uses: tuple[Use, ...]
    constructor: bool = False
    """Whether it is a rule of an inductive predicate."""
    full_name: str = ""
    hops: int = 1
    """1 if it shares the goal's constants, more if it was reached through other lemmas, else 0."""
    selected: int | None = None
    """Its rank by Lean's Sine Qua Non selector, if that chose it."""
    size: int = 0
    """The number of its constants."""
    premises: int = 0
    rewrites: bool = False
    """Whether it is an equation or an equivalence with which `simp` would not loop."""


@dataclass(frozen=True, slots=True)
class Barred:
    """Lemmas that `simp` and `grind` would use unasked, though they still have a `sorry`."""

    simp: tuple[str, ...] = ()
    grind: tuple[str, ...] = ()

    def call(self, tactic: str, lemmas: Iterable[str] = ()) -> str:
        """`simp`, `grind` or a relative of theirs, with `lemmas` and without these."""
        barred = self.grind if tactic.startswith("grind") else self.simp
        listed = [*dict.fromkeys(lemmas), *(f"-{name}" for name in barred if "only" not in tactic)]
        return f"{tactic} [{', '.join(listed)}]" if listed else tactic
