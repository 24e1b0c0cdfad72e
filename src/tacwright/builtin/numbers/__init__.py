"""Moves for goals about numbers: those that bring a goal within reach of the closers."""

import warnings
from collections.abc import Iterator

from tacwright.builtin.algebra.polynomials import TooLarge
from tacwright.builtin.context import RuleContext, Suggestion
from tacwright.builtin.numbers.bounds import bounds
from tacwright.builtin.numbers.ceilings import ceilings
from tacwright.builtin.numbers.divisibility import divisibility
from tacwright.builtin.numbers.equations import equations
from tacwright.builtin.numbers.forms import forms
from tacwright.builtin.numbers.inequalities import inequalities
from tacwright.builtin.numbers.instances import counterexamples, instances, witnesses
from tacwright.builtin.numbers.reading import Reading
from tacwright.builtin.numbers.reals import reals
from tacwright.builtin.numbers.recurrences import recurrences
from tacwright.builtin.numbers.residues import remainders, residues
from tacwright.builtin.numbers.sequences import sequences
from tacwright.builtin.numbers.sets import sets
from tacwright.builtin.numbers.sums import sums

_WITH_MATHLIB = (
    bounds,
    ceilings,
    divisibility,
    equations,
    forms,
    inequalities,
    reals,
    recurrences,
    residues,
    sequences,
    sets,
    sums,
    witnesses,
)


def numbers(context: RuleContext) -> Iterator[Suggestion]:
    if not context.goal.numbers:
        return
    yield from counterexamples(context)
    yield from instances(context)
    yield from remainders(context)
    if "norm_num" in context.tactics:
        reading = Reading(context)
        for rule in _WITH_MATHLIB:
            try:
                yield from rule(context, reading)
            except TooLarge:
                continue
            except (ArithmeticError, LookupError, ValueError) as error:
                # A rule only guesses, so its fault must not cost the user a run.
                warnings.warn(f"the rule `{rule.__name__}` failed: {error!r}", stacklevel=1)
