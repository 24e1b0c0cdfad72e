"""What the ranking knows of a state, a tactic or a lemma: named features, each with a value.

Stored weights refer to these names. A name may be added or dropped, but never changes its meaning.
"""

import math
import re
from collections import Counter
from collections.abc import Iterable
from functools import lru_cache

from tacwright.builtin.context import RuleContext, Suggestion
from tacwright.builtin.registry import RULES
from tacwright.builtin.rewording import last_part
from tacwright.builtin.trees import Features
from tacwright.core.goal import Lemma, Use

_MARKS = (" only", " [", "←", " at ", " <;>", " using ", " generalizing ", "\n", "?_")
_LEADING = re.compile(r"(?:rename_i [^\n]*\n)?\W*(\w*)")


def state_features(context: RuleContext) -> Features:
    goal, steps, last = context.goal, context.nearby.steps, context.applied[-1:]
    return {
        f"shape {goal.shape}": 1,
        f"head {goal.head}": 1,
        f"after {verb(context.path[-1]) if context.path else 'nothing'}": 1,
        **{f"after rule {step.rule}": 1 for step in last},
        "depth": len(context.path),
        "size": goal.size,
        "facts": len(context.facts),
        "variables": len(context.variables),
        "binders": len(goal.binders),
        "own definitions": len(context.own_definitions),
        "recursive definitions": sum(d.recursive for d in goal.definitions),
        "nonlinear": goal.nonlinear,
        "splittable": goal.splittable,
        "closed": goal.closed,
        "Mathlib": "aesop" in context.tactics,
        "neighbours": len(steps),
        "best similarity": max((step.similarity for step in steps), default=0),
        "best odds": context.retrieved.fits[0].odds + 10 if context.retrieved.fits else 0,
        **{f"numbers {name}": 1 for name in goal.numbers},
        **{f"fact {fact.shape}": 1 for fact in context.facts},
        **{f"variable {variable.head}": 1 for variable in context.variables},
        **{f"has {last_part(d.name)}": 1 for d in goal.definitions if d.distance == 0},
    }


def tactic_features(context: RuleContext, suggestions: Iterable[Suggestion]) -> list[Features]:
    """Those that differ between the suggestions for one state."""
    verbs = Counter[str]()
    for step in context.nearby.steps:
        verbs[verb(step.tactic)] += round(100 * step.similarity**2)
    total, applied = verbs.total() or 1, Counter(step.rule for step in context.applied)
    return [
        {
            **_form(one.tactic),
            **_source(one.rule, one.origin),
            **one.features,
            "cost": one.cost,
            "detour": one.detour,
            "heartbeats": one.heartbeats,
            "verb's share nearby": verbs.get(verb(one.tactic), 0) / total,
            "rule's earlier steps": applied.get(one.rule, 0),
        }
        for one in suggestions
    ]


def lemma_features(context: RuleContext, lemmas: Iterable[Lemma]) -> list[Features]:
    votes = {vote.name: vote for vote in context.nearby.votes}
    theorem = last_part(context.theorem)
    words, rows = set(theorem.split("_")), list[Features]()
    for lemma in lemmas:
        name, vote = last_part(lemma.name), votes.get(lemma.full_name)
        own = set(name.split("_"))
        rows.append(
            {
                **_name(name),
                "similarity": lemma.similarity,
                "precedent": lemma.precedent,
                "cited nearby": vote.cited if vote else 0,
                "used nearby": vote.used if vote else 0,
                "hops": lemma.hops,
                "selected": 0 if lemma.selected is None else 1 / (lemma.selected + 1),
                "namesake": name == theorem,
                "shared words": len(own & words) / len(own),
                "own": lemma.own,
                "recent": 0 if lemma.behind is None else 1 / math.sqrt(lemma.behind + 1),
                "simp": lemma.simp,
                "constants": lemma.size,
                "lemma's premises": lemma.premises,
                "fits": len(lemma.uses),
                "best fit": max((use.size for use in lemma.uses), default=0),
                **{f"can {use.kind}": 1 for use in lemma.uses},
            }
        )
    return rows


def use_features(use: Use) -> Features:
    return {
        "is a use": 1,
        f"use {use.kind}": 1,
        "matched": use.size,
        "open premises": use.premises,
        "unknowns": use.unknowns,
        "growth": use.growth,
        "at a hypothesis": use.place is not None,
        "bound": use.bound,
        "loops": use.loops,
        "spelt out": " " in use.term,
    }


@lru_cache(maxsize=4096)
def verb(tactic: str) -> str:
    found = _LEADING.match(tactic)
    return found[1] if found else ""


@lru_cache(maxsize=4096)
def _form(tactic: str) -> Features:
    marks = {f"mark {mark.strip() or 'line'}": 1 for mark in _MARKS if mark in tactic}
    return {f"verb {verb(tactic)}": 1, "length": len(tactic), "commas": tactic.count(","), **marks}


@lru_cache(maxsize=1024)
def _source(rule: str, origin: str) -> Features:
    known = {f"rule {rule}": 1, f"pack {RULES[rule].pack}": 1}
    return {**known, f"origin {origin}": 1} if origin else known


@lru_cache(maxsize=4096)
def _name(name: str) -> Features:
    words = name.split("_")
    return {f"name {name}": 1, "words": len(words), **{f"word {word}": 1 for word in words}}
