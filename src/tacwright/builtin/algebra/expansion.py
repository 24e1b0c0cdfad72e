"""Multiplies terms out into polynomials."""

import math
from fractions import Fraction

from tacwright.builtin.algebra.polynomials import ONE, Polynomial, TooLarge
from tacwright.core.term import Term

SYMBOLS = {"Nat": "ℕ", "Int": "ℤ", "Rat": "ℚ", "Real": "ℝ", "Complex": "ℂ"}
"""The types of which each can be cast to all later ones, in Mathlib's notation."""
INTEGERS = ("Nat", "Int")
FIELDS = ("Rat", "Real", "Complex")

_HIGHEST_DEGREE = 8
_LARGEST_EXPONENT = 64
_MOST_BITS = 200
_LONGEST_ATOM = 600


class Expander:
    """Turns terms into polynomials over the type `ambient`, casting those of narrower types.

    Whatever is not a ring operation, such as `f x`, `n / 2` or an `if`, becomes a variable.
    """

    def __init__(self, ambient: str) -> None:
        self.ambient = ambient
        self.atoms: dict[str, Term] = {}
        """What each variable stands for, without its cast."""
        self.inverses: dict[str, Polynomial] = {}
        """The variables that stand for one over a polynomial."""

    def polynomial(self, term: Term) -> Polynomial | None:
        """None if it is too large, is no number, or has a part that was left out."""
        if term.type not in SYMBOLS or term.has("_"):
            return None
        try:
            found = self._expand(term)
        except TooLarge:
            return None
        return found if found.bits <= _MOST_BITS else None

    def difference(self, relation: Term) -> Polynomial | None:
        """The left side less the right."""
        left, right = map(self.polynomial, relation.args)
        return None if left is None or right is None else left - right

    def _expand(self, term: Term) -> Polynomial:
        match term:
            case Term(head) if head[0].isdecimal():
                return Polynomial.constant(Fraction(head))
            case Term("+", (a, b)) if a.type == b.type:
                return self._expand(a) + self._expand(b)
            case Term("*", (a, b)) if a.type == b.type:
                return self._expand(a) * self._expand(b)
            case Term("-", (a, b)) if term.type != "Nat":
                return self._expand(a) - self._expand(b)
            case Term("-", (a,)):
                return self._expand(a).scaled(-1)
            case Term("/", (a, b)) if term.type in FIELDS:
                return self._expand(a) * self._inverse(b)
            case Term("⁻¹", (a,)):
                return self._inverse(a)
            case Term("^", (a, b)) if b.type == "Nat":
                return self._exponential(a, b)
            case Term("↑", (a,)):
                term = a
        if term.type == self.ambient:
            return self._atom(term.argument, term)
        cast = term.text if term.local else f"↑{term.typed}"
        return self._atom(f"({cast} : {SYMBOLS[self.ambient]})", term)

    def _atom(self, text: str, term: Term) -> Polynomial:
        if len(text) > _LONGEST_ATOM:
            raise TooLarge
        self.atoms[text] = term
        return Polynomial.product_of([text])

    def _exponential(self, base: Term, exponent: Term) -> Polynomial:
        """Sums and multiples in the exponent are taken out, as `ring` does."""
        match exponent.head, exponent.args:
            case "+", (a, b):
                return self._exponential(base, a) * self._exponential(base, b)
            case ("*", (Term(number=int(times)), rest)) | ("*", (rest, Term(number=int(times)))):
                return _power(self._exponential(base, rest), times)
        if exponent.number is not None:
            return _power(self._expand(base), exponent.number)
        text = f"(({self._expand(base)} : {SYMBOLS[self.ambient]}) ^ {exponent.argument})"
        return self._atom(text, Term("^", (base, exponent), base.type))

    def _inverse(self, term: Term) -> Polynomial:
        divisor = self._expand(term)
        if not divisor.degree:
            return Polynomial.constant(1 / divisor.at_zero if divisor else 0)
        text = f"{divisor.bracketed}⁻¹"
        self.inverses[text] = divisor
        return self._atom(text, Term("⁻¹", (term,), term.type))


def _power(base: Polynomial, exponent: int) -> Polynomial:
    too_high = base.degree * exponent > _HIGHEST_DEGREE or exponent > _LARGEST_EXPONENT
    if too_high or base.bits * exponent > _MOST_BITS:
        raise TooLarge
    return math.prod([base] * exponent, start=ONE)
