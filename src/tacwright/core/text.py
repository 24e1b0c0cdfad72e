"""Lean's comments, literals and scopes, for the code that reads Lean text without asking Lean."""

import re
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass

OPENING = "([{⟨⦃"
CLOSING = ")]}⟩⦄"

BRACKET = f"[{re.escape(OPENING + CLOSING)}]"
WORD = r"(?<![\w'.`])(?:{})(?![\w'!?])"
"""A pattern for keywords where they stand alone, and are no part of a name."""
NAME = r"(?:«[^«»]*»|[^\W\d][\w'!?]*)(?:\.(?:«[^«»]*»|[\w'!?]+))*"
UNUSABLE = re.compile("[\0\ud800-\udfff]")
"""A NUL or half of a surrogate pair, neither of which can be sent to Lean."""

_SCOPE = re.compile(
    r"^[ \t]*(?:(?:@\[\w+\]|public|noncomputable|meta)\s+){0,4}(namespace|section|mutual|end)\b"
    rf"[ \t]*({NAME})?",
    re.MULTILINE,
)
_COMMENT_MARK = re.compile(r"/-|-/")
_LITERAL = (
    r"""«[^«»\n]*»|(?<![\w'])r(\#*)"(?s:.*?)(?:"\1|\Z)|(?<!\\)"(?:[^"\\]++|\\(?s:.))*+"|"""
    r"(?<![\w'])'(?:\\\w+|\\.|[^\\'])'"
)


@dataclass(frozen=True, slots=True)
class Masked:
    """A text with its comments blanked and its literals filled, each position kept."""

    code: str
    docstrings: tuple[tuple[int, int], ...]


class Scopes:
    """Follows a text's namespaces, sections and `mutual` blocks, going by layout alone."""

    def __init__(self, code: str) -> None:
        self._upcoming = deque(_SCOPE.finditer(code))
        self._parts: list[str] = []
        """Of the namespace, with an empty one for each part of a section's name."""
        self.mutual: int | None = None
        """Where the `mutual` block starts, if one is open."""

    def advance(self, position: int) -> None:
        while self._upcoming and self._upcoming[0].start() < position:
            scope = self._upcoming.popleft()
            parts = (scope[2] or "").split(".")
            self.mutual = scope.start() if scope[1] == "mutual" else None
            if scope[1] == "end":
                del self._parts[-len(parts) :]
            else:
                self._parts += parts if scope[1] == "namespace" else [""] * len(parts)

    @property
    def namespace(self) -> str:
        return ".".join(filter(None, self._parts))

    def full_name(self, written: str) -> str:
        if not written or written.startswith("_root_.") or not self.namespace:
            return written.removeprefix("_root_.")
        return f"{self.namespace}.{written}"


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


def comments(text: str) -> Iterator[tuple[int, int]]:
    """The start and stop of each."""
    return ((start, stop) for start, stop, is_one in opaque_spans(text, _LITERAL) if is_one)


def without_comments(text: str) -> str:
    ends = [0, *(end for span in comments(text) for end in span), len(text)]
    return " ".join(text[start:stop] for start, stop in zip(ends[::2], ends[1::2], strict=True))


def mask(text: str) -> Masked:
    pieces, docstrings, done = [], [], 0
    for start, stop, is_comment in opaque_spans(text, _LITERAL):
        if text.startswith("/--", start):
            docstrings.append((start, stop))
        filled = re.sub(r"[^\n]", " ", text[start:stop]) if is_comment else "_" * (stop - start)
        pieces += [text[done:start], filled]
        done = stop
    return Masked("".join([*pieces, text[done:]]), tuple(docstrings))
