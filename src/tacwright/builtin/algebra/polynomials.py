"""Polynomials with rational coefficients, whose variables are pieces of Lean text."""

import itertools
import math
from collections.abc import Iterable, Mapping
from fractions import Fraction
from functools import cached_property

Monomial = tuple[str, ...]
"""Its variables, sorted, each as often as its exponent."""

_MOST_PRODUCTS = 2_000


class TooLarge(Exception):
    """The work that was allowed is spent."""


class Polynomial:
    def __init__(self, terms: Mapping[Monomial, Fraction | int]) -> None:
        self.terms = {monomial: Fraction(value) for monomial, value in terms.items() if value}

    @staticmethod
    def constant(value: Fraction | int) -> "Polynomial":
        return Polynomial({(): value})

    @staticmethod
    def product_of(variables: Iterable[str]) -> "Polynomial":
        return Polynomial({tuple(sorted(variables)): 1})

    def __bool__(self) -> bool:
        return bool(self.terms)

    def __add__(self, other: "Polynomial") -> "Polynomial":
        sums = {m: self.terms.get(m, 0) + value for m, value in other.terms.items()}
        return Polynomial({**self.terms, **sums})

    def __sub__(self, other: "Polynomial") -> "Polynomial":
        return self + other.scaled(-1)

    def __mul__(self, other: "Polynomial") -> "Polynomial":
        if len(self.terms) * len(other.terms) > _MOST_PRODUCTS:
            raise TooLarge
        terms: dict[Monomial, Fraction] = {}
        for (one, a), (two, b) in itertools.product(self.terms.items(), other.terms.items()):
            monomial = tuple(sorted(one + two))
            terms[monomial] = terms.get(monomial, 0) + a * b
        return Polynomial(terms)

    def scaled(self, factor: Fraction | int) -> "Polynomial":
        return Polynomial({monomial: value * factor for monomial, value in self.terms.items()})

    @cached_property
    def degree(self) -> int:
        return max(map(len, self.terms), default=0)

    @cached_property
    def variables(self) -> frozenset[str]:
        return frozenset(itertools.chain(*self.terms))

    @cached_property
    def leading(self) -> Monomial:
        """In graded reverse lexicographic order."""
        return max(self.terms, key=lambda monomial: (len(monomial), monomial))

    @property
    def bits(self) -> int:
        """The size of its largest coefficient."""
        sizes = (
            (value.numerator * value.denominator).bit_length() for value in self.terms.values()
        )
        return max(sizes, default=0)

    @property
    def at_zero(self) -> Fraction:
        return self.terms.get((), Fraction(0))

    @property
    def coefficients(self) -> list[Fraction]:
        """Those of a polynomial in one variable, the constant first."""
        by_degree = {len(monomial): value for monomial, value in self.terms.items()}
        return [by_degree.get(degree, Fraction(0)) for degree in range(self.degree + 1)]

    def at(self, point: Mapping[str, Fraction | int]) -> Fraction:
        values = (math.prod(map(point.__getitem__, m), start=c) for m, c in self.terms.items())
        return Fraction(sum(values))

    def derivative(self, variable: str) -> "Polynomial":
        return Polynomial(
            {
                rest: value * monomial.count(variable)
                for monomial, value in self.terms.items()
                if (rest := quotient(monomial, (variable,))) is not None
            }
        )

    def primitive(self) -> "Polynomial":
        """The multiple with the smallest whole coefficients, the first of them positive."""
        values = [value for _, value in self._in_order()]
        factor = Fraction(
            math.lcm(*(v.denominator for v in values)), math.gcd(*(v.numerator for v in values))
        )
        return self.scaled(factor if values[0] > 0 else -factor)

    def __str__(self) -> str:
        text = ""
        for monomial, value in self._in_order():
            powers = [(name, len(list(run))) for name, run in itertools.groupby(monomial)]
            factors = [spell(abs(value))] * (abs(value) != 1 or not monomial)
            factors += [name + f" ^ {power}" * (power > 1) for name, power in powers]
            sign = (" - " if text else "-") if value < 0 else " + " * bool(text)
            text += sign + " * ".join(factors)
        return text or "0"

    @property
    def bracketed(self) -> str:
        text = str(self)
        return text if text in self.variables or text.isdecimal() else f"({text})"

    def _in_order(self) -> list[tuple[Monomial, Fraction]]:
        return sorted(self.terms.items(), key=lambda term: (-len(term[0]), term[0]))


ONE = Polynomial.constant(1)


def spell(number: Fraction | int) -> str:
    return str(number).replace("/", " / ")


def quotient(monomial: Monomial, divisor: Monomial) -> Monomial | None:
    rest = list(monomial)
    for variable in divisor:
        if variable not in rest:
            return None
        rest.remove(variable)
    return tuple(rest)


def monomials(variables: Iterable[str], degrees: Iterable[int]) -> list[Monomial]:
    names = sorted(variables)
    return [m for d in degrees for m in itertools.combinations_with_replacement(names, d)]
