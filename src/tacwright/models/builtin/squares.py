"""Completes the square of a quadratic, to find the hints that `nlinarith` needs."""

import ast
import itertools
import math
import re
from collections import defaultdict
from collections.abc import Sequence
from fractions import Fraction

Polynomial = dict[tuple[int, ...], Fraction]
"""Coefficients by monomial. A monomial is its variables' positions, sorted."""

_RELATION = re.compile(r" ([≤<≥>=]) ")
_HIGHEST_DEGREE = 6


def squares_in(relation: str, variables: Sequence[str]) -> list[str]:
    """Linear terms whose squares add up to the difference of the sides, as far as any do."""
    parts = _RELATION.split(relation)
    if len(parts) != 3:
        return []
    text = f"({parts[2]}) - ({parts[0]})".replace("^", "**")
    for position, name in enumerate(variables):
        text = re.sub(rf"(?<![\w'.]){re.escape(name)}(?![\w'.])", f"_{position}", text)
    if not re.fullmatch(r"[\d_+\-*/() ]*", text):
        return []
    try:
        difference = _polynomial(ast.parse(text, mode="eval").body)
    except (SyntaxError, ValueError, RecursionError):
        return []
    if max(map(len, difference), default=0) != 2:
        return []
    squares = []
    for position in range(len(variables)):
        if leading := difference.get((position, position)):
            # The derivative in one variable is the term whose square takes up all mention of it.
            linear = {
                _without(monomial, position): value * monomial.count(position)
                for monomial, value in difference.items()
                if position in monomial
            }
            squares.append(_spell(linear, variables))
            square = _product(linear, linear)
            difference = _sum(difference, _product(square, {(): -1 / (4 * leading)}))
    return squares


def _polynomial(node: ast.expr) -> Polynomial:
    match node:
        case ast.Constant(value=int(number)):
            return {(): Fraction(number)} if number else {}
        case ast.Name(id=name):
            return {(int(name[1:]),): Fraction(1)}
        case ast.UnaryOp(op=ast.USub(), operand=operand):
            return _product(_polynomial(operand), {(): Fraction(-1)})
        case ast.BinOp(left, ast.Add(), right):
            return _sum(_polynomial(left), _polynomial(right))
        case ast.BinOp(left, ast.Sub(), right):
            return _sum(_polynomial(left), _polynomial(ast.UnaryOp(ast.USub(), right)))
        case ast.BinOp(left, ast.Mult(), right):
            return _product(_polynomial(left), _polynomial(right))
        case ast.BinOp(left, ast.Div(), ast.Constant(value=int(divisor))) if divisor:
            return _product(_polynomial(left), {(): Fraction(1, divisor)})
        case ast.BinOp(left, ast.Pow(), ast.Constant(value=2)):
            base = _polynomial(left)
            return _product(base, base)
    raise ValueError("not a polynomial of low degree")


def _sum(one: Polynomial, other: Polynomial) -> Polynomial:
    total = {m: one.get(m, Fraction(0)) + other.get(m, 0) for m in {**one, **other}}
    return {monomial: value for monomial, value in total.items() if value}


def _product(one: Polynomial, other: Polynomial) -> Polynomial:
    product: defaultdict[tuple[int, ...], Fraction] = defaultdict(Fraction)
    for (first, a), (second, b) in itertools.product(one.items(), other.items()):
        if len(first + second) > _HIGHEST_DEGREE:
            raise ValueError("not a polynomial of low degree")
        product[tuple(sorted(first + second))] += a * b
    return _sum(product, {})


def _without(monomial: tuple[int, ...], position: int) -> tuple[int, ...]:
    index = monomial.index(position)
    return monomial[:index] + monomial[index + 1 :]


def _spell(linear: Polynomial, variables: Sequence[str]) -> str:
    """With the smallest whole coefficients, the first of them positive."""
    terms = sorted(linear.items(), key=lambda term: term[0] or (len(variables),))
    values = [value for _, value in terms]
    unit = Fraction(
        math.gcd(*(v.numerator for v in values)), math.lcm(*(v.denominator for v in values))
    )
    text = ""
    for monomial, value in terms:
        whole = value / (unit if values[0] > 0 else -unit)
        factors = [str(abs(whole))] * (abs(whole) != 1 or not monomial)
        text += (" - " if whole < 0 else " + ") + " * ".join(
            factors + [variables[i] for i in monomial]
        )
    return f"({text.removeprefix(' + ')})"
