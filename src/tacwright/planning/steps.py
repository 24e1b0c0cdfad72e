"""The steps of a plan, as text."""

import itertools
import re
import textwrap
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

_WORD = re.compile(r"(?<![\w.'])[^\W\d][\w'!?]*")
_SPACING = re.compile(r"(?<!\w) | (?!\w)")
"""Between two names or numerals a space has a meaning: `f 1 12` is not `f 11 2`."""
_SUBSCRIPTS = str.maketrans("0123456789", "₀₁₂₃₄₅₆₇₈₉")
_RESERVED = {"_", "rfl", "at", "by", "do", "from", "fun", "have", "in", "let", "show", "with"}


@dataclass(frozen=True, slots=True)
class Claim:
    """A `have` that needs a proof."""

    name: str
    signature: str
    """Any binders, a colon and the proposition."""
    hint: str = ""
    """The tactics that came attached to it, which are tried first."""

    @property
    def text(self) -> str:
        return " ".join(filter(None, ["have", self.name, self.signature]))

    @property
    def gist(self) -> str:
        """Equal for claims that differ only in name and spacing."""
        return _SPACING.sub("", " ".join(self.signature.split()))

    def proved_by(self, tactics: str) -> str:
        return f"{self.text} := by\n{textwrap.indent(tactics, '  ')}"


@dataclass(frozen=True, slots=True)
class Move:
    """A tactic such as `intro` or `obtain`, which names things for later steps to speak of."""

    text: str

    @property
    def gist(self) -> str:
        return _SPACING.sub("", " ".join(self.text.split()))


PlanStep = Claim | Move


def words(text: str) -> set[str]:
    """The names in `text`, each up to its first dot."""
    return set(_WORD.findall(text))


def name_components(text: str) -> set[str]:
    """As `words`, with what follows each dot too."""
    return words(text.replace(".", " "))


def as_text(steps: Iterable[PlanStep]) -> str:
    return "\n".join(step.text for step in steps)


def with_hint(step: PlanStep) -> str:
    """The text from which `read_steps` gets the step back."""
    return step.proved_by(step.hint) if isinstance(step, Claim) and step.hint else step.text


def continuation(kept: Sequence[PlanStep], steps: Iterable[PlanStep], goal: str) -> list[PlanStep]:
    """What `steps` add to `kept`, under names that hide nothing in the printed `goal`."""
    claims = {step.gist: step.name for step in kept if isinstance(step, Claim)}
    moves = [step.gist for step in kept if isinstance(step, Move)]
    taken = words(goal) | _RESERVED
    names: dict[str, str] = {}
    added: list[PlanStep] = []
    for step in steps:
        if isinstance(step, Move):
            head, arrow, term = step.text.partition(":=")
            step = Move(head + arrow + renamed(term, names))
            names = {old: new for old, new in names.items() if old not in words(head)}
            taken |= words(head)
            if step.gist in moves:
                moves.remove(step.gist)
            else:
                added.append(step)
            continue
        if step.gist not in claims:
            taken |= words(step.signature)
            name = claims[step.gist] = fresh_name(step.name or "h", taken)
            taken.add(name)
            added.append(replace(step, name=name, hint=renamed(step.hint, names)))
        names[step.name or "this"] = claims[step.gist]
    return added


def renamed(text: str, names: dict[str, str]) -> str:
    return _WORD.sub(lambda word: names.get(word[0], word[0]), text)


def fresh_name(wish: str, taken: set[str]) -> str:
    stem = "h" if wish in _RESERVED else wish.rstrip("₀₁₂₃₄₅₆₇₈₉") or "h"
    stem += "_" * stem[-1].isdigit()
    numbered = (stem + str(number).translate(_SUBSCRIPTS) for number in itertools.count(1))
    return next(name for name in itertools.chain([wish], numbered) if name not in taken)
