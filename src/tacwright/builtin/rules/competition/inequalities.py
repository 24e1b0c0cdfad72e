"""Works out which products and squares prove an inequality, and gives `linarith` just those."""

import functools
import itertools
from collections.abc import Iterator
from dataclasses import dataclass, replace

from tacwright.builtin.algebra.arithmetic import Arithmetic, Fact, Relation
from tacwright.builtin.algebra.certificates import Sign, refute
from tacwright.builtin.algebra.polynomials import ONE, Polynomial
from tacwright.builtin.algebra.squares import completed_squares, tight_points
from tacwright.builtin.context import PATIENT, RuleContext, Suggestion
from tacwright.builtin.rules.competition.pack import rule, safe
from tacwright.core.term import ORDERS

_MOST_VARIABLES = 6
_MOST_SIGNS = 9
_OPPOSITES = {"≠": "=", "≤": ">", "<": "≥", "≥": "<", ">": "≤"}


@dataclass(frozen=True, slots=True)
class _Known:
    sign: Sign
    proof: str
    """Of `0 < p` if it is strict, or else of `0 ≤ p`."""
    source: Relation | None
    """None for what holds of an atom by its nature."""


@rule("split-exponents", 0.45, "To `linarith`, a power with a sum in its exponent is an atom.")
def _split_exponents(context: RuleContext, goal: Arithmetic) -> Iterator[Suggestion]:
    if _has_compound_exponent(context, goal):
        yield safe("simp only [pow_add, pow_mul', pow_one] at *")


def _has_compound_exponent(context: RuleContext, goal: Arithmetic) -> bool:
    compound = any(power.args[1].head in ("+", "*") for power in goal.having("^"))
    return compound and context.goal.shape in ("le", "lt")


@rule("split-inequalities", 0.5, "Each of several inequalities needs a certificate of its own.")
def _split_inequalities(context: RuleContext, goal: Arithmetic) -> Iterator[Suggestion]:
    parts, rest = [], goal.target
    while rest.head == "∧":
        part, rest = rest.args
        parts.append(part)
    if context.goal.nonlinear and any(part.head in ORDERS for part in parts):
        yield safe(f"refine ⟨{', '.join(['?_'] * (len(parts) + 1))}⟩")


@rule("certificate", 0.45, "Calculates the products and squares that `linarith` needs.")
def _certificate(context: RuleContext, goal: Arithmetic) -> Iterator[Suggestion]:
    is_ordered = goal.expander.ambient != "Complex"
    if not (context.goal.nonlinear and is_ordered) or _has_compound_exponent(context, goal):
        return
    if (claim := goal.claim) is None:
        if context.goal.shape == "false" and (lines := _refutation(goal, None)):
            yield _suggestion(0.0, lines)
        return
    denial = replace(claim, fact=Fact(context.names().fresh("h"), claim.fact.term))
    if claim.sign != "=":
        if lines := _refutation(goal, replace(denial, sign=_OPPOSITES[claim.sign])):
            yield _suggestion(0.0, lines)
    elif any(r.sign in ORDERS or r.difference.degree > 1 for r in goal.relations):
        above = _refutation(goal, replace(denial, sign=">"))
        if above and (below := _refutation(goal, replace(denial, sign="<"))):
            yield _suggestion(0.5, ["apply le_antisymm", *_bullet(above), *_bullet(below)])


@rule("square-hints", 1.3, "Most inequalities of low degree say that squares are not negative.")
def _square_hints(context: RuleContext, goal: Arithmetic) -> Iterator[Suggestion]:
    compares = context.goal.shape in ("le", "lt", "eq", "variable_eq", "not", "false")
    if not (context.goal.nonlinear and compares and "nlinarith" in context.tactics):
        return
    numbers = [v for v, kind in goal.variables.items() if kind in ("Int", "Rat", "Real")][:4]

    def completed(relations: list[Relation]) -> list[str]:
        plain = (r for r in relations if r.sign != "≠" and r.difference.variables <= {*numbers})
        return [f"({square})" for r in plain for square in completed_squares(r.difference)]

    own, supposed = (
        completed([goal.claim] if goal.claim else []),
        completed(goal.relations[::-1])[:3],
    )
    if goal.target.head == "=" and numbers and len(goal.target.text) < 60:
        left, right = goal.target.args
        supposed.append(f"({left.text} - {right.argument})")
    pairs = [*itertools.combinations(numbers, 2)]
    differences = [f"({a} - {b})" for a, b in pairs]
    families = [
        differences + numbers,
        [f"({a} {sign} {b})" for a, b in pairs for sign in "-+"],
        [f"({a} {sign} 1)" for a in numbers for sign in "-+"] + differences,
    ]
    guesses = [(1.1 + 0.7 * rank, family) for rank, family in enumerate(filter(None, families))]
    for cost, squares in [(0.0, own), (0.7, supposed and own + supposed), *guesses]:
        if hints := ", ".join(f"sq_nonneg {term}" for term in dict.fromkeys(squares)):
            yield Suggestion(cost, f"nlinarith [{hints}]", PATIENT)


def _suggestion(cost: float, lines: list[str]) -> Suggestion:
    """A long certificate waits, in case there is a proof that reads better."""
    tactic = "\n".join(lines)
    return Suggestion(min(cost + max(len(tactic) - 100, 0) / 250, 2.05), tactic, PATIENT)


def _bullet(lines: list[str]) -> list[str]:
    return [f"· {lines[0]}", *(f"  {line}" for line in lines[1:])]


def _refutation(goal: Arithmetic, denial: Relation | None) -> list[str] | None:
    """Tactics that derive a contradiction from the facts and the denial of the target."""
    relations = _nearest([*filter(None, [denial]), *reversed(goal.relations)])
    names = frozenset().union(*(r.difference.variables for r in relations))
    known = [_sign(goal, r) for r in relations if r.sign in ORDERS]
    known += [*_natural_signs(goal, names, known)]
    known = [*known, *(_apart(r) for r in relations if r.sign == "≠")][:_MOST_SIGNS]
    equations = [r for r in relations if r.sign == "="]
    if not relations or max(r.difference.degree for r in relations) < 2:
        return None
    zeros = [r.difference for r in equations]
    squares = [square for r in relations for square in completed_squares(r.difference)]
    bases = [power.args[0] for power in goal.having("^")[:8]]
    stated = (goal.expander.polynomial(base) for base in bases if base.head in ("+", "-"))
    squares += [p for p in stated if p and p.degree and p.variables <= names]
    points = []
    if denial in relations and denial:
        squares.append(denial.difference)
        others = [k.sign.polynomial for k in known if k.source is not denial]
        points = tight_points(denial.difference, zeros, others)
    certificate = refute([k.sign for k in known], zeros, squares, points)
    if certificate is None:
        return None
    hints, used, named = [], [], []
    for positions, square in certificate.products:
        factors = [known[position] for position in positions]
        used += [factor.source for factor in factors]
        if square or len(factors) > 1 or any(not f.source or f.source.sign == "≠" for f in factors):
            hints.append(_product(factors, square))
            named += [factor.source for factor in factors]
    for position, monomial in certificate.multiples:
        used.append(equations[position])
        if monomial:
            proof = equations[position].fact.proof
            proof = f"({proof})" if "." in proof else proof
            hints.append(f"congr({Polynomial.product_of(monomial)} * ${proof})")
            named.append(equations[position])
    lines = goal.casting(filter(None, used))
    if denial and (denial in named or denial.sign == "=" or (lines and denial in used)):
        lines.insert(0, f"{'intro' if denial.sign == '=' else 'by_contra!'} {denial.fact.proof}")
    return [*lines, f"linarith [{', '.join(dict.fromkeys(hints))}]"] if hints else None


def _nearest(relations: list[Relation]) -> list[Relation]:
    """As many as can be had with few variables, favouring the first."""
    kept, names = [], frozenset[str]()
    for relation in relations:
        wider = names | relation.difference.variables
        if len(wider) <= _MOST_VARIABLES and (
            relation.sign != "≠" or relation.difference.degree == 1
        ):
            kept.append(relation)
            names = wider
    return kept


def _sign(goal: Arithmetic, relation: Relation) -> _Known:
    proof, strict, rising = relation.fact.proof, relation.sign in "<>", relation.sign in "≥>"
    polynomial = relation.difference if rising else relation.difference.scaled(-1)
    if strict and goal.expander.ambient == "Int":
        return _Known(
            Sign(polynomial - ONE, False), f"sub_nonneg.2 (Int.add_one_le_of_lt {proof})", relation
        )
    if relation.fact.term.args[rising].number != 0:
        proof = f"sub_{'pos' if strict else 'nonneg'}.2 {proof}"
    return _Known(Sign(polynomial, strict), proof, relation)


def _apart(relation: Relation) -> _Known:
    square = relation.difference * relation.difference
    return _Known(
        Sign(square, True), f"sq_pos_iff.2 (sub_ne_zero.2 {relation.fact.proof})", relation
    )


def _natural_signs(
    goal: Arithmetic, names: frozenset[str], known: list[_Known]
) -> Iterator[_Known]:
    for name in sorted(names):
        term, atom = goal.expander.atoms[name], Polynomial.product_of([name])
        strict = term.head == "Nat.factorial" or (term.head == "^" and bool(term.args[0].number))
        bounded = any(
            k.sign.polynomial.degree == 1
            and k.sign.polynomial.variables == {name}
            and k.sign.polynomial.terms[name,] > 0 >= k.sign.polynomial.at_zero
            for k in known
        )
        if not bounded and (strict or term.head in ("√", "abs") or term.type in ("Nat", "NNReal")):
            proof = f"show 0 {'<' if strict else '≤'} {name} by positivity"
            yield _Known(Sign(atom, strict), proof, None)


def _product(factors: list[_Known], square: Polynomial | None) -> str:
    def bracketed(proof: str) -> str:
        return f"({proof})" if " " in proof else proof

    strict = not square and all(factor.sign.strict for factor in factors)
    proofs = [
        f"le_of_lt {bracketed(f.proof)}" if f.sign.strict and not strict else f.proof
        for f in factors
    ]
    if square:
        proofs.append(f"sq_nonneg {square.primitive().bracketed}")
    law = "mul_pos" if strict else "mul_nonneg"
    return functools.reduce(lambda a, b: f"{law} {bracketed(a)} {bracketed(b)}", proofs)
