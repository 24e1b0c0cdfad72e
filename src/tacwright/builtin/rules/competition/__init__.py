"""Arithmetic as competitions ask for it. Each module adds its rules to the one pack."""

from tacwright.builtin.rules.competition import (
    bounds,
    divisibility,
    equations,
    forms,
    inequalities,
    instances,
    reals,
    recurrences,
    residues,
    sequences,
    sets,
    sums,
)

__all__ = [
    "bounds",
    "divisibility",
    "equations",
    "forms",
    "inequalities",
    "instances",
    "reals",
    "recurrences",
    "residues",
    "sequences",
    "sets",
    "sums",
]
