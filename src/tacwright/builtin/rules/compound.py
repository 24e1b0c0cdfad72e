"""An induction and the closing of all of its cases, as one step."""

from collections.abc import Iterator

from tacwright.builtin.context import SLOW, RuleContext, Suggestion
from tacwright.builtin.registry import Pack
from tacwright.builtin.rules.induction import applications, beside, calls_of, others_than
from tacwright.builtin.rules.naming import generalizing, is_recursive
from tacwright.builtin.rules.scripts import grind, inductive, remoteness, script, simp_all

PACK = Pack("compound", "Inductions whose cases all fall to one closer, tried early as one step.")

_NESTED = 1.0
"""Inside another induction a step that closes its goal costs little more than its time."""
_LIBRARY = 1.8
"""The extra cost where no function of the user's recurses: lemmas then usually do better."""


@PACK.rule("induction-simp", 0.6, "Unfolding and the induction hypothesis settle most cases.")
def _simp(context: RuleContext) -> Iterator[Suggestion]:
    for cost, start in starts(context):
        tactic = f"{start} <;> {simp_all(context)}"
        step = script(cost, tactic, heartbeats=SLOW // 2, detour=0.4)
        yield inductive(context, step, _NESTED * 2)


@PACK.rule("induction-grind", 0.5, "`grind` also manages the cases' arithmetic and conditions.")
def _grind(context: RuleContext) -> Iterator[Suggestion]:
    for cost, start in starts(context) if "grind" in context.tactics else ():
        tactic = f"{start} <;> {grind(context)}"
        yield inductive(context, script(cost, tactic), _NESTED)


@PACK.rule("induction-lemmas", 1.2, "The cases may need the file's lemmas.", needs="lemmas")
def _lemmas(context: RuleContext) -> Iterator[Suggestion]:
    lemmas = [lemma.name for lemma in context.retrieved.lemmas if lemma.own and lemma.grindable]
    if not lemmas or "grind" not in context.tactics:
        return
    for cost, start in starts(context):
        tactic = f"{start} <;> {grind(context, lemmas[:8])}"
        yield inductive(context, script(cost, tactic), _NESTED)


def starts(context: RuleContext) -> list[tuple[float, str]]:
    """The few likeliest inductions."""
    if context.goal.shape == "forall" or context.is_arithmetic:
        return []
    found = sorted([*_structural(context), *_functional(context)], key=lambda start: start[0])
    late = remoteness(context)
    return [(late + cost + 0.25 * rank, start) for rank, (cost, start) in enumerate(found[:5])]


def _structural(context: RuleContext) -> Iterator[tuple[float, str]]:
    """On the variables that most recursive calls wait for, with those general that change."""
    recursion = context.goal.recursion
    waiting = {b.term: b for b in recursion.blockers if b.is_variable and b.recursions}
    for variable in filter(is_recursive, context.variables):
        blocker = waiting.get(variable.name)
        if not blocker and not (variable.head == "List" and variable.in_target):
            continue
        cost = 0.2 / blocker.recursions - 0.1 if blocker else 0.4
        if not (blocker and blocker.own):
            cost += _LIBRARY / 2 if _has_claim_on_members(context, variable.name) else _LIBRARY
        others = others_than(context, variable)
        varying = [name for name in others if name in recursion.varying]
        yield max(cost, 0.0), f"induction {variable.name}{generalizing(varying)}"
        if others != varying:
            yield (
                cost + (0.1 if recursion.predicates else 0.6),
                f"induction {variable.name}{generalizing(others)}",
            )


def _has_claim_on_members(context: RuleContext, name: str) -> bool:
    return any(fact.shape == "forall" and name in fact.mentions for fact in context.facts)


def _functional(context: RuleContext) -> Iterator[tuple[float, str]]:
    """An argument that is not a variable would be replaced by one, and forgotten."""
    varying = context.goal.recursion.varying
    for definition in (d for d in context.goal.definitions if d.own and d.recursive):
        calls = applications(context, definition)
        plain = any(all(arg.local or arg.type == "→" for arg in call.args) for call in calls)
        others = beside(context, definition)
        general = generalizing(
            others if definition.distance else [v for v in others if v in varying]
        )
        for rank, call in enumerate(calls_of(definition)):
            yield 0.1 + 0.3 * rank + 1.5 * (not plain), f"fun_induction {call}{general}"
