"""A claim modulo a small number needs checking only for each remainder."""

import itertools
import math
from collections.abc import Iterator

from tacwright.builtin.algebra.arithmetic import Arithmetic, moduli
from tacwright.builtin.algebra.expansion import INTEGERS
from tacwright.builtin.algebra.polynomials import Polynomial
from tacwright.builtin.context import PATIENT, SLOW, RuleContext, Suggestion
from tacwright.builtin.rules.competition.pack import rule, safe
from tacwright.core.term import Term

_MOST_CASES = 20
_MOST_COMBINATIONS = 64
_REMAINDER_LAWS = {
    "Nat": ("add_mod", "mul_mod", "pow_mod", "dvd_iff_mod_eq_zero"),
    "Int": ("add_emod", "mul_emod", "sub_emod", "pow_succ", "dvd_iff_emod_eq_zero"),
}


@rule("as-remainders", 0.7, "`omega` knows `%`, but not congruences, `Even` or `Odd`.")
def _as_remainders(_: RuleContext, goal: Arithmetic) -> Iterator[Suggestion]:
    if goal.anywhere("Nat.ModEq", "Int.ModEq"):
        yield Suggestion(0.0, "simp only [Nat.ModEq, Int.ModEq] at *", detour=-0.5)
    if goal.having("Even", "Odd"):
        laws = "Nat.even_iff, Nat.odd_iff, Int.even_iff, Int.odd_iff"
        yield safe(f"simp only [{laws}] at *", cost=0.2)


@rule("each-residue", 0.8, "`ZMod n` is finite, so the kernel can try all of it.")
def _each_residue(context: RuleContext, _: Arithmetic) -> Iterator[Suggestion]:
    if finite := [v.name for v in context.variables if v.head == "ZMod"]:
        yield Suggestion(0.0, f"revert {' '.join(finite)}\ndecide +kernel", SLOW)


@rule("each-remainder", 2.0, "A product's remainder follows from its factors'.", mathlib=False)
def _each_remainder(context: RuleContext, goal: Arithmetic) -> Iterator[Suggestion]:
    integers = [(name, kind) for name, kind in goal.variables.items() if kind in INTEGERS]
    for variable, kind in integers[:2] if context.goal.nonlinear else ():
        name, laws = context.names().fresh("h"), [f"{kind}.{law}" for law in _REMAINDER_LAWS[kind]]
        yield Suggestion(0.2, context.call("simp", ["*", *laws]), SLOW, detour=2.0)
        for modulus in [m for m in moduli(goal.target.subterms()) if m <= _MOST_CASES][:2]:
            cases = " ∨ ".join(f"{variable} % {modulus} = {r}" for r in range(modulus))
            split = f"obtain {' | '.join([name] * modulus)} : {cases} := (by omega)"
            closer = context.call("simp", [name, *laws])
            yield Suggestion(0.0, f"{split} <;>\n  {closer}", PATIENT, detour=2.0)


@rule("expand-for-omega", 1.2, "`omega` can take the monomials of a congruence as its atoms.")
def _expand_for_omega(context: RuleContext, goal: Arithmetic) -> Iterator[Suggestion]:
    if context.goal.nonlinear and goal.integers and moduli(goal.subterms):
        yield Suggestion(0.0, "ring_nf at *\nomega", SLOW)


@rule("power-cycle", 0.8, "The remainders of a number's powers go round in a cycle.", once=True)
def _power_cycle(context: RuleContext, goal: Arithmetic) -> Iterator[Suggestion]:
    powers = [
        power
        for power in goal.having("^")
        if power.type in INTEGERS and power.args[0].number is not None and power.args[1].variables
    ]
    for modulus in moduli(goal.subterms)[:2] if powers else ():
        names = context.names()
        cycles = [_cycle(names.fresh("period"), power, modulus) for power in powers]
        if all(cycles):
            yield safe("\n".join(cycles), PATIENT)


def _cycle(name: str, power: Term, modulus: int) -> str:
    """States and proves which remainders the power can have. Empty if they are many."""
    base, exponent = power.args
    seen = [1]
    while (following := seen[-1] * int(base.head) % modulus) not in seen:
        seen.append(following)
        if len(seen) > _MOST_CASES + 2:
            return ""
    start = seen.index(following)
    period, value = len(seen) - start, f"{base.typed} ^ k % {modulus}"
    cases = [f"k = {k} ∧ {value} = {r}" for k, r in enumerate(seen[:start])]
    for k, r in enumerate(seen[start:], start):
        conditions = [f"{start} ≤ k"] * bool(start) + [f"k % {period} = {k % period}"]
        cases.append(" ∧ ".join([*conditions, f"{value} = {r}"]))
    laws = f"pow_succ, Nat.add_mod, {'Nat.mul_mod' if power.type == 'Nat' else 'Int.mul_emod'}"
    closer = f"simp [{laws}, h]" + " <;> omega" * bool(start)
    return (
        f"have {name} (k : ℕ) : {' ∨ '.join(cases)} := by\n"
        "  induction k with\n"
        "  | zero => decide\n"
        "  | succ k ih =>\n"
        f"    rcases ih with {' | '.join('h' * len(cases))} <;> {closer}\n"
        f"specialize {name} {exponent.argument}"
    )


@rule("multiple-plus-remainder", 1.0, "With `n = m * q + r`, `omega` sees through products.")
def _multiple_plus_remainder(context: RuleContext, goal: Arithmetic) -> Iterator[Suggestion]:
    powers = goal.having("^")
    if not context.goal.nonlinear or any(power.args[1].variables for power in powers):
        return
    products = powers + [t for t in goal.having("*") if all(arg.variables for arg in t.args)]
    factors = [name for name in goal.integers if any(name in t.variables for t in products)]
    wanted = [*_obstacle(goal), *moduli(goal.subterms)[:2]] if factors else []
    for rank, modulus in enumerate(dict.fromkeys(wanted)):
        remainders = {name: _remainders(goal, name, modulus) for name in factors}
        counts = [*map(len, remainders.values())]
        if max(counts) > _MOST_CASES or math.prod(counts) > _MOST_COMBINATIONS:
            continue
        names, splits = context.names(), []
        q = names.fresh("q")
        for name, possible in remainders.items():
            cases = " ∨ ".join(f"{name} = {modulus} * {q} + {r}" for r in possible)
            pattern = f"⟨{names.fresh('k')}, {' | '.join(['rfl'] * len(possible))}⟩"
            splits.append(f"obtain {pattern} : ∃ {q}, {cases} := ⟨{name} / {modulus}, by omega⟩")
        yield Suggestion(
            0.6 * rank, "\nall_goals ".join([*splits, "ring_nf at * <;> omega"]), PATIENT
        )


def _remainders(goal: Arithmetic, name: str, modulus: int) -> range:
    for fact in goal.facts:
        match fact.term:
            case Term("=", (Term("%", (variable, by)), Term(number=int(remainder)))):
                if variable.head == name and by.number == modulus:
                    return range(remainder, remainder + 1)
    return range(modulus)


def _obstacle(goal: Arithmetic) -> Iterator[int]:
    """The least modulus in which one of the equations has no solution."""
    equations = [r for r in goal.relations if r.sign == "="]
    equations += [r for r in [goal.claim] if r and r.sign == "≠"]
    for modulus in (2, 3, 4, 5, 7, 8, 9):
        for equation in equations[:3]:
            polynomial = equation.difference
            count = modulus ** len(polynomial.variables)
            fits = equation.type in INTEGERS and polynomial.degree > 1 and count <= 8**3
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
