"""Inductions over the natural numbers, and sequences that are given by recurrences."""

import re
from collections.abc import Iterator

from tacwright.builtin.algebra.expansion import Expander
from tacwright.builtin.algebra.formulas import Term
from tacwright.builtin.algebra.polynomials import Polynomial, TooLarge
from tacwright.builtin.context import SLOW, RuleContext, Suggestion
from tacwright.builtin.numbers.progress import progress
from tacwright.builtin.numbers.reading import Fact, Reading


def sequences(context: RuleContext, reading: Reading) -> Iterator[Suggestion]:
    for fact in reading.facts:
        if start := _start(reading, fact):
            yield from _from_least(context, reading, fact, *start)
        if fact.term.head == "∀" and fact.proof == fact.name:
            yield from _progressions(context, reading, fact)
    for name in reading.integers if not context.times_used("induction") else ():
        free = not any(name in fact.mentions for fact in context.facts)
        if free and reading.variables[name] == "ℕ" and _is_index(reading, name):
            arms = f"| zero => ?_\n| succ {name} {context.names().fresh('ih')} => ?_"
            yield Suggestion(1.0, f"induction {name} with\n{arms}", detour=-0.7)
            if re.search(r"∀.* \w+ \(\w+ \+ 2\) = ", context.text):
                names = context.names()
                both = f"{names.fresh('ih')} {names.fresh('ih')}"
                arms = f"| zero => ?_\n| one => ?_\n| more {name} {both} => ?_"
                head = f"induction {name} using Nat.twoStepInduction with"
                yield Suggestion(0.95, f"{head}\n{arms}", detour=-0.7)


def _is_index(reading: Reading, name: str) -> bool:
    """Whether it says how far a power, a sum or a sequence goes."""
    functions = reading.types.keys() - reading.variables.keys()
    indexed = reading.having("^", "factorial", "∑", "∏", *functions)
    return any(t.parts[t.head in ("∑", "∏", "^")].mentions(name) for t in indexed if t.parts)


def _start(reading: Reading, fact: Fact) -> tuple[str, int] | None:
    """A natural number, and the least value that the fact allows it."""
    match fact.term:
        case Term("≤" | "<" as sign, (bound, variable)) | Term(
            "≥" | ">" as sign, (variable, bound)
        ):
            least = None if bound.number is None else bound.number + (sign in "<>")
        case Term("≠", (variable, Term("0"))):
            least = 1
        case _:
            return None
    return (variable.head, least) if least and reading.variables.get(variable.head) == "ℕ" else None


def _from_least(
    context: RuleContext, reading: Reading, fact: Fact, name: str, least: int
) -> Iterator[Suggestion]:
    shift = f"obtain ⟨{name}, rfl⟩ : ∃ k, {name} = k + {least} := ⟨{name} - {least}, by omega⟩"
    if any(term.parts[0].text == name for term in reading.having("-") if term.parts[1:]):
        yield Suggestion(1.1, f"{shift}\nsimp only [Nat.add_sub_cancel, Nat.add_succ_sub_one] at *")
    if context.times_used("induction") or fact.proof != fact.name:
        return
    suited = _is_index(reading, name)
    lines = [
        f"induction {name}, {fact.name} using Nat.le_induction with",
        "| base => ?_",
        f"| succ {name} {fact.name} {context.names().fresh('ih')} => ?_",
    ]
    if fact.term.head != "≤":
        lines.insert(0, f"replace {fact.name} : {least} ≤ {name} := by omega")
    yield Suggestion(1.0 if suited else 2.4, "\n".join(lines), SLOW, detour=-0.7 * suited)


def _progressions(context: RuleContext, reading: Reading, rule: Fact) -> Iterator[Suggestion]:
    """The general term of an arithmetic or a geometric progression."""
    index, _, body = rule.term.parts
    n, calls = index.text, [t for t in body.subterms() if t.head in reading.types and t.parts]
    if body.head != "=" or not calls or (kind := reading.types[calls[0].head]) == "ℕ":
        return
    expander, f = Expander(kind), calls[0].head
    try:
        difference = expander.difference(body, kind)
    except TooLarge:
        return
    terms = [f"({f} {n})", f"({f} ({n} + 1))", f"({f} ({n} + 2))"]
    a, b, c = factors = [difference.derivative(term) for term in terms]
    rest = difference
    for factor, term in zip(factors, terms, strict=True):
        rest -= factor * Polynomial.product_of([term])
    if any(expander.atoms[v].mentions(n) for p in [*factors, rest] for v in p.variables):
        return
    names = context.names()
    first, step = names.fresh("c"), names.fresh("d")
    even_steps = c and not c.degree and not (rest or a - c or b + c + c)
    first_order = b and not b.degree and not c
    if even_steps or (first_order and not a + b):
        bound, form, given = f"{first}, {step}", f"{first} + {n} * {step}", f"{f} 0, {f} 1 - {f} 0"
    elif first_order and a and not rest:
        ratio = a.scaled(-1 / b.at_zero).bracketed
        bound, form, given = first, f"{first} * {ratio} ^ {n}", f"{f} 0"
    else:
        return
    lines = [
        f"obtain ⟨{bound}, {names.fresh('general')}⟩ : ∃ {bound.replace(',', '')} : {kind}, "
        f"∀ {n} : ℕ, {f} {n} = {form} := by",
        f"  refine ⟨{given}, fun {n} => ?_⟩",
        f"  have := {rule.name} 0",
        f"  induction {n} using Nat.twoStepInduction <;> grind",
        f"clear {rule.name}",
    ]
    yield progress(0.35, "\n".join(lines))
