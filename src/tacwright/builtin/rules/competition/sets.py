"""Sets of numbers that are given by conditions."""

from collections.abc import Iterator
from dataclasses import dataclass

from tacwright.builtin.algebra.arithmetic import Arithmetic, Fact, numerals
from tacwright.builtin.algebra.expansion import FIELDS, INTEGERS, SYMBOLS, Expander
from tacwright.builtin.algebra.ideals import rational_roots
from tacwright.builtin.algebra.polynomials import spell
from tacwright.builtin.algebra.values import Incalculable, calculator
from tacwright.builtin.context import PATIENT, SLOW, RuleContext, Suggestion
from tacwright.builtin.rules.competition.pack import rule, safe
from tacwright.core.term import Term

_LONGEST_LISTING = 3_000
_MOST_SPELT = 12


@dataclass(frozen=True, slots=True)
class _FiniteSet:
    """`fact` says that `∀ member, member ∈ name ↔ condition`."""

    fact: Fact
    name: str
    member: Term
    condition: Term


@rule("extreme-member", 0.2, "A least or greatest element is a member and a bound.")
def _extreme_member(context: RuleContext, goal: Arithmetic) -> Iterator[Suggestion]:
    if goal.target.head in ("IsLeast", "IsGreatest"):
        names = context.names()
        split = f"refine ⟨?_, fun {names.fresh('n', 'x')} {names.fresh('h')} => ?_⟩"
        yield safe(f"{split} <;> simp only [Set.mem_setOf_eq] at *")
        yield Suggestion(0.8, split)


@rule("list-set", 0.5, "Lists a finite set of integers; that none is missed is shown later.")
def _list_set(context: RuleContext, goal: Arithmetic) -> Iterator[Suggestion]:
    for one in _finite_sets(context, goal, INTEGERS):
        member, kind, condition = one.member.head, SYMBOLS[one.member.type], one.condition.text
        stated = max([*numerals(goal.subterms), 10]) + 1
        reach = min(max(4 * stated, 200), _LONGEST_LISTING)
        found = [*_members(one, range(0 if kind == "ℕ" else -reach // 2, reach))]
        limit = max([stated * (stated <= _LONGEST_LISTING), *(abs(n) + 1 for n in found)])
        span, bound = f"Finset.range {limit}", f"{member} < {limit}"
        if kind == "ℤ":
            span, bound = (
                f"Finset.Icc (-{limit}) {limit}",
                f"-{limit} ≤ {member} ∧ {member} ≤ {limit}",
            )
        name, test = context.names().fresh("h"), f"fun {member} : {kind} => {condition}"
        laws = (
            f"{one.fact.proof}, Finset.mem_filter, Finset.mem_range, Finset.mem_Icc, iff_and_self"
        )
        lines = [
            f"suffices {name} : ∀ {member} : {kind}, ({condition}) → {bound} by",
            f"  obtain rfl : {one.name} = ({span}).filter ({test}) := by",
            f"    ext {member}",
            f"    simpa only [{laws}] using {name} {member}",
            "  decide +kernel",
            *[f"clear {one.fact.name}"] * one.fact.is_whole,
        ]
        if limit and not one.condition.has("√"):
            yield safe("\n".join(lines), PATIENT)
        if found and len(found) == found[-1] - found[0] + 1:
            interval = f"Finset.Icc ({found[0]}) ({found[-1]})"
            yield _replacement(context, one, interval, "decide +kernel", 0.9)


@rule("root-set", 0.6, "Lists the rational roots of a polynomial as the members of their set.")
def _root_set(context: RuleContext, goal: Arithmetic) -> Iterator[Suggestion]:
    for one in _finite_sets(context, goal, FIELDS):
        member, expander = one.member.head, Expander(one.member.type)
        polynomial = expander.difference(one.condition) if one.condition.head == "=" else None
        if polynomial and polynomial.variables == {member}:
            roots = dict.fromkeys(rational_roots(polynomial.coefficients)[0])
            if 0 < len(roots) <= _MOST_SPELT:
                listed = f"{{{', '.join(map(spell, roots))}}}"
                yield _replacement(context, one, listed, "norm_num", 0.0)


def _finite_sets(
    context: RuleContext, goal: Arithmetic, types: tuple[str, ...]
) -> Iterator[_FiniteSet]:
    for fact in goal.facts if not context.times_applied("list-set", "root-set") else ():
        match fact.term:
            case Term("∀", (member, _, Term("↔", (Term("∈", (inside, whole)), condition)))):
                if inside == member and member.type in types and whole.type == "Finset":
                    yield _FiniteSet(fact, whole.text, member, condition)


def _members(one: _FiniteSet, span: range) -> Iterator[int]:
    """As many as can be calculated."""
    try:
        holds = calculator(one.condition)
        yield from (number for number in span if holds({one.member.head: number}))
    except Incalculable:
        return


def _replacement(
    context: RuleContext, one: _FiniteSet, listed: str, closer: str, cost: float
) -> Suggestion:
    name = context.names().fresh("h")
    lines = [
        f"suffices {name} : {one.name} = {listed} by",
        f"  rw [{name}]",
        f"  {closer}",
        f"ext {one.member.head}",
        f"simp only [{one.fact.proof}, Finset.mem_Icc, Finset.mem_insert, Finset.mem_singleton]",
    ]
    return Suggestion(cost, "\n".join(lines), SLOW, detour=-0.5)
