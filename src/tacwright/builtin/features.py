"""What the fitted ranking knows of a tactic or a lemma: named features, each with a value."""

import math
import re
from collections.abc import Mapping
from functools import lru_cache

from tacwright.builtin.context import RuleContext, Suggestion
from tacwright.core.goal import Lemma, Use

Features = dict[str, float]

_MARKS = (" only", " [", "←", " at ", " <;>", " using ", " generalizing ", "\n")
_LEADING = re.compile(r"(?:rename_i [^\n]*\n)?\W*(\w*)")


def form_of(suggestion: Suggestion) -> str:
    """Its kind, without the names in it. A script of several tactics goes by its origin."""
    if suggestion.origin.startswith(("an earlier", "rule ")):
        return suggestion.origin
    marks = "".join([mark for mark in _MARKS if mark in suggestion.tactic]).replace("\n", " …")
    return f"{_verb(suggestion.tactic)}{marks} {suggestion.heartbeats}"


def setting_of(context: RuleContext) -> list[str]:
    """Empty for competition problems, of which what works in libraries says little."""
    if context.is_arithmetic:
        return []
    goal = context.goal
    return [
        "",
        f"shape {goal.shape}",
        f"head {goal.head}",
        f"after {_verb(context.path[-1]) if context.path else 'nothing'}",
        f"depth {min(len(context.path), 4)}",
        f"size {goal.size.bit_length()}",
        f"facts {len(context.facts).bit_length()}",
        f"own {bool(context.own_definitions)}",
        f"nonlinear {goal.nonlinear}",
        f"numbers {goal.numbers[-1] if goal.numbers else 'none'}",
    ]


def tactic_features(context: RuleContext, suggestion: Suggestion) -> list[str]:
    """Its form in each part of the setting, and its origin."""
    features = [f"{form_of(suggestion)}|{feature}" for feature in setting_of(context)]
    return [*features, suggestion.origin] if features and suggestion.origin else features


def lemma_features(lemma: Lemma, cited: Mapping[str, int]) -> Features:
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


def use_features(use: Use) -> Features:
    features = {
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
    return {f"{use.kind}|{name}": value for name, value in features.items()}


@lru_cache(maxsize=1024)
def _verb(tactic: str) -> str:
    found = _LEADING.match(tactic)
    return found[1] if found else ""
