"""What the tools return. The docstrings here go to the caller, in each tool's output schema."""

from collections.abc import Sequence
from typing import Literal, Self

from pydantic import BaseModel, ConfigDict

from tacwright.core.holes import Hole
from tacwright.core.outcomes import Outcome
from tacwright.core.plans import Status
from tacwright.fill.results import FileResult, HoleResult
from tacwright.server.workspace import OpenFile


class _ToolResult(BaseModel):
    model_config = ConfigDict(frozen=True, extra="ignore", use_attribute_docstrings=True)


class LeanError(_ToolResult):
    line: int
    column: int
    text: str


class OpenHole(_ToolResult):
    line: int
    column: int
    declaration: str
    goals: list[str]
    """More than one if the `sorry` closes several, as after `<;>`."""
    obstacle: str | None
    """Why nothing can be proved here: its statement has an error, or it stands for data."""

    @classmethod
    def of(cls, hole: Hole) -> Self:
        obstacle = f"{hole.obstacle.outcome}: {hole.obstacle.detail}" if hole.obstacle else None
        return cls(
            line=hole.line,
            column=hole.column,
            declaration=hole.declaration,
            goals=list(hole.goals),
            obstacle=obstacle,
        )


class HoleOutcome(_ToolResult):
    line: int
    column: int
    declaration: str
    outcome: Outcome
    """Only `proved` means that the audit passed with nothing assumed."""
    proof: str | None
    """The audited text that takes the place of the `sorry`."""
    detail: str
    goal: str
    axioms: list[str]
    assumes: list[str]
    """The sorried declarations on which a `conditional` proof rests."""
    complete: bool
    """Whether the whole declaration passes the audit once the edits are made."""
    counterexample: dict[str, str] | None
    """For `disproved`: values of the goal's variables for which Lean has checked that it fails."""
    sketch: str | None
    """The best partial proof, with `sorry` for what is left. It is no proof."""
    open_goals: list[str]
    """Those of the `sorry`s in `sketch`."""
    would_close: list[str]
    """Lemmas with a `sorry`, or statements that passed tests, from which a proof was found."""
    remembered: bool
    """Whether the proof or the failure is from an earlier search."""
    broken: str | None
    """Lean's first error, if this is no `sorry` but a proof that did not compile."""
    replaces: str | None
    """The part of such a proof that `proof` takes the place of."""
    requests: int
    prompt_tokens: int
    completion_tokens: int
    """What was asked of models for it."""
    seconds: float
    lean_version: str | None

    @classmethod
    def of(cls, hole: HoleResult) -> Self:
        outcome = cls.model_validate(hole, from_attributes=True)
        return outcome.model_copy(update={"seconds": round(hole.seconds, 3)})


class Edits(_ToolResult):
    file: str
    diff: str
    """The audited proofs as a unified diff; empty if there are none."""
    written: bool
    error: str | None
    """Why the file was not written as asked, or why the search stopped early."""
    lean_errors: list[LeanError]
    """Errors that the file already has."""
    notes: list[str]

    @classmethod
    def of(
        cls, file: OpenFile, result: FileResult | None, notes: Sequence[str], **fields: object
    ) -> Self:
        errors = [LeanError.model_validate(e, from_attributes=True) for e in file.document.errors]
        return cls(
            file=str(file.source.path),
            diff=result.diff() if result else "",
            written=bool(result and result.written),
            error=result.error if result else None,
            lean_errors=errors,
            notes=list(notes),
            **fields,
        )


class ProveResult(Edits):
    holes: list[HoleOutcome]


class Trial(_ToolResult):
    tactic: str
    """As it would be written: for `exact?` and its kind, what they found."""
    status: Literal["closed", "open", "error", "refused", "heartbeats", "timeout", "crash"]
    """`closed` says that no goal is left, but only `audit` can say that this is a proof."""
    message: str
    goals: list[str]
    """What it leaves, if its status is `open`."""
    seconds: float
    audit: HoleOutcome | None = None
    """Set if it closes the goal, unless an earlier alternative has passed the audit."""


class TryResult(Edits):
    holes: list[OpenHole]
    """As they are before any tactic."""
    tactics: list[Trial]
    """Up to the first that fails or closes the goal."""
    alternatives: list[Trial]


class PlanStep(_ToolResult):
    statement: str
    """The main goal, marked with ⊢, comes last."""
    status: Status
    """`proven` holds given the steps before it, and is not `proved`. `unused`: not needed."""
    proof: str | None
    detail: str
    """For a `false` step, the counterexample."""
    goal: str | None
    """With its hypotheses, if the step is left `stuck`, `false` or `pending`."""
    recalled: bool
    """Whether its proof was known from an earlier call."""
    seconds: float


class PlanResult(Edits):
    hole: HoleOutcome
    rejection: str | None
    """Lean's errors, if the plan cannot be stated. Nothing was searched then."""
    steps: list[PlanStep]
    """Empty if the plan was rejected or was not needed."""
    stuck_goal: str | None
    """The first goal that is left unproved: where a new plan should help."""


class FailedDeclaration(_ToolResult):
    declaration: str
    line: int | None
    outcome: Outcome
    """`conditional` if its only fault is a `sorry`: its own, or that of what it rests on."""
    detail: str


class VerifyResult(_ToolResult):
    valid: bool
    """True for the outcome `proved` alone."""
    outcome: Outcome
    detail: str
    """The first error, or the reason for refusal."""
    axioms: list[str]
    seconds: float
    lean_version: str | None
    notes: list[str]
    failures: list[FailedDeclaration] = []
    """For a `file`, each declaration that is not proved."""
    assumes: list[str] = []
    """For `conditional`: the declarations with a `sorry`."""


class _Observation(_ToolResult):
    notes: list[str]

    @classmethod
    def of(cls, **fields: object) -> Self:
        return cls.model_validate(fields, from_attributes=True)


class FileMessage(_ToolResult):
    severity: str
    """`error`, `warning` or `information`."""
    line: int
    column: int
    end_line: int
    end_column: int
    text: str


class GoalResult(_Observation):
    goals: list[str] | None
    """Empty where all goals are closed, and null outside all proofs and terms."""
    errors: list[FileMessage]
    """Those of the declaration."""


class DiagnosticsResult(_Observation):
    messages: list[FileMessage]


class ListedLemma(_ToolResult):
    name: str
    statement: str
    module: str | None
    """Null if it is in the file itself."""
    deprecated: bool
    sorried: bool
    """Whether it has a `sorry`, or rests on one."""


class LemmasResult(_Observation):
    lemmas: list[ListedLemma]


class CounterexampleResult(_Observation):
    outcome: Literal["disproved", "suspected", "none_found", "untestable"]
    """Only for `disproved` has Lean checked the values. `none_found` is no proof."""
    counterexample: dict[str, str] | None
    goal: str
