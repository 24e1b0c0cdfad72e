"""Chooses numbers for quantifiers."""

import itertools
from collections.abc import Iterable, Iterator, Sequence
from fractions import Fraction

from tacwright.builtin.algebra.arithmetic import Arithmetic, Universal, numerals
from tacwright.builtin.algebra.expansion import INTEGERS, SYMBOLS, Expander
from tacwright.builtin.algebra.polynomials import spell
from tacwright.builtin.algebra.values import Incalculable, calculator, value_of
from tacwright.builtin.context import SLOW, RuleContext, Suggestion
from tacwright.builtin.rules.competition.pack import rule
from tacwright.core.term import Term

Row = tuple[Fraction | int, ...]
"""A value for each of some variables."""

_MOST_TRIALS = 3_000
_MOST_GUESSES = 40
_MOST_UNKNOWNS = 8
_MOST_INSTANCES = 12
_INSTANTIATING = ("first-instances", "matching-instances", "compare-coefficients")


@rule("calculated-witness", 0.3, "Searches small integers for a witness of an `∃`.", mathlib=False)
def _witness(_: RuleContext, goal: Arithmetic) -> Iterator[str]:
    if row := _search(*_quantified(goal.target, "∃"), wanted=True):
        yield f"refine ⟨{', '.join(map(spell, row))}, ?_⟩"


@rule("counterexample", 0.3, "Small integers often refute a false `∀`.", mathlib=False)
def _counterexample(context: RuleContext, goal: Arithmetic) -> Iterator[Suggestion]:
    if goal.target.head != "¬":
        return
    variables, body = _quantified(goal.target.args[0], "∀")

    def refuting(row: Row, check: str) -> str:
        return f"exact fun h => absurd (h {' '.join(map(_argument, row))}) (by {check})"

    if found := _search(variables, body, wanted=False):
        for check in (_check(context), "decide +kernel"):
            yield Suggestion(0.0, refuting(found, check), SLOW)
    elif 0 < len(variables) <= 4:
        # What cannot be calculated here, such as the user's own functions, Lean may yet evaluate.
        values = [*dict.fromkeys([0, 1, 2, 3, *numerals(body.subterms())[:3], 5, 10])]
        rows = itertools.product(values[: 8 - len(variables)], repeat=len(variables))
        for rank, row in enumerate(sorted(rows, key=sum)[:_MOST_GUESSES]):
            yield Suggestion(0.2 + 0.04 * rank, refuting(row, _check(context)))


@rule("first-instances", 1.9, "Uses a fact about all numbers at the first few.", mathlib=False)
def _first_instances(context: RuleContext, goal: Arithmetic) -> Iterator[Suggestion]:
    for rank, law in enumerate(reversed(_about_numbers(goal))):
        if _uses(context, law):
            continue
        mentioned = [n for n in numerals(goal.subterms) if n > 2][:4]
        for late, points in enumerate([[0, 1, 2], [1, 2, 4], [*range(9)], mentioned]):
            rows = itertools.product(points[:2], repeat=2) if law.variables[1:] else zip(points)
            if lines := _instances(context, law, rows, _check(context)):
                cost = 0.4 * late + 0.3 * rank
                yield Suggestion(cost, "\n".join(lines), SLOW, about=law.fact.proof)


@rule("matching-instances", 1.3, "Uses a `∀` at the numbers of which the rest of the goal speaks.")
def _matching_instances(context: RuleContext, goal: Arithmetic) -> Iterator[Suggestion]:
    for law in _about_numbers(goal):
        if (used := _uses(context, law)) > 1:
            continue
        lines = []
        if calls := _calls(law):
            known = goal.having(*sorted({call.head for call in calls}))
            values = (value_of(call.args[0]) for call in known if call.args)
            points = [Fraction(value) for value in values if isinstance(value, int | Fraction)]
            rows = [row for call in calls for row in _solve(call.args[0], law.variables, points)]
            lines = _instances(context, law, rows, "norm_num")
        elif len(law.variables) == 1 and law.guards and not _fixes_coefficients(goal, law):
            stated = zip(numerals(goal.target.subterms()))
            lines = _instances(context, law, stated, "simp_all +decide")
        if lines:
            yield Suggestion(1.5 * used, "\n".join(lines), SLOW, about=law.fact.proof)


@rule("variable-instances", 0.6, "Uses a `∀` at the goal's variables.", once=True, mathlib=False)
def _variable_instances(context: RuleContext, goal: Arithmetic) -> Iterator[Suggestion]:
    """`grind` cannot do so if the fact has only operators, since it finds no pattern in that."""
    mentioned = [name for name in goal.variables if goal.anywhere(name)]
    instances = []
    for law in filter(_is_plain_arithmetic, reversed(_about_numbers(goal))):
        choices = [[v for v in mentioned if goal.variables[v] == x.type] for x in law.variables]
        instances += [" ".join([law.fact.proof, *row]) for row in itertools.product(*choices)]
    if facts := [f"have := {instance}" for instance in instances[:_MOST_INSTANCES]]:
        linear = "omega" if goal.integers or "linarith" not in context.tactics else "linarith"
        yield Suggestion(0.0, "\n".join([*facts, linear]), SLOW)
        yield Suggestion(0.3, "\n".join([*facts, context.call("grind")]), SLOW)
        yield Suggestion(1.0, "\n".join(facts))


def _is_plain_arithmetic(law: Universal) -> bool:
    """Whether it applies no named function, and its guards come after all its variables."""
    leading = law.layers[: len(law.variables)]
    return all(layer.head == "∀" for layer in leading) and not any(
        term.args and term.head[0].isalpha() for term in law.body.subterms()
    )


@rule("compare-coefficients", 0.5, "An equation that holds for all numbers fixes its coefficients.")
def _compare_coefficients(context: RuleContext, goal: Arithmetic) -> Iterator[Suggestion]:
    for law in _about_numbers(goal):
        if _fixes_coefficients(goal, law) and not _uses(context, law):
            points = [n for n in (0, 1, 2, -1, 3, 4) if n >= 0 or law.variables[0].type != "Nat"]
            if lines := _instances(context, law, zip(points), "norm_num")[:4]:
                lines += [f"clear {law.fact.name}"] * law.fact.is_whole
                yield Suggestion(0.0, "\n".join(lines), SLOW, about=law.fact.proof, safe=True)


def _fixes_coefficients(goal: Arithmetic, law: Universal) -> bool:
    is_identity = len(law.variables) == 1 and law.body.head == "=" and not _calls(law)
    return is_identity and not law.body.variables.isdisjoint(goal.variables)


def _about_numbers(goal: Arithmetic) -> list[Universal]:
    small = (law for law in goal.universals if len(law.variables) <= 2)
    return [law for law in small if all(variable.type in SYMBOLS for variable in law.variables)]


def _calls(law: Universal) -> list[Term]:
    return [t for t in law.body.subterms() if t.local and len(t.args) == 1 and t.type in SYMBOLS]


def _uses(context: RuleContext, law: Universal) -> int:
    return context.times_applied(*_INSTANTIATING, about=law.fact.proof)


def _check(context: RuleContext) -> str:
    return "norm_num" if "norm_num" in context.tactics else "decide"


def _argument(number: Fraction | int) -> str:
    return str(number) if str(number).isdecimal() else f"({spell(number)})"


def _instances(context: RuleContext, law: Universal, rows: Iterable[Row], check: str) -> list[str]:
    """A `have` for each row, except where a guard is seen to be false."""
    names, lines = context.names(), []
    for row in dict.fromkeys(rows):
        point = {variable.head: value for variable, value in zip(law.variables, row, strict=True)}
        if False not in [value_of(guard, point) for guard in law.guards]:
            lines.append(f"have {names.fresh('h')} := {law.instance(map(_argument, row), check)}")
    return lines[:_MOST_INSTANCES]


def _quantified(term: Term, quantifier: str) -> tuple[list[Term], Term]:
    """The leading variables that are numbers, and what is said of them."""
    variables = []
    while term.head == quantifier and term.args[0].type in SYMBOLS:
        variable, _, term = term.args
        variables.append(variable)
    return variables, term


def _search(variables: list[Term], body: Term, *, wanted: bool) -> Row | None:
    """Small integers at which `body` is true, or false."""
    names = [variable.head for variable in variables]
    if not 0 < len(names) <= _MOST_UNKNOWNS or not body.variables <= set(names):
        return None
    count = round(_MOST_TRIALS ** (1 / len(names)))
    signed = sorted(range(-count // 2, count // 2), key=abs)
    spans = [range(count) if variable.type == "Nat" else signed for variable in variables]
    try:
        holds = calculator(body)
        rows = sorted(itertools.product(*spans), key=lambda row: sum(map(abs, row)))
        return next((r for r in rows if holds(dict(zip(names, r, strict=True))) == wanted), None)
    except Incalculable:
        return None


def _solve(pattern: Term, variables: Sequence[Term], points: list[Fraction]) -> Iterator[Row]:
    """Values that take `pattern` to one of `points`. The first of two variables is given one."""
    *others, last = (variable.head for variable in variables)
    # Subtraction and division are taken as exact, since Lean checks the instance anyway.
    polynomial = Expander("Real").polynomial(_as_real(pattern))
    if not polynomial or polynomial.variables != {*others, last}:
        return
    if polynomial.derivative(last).derivative(last):
        return
    kind = variables[-1].type
    choices: list[Fraction | int] = [*points[:3], 1, 0]
    for given in itertools.product(choices, repeat=len(others)):
        start = dict(zip(others, given, strict=True))
        low, high = (polynomial.at({**start, last: x}) for x in (0, 1))
        for point in points if low != high else ():
            value = Fraction(point - low) / (high - low)
            if (value.denominator == 1 or kind not in INTEGERS) and (value >= 0 or kind != "Nat"):
                yield (*given, value)


def _as_real(term: Term) -> Term:
    if term.head == "^":
        return Term("^", (_as_real(term.args[0]), term.args[1]), "Real")
    return Term(term.head, tuple(map(_as_real, term.args)), "Real", term.local)
