"""What a session can find out by testing: counterexamples, likely lemmas, and inductions."""

from dataclasses import dataclass

UNCONFIRMED = "by a test, which Lean has not confirmed, "
"""In a verdict's detail, before a counterexample of which no proof was found."""


@dataclass(frozen=True, slots=True)
class Counterexample:
    """Values for which a test failed. It proves nothing until Lean has checked it."""

    values: tuple[tuple[str, str], ...]
    """Each variable's name, with its value as Lean text."""
    arguments: tuple[str, ...] | None
    """What to apply the whole statement to, with `?_` for its hypotheses; None if it cannot be."""
    sure: bool
    """False if a hypothesis has a quantifier that could be tried on only some values."""

    def __str__(self) -> str:
        pairs = ", ".join(f"{name} = {value}" for name, value in self.values)
        return f"it fails for {pairs}" if pairs else "it evaluates to false"


@dataclass(frozen=True, slots=True)
class TestResult:
    """The result of testing a goal."""

    passed: int = 0
    """How many values met the hypotheses and the target. 0 if it cannot be evaluated."""
    counterexample: Counterexample | None = None


@dataclass(frozen=True, slots=True)
class Conjecture:
    """A statement that has passed its tests, and has no proof yet."""

    name: str
    signature: str
    """Binders, a colon and the conclusion. Equal statements have equal signatures."""
    source: str
    """The name of the mechanism that came up with it."""
    size: int
    symbols: tuple[str, ...] = ()
    """The defined functions and predicates that it speaks of."""
    loops: bool = False
    """Whether `simp` could rewrite with it for ever."""
    conditional: bool = False
    sides: tuple[int, ...] = ()
    """Digests of its sides that are more than one call, whatever their variables are named."""
    algebra: tuple[str, str] | None = None
    """`Std.Commutative` or `Std.Associative` with the operation, if that is what it says."""
    mirror: str = ""
    """The signature of the same equation the other way round."""


@dataclass(frozen=True, slots=True)
class Moves:
    """The tactics that a goal's definitions call for."""

    intro: str | None = None
    """Set, in place of the next two, if the target has binders."""
    inductions: tuple[str, ...] = ()
    """The likeliest first."""
    splits: tuple[str, ...] = ()
    inversions: tuple[str, ...] = ()
    """Those of the splits that take a hypothesis apart, and so lose nothing."""
    simp: tuple[str, ...] = ()
    grind: tuple[str, ...] = ()
    """The definitions to hand to `simp` and to `grind`."""
    rules: tuple[str, ...] = ()
    """The constructors of the user's predicates."""
    folded: tuple[str, ...] = ()
    """Definitions that a lemma may be about, which `simp` gets only if all else fails."""
    symbols: tuple[str, ...] = ()
    """The defined functions and predicates on which the goal depends."""
    recursive: bool = False
    """Whether one of those is the user's own, and recursive."""
    iterative: bool = False
    """Whether one of those has an accumulator, as a fold has, or is a `for` loop."""
    clear: str = "skip"
    """Leaves a goal with only types and instances in its context, at which to state lemmas."""
