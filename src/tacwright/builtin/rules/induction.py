"""Induction on data."""

from collections.abc import Iterator

from tacwright.builtin.context import RuleContext, Suggestion
from tacwright.builtin.registry import Pack
from tacwright.builtin.rules.naming import arms_of, generalizing, is_recursive, lateness
from tacwright.builtin.rules.scripts import grind, inductive, remoteness, script, simp_all
from tacwright.core.goal import Definition, Hypothesis
from tacwright.core.term import Term

PACK = Pack("induction", "Induction on data, and along the recursion of functions.")

_FUNCTION = "[anonymous]"
"""The head of a function's type."""


def _step(context: RuleContext, cost: float, tactic: str) -> Suggestion:
    return inductive(context, Suggestion(cost, tactic))


@PACK.rule("structural-induction", 1.6, "Follows the constructors of a variable's type.")
def _structural(context: RuleContext) -> Iterator[Suggestion]:
    for cost, variable in _recursive_variables(context):
        # What a predicate relates a term to is seldom the same for the term's parts.
        cost += 0.7 * bool(context.goal.recursion.predicates and others_than(context, variable))
        cost += 1.5 * _has_twin(context, variable)
        yield _step(context, cost, f"induction {variable.name}{_arms(context, variable)}")


def _has_twin(context: RuleContext, variable: Hypothesis) -> bool:
    """Whether a hypothesis ties it to another of its type, and a recursion changes that too."""
    varying = context.goal.recursion.varying
    twins = {v.name for v in context.variables if v.head == variable.head and v.name in varying}
    twins.discard(variable.name)
    return variable.head != "Nat" and any(
        variable.name in fact.mentions and twins.intersection(fact.mentions)
        for fact in context.facts
    )


@PACK.rule("generalizing-induction", 1.8, "The other variables may change in the recursion.")
def _generalizing(context: RuleContext) -> Iterator[Suggestion]:
    terms = context.goal.terms
    functions = [v.name for v in context.variables if v.head == _FUNCTION and v.in_target]
    for cost, variable in _recursive_variables(context):
        start, arms = f"induction {variable.name}", _arms(context, variable)
        if others := others_than(context, variable):
            yield _step(context, cost, f"{start}{generalizing(others)}{arms}")
        if functions and terms and terms.target.has("fun"):
            every = dict.fromkeys(others + functions)
            yield _step(context, cost + 0.9, f"{start}{generalizing(every)}{arms}")


def others_than(context: RuleContext, variable: Hypothesis) -> list[str]:
    """The variables that an induction on `variable` may leave general."""
    return [
        other.name
        for other in context.variables
        if other.name not in (variable.name, *variable.mentions)
        and variable.name not in other.mentions
        and may_vary(context, other)
    ]


def may_vary(context: RuleContext, variable: Hypothesis) -> bool:
    if variable.head == _FUNCTION:
        return variable.name in context.goal.recursion.varying
    return bool(variable.constructors) or variable.in_target


def _recursive_variables(context: RuleContext) -> Iterator[tuple[float, Hypothesis]]:
    recursion = context.goal.recursion
    blockers, own = recursion.blockers, bool(context.own_definitions or recursion.predicates)
    driving = {b.term for b in blockers if b.own and b.recursions and b.is_variable}
    for variable in filter(is_recursive, context.variables):
        cost = lateness(context, variable)
        if variable.name in driving:
            cost = min(cost, 0.3)
        elif variable.head == "Nat":
            cost += -1.0 if _counts_terms(context, variable.name) else 0.8
        cost += 0.7 * (own and variable.name not in driving)
        # Other rules know better how to induct over a loop, or over a derivation.
        cost += 1.0 * bool(recursion.has_for or context.times_applied("loop-to-list"))
        cost += 0.5 * any(e.own and e.recursive for e in recursion.evidence)
        yield cost, variable


def _counts_terms(context: RuleContext, name: str) -> bool:
    subterms = context.goal.terms.target.subterms() if context.goal.terms else ()
    return any(term.head == "Finset.range" and term.args[0].head == name for term in subterms)


def _arms(context: RuleContext, variable: Hypothesis) -> str:
    return arms_of(context, variable.constructors, variable.name, induct=True)


@PACK.rule("functional-induction", 1.3, "Follows the recursion of a function in the goal.")
def _functional(context: RuleContext) -> Iterator[Suggestion]:
    for definition in (d for d in context.goal.definitions if d.recursive):
        late = 1.2 * (not definition.own) + 0.3 * definition.distance
        late += 1.0 * context.goal.recursion.has_for
        others = generalizing(beside(context, definition)) if definition.own else ""
        for rank, call in enumerate(calls_of(definition)):
            yield _step(context, late + 0.3 * rank, f"fun_induction {call}")
            if others:
                yield _step(context, late + 0.3 * rank + 0.4, f"fun_induction {call}{others}")


def calls_of(definition: Definition) -> tuple[str, ...]:
    """As `fun_induction` takes them: the name will do if there is only one."""
    return (definition.name,) if len(definition.calls) == 1 else definition.calls


def applications(context: RuleContext, definition: Definition) -> list[Term]:
    terms = context.goal.terms
    statements = [terms.target, *terms.hypotheses.values()] if terms else []
    return [
        term
        for statement in statements
        for term in statement.subterms()
        if term.args and f".{term.head}".endswith(f".{definition.name}")
    ]


def beside(context: RuleContext, definition: Definition) -> list[str]:
    """The variables that may vary, and are no argument of the function."""
    inside = {name for call in applications(context, definition) for name in call.variables}
    return [
        v.name
        for v in context.variables
        if inside and inside.isdisjoint([v.name, *v.mentions]) and may_vary(context, v)
    ]


@PACK.rule("strong-induction", 3.5, "A function may call itself on any smaller number or list.")
def _strong(context: RuleContext) -> Iterator[Suggestion]:
    goal = context.goal
    if not (goal.recursion.predicates or any(d.own and d.recursive for d in goal.definitions)):
        return
    for variable in (v for v in context.variables if v.in_target):
        name, names = variable.name, context.names()
        others = others_than(context, variable)
        if variable.head == "Nat":
            start = f"induction {name} using Nat.strongRecOn{generalizing(others)}"
            yield _step(context, 0.0, f"{start} with\n| ind {name} {names.fresh('ih')} => ?_")
            if "grind" in context.tactics:
                closing = f"{start} <;> {grind(context)}"
                # Mutual predicates have no induction that Lean could choose by itself.
                mutual = any(e.own and not e.recursive for e in goal.recursion.evidence)
                cost = remoteness(context) - 2.2 * (mutual and len(goal.recursion.predicates) > 1)
                yield inductive(context, script(cost, closing))
        elif variable.head == "List":
            start = f"induction {names.fresh('h')} : {name}.length using Nat.strongRecOn"
            arm = f"| ind {names.fresh('n')} {names.fresh('ih')} => ?_"
            yield _step(context, 0.8, f"{start}{generalizing([name, *others])} with\n{arm}")


@PACK.rule("reverse-induction", 3.7, "Some functions of lists are simplest at the far end.")
def _reverse(context: RuleContext) -> Iterator[Suggestion]:
    for variable in (v for v in context.variables if v.in_target and v.head == "List"):
        step = f"induction {variable.name}{_arms(context, variable)}"
        yield _step(context, 0.0, f"{reversal(variable.name)}\n{step}")


def reversal(name: str) -> str:
    """After this, induction on the list `name` adds elements at the end of what it was."""
    claim = f"∃ r, {name} = List.reverse r"
    return f"obtain ⟨{name}, rfl⟩ : {claim} := ⟨_, (List.reverse_reverse {name}).symm⟩"


@PACK.rule("term-induction", 2.1, "A variable that occurs only as `s.toList` stands for any list.")
def _on_terms(context: RuleContext) -> Iterator[Suggestion]:
    subterms = [*context.goal.terms.target.subterms()] if context.goal.terms else []
    for variable in context.variables:
        users = {t for t in subterms if any(arg.head == variable.name for arg in t.args)}
        if len(users) == 1 and (term := users.pop()).type == "List" and len(term.args) == 1:
            names = context.names()
            rest, first, hypothesis = names.fresh("xs"), names.fresh("x"), names.fresh("ih")
            yield _step(
                context,
                0.0,
                f"generalize {term.text} = {rest}{' at *' * bool(context.facts)}\n"
                f"induction {rest} with\n| nil => ?_\n| cons {first} {rest} {hypothesis} => ?_",
            )


@PACK.rule("nested-induction", 0.6, "A mutual or nested type needs a claim for each of its parts.")
def _nested(context: RuleContext) -> Iterator[Suggestion]:
    for rank, recursor in enumerate(context.goal.recursion.recursors):
        motives = "".join(f" ({name} := {claim})" for name, claim in recursor.motives)
        start = f"induction {recursor.variable} using {recursor.name}{motives}"
        start += generalizing(recursor.generalizing)
        # What is known of all members of a list is put to use by a further induction on the list,
        # so this one is not counted against that.
        if not context.times_applied("nested-induction"):
            yield script(0.2 * rank + 0.5, start)
            yield from _closings(context, 0.2 * rank, start)


@PACK.rule("mutual-induction", 0.6, "A conjunction has a claim for each of some mutual functions.")
def _mutual(context: RuleContext) -> Iterator[Suggestion]:
    if context.goal.shape == "and" and not context.times_applied("mutual-induction"):
        for principle in context.goal.recursion.mutual:
            yield Suggestion(0.4, f"apply {principle}", origin="rule mutual")
            yield from _closings(context, 0.0, f"apply {principle} <;> intros")


def _closings(context: RuleContext, cost: float, start: str) -> Iterator[Suggestion]:
    if "grind" in context.tactics:
        yield script(cost, f"{start} <;> {grind(context)}")
    yield script(cost + 0.1, f"{start} <;> {simp_all(context)}")
