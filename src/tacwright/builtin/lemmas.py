"""Tactics that use lemmas retrieved from the environment."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from tacwright.builtin.context import BRIEF, QUICK, SLOW, RuleContext, Suggestion
from tacwright.builtin.features import lemma_features, use_features
from tacwright.builtin.ranking import Ranking
from tacwright.core.goal import Lemma, Use

CHEAPEST = 1.0
"""No suggestion here costs less, so a goal that yields to cheaper ones needs no retrieval."""


@dataclass(frozen=True, slots=True)
class _Fit:
    lemma: Lemma
    use: Use
    odds: float

    def suggestion(
        self, cost: float, tactic: str, detour: float = 0.0, heartbeats: int = QUICK
    ) -> Suggestion:
        return Suggestion(cost, tactic, heartbeats, detour, f"odds {round(self.odds)}")


def with_lemmas(
    context: RuleContext, lemmas: Sequence[Lemma], ranking: Ranking, cited: Mapping[str, int]
) -> Iterator[Suggestion]:
    odds = {lemma.name: ranking.odds(lemma_features(lemma, cited)) for lemma in lemmas}
    fits = [
        _Fit(lemma, use, odds[lemma.name] + ranking.odds(use_features(use)))
        for lemma in lemmas
        for use in lemma.uses
    ]
    fits.sort(key=lambda fit: -fit.odds)
    yield from _applications(fits)
    yield from _rewrites(context, fits)
    yield from _consequences(context, fits)
    listings = list(_simplifications(context, fits))
    likeliest = sorted(lemmas, key=lambda lemma: -odds[lemma.name])
    listings += _backward_chains(context, likeliest)
    if "grind" in context.tactics:
        listings += _instantiations(context, likeliest)
    # Mathlib's closers know arithmetic already, and more lemmas mostly slow them down.
    if context.is_arithmetic:
        listings = [replace(suggestion, cost=suggestion.cost + 1.2) for suggestion in listings]
    yield from listings


def _ranked(fits: Sequence[_Fit], *kinds: str) -> Iterator[tuple[float, _Fit]]:
    """Those of these kinds, each with a cost that grows as in Zipf's law."""
    chosen = (fit for fit in fits if fit.use.kind in kinds)
    return ((math.log1p(rank), fit) for rank, fit in enumerate(chosen))


def _applications(fits: Sequence[_Fit]) -> Iterator[Suggestion]:
    for late, fit in _ranked(fits, "apply"):
        use = fit.use
        if use.premises == 0:
            yield fit.suggestion(CHEAPEST + 0.3 * late, f"apply {use.term} <;> assumption")
        yield fit.suggestion(
            1.8 + late + 0.3 * use.premises + 0.7 * use.unknowns, f"apply {use.term}"
        )


def _rewrites(context: RuleContext, fits: Sequence[_Fit]) -> Iterator[Suggestion]:
    for late, fit in _ranked(fits, "rewrite", "rewrite_back"):
        use = fit.use
        rule = use.term if use.kind == "rewrite" else f"← {use.term}"
        place = f" at {use.place}" if use.place else ""
        tactic = f"simp only [{rule}]{place}" if use.bound else f"rw [{rule}]{place}"
        if use.bound and use.loops:
            continue
        cost = 1.6 + 0.8 * late + 0.6 * use.premises + 1.5 * use.unknowns
        yield fit.suggestion(cost + 0.7 * context.path.count(tactic), tactic, detour=0.3)


def _consequences(context: RuleContext, fits: Sequence[_Fit]) -> Iterator[Suggestion]:
    name, haves = context.names().fresh("h"), context.times_used("have")
    for late, fit in _ranked(fits, "have"):
        term = fit.use.term
        if not any(tactic.endswith(f":= {term}") for tactic in context.path):
            yield fit.suggestion(2.0 + 0.6 * late, f"{context.call('simpa')} using {term}")
            yield fit.suggestion(2.4 + late + 0.5 * haves, f"have {name} := {term}")


def _simplifications(context: RuleContext, fits: Sequence[_Fit]) -> Iterator[Suggestion]:
    simp, own = "simp_all" if context.facts else "simp", context.own_definitions
    rules: dict[str, _Fit] = {}
    for _, fit in _ranked(fits, "rewrite", "rewrite_back", "apply"):
        lemma, use = fit.lemma, fit.use
        # `simp` knows its own lemmas, and would undo them at once if they were turned round.
        if not (lemma.simp or use.loops or use.unknowns):
            rules.setdefault(f"← {lemma.name}" if use.kind == "rewrite_back" else lemma.name, fit)
    for rank, (rule, fit) in enumerate(rules.items()):
        late = 0.7 * math.log1p(rank)
        yield fit.suggestion(1.4 + late, context.call(simp, [rule]), 1.0, BRIEF)
        if own and rank < 8:
            tactic = context.call(simp, [*own, rule])
            yield fit.suggestion(2.0 + late, tactic, 1.0, BRIEF)
    forward = [rule for rule in rules if not rule.startswith("←")]
    for cost, count in ((1.8, 3), (2.4, 6), (3.2, 12)):
        if len(forward) > count // 2:
            tactic = context.call(simp, [*own, *forward[:count]])
            yield Suggestion(cost, tactic, BRIEF, 2.0, f"simp with {count}")


def _backward_chains(context: RuleContext, lemmas: Sequence[Lemma]) -> Iterator[Suggestion]:
    """For a proof that is a few lemmas applied to each other."""
    names = [m.name for m in lemmas if not any(use.kind.startswith("rewrite") for use in m.uses)]
    if context.goal.shape not in ("eq", "variable_eq", "function_eq", "iff") and names:
        for cost, count, depth in ((2.0, 8, 4), (2.8, 20, 3)):
            tactic = f"solve_by_elim (maxDepth := {depth}) [{', '.join(names[:count])}]"
            yield Suggestion(cost, tactic, origin=f"chain of {count}")


def _instantiations(context: RuleContext, lemmas: Sequence[Lemma]) -> Iterator[Suggestion]:
    own = context.own_definitions
    names = [lemma.name for lemma in lemmas if lemma.grindable]

    def grind(cost: float, listed: list[str], origin: str) -> Suggestion:
        return Suggestion(cost, context.call("grind", listed), SLOW, origin=f"grind with {origin}")

    for cost, count in ((1.8, 4), (2.6, 12)):
        yield grind(cost, [*own, *names[:count]], str(count))
    if own:
        yield grind(2.4, names[:6], "no definitions")
    for rank, name in enumerate(names[:10]):
        yield grind(3.0 + 0.8 * math.log1p(rank), [*own, name], "1")
