"""What the stages of a round hand on. The fields are Parquet columns."""

from dataclasses import dataclass
from enum import StrEnum

TRIVIAL = ""
"""The name of the lemma that every proof uses."""


@dataclass(frozen=True, slots=True)
class Solution:
    """An audited proof."""

    theorem: str
    place: int
    """The number of the pool problem in whose header it stands: its own, or its seed's."""
    statement: str
    proof: str
    rate: float
    """Its statement's pass rate, in the round that found it."""
    seconds: float = 0.0
    lemmas: tuple[str, ...] = ()
    prompts: tuple[str, ...] = ()
    tactics: tuple[str, ...] = ()
    """With `prompts`, its steps, if the model proposes tactics."""


@dataclass(frozen=True, slots=True)
class Seed:
    """One input of the conjecturer."""

    theorem: str
    place: int
    proof: str
    lemma: str
    lemma_statement: str = ""


class FilterStage(StrEnum):
    """How far a conjecture came, in the order of the funnel."""

    SAMPLED = "sampled"
    DISTINCT = "distinct"
    ELABORATED = "elaborated"
    NEW = "new"
    TRIED = "tried"
    PROVED = "proved"
    IN_WINDOW = "in the window"
    NOT_VACUOUS = "not vacuous"
    USED_LEMMA = "used the lemma"
    ELEGANT = "elegant"
    SELECTED = "selected"


@dataclass(frozen=True, slots=True)
class Conjecture:
    input: int
    """Its seed's row, from 0."""
    written: str
    """As the model stated it. It is untrusted until it has elaborated."""
    fate: str = FilterStage.SAMPLED
    theorem: str = ""
    """Its fresh name."""
    detail: str = ""
    """Why it came no further, where the next step's name does not say."""
    rate: float = 0.0
    weight: float = 0.0
    relabelled: bool = False
    """Whether it is learnt under the trivial lemma, since its proofs lack its seed's."""

    def reached(self, fate: FilterStage) -> bool:
        return _ORDER[self.fate] >= _ORDER[fate]


_ORDER: dict[str, int] = {fate: place for place, fate in enumerate(FilterStage)}
