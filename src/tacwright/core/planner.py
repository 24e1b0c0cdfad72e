"""The planner's role: a problem and its progress in, a chain of `have` statements out."""

from collections.abc import Sequence
from dataclasses import dataclass
from random import Random
from typing import Literal, Protocol

from tacwright.core.problem import Problem
from tacwright.core.states import Session, State
from tacwright.core.usage import Usage


@dataclass(frozen=True, slots=True)
class Setback:
    """Something that went wrong with an earlier plan."""

    kind: Literal["invalid", "false", "stuck", "unfinished"]
    """Lean could not state the plan; a step is false; no proof of a step was found; or every step
    was proved, and still no proof of the main goal was found."""
    text: str
    """The step; if the kind is "invalid", the whole plan; if it is "unfinished", nothing."""
    detail: str = ""
    """Lean's error, a counterexample, or a reason to doubt a step that is stuck."""
    state: State | None = None
    """The goal that was not proved. The session can run tactics on it."""


@dataclass(frozen=True, slots=True, kw_only=True)
class PlanProgress:
    """Where a proof stands when its planner is asked. A planner need remember nothing itself."""

    state: State
    """The main goal, with the steps in `proven` among its hypotheses. The new plan starts here."""
    goal: str
    """That state, as printed."""
    proven: tuple[str, ...] = ()
    """The steps that are done, and will stay."""
    setbacks: tuple[Setback, ...] = ()
    """Those of all the plans that this pass has worked on, the oldest first."""
    remaining: tuple[str, ...] = ()
    """The steps of the last plan that came after its setback."""
    closes: bool | None = None
    """Whether a brief search got the main goal from all of the last plan's steps, if one ran."""
    rejections: tuple[Setback, ...] = ()
    """The planner's answers to this same question that could not be used, the oldest first."""
    seconds: float
    """After so long, the request is cancelled."""
    tokens: int
    """What is left of the pass's budget, for prompts and replies together."""
    shorten: bool = False
    """Whether an earlier request of this pass raised `PromptTooLong`."""


class NoPlan(Exception):
    """A planner has nothing more to offer in this pass. The message tells the user why."""


class Planner(Protocol):
    async def plan(
        self,
        session: Session,
        problem: Problem,
        progress: PlanProgress,
        random: Random,
        usage: Usage,
    ) -> Sequence[str]:
        """The steps that are still needed, in order, or none if it has no more ideas.

        A step is `have name : proposition`, or an `intro` or `obtain` that names things for later
        steps. A `have` may end in `:= by` and tactics, which are tried before any search.
        So are those of a last entry `by …`, on the main goal.
        Raises `NoPlan`, or as `LanguageModel.generate` does.
        """
