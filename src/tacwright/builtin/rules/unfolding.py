"""Replacing a function by its definition."""

from collections.abc import Iterator

from tacwright.builtin.context import RuleContext, Suggestion
from tacwright.builtin.registry import Pack
from tacwright.core.goal import Definition

PACK = Pack("unfolding", "Replaces a function by its definition.")


@PACK.rule("unfold", 1.6, "Shows a definition's body where `simp` would go too far, or nowhere.")
def _unfold(context: RuleContext) -> Iterator[Suggestion]:
    for cost, definition in _mentioned(context):
        name = definition.name
        if definition.distance == 0:
            yield Suggestion(cost, f"unfold {name}", about=name)
        if context.facts and definition.own:
            yield Suggestion(cost + 0.4, f"unfold {name} at *", about=name)


@PACK.rule("unfold-once", 1.6, "Unfolds just one call of a recursive function.")
def _unfold_once(context: RuleContext) -> Iterator[Suggestion]:
    for cost, definition in _mentioned(context):
        if definition.distance == 0 and definition.recursive:
            again = context.times_applied("unfold-once", about=definition.name)
            yield Suggestion(cost + 1.5 * again, f"rw [{definition.name}]", about=definition.name)


def _mentioned(context: RuleContext) -> Iterator[tuple[float, Definition]]:
    for rank, definition in enumerate(d for d in context.goal.definitions if d.distance < 2):
        cost = 2.0 * (not definition.own) + 0.8 * definition.recursive + 0.15 * rank
        yield cost + 1.5 * context.times_applied("unfold", about=definition.name), definition
