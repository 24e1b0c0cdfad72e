"""What the built-in policy's ranking learns from: one row for each candidate at a state."""

import json
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from random import Random

from tacwright.builtin.trees import Features
from tacwright.core.outcomes import Outcome
from tacwright.runs.reader import read_run
from tacwright.runs.trace import Trace

_KEPT_FAILURES = 0.4
"""Most candidates fail outright. That share of those is kept, with a weight to match."""


@dataclass(frozen=True, slots=True)
class Ranked:
    """The fields are columns."""

    kind: str
    """"lemma", "tactic" for one that a search ran, or "step" for one compared with a proof's."""
    theorem: str
    state: int
    """Its number among the states of its theorem."""
    features: str
    """As JSON."""
    label: float
    """Whether a proof from the state uses it. Between 0 and 1 if it does so only in part."""
    weight: float = 1.0
    seconds: float = 0.0
    leaves_goals: bool = False
    rule: str = ""


def packed(features: Features) -> str:
    kept = {name: round(value, 3) for name, value in features.items() if value}
    return json.dumps(kept, ensure_ascii=False, separators=(",", ":"))


def thinned(share: float, random: Random) -> float:
    """The weight of an example of which only `share` are kept; 0 if it is not among them."""
    return 1 / share if random.random() < share else 0.0


def traces_in(folders: Iterable[Path]) -> Iterator[tuple[str, bool, float, Trace]]:
    """Each search that ran a tactic: its problem, whether it was proved, and its seconds."""
    for folder in folders:
        with read_run(folder) as run:
            for standing in run.standings():
                for result in standing.judged:
                    trace = run.trace(standing.number, result.pass_number)
                    if trace.nodes and trace.nodes[0].edges:
                        yield standing.id, result.outcome is Outcome.PROVED, result.seconds, trace


def tactics_tried(theorem: str, trace: Trace, random: Random) -> Iterator[Ranked]:
    """A search that failed has lessons too: what it proved on the way, and what it wasted."""
    for state, node in enumerate(trace.nodes):
        for edge in node.edges:
            won = not edge.failure and all(trace.nodes[n].best is not None for n in edge.children)
            weight = thinned(_KEPT_FAILURES, random) if edge.failure else 1.0
            if edge.features and weight:
                leaves_goals = bool(edge.children) and not edge.failure
                about = won, weight, edge.seconds, leaves_goals, edge.rule
                yield Ranked("tactic", theorem, state, packed(edge.features), *about)
