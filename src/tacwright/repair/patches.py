"""Changes to the text of a proof, which keep its comments and its layout."""

import re
import textwrap
from collections.abc import Sequence
from dataclasses import dataclass

from tacwright.core.outline import ProofPart
from tacwright.core.text import NAME, comments, mask


@dataclass(frozen=True, slots=True)
class Patch:
    """Replaces the bytes from `start` to `stop`. Each `sorry` in `text` is a hole to fill."""

    start: int
    stop: int
    text: str
    hints: tuple[str, ...] = ()

    @property
    def end(self) -> int:
        """Where it stops in the new text."""
        return self.start + len(self.text.encode())

    def moved(self, byte: int) -> int:
        return byte if byte <= self.start else max(self.start, byte + self.end - self.stop)


class ProofText:
    def __init__(self, text: bytes) -> None:
        self.bytes = text

    def of(self, part: ProofPart) -> str:
        return self.between(part.start, part.stop)

    def between(self, start: int, stop: int) -> str:
        return self.bytes[start:stop].decode()

    def line_start(self, byte: int) -> int:
        return self.bytes.rfind(b"\n", 0, byte) + 1

    def line_stop(self, byte: int) -> int:
        stop = self.bytes.find(b"\n", byte)
        return stop if stop >= 0 else len(self.bytes)

    def before(self, byte: int) -> str:
        """What stands before it on its line."""
        return self.between(self.line_start(byte), byte)

    def patched(self, patch: Patch) -> bytes:
        return self.bytes[: patch.start] + patch.text.encode() + self.bytes[patch.stop :]

    def replace(self, start: int, stop: int, new: str) -> Patch:
        """Lines after the first get the column of `start`. Comments move to the lines above."""
        old, before = self.between(start, stop), self.before(start)
        new = new.replace("\n", "\n" + " " * len(before))
        hints = names_in(old)
        if not (kept := [old[first:last] for first, last in comments(old)]):
            return Patch(start, stop, new, hints)
        margin = before[: len(before) - len(before.lstrip())]
        above = "".join(f"{margin}{comment}\n" for comment in kept)
        return Patch(self.line_start(start), stop, above + before + new, hints)

    def append(self, last: ProofPart, column: int, lines: Sequence[str]) -> Patch:
        """After a part, and after any comment that ends its line."""
        stop = self.line_stop(last.stop)
        place = stop if self.between(last.stop, stop).lstrip().startswith("--") else last.stop
        return Patch(place, place, "\n" + textwrap.indent("\n".join(lines), " " * column))

    def remove(self, part: ProofPart, siblings: Sequence[ProofPart]) -> Patch:
        """One of several, with what separates it from the others."""
        line, stop = self.line_start(part.start), self.line_stop(part.stop)
        rest, index = self.between(part.stop, stop), siblings.index(part)
        if not self.before(part.start).strip() and not mask(rest).code.strip():
            patch = self.replace(part.start, stop, "")
            return Patch(line, stop + 1, patch.text.rstrip(" "))
        if index + 1 < len(siblings):
            return self.replace(part.start, siblings[index + 1].start, "")
        return self.replace(siblings[index - 1].stop, part.stop, "")


def names_in(text: str) -> tuple[str, ...]:
    """Those that might be lemmas or definitions: what stands in brackets, or has a `_` or a `.`."""
    code = mask(text).code
    listed = " ".join(re.findall(r"\[([^\[\]]*)\]", code))
    compound = (name for name in re.findall(NAME, code) if re.search(r"\w[._]\w", name))
    return tuple(dict.fromkeys([*compound, *(n for n in re.findall(NAME, listed) if n != "_")]))
