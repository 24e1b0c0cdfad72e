"""STP's signal with no model: statements near the unproved theorems, kept if barely provable."""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, zip_longest

from tacwright.core.printed import parse_goal
from tacwright.core.problem import Problem
from tacwright.datasets.fingerprint import statement_key
from tacwright.extraction.records import TacticStep
from tacwright.runs.trace import Trace

_HIDDEN = re.compile("(?<!inst)✝([⁰¹²³⁴⁵⁶⁷⁸⁹]*)")
_LOWERED = str.maketrans("⁰¹²³⁴⁵⁶⁷⁸⁹", "₀₁₂₃₄₅₆₇₈₉")
_UNIVERSE = re.compile(r"\b(Type|Sort) (?:u_\d+|\([^()]*\))")
_UNWRITABLE = ("?m", "?u", " ?", "⋯", " := ")


def conjectures(seed: Problem, written: Sequence[TacticStep], trace: Trace) -> Iterator[Problem]:
    """Goals on the way to `seed`, each as a theorem that stands in its place.

    They come in turns from its author's proof, and from the cases at which its search got stuck.
    """
    inner = (step.state.partition("\n\n")[0] for step in written if step.before)
    turns = chain.from_iterable(zip_longest(inner, _stuck_cases(trace)))
    seen = {statement_key(seed.statement, seed.name)}
    for goal in turns:
        if goal and not any(mark in goal for mark in _UNWRITABLE):
            text = _HIDDEN.sub(lambda found: f"_{found[1].translate(_LOWERED)}'", goal)
            stated = parse_goal(_UNIVERSE.sub(r"\1 _", text))
            if (key := statement_key(stated.as_theorem("it"), "it")) not in seen:
                seen.add(key)
                name = f"conjecture_{key[:16]}"
                yield Problem(name, seed.header, stated.as_theorem(name), name, source=seed.source)


def is_barely_provable(trace: Trace, least_tactics: int) -> bool:
    """One that the first few tactics prove has nothing to teach."""
    tried = sum(len(node.edges) for node in trace.nodes)
    return trace.nodes[0].best is not None and tried >= least_tactics


def _stuck_cases(trace: Trace) -> Iterable[str]:
    """The goals that are open beside proved ones, those nearest to the root first."""
    for node in trace.nodes:
        for edge in node.edges:
            children = [trace.nodes[number] for number in edge.children]
            if any(child.best is not None for child in children):
                yield from (c.goals[0] for c in children if c.best is None and len(c.goals) == 1)
