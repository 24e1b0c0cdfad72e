"""What the rules for case splits and induction share: names for all that a step brings in."""

from collections.abc import Iterable, Sequence

from tacwright.builtin.context import Names, RuleContext
from tacwright.core.goal import Hypothesis
from tacwright.core.recursion import Constructor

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


def arms_of(
    context: RuleContext, constructors: Sequence[Constructor], name: str = "", *, induct: bool
) -> str:
    """`with` and an alternative for each constructor, naming all that it brings in.

    `name` is that of the variable that is taken apart, if it is one.
    """
    if not any(constructor.fields for constructor in constructors):
        return ""
    lines = [" with"]
    for constructor in constructors:
        names = context.names([name])
        bound = field_names(name, constructor, names)
        if induct:
            bound += [names.fresh("ih") for field in constructor.fields if field.recursive]
        lines.append(" ".join(["|", constructor.name, *bound, "=> ?_"]))
    return "\n".join(lines)


def field_names(name: str, constructor: Constructor, names: Names) -> list[str]:
    only_child = name and sum(field.recursive for field in constructor.fields) == 1
    return [
        names.fresh(name)
        if field.recursive and only_child
        else names.fresh(*ELEMENT_NAMES)
        if field.name in ("", "head", "val", "fst", "snd")
        else names.fresh(field.name)
        for field in constructor.fields
    ]


def generalizing(names: Iterable[str]) -> str:
    listed = " ".join(names)
    return listed and f" generalizing {listed}"
