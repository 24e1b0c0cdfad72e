"""Integers that the hypotheses confine can be tried at each value."""

import bisect
import itertools
import math
from collections.abc import Iterator

from tacwright.builtin.algebra.formulas import Term
from tacwright.builtin.algebra.values import Incalculable, calculator, value_of
from tacwright.builtin.context import PATIENT, SLOW, RuleContext, Suggestion
from tacwright.builtin.numbers.reading import Reading
from tacwright.builtin.terms import numerals

_MOST_CHECKS = 12_000
_MOST_CASES = 120
_MOST_SOLUTIONS = 6
_GROWING = ("+", "*", "^", "factorial", "↑")


def bounds(context: RuleContext, reading: Reading) -> Iterator[Suggestion]:
    if not context.facts:
        return
    if context.times_used("interval_cases") < 2:
        yield from _intervals(context)
    if reading.integers and not context.times_used("checked", "suffices"):
        yield from _enumerations(context, reading)


def _intervals(context: RuleContext) -> Iterator[Suggestion]:
    closer = "omega" if context.goal.numbers in (("Nat",), ("Int",), ("Nat", "Int")) else "norm_num"
    for rank, variable in enumerate([v for v in context.variables if v.head in ("Nat", "Int")][:3]):
        name, late = variable.name, 0.3 * rank
        if not any(name in fact.mentions for fact in context.facts):
            continue
        yield Suggestion(1.6 + late, f"interval_cases {name} <;> {closer}", PATIENT)
        yield Suggestion(
            2.0 + late, f"interval_cases {name} <;> simp_all +decide", PATIENT, detour=2.0
        )
        if len(context.variables) == 1 and variable.head == "Nat":
            yield Suggestion(1.4, f"revert {name}\ndecide +kernel", SLOW)
        if not context.goal.nonlinear:
            continue
        for cost, limit in ((2.4, 20), (3.0, 100)):
            names = context.names()
            lines = [f"have {names.fresh('h')} : {name} ≤ {limit} := by nlinarith"]
            if variable.head == "Int":
                squares = f"sq_nonneg ({name} + {limit})"
                lines.append(
                    f"have {names.fresh('h')} : -{limit} ≤ {name} := by nlinarith [{squares}]"
                )
            lines.append(f"interval_cases {name} <;> {closer}")
            yield Suggestion(cost + late, "\n".join(lines), PATIENT)


def _enumerations(context: RuleContext, reading: Reading) -> Iterator[Suggestion]:
    """Each of these leaves the bounds to be proved, once they are seen to be enough."""
    low, high = _spans(reading, [fact.term for fact in reading.facts])
    guess = min(math.isqrt(max(numerals(context.text), default=0)) + 4, 50)
    spans = {}
    for name in reading.integers:
        top = high.get(name, guess)
        spans[name] = range(low.get(name, -top), top + 1)
    guessed = [name for name in spans if name not in high or name not in low]
    curves = [r.fact.term for r in reading.relations if r.sign != "≠" and r.difference.degree > 1]
    plausible = all(any(curve.mentions(name) for curve in curves) for name in guessed)
    if plausible and math.prod(map(len, spans.values())) <= _MOST_CHECKS:
        yield from _check(context, reading, spans, 2.2 if guessed else 1.0)
    known = sorted((name for name in high if name in low), key=lambda name: len(spans[name]))
    for rank, name in enumerate(known[:2] if context.goal.nonlinear else []):
        span, bound = spans[name], context.names().fresh("bound")
        if len(span) <= _MOST_CASES:
            start = f"suffices {bound} : {name} ≤ {span[-1] if span else 0} by"
            if reading.variables[name] == "ℤ":
                start += f"\n  have : {span.start} ≤ {name} := by omega\n "
            yield Suggestion(
                1.3 + rank, f"{start} interval_cases {name} <;> omega", PATIENT, detour=-1.0
            )
            yield Suggestion(2.3 + rank, f"{start} interval_cases {name} <;> grind", PATIENT)


def _check(
    context: RuleContext, reading: Reading, spans: dict[str, range], cost: float
) -> Iterator[Suggestion]:
    """The kernel goes through all values: to prove the target, or else to list the solutions."""

    def is_decidable(term: Term) -> bool:
        others = reading.types.keys() - spans.keys()
        heads = {part.head for part in term.subterms()}
        real = "↑" in heads and "Real" in context.goal.numbers
        return not real and heads.isdisjoint(("∀", "∃", "√", "∈", "_", *others))

    facts = [fact for fact in reading.facts if is_decidable(fact.term)]
    if not facts:
        return
    binders, arguments = [], []
    for name, span in spans.items():
        if reading.variables[name] == "ℕ":
            binders.append(f"∀ {name} ≤ {span.stop - 1},")
            arguments.append(f"{name} ?_")
        else:
            binders.append(f"∀ {name} ∈ Finset.Icc ({span.start} : ℤ) {span.stop - 1},")
            arguments.append(f"{name} (Finset.mem_Icc.2 ⟨?_, ?_⟩)")
    # One premise keeps the search for a `Decidable` instance shallow.
    premise = " ∧ ".join(f"({f.term.text})" if f.term.head in "∨→↔" else f.term.text for f in facts)
    proofs = f"⟨{', '.join(fact.proof for fact in facts)}⟩" if facts[1:] else facts[0].proof
    name = context.names().fresh("checked")
    claim, use = (
        f"have {name} : {' '.join(binders)} {premise} →",
        f"{name} {' '.join(arguments)} {proofs}",
    )
    if reading.target and is_decidable(reading.target):
        lines = [
            f"{claim} ({reading.target.text}) := by decide +kernel",
            f"refine {use} <;> clear {name}",
        ]
        yield Suggestion(cost, "\n".join(lines), PATIENT, detour=-0.8)
    elif rows := _solutions(reading, spans, [fact.term for fact in facts]):
        cases = (" ∧ ".join(f"{v} = {value}" for v, value in row.items()) for row in rows)
        pattern = " | ".join(
            [f"⟨{', '.join(['rfl'] * len(spans))}⟩" if len(spans) > 1 else "rfl"] * len(rows)
        )
        lines = [
            f"{claim} {' ∨ '.join(cases)} := by decide +kernel",
            f"obtain {pattern} := {use.replace('?_', '(by omega)')} <;> clear {name}",
        ]
        yield Suggestion(cost, "\n".join(lines), PATIENT, detour=-0.8)


def _solutions(
    reading: Reading, spans: dict[str, range], facts: list[Term]
) -> list[dict[str, int]]:
    """None if there are many."""
    points = (dict(zip(spans, row, strict=True)) for row in itertools.product(*spans.values()))
    try:
        tests = [calculator(f, reading.types) for f in sorted(facts, key=lambda f: f.head != "=")]
        solutions = (point for point in points if all(test(point) for test in tests))
        found = list(itertools.islice(solutions, _MOST_SOLUTIONS + 1))
    except Incalculable:
        return []
    return found if len(found) <= _MOST_SOLUTIONS else []


def _spans(reading: Reading, facts: list[Term]) -> tuple[dict[str, int], dict[str, int]]:
    """Least and greatest values, from facts with a side that grows with the variable."""
    low = {name: 0 for name in reading.integers if reading.variables[name] == "ℕ"}
    high: dict[str, int] = {}
    comparisons = [comparison for fact in facts for comparison in _comparisons(fact)]
    for _ in range(2):
        for small, large, gap in comparisons:
            least = value_of(small, reading.types, low, "ℤ") if _grows(small) else None
            if (
                large.head in reading.integers
                and isinstance(least, int)
                and abs(least) < _MOST_CHECKS
            ):
                low[large.head] = max(low.get(large.head, least + gap), least + gap)
            limit = value_of(large, reading.types, high) if _grows(large, reading) else None
            if not isinstance(limit, int) or not _grows(small):
                continue
            for name in filter(small.mentions, reading.integers):
                top = _greatest(reading, small, name, low, limit - gap)
                if top is not None:
                    high[name] = min(high.get(name, top), top)
    return low, high


def _greatest(
    reading: Reading, side: Term, name: str, low: dict[str, int], limit: int
) -> int | None:
    try:
        calculate = calculator(side, reading.types)
    except Incalculable:
        return None
    # A factor that may be zero would hide the variable, but then the product is seldom as stated.
    for others in (low, {other: max(value, 1) for other, value in low.items()}):

        def exceeds(value: int, others: dict[str, int] = others) -> bool:
            try:
                return bool(calculate({**others, name: value}) > limit)
            except Incalculable:
                return True

        if not exceeds(0) and exceeds(_MOST_CHECKS):
            return bisect.bisect(range(_MOST_CHECKS), False, key=exceeds) - 1
    return None


def _comparisons(fact: Term) -> Iterator[tuple[Term, Term, int]]:
    """A side, a side that is not less, and the least gap between them."""
    if fact.head in ("≤", "<", "=", "∣"):
        yield fact.parts[0], fact.parts[1], fact.head == "<"
    if fact.head in ("≥", ">", "="):
        yield fact.parts[1], fact.parts[0], fact.head == ">"
    if fact.head == "=":
        for one, other in (fact.parts, fact.parts[::-1]):
            if one.head == "lcm":
                yield from ((part, other, 0) for part in one.parts)
            if one.head == "gcd":
                yield from ((other, part, 0) for part in one.parts if part.number)


def _grows(term: Term, reading: Reading | None = None) -> bool:
    if reading and reading.is_closed(term):
        return True
    if term.head == "-" and len(term.parts) == 1:
        return term.parts[0].number is not None
    return not term.parts or (term.head in _GROWING and all(map(_grows, term.parts)))
