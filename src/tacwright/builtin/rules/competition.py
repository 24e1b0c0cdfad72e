"""Arithmetic as competitions ask for it."""

from collections.abc import Iterator

from tacwright.builtin.algebra.squares import squares_in
from tacwright.builtin.context import PATIENT, RuleContext, Suggestion
from tacwright.builtin.numbers import numbers
from tacwright.builtin.registry import Pack

PACK = Pack("competition", "Steps that bring arithmetic within the reach of the closers.")

PACK.rule("numbers", 0.0, "Bounds, residues, recurrences and the like.")(numbers)


@PACK.rule(
    "square-hints", 1.3, "Most inequalities of low degree say that squares are not negative."
)
def _hinted_nlinarith(context: RuleContext) -> Iterator[Suggestion]:
    goal = context.goal
    compares = goal.shape in ("le", "lt", "eq", "variable_eq", "not", "false")
    if not (goal.numbers and goal.nonlinear and compares and "nlinarith" in context.tactics):
        return
    numbers = [v.name for v in context.variables if v.head in ("Real", "Rat", "Int")][:4]
    completed = squares_in(context.printed.target, numbers)
    supposed = [s for fact in context.facts for s in squares_in(context.type_of(fact), numbers)][:3]
    left, equals, right = context.printed.target.partition(" = ")
    if (
        equals
        and numbers
        and context.goal.shape in ("eq", "variable_eq")
        and len(left + right) < 60
    ):
        supposed.append(f"({left} - ({right}))" if " " in right else f"({left} - {right})")
    for cost, squares in ((0.0, completed), (0.7, supposed and completed + supposed)):
        if squares:
            yield _with_squares(cost, squares)
    pairs = [(a, b) for i, a in enumerate(numbers) for b in numbers[i + 1 :]]
    families = [
        [f"({a} - {b})" for a, b in pairs] + numbers,
        [f"({a} {sign} {b})" for a, b in pairs for sign in "-+"],
        [f"({a} {sign} 1)" for a in numbers for sign in "-+"] + [f"({a} - {b})" for a, b in pairs],
    ]
    for rank, squares in enumerate(filter(None, families)):
        yield _with_squares(1.1 + 0.7 * rank, squares)


def _with_squares(cost: float, terms: list[str]) -> Suggestion:
    hints = ", ".join(f"sq_nonneg {term}" for term in dict.fromkeys(terms))
    return Suggestion(cost, f"nlinarith [{hints}]", PATIENT)
