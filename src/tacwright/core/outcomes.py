"""How work on a problem ended."""

from dataclasses import dataclass
from enum import StrEnum


class Outcome(StrEnum):
    PROVED = "proved"
    """The audit passed."""
    CONDITIONAL = "conditional"
    """The audit passed but for sorried lemmas, which were allowed."""
    DISPROVED = "disproved"
    """The negation was proved."""
    REJECTED = "rejected"
    """The given proof is wrong, or is refused."""
    EXHAUSTED = "exhausted"
    """The search space or the expansions ran out."""
    TIMEOUT = "timeout"
    """The time or the heartbeats ran out."""
    BROKEN_STATEMENT = "broken_statement"
    """The statement does not elaborate."""
    SKIPPED = "skipped"
    """Not a proposition, or a malformed record."""
    CRASHED = "crashed"
    """Lean died or ran out of memory."""
    MODEL_ERROR = "model_error"
    """A model could not be asked."""
    UNAUDITED = "unaudited"
    """A proof was found, but the audit could not be completed."""


FAILURES = (Outcome.CRASHED, Outcome.MODEL_ERROR, Outcome.UNAUDITED)
"""The machinery's. Such an attempt says nothing of its problem, and a run makes it again."""

UNSETTLED = (Outcome.TIMEOUT, Outcome.EXHAUSTED, Outcome.REJECTED)
"""The prover did its work, and the problem is still open."""

NO_STATEMENT = "the text ends before any statement"
"""The detail of a verdict on a proof with nothing to prove, in the worker's words."""


@dataclass(frozen=True, slots=True)
class Verdict:
    """The audit's answer on a proof text."""

    outcome: Outcome
    detail: str = ""
    axioms: tuple[str, ...] = ()
    assumes: tuple[str, ...] = ()
    """The sorried declarations on which a conditional proof rests."""
    seconds: float = 0.0
    lemmas: tuple[str, ...] = ()
    """The theorems in the proof term, seen through its auxiliary lemmas, if they were asked for."""
    lean_version: str | None = None
    """The Lean that judged a whole text or a proof of a statement."""
    counterexample: tuple[tuple[str, str], ...] | None = None
    """Each variable with its value, if that is how the statement was disproved."""

    @property
    def valid(self) -> bool:
        return self.outcome is Outcome.PROVED

    @property
    def passed(self) -> bool:
        """Proved, or proved but for the sorried lemmas that were allowed."""
        return self.outcome in (Outcome.PROVED, Outcome.CONDITIONAL)


@dataclass(frozen=True, slots=True)
class CommandVerdict:
    """The audit's answer on one command of a file."""

    declaration: str
    """Empty if it declares nothing."""
    line: int
    column: int
    verdict: Verdict
    number: int
    """Its place among the file's commands."""
    sorried: bool
    """Whether a `sorry` stands in the command itself."""

    @property
    def reason(self) -> str:
        """Why it is not proved."""
        assumes = self.verdict.assumes
        if self.verdict.outcome is not Outcome.CONDITIONAL:
            return self.verdict.detail
        if self.sorried:
            return "it uses `sorry`"
        return (
            f"it rests on {', '.join(f'`{name}`' for name in assumes)}, with a `sorry` or an error"
        )


@dataclass(frozen=True, slots=True)
class Diagnostic:
    """An error of Lean's. Lines count from 1 and columns from 0, as in Lean's own messages."""

    line: int
    column: int
    text: str
