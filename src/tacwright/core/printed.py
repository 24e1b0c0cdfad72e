"""Takes apart a goal as Lean prints it."""

import re
from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class PrintedGoal:
    hypotheses: tuple[tuple[str, str], ...]
    """Names, separated by spaces, and their type. A local definition's type ends in its value."""
    target: str

    def as_theorem(self, name: str) -> str:
        """A statement for a model to read. Printing loses detail, so Lean is never given it."""
        binders = [
            f"[{kind}]" if names.startswith("inst") else f"({names} : {kind})"
            for names, kind in self.hypotheses
        ]
        return f"{' '.join(['theorem', name, *binders])} :\n    {self.target} := by"


def parse_goal(text: str) -> PrintedGoal:
    entries = [" ".join(entry.split()) for entry in re.split(r"\n(?=\S)", text)]
    hypotheses = [entry.partition(" : ") for entry in entries[:-1]]
    return PrintedGoal(
        tuple((names, kind) for names, colon, kind in hypotheses if colon),
        entries[-1].removeprefix("⊢ "),
    )
