"""States, steps and proofs, and the protocols through which search sees Lean and a policy."""

from collections.abc import AsyncGenerator, Collection, Mapping
from contextlib import AbstractAsyncContextManager
from dataclasses import dataclass, field
from enum import StrEnum
from random import Random
from typing import Protocol

from tacwright.core.discovery import Conjecture, Moves, TestResult
from tacwright.core.drafts import CheckedDraft
from tacwright.core.goal import Barred, Goal, Lemma
from tacwright.core.holes import Hole
from tacwright.core.laws import Laws
from tacwright.core.library import Library
from tacwright.core.nearby import Nearby
from tacwright.core.outcomes import Verdict
from tacwright.core.usage import Usage


@dataclass(frozen=True, slots=True)
class State:
    """Open goals. States are equal when their keys are, whichever tactics led to them."""

    key: str
    goal_count: int = field(default=1, compare=False)
    parent: "State | None" = field(default=None, compare=False, repr=False)
    tactic: str = field(default="", compare=False)
    branch: int = field(default=0, compare=False)
    """Which of the states that `tactic` left this is."""
    apart: bool = field(default=False, compare=False)
    """Whether `tactic` left its independent goals as states of their own."""

    @property
    def path(self) -> tuple[str, ...]:
        """The tactics that led here from the problem's root."""
        tactics = []
        state = self
        while state.parent is not None:
            tactics.append(state.tactic)
            state = state.parent
        return tuple(reversed(tactics))


@dataclass(frozen=True, slots=True)
class TacticBudget:
    heartbeats: int = 50_000
    """In the unit of Lean's `maxHeartbeats`."""
    seconds: float = 12.0


class Failure(StrEnum):
    ERROR = "error"
    REFUSED = "refused"
    """It would run code, or rest on something that a proof may not."""
    HEARTBEATS = "heartbeats"
    TIMEOUT = "timeout"
    CRASH = "crash"
    AUDIT = "audit"
    """It ran, but the proof that it completed did not pass the audit."""


@dataclass(frozen=True, slots=True)
class Step:
    """The result of one tactic."""

    tactic: str
    """The text to keep: for `exact?` and its kind, what they found."""
    states: tuple[State, ...] = ()
    """What remains to be proved."""
    failure: Failure | None = None
    message: str = ""
    seconds: float = 0.0
    start: State | None = field(default=None, compare=False, repr=False)
    """The state that it ran on, if it was run by hand. Its path can then be audited."""

    @property
    def closes(self) -> bool:
        return self.failure is None and not self.states


@dataclass(frozen=True, slots=True)
class Proof:
    """A tactic, and a proof of each state that it leaves."""

    tactic: str
    children: tuple["Proof", ...] = ()
    goal_count: int = 1
    """The number of goals in the state that it proves."""

    @property
    def size(self) -> int:
        return 1 + sum(child.size for child in self.children)


@dataclass(frozen=True, slots=True)
class Candidate:
    tactic: str
    logp: float
    heartbeats: int | None = None
    """A smaller budget than the search's, for a tactic that is quick when it works at all."""
    detour: float = 0.0
    """Taken off `logp` for the states that it leaves, if it was meant to leave none."""
    rule: str = ""
    """The name of the rule that suggested it, if the policy has rules."""
    features: Mapping[str, float] | None = field(default=None, compare=False, repr=False)
    """What the built-in policy ranked it by, in a search that it is to learn from."""


class Explorer(Protocol):
    """Works on the first goal of a state. Where the worker lacks the tester, it finds nothing."""

    def following(self) -> str:
        """The text of the file after the declaration that is being proved."""

    async def test(
        self, state: State, rounds: int, seconds: float, fuel: int | None = None
    ) -> TestResult:
        """Tries about `rounds` values on the goal, closed over its hypotheses.

        `fuel` limits the calls that it evaluates. A test that this limit ends, and not the clock,
        gives the same result every time.
        """

    async def evidence(self, state: State) -> str | None:
        """A step towards proving a goal about particular values, chosen by evaluating it."""

    async def moves(self, state: State) -> Moves: ...

    async def restate(self, state: State) -> Conjecture | None:
        """The goal itself, as it would be written if it were guessed."""

    async def conjoin(self, state: State) -> Conjecture | None:
        """The last two hypotheses as one statement, about a variable that they can share."""

    async def guess(
        self, state: State, sources: Collection[str], effort: int, seconds: float
    ) -> tuple[Conjecture, ...]:
        """Lemmas that might get a stuck goal moving. `effort` is 0, 1 or 2."""

    async def explore(
        self, state: State, start: int, count: int, seconds: float, *, whole_file: bool = False
    ) -> tuple[tuple[Conjecture, ...], int | None]:
        """Laws about `count` small terms over the goal's definitions, and the next `start`."""

    async def uses(self, state: State, script: str, budget: TacticBudget) -> tuple[str, ...] | None:
        """The hypotheses on which a proof of the state rests; None if `script` is no proof."""


class Drafts(Protocol):
    async def check(self, script: str, seconds: float) -> CheckedDraft | None:
        """Goes on after errors, as Lean does in a file. None if the back end cannot do that."""

    def open_gap(
        self, script: str, gap: Hole, site: int, *, negate: bool = False, explain: bool = False
    ) -> AbstractAsyncContextManager["Session"]:
        """A session on the goal numbered `site` of one of the script's gaps, or on its negation.

        It takes up no place of its own, and shares the clock of the session that it is opened in.
        """

    async def judge(self, script: str, seconds: float) -> Verdict:
        """Audits a proof of the session's root."""


class Session(Protocol):
    """One problem, open in Lean. Its methods are not to be called concurrently."""

    @property
    def name(self) -> str:
        """The name of the declaration."""

    @property
    def root(self) -> State: ...

    @property
    def explorer(self) -> Explorer:
        """Tests its states, and guesses lemmas for them."""

    @property
    def library(self) -> Library:
        """Looks up what precedes the problem."""

    def drafts(self, state: State) -> Drafts:
        """Runs scripts that have errors or `sorry`s on that state."""

    def clock(self) -> float:
        """Seconds on a clock that stands still while Lean starts up, recovers or serves others."""

    async def run(
        self, state: State, tactic: str, budget: TacticBudget, *, apart: bool = False
    ) -> Step:
        """With `apart`, each group of independent goals that it leaves is a state of its own."""

    async def works(self, probe: str) -> bool:
        """For a tactic that ignores the goal, and once it works in a file does so to its end."""

    async def goals(self, state: State) -> tuple[str, ...]:
        """The goals as Lean prints them."""

    async def glossary(self, state: State, *, libraries: bool = False) -> tuple[str, ...]:
        """The user's own definitions and types on which the first goal depends, nearest first.

        With `libraries`, some of Lean's and Mathlib's follow.
        """

    async def describe(self, state: State) -> Goal: ...

    async def retrieve(
        self, state: State, count: int, nearby: Nearby | None = None, *, wide: bool = False
    ) -> tuple[Lemma, ...]:
        """Up to `count` lemmas for the first goal, all usable and declared before the problem.

        It favours those that `nearby` votes for. With `wide`, it takes longer and looks further.
        """

    async def laws(self, state: State) -> Laws:
        """Usable lemmas about the functions in the first goal, and in its definitions."""

    async def nearby(self, state: State, count: int, *, imported: bool = True) -> Nearby:
        """About `count` steps from the file before the problem, and its project's imports.

        The first call settles for the whole session whether those are `imported`.
        """

    async def barred(self) -> Barred: ...


class Policy(Protocol):
    def propose(
        self, session: Session, state: State, random: Random, usage: Usage
    ) -> AsyncGenerator[Candidate, None]:
        """Tactics for `state`, likeliest first. The search takes only as many as it needs."""
