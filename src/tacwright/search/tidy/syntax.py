"""Takes apart the text of the tactics that tidying changes."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Self

from tacwright.core.script import body_after
from tacwright.core.text import mask

WIDTH = 90
"""Of a line of a script. It leaves room for the indentation of the hole."""
_CALL = re.compile(r"(simp_all|simp|grind)((?: [+-]\w+)*)( only)?(?: (\[)|(?= at |\Z))")
_PLACE = re.compile(r"(?: at [^\n;<|]+)?")


@dataclass(frozen=True, slots=True)
class TacticCall:
    """One `simp`, `simp_all` or `grind`."""

    name: str
    options: str
    only: bool
    items: tuple[str, ...]
    place: str

    @classmethod
    def read(cls, tactic: str) -> Self | None:
        if not (found := _CALL.match(tactic)):
            return None
        items, end = split_list(tactic, found.end()) if found[4] else ([], found.end() - 1)
        if not _PLACE.fullmatch(place := tactic[end + 1 :]):
            return None
        return cls(found[1], found[2], bool(found[3]), tuple(items), place)

    @property
    def is_flexible(self) -> bool:
        """Whether the goal that it leaves changes whenever the library gains a `simp` lemma."""
        return self.name != "grind" and not self.only

    def with_items(self, items: Iterable[str]) -> Self:
        return replace(self, items=tuple(dict.fromkeys(items)))

    @property
    def text(self) -> str:
        lines = [f"{self.name}{self.options}{' only' * self.only}"]
        for number, item in enumerate(self.items, 1):
            word = "[" * (number == 1) + item + ("]" if number == len(self.items) else ",")
            if number > 1 and len(lines[-1]) + len(word) >= WIDTH:
                lines.append(" ")
            lines[-1] += f" {word}"
        return "\n".join(lines) + self.place


def split_have(tactic: str) -> tuple[str, str] | None:
    """The claim and the script of `have … := by …`."""
    by = next(_outside_brackets(r" := by(?=\s)", tactic), None)
    if by is None or not tactic.startswith("have "):
        return None
    return tactic[: by.start()], body_after(tactic, by.end())


def split_chain(tactic: str) -> list[str]:
    """The tactics of `a <;> b <;> c`, each but the last with the `<;>` that follows it."""
    cuts = [0, *(found.end() for found in _outside_brackets(r" <;>\s+", tactic)), len(tactic)]
    return [tactic[start:stop] for start, stop in pairwise(cuts)]


def _outside_brackets(pattern: str, text: str) -> Iterator[re.Match[str]]:
    code = mask(text).code
    for found in re.finditer(pattern, code):
        if not sum((c in "([{⟨") - (c in ")]}⟩") for c in code[: found.start()]):
            yield found


def split_list(text: str, start: int) -> tuple[list[str], int]:
    """The items of the list whose `[` is just before `start`, and the place of its `]`."""
    items, depth, begin = [], 0, start
    for position in range(start, len(text)):
        character = text[position]
        depth += (character in "([{⟨") - (character in ")]}⟩")
        if depth < 0 or (depth == 0 and character == ","):
            items.append(text[begin:position].strip())
            begin = position + 1
        if depth < 0:
            return [item for item in items if item], position
    return [], start
