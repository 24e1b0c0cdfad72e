"""Reads which imports a text starts with, to send it to a worker that has them loaded."""

import re

from tacwright.core.text import comment_end

_SPACE = re.compile(r"(?:\s+|--[^\n]*)*+")
_WORD = re.compile(r"(?:«[^»]*»|[\w'!?.])+")


def _skip_blank(text: str, position: int) -> int:
    while True:
        space = _SPACE.match(text, position)
        position = space.end() if space else position
        if not text.startswith("/-", position) or text.startswith(("/--", "/-!"), position):
            return position
        position = comment_end(text, position)


def import_header(text: str) -> str:
    """The `module`, `prelude` and `import` lines of `text`, without comments.

    The worker parses the real header again and compares, so a slip here cannot change a verdict
    into "proved".
    """
    position = 0

    def take(*allowed: str) -> list[str]:
        nonlocal position
        word = _WORD.match(text, _skip_blank(text, position))
        if word is None or (allowed and word[0] not in allowed):
            return []
        position = word.end()
        return [word[0]]

    lines = take("module") + take("prelude")
    while True:
        words = take("public") + take("meta") + take("import")
        if "import" not in words:
            return "\n".join(lines)
        lines.append(" ".join(words + take("all") + take()))


def imported_modules(text: str) -> list[str]:
    return re.findall(r"\bimport (?:all )?(.+)", re.sub("[«»]", "", import_header(text)))


def normalize(text: str) -> str:
    """The text as Lean should see it: with no byte order mark, and LF for CRLF."""
    return text.removeprefix("\ufeff").replace("\r\n", "\n")
