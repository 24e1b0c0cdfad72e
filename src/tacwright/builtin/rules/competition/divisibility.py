"""Divisors, greatest common divisors and quotients."""

from collections.abc import Iterator

from tacwright.builtin.algebra.arithmetic import Arithmetic
from tacwright.builtin.algebra.expansion import INTEGERS, Expander
from tacwright.builtin.algebra.ideals import Ideal
from tacwright.builtin.algebra.polynomials import Polynomial, monomials
from tacwright.builtin.algebra.values import value_of
from tacwright.builtin.context import PATIENT, SLOW, RuleContext, Suggestion
from tacwright.builtin.rules.competition.pack import rule, safe
from tacwright.core.term import Term

_MOST_DIVISORS = 48


@rule("each-divisor", 1.1, "A factor of a known number is one of its divisors.", once=True)
def _each_divisor(context: RuleContext, goal: Arithmetic) -> Iterator[Suggestion]:
    for fact in goal.facts if goal.integers else ():
        match fact.term:
            case Term("∣", (factor, whole)):
                proof = fact.proof
            case Term("=", (Term("*", (factor, other)), whole)) if other.variables:
                proof = f"Dvd.intro _ {fact.proof}"
            case _:
                continue
        every = Term("Nat.divisors", (whole,), "Finset")
        listed = value_of(every) if whole.type == "Nat" and factor.variables else None
        if not listed or len(listed) > _MOST_DIVISORS:
            continue
        name = context.names().fresh("h")
        start = (
            f"have {name} : {factor.text} ∈ {every.text} := "
            f"Nat.mem_divisors.2 ⟨{proof}, by norm_num⟩\n"
            f"rw [show {every.text} = {{{str(listed)[1:-1]}}} by decide +kernel] at {name}\n"
            f"simp only [Finset.mem_insert, Finset.mem_singleton] at {name}"
        )
        yield Suggestion(0.5, start, SLOW)
        patterns = " | ".join([name if factor.args else "rfl"] * len(listed))
        cases = f"{start}\nrcases {name} with {patterns}"
        if factor.args:
            cases += f" <;> rw [{name}] at {goal.places(factor)}"
        else:
            yield Suggestion(0.7, f"{cases} <;> simp_all +decide", PATIENT, detour=1.0)
        yield Suggestion(0.0, f"{cases} <;> omega", PATIENT)


@rule("divisor-size", 0.7, "A divisor of a positive number is no larger than it.", once=True)
def _divisor_size(context: RuleContext, goal: Arithmetic) -> Iterator[Suggestion]:
    late = 0.0 if context.goal.shape in ("le", "lt") else 0.7
    for fact in goal.facts:
        match fact.term:
            case Term("∣", (divisor, whole)) if divisor.variables and whole.type in INTEGERS:
                for check in ["omega", "positivity"] if whole.variables else ["decide +kernel"]:
                    proof = f"{whole.type}.le_of_dvd (by {check}) {fact.proof}"
                    yield Suggestion(late, f"have {context.names().fresh('h')} := {proof}")


@rule("gcd-facts", 0.6, "A gcd divides both its numbers and their combinations.", once=True)
def _gcd_facts(context: RuleContext, goal: Arithmetic) -> Iterator[Suggestion]:
    for term in (term for term in goal.having("Nat.gcd", "Nat.lcm")[:2] if term.variables):
        names, pair = context.names(), " ".join(arg.argument for arg in term.args)
        first, second = names.fresh("h"), names.fresh("h")
        if goal.having("Nat.lcm"):
            yield safe(f"have {first} := Nat.gcd_mul_lcm {pair}", cost=0.2)
        left, right = f"Nat.gcd_dvd_left {pair}", f"Nat.gcd_dvd_right {pair}"
        yield Suggestion(1.2, f"have {first} := {left}\nhave {second} := {right}")
        one, other = map(Expander("Nat").polynomial, term.args)
        if not (one and other and one.degree and one.leading == other.leading):
            continue
        # A step of Euclid's algorithm takes the variables away.
        m, n = other.terms[other.leading], one.terms[one.leading]
        if (gap := one.scaled(m) - other.scaled(n)) and not gap.degree:
            multiples = [f"({left}).mul_left {m}", f"({right}).mul_left {n}"]
            larger, smaller = multiples if gap.at_zero > 0 else multiples[::-1]
            yield safe(
                f"have {first} : Nat.gcd {pair} ∣ {abs(gap.at_zero)} :=\n"
                f"  (Nat.dvd_sub ({larger}) ({smaller})).trans (dvd_of_eq (by grind))"
            )


@rule("prime-facts", 1.8, "A prime is at least 2, and is 2 or odd.", once=True)
def _prime_facts(context: RuleContext, goal: Arithmetic) -> Iterator[str]:
    if primes := [fact.proof for fact in goal.facts if fact.term.head == "Nat.Prime"][:3]:
        names, laws = context.names(), ("two_le", "eq_two_or_odd")
        yield "\n".join(f"have {names.fresh('h')} := {p}.{law}" for p in primes for law in laws)


@rule("polynomial-quotient", 0.6, "Divides one polynomial by another, given the equations.")
def _quotient(context: RuleContext, goal: Arithmetic) -> Iterator[Suggestion]:
    target = goal.target
    if target.head != "∣" or target.args[0].type != "Int" or not context.goal.nonlinear:
        return
    divisor, whole = map(goal.expander.polynomial, target.args)
    if not (divisor and whole and divisor.degree):
        return
    if len(names := divisor.variables | whole.variables) > 4:
        return
    ideal = Ideal(r.difference for r in goal.relations if r.sign == "=")
    basis = monomials(names, range(min(whole.degree, 4)))
    factors = ideal.combination([divisor * Polynomial.product_of(m) for m in basis], whole) or []
    found = Polynomial(dict(zip(basis, factors, strict=False)))
    if found and all(factor.denominator == 1 for factor in factors):
        yield Suggestion(0.0, f"exact ⟨{found}, by grind⟩", SLOW)
