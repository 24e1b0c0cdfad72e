"""Takes roots, absolute values, fractions and floors out of the closers' way."""

import math
from collections.abc import Iterator

from tacwright.models.builtin.algebra.formulas import ORDERS
from tacwright.models.builtin.algebra.values import value_of
from tacwright.models.builtin.numbers.reading import Reading
from tacwright.models.builtin.scene import PATIENT, SLOW, Idea, Scene
from tacwright.models.builtin.terms import absolutes, operands

_LARGEST_SQUARE_FACTOR = 100


def reals(scene: Scene, reading: Reading) -> Iterator[Idea]:
    yield from _radicals(scene)
    yield from _surds(reading)
    yield from _squarings(scene, reading)
    yield from _absolutes(scene)
    yield from _fractions(scene, reading)
    yield from _floors(scene, reading)


def _radicals(scene: Scene) -> Iterator[Idea]:
    """All that the closers need to know of a square root is its sign and its square."""
    radicands = operands(scene.text, "√")[:3]
    if not radicands or scene.times_used("Real.sq_sqrt"):
        return
    for term in radicands:
        if term.isdigit() and (root := math.isqrt(int(term))) ** 2 == int(term):
            proof = "rw [Real.sqrt_eq_iff_mul_self_eq] <;> norm_num"
            yield Idea(0.5, f"simp only [show √{term} = {root} by {proof}] at *")
    for cost, reason in ((1.0, "positivity"), (1.5, "nlinarith")):
        names, lines = scene.names(), []
        for term in radicands:
            lines += [
                f"have {names.fresh('h')} : √{term} ^ 2 = {term} := Real.sq_sqrt (by {reason})",
                f"have {names.fresh('h')} : 0 ≤ √{term} := Real.sqrt_nonneg _",
            ]
        yield Idea(cost, "\n".join(lines), SLOW)
    if scene.printed.target.startswith("√"):
        yield Idea(1.2, "rw [Real.sqrt_eq_iff_mul_self_eq_of_pos (by positivity)]")


def _surds(reading: Reading) -> Iterator[Idea]:
    """Square factors come out from under the root, so that like roots can meet."""
    laws = []
    for root in reading.having("√"):
        number = root.parts[0].number or 0
        factor = max(k for k in range(1, _LARGEST_SQUARE_FACTOR) if number % (k * k) == 0)
        if factor > 1 and math.isqrt(number) ** 2 != number:
            proof = "rw [Real.sqrt_eq_iff_mul_self_eq_of_pos (by positivity)]; grind"
            laws.append(f"show √{number} = {factor} * √{number // factor**2} by {proof}")
    if laws:
        yield Idea(0.6, f"simp only [{', '.join(laws)}] at *", SLOW)


def _squarings(scene: Scene, reading: Reading) -> Iterator[Idea]:
    if any(part.head == "√" for term in reading.having(*ORDERS) for part in term.parts):
        laws = "ge_iff_le, gt_iff_lt, Real.sqrt_le_left, Real.sqrt_lt', Real.lt_sqrt, Real.le_sqrt'"
        yield Idea(1.0, f"simp (disch := positivity) only [{laws}] at *", SLOW)
    target = reading.target
    if target and "√" in target.text and not scene.times_used("pow_left"):
        if target.head == "=":
            yield Idea(2.0, "rw [← pow_left_inj₀ (by positivity) (by positivity) two_ne_zero]")
        if target.head in ("≤", "≥"):
            yield Idea(2.0, "apply le_of_pow_le_pow_left₀ two_ne_zero (by positivity)")


def _absolutes(scene: Scene) -> Iterator[Idea]:
    terms = absolutes(scene.text)[:3]
    if not terms or scene.times_used("abs_cases"):
        return
    yield Idea(1.4, "simp only [abs_lt, abs_le, lt_abs, le_abs] at *")
    splits = " <;> ".join(f"cases abs_cases ({term})" for term in terms)
    yield Idea(1.5, f"{splits} <;> {'nlinarith' if scene.goal.nonlinear else 'linarith'}", PATIENT)
    if len(terms) < 3:
        cases = (f"rcases abs_cases ({term}) with ⟨_, _⟩ | ⟨_, _⟩" for term in terms)
        yield Idea(1.7, " <;> ".join(cases))


def _fractions(scene: Scene, reading: Reading) -> Iterator[Idea]:
    if not {"Real", "Rat", "Complex"} & set(scene.goal.numbers) or scene.times_used("field_simp"):
        return
    below = (term.parts[-1] for term in reading.having("/", "⁻¹"))
    divisors = [*dict.fromkeys(term.text for term in below if not reading.is_closed(term))][:4]
    if not divisors and all(term.isdigit() for term in operands(scene.text, "/ ")):
        return
    yield Idea(1.5, "field_simp at *", SLOW)
    if " ≥ " in scene.printed.target or " > " in scene.printed.target:
        yield Idea(1.2, "simp only [ge_iff_le, gt_iff_lt] at *\nfield_simp", SLOW)
    elif scene.goal.shape in ("le", "lt"):
        yield Idea(1.2, "field_simp", SLOW)
    names = scene.names()
    lines = [f"have {names.fresh('h')} : {term} ≠ 0 := by grind" for term in divisors]
    if lines:
        yield Idea(2.0, "\n".join([*lines, "field_simp at *"]), PATIENT)
    if scene.goal.shape in ("le", "lt"):
        law = f"div_{scene.goal.shape}_div_iff₀"
        yield Idea(1.8, f"rw [{law} (by positivity) (by positivity)]")


def _floors(scene: Scene, reading: Reading) -> Iterator[Idea]:
    terms = reading.having("floor", "ceil")[:4]
    if not terms or scene.times_used("Int.floor_", "Int.ceil_"):
        return
    names, values, limits = scene.names(), [], []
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
            yield Idea(cost, "\n".join(lines), PATIENT)
