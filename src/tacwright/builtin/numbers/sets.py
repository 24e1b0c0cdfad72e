"""Lists the members of sets that are given by conditions, and finds their extremes."""

import itertools
from collections.abc import Iterator

from tacwright.builtin.algebra.expansion import Expander
from tacwright.builtin.algebra.formulas import Term
from tacwright.builtin.algebra.ideals import rational_roots
from tacwright.builtin.algebra.kinds import INTEGERS, KINDS
from tacwright.builtin.algebra.polynomials import TooLarge, spell
from tacwright.builtin.algebra.values import Incalculable, calculator
from tacwright.builtin.context import PATIENT, SLOW, RuleContext, Suggestion
from tacwright.builtin.numbers.progress import progress
from tacwright.builtin.numbers.reading import Fact, Reading
from tacwright.builtin.terms import numerals

_LONGEST_LISTING = 3_000
_MOST_SPELT = 12


def sets(context: RuleContext, reading: Reading) -> Iterator[Suggestion]:
    if context.goal.head in ("IsLeast", "IsGreatest"):
        names = context.names()
        split = f"refine ⟨?_, fun {names.fresh('n', 'x')} {names.fresh('h')} => ?_⟩"
        yield progress(0.2, f"{split} <;> simp only [Set.mem_setOf_eq] at *")
        yield Suggestion(1.0, split)
    finite = {
        n
        for names, t in context.printed.hypotheses
        if t.startswith("Finset")
        for n in names.split()
    }
    for fact in reading.facts:
        match fact.term:
            case Term("∀", (member, kind, Term("↔", (Term("∈", (inside, whole)), condition)))):
                if inside != member or kind.head not in KINDS:
                    continue
                if whole.text not in finite:
                    yield from _least_members(context, reading, fact)
                elif context.times_used("suffices"):
                    continue
                elif kind.head in INTEGERS:
                    yield from _listings(
                        context, fact, member.text, kind.head, whole.text, condition
                    )
                else:
                    yield from _root_sets(context, fact, member.text, whole.text, condition)
            case Term("∀", (member, _, Term("=", (Term(function, (inside,)), value)))):
                if inside == member:
                    yield from _preimages(context, reading, fact, function, value)


def _preimages(
    context: RuleContext, reading: Reading, rule: Fact, name: str, value: Term
) -> Iterator[Suggestion]:
    for whole in reading.having("toFinset"):
        match whole.parts:
            case (Term("⁻¹'", (function, Term("singleton", (level,)))),) if function.text == name:
                condition = Term("=", (value, level), "")
                yield from _root_sets(context, rule, rule.term.parts[0].text, whole.text, condition)


def _members(condition: Term, name: str, span: range) -> Iterator[int]:
    """As many as can be calculated."""
    try:
        holds = calculator(condition, {name: "ℤ" if span.start else "ℕ"})
        yield from (number for number in span if holds({name: number}))
    except Incalculable:
        return


def _listings(
    context: RuleContext, fact: Fact, member: str, kind: str, whole: str, condition: Term
) -> Iterator[Suggestion]:
    """Each leaves it to be shown that nothing was missed."""
    stated = max([*numerals(context.text), 10]) + 1
    reach = min(max(4 * stated, 200), _LONGEST_LISTING)
    found = [*_members(condition, member, range(0 if kind == "ℕ" else -reach // 2, reach))]
    limit = max([stated * (stated <= _LONGEST_LISTING), *(abs(number) + 1 for number in found)])
    name, test = context.names().fresh("h"), f"fun {member} : {kind} => {condition.text}"
    if kind == "ℕ":
        span, bound = f"Finset.range {limit}", f"{member} < {limit}"
    else:
        span, bound = f"Finset.Icc (-{limit}) {limit}", f"-{limit} ≤ {member} ∧ {member} ≤ {limit}"
    laws = f"{fact.proof}, Finset.mem_filter, Finset.mem_range, Finset.mem_Icc, iff_and_self"
    lines = [
        f"suffices {name} : ∀ {member} : {kind}, ({condition.text}) → {bound} by",
        f"  obtain rfl : {whole} = ({span}).filter ({test}) := by",
        f"    ext {member}",
        f"    simpa only [{laws}] using {name} {member}",
        "  decide +kernel",
        f"clear {fact.name}" if fact.name == fact.proof else "",
    ]
    if limit and "√" not in condition.text:
        yield progress(0.5, "\n".join(filter(None, lines)), PATIENT)
    if found and len(found) == found[-1] - found[0] + 1:
        listed = f"Finset.Icc ({found[0]}) ({found[-1]})"
        yield _replacement(context, fact, member, whole, listed, "decide +kernel", 1.4)


def _root_sets(
    context: RuleContext, fact: Fact, member: str, whole: str, condition: Term
) -> Iterator[Suggestion]:
    if condition.head != "=":
        return
    try:
        polynomial = Expander("ℝ").difference(condition, "ℝ")
    except TooLarge:
        return
    if polynomial.variables != {member}:
        return
    terms = [
        polynomial.terms.get((member,) * i, polynomial.at_zero * 0)
        for i in range(polynomial.degree + 1)
    ]
    roots = dict.fromkeys(rational_roots(terms)[0])
    if 0 < len(roots) <= _MOST_SPELT:
        listed = f"{{{', '.join(map(spell, roots))}}}"
        yield _replacement(context, fact, member, whole, listed, "norm_num", 0.6)


def _replacement(
    context: RuleContext, fact: Fact, member: str, whole: str, listed: str, closer: str, cost: float
) -> Suggestion:
    name = context.names().fresh("h")
    laws = f"{fact.proof}, Finset.mem_Icc, Finset.mem_insert, Finset.mem_singleton"
    laws += ", Set.mem_toFinset, Set.mem_preimage, Set.mem_singleton_iff" * ("toFinset" in whole)
    lines = [
        f"suffices {name} : {whole} = {listed} by",
        f"  rw [{name}]",
        f"  {closer}",
        f"ext {member}",
        f"simp only [{laws}]",
    ]
    return Suggestion(cost, "\n".join(lines), SLOW, detour=-0.5)


def _least_members(context: RuleContext, reading: Reading, rule: Fact) -> Iterator[Suggestion]:
    """The least of a set of natural numbers, and the least but one."""
    member, kind, body = rule.term.parts
    whole, condition = body.parts[0].parts[1], body.parts[1]
    for fact in reading.facts if kind.head == "ℕ" else ():
        if fact.term.head != "IsLeast":
            continue
        among, least = fact.term.parts
        left_out = among.parts[1].parts if among.head == "\\" and among.parts[0] == whole else ()
        if least.head not in reading.variables or (among != whole and not left_out):
            continue
        found = _members(condition, member.text, range(_LONGEST_LISTING))
        kept = (n for n in found if all(term.number not in (n, None) for term in left_out))
        for value in itertools.islice(kept, 1):
            lines = [
                f"obtain rfl : {least.text} = {value} := by",
                f"  refine {fact.proof}.unique ⟨by simp +decide [{rule.proof}], fun n hn => ?_⟩",
                f"  simp only [{rule.proof}, Set.mem_diff, Set.mem_singleton_iff] at hn",
            ]
            excluded = "".join(f" ∧ {member.text} ≠ {term.text}" for term in left_out)
            claim = f"∀ {member.text} < {value}, ¬(({condition.text}){excluded})"
            lines.append(f"  exact not_lt.1 fun hlt => (by decide +kernel : {claim}) n hlt hn")
            yield progress(0.4, "\n".join(lines), SLOW)
