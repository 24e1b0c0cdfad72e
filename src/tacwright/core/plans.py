"""Plans as they are shown and stored, and the protocol of the store that keeps subgoals."""

from dataclasses import dataclass
from enum import StrEnum
from typing import Literal, Protocol


class Status(StrEnum):
    PENDING = "pending"
    PROVING = "proving"
    PROVEN = "proven"
    """Lean accepted a script for it, given the steps before it. Only a whole proof is audited."""
    STUCK = "stuck"
    FALSE = "false"
    UNUSED = "unused"
    """The proof goes through without it."""


@dataclass(frozen=True, slots=True)
class Subgoal:
    statement: str
    """`have h : P`; a step that needs no proof, such as `intro n`; or `⊢` and the main goal."""
    status: Status = Status.PENDING
    proof: str | None = None
    seconds: float = 0.0
    recalled: bool = False
    """Whether its proof came from the cache."""
    detail: str = ""


Source = Literal["planner", "file", "resumed"]


@dataclass(frozen=True, slots=True)
class Plan:
    source: Source
    subgoals: tuple[Subgoal, ...] = ()
    """The main goal last, unless the plan was rejected."""
    rejection: str = ""
    """Why no search was made on it."""
    closes: bool | None = None
    """Whether a brief search got the main goal from all of its steps; None if none was made."""
    prompt_tokens: int = 0
    completion_tokens: int = 0


@dataclass(frozen=True, slots=True)
class Planning:
    """What a pass has planned so far."""

    plans: tuple[Plan, ...] = ()
    """One for each request to the planner, and for a plan that came from elsewhere."""
    sketch: str | None = None
    """The last valid plan as tactics, with `sorry` where it has no proof. It proves nothing."""
    asking: bool = False
    """Whether the planner is writing a reply just now."""
    drafting: int = 0
    """The number of the request that `--model` is answering just now, if it is."""

    @property
    def accepted(self) -> list[Plan]:
        return [plan for plan in self.plans if not plan.rejection]

    @property
    def replans(self) -> int:
        return max(0, len(self.accepted) - 1)

    @property
    def requests(self) -> int:
        return sum(plan.source == "planner" for plan in self.plans)

    @property
    def tokens(self) -> int:
        return sum(plan.prompt_tokens + plan.completion_tokens for plan in self.plans)


@dataclass(frozen=True, slots=True)
class SubgoalKey:
    exact: str
    """Its state's key: the environment, the local context and the statement."""
    likeness: str
    """Shared by subgoals that read the same, in another plan or after an edit of the file."""


class SubgoalStore(Protocol):
    """Outlives the process. Nothing that it returns is believed until Lean has run it again."""

    def note(self, key: SubgoalKey, statement: str, status: Status, proof: str | None) -> None:
        """A subgoal that is proven stays so until it is forgotten."""

    def proofs(self, key: SubgoalKey, limit: int) -> list[str]:
        """That of the very subgoal first, then the newest of those that are like it."""

    def forget(self, key: SubgoalKey, proof: str) -> None: ...

    def plan(self, key: str) -> str | None: ...

    def keep_plan(self, key: str, text: str) -> None: ...

    def proven(self) -> list[tuple[SubgoalKey, str, str]]:
        """Each proven subgoal with its statement and proof, the oldest first."""

    def plans(self) -> list[tuple[str, str]]:
        """Each plan after its key."""
