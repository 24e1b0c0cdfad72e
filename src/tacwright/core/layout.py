"""Fits a script into the text around a hole. The audit says which of the layouts Lean accepts."""

import re
import textwrap
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from tacwright.core.holes import Edit, Hole
from tacwright.core.script import bullet, indent
from tacwright.core.text import mask

WIDTH = 100
_OPENS_BLOCK = re.compile(r"(\bby|=>|\bdecreasing_by|\ball_goals)\s*$")
_TAKES_TERM = re.compile(r"(:=|=>|↦|<\||[⟨(,$]|\b(from|then|else|exact|using))\s*$")


@dataclass(frozen=True, slots=True)
class Fill:
    """A script for a hole. Its columns are settled only when the line before it is."""

    hole: Hole
    lines: tuple[str, ...]
    bracketed: bool = False


def bare_tactics(text: str) -> str:
    """At column 0, less the comments around them: an edit must span its tactics exactly."""
    code = mask(text).code
    start, stop = len(code) - len(code.lstrip()), len(code.rstrip())
    column = start - text.rfind("\n", 0, start) - 1
    return textwrap.dedent(" " * column + text[start:stop]).lstrip()


def layouts(text: bytes, hole: Hole, script: list[str]) -> Iterator[Fill]:
    """The ways to write `script` in the hole, best first."""
    before = text[max(0, hole.start - 400) : hole.start].decode(errors="ignore")
    script = bare_tactics("\n".join(script)).split("\n")
    lines = tuple(script)
    bare, bracketed = Fill(hole, lines), Fill(hole, lines, bracketed=True)
    if hole.is_term:
        yield from (bare, bracketed) if _TAKES_TERM.search(before) else (bracketed, bare)
        return
    yield from (bare, bracketed)
    # Tactics such as `all_goals` must not see the goals that come after the hole's.
    yield Fill(hole, tuple(bullet(script)))
    yield Fill(hole, tuple(bullet(script)), bracketed=True)


def place(text: bytes, fills: Iterable[Fill]) -> list[Edit]:
    """The edits that make `fills`, in the order of the text."""
    edits, line, done = [], "", 0
    for fill in sorted(fills, key=lambda fill: fill.hole.start):
        line_start = text.rfind(b"\n", done, fill.hole.start) + 1
        line = ("" if line_start else line) + text[line_start or done : fill.hole.start].decode()
        edits.append(_edit(fill, line))
        line, done = (line + edits[-1].text).rpartition("\n")[2], fill.hole.stop
    return edits


def _edit(fill: Fill, line: str) -> Edit:
    """`line` is what precedes the hole on its line."""
    hole, lines = fill.hole, list(fill.lines)
    before = "(" * fill.bracketed + "by " * hole.is_term
    column = len(line) + len(before)
    can_break = hole.is_term or (not fill.bracketed and _OPENS_BLOCK.search(line))
    if can_break and line.strip() and (len(lines) > 1 or column + len(lines[0]) > WIDTH):
        margin = len(line) - len(line.lstrip(" ·"))
        # A statement's later lines are indented further than its proof should be.
        column = 2 + (margin if hole.declaration_column is None else hole.declaration_column)
        before = before.rstrip() + "\n" + " " * column
    tactics = "\n".join([lines[0], *indent(lines[1:], column)])
    return Edit(hole.start, hole.stop, before, tactics, ")" * fill.bracketed)
