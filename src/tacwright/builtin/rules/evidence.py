"""Inductive predicates: induction on their derivations, inversion, and applying their rules."""

from collections.abc import Iterator

from tacwright.builtin.context import SLOW, RuleContext, Suggestion
from tacwright.builtin.registry import Pack
from tacwright.builtin.rules.induction import may_vary
from tacwright.builtin.rules.logic import newest
from tacwright.builtin.rules.naming import generalizing
from tacwright.builtin.rules.scripts import grind, inductive, remoteness, script, simp_all
from tacwright.core.recursion import Evidence

PACK = Pack("evidence", "Inductive predicates: rule induction, inversion and their constructors.")

_CONNECTIVES = {"∃": ["Exists.intro"], "∨": ["Or.inl", "Or.inr"], "∧": ["And.intro"]}


@PACK.rule("rule-induction", 0.9, "Follows the derivation of a hypothesis.")
def _rule_induction(context: RuleContext) -> Iterator[Suggestion]:
    for cost, _, start in _inductions(context):
        yield inductive(context, Suggestion(cost, start, origin="rule rule-induction"))
    if not context.goal.recursion.evidence:
        for late, fact in newest(context, "recursive"):
            yield inductive(context, Suggestion(0.6 + late, f"induction {fact.name}"))


@PACK.rule("rule-induction-grind", 0.6, "Rule induction, inversion and `grind`, as one step.")
def _closed_induction(context: RuleContext) -> Iterator[Suggestion]:
    if "grind" not in context.tactics or context.goal.shape == "forall":
        return
    for cost, evidence, start in _inductions(context):
        cost += remoteness(context)
        partners = [f"cases {other.name} <;> " for other in _partners(context, evidence)]
        endings = [inversion + grind(context) for inversion in partners[:2]]
        endings += dict.fromkeys([grind(context, invert=False), grind(context)])
        for rank, ending in enumerate(endings):
            step = script(cost + 0.3 * rank, f"{start} <;> {ending}", heartbeats=2 * SLOW)
            yield inductive(context, step, 1.0)


@PACK.rule("rule-induction-simp", 1.0, "Rule induction, with each case simplified.")
def _simplified_induction(context: RuleContext) -> Iterator[Suggestion]:
    if context.all_own_definitions and context.goal.shape != "forall":
        for cost, _, start in _inductions(context):
            tactic = f"{start} <;> try {simp_all(context)}"
            step = script(cost + remoteness(context), tactic, detour=0.2)
            yield inductive(context, step)


def _inductions(context: RuleContext) -> Iterator[tuple[float, Evidence, str]]:
    """Lean inducts only on evidence whose indices are variables, so any other index is first
    replaced by a variable and an equation. Variables that the evidence does not mention may
    differ in its premises, so they are made general, and with them the facts about them."""
    facts = {fact.name: fact for fact in context.facts}
    usable = [e for e in context.goal.recursion.evidence if e.recursive and e.name in facts]
    for rank, evidence in enumerate(sorted(usable, key=lambda e: len(e.fixed))[:4]):
        names, name = context.names(), evidence.name
        equations = [(names.fresh("e"), term, names.fresh("t")) for term in evidence.fixed]
        lines = [f"generalize {e} : {term} = {new} at {name}\n" for e, term, new in equations]
        solving = "".join(f" <;> (try cases {e})" for e, _, _ in equations)
        free = _free_variables(context, evidence)
        outside = [other for other in free if other not in facts[name].mentions]
        cost = 0.15 * rank + 0.3 * bool(equations) + 1.5 * (not evidence.own)
        for order, general in enumerate(dict.fromkeys(map(generalizing, (outside, free, [])))):
            yield (
                cost + 0.4 * order,
                evidence,
                f"{''.join(lines)}induction {name}{general}{solving}",
            )


def _free_variables(context: RuleContext, evidence: Evidence) -> list[str]:
    bound = {*evidence.indices, *evidence.parameters}
    bound |= {name for v in context.variables if v.name in bound for name in v.mentions}
    used = {name for fact in context.facts for name in fact.mentions}
    return [
        v.name
        for v in context.variables
        if v.name not in bound
        and set(evidence.indices).isdisjoint(v.mentions)
        and (v.in_target or v.name in used)
        and (may_vary(context, v) or v.name in used)
    ]


def _partners(context: RuleContext, evidence: Evidence) -> list[Evidence]:
    """Other evidence about the same things, which each case of an induction pins down."""
    mentions = {fact.name: set(fact.mentions) for fact in context.facts}
    return [
        other
        for other in context.goal.recursion.evidence
        if other is not evidence and mentions.get(other.name, set()) & {*evidence.indices}
    ]


@PACK.rule("inversion", 0.7, "Few rules can have proved a hypothesis about a constructor.")
def _inversion(context: RuleContext) -> Iterator[Suggestion]:
    known = context.goal.recursion.evidence
    narrowed = sorted((e for e in known if e.possible < e.rules), key=lambda e: e.possible)
    for rank, evidence in enumerate(narrowed[:5]):
        cost = 0.1 * rank + 0.25 * max(evidence.possible - 1, 0) + 0.6 * (not evidence.own)
        # With one rule left nothing is guessed, so the search may go straight on.
        detour = -0.5 if evidence.possible <= 1 else 0.0
        yield Suggestion(cost, f"cases {evidence.name}", detour=detour, origin="rule inversion")


@PACK.rule("inversion-grind", 1.3, "Inversion, and `grind` on each case, as one step.")
def _closed_inversion(context: RuleContext) -> Iterator[Suggestion]:
    own = sorted((e for e in context.goal.recursion.evidence if e.own), key=lambda e: e.possible)
    for rank, evidence in enumerate(own[:2] if "grind" in context.tactics else ()):
        cost = 0.4 * rank + 0.4 * context.times_applied("inversion")
        yield script(cost, f"cases {evidence.name} <;> {grind(context)}")


@PACK.rule("grind-rules", 0.5, "`grind` can apply and invert the user's predicates, if told to.")
def _grind_rules(context: RuleContext) -> Iterator[Suggestion]:
    predicates = context.goal.recursion.predicates
    if not predicates or "grind" not in context.tactics:
        return
    yield script(0.0, grind(context))
    yield script(0.8, grind(context, invert=False))
    if forwards := [f"→ {name}" for predicate in predicates for name in predicate.computed]:
        yield script(0.9, grind(context, forwards, invert=False))


@PACK.rule("apply-constructor", 0.8, "A rule of the predicate concludes with the target.")
def _apply_constructor(context: RuleContext) -> Iterator[Suggestion]:
    introductions = context.goal.recursion.introductions
    again = 0.2 * context.times_applied("apply-constructor", "guess-premise")
    for one in introductions:
        cost = (
            again + 0.15 * (len(introductions) - 1) + 0.8 * (not context.goal.recursion.predicates)
        )
        tactic = f"apply {one.constructor}"
        if one.unknowns:
            # A premise that is a hypothesis settles the unknowns, and the rest remain.
            yield script(cost + 0.2, f"{tactic} <;> try assumption")
        yield script(cost + 1.0 * len(one.unknowns), tactic)


@PACK.rule("guess-premise", 1.8, "What a rule leaves open, such as a middle state, is in sight.")
def _guess_premise(context: RuleContext) -> Iterator[Suggestion]:
    again = 0.7 * context.times_applied("guess-premise")
    for one in context.goal.recursion.introductions:
        for name, guesses in one.unknowns[:2]:
            for rank, guess in enumerate(guesses):
                cost = again + 0.15 * rank + 0.6 * (len(one.unknowns) - 1)
                cost += 1.5 * (not context.goal.recursion.predicates)
                yield script(cost, f"apply {one.constructor} ({name} := {guess})")


@PACK.rule("derive", 0.4, "Searches for a derivation, finding its witnesses by unification.")
def _derive(context: RuleContext) -> Iterator[Suggestion]:
    goal = context.goal
    rules = [name for predicate in goal.recursion.predicates for name in predicate.constructors]
    if (
        not rules
        or not goal.terms
        or goal.shape not in ("exists", "or", "and", "recursive", "inductive")
    ):
        return
    glue = [n for head, names in _CONNECTIVES.items() if goal.terms.target.has(head) for n in names]
    for cost, depth, heartbeats in ((0.0, 6, SLOW // 6), (2.0, 12, SLOW)):
        tactic = f"solve_by_elim (maxDepth := {depth}) [{', '.join([*glue, *rules])}]"
        yield script(cost, tactic, heartbeats=heartbeats)


@PACK.rule("witness-constructor", 1.6, "A witness is built by a constructor, or found by a rule.")
def _witness_constructor(context: RuleContext) -> Iterator[Suggestion]:
    recursion = context.goal.recursion
    if context.goal.shape == "exists" and recursion.predicates:
        yield script(0.0, "apply Exists.intro")
    for name, fields in recursion.witness_shapes:
        witness = " ".join([f".{name}", *["?_"] * fields])
        cost = 0.3 + 0.3 * bool(fields) + 0.05 * len(recursion.witness_shapes)
        # The claim comes first, since proving it is what settles the fields.
        tactic = f"refine ⟨{witness}, ?_⟩" + "\nrotate_right" * bool(fields)
        yield script(cost, tactic)
