"""Case splits."""

from collections.abc import Iterator

from tacwright.builtin.context import RuleContext, Suggestion
from tacwright.builtin.registry import Pack
from tacwright.builtin.rules.naming import arms_of, field_names, is_recursive, lateness
from tacwright.builtin.rules.scripts import grind, script
from tacwright.core.recursion import Blocker

PACK = Pack("splits", "Case splits on conditions, variables and terms.")

_NEVER_OPENED = ("Real", "NNReal", "Finset")
"""Structures whose fields no proof should see."""


@PACK.rule("split", 0.8, "Follows each branch of an `if` or a `match`.")
def _split(context: RuleContext) -> Iterator[Suggestion]:
    if context.goal.splittable:
        yield Suggestion(0.0, "split")
    for rank, fact in enumerate(f for f in context.facts if f.splittable):
        yield Suggestion(0.6 + 0.3 * rank, f"split at {fact.name}")


@PACK.rule("by-cases", 1.8, "Decides the condition of an `if`, wherever it occurs.")
def _by_cases(context: RuleContext) -> Iterator[Suggestion]:
    for rank, condition in enumerate(context.goal.conditions):
        if not context.times_applied("by-cases", about=condition):
            tactic = f"by_cases {context.names().fresh('h')} : {condition}"
            yield Suggestion(0.3 * rank, tactic, about=condition)


@PACK.rule("cases-term", 2.0, "A `Bool`, an `Option` or an `Ordering` has few forms.")
def _cases_term(context: RuleContext) -> Iterator[Suggestion]:
    for rank, term in enumerate(context.goal.scrutinees):
        if not context.times_applied("cases-term", "blocked-match", about=term):
            yield Suggestion(0.3 * rank, f"cases {context.names().fresh('h')} : {term}", about=term)


@PACK.rule("cases-variable", 1.2, "Considers each constructor of a variable's type.")
def _cases_variable(context: RuleContext) -> Iterator[Suggestion]:
    for variable in (v for v in context.variables if v.head not in _NEVER_OPENED):
        name, constructors = variable.name, variable.constructors
        late = lateness(context, variable)
        late += 0.7 * context.times_applied("cases-variable", about=name)
        if len(constructors) == 1 and constructors[0].fields:
            fields = ", ".join(field_names(name, constructors[0], context.names([name])))
            yield Suggestion(0.8 + late, f"obtain ⟨{fields}⟩ := {name}")
        elif constructors:
            cost = 2.0 if variable.head in ("Nat", "Int") else 1.1 * is_recursive(variable)
            tactic = f"cases {name}{arms_of(context, constructors, name, induct=False)}"
            yield Suggestion(cost + late, tactic, about=name)


@PACK.rule("blocked-match", 1.3, "A `match` cannot go on until a term's constructor is known.")
def _blocked_match(context: RuleContext) -> Iterator[Suggestion]:
    again = 0.8 * context.times_applied("blocked-match")
    blockers = sorted((b for b in context.goal.recursion.blockers if b.own), key=_urgency)
    for rank, blocker in enumerate(blockers[:3]):
        term, cost = blocker.term, again + 0.3 * rank
        if context.times_applied("blocked-match", "cases-term", about=term):
            cost += 1.5
        if blocker.is_variable:
            start, arms = (
                f"cases {term}",
                arms_of(context, blocker.constructors, term, induct=False),
            )
        else:
            start = f"cases {context.names().fresh('h')} : {term}"
            arms = arms_of(context, blocker.constructors, induct=False)
        # Splitting the argument of a recursion only unrolls it, unless a hypothesis is waiting.
        cost += 0.7 * (blocker.recursions > 0)
        yield Suggestion(cost + 0.3, start + arms, origin="rule blocked-match", about=term)
        if "grind" in context.tactics and not again:
            yield script(cost, f"{start} <;> {grind(context)}")


def _urgency(blocker: Blocker) -> int:
    """A call that blocks another is itself blocked by a variable, which then comes first."""
    return blocker.recursions - 2 * blocker.blocked - blocker.is_variable


@PACK.rule("interval-cases", 2.5, "A number between two bounds has few values.")
def _interval_cases(context: RuleContext) -> Iterator[Suggestion]:
    if "interval_cases" in context.tactics and context.facts:
        for variable in (v for v in context.variables if v.head in ("Nat", "Int")):
            yield Suggestion(lateness(context, variable), f"interval_cases {variable.name}")


@PACK.rule("compare", 4.0, "Zero, and the order of two numbers, often need separate arguments.")
def _compare(context: RuleContext) -> Iterator[str]:
    if context.times_applied("compare", "by-cases"):
        return
    hypothesis = context.names().fresh("h")
    numbers = [v for v in context.variables if v.head in ("Nat", "Int") and v.in_target][-3:]
    for index, number in enumerate(numbers):
        yield f"by_cases {hypothesis} : {number.name} = 0"
        for other in numbers[index + 1 :]:
            if other.head == number.head:
                yield f"by_cases {hypothesis} : {number.name} ≤ {other.name}"


@PACK.rule("fun-cases", 1.6, "Follows the branches of a function's definition.")
def _fun_cases(context: RuleContext) -> Iterator[Suggestion]:
    again = context.times_applied("fun-cases")
    for definition in (d for d in context.goal.definitions if d.branches):
        late = 1.2 * (not definition.own) + 0.3 * definition.distance + 1.4 * definition.recursive
        calls = [definition.name] if len(definition.calls) == 1 else definition.calls
        for rank, call in enumerate(calls):
            yield Suggestion(late + 0.3 * rank + again, f"fun_cases {call}")
