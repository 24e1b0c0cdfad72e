"""Moves for divisors, greatest common divisors and quotients."""

from collections.abc import Iterator

from tacwright.builtin.algebra.expansion import Expander
from tacwright.builtin.algebra.formulas import Term
from tacwright.builtin.algebra.ideals import Ideal
from tacwright.builtin.algebra.polynomials import (
    ONE,
    Polynomial,
    TooLarge,
    monomials,
)
from tacwright.builtin.algebra.values import value_of
from tacwright.builtin.context import PATIENT, SLOW, RuleContext, Suggestion
from tacwright.builtin.numbers.progress import progress
from tacwright.builtin.numbers.reading import Reading

_MOST_DIVISORS = 48


def divisibility(context: RuleContext, reading: Reading) -> Iterator[Suggestion]:
    if not reading.integers:
        return
    if not context.times_used("Nat.divisors"):
        yield from _factors(context, reading)
    if not context.times_used("le_of_dvd"):
        yield from _sizes(context, reading)
    if not context.times_used("Nat.gcd_"):
        for term in reading.having("gcd", "lcm")[:2]:
            if not reading.is_closed(term):
                yield from _common_divisors(context, reading, *term.parts)
    primes = [fact.proof for fact in reading.facts if fact.term.text.startswith("Nat.Prime ")]
    if primes and not context.times_used(".two_le"):
        names, laws = context.names(), ("two_le", "eq_two_or_odd")
        lines = [f"have {names.fresh('h')} := {p}.{law}" for p in primes[:3] for law in laws]
        yield Suggestion(1.8, "\n".join(lines))
    yield from _quotient(context, reading)


def _factors(context: RuleContext, reading: Reading) -> Iterator[Suggestion]:
    """A factor of a known number is one of its divisors."""
    for fact in reading.facts:
        term = fact.term
        if term.head not in ("=", "∣") or reading.kind(term) != "ℕ":
            continue
        side, whole = term.parts
        if term.head == "∣":
            factor, proof = side, fact.proof
        elif side.head == "*" and not any(map(reading.is_closed, side.parts)):
            factor, proof = side.parts[0], f"Dvd.intro _ {fact.proof}"
        else:
            continue
        listed = value_of(Term("divisors", (whole,), ""), {}, {})
        if not listed or len(listed) > _MOST_DIVISORS or reading.is_closed(factor):
            continue
        name, every = context.names().fresh("h"), f"Nat.divisors {whole.bracketed}"
        lines = [
            f"have {name} : {factor.text} ∈ {every} := Nat.mem_divisors.2 ⟨{proof}, by norm_num⟩",
            f"rw [show {every} = {{{str(listed)[1:-1]}}} by decide +kernel] at {name}",
            f"simp only [Finset.mem_insert, Finset.mem_singleton] at {name}",
        ]
        yield Suggestion(1.6, "\n".join(lines), SLOW)
        if factor.parts:
            cases = f"rcases {name} with {' | '.join([name] * len(listed))}"
            cases += f" <;> rw [{name}] at {reading.places(factor.text)}"
        else:
            cases = f"rcases {name} with {' | '.join(['rfl'] * len(listed))}"
        yield Suggestion(1.1, "\n".join([*lines, f"{cases} <;> omega"]), PATIENT)
        if not factor.parts:
            closer = "simp_all +decide"
            yield Suggestion(1.8, "\n".join([*lines, f"{cases} <;> {closer}"]), PATIENT, detour=1.0)


def _sizes(context: RuleContext, reading: Reading) -> Iterator[Suggestion]:
    for fact in reading.facts:
        if fact.term.head == "∣" and not reading.is_closed(fact.term.parts[0]):
            law = "Int.le_of_dvd" if reading.kind(fact.term) == "ℤ" else "Nat.le_of_dvd"
            closed = reading.is_closed(fact.term.parts[1])
            for check in ["decide +kernel"] if closed else ["omega", "positivity"]:
                yield Suggestion(
                    0.7 if context.goal.shape in ("le", "lt") else 1.4,
                    f"have {context.names().fresh('h')} := {law} (by {check}) {fact.proof}",
                )


def _common_divisors(
    context: RuleContext, reading: Reading, a: Term, b: Term
) -> Iterator[Suggestion]:
    names, pair = context.names(), f"{a.bracketed} {b.bracketed}"
    if reading.having("lcm"):
        yield progress(0.8, f"have {names.fresh('h')} := Nat.gcd_mul_lcm {pair}")
    left, right = f"Nat.gcd_dvd_left {pair}", f"Nat.gcd_dvd_right {pair}"
    yield Suggestion(1.8, f"have {names.fresh('h')} := {left}\nhave {names.fresh('h')} := {right}")
    try:
        one, other = (Expander("ℕ").expand(term, "ℕ") for term in (a, b))
    except TooLarge:
        return
    if not one.degree or not other.degree or one.leading != other.leading:
        return
    m, n = other.terms[other.leading], one.terms[one.leading]
    gap = one.scaled(m) - other.scaled(n)
    if gap and not gap.degree:
        multiples = [f"({left}).mul_left {m}", f"({right}).mul_left {n}"]
        larger, smaller = multiples if gap.at_zero > 0 else multiples[::-1]
        lines = [
            f"have {names.fresh('h')} : Nat.gcd {pair} ∣ {abs(gap.at_zero)} :=",
            f"  (Nat.dvd_sub ({larger}) ({smaller})).trans (dvd_of_eq (by grind))",
        ]
        yield progress(0.6, "\n".join(lines), SLOW)


def _quotient(context: RuleContext, reading: Reading) -> Iterator[Suggestion]:
    """Divides one polynomial by another, given the equations."""
    target = reading.target
    if (
        not target
        or target.head != "∣"
        or not context.goal.nonlinear
        or reading.kind(target) != "ℤ"
    ):
        return
    try:
        divisor, whole = (reading.expander.expand(part, "ℤ") for part in target.parts)
    except TooLarge:
        return
    names = divisor.variables | whole.variables
    if not divisor.degree or len(names) > 4:
        return
    ideal = Ideal(r.difference for r in reading.relations if r.sign == "=")
    basis = [*map(Polynomial.product_of, monomials(names, range(min(whole.degree, 4))))]
    factors = ideal.combination([divisor * monomial for monomial in basis], whole) or []
    found = sum((m.scaled(c) for m, c in zip(basis, factors, strict=False)), start=ONE.scaled(0))
    if found and all(factor.denominator == 1 for factor in factors):
        yield Suggestion(0.6, f"exact ⟨{found}, by grind⟩", SLOW)
