"""Guesses the general term of a sequence from its first terms, and proves it by induction."""

from collections.abc import Iterator
from dataclasses import dataclass
from fractions import Fraction

from tacwright.builtin.algebra.formulas import Term
from tacwright.builtin.algebra.polynomials import ONE, Polynomial, spell
from tacwright.builtin.algebra.values import value_of
from tacwright.builtin.context import PATIENT, RuleContext, Suggestion
from tacwright.builtin.numbers.progress import progress
from tacwright.builtin.numbers.reading import Reading

_LONGEST_PERIOD = 12
_TERMS = 5 * _LONGEST_PERIOD
_NEAR = 16


@dataclass(frozen=True, slots=True)
class _Rule:
    """`∀ variable, guards → f (variable + offset) = value`."""

    proof: str
    variable: str
    guards: tuple[Term, ...]
    offset: int
    value: Term

    def instance(self, index: str) -> str:
        return f"have := {self.proof} {index}{' (by grind)' * len(self.guards)}"


def recurrences(context: RuleContext, reading: Reading) -> Iterator[Suggestion]:
    if reading.target is None or context.times_used("general"):
        return
    for name in sorted(reading.types.keys() - reading.variables.keys()):
        calls = [t.parts[0].number for t in reading.target.subterms() if t.head == name and t.parts]
        wanted = sorted({index for index in calls if index and index > _NEAR})
        rules = [*_rules(reading, name)]
        if wanted and rules and (tactic := _general_term(reading, name, rules, wanted)):
            yield progress(0.3, tactic, PATIENT)


def _rules(reading: Reading, name: str) -> Iterator[_Rule]:
    for fact in reading.facts:
        if fact.term.head != "∀":
            continue
        variable, _, body = fact.term.parts
        guards = []
        while body.head == "→":
            guards.append(body.parts[0])
            body = body.parts[1]
        match body:
            case Term("=", (Term(head, (index,)), value)) if head == name and value.mentions(name):
                offset = value_of(index, {variable.head: "ℕ"}, {variable.head: 0})
                if index == variable or (
                    index.head == "+" and index.parts[0] == variable and offset
                ):
                    yield _Rule(fact.proof, variable.head, tuple(guards), offset, value)


def _unroll(
    reading: Reading, name: str, rules: list[_Rule]
) -> tuple[dict[int, Fraction], dict[int, _Rule]]:
    """The first terms, and for each the rule that applies to it."""
    table, reasons, kind = {}, {}, reading.types[name]
    for fact in reading.facts:
        match fact.term:
            case Term("=", (Term(head, (Term(number=int(index)),)), value)) if head == name:
                if isinstance(number := value_of(value, {}, {}, kind), int | Fraction):
                    table[index] = Fraction(number)
    start = min(table, default=0)
    for index in range(start, start + _TERMS):
        for rule in (rule for rule in rules if rule.offset <= index):
            types = {**reading.types, rule.variable: "ℕ"}
            point = {name: table, rule.variable: index - rule.offset}
            if all(value_of(guard, types, point) for guard in rule.guards):
                number = value_of(rule.value, types, point, kind)
                if isinstance(number, int | Fraction):
                    table.setdefault(index, Fraction(number))
                    reasons[index] = rule
        if index not in table:
            return {}, {}
    return table, reasons


def _fit(values: list[Fraction]) -> Polynomial | None:
    """The polynomial in `k` of degree at most two that takes these values at 0, 1, and so on."""
    a, b, c = values[:3]
    square = (a - 2 * b + c) / 2
    fitted = Polynomial({(): a, ("k",): b - a - square, ("k", "k"): square})
    return fitted if all(fitted.at({"k": k}) == v for k, v in enumerate(values)) else None


def _general_term(reading: Reading, name: str, rules: list[_Rule], wanted: list[int]) -> str | None:
    table, reasons = _unroll(reading, name, rules)
    if not reasons:
        return None
    start = min(table)
    terms = [table[start + place] for place in range(_TERMS)]

    def suits(period: int) -> bool:
        repeats = all(reasons.get(i + period, rule) is rule for i, rule in reasons.items())
        return repeats and all(_fit(terms[place::period]) is not None for place in range(period))

    fitting = filter(suits, range(1, _LONGEST_PERIOD + 1))
    if (period := next(fitting, None)) is None:
        return None
    width = max(period, min(reasons) - start)
    if width + 2 * period > _TERMS:  # Each claim is fitted to three terms.
        return None

    def index(place: int) -> str:
        return Polynomial({("k",): period, (): start + place}).bracketed

    def steps(places: range, *, general: bool) -> list[str]:
        used = [(place, reasons[start + place]) for place in places if start + place in reasons]
        return [
            "    "
            + rule.instance(index(p - rule.offset) if general else str(start + p - rule.offset))
            for p, rule in used
        ]

    claims = [f"{name} {index(j)} = {_fit(terms[j::period]) or 0}" for j in range(width)]
    lines = [
        f"have general (k : ℕ) : {' ∧ '.join(claims)} := by",
        "  induction k with",
        "  | zero =>",
        *steps(range(width), general=False),
        "    grind",
        "  | succ k ih =>",
        *steps(range(width, width + period), general=True),
        "    grind",
    ]
    for far in wanted:
        turns, place = divmod(far - start, period)
        value = spell((_fit(terms[place::period]) or ONE.scaled(0)).at({"k": turns}))
        lines.append(f"rw [show {name} {far} = {value} by have := general {turns}; grind]")
    return "\n".join(lines)
