"""Multiplies out printed terms."""

import math

from tacwright.builtin.algebra.formulas import Term
from tacwright.builtin.algebra.kinds import INTEGERS
from tacwright.builtin.algebra.polynomials import ONE, Polynomial, TooLarge

_HIGHEST_DEGREE = 8
_LARGEST_EXPONENT = 64
_MOST_BITS = 200
_LONGEST_POWER = 600


class Expander:
    """Turns terms into polynomials over the type `ambient`, casting those of narrower types."""

    def __init__(self, ambient: str) -> None:
        self.ambient = ambient
        self.atoms: dict[str, Term] = {}
        """What each variable stands for."""
        self.inverses: dict[str, Polynomial] = {}
        """The variables that stand for one over a polynomial."""

    def difference(self, relation: Term, kind: str) -> Polynomial:
        """Left less right. Raises `TooLarge`."""
        difference = self.expand(relation.parts[0], kind) - self.expand(relation.parts[1], kind)
        if difference.bits > _MOST_BITS:
            raise TooLarge
        return difference

    def expand(self, term: Term, kind: str) -> Polynomial:
        if term.number is not None:
            return Polynomial.constant(term.number)
        match term.head, term.parts:
            case "+", (a, b):
                return self.expand(a, kind) + self.expand(b, kind)
            case "*", (a, b):
                return self.expand(a, kind) * self.expand(b, kind)
            case "-", (a, b) if kind != "ℕ":
                return self.expand(a, kind) - self.expand(b, kind)
            case "-", (a,):
                return self.expand(a, kind).scaled(-1)
            case "/", (a, b) if kind not in INTEGERS:
                return self.expand(a, kind) * self._inverse(b, kind)
            case "⁻¹", (a,):
                return self._inverse(a, kind)
            case "^", (a, b):
                return self._exponential(a, b, kind)
            case "↑", (a,):
                return self._atom(f"({a.text if not a.parts else term.text} : {self.ambient})", a)
        if kind == self.ambient:
            return self._atom(term.bracketed, term)
        cast = f"↑{term.bracketed}" if term.parts else term.text
        return self._atom(f"({cast} : {self.ambient})", term)

    def _atom(self, text: str, term: Term) -> Polynomial:
        self.atoms[text] = term
        return Polynomial.product_of([text])

    def _exponential(self, base: Term, exponent: Term, kind: str) -> Polynomial:
        """Sums and multiples in the exponent are taken out, as `ring` does."""
        match exponent.head, exponent.parts:
            case "+", (a, b):
                return self._exponential(base, a, kind) * self._exponential(base, b, kind)
            case ("*", (Term(number=int(times)), rest)) | ("*", (rest, Term(number=int(times)))):
                return self._power(self._exponential(base, rest, kind), times)
        if exponent.number is not None:
            return self._power(self.expand(base, kind), exponent.number)
        text = f"(({self.expand(base, kind)} : {self.ambient}) ^ {exponent.bracketed})"
        if len(text) > _LONGEST_POWER:
            raise TooLarge
        return self._atom(text, Term("^", (base, exponent), text))

    def _inverse(self, term: Term, kind: str) -> Polynomial:
        divisor = self.expand(term, kind)
        if not divisor.degree:
            return Polynomial.constant(1 / divisor.at_zero if divisor else 0)
        text = f"{divisor.bracketed}⁻¹"
        self.inverses[text] = divisor
        return self._atom(text, Term("⁻¹", (term,), text))

    def _power(self, base: Polynomial, exponent: int) -> Polynomial:
        too_high = base.degree * exponent > _HIGHEST_DEGREE or exponent > _LARGEST_EXPONENT
        if too_high or base.bits * exponent > _MOST_BITS:
            raise TooLarge
        return math.prod([base] * exponent, start=ONE)
