"""Evaluates a term or a proposition, as Lean would."""

import math
import operator
from collections.abc import Callable, Mapping
from fractions import Fraction
from typing import Any

from tacwright.core.term import NUMBERS, Term

Point = Mapping[str, Any]
"""A number for each variable, and a table for each sequence."""
Function = Callable[[Point], Any]

_MOST_BITS = 20_000
_MOST_WRITTEN = 200
_MOST_FACTORS = 1_000
_LARGEST_FACTORED = 10**6


class Incalculable(Exception):
    """The term has something unknown in it, or would take too long."""


def calculator(term: Term) -> Function:
    """Both this and the function that it returns raise `Incalculable`."""
    function = _compile(term)

    def calculate(point: Point) -> Any:
        try:
            return function(point)
        except (ArithmeticError, LookupError, TypeError, ValueError) as error:
            raise Incalculable(term.head) from error

    return calculate


def value_of(term: Term, point: Point | None = None) -> Any:
    """None if it cannot be calculated, or is too long to write in a proof."""
    try:
        value = calculator(term)(point or {})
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


_OPERATIONS: dict[str, Callable[..., Any]] = {
    "+": operator.add,
    "-": lambda a, b=None: -a if b is None else a - b,
    "*": operator.mul,
    "/": lambda a, b: Fraction(a) / b if b else 0,
    "⁻¹": lambda a: 1 / Fraction(a) if a else 0,
    "^": _power,
    "↑": lambda a: a,
    "√": _root,
    "=": operator.eq,
    "≠": operator.ne,
    "≤": operator.le,
    "<": operator.lt,
    "≥": operator.ge,
    ">": operator.gt,
    "↔": operator.eq,
    "¬": operator.not_,
    "∣": lambda a, b: _remainder(b, a) == 0,
    "Min.min": min,
    "Max.max": max,
    "Int.floor": math.floor,
    "Int.ceil": math.ceil,
    "Nat.floor": lambda a: max(math.floor(a), 0),
    "Nat.ceil": lambda a: max(math.ceil(a), 0),
    "Nat.sqrt": math.isqrt,
    "Nat.Coprime": lambda a, b: math.gcd(a, b) == 1,
    "Nat.factorial": lambda a: math.factorial(_small(a)),
    "Nat.choose": lambda a, b: math.comb(_small(a), b),
    "Nat.divisors": divisors,
    "Finset.card": len,
    "Even": lambda a: a % 2 == 0,
    "Odd": lambda a: a % 2 == 1,
    "IsSquare": lambda a: a >= 0 and math.isqrt(a) ** 2 == a,
    **dict.fromkeys(("abs", "Int.natAbs"), abs),
    **dict.fromkeys(("Nat.gcd", "Int.gcd"), math.gcd),
    **dict.fromkeys(("Nat.lcm", "Int.lcm"), math.lcm),
    **dict.fromkeys(("Nat.Prime", "Prime"), lambda a: len(divisors(abs(a))) == 2),
    **dict.fromkeys(("Nat.ModEq", "Int.ModEq"), lambda n, a, b: _remainder(a - b, n) == 0),
}
_IN_INTEGERS: dict[str, Callable[..., Any]] = {
    "/": lambda a, b: (a - _remainder(a, b)) // b if b else 0,
    "%": _remainder,
}
_BY_TYPE: dict[str, dict[str, Callable[..., Any]]] = {
    "Int": _IN_INTEGERS,
    "Nat": {**_IN_INTEGERS, "-": lambda a, b: max(a - b, 0)},
    "NNReal": {"-": lambda a, b: max(a - b, 0)},
}


def _compile(term: Term) -> Function:
    head = term.head
    if term.type not in (*NUMBERS, "Prop") and head != "Nat.divisors":
        raise Incalculable(head)
    if head[0].isdecimal():
        number = int(head) if head.isdecimal() else Fraction(head)
        return lambda _: number
    parts = [*map(_compile, term.args)]
    operation = _BY_TYPE.get(term.type, {}).get(head) or _OPERATIONS.get(head)
    match head, parts:
        case _, [] if term.local:
            return operator.itemgetter(head)
        case _, [index] if term.local:
            return lambda point: point[head][index(point)]
        case "∧", [a, b]:
            return lambda point: a(point) and b(point)
        case "∨" | "→", [a, b]:
            return lambda point: a(point) == (head == "∨") or b(point)
        case "ite", [condition, a, b]:
            return lambda point: a(point) if condition(point) else b(point)
    if operation is None or term.local:
        raise Incalculable(head)
    if len(parts) == 2:
        left, right = parts
        return lambda point: operation(left(point), right(point))
    return lambda point: operation(*[part(point) for part in parts])
