"""What the commands' output has in common."""

import json
import sys
from collections import Counter
from collections.abc import Iterable
from enum import IntEnum

from tacwright.core.outcomes import Outcome


class Status(IntEnum):
    OK = 0
    SOME_NOT = 1
    """The work was done, but not everything was proved, read or found sound."""
    BAD_INPUT = 2
    INTERRUPTED = 130


def tell(message: str) -> None:
    """For people. Standard output is kept for results."""
    print(message, file=sys.stderr, flush=True)


def print_json(fields: dict[str, object]) -> None:
    line = json.dumps(fields, ensure_ascii=False)
    # Some readers split lines at these characters too.
    for character in "\x85\u2028\u2029":
        line = line.replace(character, f"\\u{ord(character):04x}")
    print(line, flush=True)


def counted(count: int, noun: str) -> str:
    return f"{count} {noun}{'s' * (count != 1)}"


def summary(outcomes: Iterable[Outcome] | Counter[Outcome], noun: str) -> str:
    """Such as "3 of 5 holes proved (1 timeout, 1 skipped)"."""
    counts = Counter(outcomes)
    others = ", ".join(f"{counts[o]} {o}" for o in Outcome if counts[o] and o is not Outcome.PROVED)
    line = f"{counts[Outcome.PROVED]} of {counted(counts.total(), noun)} proved"
    return f"{line} ({others})" if others else line
