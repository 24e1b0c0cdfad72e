"""Proofs about programs: the user's definitions, with what is known of the functions in them."""

import math
from collections.abc import Iterable, Iterator

from tacwright.builtin.context import QUICK, SLOW, RuleContext, Suggestion
from tacwright.builtin.registry import Pack
from tacwright.builtin.rules.compound import starts
from tacwright.builtin.rules.induction import reversal
from tacwright.builtin.rules.scripts import grind, inductive, remoteness, script, unfoldings
from tacwright.core.laws import Law

PACK = Pack("laws", "The file's theorems, and the library's about the functions in a definition.")

_GUESS = SLOW // 3
"""Laws that feed each other keep `grind` busy for its whole budget, so that is kept short."""


def _own(context: RuleContext) -> list[Law]:
    """People prove a lemma just before they need it, so one that nothing uses yet comes first."""

    def promise(law: Law) -> float:
        match = 0.0 if not law.subject else 0.7 if law.hidden else 1.5
        return match + law.unused + 1.5 / math.sqrt(law.behind + 1) - 0.05 * law.strangeness

    return sorted((law for law in context.laws.laws if law.own), key=promise, reverse=True)


def _library(context: RuleContext) -> list[Law]:
    return [law for law in context.laws.laws if not law.own]


def _for_grind(laws: Iterable[Law]) -> list[str]:
    return [law.name for law in laws if law.grindable]


def _for_simp(laws: Iterable[Law], *, backwards: bool = False) -> list[str]:
    return [
        f"← {law.name}" if law.backwards else law.name
        for law in laws
        if law.rewrites and not law.simp and (backwards or not law.backwards)
    ]


def _undescribed(context: RuleContext) -> list[str]:
    """A function that the file has theorems about is often best left folded."""
    described = {law.subject for law in context.laws.laws if law.own and not law.backwards}
    return [name for name in context.own_definitions if name not in described]


def _lateness(context: RuleContext) -> float:
    """Much the same laws were on offer a step ago."""
    return 0.25 * min(len(context.path), 4) + 0.3 * (not context.own_definitions)


def _grinding(context: RuleContext, cost: float, *lists: Iterable[str]) -> Suggestion:
    tactic = context.call("grind", [name for names in lists for name in names])
    return script(cost + _lateness(context), tactic, heartbeats=_GUESS)


@PACK.rule("grind-theorems", 1.0, "The file's last theorems are made for this one.", needs="laws")
def _grind_theorems(context: RuleContext) -> Iterator[Suggestion]:
    if not (own := _for_grind(_own(context))):
        return
    folded, near = _undescribed(context), context.own_definitions
    for cost, count in ((0.0, 4), (0.6, 2), (0.9, 10)):
        yield _grinding(context, cost, folded, own[:count])
        yield _grinding(context, cost + 0.15, near, own[:count])
    yield _grinding(context, 1.2, unfoldings(context), own[:4])
    if library := _for_grind(_library(context)):
        yield _grinding(context, 0.4, folded, own[:5], library[:2])
        yield _grinding(context, 1.7, folded, own[:6], library[:8])


@PACK.rule("grind-laws", 1.1, "`grind` lacks the laws of a function in the code.", needs="laws")
def _grind_laws(context: RuleContext) -> Iterator[Suggestion]:
    library, own = _for_grind(_library(context)), _for_grind(_own(context))[:2]
    groups = [library[:2], library[:6], library[2:4], library[6:12], library[12:20]]
    for cost, chosen in zip((0.0, 0.4, 1.2, 1.4, 2.2), groups, strict=True):
        if chosen:
            yield _grinding(context, cost, context.all_own_definitions, own, chosen)


@PACK.rule("simp-theorems", 1.0, "Rewrites by the file's theorems, not definitions.", needs="laws")
def _simp_theorems(context: RuleContext) -> Iterator[Suggestion]:
    rules, folded = _for_simp(_own(context)), _undescribed(context)
    cost = _lateness(context) + 0.5 * context.times_applied("simp-theorems")
    if rules or (folded != context.own_definitions and folded):
        tactic = context.call(context.simp, [*folded, *rules[:6]])
        yield script(cost, tactic, heartbeats=_GUESS, detour=-0.5)
    if rules:
        tactic = context.call(context.simp, [*context.own_definitions, *rules[:3]])
        yield script(cost + 0.2, tactic, heartbeats=_GUESS, detour=-0.3)
    either = _for_simp((law for law in _own(context) if not law.hidden), backwards=True)
    if any(rule.startswith("←") for rule in either[:3]):
        yield script(cost + 0.3, context.call(context.simp, either[:3]), heartbeats=QUICK)


@PACK.rule("simp-laws", 1.2, "A law restates a function in simpler terms.", needs="laws")
def _simp_laws(context: RuleContext) -> Iterator[Suggestion]:
    rules = _for_simp(law for law in _library(context) if not law.hidden)
    for rank, rule in enumerate(rules[:6]):
        cost = 0.25 * rank + 0.3 * context.times_applied("simp-laws")
        tactic = context.call(context.simp, [rule])
        yield script(cost, tactic, heartbeats=QUICK, detour=-0.4)


@PACK.rule("bare-definitions", 1.2, "A function with no lemmas must be unfolded.", needs="laws")
def _bare(context: RuleContext) -> Iterator[Suggestion]:
    if bare := context.laws.bare:
        definitions = [*context.all_own_definitions, *bare]
        yield _grinding(context, 0.0, definitions)
        tactic = context.call(context.simp, definitions)
        yield script(0.5 + _lateness(context), tactic, heartbeats=_GUESS)


@PACK.rule("induction-laws", 1.3, "The cases of an induction may need those laws.", needs="laws")
def _induction_laws(context: RuleContext) -> Iterator[Suggestion]:
    own, library = _for_grind(_own(context))[:4], _for_grind(_library(context))[:2]
    for cost, start in starts(context)[:2]:
        tactic = f"{start} <;> {grind(context, [*context.laws.bare, *own, *library])}"
        yield inductive(context, script(cost, tactic), 1.0)


@PACK.rule(
    "induction-theorems", 1.5, "The file's theorems give a function's recursion.", needs="laws"
)
def _induction_theorems(context: RuleContext) -> Iterator[Suggestion]:
    """They may add an element at either end of a list, whatever the definition does."""
    folded, theorems = _undescribed(context), _for_grind(_own(context))[:5]
    if not (theorems and context.own_definitions) or context.goal.shape == "forall":
        return
    # A theorem about `f (xs ++ [x])` matches nothing until the induction has begun.
    unmatched = folded == context.own_definitions
    closer = context.call("grind", [*([] if unmatched else folded), *theorems])
    variables = [v for v in context.variables if v.in_target and v.head in ("List", "Nat")]
    for rank, variable in enumerate(sorted(variables, key=lambda v: v.head)[:2]):
        tactics = [f"induction {variable.name} <;> {closer}"]
        if variable.head == "List":
            tactics.append(f"{reversal(variable.name)}\n{tactics[0]}")
        for tactic in tactics:
            step = script(0.4 * rank + unmatched + remoteness(context), tactic)
            yield inductive(context, step, 2.0)
