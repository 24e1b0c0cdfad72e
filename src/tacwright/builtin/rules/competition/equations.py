"""Solves the equations among the facts, and has Lean confirm the solutions."""

import itertools
from collections.abc import Iterator
from fractions import Fraction

from tacwright.builtin.algebra.arithmetic import Arithmetic, Relation
from tacwright.builtin.algebra.expansion import INTEGERS
from tacwright.builtin.algebra.ideals import Ideal, rational_roots
from tacwright.builtin.algebra.polynomials import ONE, Polynomial, spell
from tacwright.builtin.context import PATIENT, SLOW, RuleContext, Suggestion
from tacwright.builtin.rules.competition.pack import rule, safe

_MOST_UNKNOWNS = 8


@rule("imaginary-unit", 1.0, "The square of `Complex.I` is -1.", once=True)
def _imaginary_unit(context: RuleContext, goal: Arithmetic) -> Iterator[Suggestion]:
    if goal.anywhere("Complex.I"):
        yield Suggestion(0.0, f"have {context.names().fresh('h')} := Complex.I_sq\ngrind", SLOW)
        yield Suggestion(0.5, "norm_num [Complex.ext_iff, pow_succ] at *", SLOW)


@rule("antisymmetry", 2.4, "A nonlinear equation may follow from two inequalities.", once=True)
def _antisymmetry(context: RuleContext, goal: Arithmetic) -> Iterator[str]:
    if _wants_nonlinear_equation(context, goal) and goal.target.args[0].type != "Complex":
        yield "apply le_antisymm"


@rule("multiply-through", 2.6, "Multiplies an equation by a difference that is not zero.")
def _multiply_through(context: RuleContext, goal: Arithmetic) -> Iterator[Suggestion]:
    distinct = [name for name, term in reversed(goal.statements.items()) if term.head == "≠"]
    for name in distinct[:2] if _wants_nonlinear_equation(context, goal) else ():
        if not context.times_applied("multiply-through", about=name):
            yield Suggestion(0.0, f"apply mul_left_cancel₀ (sub_ne_zero.mpr {name})", about=name)


def _wants_nonlinear_equation(context: RuleContext, goal: Arithmetic) -> bool:
    return goal.target.head == "=" and context.goal.nonlinear and bool(goal.facts)


@rule("solve-equations", 0.95, "Finds the values that polynomial equations leave to an unknown.")
def _solve(context: RuleContext, goal: Arithmetic) -> Iterator[Suggestion]:
    if context.times_applied("solve-equations") > 1:
        return
    given = [r for r in goal.relations if r.sign == "="]
    unknowns = sorted(frozenset().union(*(r.difference.variables for r in given)))
    if not 0 < len(unknowns) <= _MOST_UNKNOWNS or _suits_linarith(context, goal):
        return
    inverses = {n: p for n, p in goal.expander.inverses.items() if n in unknowns}
    distinct = [r for r in goal.relations if r.sign == "≠"][:3]
    # An inverse is one more unknown, and so is that of whatever is not zero.
    nonzero = {**inverses, **{f"~{i}": r.difference for i, r in enumerate(distinct)}}
    ideal = Ideal(
        [r.difference for r in given]
        + [p * Polynomial.product_of([name]) - ONE for name, p in nonzero.items()]
    )
    reason = f"by {'; '.join([*goal.casting(given + distinct), 'grind'])}"
    settled = {r.fact.term.args[0] for r in given if _gives_value(r)}
    names, values, splits = context.names(), [], []
    for unknown in unknowns:
        term = goal.expander.atoms[unknown]
        if unknown in inverses or term in settled or not term.variables:
            continue
        element = Polynomial.product_of([unknown])
        match ideal.least_equation(element):
            case [constant, _] if term.head in goal.variables:
                values.append(_substitution(goal, unknown, spell(-constant), reason))
            case [constant, _]:
                if term in goal.target.subterms():
                    claim = f"{unknown} = {spell(-constant)}"
                    values.append(f"have {names.fresh('value')} : {claim} := {reason}")
            case [*coefficients]:
                splits.append((element, coefficients))
    if values:
        yield safe("\n".join(values), PATIENT)
    elif (compound := _compound(goal, unknowns)) and (least := ideal.least_equation(compound)):
        splits.append((compound, least))
    splits.sort(key=lambda split: len(split[1]))
    tactics = (_roots(context, goal, *split, reason) for split in splits)
    for rank, tactic in enumerate(itertools.islice(filter(None, tactics), 2)):
        yield Suggestion(1.25, tactic, PATIENT) if rank or values else safe(tactic, PATIENT, 0.05)


def _suits_linarith(context: RuleContext, goal: Arithmetic) -> bool:
    claim, expander = goal.claim, goal.expander
    if context.goal.nonlinear or claim is None or claim.type != expander.ambient:
        return False
    compound = any(expander.atoms[name].args for name in claim.difference.variables)
    return not compound and all(r.difference.degree == 1 for r in goal.relations)


def _substitution(goal: Arithmetic, unknown: str, value: str, reason: str) -> str:
    variable = goal.expander.atoms[unknown]
    if variable.type != goal.expander.ambient:
        whole = variable.type in INTEGERS
        reason = f"mod_cast (show {unknown} = {value} {reason})" if whole else "by rify; grind"
    return f"obtain rfl : {variable.text} = {value} := {reason}"


def _gives_value(relation: Relation) -> bool:
    return len(relation.difference.variables) == 1 and not relation.fact.term.args[1].variables


def _compound(goal: Arithmetic, unknowns: list[str]) -> Polynomial | None:
    """What the target asks about, which may have few values though no variable has."""
    if not goal.claim or not goal.claim.difference.variables <= set(unknowns):
        return None
    varying = goal.claim.difference - ONE.scaled(goal.claim.difference.at_zero)
    return varying.primitive() if varying.degree > 1 or len(varying.terms) > 1 else None


def _roots(
    context: RuleContext, goal: Arithmetic, element: Polynomial, least: list[Fraction], reason: str
) -> str | None:
    """A case for each rational root, and one for the other roots together."""
    roots, rest = rational_roots(least)
    name, others = context.names().fresh("h"), ONE.scaled(0)
    for coefficient in reversed(rest):
        others = others * element + ONE.scaled(coefficient)
    factors = [(element - ONE.scaled(root)).primitive() for root in roots]
    factors += [others.primitive()] * (len(rest) > 1)
    if len(factors) == 1:
        stated = (r.difference.primitive().terms for r in goal.relations if r.sign == "=")
        if factors[0].terms in stated:
            return None
        value = f"{element} = {spell(roots[0])}" if roots else f"{factors[0]} = 0"
        name = context.names().fresh("value")
        whole = all(goal.expander.atoms[v].head in goal.integers for v in element.variables)
        return f"have {name} : {value} := {reason}" + f"\nnorm_cast at {name}" * whole
    lines = [f"have {name} : {' * '.join(factor.bracketed for factor in factors)} = 0 := {reason}"]
    # An open `Nat` has a lemma of the same name.
    lines.append(f"simp only [_root_.mul_eq_zero, or_assoc, or_self, or_self_left] at {name}")
    if (count := len(set(map(str, factors)))) > 1:
        lines.append(f"rcases {name} with {' | '.join([name] * count)}")
    return "\n".join(lines)
