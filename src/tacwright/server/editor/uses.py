"""Finds the uses of the tactic in an editor's text, and turns them into holes."""

import re
from dataclasses import dataclass
from itertools import pairwise

from tacwright.core.text import CLOSING, OPENING, WORD, mask, without_comments

_USE = re.compile(WORD.format("tacwright") + r"(?:\s*\(\s*timeout\s*:=\s*(\d+)\s*\))?(\s*\[)?")
_IMPORT = re.compile(r"(?:(?:public|meta)\s+)*import\s+Tacwright(?![\w.'])")


@dataclass(frozen=True, slots=True)
class TacticUse:
    start: int
    """The byte at which it starts, as does its hole."""
    timeout: int | None
    hints: tuple[str, ...]


def with_holes(text: str) -> tuple[str, list[TacticUse]]:
    """Each use becomes `sorry` and spaces, so that all else keeps its place."""
    code, pieces, uses, done = mask(text).code, list[str](), list[TacticUse](), 0
    while found := _USE.search(code, done):
        stop, hints = _listed(text, code, found.end()) if found[2] else (found.end(), ())
        timeout = int(found[1][:9]) if found[1] else None
        uses.append(TacticUse(len(text[: found.start()].encode()), timeout, hints))
        pieces += [text[done : found.start()], "sorry", _blank(text[found.start() + 5 : stop])]
        done = stop
    return "".join([*pieces, text[done:]]), uses


def without_import(text: str) -> str:
    """The import brings much of Lean's own code with it, on which a proof should not depend."""
    if found := _IMPORT.search(mask(text).code):
        return (
            text[: found.start()] + _blank(text[found.start() : found.end()]) + text[found.end() :]
        )
    return text


def _listed(text: str, code: str, start: int) -> tuple[int, tuple[str, ...]]:
    """Where the list that is open at `start` ends, and its items. An unclosed one has none."""
    depth, cuts = 0, [start - 1]
    for place in range(start, len(code)):
        depth += (code[place] in OPENING) - (code[place] in CLOSING)
        if depth < 0 or (not depth and code[place] == ","):
            cuts.append(place)
        if depth < 0:
            items = (without_comments(text[a + 1 : b]).split() for a, b in pairwise(cuts))
            return place + 1, tuple(" ".join(words) for words in items if words)
    return start, ()


def _blank(text: str) -> str:
    return re.sub(r"[^\n]", lambda found: " " * len(found[0].encode()), text)
