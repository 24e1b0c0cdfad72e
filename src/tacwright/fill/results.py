"""What `prove` reports, and how it tells of its progress."""

import difflib
from dataclasses import dataclass, field
from pathlib import Path

from tacwright.core.outcomes import Diagnostic, Outcome
from tacwright.core.plans import Plan, Planning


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
    """A plan that was left unfinished, with `sorry` for what is open. It is never written."""
    plans: tuple[Plan, ...] = ()
    lean_version: str | None = None
    counterexample: dict[str, str] | None = field(default=None, hash=False)
    """Each variable's value, as Lean text, if that is how the goal was disproved."""
    lemmas: tuple[str, ...] = ()
    """The theorems that `--lemmas` has put before the declaration, for `proof` to cite."""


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

    def hole_settled(self, *, filled: bool) -> None:
        """The search has ended. The last word on the hole comes with its file."""
