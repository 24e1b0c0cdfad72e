"""What the fitted ranking knows of a tactic or a lemma: named traits, each with a value."""

import math
import re
from collections.abc import Mapping
from functools import lru_cache

from tacwright.core.goal import Lemma, Use
from tacwright.models.builtin.scene import Idea, Scene

Traits = dict[str, float]

_MARKS = (" only", " [", "←", " at ", " <;>", " using ", " generalizing ", "\n")
_LEADING = re.compile(r"(?:rename_i [^\n]*\n)?\W*(\w*)")


def form_of(idea: Idea) -> str:
    """Its kind, without the names in it."""
    if idea.origin.startswith("an earlier"):
        return idea.origin
    marks = "".join([mark for mark in _MARKS if mark in idea.tactic]).replace("\n", " …")
    return f"{_verb(idea.tactic)}{marks} {idea.heartbeats}"


def setting_of(scene: Scene) -> list[str]:
    """Empty for competition problems, of which what works in libraries says little."""
    if scene.is_arithmetic:
        return []
    goal = scene.goal
    return [
        "",
        f"shape {goal.shape}",
        f"head {goal.head}",
        f"after {_verb(scene.path[-1]) if scene.path else 'nothing'}",
        f"depth {min(len(scene.path), 4)}",
        f"size {goal.size.bit_length()}",
        f"facts {len(scene.facts).bit_length()}",
        f"own {bool(scene.own_definitions)}",
        f"nonlinear {goal.nonlinear}",
        f"numbers {goal.numbers[-1] if goal.numbers else 'none'}",
    ]


def tactic_traits(scene: Scene, idea: Idea) -> list[str]:
    """Its form in each part of the setting, and its origin."""
    traits = [f"{form_of(idea)}|{trait}" for trait in setting_of(scene)]
    return [*traits, idea.origin] if traits and idea.origin else traits


def lemma_traits(lemma: Lemma, cited: Mapping[str, int]) -> Traits:
    """`cited` has the number of nearby proofs that each name stands in."""
    name = lemma.name.rpartition(".")[2]
    return {
        "": 1.0,
        "similarity": lemma.similarity,
        "similarity squared": lemma.similarity**2,
        "precedent": lemma.precedent,
        "any precedent": lemma.precedent > 0,
        "cited": math.log1p(cited.get(name, 0)),
        "own": lemma.own,
        "recent": 0.0 if lemma.behind is None else 1 / math.sqrt(lemma.behind + 1),
        "simp": lemma.simp,
        "own simp": lemma.own and lemma.simp,
        "fits": math.log1p(len(lemma.uses)),
        "words": math.log1p(name.count("_")),
        f"name {name}": 1.0,
        **{f"word {word}": 1.0 for word in name.split("_")},
        **{f"can {use.kind}": 1.0 for use in lemma.uses},
    }


def use_traits(use: Use) -> Traits:
    traits = {
        "": 1.0,
        "size": math.log1p(use.size),
        "premises": min(use.premises, 3),
        "unknowns": min(use.unknowns, 2),
        "outright": use.premises + use.unknowns == 0,
        "grows": math.log1p(max(use.growth, 0)),
        "shrinks": math.log1p(max(-use.growth, 0)),
        "at": use.place is not None,
        "bound": use.bound,
        "loops": use.loops,
        "spelt out": " " in use.term,
    }
    return {f"{use.kind}|{name}": value for name, value in traits.items()}


@lru_cache(maxsize=1024)
def _verb(tactic: str) -> str:
    found = _LEADING.match(tactic)
    return found[1] if found else ""
