"""Induction, and the alternatives that it shares with case splits."""

import re
from collections.abc import Iterator

from tacwright.builtin.context import Names, RuleContext, Suggestion
from tacwright.core.goal import Constructor, Hypothesis

ELEMENT_NAMES = ("x", "y", "z", "a", "b")


def inductions(context: RuleContext) -> Iterator[Suggestion]:
    base = induction_cost(context)
    yield from _other_orders(context, base)
    yield from _on_terms(context, base)
    for variable in filter(is_recursive, context.variables):
        cost = base + lateness(context, variable)
        if variable.head == "Nat":
            counts_terms = f"Finset.range {variable.name}," in context.printed.target
            cost += -1.0 if counts_terms else 0.8
        arms = arms_of(context, variable, induct=True)
        yield Suggestion(cost + 0.1, f"induction {variable.name}{arms}")
        others = [
            other.name
            for other in context.variables
            if other.name not in (variable.name, *variable.mentions)
            and other.head != "[anonymous]"
            and variable.name not in other.mentions
            and (other.constructors or other.in_target)
        ]
        if others:
            yield Suggestion(
                cost + 0.3, f"induction {variable.name} generalizing {' '.join(others)}{arms}"
            )
        functions = [v.name for v in context.variables if v.head == "[anonymous]" and v.in_target]
        if functions and "fun " in context.printed.target:
            every = " ".join(others + functions)
            yield Suggestion(cost + 1.2, f"induction {variable.name} generalizing {every}{arms}")
    for definition in context.goal.definitions:
        if not definition.branches:
            continue
        late = (0.0 if definition.own else 1.2) + 0.3 * definition.distance
        calls = [definition.name] if len(definition.calls) == 1 else definition.calls
        for rank, call in enumerate(calls):
            if definition.recursive:
                yield Suggestion(base - 0.2 + late + 0.3 * rank, f"fun_induction {call}")
            cost = 3.0 if definition.recursive else 1.6
            yield Suggestion(
                cost + late + 0.3 * rank + context.times_used("fun_cases"), f"fun_cases {call}"
            )


def _other_orders(context: RuleContext, base: float) -> Iterator[Suggestion]:
    """Numbers by all smaller ones, and lists from their far end."""
    for variable in (v for v in context.variables if v.in_target):
        name, names = variable.name, context.names()
        if variable.head == "Nat" and any(d.own and d.recursive for d in context.goal.definitions):
            arm = f"| ind {name} {names.fresh('ih')} => ?_"
            yield Suggestion(base + 2.0, f"induction {name} using Nat.strongRecOn with\n{arm}")
        if variable.head == "List":
            turn = f"obtain ⟨{name}, rfl⟩ : ∃ r, {name} = List.reverse r :="
            turn += f" ⟨_, (List.reverse_reverse {name}).symm⟩"
            step = f"induction {name}{arms_of(context, variable, induct=True)}"
            yield Suggestion(base + 2.2, f"{turn}\n{step}")


def _on_terms(context: RuleContext, base: float) -> Iterator[Suggestion]:
    """A variable that occurs only as `s.toList`, say, stands for any list at all."""
    target = context.printed.target
    for variable in context.variables:
        uses = re.findall(rf"(?<![\w'.]){re.escape(variable.name)}(?![\w'])(\.[a-z]\w*)?", target)
        if len(set(uses)) == 1 and uses[0]:
            names = context.names()
            rest, first, hypothesis = names.fresh("xs"), names.fresh("x"), names.fresh("ih")
            yield Suggestion(
                base + 0.6,
                f"generalize {variable.name}{uses[0]} = {rest}{' at *' * bool(context.facts)}\n"
                f"induction {rest} with\n| nil => ?_\n| cons {first} {rest} {hypothesis} => ?_",
            )


def induction_cost(context: RuleContext) -> float:
    return 1.5 + 3.0 * context.times_used("induction")


def lateness(context: RuleContext, variable: Hypothesis) -> float:
    if variable.in_target:
        return 0.0
    return 0.7 if any(variable.name in fact.mentions for fact in context.facts) else 3.0


def is_recursive(variable: Hypothesis) -> bool:
    return any(field.recursive for c in variable.constructors for field in c.fields)


def arms_of(context: RuleContext, variable: Hypothesis, *, induct: bool) -> str:
    """`with` and an alternative for each constructor, naming all that it brings in."""
    if not any(constructor.fields for constructor in variable.constructors):
        return ""
    lines = [" with"]
    for constructor in variable.constructors:
        names = context.names([variable.name])
        bound = field_names(variable, constructor, names)
        if induct:
            bound += [names.fresh("ih") for field in constructor.fields if field.recursive]
        lines.append(" ".join(["|", constructor.name, *bound, "=> ?_"]))
    return "\n".join(lines)


def field_names(variable: Hypothesis, constructor: Constructor, names: Names) -> list[str]:
    only_child = sum(field.recursive for field in constructor.fields) == 1
    return [
        names.fresh(variable.name)
        if field.recursive and only_child
        else names.fresh(*ELEMENT_NAMES)
        if field.name in ("", "head", "val", "fst", "snd")
        else names.fresh(field.name)
        for field in constructor.fields
    ]
