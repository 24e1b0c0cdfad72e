"""Evaluates a term or a proposition, as Lean would."""

import math
import operator
from collections.abc import Callable, Mapping
from fractions import Fraction
from typing import Any

from tacwright.builtin.algebra.formulas import Term
from tacwright.builtin.algebra.kinds import INTEGERS, Types, has_cast, kind_of

Point = Mapping[str, Any]
"""A number for each variable, and a table for each sequence."""
Function = Callable[[Point], Any]

_MOST_BITS = 20_000
_MOST_WRITTEN = 200
_MOST_FACTORS = 1_000
_LARGEST_FACTORED = 10**6


class Incalculable(Exception):
    """The term has something unknown in it, or would take too long."""


def calculator(term: Term, types: Types, kind: str = "ℕ") -> Function:
    """`kind` is the term's type, should the term not show it. Raises `Incalculable`."""
    function = _compile(term, types, kind)

    def calculate(point: Point) -> Any:
        try:
            return function(point)
        except (ArithmeticError, LookupError, TypeError, ValueError) as error:
            raise Incalculable(term.text) from error

    return calculate


def value_of(term: Term, types: Types, point: Point, kind: str = "ℕ") -> Any:
    """None if it cannot be calculated, or is too long to write in a proof."""
    try:
        value = calculator(term, types, kind)(point)
    except Incalculable:
        return None
    return None if isinstance(value, int | Fraction) and _bits(value) > _MOST_WRITTEN else value


def divisors(number: int) -> list[int]:
    if number > _LARGEST_FACTORED:
        raise Incalculable(str(number))
    small = [d for d in range(1, math.isqrt(number) + 1) if number % d == 0]
    return sorted({*small, *(number // d for d in small)})


def _bits(number: int | Fraction) -> int:
    return (number.numerator * number.denominator).bit_length()


def _power(base: Any, exponent: Any) -> Any:
    if exponent != int(exponent) or abs(exponent * _bits(Fraction(base))) > _MOST_BITS:
        raise Incalculable("a power")
    return (base if exponent >= 0 else Fraction(base)) ** int(exponent)


def _small(number: int) -> int:
    if number > _MOST_FACTORS:
        raise Incalculable("a factorial")
    return number


def _root(number: Any) -> Any:
    square = Fraction(max(number, 0))
    root = Fraction(math.isqrt(square.numerator), math.isqrt(square.denominator))
    return root if root * root == square else math.sqrt(square)


def _remainder(a: int, b: int) -> int:
    return a % abs(b) if b else a


_COMMON: dict[str, Callable[..., Any]] = {
    "+": operator.add,
    "*": operator.mul,
    "^": _power,
    "%": _remainder,
    "↑": lambda a: a,
    "=": operator.eq,
    "≠": operator.ne,
    "≤": operator.le,
    "<": operator.lt,
    "≥": operator.ge,
    ">": operator.gt,
    "↔": operator.eq,
    "¬": operator.not_,
    "abs": abs,
    "natAbs": abs,
    "min": min,
    "max": max,
    "gcd": math.gcd,
    "lcm": math.lcm,
    "floor": math.floor,
    "ceil": math.ceil,
    "√": _root,
    "sqrt": math.isqrt,
    "floor₊": lambda a: max(math.floor(a), 0),
    "ceil₊": lambda a: max(math.ceil(a), 0),
    "-": lambda a, b=None: -a if b is None else a - b,
    "/": lambda a, b: Fraction(a) / b if b else 0,
    "⁻¹": lambda a: 1 / Fraction(a) if a else 0,
    "∣": lambda a, b: _remainder(b, a) == 0,
    "≡": lambda a, b, modulus: _remainder(a - b, modulus) == 0,
    "Even": lambda a: a % 2 == 0,
    "Odd": lambda a: a % 2 == 1,
    "Prime": lambda a: len(divisors(abs(a))) == 2,
    "Coprime": lambda a, b: math.gcd(a, b) == 1,
    "IsSquare": lambda a: a >= 0 and math.isqrt(a) ** 2 == a,
    "factorial": lambda a: math.factorial(_small(a)),
    "choose": lambda a, b: math.comb(_small(a), b),
    "divisors": divisors,
    "card": len,
}
_IN_INTEGERS: dict[str, Callable[..., Any]] = {
    **_COMMON,
    "/": lambda a, b: (a - a % abs(b)) // b if b else 0,
}
_OPERATIONS: dict[str, dict[str, Callable[..., Any]]] = {
    "ℕ": {**_IN_INTEGERS, "-": lambda a, b: max(a - b, 0)},
    "ℤ": _IN_INTEGERS,
}
_ON_REALS = ("√", "floor", "ceil", "floor₊", "ceil₊")


def _compile(term: Term, types: Types, kind: str) -> Function:
    head, number = term.head, term.number
    if number is not None:
        return lambda _: number
    if head in types and not term.parts:
        return operator.itemgetter(head)
    if head in ("∧", "∨", "→"):
        one, other = (_compile(part, types, "ℕ") for part in term.parts)
        if head == "∧":
            return lambda point: one(point) and other(point)
        return lambda point: one(point) == (head == "∨") or other(point)
    if shown := kind_of(term, types):
        kind = shown
    elif kind in INTEGERS and head != "↑" and has_cast(term):
        kind = "ℝ" if "/" in term.text else "ℤ"
    if head in types:
        index = _compile(term.parts[0], types, "ℕ")
        return lambda point: point[head][index(point)]
    operation = _OPERATIONS.get(kind, _COMMON).get(head)
    if operation is None:
        raise Incalculable(term.text)
    kinds = [
        "ℝ" if head in _ON_REALS else "ℕ" if head == "↑" else kind,
        "ℕ" if head == "^" else kind,
    ]
    parts = [_compile(part, types, kinds[min(i, 1)]) for i, part in enumerate(term.parts)]
    if len(parts) == 2:
        left, right = parts
        return lambda point: operation(left(point), right(point))
    return lambda point: operation(*[part(point) for part in parts])
