"""Works out which products and squares prove an inequality, and gives `linarith` just those."""

import functools
import itertools
from collections.abc import Iterator
from dataclasses import dataclass

from tacwright.builtin.algebra.certificates import Sign, refute
from tacwright.builtin.algebra.formulas import ORDERS
from tacwright.builtin.algebra.polynomials import ONE, Polynomial, TooLarge
from tacwright.builtin.algebra.squares import completed_squares, tight_points
from tacwright.builtin.context import PATIENT, RuleContext, Suggestion
from tacwright.builtin.numbers.progress import progress
from tacwright.builtin.numbers.reading import NONNEGATIVE, Fact, Reading, Relation, opposite

_MOST_VARIABLES = 6
_MOST_SIGNS = 9


@dataclass(frozen=True, slots=True)
class _Known:
    sign: Sign
    proof: str
    """Of `0 < p` if it is strict, or else of `0 ≤ p`."""
    source: Relation | None
    """None for what holds of an atom by its nature."""


def inequalities(context: RuleContext, reading: Reading) -> Iterator[Suggestion]:
    if not context.goal.nonlinear or reading.expander.ambient == "ℂ":
        return
    exponents = [power.parts[1] for power in reading.having("^")]
    if context.goal.shape in ("le", "lt") and any(e.head in ("+", "*") for e in exponents):
        # To `linarith`, such a power is an atom.
        yield progress(0.45, "simp only [pow_add, pow_mul', pow_one] at *")
        return
    claim, name = reading.claim, context.names().fresh("h")
    if claim is None:
        yield from _conjuncts(reading)
        if context.goal.shape == "false" and (lines := _refutation(reading, None)):
            yield _suggestion(0.45, lines)
        return

    def supposing(sign: str) -> list[str] | None:
        return _refutation(
            reading, Relation(Fact(name, claim.fact.term), sign, claim.difference, claim.kind)
        )

    if claim.sign != "=":
        lines = supposing(opposite(claim.sign))
    elif any(r.sign in ORDERS or r.difference.degree > 1 for r in reading.relations):
        above = supposing(">")
        below = above and supposing("<")
        lines = above and below and ["apply le_antisymm", *_bullet(above), *_bullet(below)]
    else:
        return
    if lines:
        yield _suggestion(0.95 if claim.sign == "=" else 0.45, lines)


def _conjuncts(reading: Reading) -> Iterator[Suggestion]:
    parts, rest = [], reading.target
    while rest and rest.head == "∧":
        parts.append(rest.parts[0])
        rest = rest.parts[1]
    if parts and any(part.head in ORDERS for part in parts):
        yield progress(0.5, f"refine ⟨{', '.join(['?_'] * (len(parts) + 1))}⟩")


def _suggestion(cost: float, lines: list[str]) -> Suggestion:
    """A long certificate waits, in case there is a proof that reads better."""
    tactic = "\n".join(lines)
    return Suggestion(min(cost + max(len(tactic) - 100, 0) / 250, 2.5), tactic, PATIENT)


def _bullet(lines: list[str]) -> list[str]:
    return [f"· {lines[0]}", *(f"  {line}" for line in lines[1:])]


def _refutation(reading: Reading, denial: Relation | None) -> list[str] | None:
    """Tactics that derive a contradiction from the facts and the denial of the target."""
    relations = _nearest([*filter(None, [denial]), *reversed(reading.relations)])
    names = frozenset().union(*(r.difference.variables for r in relations))
    known = [_sign(reading, r) for r in relations if r.sign in ORDERS]
    known += [*_natural_signs(reading, names, known)]
    known = [*known, *(_apart(r) for r in relations if r.sign == "≠")][:_MOST_SIGNS]
    equations = [r for r in relations if r.sign == "="]
    if not relations or max(r.difference.degree for r in relations) < 2:
        return None
    zeros = [r.difference for r in equations]
    squares = [square for r in relations for square in completed_squares(r.difference)]
    squares += [p for p in _squared(reading) if p.degree and p.variables <= names]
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
    lines = reading.casting(filter(None, used))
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


def _sign(reading: Reading, relation: Relation) -> _Known:
    proof, strict, rising = relation.fact.proof, relation.sign in "<>", relation.sign in "≥>"
    polynomial = relation.difference if rising else relation.difference.scaled(-1)
    if strict and reading.expander.ambient == "ℤ":
        return _Known(
            Sign(polynomial - ONE, False), f"sub_nonneg.2 (Int.add_one_le_of_lt {proof})", relation
        )
    if relation.fact.term.parts[rising].number != 0:
        proof = f"sub_{'pos' if strict else 'nonneg'}.2 {proof}"
    return _Known(Sign(polynomial, strict), proof, relation)


def _apart(relation: Relation) -> _Known:
    square = relation.difference * relation.difference
    return _Known(
        Sign(square, True), f"sq_pos_iff.2 (sub_ne_zero.2 {relation.fact.proof})", relation
    )


def _natural_signs(
    reading: Reading, names: frozenset[str], known: list[_Known]
) -> Iterator[_Known]:
    for name in sorted(names):
        term, atom = reading.expander.atoms[name], Polynomial.product_of([name])
        strict = term.head == "factorial" or (term.head == "^" and bool(term.parts[0].number))
        bounded = any(
            k.sign.polynomial.degree == 1
            and k.sign.polynomial.variables == {name}
            and k.sign.polynomial.terms[name,] > 0 >= k.sign.polynomial.at_zero
            for k in known
        )
        if not bounded and (
            strict or term.head in ("√", "abs") or reading.kind(term) in ("ℕ", NONNEGATIVE)
        ):
            proof = f"show 0 {'<' if strict else '≤'} {name} by positivity"
            yield _Known(Sign(atom, strict), proof, None)


def _squared(reading: Reading) -> Iterator[Polynomial]:
    for power in itertools.islice(reading.having("^"), 8):
        base = power.parts[0]
        if base.head in ("+", "-") and (kind := reading.kind(base)):
            try:
                yield reading.expander.expand(base, kind)
            except TooLarge:
                continue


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
