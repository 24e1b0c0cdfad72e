"""The closers that end a compound step, and what such steps cost."""

from collections.abc import Iterable
from dataclasses import replace

from tacwright.builtin.context import SLOW, RuleContext, Suggestion

_PREPARATIONS = ("intro", "constructor", "subst", "destruct", "destruct-fully", "extensionality")


def unfoldings(context: RuleContext) -> list[str]:
    """The user's definitions for `grind`. A function's equations apply only to constructors, so
    one that does not recurse is given whole."""
    whole = {
        d.name for d in context.goal.definitions if d.branches and not (d.recursive or d.reducible)
    }
    return [f"{name}.eq_def" if name in whole else name for name in context.all_own_definitions]


def grind(context: RuleContext, lemmas: Iterable[str] = (), *, invert: bool = True) -> str:
    """With the user's definitions, and the rules of their predicates. With `invert` it may also
    take those predicates apart, which is stronger but often slower."""
    recursion = context.goal.recursion
    rules = [p.name if invert else f"intro {p.name}" for p in recursion.predicates]
    return context.call(
        "grind", [*unfoldings(context), *recursion.rule_definitions, *rules, *lemmas]
    )


def simp_all(context: RuleContext, lemmas: Iterable[str] = ()) -> str:
    return context.call("simp_all", [*context.all_own_definitions, *lemmas])


def script(cost: float, tactic: str, *, heartbeats: int = SLOW, detour: float = 0.0) -> Suggestion:
    """Several tactics as one step, which needs more time than one does."""
    return Suggestion(cost, tactic, heartbeats, detour)


def remoteness(context: RuleContext) -> float:
    """A compound step is slow, and seldom works after a few rewrites if it failed before them."""
    return 0.7 * (len(context.path) - context.times_applied(*_PREPARATIONS))


def nesting(context: RuleContext, each: float = 3.0) -> float:
    """What an induction costs on top, since few proofs have one inside another."""
    return each * sum(step.about == "induction" for step in context.applied)


def inductive(context: RuleContext, suggestion: Suggestion, each: float = 3.0) -> Suggestion:
    """Marks a step as an induction, for `nesting` to count, and charges it for earlier ones."""
    return replace(suggestion, cost=suggestion.cost + nesting(context, each), about="induction")
