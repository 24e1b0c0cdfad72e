"""The rows of an extraction. Their fields are its Parquet columns."""

from dataclasses import dataclass

TRAIN, VALIDATION, TEST = "train", "validation", "test"
SPLITS = (TRAIN, VALIDATION, TEST)


@dataclass(frozen=True)
class ExtractedTheorem:
    """One that elaborates and rests on the standard axioms alone."""

    name: str
    """The full name, which is also its id as a library problem."""
    module: str
    file: str
    index: int
    """Its place among the theorems of its file, from 0."""
    line: int
    split: str
    statement: str
    """Ends in `:= by`."""
    proof: str
    """A block of tactics, the outermost at column 0."""
    goal: str
    """The state that a search starts from."""
    key: str
    """A digest of the elaborated type, blind to binders' names and kinds and universes' names."""
    replays: bool = True
    """Whether `proof` can follow `statement`. Recursive proofs and some others cannot."""
    is_term: bool = False
    """The source has no tactic block, so `proof` is one tactic made from what it has."""
    context: str = ""
    """The `namespace`, `open` and `variable` commands in scope."""
    lemmas: tuple[str, ...] = ()
    """Full names of the theorems in its proof term, seen through its auxiliary lemmas."""


@dataclass(frozen=True)
class TacticStep:
    theorem: str
    index: int
    """Its place among the steps of its theorem, from 0."""
    state: str
    tactic: str
    next_state: str
    """`no goals` at the end of a branch."""
    before: tuple[str, ...]
    """The tactics on the path from the theorem's goal to `state`."""
    parent: int
    """The index of the step that left the first goal of `state`, or -1 at the root."""
    split: str
    replays: bool = True
    """False if a search could not run `tactic`, as when it names the theorem itself."""
