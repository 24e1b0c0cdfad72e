"""A claim modulo a small number needs checking only for each remainder."""

import itertools
import math
from collections.abc import Iterator

from tacwright.builtin.algebra.formulas import Term
from tacwright.builtin.algebra.kinds import INTEGERS
from tacwright.builtin.algebra.polynomials import Polynomial
from tacwright.builtin.context import PATIENT, SLOW, RuleContext, Suggestion
from tacwright.builtin.numbers.progress import progress
from tacwright.builtin.numbers.reading import Reading
from tacwright.builtin.terms import moduli

_MOST_CASES = 20
_MOST_COMBINATIONS = 64


def remainders(context: RuleContext) -> Iterator[Suggestion]:
    """With the means of core Lean."""
    text = context.text
    if "[MOD" in text or "[ZMOD" in text:
        yield Suggestion(0.7, "simp only [Nat.ModEq, Int.ModEq] at *", detour=-0.5)
    if not context.goal.nonlinear:
        return
    for variable in [v for v in context.variables if v.head in ("Nat", "Int")][:2]:
        kind, name = variable.head, context.names().fresh("h")
        laws = [f"{kind}.{law}_{'mod' if kind == 'Nat' else 'emod'}" for law in ("add", "mul")]
        laws += ["Nat.pow_mod", "Nat.dvd_iff_mod_eq_zero"] if kind == "Nat" else []
        laws += ["Int.sub_emod", "Int.pow_succ", "Int.dvd_iff_emod_eq_zero"] * (kind == "Int")
        yield Suggestion(2.2, context.call("simp", ["*", *laws]), SLOW, detour=2.0)
        for modulus in [m for m in moduli(context.printed.target) if 1 < m <= _MOST_CASES][:2]:
            cases = " ∨ ".join(f"{variable.name} % {modulus} = {r}" for r in range(modulus))
            split = f"obtain {' | '.join([name] * modulus)} : {cases} := (by omega)"
            closer = context.call("simp", [name, *laws])
            yield Suggestion(2.0, f"{split} <;>\n  {closer}", PATIENT, detour=2.0)


def residues(context: RuleContext, reading: Reading) -> Iterator[Suggestion]:
    if reading.having("Even", "Odd"):
        laws = "Nat.even_iff, Nat.odd_iff, Int.even_iff, Int.odd_iff"
        yield progress(0.9, f"simp only [{laws}] at *")
    if not context.goal.nonlinear or not reading.integers:
        return
    stated = [modulus for modulus in moduli(context.text) if modulus > 1]
    if stated and not context.times_used("ring_nf"):
        yield Suggestion(1.2, "ring_nf at *\nomega", SLOW)
    if not context.times_used("period"):
        for modulus in stated[:2]:
            yield from _periods(context, reading, modulus)
    if not context.times_used("∃ q"):
        for rank, modulus in enumerate(dict.fromkeys([*_obstacle(reading), *stated[:2]])):
            yield from _quotients(context, reading, modulus, 1.0 + 0.6 * rank)


def _periods(context: RuleContext, reading: Reading, modulus: int) -> Iterator[Suggestion]:
    """The remainders of a number's powers go round in a cycle."""
    names, lines = context.names(), []
    for power in reading.having("^"):
        base, exponent = power.parts
        if base.number is None or reading.is_closed(exponent):
            continue
        seen = [1]
        while (following := seen[-1] * base.number % modulus) not in seen:
            seen.append(following)
            if len(seen) > _MOST_CASES + 2:
                return
        start = seen.index(following)
        period, kind = len(seen) - start, "ℤ" if "ℤ" in reading.variables.values() else "ℕ"
        value = f"{base.text if kind == 'ℕ' else f'({base.text} : ℤ)'} ^ k % {modulus}"
        cases = [f"k = {k} ∧ {value} = {r}" for k, r in enumerate(seen[:start])]
        for k, r in enumerate(seen[start:], start):
            conditions = [f"{start} ≤ k"] * bool(start) + [f"k % {period} = {k % period}"]
            cases.append(" ∧ ".join([*conditions, f"{value} = {r}"]))
        name = names.fresh("period")
        laws = f"pow_succ, Nat.add_mod, {'Nat.mul_mod' if kind == 'ℕ' else 'Int.mul_emod'}"
        closer = f"simp [{laws}, h]" + " <;> omega" * bool(start)
        lines += [
            f"have {name} (k : ℕ) : {' ∨ '.join(cases)} := by",
            "  induction k with",
            "  | zero => decide",
            "  | succ k ih =>",
            f"    rcases ih with {' | '.join('h' * len(cases))} <;> {closer}",
            f"specialize {name} {exponent.bracketed}",
        ]
    if lines:
        yield progress(0.8, "\n".join(lines), PATIENT)


def _quotients(
    context: RuleContext, reading: Reading, modulus: int, cost: float
) -> Iterator[Suggestion]:
    """Once each variable is a multiple plus a remainder, `omega` sees through products."""
    exponents = [power.parts[1] for power in reading.having("^")]
    if any(exponent.mentions(name) for exponent in exponents for name in reading.integers):
        return
    names, splits, count = context.names(), [], 1
    for name in reading.integers:
        if not any(_multiplies(term, name, reading) for term in reading.having("*", "^")):
            continue
        known = [
            r for r in range(min(modulus, 200)) if f"{name} % {modulus} = {r}" in _texts(reading)
        ]
        count *= len(known) or modulus
        if count > _MOST_COMBINATIONS or (not known and modulus > _MOST_CASES):
            return
        cases = [f"{name} = {modulus} * q + {r}" for r in known or range(modulus)]
        pattern = f"⟨{names.fresh('k')}, {' | '.join(['rfl'] * len(cases))}⟩"
        splits.append(
            f"obtain {pattern} : ∃ q, {' ∨ '.join(cases)} := ⟨{name} / {modulus}, by omega⟩"
        )
    if splits:
        lines = [splits[0], *(f"all_goals {split}" for split in splits[1:])]
        yield Suggestion(cost, "\n".join([*lines, "all_goals ring_nf at * <;> omega"]), PATIENT)


def _texts(reading: Reading) -> list[str]:
    return [fact.term.text for fact in reading.facts]


def _multiplies(term: Term, name: str, reading: Reading) -> bool:
    return term.mentions(name) and (term.head == "^" or not any(map(reading.is_closed, term.parts)))


def _obstacle(reading: Reading) -> Iterator[int]:
    """The least modulus in which one of the equations has no solution."""
    equations = [r for r in reading.relations if r.sign == "="]
    equations += [r for r in [reading.claim] if r and r.sign == "≠"]
    for modulus in (2, 3, 4, 5, 7, 8, 9):
        for equation in equations[:3]:
            polynomial = equation.difference
            count = modulus ** len(polynomial.variables)
            fits = equation.kind in INTEGERS and polynomial.degree > 1 and count <= 8**3
            if fits and not _has_root(polynomial, modulus):
                yield modulus
                return


def _has_root(polynomial: Polynomial, modulus: int) -> bool:
    names = sorted(polynomial.variables)
    terms = [(int(c), [names.index(name) for name in m]) for m, c in polynomial.terms.items()]
    return any(
        sum(c * math.prod(row[i] for i in places) for c, places in terms) % modulus == 0
        for row in itertools.product(range(modulus), repeat=len(names))
    )
