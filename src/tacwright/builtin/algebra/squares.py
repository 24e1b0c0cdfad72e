"""Which squares are likely to matter to an inequality."""

import itertools
from collections.abc import Iterator, Sequence
from fractions import Fraction

from tacwright.builtin.algebra.polynomials import Polynomial


def completed_squares(quadratic: Polynomial) -> Iterator[Polynomial]:
    """Linear terms whose squares add up to it, as far as any do."""
    for variable in sorted(quadratic.variables) if quadratic.degree == 2 else ():
        if leading := quadratic.terms.get((variable, variable)):
            # The derivative in one variable is the term whose square takes up all mention of it.
            linear = quadratic.derivative(variable)
            yield linear.primitive()
            quadratic -= (linear * linear).scaled(1 / (4 * leading))


def tight_points(
    slack: Polynomial, equations: Sequence[Polynomial], signs: Sequence[Polynomial]
) -> list[dict[str, Fraction]]:
    """Simple points where `slack` and `equations` vanish, and none of `signs` is negative."""
    import numpy as np

    names = sorted(slack.variables.union(*(p.variables for p in [*equations, *signs])))
    values = _SIMPLE[: int(_MOST_POINTS ** (1 / len(names)))]
    places = np.indices([len(values)] * len(names)).reshape(len(names), -1)
    grid = np.array(values, dtype=float)[places]
    for polynomial, is_sign in [
        *((p, False) for p in [slack, *equations]),
        *((p, True) for p in signs),
    ]:
        total = np.zeros(grid.shape[1])
        for monomial, value in polynomial.terms.items():
            total += float(value) * grid[[names.index(name) for name in monomial]].prod(axis=0)
        kept = (-total if is_sign else abs(total)) < 1e-9
        grid, places = grid[:, kept], places[:, kept]
    simplest = places.T[np.argsort(places.sum(axis=0), kind="stable")[:2]]
    return [{name: values[i] for name, i in zip(names, row, strict=True)} for row in simplest]


_MOST_POINTS = 12_000
_SIMPLE = list(
    dict.fromkeys(
        Fraction(sign * top, bottom)
        for top, bottom, sign in sorted(
            itertools.product(range(25), range(1, 7), (1, -1)),
            key=lambda row: (row[0] or 3) + 2 * row[1] - row[2],
        )
    )
)
