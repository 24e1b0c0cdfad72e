"""What the rules for case splits and induction share: names for all that a step brings in."""

from tacwright.builtin.context import Names, RuleContext
from tacwright.core.goal import Constructor, Hypothesis

ELEMENT_NAMES = ("x", "y", "z", "a", "b")


def introduced(context: RuleContext) -> list[str]:
    """A name for each binder of the target."""
    names = context.names()
    return [
        names.fresh(*((name,) if name else ("h",) if is_proof else ELEMENT_NAMES))
        for name, is_proof in context.goal.binders
    ]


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
