"""What a session can find out by testing: counterexamples, likely lemmas, and inductions."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import TYPE_CHECKING, Protocol

if TYPE_CHECKING:
    from tacwright.core.states import State, TacticBudget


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
class Trial:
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


class Explorer(Protocol):
    """Works on the first goal of a state. Where the worker lacks the tester, it finds nothing."""

    def following(self) -> str:
        """The text of the file after the declaration that is being proved."""

    async def test(self, state: "State", rounds: int, seconds: float) -> Trial:
        """Tries about `rounds` values on the goal, closed over its hypotheses."""

    async def evidence(self, state: "State") -> str | None:
        """A step towards proving a goal about particular values, chosen by evaluating it."""

    async def moves(self, state: "State") -> Moves: ...

    async def restate(self, state: "State") -> Conjecture | None:
        """The goal itself, as it would be written if it were guessed."""

    async def conjoin(self, state: "State") -> Conjecture | None:
        """The last two hypotheses as one statement, about a variable that they can share."""

    async def guess(
        self, state: "State", sources: Collection[str], effort: int, seconds: float
    ) -> tuple[Conjecture, ...]:
        """Lemmas that might get a stuck goal moving. `effort` is 0, 1 or 2."""

    async def explore(
        self, state: "State", start: int, count: int, seconds: float, *, whole_file: bool = False
    ) -> tuple[tuple[Conjecture, ...], int | None]:
        """Laws about `count` small terms over the goal's definitions, and the next `start`."""

    async def uses(
        self, state: "State", script: str, budget: "TacticBudget"
    ) -> tuple[str, ...] | None:
        """The hypotheses on which a proof of the state rests; None if `script` is no proof."""
