"""Chooses numbers for quantifiers."""

import itertools
import re
from collections.abc import Iterable, Iterator
from fractions import Fraction

from tacwright.builtin.algebra.expansion import Expander
from tacwright.builtin.algebra.formulas import Term
from tacwright.builtin.algebra.kinds import INTEGERS, KINDS
from tacwright.builtin.algebra.polynomials import TooLarge, spell
from tacwright.builtin.algebra.values import Incalculable, calculator, value_of
from tacwright.builtin.context import SLOW, RuleContext, Suggestion
from tacwright.builtin.numbers.progress import progress
from tacwright.builtin.numbers.reading import Fact, Reading
from tacwright.builtin.terms import numerals

_NUMBER_BINDER = re.compile(r" \(([^:()]+) : (?:[ℕℤℚℝℂ]|Nat|Int)\)")
_QUANTIFIED = re.compile(r"∀ (?:\((?P<names>[^:()]+) : [ℕℤℚℝℂNI]\w*\)|(?P<name>\S+) [<>≤≥])")
_MOST_TRIALS = 3_000
_MOST_UNKNOWNS = 8
_MOST_INSTANCES = 12


def counterexamples(context: RuleContext) -> Iterator[Suggestion]:
    target = context.printed.target
    if not target.startswith("¬∀"):
        return
    arity, place = 0, len("¬∀")
    while binder := _NUMBER_BINDER.match(target, place):
        arity, place = arity + len(binder[1].split()), binder.end()
    values = list(dict.fromkeys([0, 1, 2, 3, *numerals(target)[:3], 5, 10]))
    rows = sorted(itertools.product(values[: 8 - min(arity, 6)], repeat=min(arity, 4)), key=sum)
    check = "norm_num" if "norm_num" in context.tactics else "decide"
    for rank, row in enumerate(rows[:40] if arity else []):
        instance = " ".join(map(str, row))
        yield Suggestion(0.5 + 0.04 * rank, f"exact fun h => absurd (h {instance}) (by {check})")


def instances(context: RuleContext) -> Iterator[Suggestion]:
    """What a hypothesis about all numbers says of the first few."""
    for rank, fact in enumerate(f for f in context.facts if f.shape == "forall"):
        printed = context.type_of(fact)
        bound = _QUANTIFIED.match(printed)
        if bound is None or context.times_used(f":= {fact.name} "):
            continue
        arity = len((bound["names"] or "x").split())
        premise = " (by norm_num)" if "norm_num" in context.tactics else " (by decide)"
        premise *= bool(bound["name"]) or " → " in printed
        mentioned = [n for n in numerals(context.text) if n > 2][:4]
        for late, points in enumerate([[0, 1, 2], [1, 2, 4], list(range(9)), mentioned]):
            rows = [f"{a} {b}" for a in points[:2] for b in points[:2]] if arity == 2 else points
            if rows and arity <= 2:
                names = context.names()
                lines = [f"have {names.fresh('h')} := {fact.name} {row}{premise}" for row in rows]
                yield Suggestion(1.9 + 0.4 * late + 0.3 * rank, "\n".join(lines), SLOW)


def witnesses(context: RuleContext, reading: Reading) -> Iterator[Suggestion]:
    target = reading.target
    if target and target.head == "∃" and (row := _search(target, "∃", wanted=True)):
        yield Suggestion(0.3, f"refine ⟨{', '.join(map(spell, row))}, ?_⟩")
    refuted = target.parts[0] if target and target.head == "¬" else None
    if refuted and (row := _search(refuted, "∀", wanted=False)):
        instance = " ".join(map(argument, row))
        for check in ("norm_num", "decide +kernel"):
            yield Suggestion(0.3, f"exact fun h => absurd (h {instance}) (by {check})", SLOW)
    for fact in reading.facts:
        if fact.term.head == "∀" and context.times_used(f":= {fact.proof} ") < 2:
            yield from _fitting(context, reading, fact)


def argument(number: Fraction | int) -> str:
    return str(number) if str(number).isdecimal() else f"({spell(number)})"


def _search(term: Term, quantifier: str, *, wanted: bool) -> tuple[int, ...] | None:
    """Small integers at which the body under the quantifiers is true, or false."""
    types = {}
    while term.head == quantifier:
        name, kind, term = term.parts
        types[name.head] = kind.head if kind.head in KINDS else "ℕ"
    if not 0 < len(types) <= _MOST_UNKNOWNS:
        return None
    count = round(_MOST_TRIALS ** (1 / len(types)))
    signed = sorted(range(-count // 2, count // 2), key=abs)
    spans = [range(count) if kind == "ℕ" else signed for kind in types.values()]
    try:
        holds = calculator(term, types)
        for row in sorted(itertools.product(*spans), key=lambda row: sum(map(abs, row))):
            if holds(dict(zip(types, row, strict=True))) == wanted:
                return row
    except Incalculable:
        pass
    return None


def _fitting(context: RuleContext, reading: Reading, fact: Fact) -> Iterator[Suggestion]:
    """Instances that speak of the same numbers as the rest of the goal does."""
    slots: list[Term] = []
    types: dict[str, str] = {}
    body = fact.term
    while body.head in ("∀", "→"):
        slots.append(body)
        if body.head == "∀":
            types[body.parts[0].head] = body.parts[1].head
        body = body.parts[-1]
    calls = [t for t in body.subterms() if t.head in reading.types and len(t.parts) == 1]
    called = calls[0].head if calls else None
    declared = (kind for names, kind in context.printed.hypotheses if called in names.split())
    domain = next(declared, "ℕ")[0]
    types = {name: kind if kind in KINDS else domain for name, kind in types.items()}
    used = context.times_used(f":= {fact.proof} ")

    def instantiate(rows: Iterable[tuple[Fraction | int, ...]], check: str) -> list[str]:
        names, lines = context.names(), []
        for row in dict.fromkeys(rows):
            point = dict(zip(types, row, strict=True))
            if False not in [value_of(s.parts[0], types, point) for s in slots if s.head == "→"]:
                given = (
                    argument(point[s.parts[0].head]) if s.head == "∀" else check for s in slots
                )
                lines.append(f"have {names.fresh('h')} := {fact.proof} {' '.join(given)}")
        return lines[:_MOST_INSTANCES]

    lines = []
    if calls and len(types) <= 2:
        known = [
            t.parts[0] for t in reading.having(*sorted({call.head for call in calls})) if t.parts
        ]
        values = (value_of(term, {}, {}, domain) for term in known)
        points = [Fraction(value) for value in values if isinstance(value, int | Fraction)]
        rows = [row for call in calls for row in _solve(call.parts[0], types, points)]
        lines = instantiate(rows, "(by norm_num)")
    elif len(types) != 1:
        return
    elif body.head == "=" and any(map(body.mentions, reading.variables.keys() - types)):
        # An equation that holds for all numbers fixes the coefficients in it.
        small = [(n,) for n in (0, 1, 2, -1, 3, 4) if n >= 0 or "ℕ" not in types.values()]
        if not used and (first := instantiate(small, "(by norm_num)")[:4]):
            yield progress(
                0.5, "\n".join(first + [f"clear {fact.name}"] * (fact.name == fact.proof))
            )
    elif len(slots) > 1:
        lines = instantiate(
            [(n,) for n in numerals(context.printed.target)], "(by simp_all +decide)"
        )
    if lines:
        yield Suggestion(1.3 + 1.5 * used, "\n".join(lines), SLOW)


def _solve(
    pattern: Term, types: dict[str, str], points: list[Fraction]
) -> Iterator[tuple[Fraction | int, ...]]:
    """Values that take `pattern` to one of `points`. The first of two variables is given one."""
    try:
        polynomial = Expander("ℝ").expand(pattern, "ℝ")
    except TooLarge:
        return
    *others, last = types
    if polynomial.variables != set(types) or polynomial.derivative(last).derivative(last):
        return
    whole = types[last] in INTEGERS
    choices: list[Fraction | int] = [*points[:3], 1, 0]
    for given in itertools.product(choices, repeat=len(others)):
        start = dict(zip(others, given, strict=True))
        low, high = (polynomial.at({**start, last: x}) for x in (0, 1))
        for point in points if low != high else ():
            value = Fraction(point - low) / (high - low)
            if (value.denominator == 1 or not whole) and (value >= 0 or types[last] != "ℕ"):
                yield (*given, value)
