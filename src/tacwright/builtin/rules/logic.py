"""Tactics that follow from the connectives of the target and of the hypotheses."""

import itertools
from collections.abc import Iterator, Sequence

from tacwright.builtin.context import SLOW, Names, RuleContext, Suggestion
from tacwright.builtin.registry import Pack
from tacwright.builtin.rules.naming import ELEMENT_NAMES, introduced
from tacwright.builtin.rules.scripts import grind, simp_all
from tacwright.core.goal import Hypothesis
from tacwright.core.term import Term

TARGET = Pack("target", "Steps that the form of the target suggests.")
HYPOTHESES = Pack("hypotheses", "Steps that take a hypothesis apart, or use it.")

_EQUATIONS = ("eq", "variable_eq")
_EXTENSIONALITY = {
    "List": "apply List.ext_getElem?",
    "Array": "rw [← Array.toList_inj]",
    "String": "rw [← String.toList_inj]",
    "Char": "rw [← Char.toNat_inj]",
    "Fin": "rw [← Fin.val_inj]",
    "BitVec": "rw [← BitVec.toNat_inj]",
}
"""For an equation in each type, the way to one between simpler things."""
_TRANSITIVITY = {
    ("LE.le", "LE.le"): ("le_trans", "le_trans"),
    ("LT.lt", "LE.le"): ("lt_of_le_of_lt", "lt_of_lt_of_le"),
    ("LT.lt", "LT.lt"): ("lt_of_lt_of_le", "lt_of_le_of_lt"),
    ("Dvd.dvd", "Dvd.dvd"): ("dvd_trans", "dvd_trans"),
}
"""By the relations of the goal and of a hypothesis: the laws that put it first, and last."""


@TARGET.rule("intro", 0.2, "Assumes what an implication, a `∀` or a negation offers.")
def _intro(context: RuleContext) -> Iterator[Suggestion]:
    if context.goal.binders:
        cost = {"forall": 0.0, "not": 0.6}.get(context.goal.shape, 1.3)
        yield Suggestion(cost, "intro " + " ".join(introduced(context)))


@TARGET.rule("constructor", 0.7, "Proves the parts of a conjunction or an equivalence in turn.")
def _constructor(context: RuleContext) -> Iterator[Suggestion]:
    costs = {
        "and": 0,
        "structure": 0,
        "iff": 0.8,
        "inductive": 1.3,
        "recursive": 1.3,
        "exists": 1.8,
    }
    if context.goal.shape in costs:
        yield Suggestion(costs[context.goal.shape], "constructor")


@TARGET.rule("disjunct", 1.6, "Chooses a side of a disjunction.")
def _disjunct(context: RuleContext) -> Iterator[str]:
    if context.goal.shape == "or":
        yield from ("left", "right")


@TARGET.rule("extensionality", 0.6, "Functions and containers are equal if their values are.")
def _extensionality(context: RuleContext) -> Iterator[Suggestion]:
    if context.goal.shape == "function_eq":
        yield Suggestion(0.0, f"funext {context.names().fresh(*ELEMENT_NAMES)}")
    if context.goal.shape in _EQUATIONS:
        yield Suggestion(2.2, "ext")
        yield Suggestion(2.6, "rw [Bool.eq_iff_iff]")
        for kind in dict.fromkeys(v.head for v in context.variables if v.in_target):
            if kind in _EXTENSIONALITY and not context.times_applied("extensionality", about=kind):
                yield Suggestion(2.0, _EXTENSIONALITY[kind], origin="extensionality", about=kind)


@TARGET.rule("congruence", 3.0, "Equal arguments give equal results.")
def _congruence(context: RuleContext) -> Iterator[Suggestion]:
    if context.goal.shape in _EQUATIONS:
        yield Suggestion(0.0, "congr 1")
        yield Suggestion(1.5, "symm")


@TARGET.rule("witness", 1.0, "The witness of an `∃` is often in sight, or one step from it.")
def _witness(context: RuleContext) -> Iterator[Suggestion]:
    if context.goal.shape != "exists":
        return
    for rank, witness in enumerate([*context.goal.witnesses, "0", "1", "[]", "2"]):
        yield Suggestion(0.5 + 0.2 * rank, f"refine ⟨{witness}, ?_⟩")
    for rank, witness in enumerate(_derived(context)):
        yield Suggestion(1.4 + 0.1 * rank, f"refine ⟨{witness}, ?_⟩")
    yield Suggestion(0.0, "exact ⟨_, rfl⟩")
    yield Suggestion(0.0, "exact ⟨_, by assumption⟩")


def _derived(context: RuleContext) -> Iterator[str]:
    """Witnesses that the goal does not mention, but that are one step from its variables."""
    for variable in context.variables[::-1][:3]:
        name = variable.name
        match variable.head:
            case "Nat" | "Int":
                yield from (f"{name} + 1", f"{name} - 1")
            case "List":
                yield f"{name}.length"
            case "Array":
                yield f"{name}.size"


@TARGET.rule("by-contradiction", 4.5, "The hypotheses may conflict, or do so with the negation.")
def _by_contradiction(context: RuleContext) -> Iterator[str]:
    if context.goal.shape not in ("false", "forall", "not") and context.facts:
        yield "exfalso"
        yield f"apply Classical.byContradiction\nintro {context.names().fresh('h')}"


def newest(context: RuleContext, *shapes: str) -> Iterator[tuple[float, Hypothesis]]:
    """Those of the latest facts that have these shapes, each with a cost for its age."""
    return ((0.15 * n, fact) for n, fact in enumerate(context.facts[:8]) if fact.shape in shapes)


@HYPOTHESES.rule("subst", 0.8, "Replaces a variable by what it is equal to.")
def _subst(context: RuleContext) -> Iterator[Suggestion]:
    for late, fact in newest(context, "variable_eq"):
        yield Suggestion(late, f"subst {fact.name}")


@HYPOTHESES.rule("destruct", 0.9, "Takes a conjunction, a disjunction or an `∃` apart.")
def _destruct(context: RuleContext) -> Iterator[Suggestion]:
    for late, fact in newest(context, "and", "exists", "or"):
        name, names = fact.name, context.names([fact.name])
        if fact.shape == "and":
            yield Suggestion(late, f"obtain ⟨{names.fresh(name)}, {names.fresh(name)}⟩ := {name}")
        elif fact.shape == "exists":
            witness = names.fresh("k", "w") if fact.head == "Dvd.dvd" else names.fresh("w", "v")
            yield Suggestion(0.3 + late, f"obtain ⟨{witness}, {name}⟩ := {name}")
        else:
            yield Suggestion(0.1 + late, f"rcases {name} with {name} | {name}")


@HYPOTHESES.rule("destruct-fully", 0.8, "Takes nested connectives apart at once, and substitutes.")
def _destruct_fully(context: RuleContext) -> Iterator[Suggestion]:
    for late, fact in newest(context, "and", "exists", "or"):
        statement = context.goal.terms and context.goal.terms.hypotheses.get(fact.name)
        if not statement:
            continue
        pattern = _pattern(statement, context.names([fact.name]), fact.name)
        if "rfl" in pattern or pattern.count(",") + pattern.count("|") > 1:
            tactic = f"obtain {pattern} := {fact.name}"
            yield Suggestion(late, tactic, origin="rule destruct-fully")


def _pattern(statement: Term, names: Names, name: str) -> str:
    """An `rcases` pattern for all of its connectives."""
    match statement.head, statement.args:
        case "∨", (left, right):
            # Each side is a goal of its own, so the two may use the same names.
            return f"{_pattern(left, names.copy(), name)} | {_pattern(right, names, name)}"
        case "∧", (left, right):
            first = _pattern(left, names, name)
            first = f"({first})" if left.head == "∨" else first
        case "∃", (witness, _, right):
            first = names.fresh(witness.head if witness.head.isidentifier() else "w")
        case "=", (a, b) if any(_is_free(*sides) for sides in ((a, b), (b, a))):
            return "rfl"
        case _:
            return names.fresh(name)
    rest = _pattern(right, names, name)
    return f"⟨{first}, {rest[1:-1] if right.head in ('∧', '∃') else rest}⟩"


def _is_free(side: Term, other: Term) -> bool:
    return side.local and not side.args and side.head not in other.variables


@HYPOTHESES.rule("instantiate", 0.9, "A general fact gives a witness or a choice, once it is used.")
def _instantiate(context: RuleContext) -> Iterator[Suggestion]:
    """The closers use other conclusions themselves, so this is for those to be taken apart."""
    for late, fact in newest(context, "forall"):
        statement = context.goal.terms and context.goal.terms.hypotheses.get(fact.name)
        binders = []
        while statement and statement.head in ("∀", "∀{}", "→"):
            binders += [statement] * (statement.head != "∀{}")
            statement = statement.args[-1]
        if not statement or statement.head not in ("∃", "∨"):
            continue
        pattern = _pattern(statement, context.names(), "h")
        late += 1.0 * context.times_applied("instantiate", about=fact.name)
        for rank, arguments in enumerate(_arguments(context, binders)):
            tactic = f"obtain {pattern} := {fact.name} {' '.join(arguments)}"
            origin = "rule instantiate"
            yield Suggestion(late + 0.15 * rank, tactic, SLOW, -0.6, origin, about=fact.name)


def _arguments(context: RuleContext, binders: list[Term]) -> Iterator[Sequence[str]]:
    """Those that the hypotheses settle by unification, and then the newest variables."""
    if any(binder.head == "→" for binder in binders):
        yield ["(by first | assumption | rfl)" if b.head == "→" else "_" for b in binders]
    prover = f"(by {grind(context) if 'grind' in context.tactics else simp_all(context)})"
    choices = [
        [v.name for v in reversed(context.variables) if v.head == binder.args[0].type]
        if binder.head == "∀"
        else [prover]
        for binder in binders
    ]
    yield from itertools.islice(itertools.product(*choices), 4)


@HYPOTHESES.rule("cases-hypothesis", 1.8, "Considers each way in which a hypothesis can hold.")
def _cases(context: RuleContext) -> Iterator[Suggestion]:
    for late, fact in newest(context, "structure", "inductive", "recursive"):
        yield Suggestion(late + 0.6 * (fact.shape == "recursive"), f"cases {fact.name}")


@HYPOTHESES.rule("rewrite-hypothesis", 1.8, "Rewrites with an equation, in either direction.")
def _rewrite(context: RuleContext) -> Iterator[Suggestion]:
    for late, fact in newest(context, *_EQUATIONS, "function_eq", "iff", "forall"):
        yield Suggestion(late, f"rw [{fact.name}]")
        yield Suggestion(0.8 + late, f"rw [← {fact.name}]")
        yield Suggestion(0.4 + late, context.call("simp", [fact.name]), detour=1.0)
        yield Suggestion(1.2 + late, context.call("simp", [f"← {fact.name}"]), detour=1.0)


@HYPOTHESES.rule("apply-hypothesis", 1.4, "Reasons backwards from an implication.")
def _apply(context: RuleContext) -> Iterator[Suggestion]:
    for late, fact in newest(context, "forall", "hidden_forall", "not"):
        yield Suggestion(late, f"apply {fact.name}")


@HYPOTHESES.rule("specialize", 2.6, "Reasons forwards, with a fact or a variable in sight.")
def _specialize(context: RuleContext) -> Iterator[Suggestion]:
    for late, fact in newest(context, "forall", "hidden_forall", "not"):
        for order, other in enumerate([f for f in context.facts if f is not fact][:3]):
            yield Suggestion(late + 0.2 * order, f"specialize {fact.name} {other.name}")
        for order, other in enumerate(context.variables[::-1][:3]):
            yield Suggestion(0.8 + late + 0.2 * order, f"specialize {fact.name} {other.name}")


@HYPOTHESES.rule("transitivity", 2.2, "A hypothesis is the first or the last link of a chain.")
def _transitivity(context: RuleContext) -> Iterator[Suggestion]:
    goal = context.goal
    if goal.shape in (*_EQUATIONS, "iff") or context.times_applied("transitivity") > 1:
        return
    number = next((f"{kind}." for kind in ("Int", "Nat") if kind in goal.numbers), "")
    prefix = "" if "norm_num" in context.tactics else number
    for rank, fact in enumerate(context.facts[:4]):
        if laws := _TRANSITIVITY.get((goal.head, fact.head)):
            first, last = (prefix + law for law in laws)
        elif fact.head == goal.head and fact.shape in ("other", "exists", "recursive"):
            first = last = ".trans"
        else:
            continue
        cost = 0.2 * rank + context.is_arithmetic
        yield Suggestion(cost, f"refine {first} {fact.name} ?_", origin="chain")
        yield Suggestion(cost, f"refine {last} ?_ {fact.name}", origin="chain")
