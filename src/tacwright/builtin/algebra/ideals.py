"""What follows from polynomial equations, by Buchberger's algorithm with a limit on its work."""

import contextlib
import itertools
from collections import Counter
from collections.abc import Iterable, Sequence
from fractions import Fraction

from tacwright.builtin.algebra.polynomials import (
    ONE,
    Monomial,
    Polynomial,
    TooLarge,
    quotient,
)
from tacwright.builtin.algebra.values import Incalculable, divisors

_WORK = 6_000
"""Operations on coefficients, for the basis and again for all questions about it."""
_MOST_BITS = 400
_HIGHEST_DEGREE = 6


class Ideal:
    """Its basis may be unfinished. Then it misses consequences, but states no false one."""

    def __init__(self, equations: Iterable[Polynomial]) -> None:
        self._basis: list[Polynomial] = []
        self._work = _WORK
        with contextlib.suppress(TooLarge):
            self._complete([equation for equation in equations if equation])
        self._work = _WORK

    def least_equation(self, element: Polynomial) -> list[Fraction] | None:
        """The monic polynomial of least degree that has `element` as a root, constant first."""
        try:
            powers = [self._reduce(ONE)]
            while powers[0] and len(powers) <= _HIGHEST_DEGREE:
                power = self._reduce(powers[-1] * element)
                if (factors := self._combination(powers, power)) is not None:
                    return [*(-factor for factor in factors), Fraction(1)]
                if power.degree > _HIGHEST_DEGREE or power.degree >= len(powers) > 2:
                    break
                powers.append(power)
        except TooLarge:
            pass
        return None

    def combination(self, parts: Sequence[Polynomial], whole: Polynomial) -> list[Fraction] | None:
        """Factors with which `parts` add up to `whole`, given the equations."""
        try:
            return self._combination([*map(self._reduce, parts)], self._reduce(whole))
        except TooLarge:
            return None

    def _complete(self, waiting: list[Polynomial]) -> None:
        while waiting:
            waiting.sort(key=lambda polynomial: -polynomial.degree)
            if not (new := self._reduce(waiting.pop())):
                continue
            new = new.scaled(1 / new.terms[new.leading])
            spent = [old for old in self._basis if quotient(old.leading, new.leading) is not None]
            self._basis = [old for old in self._basis if old not in spent]
            waiting += spent
            for old in self._basis:
                if not set(old.leading).isdisjoint(new.leading):
                    mine, other = Counter(new.leading), Counter(old.leading)
                    self._spend(len(old.terms) + len(new.terms))
                    waiting.append(
                        new * Polynomial.product_of((other - mine).elements())
                        - old * Polynomial.product_of((mine - other).elements())
                    )
            self._basis.append(new)

    def _reduce(self, polynomial: Polynomial) -> Polynomial:
        terms, remainder = dict(polynomial.terms), {}
        while terms:
            self._spend(1)
            monomial = max(terms, key=lambda m: (len(m), m))
            value = terms[monomial]
            if value.numerator.bit_length() + value.denominator.bit_length() > _MOST_BITS:
                raise TooLarge
            for known in self._basis:
                if (rest := quotient(monomial, known.leading)) is not None:
                    self._subtract(terms, known, rest, value)
                    break
            else:
                remainder[monomial] = terms.pop(monomial)
        return Polynomial(remainder)

    def _subtract(
        self, terms: dict[Monomial, Fraction], other: Polynomial, shift: Monomial, factor: Fraction
    ) -> None:
        self._spend(len(other.terms))
        for monomial, value in other.terms.items():
            place = tuple(sorted(monomial + shift))
            if left := terms.pop(place, 0) - factor * value:
                terms[place] = left

    def _combination(self, parts: Sequence[Polynomial], whole: Polynomial) -> list[Fraction] | None:
        """Gaussian elimination. Each row carries the combination of `parts` that it is."""
        rows: list[tuple[Polynomial, Polynomial]] = []
        for index, row in enumerate([*parts, whole]):
            origin = Polynomial.product_of([str(index)])
            for pivot, source in rows:
                if factor := row.terms.get(pivot.leading, 0) / pivot.terms[pivot.leading]:
                    self._spend(len(row.terms) + len(pivot.terms))
                    row, origin = row - pivot.scaled(factor), origin - source.scaled(factor)
            if row:
                rows.append((row, origin))
        return None if row else [-origin.terms.get((str(i),), Fraction(0)) for i in range(index)]

    def _spend(self, work: int) -> None:
        self._work -= work
        if self._work < 0:
            raise TooLarge


def rational_roots(coefficients: Sequence[Fraction]) -> tuple[list[Fraction], list[Fraction]]:
    """The roots, with repeats, and the factor that is left. Constants come first."""
    rest, roots = list(coefficients), []
    if len(rest) == 2:
        return [-rest[0] / rest[1]], [rest[1]]
    whole = Polynomial({("x",) * i: value for i, value in enumerate(rest)}).primitive().terms
    try:
        tops, bottoms = (divisors(abs(int(whole[end(whole, key=len)]))) for end in (min, max))
    except Incalculable:
        return [], rest
    pairs = itertools.islice(itertools.product(bottoms, tops, (1, -1)), 400)
    for root in sorted({Fraction(0), *(Fraction(sign * a, b) for b, a, sign in pairs)}):
        while len(rest) > 1:
            horner = [rest[-1]]
            for value in rest[-2::-1]:
                horner.append(horner[-1] * root + value)
            if horner.pop():
                break
            rest = horner[::-1]
            roots.append(root)
    return roots, rest
