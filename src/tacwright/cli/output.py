"""What the commands' output has in common."""

import io
import json
import os
import sys
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from enum import IntEnum
from typing import TYPE_CHECKING, Any, TextIO

from tacwright.core.errors import SetupError
from tacwright.core.outcomes import Outcome
from tacwright.core.wording import counted

if TYPE_CHECKING:
    from _typeshed import ReadableBuffer


class ExitStatus(IntEnum):
    OK = 0
    SOME_NOT = 1
    """The work was done, but not everything was proved, read or found sound."""
    BAD_INPUT = 2
    INTERRUPTED = 130


def unwritable(cause: str | None) -> SetupError:
    return SetupError(f"standard output cannot be written: {cause}")


class _Stream(io.FileIO):
    """After a write fails it discards the rest, so that the failure is reported only once."""

    def write(self, data: "ReadableBuffer") -> int:
        try:
            return super().write(data)
        except OSError as error:
            os.dup2(os.open(os.devnull, os.O_WRONLY), self.fileno())
            if self.fileno() == 2:
                return super().write(data)  # There is nowhere left to complain.
            if isinstance(error, BrokenPipeError):
                raise  # The reader has had enough, as under `| head`.
            raise unwritable(error.strerror) from None


def _reopened(stream: TextIO) -> TextIO:
    """Lean text is not ASCII, whatever the locale says."""
    try:
        buffer = io.BufferedWriter(_Stream(stream.fileno(), "w", closefd=False))
    except io.UnsupportedOperation:
        return stream  # A program that runs the command line in its own process has redirected it.
    by_line = bool(stream.line_buffering or os.environ.get("PYTHONUNBUFFERED"))
    return io.TextIOWrapper(buffer, "utf-8", "backslashreplace", line_buffering=by_line)


@contextmanager
def checked_output() -> Iterator[None]:
    """Inside it, results that cannot be written raise `SetupError`."""
    sys.stderr = _reopened(sys.stderr) if sys.stderr else io.StringIO()
    if not sys.stdout:
        raise unwritable("it is closed")
    sys.stdout = _reopened(sys.stdout)
    try:
        yield
    finally:
        with suppress(BrokenPipeError):
            sys.stdout.flush()


def tell(message: str) -> None:
    """For people. Standard output is kept for results."""
    print(message, file=sys.stderr, flush=True)


def print_json(fields: dict[str, object]) -> None:
    line = json.dumps(fields, ensure_ascii=False)
    # Some readers split lines at these characters too.
    for character in "\x85\u2028\u2029":
        line = line.replace(character, f"\\u{ord(character):04x}")
    print(line, flush=True)


def summary(outcomes: Iterable[Outcome] | Counter[Outcome], noun: str) -> str:
    """Such as "3 of 5 holes proved (1 timeout, 1 skipped)"."""
    counts = Counter(outcomes)
    others = ", ".join(f"{counts[o]} {o}" for o in Outcome if counts[o] and o is not Outcome.PROVED)
    line = f"{counts[Outcome.PROVED]} of {counted(counts.total(), noun)} proved"
    return f"{line} ({others})" if others else line


def rate_text(rate: dict[str, Any]) -> str:
    interval = f"{rate['low']:.1%} to {rate['high']:.1%}"
    return f"{rate['rate']:6.1%} of {rate['problems']} (95% interval {interval})"
