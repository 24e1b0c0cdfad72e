"""Induction on data."""

import re
from collections.abc import Iterator

from tacwright.builtin.context import RuleContext, Suggestion
from tacwright.builtin.registry import RULES, Pack
from tacwright.builtin.rules.logic import newest
from tacwright.builtin.rules.naming import arms_of, is_recursive, lateness
from tacwright.core.goal import Hypothesis

PACK = Pack("induction", "Induction on data, and along the recursion of functions.")


def nesting(context: RuleContext) -> float:
    """What an induction costs on top, since few proofs have one inside another."""
    steps = context.applied
    return 3.0 * sum(RULES[s.rule].pack == PACK.name or s.about == "induction" for s in steps)


@PACK.rule("structural-induction", 1.6, "Follows the constructors of a variable's type.")
def _structural(context: RuleContext) -> Iterator[Suggestion]:
    for cost, variable in _recursive_variables(context):
        yield Suggestion(
            cost, f"induction {variable.name}{arms_of(context, variable, induct=True)}"
        )


@PACK.rule("generalizing-induction", 1.8, "The other variables may change in the recursion.")
def _generalizing(context: RuleContext) -> Iterator[Suggestion]:
    functions = [v.name for v in context.variables if v.head == "[anonymous]" and v.in_target]
    for cost, variable in _recursive_variables(context):
        start = f"induction {variable.name} generalizing"
        arms, others = arms_of(context, variable, induct=True), others_than(context, variable)
        if others:
            yield Suggestion(cost, f"{start} {' '.join(others)}{arms}")
        if functions and "fun " in context.printed.target:
            yield Suggestion(cost + 0.9, f"{start} {' '.join(others + functions)}{arms}")


def others_than(context: RuleContext, variable: Hypothesis) -> list[str]:
    """The variables that an induction on `variable` may leave general."""
    return [
        other.name
        for other in context.variables
        if other.name not in (variable.name, *variable.mentions)
        and other.head != "[anonymous]"
        and variable.name not in other.mentions
        and (other.constructors or other.in_target)
    ]


def _recursive_variables(context: RuleContext) -> Iterator[tuple[float, Hypothesis]]:
    for variable in filter(is_recursive, context.variables):
        cost = nesting(context) + lateness(context, variable)
        if variable.head == "Nat":
            counts_terms = f"Finset.range {variable.name}," in context.printed.target
            cost += -1.0 if counts_terms else 0.8
        yield cost, variable


@PACK.rule("functional-induction", 1.3, "Follows the recursion of a function in the goal.")
def _functional(context: RuleContext) -> Iterator[Suggestion]:
    for definition in (d for d in context.goal.definitions if d.recursive):
        late = nesting(context) + 1.2 * (not definition.own) + 0.3 * definition.distance
        calls = [definition.name] if len(definition.calls) == 1 else definition.calls
        for rank, call in enumerate(calls):
            yield Suggestion(late + 0.3 * rank, f"fun_induction {call}")


@PACK.rule("hypothesis-induction", 1.5, "Follows the derivation of a hypothesis.")
def _on_hypothesis(context: RuleContext) -> Iterator[Suggestion]:
    for late, fact in newest(context, "recursive"):
        yield Suggestion(nesting(context) + late, f"induction {fact.name}")


@PACK.rule("strong-induction", 3.5, "A function may call itself on any smaller number.")
def _strong(context: RuleContext) -> Iterator[Suggestion]:
    if any(d.own and d.recursive for d in context.goal.definitions):
        for name in (v.name for v in context.variables if v.in_target and v.head == "Nat"):
            arm = f"| ind {name} {context.names().fresh('ih')} => ?_"
            yield Suggestion(
                nesting(context), f"induction {name} using Nat.strongRecOn with\n{arm}"
            )


@PACK.rule("reverse-induction", 3.7, "Some functions of lists are simplest at the far end.")
def _reverse(context: RuleContext) -> Iterator[Suggestion]:
    for variable in (v for v in context.variables if v.in_target and v.head == "List"):
        name = variable.name
        turn = f"obtain ⟨{name}, rfl⟩ : ∃ r, {name} = List.reverse r :="
        turn += f" ⟨_, (List.reverse_reverse {name}).symm⟩"
        step = f"induction {name}{arms_of(context, variable, induct=True)}"
        yield Suggestion(nesting(context), f"{turn}\n{step}")


@PACK.rule("term-induction", 2.1, "A variable that occurs only as `s.toList` stands for any list.")
def _on_terms(context: RuleContext) -> Iterator[Suggestion]:
    target = context.printed.target
    for variable in context.variables:
        uses = re.findall(rf"(?<![\w'.]){re.escape(variable.name)}(?![\w'])(\.[a-z]\w*)?", target)
        if len(set(uses)) == 1 and uses[0]:
            names = context.names()
            rest, first, hypothesis = names.fresh("xs"), names.fresh("x"), names.fresh("ih")
            yield Suggestion(
                nesting(context),
                f"generalize {variable.name}{uses[0]} = {rest}{' at *' * bool(context.facts)}\n"
                f"induction {rest} with\n| nil => ?_\n| cons {first} {rest} {hypothesis} => ?_",
            )
