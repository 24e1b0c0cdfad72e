"""Inductions over the natural numbers, and sequences that are given by recurrences."""

from collections.abc import Iterator

from tacwright.models.builtin.algebra.formulas import Term
from tacwright.models.builtin.numbers.reading import Fact, Reading
from tacwright.models.builtin.scene import SLOW, Idea, Scene


def sequences(scene: Scene, reading: Reading) -> Iterator[Idea]:
    for fact in reading.facts:
        if start := _start(reading, fact):
            yield from _from_least(scene, reading, fact, *start)
    for name in reading.integers if not scene.times_used("induction") else ():
        free = not any(name in fact.mentions for fact in scene.facts)
        if free and reading.variables[name] == "ℕ" and _is_index(reading, name):
            arms = f"| zero => ?_\n| succ {name} {scene.names().fresh('ih')} => ?_"
            yield Idea(1.0, f"induction {name} with\n{arms}", detour=-0.7)


def _is_index(reading: Reading, name: str) -> bool:
    """Whether it says how far a power, a sum or a sequence goes."""
    functions = reading.types.keys() - reading.variables.keys()
    indexed = reading.having("^", "factorial", "∑", "∏", *functions)
    return any(t.parts[t.head in ("∑", "∏", "^")].mentions(name) for t in indexed if t.parts)


def _start(reading: Reading, fact: Fact) -> tuple[str, int] | None:
    """A natural number, and the least value that the fact allows it."""
    match fact.term:
        case Term("≤" | "<" as sign, (bound, variable)) | Term(
            "≥" | ">" as sign, (variable, bound)
        ):
            least = None if bound.number is None else bound.number + (sign in "<>")
        case Term("≠", (variable, Term("0"))):
            least = 1
        case _:
            return None
    return (variable.head, least) if least and reading.variables.get(variable.head) == "ℕ" else None


def _from_least(
    scene: Scene, reading: Reading, fact: Fact, name: str, least: int
) -> Iterator[Idea]:
    shift = f"obtain ⟨{name}, rfl⟩ : ∃ k, {name} = k + {least} := ⟨{name} - {least}, by omega⟩"
    if any(term.parts[0].text == name for term in reading.having("-") if term.parts[1:]):
        yield Idea(1.1, f"{shift}\nsimp only [Nat.add_sub_cancel, Nat.add_succ_sub_one] at *")
    if scene.times_used("induction") or fact.proof != fact.name:
        return
    suited = _is_index(reading, name)
    lines = [
        f"induction {name}, {fact.name} using Nat.le_induction with",
        "| base => ?_",
        f"| succ {name} {fact.name} {scene.names().fresh('ih')} => ?_",
    ]
    if fact.term.head != "≤":
        lines.insert(0, f"replace {fact.name} : {least} ≤ {name} := by omega")
    yield Idea(1.0 if suited else 2.4, "\n".join(lines), SLOW, detour=-0.7 * suited)
