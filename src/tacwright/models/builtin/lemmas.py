"""Tactics that use lemmas retrieved from the environment."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from tacwright.core.goal import Lemma, Use
from tacwright.models.builtin.ranking import Ranking
from tacwright.models.builtin.scene import BRIEF, QUICK, SLOW, Idea, Scene
from tacwright.models.builtin.traits import lemma_traits, use_traits

CHEAPEST = 1.0
"""No idea here costs less, so a goal that yields to cheaper ones needs no retrieval."""


@dataclass(frozen=True, slots=True)
class _Fit:
    lemma: Lemma
    use: Use
    odds: float

    def idea(self, cost: float, tactic: str, detour: float = 0.0, heartbeats: int = QUICK) -> Idea:
        return Idea(cost, tactic, heartbeats, detour, f"odds {round(self.odds)}")


def with_lemmas(
    scene: Scene, lemmas: Sequence[Lemma], ranking: Ranking, cited: Mapping[str, int]
) -> Iterator[Idea]:
    odds = {lemma.name: ranking.odds(lemma_traits(lemma, cited)) for lemma in lemmas}
    fits = [
        _Fit(lemma, use, odds[lemma.name] + ranking.odds(use_traits(use)))
        for lemma in lemmas
        for use in lemma.uses
    ]
    fits.sort(key=lambda fit: -fit.odds)
    yield from _applications(fits)
    yield from _rewrites(scene, fits)
    yield from _consequences(scene, fits)
    listings = list(_simplifications(scene, fits))
    likeliest = sorted(lemmas, key=lambda lemma: -odds[lemma.name])
    listings += _backward_chains(scene, likeliest)
    if "grind" in scene.tactics:
        listings += _instantiations(scene, likeliest)
    # Mathlib's closers know arithmetic already, and more lemmas mostly slow them down.
    if scene.is_arithmetic:
        listings = [replace(idea, cost=idea.cost + 1.2) for idea in listings]
    yield from listings


def _ranked(fits: Sequence[_Fit], *kinds: str) -> Iterator[tuple[float, _Fit]]:
    """Those of these kinds, each with a cost that grows as in Zipf's law."""
    chosen = (fit for fit in fits if fit.use.kind in kinds)
    return ((math.log1p(rank), fit) for rank, fit in enumerate(chosen))


def _applications(fits: Sequence[_Fit]) -> Iterator[Idea]:
    for late, fit in _ranked(fits, "apply"):
        use = fit.use
        if use.premises == 0:
            yield fit.idea(CHEAPEST + 0.3 * late, f"apply {use.term} <;> assumption")
        yield fit.idea(1.8 + late + 0.3 * use.premises + 0.7 * use.unknowns, f"apply {use.term}")


def _rewrites(scene: Scene, fits: Sequence[_Fit]) -> Iterator[Idea]:
    for late, fit in _ranked(fits, "rewrite", "rewrite_back"):
        use = fit.use
        rule = use.term if use.kind == "rewrite" else f"← {use.term}"
        place = f" at {use.place}" if use.place else ""
        tactic = f"simp only [{rule}]{place}" if use.bound else f"rw [{rule}]{place}"
        if use.bound and use.loops:
            continue
        cost = 1.6 + 0.8 * late + 0.6 * use.premises + 1.5 * use.unknowns
        yield fit.idea(cost + 0.7 * scene.path.count(tactic), tactic, detour=0.3)


def _consequences(scene: Scene, fits: Sequence[_Fit]) -> Iterator[Idea]:
    name, haves = scene.names().fresh("h"), scene.times_used("have")
    for late, fit in _ranked(fits, "have"):
        term = fit.use.term
        if not any(tactic.endswith(f":= {term}") for tactic in scene.path):
            yield fit.idea(2.0 + 0.6 * late, f"{scene.call('simpa')} using {term}")
            yield fit.idea(2.4 + late + 0.5 * haves, f"have {name} := {term}")


def _simplifications(scene: Scene, fits: Sequence[_Fit]) -> Iterator[Idea]:
    simp, own = "simp_all" if scene.facts else "simp", scene.own_definitions
    rules: dict[str, _Fit] = {}
    for _, fit in _ranked(fits, "rewrite", "rewrite_back", "apply"):
        lemma, use = fit.lemma, fit.use
        # `simp` knows its own lemmas, and would undo them at once if they were turned round.
        if not (lemma.simp or use.loops or use.unknowns):
            rules.setdefault(f"← {lemma.name}" if use.kind == "rewrite_back" else lemma.name, fit)
    for rank, (rule, fit) in enumerate(rules.items()):
        late = 0.7 * math.log1p(rank)
        yield fit.idea(1.4 + late, scene.call(simp, [rule]), 1.0, BRIEF)
        if own and rank < 8:
            tactic = scene.call(simp, [*own, rule])
            yield fit.idea(2.0 + late, tactic, 1.0, BRIEF)
    forward = [rule for rule in rules if not rule.startswith("←")]
    for cost, count in ((1.8, 3), (2.4, 6), (3.2, 12)):
        if len(forward) > count // 2:
            tactic = scene.call(simp, [*own, *forward[:count]])
            yield Idea(cost, tactic, BRIEF, 2.0, f"simp with {count}")


def _backward_chains(scene: Scene, lemmas: Sequence[Lemma]) -> Iterator[Idea]:
    """For a proof that is a few lemmas applied to each other."""
    names = [m.name for m in lemmas if not any(use.kind.startswith("rewrite") for use in m.uses)]
    if scene.goal.shape not in ("eq", "variable_eq", "function_eq", "iff") and names:
        for cost, count, depth in ((2.0, 8, 4), (2.8, 20, 3)):
            tactic = f"solve_by_elim (maxDepth := {depth}) [{', '.join(names[:count])}]"
            yield Idea(cost, tactic, origin=f"chain of {count}")


def _instantiations(scene: Scene, lemmas: Sequence[Lemma]) -> Iterator[Idea]:
    own = scene.own_definitions
    names = [lemma.name for lemma in lemmas if lemma.grindable]

    def grind(cost: float, listed: list[str], origin: str) -> Idea:
        return Idea(cost, scene.call("grind", listed), SLOW, origin=f"grind with {origin}")

    for cost, count in ((1.8, 4), (2.6, 12)):
        yield grind(cost, [*own, *names[:count]], str(count))
    if own:
        yield grind(2.4, names[:6], "no definitions")
    for rank, name in enumerate(names[:10]):
        yield grind(3.0 + 0.8 * math.log1p(rank), [*own, name], "1")
