"""Takes roots, absolute values, fractions and floors out of the closers' way."""

import math
from collections.abc import Iterator

from tacwright.builtin.algebra.arithmetic import Arithmetic
from tacwright.builtin.algebra.expansion import FIELDS
from tacwright.builtin.algebra.values import value_of
from tacwright.builtin.context import PATIENT, SLOW, RuleContext, Suggestion
from tacwright.builtin.rules.competition.pack import opened, rule, safe
from tacwright.core.term import ORDERS, Term

_LARGEST_FACTOR = 100
_SQUARE = "rw [Real.sqrt_eq_iff_mul_self_eq_of_pos (by positivity)]"
_ROUNDINGS = {
    "Int.floor": ("Int.floor_le", "Int.lt_floor_add_one"),
    "Int.ceil": ("Int.le_ceil", "Int.ceil_lt_add_one"),
}


@rule("root-facts", 1.0, "The closers need only the sign and the square of a root.", once=True)
def _root_facts(context: RuleContext, goal: Arithmetic) -> Iterator[Suggestion]:
    roots = goal.having("√")[:3]
    for cost, check in ((0.0, "positivity"), (0.2, "nlinarith"), (0.6, "grind")) if roots else ():
        lines, names = opened(context, goal)
        for root in roots:
            square = f"{root.text} ^ 2 = {root.args[0].argument}"
            lines.append(f"have {names.fresh('h')} : 0 ≤ {root.text} := Real.sqrt_nonneg _")
            lines.append(f"have {names.fresh('h')} : {square} := Real.sq_sqrt (by {check})")
        yield Suggestion(cost, "\n".join(lines), SLOW, detour=-0.7)


@rule("simplify-roots", 0.5, "Square factors come out of a root, so that like roots can meet.")
def _simplify_roots(_: RuleContext, goal: Arithmetic) -> Iterator[Suggestion]:
    laws = []
    for number in filter(None, (root.args[0].number for root in goal.having("√"))):
        factors = (*range(1, _LARGEST_FACTOR), math.isqrt(number))
        factor = max(k for k in factors if number % (k * k) == 0)
        if (rest := number // factor**2) == 1:
            laws.append(f"show √{number} = {factor} by {_SQUARE}; norm_num")
        elif factor > 1:
            laws.append(f"show √{number} = {factor} * √{rest} by {_SQUARE}; grind")
    if laws:
        yield safe(f"simp only [{', '.join(laws)}] at *")


@rule("square-sides", 0.7, "Squaring both sides takes a root away.")
def _square_sides(context: RuleContext, goal: Arithmetic) -> Iterator[Suggestion]:
    target = goal.target
    if target.head == "=" and target.args[0].head == "√":
        yield safe(_SQUARE)
    if any(side.head == "√" for term in goal.having(*ORDERS) for side in term.args):
        laws = "ge_iff_le, gt_iff_lt, Real.sqrt_le_left, Real.sqrt_lt', Real.lt_sqrt, Real.le_sqrt'"
        yield safe(f"simp (disch := positivity) only [{laws}] at *", cost=0.3)
    squarings = {
        "=": "rw [← pow_left_inj₀ (by positivity) (by positivity) two_ne_zero]",
        **dict.fromkeys("≤≥", "apply le_of_pow_le_pow_left₀ two_ne_zero (by positivity)"),
    }
    is_new = not context.times_applied("square-sides", about="target")
    if target.head in squarings and target.has("√") and is_new:
        yield Suggestion(1.3, squarings[target.head], about="target")


@rule("absolute-cases", 0.3, "An absolute value is its argument or the opposite.")
def _absolute_cases(context: RuleContext, goal: Arithmetic) -> Iterator[Suggestion]:
    inmost = [term for term in goal.having("abs") if not term.args[0].has("abs")]
    used = context.times_applied("absolute-cases", about="cases")
    if goal.anywhere("abs") and not used:
        yield Suggestion(1.1, "simp only [abs_lt, abs_le, lt_abs, le_abs] at *")
    splits = [f"abs_cases {term.args[0].typed}" for term in inmost]
    if inmost and not used:
        every = " <;> ".join(f"cases {split}" for split in splits[:3])
        yield Suggestion(1.0, f"{every} <;> linarith", PATIENT)
        if context.goal.nonlinear:
            yield Suggestion(1.9, f"{every} <;> nlinarith", PATIENT)
    if inmost and used + len(inmost) <= 3:
        names = context.names()
        value = names.fresh("h")
        case = f"⟨{value}, {names.fresh('h')}⟩"
        tactic = f"rcases {splits[0]} with {case} | {case}"
        tactic += f" <;> rw [{value}] at {goal.places(inmost[0])} <;> clear {value}"
        # Once one is split, the others must be too.
        yield Suggestion(0.0 if used else 1.1, tactic, SLOW, -0.9, about="cases", safe=bool(used))


@rule("clear-denominators", 0.8, "The closers know polynomials, but not fractions.", once=True)
def _clear_denominators(context: RuleContext, goal: Arithmetic) -> Iterator[Suggestion]:
    if all(term.number is not None for term in _denominators(goal.anywhere("/", "⁻¹", "^"))):
        return
    below = _denominators(goal.having("/", "⁻¹", "^"))
    divisors = [*dict.fromkeys(term.text for term in below if term.variables)][:4]
    opening, names = opened(context, goal)
    if goal.anywhere("≥", ">"):
        opening.append("simp only [ge_iff_le, gt_iff_lt] at *")
    if divisors and goal.claim:
        cost = 0.0 if goal.claim.sign in ORDERS else 0.3
        yield Suggestion(cost, "\n".join([*opening, "field_simp"]), PATIENT, detour=-0.6)
    yield Suggestion(0.7, "\n".join([*opening, "field_simp at *"]), SLOW, -0.7 * bool(divisors))
    if lines := [f"have {names.fresh('h')} : {term} ≠ 0 := by grind" for term in divisors]:
        yield Suggestion(1.2, "\n".join([*opening, *lines, "field_simp at *"]), PATIENT, -1.0)
    if context.goal.shape in ("le", "lt"):
        law = f"div_{context.goal.shape}_div_iff₀"
        yield Suggestion(1.0, f"rw [{law} (by positivity) (by positivity)]")


def _denominators(terms: list[Term]) -> Iterator[Term]:
    for term in (term for term in terms if term.type in FIELDS):
        match term:
            case Term("/", (_, below)) | Term("⁻¹", (below,)) | Term("^", (below, Term("-", (_,)))):
                yield below


@rule("floor-value", 0.7, "Calculates a floor or a ceiling, and leaves its bounds to be proved.")
def _floor_value(_: RuleContext, goal: Arithmetic) -> Iterator[Suggestion]:
    for term in goal.having(*_ROUNDINGS):
        if (value := value_of(term)) is not None:
            law = f"show {term.text} = {value} from {term.head}_eq_iff.2 ⟨?_, ?_⟩"
            yield safe(f"rw [{law}] at {goal.places(term)} <;> push_cast")
            return


@rule("floor-bounds", 1.6, "A floor or a ceiling is within 1 of its argument.", once=True)
def _floor_bounds(context: RuleContext, goal: Arithmetic) -> Iterator[Suggestion]:
    names = context.names()
    lines = [
        f"have {names.fresh('h')} := {law} {term.args[0].typed}"
        for term in goal.having(*_ROUNDINGS)[:4]
        if term.variables
        for law in _ROUNDINGS[term.head]
    ]
    if lines:
        yield safe("\n".join(lines), PATIENT)
