"""Takes roots, absolute values, fractions and floors out of the closers' way."""

import math
from collections.abc import Iterator

from tacwright.builtin.algebra.formulas import ORDERS
from tacwright.builtin.algebra.values import value_of
from tacwright.builtin.context import PATIENT, SLOW, RuleContext, Suggestion
from tacwright.builtin.numbers.progress import progress
from tacwright.builtin.numbers.reading import Reading
from tacwright.builtin.terms import absolutes, operands

_LARGEST_SQUARE_FACTOR = 100


def reals(context: RuleContext, reading: Reading) -> Iterator[Suggestion]:
    yield from _radicals(context, reading)
    yield from _surds(reading)
    yield from _squarings(context, reading)
    yield from _absolutes(context, reading)
    yield from _fractions(context, reading)
    yield from _floors(context, reading)


def _radicals(context: RuleContext, reading: Reading) -> Iterator[Suggestion]:
    """All that the closers need to know of a square root is its sign and its square."""
    radicands = [root.parts[0].bracketed for root in reading.having("√")][:3]
    if len(reading.facts) < len(context.facts) or reading.target is None:
        radicands = operands(context.text, "√")[:3]
    if not radicands or context.times_used("Real.sq_sqrt"):
        return
    for term in radicands:
        if term.isdigit() and (root := math.isqrt(int(term))) ** 2 == int(term):
            proof = "rw [Real.sqrt_eq_iff_mul_self_eq] <;> norm_num"
            yield progress(0.5, f"simp only [show √{term} = {root} by {proof}] at *")
    for cost, reason in ((1.0, "positivity"), (1.2, "nlinarith"), (1.6, "grind")):
        lines, names = reading.opened()
        for term in radicands:
            lines += [
                f"have {names.fresh('h')} : 0 ≤ √{term} := Real.sqrt_nonneg _",
                f"have {names.fresh('h')} : √{term} ^ 2 = {term} := Real.sq_sqrt (by {reason})",
            ]
        yield Suggestion(cost, "\n".join(lines), SLOW, detour=-0.7)
    if context.printed.target.startswith("√"):
        yield progress(0.7, "rw [Real.sqrt_eq_iff_mul_self_eq_of_pos (by positivity)]")


def _surds(reading: Reading) -> Iterator[Suggestion]:
    """Square factors come out from under the root, so that like roots can meet."""
    laws = []
    for root in reading.having("√"):
        number = root.parts[0].number or 0
        factor = max(k for k in range(1, _LARGEST_SQUARE_FACTOR) if number % (k * k) == 0)
        if factor > 1 and math.isqrt(number) ** 2 != number:
            proof = "rw [Real.sqrt_eq_iff_mul_self_eq_of_pos (by positivity)]; grind"
            laws.append(f"show √{number} = {factor} * √{number // factor**2} by {proof}")
    if laws:
        yield progress(0.6, f"simp only [{', '.join(laws)}] at *", SLOW)


def _squarings(context: RuleContext, reading: Reading) -> Iterator[Suggestion]:
    if any(part.head == "√" for term in reading.having(*ORDERS) for part in term.parts):
        laws = "ge_iff_le, gt_iff_lt, Real.sqrt_le_left, Real.sqrt_lt', Real.lt_sqrt, Real.le_sqrt'"
        yield progress(1.0, f"simp (disch := positivity) only [{laws}] at *", SLOW)
    target = reading.target
    if target and "√" in target.text and not context.times_used("pow_left"):
        if target.head == "=":
            yield Suggestion(
                2.0, "rw [← pow_left_inj₀ (by positivity) (by positivity) two_ne_zero]"
            )
        if target.head in ("≤", "≥"):
            yield Suggestion(2.0, "apply le_of_pow_le_pow_left₀ two_ne_zero (by positivity)")


def _absolutes(context: RuleContext, reading: Reading) -> Iterator[Suggestion]:
    terms, used = absolutes(context.text), context.times_used("abs_cases")
    if terms and not used:
        yield Suggestion(1.4, "simp only [abs_lt, abs_le, lt_abs, le_abs] at *")
        splits = " <;> ".join(f"cases abs_cases ({term})" for term in terms[:3])
        yield Suggestion(1.3, f"{splits} <;> linarith", PATIENT)
        if context.goal.nonlinear:
            yield Suggestion(2.2, f"{splits} <;> nlinarith", PATIENT)
    if terms and used + len(terms) <= 3:
        names = context.names()
        value = names.fresh("h")
        case = f"⟨{value}, {names.fresh('h')}⟩"
        split = f"rcases abs_cases ({terms[0]}) with {case} | {case}"
        places = reading.places(f"|{terms[0]}|")
        tactic = f"{split} <;> rw [{value}] at {places} <;> clear {value}"
        yield progress(0.3, tactic) if used else Suggestion(1.4, tactic, SLOW, detour=-0.9)


def _fractions(context: RuleContext, reading: Reading) -> Iterator[Suggestion]:
    if not {"Real", "Rat", "Complex"} & set(context.goal.numbers) or context.times_used(
        "field_simp"
    ):
        return
    below = [term.parts[-1] for term in reading.having("/", "⁻¹")]
    below += [power.parts[0] for power in reading.having("^") if power.parts[1].text[0] == "-"]
    divisors = [*dict.fromkeys(term.text for term in below if not reading.is_closed(term))][:4]
    if not divisors and all(term.isdigit() for term in operands(context.text, "/ ")):
        return
    opening, names = reading.opened()
    if " ≥ " in context.text or " > " in context.text:
        opening.append("simp only [ge_iff_le, gt_iff_lt] at *")
    if divisors and reading.claim:
        cost = 0.8 if reading.claim.sign in ORDERS else 1.1
        yield Suggestion(cost, "\n".join([*opening, "field_simp"]), PATIENT, detour=-0.6)
    yield Suggestion(
        1.5, "\n".join([*opening, "field_simp at *"]), SLOW, detour=-0.7 * bool(divisors)
    )
    if lines := [f"have {names.fresh('h')} : {term} ≠ 0 := by grind" for term in divisors]:
        yield Suggestion(
            2.0, "\n".join([*opening, *lines, "field_simp at *"]), PATIENT, detour=-1.0
        )
    if context.goal.shape in ("le", "lt"):
        law = f"div_{context.goal.shape}_div_iff₀"
        yield Suggestion(1.8, f"rw [{law} (by positivity) (by positivity)]")


def _floors(context: RuleContext, reading: Reading) -> Iterator[Suggestion]:
    terms = reading.having("floor", "ceil")[:4]
    if not terms or context.times_used("Int.floor_", "Int.ceil_"):
        return
    names, values, limits = context.names(), [], []
    for term in terms:
        inner = term.parts[0]
        if (value := value_of(term, {}, {})) is not None and "√" in inner.text:
            roots = dict.fromkeys(t.parts[0].bracketed for t in inner.subterms() if t.head == "√")
            hints = [
                f"Real.sq_sqrt (show (0 : ℝ) ≤ {r} by norm_num), Real.sqrt_nonneg {r}"
                for r in roots
            ]
            values += [
                f"have {names.fresh('h')} : {term.text} = {value} := by",
                f"  rw [Int.{term.head}_eq_iff]",
                f"  constructor <;> push_cast <;> nlinarith [{', '.join(hints)}]",
            ]
        laws = (
            ("floor_le", "lt_floor_add_one")
            if term.head == "floor"
            else ("le_ceil", "ceil_lt_add_one")
        )
        if not reading.is_closed(term):
            limits += [f"have {names.fresh('h')} := Int.{law} {inner.bracketed}" for law in laws]
    for cost, lines in ((0.7, values), (1.6, limits)):
        if lines:
            yield progress(cost, "\n".join(lines), PATIENT)
