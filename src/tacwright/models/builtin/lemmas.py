"""Tactics that use lemmas retrieved from the environment."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace

from tacwright.core.goal import Lemma, Use
from tacwright.models.builtin.scene import BRIEF, SLOW, Idea, Scene

CHEAPEST = 1.0
"""No idea here costs less, so a goal that yields to cheaper ones needs no retrieval."""


def with_lemmas(scene: Scene, lemmas: Sequence[Lemma]) -> Iterator[Idea]:
    yield from _applications(lemmas)
    yield from _rewrites(scene, lemmas)
    yield from _consequences(scene, lemmas)
    listings = list(_simplifications(scene, lemmas))
    if "grind" in scene.tactics:
        listings += _instantiations(scene, lemmas)
    # Mathlib's closers know arithmetic already, and more lemmas mostly slow them down.
    is_arithmetic = "norm_num" in scene.tactics and scene.goal.numbers and not scene.own_definitions
    yield from (replace(idea, cost=idea.cost + 1.2 * bool(is_arithmetic)) for idea in listings)


def _promise(lemma: Lemma, use: Use | None = None) -> float:
    """Orders lemmas within one way of using them."""
    promise = 2.0 * lemma.similarity + 1.2 * lemma.precedent + 0.4 * lemma.own
    if use is not None:
        promise += 0.5 * math.log1p(use.size) - 0.35 * use.premises - 0.5 * use.unknowns
        promise -= 0.12 * max(use.growth, 0) + 0.3 * (use.place is not None)
        promise -= 0.6 * (use.kind == "rewrite_back")
    return promise


def _ranked(lemmas: Sequence[Lemma], *kinds: str) -> Iterator[tuple[float, Lemma, Use]]:
    """The uses of these kinds, best first, each with a cost that grows as in Zipf's law."""
    uses = [(lemma, use) for lemma in lemmas for use in lemma.uses if use.kind in kinds]
    uses.sort(key=lambda pair: -_promise(*pair))
    return ((math.log1p(rank), lemma, use) for rank, (lemma, use) in enumerate(uses))


def _applications(lemmas: Sequence[Lemma]) -> Iterator[Idea]:
    for late, _, use in _ranked(lemmas, "apply"):
        if use.premises == 0:
            yield Idea(CHEAPEST + 0.3 * late, f"apply {use.term} <;> assumption")
        yield Idea(1.8 + late + 0.3 * use.premises + 0.7 * use.unknowns, f"apply {use.term}")


def _rewrites(scene: Scene, lemmas: Sequence[Lemma]) -> Iterator[Idea]:
    for late, _, use in _ranked(lemmas, "rewrite", "rewrite_back"):
        rule = use.term if use.kind == "rewrite" else f"← {use.term}"
        place = f" at {use.place}" if use.place else ""
        tactic = f"simp only [{rule}]{place}" if use.bound else f"rw [{rule}]{place}"
        if use.bound and use.loops:
            continue
        cost = 1.6 + 0.8 * late + 0.6 * use.premises + 1.5 * use.unknowns
        yield Idea(cost + 0.7 * scene.path.count(tactic), tactic, detour=0.3)


def _consequences(scene: Scene, lemmas: Sequence[Lemma]) -> Iterator[Idea]:
    name = scene.names().fresh("h")
    for late, _, use in _ranked(lemmas, "have"):
        if not any(tactic.endswith(f":= {use.term}") for tactic in scene.path):
            yield Idea(2.0 + 0.6 * late, f"{scene.call('simpa')} using {use.term}")
            yield Idea(2.4 + late + 0.5 * scene.times_used("have"), f"have {name} := {use.term}")


def _simplifications(scene: Scene, lemmas: Sequence[Lemma]) -> Iterator[Idea]:
    simp, own = "simp_all" if scene.facts else "simp", scene.own_definitions
    rules: dict[str, None] = {}
    for _, lemma, use in _ranked(lemmas, "rewrite", "rewrite_back", "apply"):
        # `simp` knows its own lemmas, and would undo them at once if they were turned round.
        if not (lemma.simp or use.loops or use.unknowns):
            rules[f"← {lemma.name}" if use.kind == "rewrite_back" else lemma.name] = None
    for rank, rule in enumerate(rules):
        late = 0.7 * math.log1p(rank)
        yield Idea(1.4 + late, scene.call(simp, [rule]), BRIEF, detour=1.0)
        if own and rank < 8:
            yield Idea(2.0 + late, scene.call(simp, [*own, rule]), BRIEF, detour=1.0)
    forward = [rule for rule in rules if not rule.startswith("←")]
    for cost, count in ((1.8, 3), (2.4, 6), (3.2, 12)):
        if len(forward) > count // 2:
            yield Idea(cost, scene.call(simp, [*own, *forward[:count]]), BRIEF, detour=2.0)


def _instantiations(scene: Scene, lemmas: Sequence[Lemma]) -> Iterator[Idea]:
    own = scene.own_definitions
    names = [lemma.name for lemma in sorted(lemmas, key=_promise, reverse=True) if lemma.grindable]
    for cost, count in ((1.8, 4), (2.6, 12)):
        yield Idea(cost, scene.call("grind", [*own, *names[:count]]), SLOW)
    if own:
        yield Idea(2.4, scene.call("grind", names[:6]), SLOW)
    for rank, name in enumerate(names[:10]):
        yield Idea(3.0 + 0.8 * math.log1p(rank), scene.call("grind", [*own, name]), SLOW)
