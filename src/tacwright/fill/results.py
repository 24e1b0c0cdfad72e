"""What `prove` reports, and how it tells of its progress."""

import difflib
import textwrap
from dataclasses import dataclass, field
from pathlib import Path
from typing import TypedDict

from tacwright.core.outcomes import Diagnostic, Outcome, Verdict
from tacwright.core.plans import Plan, Planning
from tacwright.core.usage import Usage


@dataclass(frozen=True, slots=True)
class Leads:
    """What a search that failed has to offer. See `HoleResult` for the fields."""

    sketch: str | None = None
    open_goals: tuple[str, ...] = ()
    would_close: tuple[str, ...] = ()


class ModelCosts(TypedDict):
    requests: int
    prompt_tokens: int
    completion_tokens: int


def costs(usage: "Usage | HoleResult") -> ModelCosts:
    return ModelCosts(
        requests=usage.requests,
        prompt_tokens=usage.prompt_tokens,
        completion_tokens=usage.completion_tokens,
    )


@dataclass(frozen=True, slots=True, kw_only=True)
class HoleResult:
    file: Path
    line: int
    column: int
    """In the file as it was read. Lines count from 1 and columns from 0, as in Lean."""
    declaration: str
    outcome: Outcome
    proof: str | None
    """The text that takes the place of the `sorry`."""
    seconds: float
    detail: str
    goal: str
    axioms: tuple[str, ...]
    assumes: tuple[str, ...]
    """The sorried declarations on which a conditional proof rests."""
    complete: bool
    """Whether the whole declaration passes the audit, with its holes filled."""
    sketch: str | None = None
    """The best partial proof, with `sorry` for what is left. It never counts as a proof."""
    plans: tuple[Plan, ...] = ()
    lean_version: str | None = None
    counterexample: dict[str, str] | None = field(default=None, hash=False)
    """Each variable's value, as Lean text, if that is how the goal was disproved."""
    lemmas: tuple[str, ...] = ()
    """The theorems that `--lemmas` has put before the declaration, for `proof` to cite."""
    open_goals: tuple[str, ...] = ()
    """Those of the `sorry`s in `sketch`."""
    would_close: tuple[str, ...] = ()
    """What a proof lacks: the names of lemmas with a `sorry`, or statements that passed tests."""
    remembered: bool = False
    """Whether the proof, or the failure, is from an earlier run."""
    broken: str | None = None
    """Set if this is no `sorry` but a proof that did not compile: Lean's first error in it."""
    replaces: str | None = None
    """The text of such a proof that `proof` takes the place of."""
    requests: int = 0
    prompt_tokens: int = 0
    completion_tokens: int = 0
    """What was asked of models for it."""

    def advice(self) -> list[str]:
        """What a person is told of an open hole, beside its goal."""
        parts = {
            "It would follow from:": "\n".join(self.would_close),
            "A sketch, which is not a proof:": self.sketch,
            "The sketch leaves:": "\n\n".join(self.open_goals),
        }
        return [f"{title}\n{textwrap.indent(text, '  ')}" for title, text in parts.items() if text]


@dataclass(frozen=True, slots=True, kw_only=True)
class FileResult:
    path: Path
    holes: tuple[HoleResult, ...] = ()
    original: str = ""
    edited: str = ""
    written: bool = False
    lean_errors: tuple[Diagnostic, ...] = ()
    """Errors that the file had to begin with."""
    error: str | None = None
    """Why the file could not be read, elaborated or written."""

    def diff(self) -> str:
        """The edits as a unified diff."""
        name = self.path.as_posix()
        lines = difflib.unified_diff(_lines(self.original), _lines(self.edited), name, name)
        return "".join(
            line if line.endswith("\n") else line + "\n\\ No newline at end of file\n"
            for line in lines
        )


def _lines(text: str) -> list[str]:
    """Split at LF alone, where `str.splitlines` would also split at characters inside a line."""
    *whole, last = text.split("\n")
    return [line + "\n" for line in whole] + [last] * bool(last)


class Progress:
    """Is told of a run as it goes. By itself it ignores everything."""

    def activity(self, runner: int, description: str) -> None:
        """What one of the parallel runners is doing now; empty when it is idle."""

    def proving(self, runner: int, path: Path, line: int, declaration: str) -> None:
        self.activity(runner, f"{path}:{line}: {declaration}")

    def auditing(self, runner: int, path: Path) -> None:
        self.activity(runner, f"{path}: auditing")

    def planned(self, runner: int, planning: Planning) -> None:
        """How the plan for that runner's hole stands."""

    def hole_found(self) -> None: ...

    def searched(self, path: Path, line: int, declaration: str, verdict: Verdict) -> None:
        """How the search for a hole or a repair has ended."""

    def hole_settled(self, *, filled: bool, again: bool = False) -> None:
        """The search has ended, or a second one has. The last word comes with the hole's file."""
