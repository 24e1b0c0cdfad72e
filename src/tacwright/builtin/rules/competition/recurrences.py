"""Guesses the general term of a sequence from its first terms, and proves it by induction."""

from collections.abc import Iterator
from dataclasses import dataclass
from fractions import Fraction

from tacwright.builtin.algebra.arithmetic import Arithmetic, Universal, numerals
from tacwright.builtin.algebra.polynomials import ONE, Polynomial, spell
from tacwright.builtin.algebra.values import value_of
from tacwright.builtin.context import PATIENT, RuleContext, Suggestion
from tacwright.builtin.rules.competition.pack import rule, safe
from tacwright.core.term import Term

_LONGEST_PERIOD = 12
_TERMS = 5 * _LONGEST_PERIOD
_NEAR = 16


@dataclass(frozen=True, slots=True)
class _Step:
    """A law of the form `∀ n, guards → f (n + offset) = value`."""

    law: Universal
    offset: int


@rule("general-term", 0.3, "Fits a formula to a recurrence, to reach a far term.", once=True)
def _far_terms(_: RuleContext, goal: Arithmetic) -> Iterator[Suggestion]:
    calls = [term for term in goal.target.subterms() if term.local and len(term.args) == 1]
    for name in sorted({call.head for call in calls}):
        indices = numerals(call.args[0] for call in calls if call.head == name)
        wanted, steps = sorted(index for index in indices if index > _NEAR), [*_steps(goal, name)]
        if wanted and steps and (tactic := _general_term(goal, name, steps, wanted)):
            yield safe(tactic, PATIENT)


def _steps(goal: Arithmetic, name: str) -> Iterator[_Step]:
    for law in goal.universals:
        match law.variables, law.body:
            case (n,), Term("=", (Term(head, (index,)), value)) if head == name in value.variables:
                if index == n:
                    yield _Step(law, 0)
                elif index.head == "+" and index.args[0] == n and index.args[1].number:
                    yield _Step(law, index.args[1].number)


def _unroll(
    goal: Arithmetic, name: str, steps: list[_Step]
) -> tuple[dict[int, Fraction], dict[int, _Step]]:
    """The first terms, and for each the step that leads to it."""
    table, reasons = {}, {}
    for fact in goal.facts:
        match fact.term:
            case Term("=", (Term(head, (Term(number=int(index)),)), value)) if head == name:
                if isinstance(number := value_of(value), int | Fraction):
                    table[index] = Fraction(number)
    start = min(table, default=0)
    for index in range(start, start + _TERMS):
        for step in (step for step in steps if step.offset <= index):
            point = {name: table, step.law.variables[0].head: index - step.offset}
            if all(value_of(guard, point) for guard in step.law.guards):
                number = value_of(step.law.body.args[1], point)
                if isinstance(number, int | Fraction):
                    table.setdefault(index, Fraction(number))
                    reasons[index] = step
        if index not in table:
            return {}, {}
    return table, reasons


def _fit(values: list[Fraction]) -> Polynomial | None:
    """The polynomial in `k` of degree at most two that takes these values at 0, 1, and so on."""
    a, b, c = values[:3]
    square = (a - 2 * b + c) / 2
    fitted = Polynomial({(): a, ("k",): b - a - square, ("k", "k"): square})
    return fitted if all(fitted.at({"k": k}) == v for k, v in enumerate(values)) else None


def _general_term(goal: Arithmetic, name: str, steps: list[_Step], wanted: list[int]) -> str | None:
    table, reasons = _unroll(goal, name, steps)
    if not reasons:
        return None
    start = min(table)
    terms = [table[start + place] for place in range(_TERMS)]

    def suits(period: int) -> bool:
        repeats = all(reasons.get(i + period, step) is step for i, step in reasons.items())
        return repeats and all(_fit(terms[place::period]) is not None for place in range(period))

    fitting = filter(suits, range(1, _LONGEST_PERIOD + 1))
    if (period := next(fitting, None)) is None:
        return None
    width = max(period, min(reasons) - start)
    if width + 2 * period > _TERMS:  # Each claim is fitted to three terms.
        return None

    def index(place: int) -> str:
        return Polynomial({("k",): period, (): start + place}).bracketed

    def instances(places: range, *, general: bool) -> Iterator[str]:
        for place in places:
            if step := reasons.get(start + place):
                n = index(place - step.offset) if general else str(start + place - step.offset)
                yield f"    have := {step.law.instance([n], 'grind')}"

    claims = [f"{name} {index(j)} = {_fit(terms[j::period]) or 0}" for j in range(width)]
    lines = [
        f"have general (k : ℕ) : {' ∧ '.join(claims)} := by",
        "  induction k with",
        "  | zero =>",
        *instances(range(width), general=False),
        "    grind",
        "  | succ k ih =>",
        *instances(range(width, width + period), general=True),
        "    grind",
    ]
    for far in wanted:
        turns, place = divmod(far - start, period)
        value = spell((_fit(terms[place::period]) or ONE.scaled(0)).at({"k": turns}))
        lines.append(f"rw [show {name} {far} = {value} by have := general {turns}; grind]")
    return "\n".join(lines)
