"""What earlier proofs did at the states that are nearest to a goal."""

from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class NearbyStep:
    theorem: str
    """The one that it helps to prove. Empty for a step in another kind of declaration."""
    tactic: str
    """The bodies of its alternatives are written `?_`."""
    rest: str | None
    """It and all that follows it on its branch, if that is more."""
    follows: bool
    """Whether it came after the same tactic there as it would here."""
    closes: bool
    """Whether it ends its branch."""
    similarity: float
    """Of its state and the goal, up to 1."""
    behind: int | None
    """How many proofs of the file follow it. None if it is from an imported module."""
    count: int
    """How many steps in the index have this very tactic."""
    names: tuple[tuple[str, str], ...]
    """The hypotheses that it names, each with its counterpart here, where the two differ."""
    unmatched: int
    """How many of them have no counterpart."""
    lacks: tuple[str, ...]
    """The constants that its target has and the goal's has not; `adds` are the other way round."""
    adds: tuple[str, ...]


@dataclass(frozen=True, slots=True)
class LemmaVote:
    """Each weight is a sum of squared similarities."""

    name: str
    """In full."""
    cited: float
    """Of the steps that name it."""
    used: float
    """Of the proofs whose terms have it, named or not."""


@dataclass(frozen=True, slots=True)
class Nearby:
    steps: tuple[NearbyStep, ...] = ()
    """The likeliest first. At the end come the tactics that most often finish a branch."""
    votes: tuple[LemmaVote, ...] = ()
