"""Tactics that use lemmas retrieved from the environment."""

import math
from collections.abc import Iterator

from tacwright.builtin.context import BRIEF, QUICK, SLOW, Fit, RuleContext, Suggestion
from tacwright.builtin.features import use_features
from tacwright.builtin.registry import Pack

PACK = Pack("lemmas", "Uses of the lemmas that are retrieved for a goal.")


@PACK.rule("apply-lemma", 1.0, "A lemma's conclusion matches the goal.", needs="lemmas")
def _applications(context: RuleContext) -> Iterator[Suggestion]:
    for late, fit in _ranked(context, "apply"):
        use = fit.use
        # One such as `Eq.symm` or `congrArg` fits nearly any goal, and so says nothing of this one.
        late += 1.5 * (use.size <= 1 and not fit.lemma.own and bool(context.own_definitions))
        if use.premises == 0:
            yield _using(fit, 0.3 * late, f"apply {use.term} <;> assumption")
        yield _using(fit, 0.8 + late + 0.3 * use.premises + 0.7 * use.unknowns, f"apply {use.term}")


@PACK.rule("rewrite-lemma", 1.6, "A side of an equation matches a subterm.", needs="lemmas")
def _rewrites(context: RuleContext) -> Iterator[Suggestion]:
    for late, fit in _ranked(context, "rewrite", "rewrite_back"):
        use = fit.use
        if use.bound and use.loops:
            continue
        rule = use.term if use.kind == "rewrite" else f"← {use.term}"
        place = f" at {use.place}" if use.place else ""
        tactic = f"simp only [{rule}]{place}" if use.bound else f"rw [{rule}]{place}"
        cost = 0.8 * late + 0.6 * use.premises + 1.5 * use.unknowns
        cost += 0.7 * context.times_applied("rewrite-lemma", about=rule + place)
        yield _using(fit, cost, tactic, detour=0.3, about=rule + place)


@PACK.rule("have-lemma", 2.0, "A lemma says something of the goal's terms.", needs="lemmas")
def _consequences(context: RuleContext) -> Iterator[Suggestion]:
    name, haves = context.names().fresh("h"), context.times_applied("have-lemma")
    for late, fit in _ranked(context, "have"):
        term = fit.use.term
        if not context.times_applied("have-lemma", about=term):
            yield _using(fit, 0.6 * late, f"{context.call('simpa')} using {term}")
            yield _using(fit, 0.4 + late + 0.5 * haves, f"have {name} := {term}", about=term)


@PACK.rule("simp-lemmas", 1.4, "`simp` may lack only a lemma or a few.", needs="lemmas")
def _simplifications(context: RuleContext) -> Iterator[Suggestion]:
    simp, own, base = context.simp, context.own_definitions, _listing_cost(context)
    rules: dict[str, Fit] = {}
    for _, fit in _ranked(context, "rewrite", "rewrite_back", "apply"):
        lemma, use = fit.lemma, fit.use
        # `simp` knows its own lemmas, and would undo them at once if they were turned round.
        if not (lemma.simp or use.loops or use.unknowns):
            rules.setdefault(f"← {lemma.name}" if use.kind == "rewrite_back" else lemma.name, fit)
    for rank, (rule, fit) in enumerate(rules.items()):
        late = base + 0.7 * math.log1p(rank)
        yield _using(fit, late, context.call(simp, [rule]), 1.0, BRIEF)
        if own and rank < 8:
            yield _using(fit, 0.6 + late, context.call(simp, [*own, rule]), 1.0, BRIEF)
    forward = [rule for rule in rules if not rule.startswith("←")]
    for cost, count in ((0.4, 3), (1.0, 6), (1.8, 12)):
        if len(forward) > count // 2:
            tactic = context.call(simp, [*own, *forward[:count]])
            yield Suggestion(base + cost, tactic, BRIEF, 2.0, f"simp with {count}")


@PACK.rule("chain-lemmas", 2.0, "The proof is a few lemmas applied to each other.", needs="lemmas")
def _backward_chains(context: RuleContext) -> Iterator[Suggestion]:
    lemmas = context.retrieved.lemmas
    names = [m.name for m in lemmas if not any(use.kind.startswith("rewrite") for use in m.uses)]
    if context.goal.shape not in ("eq", "variable_eq", "function_eq", "iff") and names:
        for cost, count, depth in ((0.0, 8, 4), (0.8, 20, 3)):
            tactic = f"solve_by_elim (maxDepth := {depth}) [{', '.join(names[:count])}]"
            # Unification unfolds the user's definitions, which is slow.
            cost += 1.0 * bool(context.own_definitions)
            yield Suggestion(_listing_cost(context) + cost, tactic, origin=f"chain of {count}")


@PACK.rule("grind-lemmas", 1.8, "`grind` may lack only a lemma or a few.", needs="lemmas")
def _instantiations(context: RuleContext) -> Iterator[Suggestion]:
    if "grind" not in context.tactics:
        return
    own, base = context.own_definitions, _listing_cost(context)
    names = [lemma.name for lemma in context.retrieved.lemmas if lemma.grindable]

    def grind(cost: float, listed: list[str], origin: str) -> Suggestion:
        tactic = context.call("grind", listed)
        return Suggestion(base + cost, tactic, SLOW, origin=f"grind with {origin}")

    for cost, count in ((0.0, 4), (0.8, 12)):
        yield grind(cost, [*own, *names[:count]], str(count))
    if own:
        yield grind(0.6, names[:6], "no definitions")
    for rank, name in enumerate(names[:10]):
        yield grind(1.2 + 0.8 * math.log1p(rank), [*own, name], "1")


def _listing_cost(context: RuleContext) -> float:
    """Mathlib's closers know arithmetic already, and more lemmas mostly slow them down."""
    return 1.2 if context.is_arithmetic else 0.0


def _ranked(context: RuleContext, *kinds: str) -> Iterator[tuple[float, Fit]]:
    """The uses of these kinds, each with a cost that grows as in Zipf's law."""
    chosen = (fit for fit in context.retrieved.fits if fit.use.kind in kinds)
    return ((math.log1p(rank), fit) for rank, fit in enumerate(chosen))


def _using(
    fit: Fit,
    cost: float,
    tactic: str,
    detour: float = 0.0,
    heartbeats: int = QUICK,
    about: str = "",
) -> Suggestion:
    features = {
        "odds": fit.odds,
        "lemma's similarity": fit.lemma.similarity,
        "simp": fit.lemma.simp,
    }
    features |= use_features(fit.use)
    return Suggestion(cost, tactic, heartbeats, detour, about=about, features=features)
