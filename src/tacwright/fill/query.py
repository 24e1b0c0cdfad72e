"""Finds the holes that a caller means."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TypeVar

from tacwright.core.errors import InputError
from tacwright.core.holes import Hole
from tacwright.fill.job import FileJob
from tacwright.fill.results import FileResult, HoleResult
from tacwright.fill.selection import Place
from tacwright.lean.document import Document, Sorried

P = TypeVar("P", Hole, Sorried, HoleResult)

_HOLES_TOLD = 20


@dataclass(frozen=True, slots=True)
class HoleQuery:
    """A hole must match all that is given."""

    declaration: str | None = None
    line: int | None = None
    column: int | None = None

    def matching(self, found: Sequence[P]) -> list[P]:
        if name := self.declaration:
            exact = [each for each in found if each.declaration == name]
            found = exact or [each for each in found if each.declaration.endswith(f".{name}")]
        return [e for e in found if self.line in (None, e.line) and self.column in (None, e.column)]

    def holes(self, document: Document, path: Path) -> list[Hole]:
        """Empty only if nothing was given."""
        holes = self.matching(document.holes)
        if not holes and self._words():
            known = _listed(document.holes)
            rest = f"its holes are {known}" if known else "it has no `sorry` that Lean reaches"
            raise InputError(f"{path}: no hole has {self._words()}; {rest}")
        return holes

    def hole(self, document: Document, path: Path) -> Hole:
        """The only one, which must have something to prove."""
        holes = self.holes(document, path)
        if not holes:
            raise InputError(f"{path}: it has no `sorry` that Lean reaches")
        if len(holes) > 1:
            raise InputError(
                f"{path}: {len(holes)} holes match; choose one by `declaration`, `line` or "
                f"`column`: {_listed(holes)}"
            )
        (hole,) = holes
        if hole.obstacle:
            cause = f"{hole.obstacle.outcome}: {hole.obstacle.detail}"
            raise InputError(f"{path}:{hole.line}:{hole.column}: {cause}")
        return hole

    def _words(self) -> str:
        given = {"declaration": self.declaration or None, "line": self.line, "column": self.column}
        return " and ".join(f"{name} {value}" for name, value in given.items() if value is not None)


def unmatched(job: FileJob, result: FileResult, places: Mapping[Place, int]) -> FileResult:
    """With an error, if one of `places` has no hole. Each comes with its line in the job's text."""
    document = job.document
    if result.error or not document.scanned:
        return result
    commands = {h.command for h in document.holes} | {s.command for s in document.sorried}
    for place, line in places.items():
        if not any(span.first <= line <= span.last for span in map(job.span, commands)):
            known = _listed(document.holes)
            rest = f"its holes are {known}" if known else "it has no `sorry` that Lean reaches"
            advice = ". For a proof with an error, add --repair" * bool(document.errors)
            return replace(result, error=f"{result.path}:{place}: no hole is there; {rest}{advice}")
    return result


def _listed(holes: list[Hole]) -> str:
    told = [f"{hole.line}:{hole.column} ({hole.declaration})" for hole in holes[:_HOLES_TOLD]]
    rest = len(holes) - len(told)
    return ", ".join(told) + (f" and {rest} more" if rest else "")
