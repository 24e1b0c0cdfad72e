"""Lean's comments and literals, for the code that reads Lean text without asking Lean."""

import re
from collections.abc import Iterator

OPENING = "([{⟨⦃"
CLOSING = ")]}⟩⦄"

_COMMENT_MARK = re.compile(r"/-|-/")


def comment_end(text: str, start: int) -> int:
    """Where the block comment at `start` ends. They nest, and an open one runs to the end."""
    depth = 1
    for mark in _COMMENT_MARK.finditer(text, start + 2 + text.startswith("/--", start)):
        depth += 1 if mark[0] == "/-" else -1
        if depth == 0:
            return mark.end()
    return len(text)


def opaque_spans(text: str, literal: str) -> Iterator[tuple[int, int, bool]]:
    """The start and stop of each comment, with True, and of each match of `literal`."""
    pattern, done = re.compile(rf"--[^\n]*|/-|{literal}"), 0
    while found := pattern.search(text, done):
        done = comment_end(text, found.start()) if found[0] == "/-" else found.end()
        yield found.start(), done, found[0][0] in "-/"
