"""Solves the equations among the facts, and has Lean confirm the solutions."""

import itertools
from collections.abc import Iterator
from fractions import Fraction

from tacwright.builtin.algebra.ideals import Ideal, rational_roots
from tacwright.builtin.algebra.kinds import INTEGERS
from tacwright.builtin.algebra.polynomials import ONE, Polynomial, spell
from tacwright.builtin.context import PATIENT, SLOW, RuleContext, Suggestion
from tacwright.builtin.numbers.progress import progress
from tacwright.builtin.numbers.reading import Reading, Relation

_MOST_UNKNOWNS = 8


def equations(context: RuleContext, reading: Reading) -> Iterator[Suggestion]:
    yield from _manipulations(context)
    if context.times_used("mul_eq_zero", "obtain rfl", "have value") < 2:
        yield from _solutions(context, reading)


def _manipulations(context: RuleContext) -> Iterator[Suggestion]:
    goal = context.goal
    if "Complex.I" in context.text and not context.times_used("Complex."):
        yield Suggestion(1.0, f"have {context.names().fresh('h')} := Complex.I_sq\ngrind", SLOW)
        yield Suggestion(1.5, "norm_num [Complex.ext_iff, pow_succ] at *", SLOW)
    if goal.shape not in ("eq", "variable_eq") or not goal.nonlinear or not context.facts:
        return
    if not context.times_used("le_antisymm") and "Complex" not in goal.numbers:
        yield Suggestion(2.4, "apply le_antisymm")
    for fact in [f for f in context.facts if " ≠ " in context.type_of(f) and f.shape == "not"][:2]:
        cancel = f"apply mul_left_cancel₀ (sub_ne_zero.mpr {fact.name})"
        if not context.times_used(cancel):
            yield Suggestion(2.6, cancel)


def _solutions(context: RuleContext, reading: Reading) -> Iterator[Suggestion]:
    given = [r for r in reading.relations if r.sign == "="]
    unknowns = sorted(frozenset().union(*(r.difference.variables for r in given)))
    if not 0 < len(unknowns) <= _MOST_UNKNOWNS:
        return
    if _suits_linarith(context, reading):
        return
    inverses = {n: p for n, p in reading.expander.inverses.items() if n in unknowns}
    distinct = [r for r in reading.relations if r.sign == "≠"][:3]
    # An inverse is one more unknown, and so is that of whatever is not zero.
    nonzero = {**inverses, **{f"~{i}": r.difference for i, r in enumerate(distinct)}}
    ideal = Ideal(
        [r.difference for r in given]
        + [p * Polynomial.product_of([name]) - ONE for name, p in nonzero.items()]
    )
    casts = reading.casting(given + distinct)
    reason = f"by {'; '.join([*casts, 'grind'])}"
    settled = {r.fact.term.parts[0].text for r in given if _gives_value(reading, r)}
    names, values, splits = context.names(), [], []
    for unknown in unknowns:
        term = reading.expander.atoms[unknown]
        if unknown in inverses or term.text in settled or reading.is_closed(term):
            continue
        element = Polynomial.product_of([unknown])
        match ideal.least_equation(element):
            case [constant, _] if term.text in reading.variables:
                values.append(_substitution(reading, unknown, spell(-constant), reason))
            case [_, _] if not (reading.target and term.text in reading.target.text):
                pass
            case [constant, _]:
                values.append(
                    f"have {names.fresh('value')} : {unknown} = {spell(-constant)} := {reason}"
                )
            case [*coefficients]:
                splits.append((element, coefficients))
    if values:
        yield progress(0.95, "\n".join(values), PATIENT)
    for element in _compounds(reading, unknowns) if not values else ():
        if least := ideal.least_equation(element):
            splits.append((element, least))
    splits.sort(key=lambda split: len(split[1]))
    tactics = (_roots(context, reading, *split, reason) for split in splits)
    for rank, tactic in enumerate(itertools.islice(filter(None, tactics), 2)):
        late = rank or values
        yield Suggestion(2.2, tactic, PATIENT) if late else progress(1.0, tactic, PATIENT)


def _suits_linarith(context: RuleContext, reading: Reading) -> bool:
    claim, expander = reading.claim, reading.expander
    if context.goal.nonlinear or claim is None or claim.kind != expander.ambient:
        return False
    compound = any(expander.atoms[name].parts for name in claim.difference.variables)
    return not compound and all(r.difference.degree == 1 for r in reading.relations)


def _substitution(reading: Reading, unknown: str, value: str, reason: str) -> str:
    name = reading.expander.atoms[unknown].text
    if reading.variables[name] != reading.expander.ambient:
        whole = reading.variables[name] in INTEGERS
        reason = f"mod_cast (show {unknown} = {value} {reason})" if whole else "by rify; grind"
    return f"obtain rfl : {name} = {value} := {reason}"


def _gives_value(reading: Reading, relation: Relation) -> bool:
    left, right = relation.fact.term.parts
    return len(relation.difference.variables) == 1 and reading.is_closed(right) and left.head != "↑"


def _compounds(reading: Reading, unknowns: list[str]) -> Iterator[Polynomial]:
    """What may have few values where no variable has: the claim, and symmetric functions."""
    if reading.claim and reading.claim.difference.variables <= set(unknowns):
        varying = reading.claim.difference - ONE.scaled(reading.claim.difference.at_zero)
        if len(varying.leading) > 1 or len(varying.terms) > 1:
            yield varying.primitive()
    integers = [u for u in unknowns if reading.expander.atoms[u].head in reading.integers]
    if len(integers) == 2:
        yield Polynomial({(name,): 1 for name in integers})


def _roots(
    context: RuleContext, reading: Reading, element: Polynomial, least: list[Fraction], reason: str
) -> str | None:
    """A case for each rational root, and one for the other roots together."""
    roots, rest = rational_roots(least)
    name, others = context.names().fresh("h"), ONE.scaled(0)
    for coefficient in reversed(rest):
        others = others * element + ONE.scaled(coefficient)
    factors = [(element - ONE.scaled(root)).primitive() for root in roots]
    factors += [others.primitive()] * (len(rest) > 1)
    if len(factors) == 1:
        stated = (r.difference.primitive().terms for r in reading.relations if r.sign == "=")
        if factors[0].terms in stated:
            return None
        value = f"{element} = {spell(roots[0])}" if roots else f"{factors[0]} = 0"
        name = context.names().fresh("value")
        whole = all(reading.expander.atoms[v].head in reading.integers for v in element.variables)
        return f"have {name} : {value} := {reason}" + f"\nnorm_cast at {name}" * whole
    lines = [f"have {name} : {' * '.join(factor.bracketed for factor in factors)} = 0 := {reason}"]
    # An open `Nat` has a lemma of the same name.
    lines.append(f"simp only [_root_.mul_eq_zero, or_assoc, or_self, or_self_left] at {name}")
    if (count := len(set(map(str, factors)))) > 1:
        lines.append(f"rcases {name} with {' | '.join([name] * count)}")
    return "\n".join(lines)
