"""A draft is a script that may have errors and `sorry`s, as a model writes it."""

from dataclasses import dataclass

from tacwright.core.holes import Hole
from tacwright.core.outline import Fault, Outline


@dataclass(frozen=True, slots=True)
class CheckedDraft:
    """What Lean says of one. Places are bytes of its script."""

    outline: Outline
    gaps: tuple[Hole, ...]
    """Its `sorry`s."""


@dataclass(frozen=True, slots=True)
class Mistake:
    """An error in a draft, with what would help its writer."""

    script: str
    """The version of the draft that `fault` is in."""
    fault: Fault
    goal: str = ""
    """The goal before the step that fails."""
    near: tuple[str, ...] = ()
    """The statements of what has a name like an unknown one."""
    mended: bool = False


@dataclass(frozen=True, slots=True)
class OpenGap:
    hole: Hole
    refutation: str = ""
    """Why its goal is false, if it is."""
    is_own: bool = True
    """Whether the writer left it open. If not, it stands for steps that failed."""
    doubt: str = ""
    """Why its goal is probably false."""


@dataclass(frozen=True, slots=True)
class Review:
    """A draft, after all that could be mended and filled in it has been."""

    script: str
    mistakes: tuple[Mistake, ...] = ()
    gaps: tuple[OpenGap, ...] = ()
    runs: bool = False
    """Whether `script` has no error, so that its gaps are all that it lacks."""

    @property
    def is_complete(self) -> bool:
        """Only the audit can say that it is a proof."""
        return self.runs and not self.gaps
