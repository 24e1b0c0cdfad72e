"""Integers that the hypotheses confine can be tried at each value."""

import bisect
import itertools
import math
from collections.abc import Iterator

from tacwright.builtin.algebra.arithmetic import Arithmetic, numerals, ordered, substituted
from tacwright.builtin.algebra.expansion import FIELDS, INTEGERS, SYMBOLS
from tacwright.builtin.algebra.values import Incalculable, calculator, value_of
from tacwright.builtin.context import PATIENT, SLOW, RuleContext, Suggestion
from tacwright.builtin.rules.competition.pack import rule, safe
from tacwright.core.term import Term

_MOST_CHECKS = 12_000
_MOST_CASES = 120
_MOST_SOLUTIONS = 6
_GROWING = ("+", "*", "^", "Nat.factorial", "↑")
_ENUMERATING = ("enumerate", "bounded-cases", "list-set", "root-set")


@rule("each-value", 1.4, "A number between bounds, stated or guessed, can be tried at each value.")
def _each_value(context: RuleContext, goal: Arithmetic) -> Iterator[Suggestion]:
    if context.times_applied("each-value", "bounded-cases", "interval-cases") > 1:
        return
    closer = "omega" if set(context.goal.numbers) <= set(INTEGERS) else "norm_num"
    for rank, name in enumerate([v for v, kind in goal.variables.items() if kind in INTEGERS][:3]):
        late, cases = 0.3 * rank, f"interval_cases {name} <;> "
        if not any(name in fact.term.variables for fact in goal.facts):
            continue
        yield Suggestion(0.2 + late, cases + closer, PATIENT)
        yield Suggestion(0.6 + late, cases + "simp_all +decide", PATIENT, detour=2.0)
        if len(context.variables) == 1 and goal.variables[name] == "Nat":
            yield Suggestion(0.0, f"revert {name}\ndecide +kernel", SLOW)
        for cost, limit in ((1.0, 20), (1.6, 100)) if context.goal.nonlinear else ():
            names = context.names()
            lines = [f"have {names.fresh('h')} : {name} ≤ {limit} := by nlinarith"]
            if goal.variables[name] == "Int":
                proof = f"by nlinarith [sq_nonneg ({name} + {limit})]"
                lines.append(f"have {names.fresh('h')} : -{limit} ≤ {name} := {proof}")
            yield Suggestion(cost + late, "\n".join([*lines, cases + closer]), PATIENT)


@rule("bounded-cases", 1.3, "Tries each value up to a calculated bound, which is proved later.")
def _bounded_cases(context: RuleContext, goal: Arithmetic) -> Iterator[Suggestion]:
    if not context.goal.nonlinear or context.times_applied(*_ENUMERATING):
        return
    low, high = _bounds(goal)
    spans = {name: range(low[name], high[name] + 1) for name in high if name in low}
    for rank, (name, span) in enumerate(sorted(spans.items(), key=lambda pair: len(pair[1]))[:2]):
        if len(span) <= _MOST_CASES:
            start = (
                f"suffices {context.names().fresh('bound')} : {name} ≤ {span[-1] if span else 0} by"
            )
            if goal.variables[name] == "Int":
                start += f"\n  have : {span.start} ≤ {name} := by omega\n "
            yield Suggestion(rank, f"{start} interval_cases {name} <;> omega", PATIENT, detour=-1.0)
            yield Suggestion(1 + rank, f"{start} interval_cases {name} <;> grind", PATIENT)


@rule("enumerate", 1.0, "The kernel checks all values within bounds, which are proved later.")
def _enumerate(context: RuleContext, goal: Arithmetic) -> Iterator[Suggestion]:
    if not (goal.facts and goal.integers) or context.times_applied(*_ENUMERATING):
        return
    low, high = _bounds(goal)
    guess = min(math.isqrt(max(numerals(goal.subterms), default=0)) + 4, 50)
    tops = {name: high.get(name, guess) for name in goal.integers}
    spans = {name: range(low.get(name, -top), top + 1) for name, top in tops.items()}
    guessed = {name for name in spans if name not in high or name not in low}
    curves = [r.fact.term for r in goal.relations if r.sign != "≠" and r.difference.degree > 1]
    plausible = not guessed.difference(*(curve.variables for curve in curves))
    small = math.prod(map(len, spans.values())) <= _MOST_CHECKS
    if plausible and small and (tactic := _check(context, goal, spans)):
        yield Suggestion(1.2 * bool(guessed), tactic, PATIENT, detour=-0.8)


@rule("beyond-bound", 0.5, "Supposes that an integer is beyond its claimed bound.", once=True)
def _beyond_bound(context: RuleContext, goal: Arithmetic) -> Iterator[Suggestion]:
    wrong = context.names().fresh("h")
    start = f"by_contra! {wrong}"
    match ordered(goal.target) if goal.facts else None:
        case Term(number=int()), Term(name), _ if name in goal.integers:
            yield Suggestion(0.6, f"{start}\nrevert {name}\ndecide +kernel", SLOW)
            yield Suggestion(0.7, start)
        case Term(name) as variable, Term(number=int(limit)), strict if name in goal.integers:
            least = Term(str(limit + (not strict)), (), variable.type)
            yield from _by_monotonicity(goal, start, variable, least)
            if (wider := goal.expander.ambient) in FIELDS:
                cast = f"({least.text} : {SYMBOLS[wider]}) ≤ {name} := mod_cast {wrong}"
                yield Suggestion(0.4, f"{start}\nreplace {wrong} : {cast}")


def _by_monotonicity(
    goal: Arithmetic, start: str, variable: Term, least: Term
) -> Iterator[Suggestion]:
    """A power or a factorial is at least, and a multiple of, what it is at the least value."""
    lines, grows = [], "by gcongr <;> omega"
    for term in goal.having("^", "Nat.factorial"):
        if term.type != "Nat" or not term.args[-1].variables:
            continue
        if term.variables != variable.variables or not _grows(term):
            lines.append(f"have : 0 < {term.text} := by positivity")
            continue
        first = substituted(term, variable, least)
        if value := value_of(first):
            proof = f"(by decide +kernel : {value} ≤ {first.text}).trans ({grows})"
            lines.append(f"have : {value} ≤ {term.text} := {proof}")
        for fact in (f for f in goal.facts if f.term.head == "∣" and f.term.args[0] == term):
            divides = f"({grows} : {first.text} ∣ {term.text}).trans {fact.proof}"
            yield Suggestion(0.0, f"{start}\nexact absurd ({divides}) (by decide +kernel)", SLOW)
    if lines:
        yield safe("\n".join([start, *lines]), cost=0.3)


def _check(context: RuleContext, goal: Arithmetic, spans: dict[str, range]) -> str | None:
    """The kernel goes through all values: to prove the target, or else to list the solutions."""

    def is_decidable(term: Term) -> bool:
        real = any(part.type in ("Real", "Complex", "NNReal") for part in term.subterms())
        return term.variables <= spans.keys() and not real and not term.has("∀", "∃", "∈", "_")

    facts = [fact for fact in goal.facts if is_decidable(fact.term)]
    if not facts:
        return None
    binders, arguments = [], []
    for name, span in spans.items():
        if goal.variables[name] == "Nat":
            binders.append(f"∀ {name} ≤ {span.stop - 1},")
            arguments.append(f"{name} ?_")
        else:
            binders.append(f"∀ {name} ∈ Finset.Icc ({span.start} : ℤ) {span.stop - 1},")
            arguments.append(f"{name} (Finset.mem_Icc.2 ⟨?_, ?_⟩)")
    # One premise keeps the search for a `Decidable` instance shallow.
    premise = " ∧ ".join(f.term.argument if f.term.head in "∨→↔" else f.term.text for f in facts)
    proofs = f"⟨{', '.join(fact.proof for fact in facts)}⟩" if facts[1:] else facts[0].proof
    name = context.names().fresh("checked")
    claim = f"have {name} : {' '.join(binders)} {premise} →"
    use = f"{name} {' '.join(arguments)} {proofs}"
    if is_decidable(goal.target):
        return f"{claim} ({goal.target.text}) := by decide +kernel\nrefine {use} <;> clear {name}"
    if not (rows := _solutions(spans, [fact.term for fact in facts])):
        return None
    cases = (" ∧ ".join(f"{v} = {value}" for v, value in row.items()) for row in rows)
    pattern = f"⟨{', '.join(['rfl'] * len(spans))}⟩" if len(spans) > 1 else "rfl"
    use = use.replace("?_", "(by omega)")
    return (
        f"{claim} {' ∨ '.join(cases)} := by decide +kernel\n"
        f"obtain {' | '.join([pattern] * len(rows))} := {use} <;> clear {name}"
    )


def _solutions(spans: dict[str, range], facts: list[Term]) -> list[dict[str, int]]:
    """Empty if there are many."""
    points = (dict(zip(spans, row, strict=True)) for row in itertools.product(*spans.values()))
    try:
        tests = [calculator(fact) for fact in sorted(facts, key=lambda fact: fact.head != "=")]
        solutions = (point for point in points if all(test(point) for test in tests))
        found = list(itertools.islice(solutions, _MOST_SOLUTIONS + 1))
    except Incalculable:
        return []
    return found if len(found) <= _MOST_SOLUTIONS else []


def _bounds(goal: Arithmetic) -> tuple[dict[str, int], dict[str, int]]:
    """Least and greatest values, from facts with a side that grows with the variable."""
    low = {name: 0 for name in goal.integers if goal.variables[name] == "Nat"}
    high: dict[str, int] = {}
    comparisons = [c for fact in goal.facts for c in _comparisons(fact.term) if _grows(c[0])]
    for small, large, gap in comparisons * 2:
        least = value_of(small, low) if large.head in goal.integers else None
        if isinstance(least, int) and abs(least) < _MOST_CHECKS:
            low[large.head] = max(low.get(large.head, least + gap), least + gap)
        limit = value_of(large, high) if _grows(large) else None
        if not isinstance(limit, int):
            continue
        for name in goal.integers:
            top = _greatest(small, name, low, limit - gap) if name in small.variables else None
            if top is not None:
                high[name] = min(high.get(name, top), top)
    return low, high


def _greatest(side: Term, name: str, low: dict[str, int], limit: int) -> int | None:
    try:
        calculate = calculator(side)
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
    if order := ordered(fact):
        yield order
    elif fact.head == "∣":
        yield fact.args[0], fact.args[1], 0
    for one, other in (fact.args, fact.args[::-1]) if fact.head == "=" else ():
        yield one, other, 0
        if one.head == "Nat.lcm":
            yield from ((part, other, 0) for part in one.args)
        if one.head == "Nat.gcd":
            yield from ((other, part, 0) for part in one.args if part.number)


def _grows(term: Term) -> bool:
    """Whether it does not fall when a variable rises, as long as none is negative."""
    simple = not term.variables or not term.args
    return simple or (term.head in _GROWING and all(map(_grows, term.args)))
