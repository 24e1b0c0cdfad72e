"""Refutes polynomial inequalities by adding up products of them and of squares.

This is `nlinarith`'s method with a far larger stock of products. It is done in floating point, and
only to learn which few products `linarith` should be given. numpy loads when it is first needed.
"""

import itertools
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from fractions import Fraction
from typing import TYPE_CHECKING

from tacwright.builtin.algebra.polynomials import Monomial, Polynomial, monomials

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

_MOST_MONOMIALS = (130, 60)
"""At the degree of the problem, and above it."""
_MOST_PRODUCTS = 4_000
_MOST_STEPS = 160
_MOST_FACTORS = 3
_MOST_BITS = 80
"""Of a coefficient, so that the norms of products stay within floating point."""

Form = tuple[tuple[Monomial, Fraction | int], ...]
"""A polynomial that is cheap to make. Few of them are ever more than evaluated."""


@dataclass(frozen=True, slots=True)
class Sign:
    """That a polynomial is positive, or if not `strict`, that it is not negative."""

    polynomial: Polynomial
    strict: bool


@dataclass(frozen=True, slots=True)
class Certificate:
    products: list[tuple[tuple[int, ...], Polynomial | None]]
    """Each is some signs, by position, and perhaps a polynomial to be squared."""
    multiples: list[tuple[int, Monomial]]
    """Each is an equation, by position, and what to multiply it by."""


def refute(
    signs: Sequence[Sign],
    equations: Sequence[Polynomial],
    squares: Sequence[Polynomial],
    points: Sequence[dict[str, Fraction]],
) -> Certificate | None:
    """Beside its stock it tries `squares`, and those that vanish at one of `points`."""
    given = [*(sign.polynomial for sign in signs), *equations]
    names = sorted(frozenset().union(*(p.variables for p in given)))
    if any(p.bits > _MOST_BITS for p in given):
        return None
    squares = [p for p in squares if p.variables.issubset(names) and p.bits <= _MOST_BITS]
    least = max(2, *(p.degree for p in given))
    for degree in range(least, least + 3):
        if math.comb(len(names) + degree, degree) > _MOST_MONOMIALS[degree > least]:
            break
        forms = [
            [*dict.fromkeys(_forms(names, h, squares, points))] for h in range(degree // 2 + 1)
        ]
        if certificate := _refute(signs, equations, names, degree, forms):
            return certificate
    return None


def _forms(
    names: list[str],
    degree: int,
    squares: Sequence[Polynomial],
    points: Sequence[dict[str, Fraction]],
) -> Iterator[Form]:
    """What to square, of exactly this degree."""
    top, lower = monomials(names, [degree]), monomials(names, range(degree))
    yield from (((monomial, 1),) for monomial in top)
    for square in squares:
        for shift in monomials(names, [degree - square.degree]) if square.degree <= degree else ():
            yield tuple((square * Polynomial.product_of(shift)).terms.items())
    for index, one in enumerate(top):
        for other in top[index + 1 :] + lower:
            ratios: list[Fraction | int] = [1, -1, 2, Fraction(1, 2)] if degree == 1 else [1, -1]
            for point in points:
                if below := math.prod(point[name] for name in other):
                    ratios.append(Fraction(math.prod(point[name] for name in one)) / below)
            yield from (((one, 1), (other, -ratio)) for ratio in ratios if ratio)
    triples = top + lower if len(top + lower) <= 6 else top if len(top) <= 6 else []
    for a, b, c in itertools.combinations(triples, 3):
        if len(a) == degree:
            for x, y, z in _TRIPLES:
                yield ((a, x), (b, y), (c, z))


_TRIPLES = [(1, 1, 1), *{*itertools.permutations((1, 1, -1)), *itertools.permutations((1, 1, -2))}]


def _refute(
    signs: Sequence[Sign],
    equations: Sequence[Polynomial],
    names: list[str],
    degree: int,
    forms: list[list[Form]],
) -> Certificate | None:
    import numpy as np

    # A polynomial is known by its values at enough points, and values multiply quickly. On the
    # unit circle, monomials are nearly orthogonal.
    basis = monomials(names, range(degree + 1))
    angles = np.random.default_rng(0).random((len(names), len(basis) + 2))
    at = dict(zip(names, np.exp(2j * np.pi * angles), strict=True))
    one = np.ones(len(basis) + 2, dtype=complex)
    value = {m: math.prod((at[name] for name in m), start=one) for m in basis}

    def evaluate(form: Form) -> "NDArray[np.complex128]":
        total = np.zeros_like(one)
        for monomial, coefficient in form:
            total += float(coefficient) * value[monomial]
        return total

    factors = [evaluate(tuple(sign.polynomial.terms.items())) for sign in signs]
    squared = [np.array([evaluate(form) for form in group]) ** 2 for group in forms]
    multiples = [
        (index, monomial)
        for index, equation in enumerate(equations)
        for monomial in monomials(names, range(degree - equation.degree + 1))
    ]
    zeros = [evaluate(tuple(equation.terms.items())) for equation in equations]
    blocks = [np.array([s * zeros[i] * value[m]]) for i, m in multiples for s in (1, -1)]
    first, products, strict = len(blocks), list[tuple[tuple[int, ...], Form]](), []
    for count in range(_MOST_FACTORS + 1):
        for chosen in itertools.combinations_with_replacement(range(len(signs)), count):
            room = degree - sum(signs[i].polynomial.degree for i in chosen)
            for half in range(room // 2 + 1):
                if half and len(set(chosen)) < count:
                    break
                if len(products) + len(forms[half]) > _MOST_PRODUCTS:
                    break
                if not half and all(signs[i].strict for i in chosen):
                    strict.append(first + len(products))
                products += [(chosen, form) for form in forms[half]]
                blocks.append(squared[half] * math.prod((factors[i] for i in chosen), start=one))
    columns = np.concatenate(blocks)
    matrix = np.hstack([columns.real, columns.imag, np.zeros((len(columns), 1))])
    matrix /= np.linalg.norm(matrix, axis=1, keepdims=True) + 1e-300
    # All must cancel, while the strict products have weight: so 0 < 0.
    matrix[strict, -1] = 1
    lengths = [2] * first + [len(chosen) + len(form) for chosen, form in products]
    support = _cone_support(matrix, 1 / np.array(lengths))
    if support is None:
        return None
    used = [products[i - first] for i in support if i >= first]
    return Certificate(
        [
            (chosen, Polynomial(dict(form)) if any(m for m, _ in form) else None)
            for chosen, form in used
        ],
        [multiples[i // 2] for i in support if i < first],
    )


def _cone_support(
    vectors: "NDArray[np.float64]", merits: "NDArray[np.float64]"
) -> list[int] | None:
    """Rows of which the last unit vector is a positive combination, by Lawson and Hanson's NNLS.

    Rows of greater merit are taken sooner.
    """
    import numpy as np

    goal = np.zeros(vectors.shape[1])
    goal[-1] = 1
    active, weights, residual = np.zeros(0, dtype=int), np.zeros(0), goal
    for _ in range(_MOST_STEPS):
        # `einsum` keeps to one thread, where `@` would wake a pool of them.
        gains = np.einsum("ij,j->i", vectors, residual)
        gains[active] = 0
        if gains.max() < 1e-7 * np.linalg.norm(residual):
            return None
        active, weights = np.append(active, (gains * merits).argmax()), np.append(weights, 0)
        while True:
            rows = vectors[active]
            try:
                best = np.linalg.solve(np.einsum("ik,jk->ij", rows, rows), rows[:, -1])
            except np.linalg.LinAlgError:
                return None
            if (best > 0).all():
                break
            falling = np.flatnonzero(best <= 0)
            steps = weights[falling] / (weights[falling] - best[falling] + 1e-300)
            weights = weights + steps.min() * (best - weights)
            dropped = falling[steps.argmin()]
            active, weights = np.delete(active, dropped), np.delete(weights, dropped)
        weights = best
        residual = goal - np.einsum("i,ij->j", weights, rows)
        if np.linalg.norm(residual) < 1e-10:
            return sorted(active[weights > 1e-9 * weights.max()].tolist())
    return None
