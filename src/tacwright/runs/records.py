"""What a run holds."""

from dataclasses import dataclass, field
from typing import Any

from tacwright.core.outcomes import FAILURES, Outcome
from tacwright.core.problem import Problem

SETTLING = (Outcome.PROVED, Outcome.DISPROVED)
UNWORKABLE = (Outcome.BROKEN_STATEMENT, Outcome.SKIPPED)

Figures = dict[str, Any]
"""What a stage of a learning run has to report, as JSON."""
LAST_STAGE = "end"
"""Of a round. Its figures are the round's own."""
FINAL_STAGE = "final"
"""Of a learning run, under the number of its last round."""


@dataclass(frozen=True, slots=True)
class RunDefinition:
    """What a run measures. Only `passes` changes once it has an attempt."""

    dataset: str | None
    """Where it was when the run began; None for a library."""
    hash: str
    """Of the dataset, or of a library's problems."""
    settings: dict[str, Any]
    """Those that bear on results."""
    lean: str
    packages: dict[str, str]
    """The revisions in the project's Lake manifest."""
    passes: int
    shares_subgoals: bool = False
    first_pass_apart: bool = False
    """Whether pass 0 is made in another way than the later ones."""
    follows_links: bool = False
    """Whether the problems and the hash of a folder take in the folders that are linked into it."""

    @property
    def stop_early(self) -> bool:
        return bool(self.settings.get("stop_early"))

    @property
    def hybrid(self) -> bool:
        return self.settings.get("strategy") == "hybrid"

    @property
    def independent(self) -> bool:
        """Whether no pass depends on how another went, which pass@k needs."""
        return not (self.stop_early or self.shares_subgoals)


@dataclass(frozen=True, slots=True)
class Invocation:
    """One process's work on a run, up to its last attempt."""

    started: str
    seconds: float
    lean_cpu_seconds: float
    details: dict[str, Any] = field(default_factory=dict)
    """Versions, the machine and the models."""


@dataclass(frozen=True, slots=True)
class Entry:
    """A problem in its place in a run."""

    number: int
    problem: Problem
    fault: str | None = None
    """Set, with its place, for a malformed record, of which `problem` has only the id."""


@dataclass(frozen=True, slots=True)
class Result:
    """An attempt without its trace. The fields are columns of `attempts`."""

    pass_number: int
    outcome: Outcome
    strategy: str = ""
    detail: str = ""
    proof: str | None = None
    """The audited text that follows `:= by`. For `disproved`, it proves the negation."""
    length: int | None = None
    """The proof's tactics."""
    axioms: tuple[str, ...] = ()
    expansions: int = 0
    seconds: float = 0.0
    model_seconds: float = 0.0
    requests: int = 0
    prompt_tokens: int = 0
    completion_tokens: int = 0
    plans: int = 0
    """Those that Lean accepted. The trace has them."""
    replans: int = 0
    planner_tokens: int = 0
    """The planner's part of the prompt and completion tokens."""


@dataclass(frozen=True, slots=True)
class Standing:
    """A problem's attempts so far, in the order of their passes."""

    number: int
    id: str
    statement: str
    results: tuple[Result, ...]

    @property
    def judged(self) -> list[Result]:
        return [result for result in self.results if result.outcome not in FAILURES]

    @property
    def best(self) -> Result | None:
        """The shortest proof, else the shortest disproof, else the attempt that tells most."""
        return min(self.results, key=_rank, default=None)

    @property
    def outcome(self) -> Outcome | None:
        return best.outcome if (best := self.best) else None


def _rank(result: Result) -> tuple[int, int, int]:
    order = (*SETTLING, *UNWORKABLE)
    outcome = result.outcome
    rank = order.index(outcome) if outcome in order else len(order) + (outcome in FAILURES)
    return rank, result.length or 0, len(result.proof or "")
