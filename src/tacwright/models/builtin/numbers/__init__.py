"""Moves for goals about numbers: those that bring a goal within reach of the closers."""

import warnings
from collections.abc import Iterator

from tacwright.models.builtin.algebra.polynomials import TooLarge
from tacwright.models.builtin.numbers.bounds import bounds
from tacwright.models.builtin.numbers.ceilings import ceilings
from tacwright.models.builtin.numbers.divisibility import divisibility
from tacwright.models.builtin.numbers.equations import equations
from tacwright.models.builtin.numbers.forms import forms
from tacwright.models.builtin.numbers.inequalities import inequalities
from tacwright.models.builtin.numbers.instances import counterexamples, instances, witnesses
from tacwright.models.builtin.numbers.reading import Reading
from tacwright.models.builtin.numbers.reals import reals
from tacwright.models.builtin.numbers.recurrences import recurrences
from tacwright.models.builtin.numbers.residues import remainders, residues
from tacwright.models.builtin.numbers.sequences import sequences
from tacwright.models.builtin.numbers.sets import sets
from tacwright.models.builtin.numbers.sums import sums
from tacwright.models.builtin.scene import Idea, Scene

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


def numbers(scene: Scene) -> Iterator[Idea]:
    if not scene.goal.numbers:
        return
    yield from counterexamples(scene)
    yield from instances(scene)
    yield from remainders(scene)
    if "norm_num" in scene.tactics:
        reading = Reading(scene)
        for rule in _WITH_MATHLIB:
            try:
                yield from rule(scene, reading)
            except TooLarge:
                continue
            except (ArithmeticError, LookupError, ValueError) as error:
                # A rule only guesses, so its fault must not cost the user a run.
                warnings.warn(f"the rule `{rule.__name__}` failed: {error!r}", stacklevel=1)
